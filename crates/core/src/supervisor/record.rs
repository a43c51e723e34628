//! What the supervisor knows of one session.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::alerts::Alerts;
use super::turns::Calls;
use super::waking::Waker;
use super::{Job, News, Policy, wording};
use crate::supervision::PATIENCE;
use crate::{
    Alert, AlertKind, Brief, Broker, Cause, Failure, Moment, MomentKind, Origin, Progress, Seat,
    Stage, Supervision, Time, Visible,
};

const KEPT_MOMENTS: usize = 60;
const MOMENT_LENGTH: usize = 300;
const ALERT_LENGTH: usize = 600;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub origin: Origin,
    pub supervision: Option<Arc<Supervision>>,
    /// What its entry in the state file last said.
    pub(super) entry: Option<Brief>,
    pub(super) phase: Phase,
    /// When the phase began.
    pub(super) since: Time,
    pub(super) step: Step,
    /// The agent's last words, or the last error, with secrets masked.
    pub said: Visible,
    /// When the API began to fail, and how many turns it has failed since.
    pub(super) outage: Option<(Time, u32)>,
    /// What went wrong with the last triage.
    pub(super) triage_problem: Option<Visible>,
    pub(super) messages: VecDeque<Visible>,
    pub(super) timeline: VecDeque<Moment>,
    #[serde(skip)]
    pub(super) live: Live,
}

/// The part that a restarted daemon finds out afresh.
#[derive(Clone, Debug, Default)]
pub(super) struct Live {
    pub last_progress: Time,
    /// The status file's word on whether a turn is running.
    pub busy: Option<bool>,
    pub dialog_open: bool,
    pub calls: Calls,
    pub waker: Waker,
    pub recall: Recall,
    /// The prompts that have been reported began to wait at this time.
    pub reported_wait: Option<Time>,
    /// Whether this silence has been reported.
    pub reported_silence: bool,
    /// Whether the state file still has the entry that it is bound to.
    pub listed: bool,
    pub moments_added: u64,
    pub unsaved: bool,
    pub stored: bool,
}

/// Hooks are missed while the daemon is down, so the transcript is asked how the last turn ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Recall {
    #[default]
    Needless,
    Wanted,
    Asked,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    /// No turn has been seen yet.
    Fresh,
    Working,
    /// The turn has ended, and tasks or subagents still run.
    Background,
    Stopped,
    Failed(Failure),
    Interrupted,
    Gone,
}

/// What is being done about a stop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    #[default]
    None,
    Triage(u64),
    /// `reason` is what made it look done.
    Check {
        ticket: u64,
        reason: Visible,
    },
    Nudge {
        due: Time,
        reason: Visible,
        text: Visible,
        counted: bool,
    },
}

impl Record {
    pub(super) fn new(origin: Origin, now: Time) -> Record {
        Record {
            origin,
            supervision: None,
            entry: None,
            phase: Phase::Fresh,
            since: now,
            step: Step::None,
            said: Visible::default(),
            outage: None,
            triage_problem: None,
            messages: VecDeque::new(),
            timeline: VecDeque::new(),
            live: Live { last_progress: now, ..Live::default() },
        }
    }

    pub(super) fn restored(mut self, now: Time) -> Record {
        let recall = if self.running().is_some() { Recall::Wanted } else { Recall::Needless };
        self.live = Live { last_progress: now, recall, stored: true, ..Live::default() };
        self.live.listed = self.is_from_state_file();
        self.live.calls.unknown = true;
        // It may have arrived, so sending it again is another nudge.
        if let Step::Nudge { counted, .. } = &mut self.step {
            *counted = false;
        }
        self
    }

    pub fn running(&self) -> Option<&Arc<Supervision>> {
        self.supervision.as_ref().filter(|supervision| supervision.is_running())
    }

    pub fn name(&self) -> String {
        let order = self.supervision.as_ref().and_then(|supervision| supervision.order.as_ref());
        order.map_or_else(|| self.origin.place(), |order| order.name.to_string())
    }

    pub(super) fn is_from_state_file(&self) -> bool {
        self.supervision.iter().flat_map(|it| &it.order).any(|order| order.listed)
    }

    pub(super) fn is_busy(&self) -> bool {
        self.step != Step::None || !self.messages.is_empty()
    }

    /// Time in which the machine slept is not silence.
    pub(super) fn slept(&mut self, gap: Duration) {
        self.live.last_progress = self.live.last_progress + gap;
        self.live.waker.slept(gap);
    }

    pub(super) fn set_clock_back(&mut self, gap: Duration) {
        let mut moments = vec![&mut self.since, &mut self.live.last_progress];
        moments.extend(&mut self.live.reported_wait);
        moments.extend(self.outage.as_mut().map(|(since, _)| since));
        moments.extend(self.supervision.as_mut().map(|it| &mut Arc::make_mut(it).started));
        if let Step::Nudge { due, .. } = &mut self.step {
            moments.push(due);
        }
        moments.into_iter().for_each(|moment| moment.move_back(gap));
        self.live.waker.set_clock_back(gap);
        self.live.unsaved = true;
    }
}

/// One session's record, with all that is needed to act on it.
pub(super) struct Case<'a> {
    pub record: &'a mut Record,
    pub policy: &'a Policy,
    pub alerts: &'a mut Alerts,
    pub tickets: &'a mut u64,
    pub jobs: &'a mut Vec<Job>,
    pub broker: &'a Broker,
    pub now: Time,
}

impl Case<'_> {
    pub fn take(&mut self, news: News) {
        match news {
            News::Signal(signal) => self.hear(signal),
            News::Observed(observation) => self.observe(observation),
            News::Recalled(ending) => self.recalled(ending),
            News::Parked(parked) => self.parked(parked),
            News::Supervise(brief) => self.supervise(*brief, None, 0),
            News::Release => self.release("released"),
            News::Message(text) => self.queue_message(text),
            News::Sent(result) => self.sent(result),
            News::Triaged { ticket, result } => self.triaged(ticket, result),
            News::Checked { ticket, result } => self.checked(ticket, result),
        }
    }

    /// Does whatever has become possible, and says whether devices have something new to see.
    pub fn settle(&mut self) -> bool {
        self.recall_if_wanted();
        self.wake_if_due();
        let record = &mut *self.record;
        let changed = std::mem::take(&mut record.live.unsaved);
        record.live.stored |= record.supervision.is_some() || !record.messages.is_empty();
        if changed && record.live.stored {
            self.jobs.push(Job::Save(Box::new(record.clone())));
        }
        changed
    }

    pub fn enter(&mut self, phase: Phase) {
        if std::mem::replace(&mut self.record.phase, phase) != phase {
            (self.record.since, self.record.live.unsaved) = (self.now, true);
        }
    }

    pub fn set_step(&mut self, step: Step) {
        let earlier = std::mem::replace(&mut self.record.step, step);
        self.record.live.unsaved |= earlier != self.record.step;
        if matches!(earlier, Step::Triage(_) | Step::Check { .. }) {
            self.jobs.push(Job::Cancel(self.record.origin.session.clone()));
        }
    }

    pub fn amend(&mut self, change: impl FnOnce(&mut Supervision)) {
        if let Some(supervision) = &mut self.record.supervision {
            change(Arc::make_mut(supervision));
            self.record.live.unsaved = true;
        }
    }

    pub fn stage(&self) -> Option<Stage> {
        self.record.supervision.as_ref().map(|supervision| supervision.stage)
    }

    pub fn patience(&self) -> Duration {
        self.record.running().map_or(PATIENCE, |supervision| supervision.brief.patience)
    }

    pub fn note(&mut self, kind: MomentKind, text: &str) {
        let timeline = &mut self.record.timeline;
        if timeline.len() == KEPT_MOMENTS {
            timeline.pop_front();
        }
        let text = wording::masked_line(text, MOMENT_LENGTH);
        timeline.push_back(Moment { time: self.now, kind, text });
        self.record.live.moments_added += 1;
        self.record.live.unsaved = true;
    }

    pub fn alert(&mut self, kind: AlertKind, cause: Cause, text: &str) {
        // A script's own run has the script to look after it.
        let watched = self.record.origin.seat == Seat::Terminal || kind == AlertKind::Stalled;
        if self.record.running().is_some() || (watched && self.policy.watch_for.contains(&kind)) {
            self.raise(kind, cause, text, false);
        }
    }

    /// Raises an alert whatever the policy, unless the same incident has one.
    pub fn raise(&mut self, kind: AlertKind, cause: Cause, text: &str, urgent: bool) {
        let record = &*self.record;
        if self.alerts.of(&record.origin.session).any(|alert| alert.kind == kind) {
            return;
        }
        let mut text = wording::masked_line(text, ALERT_LENGTH);
        if let Some(problem) = &record.triage_problem {
            text = format!("{text} (triage failed, so the rules decided: {problem})").into();
        }
        let progress = record.running().map(|supervision| Progress::of(supervision, self.now));
        self.alerts.raise(Alert {
            session: Some(record.origin.session.clone()),
            folder: record.origin.folder.clone(),
            cause,
            progress,
            last_output: wording::last_lines(&record.said),
            urgent,
            ..Alert::new(kind, &record.name(), &text, self.now)
        });
        self.note(MomentKind::Alert, &format!("{}: {text}", kind.name()));
    }

    pub fn clear(&mut self, recovered: impl Fn(AlertKind) -> bool) {
        let session = Some(&self.record.origin.session);
        self.alerts.clear(|alert| alert.session.as_ref() == session && recovered(alert.kind));
    }

    pub fn has_alert(&self) -> bool {
        self.alerts.of(&self.record.origin.session).next().is_some()
    }
}
