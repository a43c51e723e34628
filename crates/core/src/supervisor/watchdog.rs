//! What is noticed with no model: death, silence, a prompt left waiting, and the deadline.

use std::time::Duration;

use super::Job;
use super::record::{Case, Phase, Recall, Step};
use super::turns::Calls;
use crate::{
    AlertKind, Cause, MomentKind, PromptState, RiskLevel, Seat, SessionState, Stage, Time,
};

/// A turn that the status file has called over for this long ended without its hook being heard.
const MISSED_STOP: Duration = Duration::from_secs(10);
/// How long a session's record outlasts it, unless something still refers to it.
const GONE_KEPT: Duration = Duration::from_mins(10);
const HEADLINE: usize = 200;

impl Case<'_> {
    pub(super) fn tick(&mut self) {
        if self.record.phase == Phase::Gone {
            return self.wind_up();
        }
        let session = self.broker.session(&self.record.origin.session);
        match session.map(|session| (session.state, session.since)) {
            None | Some((SessionState::Gone, _)) if self.record.running().is_none() => self.leave(),
            None | Some((SessionState::Gone, _)) => self.lost("it is no longer running"),
            Some((SessionState::Waiting, since)) => self.watch_prompt(since),
            Some(_) => {
                self.record.live.reported_wait = None;
                self.clear(|kind| matches!(kind, AlertKind::Unanswered | AlertKind::NeedsTerminal));
                self.watch_silence();
            }
        }
        self.watch_deadline();
    }

    fn watch_prompt(&mut self, since: Time) {
        let waited = self.now.since(since);
        // Waiting for a person is not a hang, and silence counts from their answer.
        self.record.live.last_progress = self.now;
        if waited < self.patience() || self.record.live.reported_wait == Some(since) {
            return;
        }
        let Some(prompt) = self.broker.first_prompt(&self.record.origin.session) else { return };
        let in_terminal = prompt.state == PromptState::Terminal;
        let kind = if in_terminal { AlertKind::NeedsTerminal } else { AlertKind::Unanswered };
        if self.record.running().is_none() && !self.policy.watch_for.contains(&kind) {
            return;
        }
        self.record.live.reported_wait = Some(since);
        let card = &prompt.card;
        let text = format!("waiting on {} {}", card.tool, card.headline(HEADLINE));
        let destructive = card.risks.iter().any(|risk| risk.level == RiskLevel::Destructive);
        self.raise(kind, Cause::Prompt, &text, destructive);
    }

    fn watch_silence(&mut self) {
        let live = &self.record.live;
        let (silence, supervised) =
            (self.now.since(live.last_progress), self.record.running().is_some());
        let has_job = !live.calls.running.is_empty() || live.calls.unknown;
        let (limit, kind, cause, what) = match self.record.phase {
            _ if live.reported_silence => return,
            Phase::Working if live.busy == Some(false) && silence >= MISSED_STOP => {
                return self.missed_stop();
            }
            Phase::Working if has_job => (
                self.policy.long_job,
                AlertKind::Stalled,
                Cause::Watchdog,
                "a call has been running",
            ),
            Phase::Working => (
                self.policy.hang,
                AlertKind::Stalled,
                Cause::Watchdog,
                "it has been silent mid-turn",
            ),
            Phase::Background if supervised => {
                let what = "its background tasks have been silent";
                (self.policy.long_job, AlertKind::Stalled, Cause::Watchdog, what)
            }
            Phase::Fresh | Phase::Stopped | Phase::Failed(_)
                if supervised && !self.record.is_busy() =>
            {
                // A queued prompt, or another hook, can start a turn that nothing reports.
                let limit =
                    if live.busy == Some(true) { self.policy.hang } else { self.patience() };
                (limit, AlertKind::Unclear, Cause::Idle, "it has waited for input")
            }
            _ => return,
        };
        if silence < limit {
            return;
        }
        self.record.live.reported_silence = true;
        if kind == AlertKind::Stalled || !self.has_alert() {
            self.alert(kind, cause, &format!("{what} for {} min", silence.as_secs().div_ceil(60)));
        }
    }

    fn missed_stop(&mut self) {
        if self.record.running().is_none() {
            self.enter(Phase::Stopped);
        } else if self.record.live.recall == Recall::Needless {
            self.record.live.recall = Recall::Wanted;
        }
    }

    fn watch_deadline(&mut self) {
        let running = self.record.running();
        if running.is_some_and(|it| it.stage == Stage::Active && it.deadline() <= self.now) {
            self.amend(|supervision| supervision.stage = Stage::Overdue);
            // A session that already waits for a person is the same incident.
            if !self.has_alert() && self.record.phase != Phase::Interrupted {
                let text = "it is past its deadline, and will not be nudged again";
                self.alert(AlertKind::Overdue, Cause::Watchdog, text);
            }
        }
    }

    pub(super) fn ended(&mut self, by_user: bool) {
        if self.record.phase == Phase::Gone {
            return;
        }
        let over = matches!(self.record.phase, Phase::Stopped | Phase::Failed(_));
        if by_user || self.record.running().is_none() {
            self.release("you ended the session");
            self.clear(|_| true);
            self.leave();
        } else if over && self.record.origin.seat == Seat::Headless {
            // A run without a terminal ends with its turn, which is still being judged.
            self.leave();
        } else {
            self.lost("it was ended before its work was done");
        }
    }

    pub(super) fn lost(&mut self, how: &str) {
        if self.record.phase == Phase::Gone {
            return;
        }
        self.set_step(Step::None);
        self.clear(|kind| kind != AlertKind::Finished);
        if !self.has_alert() {
            self.alert(AlertKind::Dead, Cause::Watchdog, how);
        }
        self.leave();
    }

    fn leave(&mut self) {
        self.enter(Phase::Gone);
        self.record.messages.clear();
        self.jobs.push(Job::Unpark(self.record.origin.session.clone()));
        let live = &mut self.record.live;
        (live.calls, live.busy, live.dialog_open) = (Calls::default(), None, false);
        self.note(MomentKind::Stop, "the session ended");
        self.wind_up();
    }

    /// Ends the supervision of a session that is gone, once its last stop has been judged.
    fn wind_up(&mut self) {
        if self.record.running().is_some() && self.record.step == Step::None {
            if !self.has_alert() {
                self.alert(AlertKind::Unclear, Cause::Stop, "the run ended, and may not be done");
            }
            self.amend(|supervision| supervision.stage = Stage::Lost);
        }
    }

    /// Whether the record of a session that is gone is still of use.
    pub(super) fn is_remembered(&self) -> bool {
        self.now.since(self.record.since) < GONE_KEPT
            || self.record.live.listed
            || self.record.running().is_some()
            || self.has_alert()
    }
}
