//! The one way in for every file that people edit.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

/// Bytes.
const LARGEST_FILE: u64 = 4 * 1024 * 1024;

/// `None` if there is no such file. A link to a file that is missing is an error of the kind
/// `NotFound` instead: the settings are somewhere, and cannot be had.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    match crate::read_regular_file(path, LARGEST_FILE) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            let Some(link) = broken_link(path) else { return Ok(None) };
            let why = format!("{} is a link to something that is missing", link.display());
            Err(io::Error::new(ErrorKind::NotFound, why))
        }
        bytes => decode_text(&bytes?).map(Some),
    }
}

/// UTF-8, or UTF-16 with its byte order mark. The mark stays in the text, so that an edited file
/// keeps it: Windows PowerShell misreads UTF-8 without one.
pub fn decode_text(bytes: &[u8]) -> io::Result<String> {
    let encoding = Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding);
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
    let text = text.filter(|text| !text.contains('\0')).map(String::from);
    text.ok_or_else(|| io::Error::new(ErrorKind::InvalidData, "it is not saved as UTF-8"))
}

/// For parsers that know no byte order mark.
pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The line that holds this byte, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Adds to a parser's message a cause that is hard to see: editors and input methods put these
/// marks in place of the plain ones.
pub fn explain_mistake(text: &str, line: usize, message: &str) -> String {
    let is_look_alike = |char: &char| "“”‘’＂，＝［］【】\u{a0}\u{3000}".contains(*char);
    match text.lines().nth(line - 1).and_then(|line| line.chars().find(is_look_alike)) {
        Some(mark) => format!("{message} (this line has {mark:?}; type plain ASCII punctuation)"),
        None => message.to_owned(),
    }
}

fn broken_link(path: &Path) -> Option<&Path> {
    let (nearest, found) =
        path.ancestors().find_map(|it| Some((it, fs::symlink_metadata(it).ok()?)))?;
    (found.is_symlink() && !nearest.exists()).then_some(nearest)
}
