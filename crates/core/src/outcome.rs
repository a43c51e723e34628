//! How a prompt ended, and the line that the log keeps of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::id::{DeviceId, PromptId, SessionId};
use crate::text::Visible;
use crate::time::Time;

#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Allow,
    /// A rule wants a person to decide.
    Ask,
    Deny,
    /// No opinion, or none that aye learned of.
    None,
}

impl Verdict {
    pub const ALL: [Verdict; 4] = [Verdict::Allow, Verdict::Ask, Verdict::Deny, Verdict::None];

    pub fn name(self) -> &'static str {
        match self {
            Verdict::Allow => "allow",
            Verdict::Ask => "ask",
            Verdict::Deny => "deny",
            Verdict::None => "none",
        }
    }

    pub fn from_name(name: &str) -> Option<Verdict> {
        Verdict::ALL.into_iter().find(|verdict| verdict.name() == name)
    }
}

/// Who decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum By {
    Device {
        id: DeviceId,
        name: Visible,
    },
    Terminal,
    Rule,
    AutoMode,
    /// The agent's program, where it has no terminal to ask in.
    Agent,
    Nobody,
}

impl By {
    const FIXED: [By; 5] = [By::Terminal, By::Rule, By::AutoMode, By::Agent, By::Nobody];

    pub fn name(&self) -> &str {
        match self {
            By::Device { name, .. } => name,
            By::Terminal => "terminal",
            By::Rule => "rule",
            By::AutoMode => "auto mode",
            By::Agent => "claude",
            By::Nobody => "nobody",
        }
    }

    pub fn device(&self) -> Option<&DeviceId> {
        match self {
            By::Device { id, .. } => Some(id),
            _ => None,
        }
    }

    /// The reverse of [`By::name`] and [`By::device`].
    pub fn from_parts(name: &str, device: Option<DeviceId>) -> By {
        match device {
            Some(id) => By::Device { id, name: name.into() },
            None => By::FIXED.into_iter().find(|by| by.name() == name).unwrap_or(By::Nobody),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub by: By,
    /// A reason, a saved rule, the answers to a question, or why nobody decided.
    pub note: Option<Visible>,
}

impl Outcome {
    pub fn new(verdict: Verdict, by: By) -> Outcome {
        Outcome { verdict, by, note: None }
    }

    pub fn noting(self, note: &str) -> Outcome {
        Outcome { note: Some(Visible::line(note, crate::MAX_SUMMARY)), ..self }
    }

    pub(crate) fn undecided(why: &str) -> Outcome {
        Outcome::new(Verdict::None, By::Nobody).noting(why)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.verdict {
            Verdict::Allow => "allowed",
            Verdict::Ask => "sent to a person",
            Verdict::Deny => "denied",
            Verdict::None => "answered",
        };
        match &self.by {
            By::Nobody => formatter.write_str("withdrawn"),
            By::Terminal => write!(formatter, "{verb} in the terminal"),
            by => write!(formatter, "{verb} by {}", by.name()),
        }
    }
}

/// One decision in the log. A later entry with the same number corrects it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub number: i64,
    pub time: Time,
    /// Absent where nobody was asked, as for a rule's verdict.
    pub prompt: Option<PromptId>,
    pub session: SessionId,
    pub project: Visible,
    /// The project's folder.
    pub folder: Visible,
    pub tool: Visible,
    pub summary: Visible,
    pub outcome: Outcome,
    pub waited_ms: i64,
}

/// An [`Entry`] as scripts get it, from `aye log --json` and the API.
#[derive(Debug, Serialize)]
pub struct LogLine<'a> {
    id: i64,
    time: jiff::Timestamp,
    session: &'a SessionId,
    project: &'a str,
    tool: &'a str,
    summary: &'a str,
    verdict: Verdict,
    by: &'a str,
    device: Option<&'a DeviceId>,
    note: Option<&'a str>,
    prompt: Option<&'a PromptId>,
    waited_ms: i64,
}

impl<'a> From<&'a Entry> for LogLine<'a> {
    fn from(entry: &'a Entry) -> LogLine<'a> {
        LogLine {
            id: entry.number,
            time: entry.time.timestamp(),
            session: &entry.session,
            project: &entry.project,
            tool: &entry.tool,
            summary: &entry.summary,
            verdict: entry.outcome.verdict,
            by: entry.outcome.by.name(),
            device: entry.outcome.by.device(),
            note: entry.outcome.note.as_deref(),
            prompt: entry.prompt.as_ref(),
            waited_ms: entry.waited_ms,
        }
    }
}
