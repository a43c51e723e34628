//! What a person is told about a session that they are not looking at.

use serde::{Deserialize, Serialize};

use crate::{AlertId, Brief, SessionId, Supervision, Time, Visible};

const GOAL_LENGTH: usize = 600;

/// One incident. Its texts have their secrets masked, since they leave the machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// The same for as long as the incident lasts, across restarts, and never reused.
    pub id: AlertId,
    pub kind: AlertKind,
    /// `None` for the digest, a message, and an entry that fits no session.
    pub session: Option<SessionId>,
    /// The name in the state file or from `aye run`, or else the project's.
    pub name: Visible,
    pub folder: Visible,
    pub raised: Time,
    /// What happened.
    pub text: Visible,
    pub cause: Cause,
    /// Set if the session is supervised.
    pub progress: Option<Progress>,
    pub last_output: Visible,
    /// Data loss or security is at stake, so quiet hours do not hold it.
    pub urgent: bool,
    pub delivery: Delivery,
    /// Why the notify command has not taken it yet.
    pub undelivered: Option<Visible>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub goal: Visible,
    pub nudges: u32,
    pub max_nudges: u32,
    pub minutes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Due,
    /// Quiet hours hold it: show it, but make no sound.
    Held,
    /// It was held, and the morning's digest has told of it.
    Digested,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    Finished,
    /// A prompt that a device could answer has waited too long.
    Unanswered,
    NeedsTerminal,
    /// The agent ended its turn with a question.
    Question,
    Failed,
    Stalled,
    Dead,
    Stuck,
    /// A nudge is due, and aye may not or cannot give it.
    NeedsNudge,
    OutOfNudges,
    Overdue,
    Escalated,
    /// It has stopped, and nothing could say whether it is done.
    Unclear,
    /// Supervision was asked for, and no single session fits.
    Unbound,
    Digest,
    /// The agent asked for the user to be told something.
    Message,
    /// One of aye's own databases was set aside.
    Damaged,
}

/// The event that led to an alert.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Stop,
    ApiError,
    ToolError,
    Prompt,
    Idle,
    Watchdog,
}

impl Progress {
    pub fn of(supervision: &Supervision, now: Time) -> Progress {
        let minutes = now.since(supervision.started).as_secs() / 60;
        Progress { minutes, ..Progress::before_start(&supervision.brief, supervision.nudges) }
    }

    pub fn before_start(brief: &Brief, nudges: u32) -> Progress {
        let goal = Visible::line(&crate::mask_secrets(&brief.goal), GOAL_LENGTH);
        Progress { goal, nudges, max_nudges: brief.max_nudges, minutes: 0 }
    }
}

impl AlertKind {
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What is needed of the person.
    pub fn need(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            AlertKind::Finished => ("finished", "review the result"),
            AlertKind::Unanswered => ("unanswered", "answer the prompt"),
            AlertKind::NeedsTerminal => ("needs the terminal", "answer in the terminal"),
            AlertKind::Question => ("question", "answer the question"),
            AlertKind::Failed => ("failed", "fix the cause, then send it a message"),
            AlertKind::Stalled => ("stalled", "look at its terminal"),
            AlertKind::Dead => ("dead", "resume it with `claude --resume`"),
            AlertKind::Stuck => ("stuck", "give it a way forward"),
            AlertKind::NeedsNudge => ("needs a nudge", "tell it to continue"),
            AlertKind::OutOfNudges => ("out of nudges", "steer it, or run `aye supervise` again"),
            AlertKind::Overdue => ("overdue", "steer it, or run `aye supervise` again"),
            AlertKind::Escalated => ("needs you", "decide how it goes on"),
            AlertKind::Unclear => ("stopped", "see whether it is done"),
            AlertKind::Unbound => ("not found", "start the session, or use `aye supervise`"),
            AlertKind::Message => ("message", "read it"),
            AlertKind::Digest => ("digest", "go through them"),
            AlertKind::Damaged => ("damaged", "look at `aye status`"),
        }
    }
}

impl Alert {
    /// One that belongs to no session. It gets its id when it is raised.
    pub fn new(kind: AlertKind, name: &str, text: &str, now: Time) -> Alert {
        Alert {
            id: AlertId::new(""),
            kind,
            session: None,
            name: name.into(),
            folder: Visible::default(),
            raised: now,
            text: text.into(),
            cause: Cause::Watchdog,
            progress: None,
            last_output: Visible::default(),
            urgent: false,
            delivery: Delivery::Held,
            undelivered: None,
        }
    }

    /// Whose alert it is and what happened, in one line of at most `limit` characters.
    pub fn headline(&self, limit: usize) -> String {
        crate::cut_line(&format!("{}: {}: {}", self.name, self.kind.name(), self.text), limit)
    }

    /// What follows the text in a full message: the goal, the nudges used and what is needed.
    pub fn particulars(&self) -> String {
        let need = self.kind.need();
        match &self.progress {
            Some(Progress { goal, nudges, max_nudges, minutes }) => format!(
                "Goal: {goal}\nNudges: {nudges}/{max_nudges} in {minutes} min\nNeeded: {need}"
            ),
            None => format!("Needed: {need}"),
        }
    }
}
