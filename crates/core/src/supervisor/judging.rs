//! Decides what a stop means: by rule where that is obvious, else by triage, and last by the check.

use std::time::Duration;

use super::record::{Case, Phase, Step};
use super::{Job, Judgement, Triage, wording};
use crate::{AlertKind, Cause, Failure, MomentKind, Presence, Stage, Visible};

const FIRST_BACK_OFF: Duration = Duration::from_secs(5);
const LONGEST_BACK_OFF: Duration = Duration::from_mins(10);
/// Errors that outlast this are reported, while the nudging goes on.
const LONG_OUTAGE: Duration = Duration::from_mins(10);
/// How long after a usage limit resets the agent's program is left to resume by itself.
const OWN_RESUME: Duration = Duration::from_mins(10);
/// The longest that a usage limit lasts when it does not say, unless it is a weekly one.
const USAGE_WINDOW: Duration = Duration::from_hours(5);
const PROBLEM_LENGTH: usize = 200;

pub(super) fn back_off(earlier_failures: u32) -> Duration {
    FIRST_BACK_OFF.saturating_mul(3_u32.saturating_pow(earlier_failures)).min(LONGEST_BACK_OFF)
}

impl Case<'_> {
    /// The pre-filter.
    pub(super) fn judge_stop(&mut self) {
        let said = self.record.said.clone();
        if self.record.running().is_none() {
            return self.report_stop(&said);
        }
        match self.record.phase {
            // The user's own message is about to move it on.
            _ if !self.record.messages.is_empty() => {}
            Phase::Stopped if wording::asks_a_question(&said) => {
                self.alert(AlertKind::Question, Cause::Stop, wording::last_paragraph(&said));
            }
            Phase::Failed(Failure::Passing) => {
                let (since, failures) = self.record.outage.unwrap_or((self.now, 1));
                if self.now.since(since) >= LONG_OUTAGE {
                    self.alert(
                        AlertKind::Failed,
                        Cause::ApiError,
                        &format!("still failing: {said}"),
                    );
                }
                self.plan_nudge(back_off(failures - 1), &said, "The last request failed.");
            }
            Phase::Failed(Failure::UsageLimit { resets }) => {
                let wait = resets.map_or(USAGE_WINDOW, |time| time.since(self.now)) + OWN_RESUME;
                self.plan_nudge(wait, &said, "The usage limit should have reset.");
            }
            Phase::Failed(Failure::NeedsPerson) => {
                self.alert(AlertKind::Failed, Cause::ApiError, &said);
            }
            Phase::Stopped | Phase::Failed(Failure::Other) => self.start_triage(),
            _ => {}
        }
    }

    /// All that is done for a session that is only watched.
    fn report_stop(&mut self, said: &str) {
        match self.record.phase {
            Phase::Stopped if self.broker.presence() == Presence::Away => {
                self.alert(AlertKind::Finished, Cause::Stop, wording::last_paragraph(said));
            }
            Phase::Failed(_) => self.alert(AlertKind::Failed, Cause::ApiError, said),
            _ => {}
        }
    }

    pub(super) fn cause(&self) -> Cause {
        if self.record.outage.is_some() { Cause::ApiError } else { Cause::Stop }
    }

    fn next_ticket(&mut self) -> u64 {
        *self.tickets += 1;
        *self.tickets
    }

    fn start_triage(&mut self) {
        let Some(supervision) = self.record.running().cloned() else { return };
        let ticket = self.next_ticket();
        self.set_step(Step::Triage(ticket));
        let session = self.broker.session(&self.record.origin.session);
        let activity = session.map_or(&[][..], |session| &session.activity);
        let context = wording::context(self.record, activity);
        let (origin, cause) = (self.record.origin.clone(), self.cause());
        self.jobs.push(Job::Triage { ticket, origin, supervision, cause, context });
    }

    pub(super) fn triaged(&mut self, ticket: u64, result: Result<Triage, String>) {
        if self.record.step != Step::Triage(ticket) {
            return;
        }
        self.set_step(Step::None);
        let Triage { judgement, reason, urgent } = match result {
            Ok(triage) => triage,
            Err(problem) => return self.judge_by_rules(&problem),
        };
        self.note(MomentKind::Triage, &format!("{}: {reason}", judgement.name()));
        match judgement {
            Judgement::Fine => {}
            // The reason is a model's reading of the agent's words, so it is not passed on.
            Judgement::NeedsNudge => self.plan_nudge(Duration::ZERO, &reason, wording::EARLY_STOP),
            Judgement::Stuck => self.raise(AlertKind::Stuck, self.cause(), &reason, urgent),
            Judgement::Escalate => self.raise(AlertKind::Escalated, self.cause(), &reason, urgent),
            Judgement::Done => self.start_check(reason),
        }
    }

    fn judge_by_rules(&mut self, problem: &str) {
        self.note(MomentKind::Triage, &format!("failed: {problem}"));
        self.record.triage_problem = Some(wording::masked_line(problem, PROBLEM_LENGTH));
        let said = self.record.said.clone();
        if self.cause() == Cause::ApiError {
            self.alert(AlertKind::Failed, Cause::ApiError, &said);
        } else if wording::promises_more(&said) {
            self.plan_nudge(Duration::ZERO, "it said that it would go on", wording::EARLY_STOP);
        } else if self.record.running().is_some_and(|it| it.brief.check.is_some()) {
            self.start_check("it stopped".into());
        } else {
            self.alert(AlertKind::Unclear, Cause::Stop, "it stopped, and may or may not be done");
        }
    }

    fn start_check(&mut self, reason: Visible) {
        let Some(command) = self.record.running().and_then(|it| it.brief.check.clone()) else {
            return self.done(&reason);
        };
        let ticket = self.next_ticket();
        self.set_step(Step::Check { ticket, reason });
        self.jobs.push(Job::Check { ticket, origin: self.record.origin.clone(), command });
    }

    pub(super) fn checked(&mut self, ticket: u64, result: Result<(), String>) {
        let Step::Check { ticket: own, reason } = self.record.step.clone() else { return };
        if own != ticket {
            return;
        }
        self.set_step(Step::None);
        match result {
            Ok(()) => {
                self.note(MomentKind::Check, "passed");
                self.done(&format!("{reason}; the check passes"));
            }
            Err(output) => {
                let output = wording::masked(&output);
                self.note(MomentKind::Check, &format!("failed: {output}"));
                let preface = format!("The user's check does not pass yet. {output}");
                self.plan_nudge(Duration::ZERO, "the check fails", &preface);
            }
        }
    }

    fn done(&mut self, reason: &str) {
        self.clear(|_| true);
        self.alert(AlertKind::Finished, Cause::Stop, reason);
        self.amend(|supervision| supervision.stage = Stage::Done);
    }

    fn plan_nudge(&mut self, wait: Duration, reason: &str, preface: &str) {
        let Some(supervision) = self.record.running() else { return };
        let text = wording::nudge(preface, &supervision.brief);
        let (due, reason) = (self.now + wait, reason.into());
        self.set_step(Step::Nudge { due, reason, text, counted: false });
    }
}
