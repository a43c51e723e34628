//! Gets a nudge or a message into a session, and confirms that it arrived.

use std::time::Duration;

use super::record::{Case, Phase, Recall, Step};
use super::{Job, Route, Supervisor, Unsent};
use crate::{
    AlertKind, Event, MomentKind, Observation, Seat, SessionId, SessionState, Signal, Stage, Time,
    Visible,
};

/// For the turn that a wake starts to be reported.
const ARRIVAL: Duration = Duration::from_secs(15);
/// A hook parks a moment after the stop, or after a restart, so pasting waits this long for it.
const PARKING: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(5);
/// A terminal's input time is in whole seconds.
const PASTE_ECHO: Duration = Duration::from_secs(3);

const BUSY: Unsent = "it is busy";
const DIALOG: Unsent = "a dialog is open";

#[derive(Clone, Debug, Default)]
pub(super) struct Waker {
    parked: bool,
    attempt: Option<Attempt>,
    last_paste: Option<Time>,
    /// The obstacle that the timeline last named.
    noted: Option<Unsent>,
}

/// The efforts to deliver one text.
#[derive(Clone, Debug)]
struct Attempt {
    /// Whether the text is the first of the messages, and not the nudge.
    is_message: bool,
    began: Time,
    sent: Option<(Route, Time)>,
    /// The agent's program ignores a hook's wake after several in a row.
    hook_ignored: bool,
    not_before: Time,
    obstacle: Unsent,
}

impl Waker {
    pub fn slept(&mut self, gap: Duration) {
        if let Some(attempt) = &mut self.attempt {
            attempt.began = attempt.began + gap;
            attempt.sent.iter_mut().for_each(|(_, time)| *time = *time + gap);
        }
    }

    pub fn set_clock_back(&mut self, gap: Duration) {
        self.last_paste.iter_mut().for_each(|time| time.move_back(gap));
        if let Some(attempt) = &mut self.attempt {
            attempt.began.move_back(gap);
            attempt.not_before.move_back(gap);
            attempt.sent.iter_mut().for_each(|(_, time)| time.move_back(gap));
        }
    }
}

impl Case<'_> {
    pub(super) fn parked(&mut self, parked: bool) {
        self.record.live.waker.parked = parked;
    }

    pub(super) fn queue_message(&mut self, text: Visible) {
        self.note(MomentKind::Message, &text);
        self.record.messages.push_back(text);
        self.set_step(Step::None);
    }

    pub(super) fn wake_if_due(&mut self) {
        let Some((is_message, text)) = self.due_text() else {
            let waker = &mut self.record.live.waker;
            (waker.attempt, waker.noted) = (None, None);
            return;
        };
        let (now, obstacle) = (self.now, self.obstacle(is_message));
        if obstacle == Some(DIALOG) {
            self.note_obstacle(is_message, DIALOG);
        }
        let (patience, working) = (self.patience(), self.record.phase == Phase::Working);
        // A prompt has an alert of its own, and subagents that are at work need none.
        let at_work = now.since(self.record.live.last_progress) < self.policy.long_job;
        let will_pass = self.has_prompt() || (obstacle == Some(BUSY) && at_work);
        let has_pane = self.record.origin.local.as_ref().is_some_and(|it| it.pane.is_some());
        let Waker { parked, attempt, last_paste, .. } = &mut self.record.live.waker;
        attempt.take_if(|attempt| attempt.is_message != is_message);
        let attempt = attempt.get_or_insert(Attempt {
            is_message,
            began: now,
            sent: None,
            hook_ignored: false,
            not_before: now,
            obstacle: "no hook is parked to wake it; run `aye install`",
        });
        if let Some((route, sent)) = attempt.sent {
            // A dialog keeps a wake queued.
            if obstacle.is_some() || now.since(sent) < ARRIVAL {
                return;
            }
            (attempt.sent, attempt.obstacle) = (None, "it did not wake");
            if route == Route::Paste || !has_pane {
                return self.give_up();
            }
            attempt.hook_ignored = true;
        }
        let by_hook = *parked && !attempt.hook_ignored;
        let message_waits = is_message && (obstacle.is_some() || (working && !by_hook));
        if message_waits || (obstacle.is_some() && will_pass) {
            attempt.began = now;
            return;
        }
        let route = match obstacle {
            Some(obstacle) => {
                attempt.obstacle = obstacle;
                None
            }
            None if now < attempt.not_before => None,
            None if by_hook => Some(Route::Hook),
            None => (has_pane && now.since(attempt.began) >= PARKING).then_some(Route::Paste),
        };
        if now.since(attempt.began) >= patience.max(2 * ARRIVAL) && route != Some(Route::Hook) {
            return self.give_up();
        }
        let Some(route) = route else { return };
        attempt.sent = Some((route, now));
        match route {
            Route::Hook => *parked = false,
            Route::Paste => *last_paste = Some(now),
        }
        self.count_nudge(true);
        self.jobs.push(Job::Wake { origin: self.record.origin.clone(), route, text });
    }

    /// The text that should be delivered now, and whether it is a message. This is where the budget
    /// and the deadline are enforced.
    fn due_text(&mut self) -> Option<(bool, Visible)> {
        if let Some(message) = self.record.messages.front() {
            return Some((true, message.clone()));
        }
        let Step::Nudge { due, reason, text, counted } = &self.record.step else { return None };
        if *due > self.now || self.record.live.recall != Recall::Needless {
            return None;
        }
        let supervision = self.record.running()?;
        let (kind, why) = if supervision.stage == Stage::Overdue
            || supervision.deadline() <= self.now
        {
            (AlertKind::Overdue, "it is past its deadline, and stopped: ")
        } else if *counted {
            return Some((false, text.clone()));
        } else if supervision.brief.notify_only {
            (AlertKind::NeedsNudge, "")
        } else if supervision.nudges >= supervision.brief.max_nudges {
            (AlertKind::OutOfNudges, "its nudges are used up, and it stopped again: ")
        } else if self.record.origin.seat == Seat::Headless || self.record.phase == Phase::Gone {
            (AlertKind::NeedsNudge, "the run has ended unfinished: ")
        } else {
            return Some((false, text.clone()));
        };
        let text = format!("{why}{reason}");
        self.set_step(Step::None);
        self.alert(kind, self.cause(), &text);
        None
    }

    fn obstacle(&self, is_message: bool) -> Option<Unsent> {
        let live = &self.record.live;
        if live.dialog_open || self.has_prompt() {
            Some(DIALOG)
        } else {
            (!is_message && live.busy == Some(true)).then_some(BUSY)
        }
    }

    fn has_prompt(&self) -> bool {
        let session = self.broker.session(&self.record.origin.session);
        session.is_some_and(|session| session.state == SessionState::Waiting)
    }

    fn note_obstacle(&mut self, is_message: bool, obstacle: Unsent) {
        if self.record.live.waker.noted.replace(obstacle) != Some(obstacle) {
            let kind = if is_message { MomentKind::Message } else { MomentKind::Nudge };
            self.note(kind, &format!("held back: {obstacle}"));
        }
    }

    /// A nudge is counted before it is sent, so that no crash can stretch the budget.
    fn count_nudge(&mut self, spent: bool) {
        if let Step::Nudge { counted, .. } = &mut self.record.step
            && std::mem::replace(counted, spent) != spent
        {
            self.amend(|it| it.nudges = if spent { it.nudges + 1 } else { it.nudges - 1 });
        }
    }

    pub(super) fn sent(&mut self, result: Result<(), Unsent>) {
        let waker = &mut self.record.live.waker;
        let Some(attempt) = waker.attempt.as_mut().filter(|it| it.sent.is_some()) else { return };
        match result {
            // In the middle of a turn it is queued, and starts no turn that could confirm it.
            Ok(()) if self.record.phase == Phase::Working => self.arrived(),
            Ok(()) => {}
            Err(obstacle) => {
                (attempt.sent, attempt.obstacle) = (None, obstacle);
                (attempt.not_before, waker.last_paste) = (self.now + RETRY, None);
                let is_message = attempt.is_message;
                self.count_nudge(false);
                self.note_obstacle(is_message, obstacle);
            }
        }
    }

    pub(super) fn arrived(&mut self) {
        let attempt = self.record.live.waker.attempt.take_if(|attempt| attempt.sent.is_some());
        let Some(Attempt { is_message, sent: Some((route, _)), .. }) = attempt else { return };
        let how = if route == Route::Hook { "through the hook" } else { "by pasting" };
        if is_message {
            self.record.messages.pop_front();
            self.note(MomentKind::Message, &format!("arrived {how}"));
        } else if let (Step::Nudge { reason, .. }, Some(it)) =
            (&self.record.step, self.record.running())
        {
            let text = format!("{} of {} arrived {how}: {reason}", it.nudges, it.brief.max_nudges);
            self.note(MomentKind::Nudge, &text);
        }
    }

    fn give_up(&mut self) {
        let Some(attempt) = self.record.live.waker.attempt.take() else { return };
        let what = if attempt.is_message { "your message" } else { "a nudge" };
        if attempt.is_message {
            self.record.messages.pop_front();
            self.record.live.unsaved = true;
        }
        self.set_step(Step::None);
        if attempt.is_message || !self.has_alert() {
            let text = format!("{what} could not be delivered: {}", attempt.obstacle);
            self.raise(AlertKind::NeedsNudge, self.cause(), &text, false);
        }
    }
}

impl Supervisor {
    /// Aye's own paste looks like typing, and must not pass for the user's coming back. Returns the
    /// event as the broker should hear it.
    pub fn without_own_paste(&self, mut event: Event) -> Option<Event> {
        let waker = |session: &SessionId| Some(&self.records.get(session)?.live.waker);
        match &mut event {
            Event::Report { origin, signal: Signal::TurnStarted { typed, .. } } => {
                let sent = waker(&origin.session).and_then(|it| it.attempt.as_ref()?.sent);
                *typed &= sent.is_none_or(|(route, _)| route != Route::Paste);
            }
            Event::Observed { session, observation: Observation::Input(time) } => {
                let pasted = waker(session).and_then(|waker| waker.last_paste);
                if pasted.is_some_and(|it| time.since(it).max(it.since(*time)) < PASTE_ECHO) {
                    return None;
                }
            }
            _ => {}
        }
        Some(event)
    }

    /// How many messages have yet to reach the session.
    pub fn queued_messages(&self, session: &SessionId) -> usize {
        self.records.get(session).map_or(0, |record| record.messages.len())
    }
}
