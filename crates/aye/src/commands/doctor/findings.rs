//! What the doctor has found. People see each line as it comes, and scripts get them all at the end.

use std::fmt::Display;
use std::io;

use anstyle::AnsiColor;
use aye_core::Visible;
use serde::Serialize;
use serde_json::json;

use crate::output::{self, BOLD, DIM, Format, WARNING, count, say};

const MAX_LINE: usize = 1000;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// It may be the cause, or just how the user wants things.
    Hint,
    Fault,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    message: Visible,
    fix: Option<Visible>,
}

pub struct Findings {
    format: Format,
    all: Vec<Finding>,
}

impl Findings {
    pub fn new(format: Format) -> Findings {
        Findings { format, all: Vec::new() }
    }

    pub fn ok(&mut self, check: &'static str, message: impl Display) -> io::Result<()> {
        self.add(Finding { check, level: Level::Ok, message: line(message), fix: None })
    }

    pub fn hint(
        &mut self,
        check: &'static str,
        message: impl Display,
        fix: impl Display,
    ) -> io::Result<()> {
        self.problem(Level::Hint, check, message, fix)
    }

    pub fn fault(
        &mut self,
        check: &'static str,
        message: impl Display,
        fix: impl Display,
    ) -> io::Result<()> {
        self.problem(Level::Fault, check, message, fix)
    }

    pub fn problem(
        &mut self,
        level: Level,
        check: &'static str,
        message: impl Display,
        fix: impl Display,
    ) -> io::Result<()> {
        self.add(Finding { check, level, message: line(message), fix: Some(line(fix)) })
    }

    /// Says why there is a pause.
    pub fn progress(&self, message: impl Display) -> io::Result<()> {
        if self.format.json { Ok(()) } else { say!("{DIM}{:18}{message}{DIM:#}", "") }
    }

    /// Returns whether there was no fault.
    pub fn finish(self) -> io::Result<bool> {
        let faults = self.all.iter().filter(|finding| finding.level == Level::Fault).count();
        match faults {
            _ if self.format.json => {
                output::json(&json!({"ok": faults == 0, "findings": self.all}))
            }
            0 => say!("\n{BOLD}No fault found.{BOLD:#}"),
            _ => say!("\n{BOLD}{} found.{BOLD:#}", count(faults, "fault")),
        }?;
        Ok(faults == 0)
    }

    fn add(&mut self, finding: Finding) -> io::Result<()> {
        if !self.format.json {
            let (style, word) = match finding.level {
                Level::Ok => (AnsiColor::Green.on_default(), "ok"),
                Level::Hint => (WARNING, "hint"),
                Level::Fault => (AnsiColor::Red.on_default().bold(), "FAULT"),
            };
            say!("{style}{word:6}{style:#}{:12}{}", finding.check, finding.message)?;
            finding.fix.iter().try_for_each(|fix| say!("{:18}{BOLD}fix:{BOLD:#} {fix}", ""))?;
        }
        self.all.push(finding);
        Ok(())
    }
}

fn line(text: impl Display) -> Visible {
    Visible::line(&text.to_string(), MAX_LINE)
}
