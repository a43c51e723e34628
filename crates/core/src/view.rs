//! The broker's state as devices see it. Every device derives what it shows from a snapshot, so
//! none keeps a queue of its own that could drift.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::alert::Alert;
use crate::card::Card;
use crate::device::Device;
use crate::id::{DeviceId, PromptId, SessionId};
use crate::outcome::{Entry, Outcome};
use crate::report::Origin;
use crate::supervision::Supervision;
use crate::text::Visible;
use crate::time::Time;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub sessions: Vec<Arc<Session>>,
    /// Oldest first, and parked ones last.
    pub prompts: Vec<Arc<Prompt>>,
    /// The latest decisions other than rules', oldest first.
    pub ended: Vec<Arc<Ended>>,
    pub devices: Vec<Arc<Device>>,
    /// The devices that have a live link.
    pub connected: Vec<DeviceId>,
    pub presence: Presence,
    /// Includes supervision that has ended; see [`Snapshot::is_supervised`].
    pub supervised: Vec<Arc<Supervision>>,
    /// Oldest first. An alert leaves the list when its session recovers.
    pub alerts: Vec<Arc<Alert>>,
    /// In percent, for the connected devices that have said.
    pub batteries: BTreeMap<DeviceId, u8>,
    pub usage: Usage,
}

/// What all sessions together have used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Output tokens, ever and today.
    pub tokens: u64,
    pub tokens_today: u64,
    /// Missing if none of today's tokens has a price.
    pub cost_today_usd: Option<f64>,
    /// Whether some of today's tokens have no price.
    pub unpriced_today: bool,
}

impl Snapshot {
    pub fn prompt(&self, id: &PromptId) -> Option<&Arc<Prompt>> {
        self.prompts.iter().find(|prompt| prompt.id == *id)
    }

    pub fn ending(&self, id: &PromptId) -> Option<&Arc<Ended>> {
        self.ended.iter().rfind(|ended| ended.entry.prompt.as_ref() == Some(id))
    }

    /// The top of a prompt's project.
    pub fn folder_of(&self, prompt: &Prompt) -> Option<&str> {
        Some(&self.session(&prompt.session)?.origin.folder)
    }

    pub fn session(&self, id: &SessionId) -> Option<&Arc<Session>> {
        self.sessions.iter().find(|session| session.origin.session == *id)
    }

    pub fn device(&self, id: &DeviceId) -> Option<&Arc<Device>> {
        self.devices.iter().find(|device| device.id == *id)
    }

    pub fn supervision(&self, session: &SessionId) -> Option<&Arc<Supervision>> {
        self.supervised.iter().find(|supervision| supervision.session == *session)
    }

    pub fn is_supervised(&self, session: &SessionId) -> bool {
        self.supervision(session).is_some_and(|supervision| supervision.is_running())
    }

    /// The part of this snapshot that belongs to one session.
    pub fn narrowed(&self, session: &SessionId) -> Snapshot {
        fn kept<T>(all: &[Arc<T>], keep: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
            all.iter().filter(|item| keep(item)).cloned().collect()
        }
        Snapshot {
            sessions: kept(&self.sessions, |own| own.origin.session == *session),
            prompts: kept(&self.prompts, |prompt| prompt.session == *session),
            ended: kept(&self.ended, |ended| ended.entry.session == *session),
            presence: self.presence,
            supervised: kept(&self.supervised, |it| it.session == *session),
            alerts: kept(&self.alerts, |alert| alert.session.as_ref() == Some(session)),
            usage: self.usage,
            ..Snapshot::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub origin: Origin,
    pub state: SessionState,
    /// When the state last changed.
    pub since: Time,
    /// Oldest first.
    pub activity: Vec<Activity>,
    /// The agent's latest words in this turn.
    pub said: Option<Visible>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    Working,
    Waiting,
    Idle,
    Failed,
    Gone,
}

impl SessionState {
    /// Lists show the lowest first.
    pub fn urgency(self) -> u8 {
        match self {
            SessionState::Waiting => 0,
            SessionState::Failed => 1,
            SessionState::Working => 2,
            SessionState::Idle => 3,
            SessionState::Gone => 4,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            SessionState::Working => "working",
            SessionState::Waiting => "waiting",
            SessionState::Idle => "idle",
            SessionState::Failed => "failed",
            SessionState::Gone => "gone",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// Counts up across all sessions, so that a device can tell what it has not shown yet.
    pub serial: u64,
    pub time: Time,
    pub kind: ActivityKind,
    pub text: Visible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    /// What the user asked for.
    Request,
    Tool,
    /// What the agent said in the middle of a turn.
    Reply,
    /// What it said at the end of one.
    Finish,
    /// Auto mode refused a call.
    Refusal,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub id: PromptId,
    pub session: SessionId,
    pub project: Visible,
    pub branch: Option<Visible>,
    pub host: Option<Visible>,
    pub subagent: bool,
    pub asked: Time,
    /// When whoever asked will stop waiting.
    pub deadline: Option<Time>,
    pub card: Arc<Card>,
    pub state: PromptState,
    /// Whether there is a terminal to hand it over to.
    pub has_terminal: bool,
    /// Its call was declined for now. Allowing it grants that call once.
    pub parked: bool,
}

impl Prompt {
    /// As [`Origin::place`].
    pub fn place(&self) -> String {
        crate::report::place(&self.project, self.host.as_deref())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptState {
    Open,
    /// An answer is on its way to the hook, and does not count until it arrives.
    Sending,
    /// No hook waits, so only the terminal can answer.
    Terminal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub entry: Entry,
    /// What a device answered, if later events showed that the terminal had been quicker.
    pub overturned: Option<Outcome>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    #[default]
    Present,
    Away,
}
