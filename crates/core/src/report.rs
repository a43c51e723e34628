//! What aye hears about a session, in words that belong to no one agent.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::card::Card;
use crate::id::{PromptId, SessionId};
use crate::outcome::Verdict;
use crate::text::Visible;
use crate::time::Time;

/// The session that a report comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub session: SessionId,
    pub project: Visible,
    pub folder: Visible,
    /// Looked up only now and then; `None` leaves the last known branch.
    pub branch: Option<Visible>,
    /// Set when the session runs on another machine.
    pub host: Option<Visible>,
    pub seat: Seat,
    /// Set when the session's process and files are on this machine.
    pub local: Option<Local>,
}

impl Origin {
    /// The project, with its host if that is another machine: `app@server`.
    pub fn place(&self) -> String {
        place(&self.project, self.host.as_deref())
    }
}

pub(crate) fn place(project: &str, host: Option<&str>) -> String {
    host.map_or_else(|| project.to_owned(), |host| format!("{project}@{host}"))
}

/// Whether somebody could be sitting in front of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seat {
    Terminal,
    Headless,
    /// Not an agent: a script that asks one thing, and is forgotten with its prompt.
    Script,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Local {
    pub pid: Option<u32>,
    pub status_file: Option<PathBuf>,
    pub transcript: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pane: Option<Pane>,
}

/// A pane of a tmux server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    pub socket: PathBuf,
    /// Such as `%3`.
    pub id: String,
}

/// One tool call, as far as the report can tell which.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The agent's id for the call. A request for permission comes without it.
    pub id: Option<String>,
    /// The subagent that made the call; `None` for the main agent.
    pub agent: Option<String>,
    pub tool: Visible,
    /// A digest of the tool's input, for matching where an id is missing.
    pub digest: Option<u64>,
}

impl Call {
    pub(crate) fn is(&self, other: &Call) -> bool {
        match (&self.id, &other.id) {
            (Some(own), Some(theirs)) => own == theirs,
            _ => self.digest.is_some() && self.digest == other.digest && self.is_like(other),
        }
    }

    pub(crate) fn is_like(&self, other: &Call) -> bool {
        self.agent == other.agent && self.tool == other.tool
    }
}

/// Something that happened in a session and needs no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Started,
    /// `by_user` is false when the program was told to end, or ran to its end.
    Ended {
        by_user: bool,
    },
    /// `typed` is false for turns that the agent's program starts by itself.
    TurnStarted {
        text: Visible,
        typed: bool,
    },
    /// Before the permission check.
    CallProposed {
        call: Call,
        summary: Visible,
    },
    /// The tool ran. `answers` holds what a question was answered with.
    CallFinished {
        call: Call,
        failed: bool,
        answers: Vec<Visible>,
    },
    /// These calls are over, whether or not they ran.
    BatchFinished {
        calls: Vec<Call>,
    },
    /// A rule decided a call at `time`, which is in the past if the daemon was down.
    Judged {
        time: Time,
        tool: Visible,
        summary: Visible,
        verdict: Verdict,
        reason: Visible,
    },
    AutoModeRefused {
        call: Call,
        summary: Visible,
        reason: Visible,
    },
    /// `background` says that tasks or subagents are still running.
    TurnEnded {
        text: Visible,
        background: bool,
    },
    TurnFailed {
        error: Visible,
        text: Visible,
        failure: Failure,
    },
    /// `refused` says that the cause was a "No" in a dialog.
    Interrupted {
        agent: Option<String>,
        refused: bool,
    },
    SubagentStopped {
        agent: String,
    },
    DialogOpen {
        message: Visible,
    },
    Idle,
}

/// What it takes to get past the error that ended a turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// Trying again.
    Passing,
    UsageLimit {
        resets: Option<Time>,
    },
    /// Such as signing in, or paying.
    NeedsPerson,
    Other,
}

/// A request for a person's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub call: Call,
    pub card: Card,
    pub wait: Wait,
    /// How long the hook has waited already, across daemon restarts.
    pub waited_ms: u64,
    /// How long it will wait in all, if there is a limit.
    pub limit_ms: Option<u64>,
    /// What an earlier daemon called this prompt.
    pub earlier: Option<PromptId>,
}

/// What the hook's waiting costs the person in the terminal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    /// Nothing: the dialog shows meanwhile.
    BesideDialog,
    /// The dialog stays hidden until the hook exits.
    HidingDialog,
    /// There is no dialog, and the hook leaves at a deadline of its own.
    Limited,
    /// There is no dialog, and the hook is let go at once unless its run is supervised.
    Never,
}

/// What a look at a session's process and files showed.
#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    Died,
    Dialog(Dialog),
    /// Whether the session's status says that it is at work.
    Busy(bool),
    /// Its transcript has grown.
    Progress,
    /// The tool with this call id began to run.
    CallStarted(String),
    /// The call with this id was refused.
    CallDeclined(String),
    /// The agent made this call, which the hooks may or may not report too.
    Called {
        call: Call,
        summary: Visible,
    },
    /// The agent said this, in the middle of a turn.
    Said(Visible),
    /// The terminal's last input, which may be up to 8 s too early.
    Input(Time),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialog {
    /// A permission prompt or a question.
    Prompt,
    /// Any other, such as a menu that the user opened.
    Other,
    /// `since` is when the session's status last changed.
    Closed { since: Time },
}
