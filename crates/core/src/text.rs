//! Text that is safe to show: hidden characters are made visible, and cuts are marked.

use std::fmt::{self, Write};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// A run of blanks this long could push the rest of a command off a small screen.
const LONG_BLANK: usize = 8;

/// Text with no control, direction or zero-width characters, but for newline and tab.
/// Deserializing enforces this too, so it holds for whatever arrives on a socket.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Visible(String);

impl Visible {
    pub fn new(text: &str) -> Visible {
        Visible(reveal(text))
    }

    /// One line of at most `limit` characters.
    pub fn line(text: &str, limit: usize) -> Visible {
        Visible(cut_line(text, limit))
    }

    /// Any number of lines, from about `limit` bytes of `text`.
    pub fn block(text: &str, limit: usize) -> Visible {
        Visible::new(&cut_middle(text, limit))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Visible {
    fn from(text: String) -> Visible {
        if is_plain(&text) { Visible(text) } else { Visible::new(&text) }
    }
}

impl From<&str> for Visible {
    fn from(text: &str) -> Visible {
        Visible::new(text)
    }
}

impl Deref for Visible {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Visible {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// `text` as one visible line of at most `limit` characters, ending in `...` if it was cut.
pub fn cut_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    let mut length = 0;
    let mut rest = text.trim_matches([' ', '\t', '\n']);
    let mut previous = ' ';
    while let Some(next) = rest.chars().next().filter(|_| length <= limit) {
        let before = line.len();
        let blank = rest.len() - rest.trim_start_matches([' ', '\t', '\n']).len();
        if rest[..blank].contains('\n') {
            line.push_str(" ⏎ ");
        } else if blank >= LONG_BLANK {
            let _ = write!(line, " <{blank} spaces> ");
        } else if blank > 0 {
            line.extend(std::iter::repeat_n(' ', blank));
        } else {
            push_visible(&mut line, previous, next);
        }
        length += line[before..].chars().count();
        rest = &rest[blank.max(next.len_utf8())..];
        previous = next;
    }
    if length > limit {
        line = line.chars().take(limit.saturating_sub(3)).collect();
        line.push_str("...");
    }
    line
}

/// `text` if it fits in `limit` bytes, else its start and its end around a note of what is missing.
/// The end is kept because that is where a long command hides its sting.
pub fn cut_middle(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit / 4 * 3);
    let tail = text.ceil_char_boundary(text.len() - limit / 4);
    format!("{}\n[... {} bytes cut ...]\n{}", &text[..head], tail - head, &text[tail..])
}

/// The last `count` lines of `text` that are not blank.
pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// The last name in a path, which may be another system's.
pub fn last_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
}

fn reveal(text: &str) -> String {
    if is_plain(text) {
        return text.to_owned();
    }
    let mut shown = String::with_capacity(text.len());
    let mut previous = ' ';
    for next in text.chars() {
        push_visible(&mut shown, previous, next);
        previous = next;
    }
    shown
}

fn push_visible(shown: &mut String, previous: char, next: char) {
    // One selector after a symbol only picks its emoji form, and agents write many of those.
    let emoji_form = next == '\u{fe0f}'
        && matches!(previous, '\u{2190}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}');
    match next {
        '\r' => shown.push_str("<CR>"),
        '\u{1b}' => shown.push_str("<ESC>"),
        _ if is_hidden(next) && !emoji_form => {
            let _ = write!(shown, "<U+{:04X}>", u32::from(next));
        }
        _ => shown.push(next),
    }
}

/// Controls, blanks that a shell does not split on, and Unicode's default-ignorable code points.
fn is_hidden(character: char) -> bool {
    !matches!(character, ' ' | '\n' | '\t')
        && (character.is_control()
            || character.is_whitespace()
            || matches!(character,
                '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
                | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}'
                | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}'
                | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_shown() {
        for (text, shown) in [
            ("ls\u{1b}[2K\rrm", "ls<ESC>[2K<CR>rm"),
            ("a\u{202e}b\u{200b}c", "a<U+202E>b<U+200B>c"),
            ("rm\u{a0}x\u{9b}\0", "rm<U+00A0>x<U+009B><U+0000>"),
            ("x\u{e0041}", "x<U+E0041>"),
            ("删除 é ⚠\u{fe0f}\n\tok", "删除 é ⚠\u{fe0f}\n\tok"),
            ("⚠\u{fe0f}\u{fe0f} a\u{fe0f}", "⚠\u{fe0f}<U+FE0F> a<U+FE0F>"),
        ] {
            assert_eq!(Visible::new(text).as_str(), shown);
            assert_eq!(Visible::from(shown.to_owned()).as_str(), shown, "revealing twice");
        }
    }

    #[test]
    fn a_line_shows_breaks_and_padding_and_marks_its_cut() {
        assert_eq!(cut_line("ls\n    rm x\n", 40), "ls ⏎ rm x");
        assert_eq!(cut_line(&format!("ls{}; rm x", " ".repeat(500)), 40), "ls <500 spaces> ; rm x");
        assert_eq!(cut_line("一二三四五六七", 7), "一二三四五六七");
        assert_eq!(cut_line("一二三四五六七八", 7), "一二三四...");
    }

    #[test]
    fn a_cut_block_keeps_both_ends() {
        let text = format!("start{}end", "é".repeat(100));
        assert_eq!(cut_middle(&text, 16), "startééé\n[... 194 bytes cut ...]\nend");
    }
}
