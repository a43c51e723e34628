//! What a person sees of a prompt. A card is made once, and each device shows as much as fits.

use serde::{Deserialize, Serialize};

use crate::text::{Visible, cut_line};

/// Characters in a card's one-line summary.
pub const MAX_SUMMARY: usize = 1000;
/// A card with this many risks may have had more.
pub const MAX_RISKS: usize = 8;
/// Bytes of a command, diff or plan that a card carries.
pub const MAX_DETAIL: usize = 64 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    pub tool: Visible,
    /// The command, path or address, on one line.
    pub summary: Visible,
    /// Where the call would run.
    pub cwd: Option<Visible>,
    /// The agent's own account of the call, which may be untrue.
    pub description: Option<Visible>,
    pub detail: Detail,
    /// Whether part of the detail is missing. The detail says where.
    pub cut: bool,
    /// The worst first.
    pub risks: Vec<Risk>,
    /// The rules that "always allow" would save. None means that it is not on offer.
    pub always: Vec<Visible>,
    /// The agent's own request as JSON, with long strings cut. Opaque here; some devices show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
pub enum Detail {
    #[default]
    None,
    Command(Visible),
    /// Lines that start with `+`, `-`, a space or `@@`.
    Diff(Visible),
    /// Markdown.
    Plan(Visible),
    Questions(Vec<Question>),
    Text(Visible),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub header: Visible,
    pub text: Visible,
    pub options: Vec<QuestionOption>,
    pub multiple: bool,
    /// It takes no answer but its options, since a script acts on what it gets.
    #[serde(default)]
    pub closed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionOption {
    pub label: Visible,
    pub description: Visible,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Risk {
    pub level: RiskLevel,
    /// Such as "deletes src/, recursively".
    pub reason: Visible,
    /// The piece of the command that does it.
    pub part: Visible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RiskLevel {
    Routine,
    Destructive,
}

impl Card {
    pub fn questions(&self) -> Option<&[Question]> {
        match &self.detail {
            Detail::Questions(questions) => Some(questions),
            _ => None,
        }
    }

    /// Where a command would run, unless that is the project's `folder`.
    pub fn cwd_outside(&self, folder: Option<&str>) -> Option<&str> {
        self.cwd
            .as_deref()
            .filter(|cwd| matches!(self.detail, Detail::Command(_)) && Some(*cwd) != folder)
    }

    /// The summary, after the folder that a command would run in unless that is the project's.
    pub fn placed_summary(&self, folder: Option<&str>) -> String {
        let Some(cwd) = self.cwd_outside(folder) else { return self.summary.to_string() };
        let inside = folder.and_then(|folder| cwd.strip_prefix(folder)?.strip_prefix(['/', '\\']));
        format!("in {}: {}", inside.unwrap_or(cwd), self.summary)
    }

    /// The card in one line of at most `limit` characters, risky parts first.
    pub fn headline(&self, limit: usize) -> String {
        let risks: String = self.risks.iter().map(|risk| format!("[{}] ", risk.reason)).collect();
        let cut = if self.cut { "[preview cut] " } else { "" };
        cut_line(&format!("{risks}{cut}{}", self.summary), limit)
    }
}

/// How many lines a [`Detail::Diff`] adds, and how many it removes.
pub fn changed_lines(diff: &str) -> [usize; 2] {
    ['+', '-'].map(|mark| diff.lines().filter(|line| line.starts_with(mark)).count())
}
