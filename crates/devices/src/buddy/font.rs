//! The stock font has only ASCII, and the firmware cuts text at a byte count without a mark. So all
//! text is made ASCII and cut here.

use std::fmt::Write;

use aye_core::cut_line;

pub const CUT: &str = "...";

/// For what a person approves. Nothing is dropped or replaced by a look-alike.
pub fn exact(text: &str) -> String {
    let mut ascii = String::new();
    for character in cut_line(text, usize::MAX).chars() {
        match character {
            ' '..='~' => ascii.push(character),
            '⏎' => ascii.push_str("<LF>"),
            _ => drop(write!(ascii, "<U+{:04X}>", u32::from(character))),
        }
    }
    ascii
}

/// For prose that decides nothing: "café – done" reads better as "cafe - done" than as numbers.
pub fn readable(text: &str, limit: usize) -> String {
    let line = cut_line(text, limit).replace(" ⏎ ", " ");
    cut_line(&exact(&deunicode::deunicode(&line)), limit)
}

/// A name as the device will keep it, or why it cannot.
pub fn name(text: &str, limit: usize) -> Result<String, String> {
    let name = readable(text, usize::MAX);
    if name.is_empty() || name.len() > limit || name.contains(['"', '\\']) {
        return Err(format!("a name is 1 to {limit} letters, with no \" or \\"));
    }
    Ok(name)
}
