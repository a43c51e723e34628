//! Text for stock firmware, whose fonts have only ASCII and which cuts text without a mark.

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

/// Cuts `text`, which is ASCII, into pages of `width`. A page starts with a mark if it continues the
/// page before, and ends with one unless it is the last and no `more` follows.
pub fn pages(text: &str, width: usize, more: bool) -> impl Iterator<Item = String> {
    let end = if more { CUT } else { "" };
    let mut unpaged = Some(("", text));
    std::iter::from_fn(move || {
        let (lead, rest) = unpaged.take()?;
        if lead.len() + rest.len() + end.len() <= width {
            return Some(format!("{lead}{rest}{end}"));
        }
        let (page, after) = rest.split_at(width - lead.len() - CUT.len());
        unpaged = Some((CUT, after));
        Some(format!("{lead}{page}{CUT}"))
    })
}

/// A name as the device will keep it, or why it cannot.
pub fn name(text: &str, limit: usize) -> Result<String, String> {
    let name = readable(text, usize::MAX);
    if name.is_empty() || name.len() > limit || name.contains(['"', '\\']) {
        return Err(format!("a name is 1 to {limit} letters, with no \" or \\"));
    }
    Ok(name)
}
