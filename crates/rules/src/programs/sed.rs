//! Reads a sed script, which can write files (`w`), read them (`r`) and run commands (`e`).

use super::code::Finding;
use crate::files::Mode;
use crate::part::Effect;
use crate::value::UNKNOWN;

/// Nothing, if the script only prints.
pub fn findings(script: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    if read(&mut Script(script), &mut findings).is_none() || !findings.is_empty() {
        findings.push(Finding::Does(Effect::Other, "has a sed script that may do more than print"));
    }
    findings
}

fn read(script: &mut Script, findings: &mut Vec<Finding>) -> Option<()> {
    loop {
        script.skip(|char| char.is_ascii_whitespace() || matches!(char, ';' | '}'));
        if script.0.is_empty() {
            return Some(());
        }
        script.addresses()?;
        match script.next()? {
            '{' | 'p' | 'P' | 'd' | 'D' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | 'z' | 'F'
            | '=' => {}
            'q' | 'Q' | 'l' => drop(script.skip(|char| char.is_ascii_digit() || char == ' ')),
            ':' | 'b' | 't' | 'T' => {
                script.skip(|char| char == ' ');
                script.skip(|char| char.is_ascii_alphanumeric() || char == '_');
                script.end_of_command()?;
            }
            '#' | 'a' | 'i' | 'c' => {
                // Where text that goes on to the next line ends depends on the sed.
                if script.line().ends_with('\\') {
                    return None;
                }
            }
            'y' => {
                let delimiter = script.next()?;
                script.delimited(delimiter, false)?;
                script.delimited(delimiter, false)?;
            }
            's' => {
                let delimiter = script.next()?;
                script.delimited(delimiter, true)?;
                script.delimited(delimiter, false)?;
                // The `w` flag is left to be read as the command of the same name.
                script.skip(|char| char.is_ascii_digit() || "gpiImM ".contains(char));
                if !script.0.starts_with('w') {
                    script.end_of_command()?;
                }
            }
            'w' | 'W' => findings.push(Finding::Uses(script.line().trim().to_owned(), Mode::Write)),
            'r' | 'R' => findings.push(Finding::Uses(script.line().trim().to_owned(), Mode::Read)),
            'e' => findings.push(Finding::Runs(script.line().to_owned())),
            _ => return None,
        }
    }
}

/// What is left to read.
struct Script<'s>(&'s str);

impl<'s> Script<'s> {
    fn addresses(&mut self) -> Option<()> {
        loop {
            self.skip(|char| char.is_ascii_digit() || "$,~+! ".contains(char) || char == UNKNOWN);
            if !self.0.starts_with(['/', '\\']) {
                return Some(());
            }
            let delimiter = if self.next()? == '/' { '/' } else { self.next()? };
            self.delimited(delimiter, true)?;
            self.skip(|char| matches!(char, 'I' | 'M'));
        }
    }

    /// Seds differ on where labels and flags end, unless a separator follows at once.
    fn end_of_command(&mut self) -> Option<()> {
        self.skip(|char| matches!(char, ' ' | '}'));
        (self.0.is_empty() || self.0.starts_with([';', '\n'])).then_some(())
    }

    /// Skips past the closing delimiter.
    fn delimited(&mut self, delimiter: char, is_regex: bool) -> Option<()> {
        if matches!(delimiter, '\\' | '\n' | '[' | ']') {
            return None;
        }
        loop {
            match self.next()? {
                '\\' => drop(self.next()?),
                '[' if is_regex => self.bracket()?,
                '\n' => return None,
                char if char == delimiter => return Some(()),
                _ => {}
            }
        }
    }

    /// Skips a bracket expression, in which the delimiter and the backslash are ordinary.
    fn bracket(&mut self) -> Option<()> {
        self.0 = self.0.strip_prefix('^').unwrap_or(self.0);
        self.0 = self.0.strip_prefix(']').unwrap_or(self.0);
        loop {
            match self.next()? {
                '[' if self.0.starts_with(':') => self.0 = self.0[1..].split_once(":]")?.1,
                '[' if self.0.starts_with(['.', '=']) => return None,
                ']' => return Some(()),
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Option<char> {
        let char = self.0.chars().next()?;
        self.0 = &self.0[char.len_utf8()..];
        Some(char)
    }

    fn skip(&mut self, wanted: impl Fn(char) -> bool) -> &'s str {
        let skipped;
        (skipped, self.0) =
            self.0.split_at(self.0.find(|char| !wanted(char)).unwrap_or(self.0.len()));
        skipped
    }

    fn line(&mut self) -> &'s str {
        let line = self.skip(|char| char != '\n');
        self.next();
        line
    }
}
