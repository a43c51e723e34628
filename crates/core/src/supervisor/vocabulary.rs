//! What goes into the supervisor, and what comes out.

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;

use super::{Ledger, Record};
use crate::{
    Alert, AlertId, AlertKind, Brief, Cause, Event, Observation, Origin, QuietHours, SessionId,
    Signal, Supervision, Time, Visible, Wanted,
};

/// The settings that hold for every session.
#[derive(Clone, Debug)]
pub struct Policy {
    pub zone: TimeZone,
    pub quiet_hours: Option<QuietHours>,
    /// The kinds of alert that quiet hours do not hold.
    pub wake_for: Vec<AlertKind>,
    /// The kinds of alert that a session which is not supervised raises.
    pub watch_for: Vec<AlertKind>,
    /// This much silence in the middle of a turn is a hang.
    pub hang: Duration,
    /// The same while a tool or a background task runs.
    pub long_job: Duration,
}

impl Default for Policy {
    fn default() -> Policy {
        use AlertKind::{Dead, Failed, Finished, NeedsTerminal, Stalled};
        Policy {
            zone: TimeZone::UTC,
            quiet_hours: None,
            wake_for: Vec::new(),
            watch_for: vec![Finished, NeedsTerminal, Failed, Stalled, Dead],
            hang: Duration::from_mins(15),
            long_job: Duration::from_hours(2),
        }
    }
}

impl Policy {
    pub fn is_quiet(&self, time: Time) -> bool {
        self.quiet_hours.is_some_and(|hours| hours.contains(time, &self.zone))
    }
}

#[derive(Clone, Debug)]
pub enum Input {
    Session(SessionId, News),
    /// All of the state file's running entries.
    Listed(Vec<Wanted>),
    /// `aye run` has started a session.
    Expect(Box<Wanted>),
    /// The result of [`Job::Notify`].
    Notified {
        alert: AlertId,
        result: Result<(), String>,
    },
    /// An alert about aye itself.
    Raise(Box<Alert>),
    Dismiss(AlertId),
    /// The agent wants the user told something.
    Tell {
        from: String,
        text: String,
    },
    Tick,
}

#[derive(Clone, Debug)]
pub enum News {
    Signal(Signal),
    Observed(Observation),
    /// The result of [`Job::Recall`].
    Recalled(Option<Signal>),
    /// Whether a hook is parked, ready to wake the session.
    Parked(bool),
    Supervise(Box<Brief>),
    Release,
    /// A text to wake the session with, outside the nudge budget.
    Message(Visible),
    /// The result of [`Job::Wake`].
    Sent(Result<(), Unsent>),
    /// The result of [`Job::Triage`]; an error says what went wrong with the command.
    Triaged {
        ticket: u64,
        result: Result<Triage, String>,
    },
    /// The result of [`Job::Check`]; an error holds the end of its output.
    Checked {
        ticket: u64,
        result: Result<(), String>,
    },
}

/// Why a text was not given to a session, such as "text is half typed".
pub type Unsent = &'static str;

impl Input {
    /// What one of the broker's events tells the supervisor.
    pub fn from_event(event: &Event) -> Option<Input> {
        let (session, news) = match event {
            Event::Report { signal: Signal::Judged { .. }, .. } => return None,
            Event::Report { origin, signal } => (&origin.session, News::Signal(signal.clone())),
            Event::Ask { origin, .. } => (&origin.session, News::Observed(Observation::Progress)),
            Event::Observed { session, observation } => {
                (session, News::Observed(observation.clone()))
            }
            Event::Tick => return Some(Input::Tick),
            _ => return None,
        };
        Some(Input::Session(session.clone(), news))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Triage {
    pub judgement: Judgement,
    pub reason: Visible,
    /// Data loss or security is at stake.
    pub urgent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Fine,
    NeedsNudge,
    Stuck,
    Done,
    Escalate,
}

impl Judgement {
    pub const ALL: [Judgement; 5] = {
        use Judgement::{Done, Escalate, Fine, NeedsNudge, Stuck};
        [Fine, NeedsNudge, Stuck, Done, Escalate]
    };

    pub fn name(self) -> &'static str {
        match self {
            Judgement::Fine => "FINE",
            Judgement::NeedsNudge => "NEEDS_NUDGE",
            Judgement::Stuck => "STUCK",
            Judgement::Done => "DONE",
            Judgement::Escalate => "ESCALATE",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Hook,
    Paste,
}

#[derive(Clone, Debug)]
pub enum Job {
    Triage {
        ticket: u64,
        origin: Origin,
        supervision: Arc<Supervision>,
        cause: Cause,
        /// The latest events and the agent's last words, bounded and with secrets masked.
        context: String,
    },
    Check {
        ticket: u64,
        origin: Origin,
        command: String,
    },
    /// The session's triage or check is no longer wanted.
    Cancel(SessionId),
    /// Find out from the transcript how the last turn ended.
    Recall(Origin),
    Wake {
        origin: Origin,
        route: Route,
        text: Visible,
    },
    /// The session has ended, so its parked hook can go.
    Unpark(SessionId),
    Notify(Arc<Alert>),
    Save(Box<Record>),
    SaveLedger(Ledger),
    Forget(SessionId),
}
