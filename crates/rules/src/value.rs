//! What is known of a word before the shell has run.

/// Stands for text that only running the command would tell.
pub const UNKNOWN: char = '\u{1}';
/// Stands for text that comes from the network.
pub const DOWNLOADED: char = '\u{2}';

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub text: String,
    /// The shell replaces it with the names of matching files.
    pub glob: bool,
    /// The text is only likely. A guess can show a risk, but never earns an allow.
    pub guessed: bool,
}

impl Value {
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn guess(text: impl Into<String>) -> Self {
        Self { text: text.into(), glob: false, guessed: true }
    }

    pub fn unknown() -> Self {
        Self::guess(UNKNOWN)
    }

    /// A part of this value, known as well as the whole.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), glob: self.glob, guessed: self.guessed }
    }

    pub fn has_gaps(&self) -> bool {
        self.text.contains([UNKNOWN, DOWNLOADED])
    }

    pub fn is_downloaded(&self) -> bool {
        self.text.contains(DOWNLOADED)
    }

    pub fn is_certain(&self) -> bool {
        !self.guessed && !self.has_gaps()
    }

    /// The program receives exactly this text, as one argument.
    pub fn is_literal(&self) -> bool {
        self.is_certain() && !self.glob
    }

    /// The text for a person to read.
    pub fn shown(&self) -> String {
        const LONGEST: usize = 80;
        let text = &self.text[..self.text.floor_char_boundary(LONGEST)];
        let cut = if text.len() < self.text.len() { "…" } else { "" };
        text.replace([UNKNOWN, DOWNLOADED], "…").replace('\n', " ") + cut
    }

    /// The word as it would be typed, so that two different commands never read the same.
    pub fn quoted(&self) -> String {
        let is_plain = |char: char| {
            char.is_alphanumeric()
                || "_-+=.,:/@%^".contains(char)
                || (self.glob && "*?[]".contains(char))
        };
        if !self.text.is_empty() && self.text.chars().all(is_plain) {
            self.text.clone()
        } else {
            format!("'{}'", self.text.replace('\'', r"'\''"))
        }
    }

    pub fn join(values: &[Self]) -> Self {
        Self {
            text: values.iter().map(|value| value.text.as_str()).collect::<Vec<_>>().join(" "),
            glob: values.iter().any(|value| value.glob),
            guessed: values.iter().any(|value| value.guessed),
        }
    }
}
