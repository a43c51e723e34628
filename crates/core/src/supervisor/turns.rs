//! Follows a session's turns and calls, and clears alerts as it recovers.

use super::record::{Case, Phase, Recall, Step};
use super::{Job, wording};
use crate::{AlertKind, Call, Cause, Dialog, MomentKind, Observation, Signal, Stage, Visible};

/// This many of the same failure, or of auto mode's refusals, with nothing new in between.
const REPEATS: u32 = 3;
const KEPT_CALLS: usize = 64;

#[derive(Clone, Debug, Default)]
pub(super) struct Calls {
    pub running: Vec<(Call, Visible)>,
    /// Whether some may have started while the daemon was down.
    pub unknown: bool,
    /// The call that keeps failing, and how often it has.
    failing: Option<(String, u32)>,
    /// The calls that succeeded since it first failed. Making one of them again is no progress.
    tried: Vec<Option<u64>>,
    refusals: u32,
}

impl Case<'_> {
    pub(super) fn hear(&mut self, signal: Signal) {
        if let Signal::Ended { by_user } = signal {
            return self.ended(by_user);
        }
        if self.record.phase == Phase::Gone {
            self.resumed();
        }
        // Notifications are sent because nothing is happening.
        if !matches!(signal, Signal::Started | Signal::Idle | Signal::DialogOpen { .. }) {
            self.progress();
        }
        match signal {
            Signal::TurnStarted { text, typed } => self.turn_started(&text, typed),
            Signal::CallProposed { call, summary } => {
                if call.agent.is_none() {
                    self.set_to_work();
                }
                let running = &mut self.record.live.calls.running;
                running.truncate(KEPT_CALLS - 1);
                running.insert(0, (call, summary));
            }
            Signal::CallFinished { call, failed, .. } => self.call_finished(&call, failed),
            Signal::BatchFinished { calls } => {
                let running = &mut self.record.live.calls.running;
                running.retain(|(own, _)| !calls.iter().any(|call| call.is(own)));
            }
            Signal::AutoModeRefused { call, summary, .. } => self.refused(&call, &summary),
            Signal::TurnEnded { text, background } => {
                self.api_answered();
                let phase = if background { Phase::Background } else { Phase::Stopped };
                self.turn_over(phase, MomentKind::Stop, &text);
            }
            Signal::TurnFailed { error, text, failure } => {
                let (since, failures) = self.record.outage.unwrap_or((self.now, 0));
                self.record.outage = Some((since, failures + 1));
                let text = if text.is_empty() { error } else { text };
                self.turn_over(Phase::Failed(failure), MomentKind::Error, &text);
            }
            Signal::Interrupted { agent: None, .. } => {
                self.record.live.calls = Calls::default();
                self.set_step(Step::None);
                self.enter(Phase::Interrupted);
                self.note(MomentKind::Stop, "interrupted");
            }
            _ => {}
        }
    }

    pub(super) fn observe(&mut self, observation: Observation) {
        match observation {
            Observation::Died => self.lost("its process died"),
            Observation::Busy(busy) => self.record.live.busy = Some(busy),
            Observation::Dialog(dialog) => {
                self.record.live.dialog_open = !matches!(dialog, Dialog::Closed { .. });
            }
            Observation::Said(text) if self.record.phase == Phase::Working => {
                self.record.said = wording::masked(&text);
            }
            // Between turns, the transcript grows by bookkeeping alone.
            Observation::Progress
                if matches!(self.record.phase, Phase::Working | Phase::Background) =>
            {
                self.progress();
            }
            _ => {}
        }
    }

    fn progress(&mut self) {
        let live = &mut self.record.live;
        (live.last_progress, live.reported_silence) = (self.now, false);
        self.clear(|kind| kind == AlertKind::Stalled);
    }

    fn turn_started(&mut self, text: &str, typed: bool) {
        self.arrived();
        self.set_to_work();
        if typed {
            self.note(MomentKind::Request, text);
            self.record.live.calls.failing = None;
            self.clear(|kind| matches!(kind, AlertKind::Stuck | AlertKind::Overdue));
        }
    }

    fn set_to_work(&mut self) {
        if self.record.phase == Phase::Working {
            return;
        }
        self.set_step(Step::None);
        self.enter(Phase::Working);
        self.record.triage_problem = None;
        // A turn that fails as the last one did is the same incident.
        self.clear(|kind| !matches!(kind, AlertKind::Failed | AlertKind::Overdue));
    }

    fn api_answered(&mut self) {
        self.record.outage = None;
        self.clear(|kind| kind == AlertKind::Failed);
    }

    fn turn_over(&mut self, phase: Phase, kind: MomentKind, text: &str) {
        let calls = &mut self.record.live.calls;
        calls.running.retain(|(call, _)| call.agent.is_some() && phase == Phase::Background);
        calls.unknown = false;
        self.record.live.recall = Recall::Needless;
        self.record.said = wording::masked(text);
        self.set_step(Step::None);
        self.enter(phase);
        self.note(kind, text);
        self.judge_stop();
    }

    fn call_finished(&mut self, call: &Call, failed: bool) {
        self.api_answered();
        let calls = &mut self.record.live.calls;
        let proposal = calls.running.iter().position(|(own, _)| own.is(call));
        let summary = proposal.map(|index| calls.running.remove(index).1);
        if !failed {
            let refused = std::mem::take(&mut calls.refusals) >= REPEATS;
            let is_new = calls.failing.is_some() && !calls.tried.contains(&call.digest);
            if is_new {
                calls.tried.truncate(KEPT_CALLS - 1);
                calls.tried.insert(0, call.digest);
                calls.failing.iter_mut().for_each(|(_, count)| *count = 0);
            }
            if is_new || refused {
                self.clear(|kind| matches!(kind, AlertKind::Stuck | AlertKind::Escalated));
            }
            return;
        }
        let Some(summary) = summary else { return };
        let what = format!("{} {summary}", call.tool);
        if calls.failing.as_ref().is_none_or(|(known, _)| *known != what) {
            (calls.failing, calls.tried) = (Some((what.clone(), 0)), Vec::new());
        }
        let Some((_, count)) = &mut calls.failing else { return };
        *count += 1;
        if *count == REPEATS {
            let text = format!("the same call has failed {REPEATS} times in a row: {what}");
            self.alert(AlertKind::Stuck, Cause::ToolError, &text);
        }
    }

    fn refused(&mut self, call: &Call, summary: &str) {
        let calls = &mut self.record.live.calls;
        calls.running.retain(|(own, _)| !own.is(call));
        calls.refusals += 1;
        if calls.refusals == REPEATS {
            let tool = &call.tool;
            let text = format!("auto mode refused {REPEATS} calls in a row, last {tool} {summary}");
            self.alert(AlertKind::Escalated, Cause::Prompt, &text);
        }
    }

    fn resumed(&mut self) {
        self.clear(|_| true);
        self.enter(Phase::Fresh);
        self.progress();
        if self.stage() == Some(Stage::Lost) {
            self.amend(|supervision| supervision.stage = Stage::Active);
            self.note(MomentKind::Supervision, "resumed");
            self.record.live.recall = Recall::Wanted;
        }
    }

    pub(super) fn recall_if_wanted(&mut self) {
        if self.record.live.recall == Recall::Wanted {
            self.record.live.recall = Recall::Asked;
            self.jobs.push(Job::Recall(self.record.origin.clone()));
        }
    }

    /// `ending` is `None` if the transcript is missing, or ends in the middle of a turn.
    pub(super) fn recalled(&mut self, ending: Option<Signal>) {
        if std::mem::take(&mut self.record.live.recall) != Recall::Asked {
            return;
        }
        let (phase, said) = (self.record.phase, &self.record.said);
        let known = match &ending {
            _ if matches!(phase, Phase::Gone | Phase::Background) => true,
            Some(Signal::TurnEnded { text, .. } | Signal::TurnFailed { text, .. }) => {
                phase != Phase::Working && wording::masked(text) == *said
            }
            Some(_) => phase == Phase::Interrupted,
            None => phase != Phase::Working || self.record.live.busy != Some(false),
        };
        if !known {
            self.hear(
                ending.unwrap_or(Signal::TurnEnded { text: said.clone(), background: false }),
            );
        } else if matches!(self.record.step, Step::Triage(_) | Step::Check { .. }) {
            // The command ended with the last daemon.
            self.judge_stop();
        }
    }
}
