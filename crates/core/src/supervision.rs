//! What it means for a session to be supervised.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Pane, SessionId, Time, Visible};

/// Characters in a goal, in success criteria, or in a message to a session.
pub const MAX_MESSAGE: usize = 4000;

/// What the user wants of a session, and how far aye may go for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub goal: Visible,
    pub criteria: Option<Visible>,
    /// A shell command that must pass before the work counts as done.
    pub check: Option<String>,
    pub max_nudges: u32,
    /// How long after its start nudging ends.
    pub deadline: Duration,
    /// Nudging is left to the user's own harness.
    pub notify_only: bool,
    pub nudge_message: Visible,
    /// How long a prompt or a stop may go unanswered.
    pub patience: Duration,
}

impl Brief {
    pub fn new(goal: &str) -> Brief {
        Brief {
            goal: goal.trim().into(),
            criteria: None,
            check: None,
            max_nudges: 5,
            deadline: Duration::from_hours(8),
            notify_only: false,
            nudge_message: "continue with the task".into(),
            patience: PATIENCE,
        }
    }
}

pub(crate) const PATIENCE: Duration = Duration::from_mins(2);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Supervision {
    pub session: SessionId,
    /// The order that it came from, unless it was adopted by hand.
    pub order: Option<Order>,
    pub brief: Brief,
    pub started: Time,
    pub nudges: u32,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Active,
    /// Past its deadline: still judged, no longer nudged.
    Overdue,
    Done,
    Released,
    /// Its process is gone, with the work unfinished. Resuming the session takes it up again.
    Lost,
}

impl Supervision {
    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Active | Stage::Overdue)
    }

    pub fn deadline(&self) -> Time {
        self.started + self.brief.deadline
    }
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Stage::Active => "active",
            Stage::Overdue => "overdue",
            Stage::Done => "done",
            Stage::Released => "released",
            Stage::Lost => "lost",
        }
    }
}

/// A request to supervise a session that is known only by where it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub name: Visible,
    /// Whether it is an entry of the state file, and not from `aye run`.
    pub listed: bool,
    pub started: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    pub order: Order,
    pub brief: Brief,
    /// Used up already.
    pub nudges: u32,
    pub panes: Vec<Pane>,
    pub folder: Option<PathBuf>,
}

/// One line of a session's timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub time: Time,
    pub kind: MomentKind,
    pub text: Visible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MomentKind {
    Request,
    /// A call or a reply in the middle of a turn, which only a view adds.
    Work,
    Stop,
    Error,
    Supervision,
    Triage,
    Check,
    Nudge,
    Message,
    Alert,
}
