//! What each report and observation means for a session and its prompts.

use super::corrections::Evidence;
use super::prompts::{Open, Stage, answered_in_terminal};
use super::{Broker, Effect};
use crate::{
    ActivityKind, By, Call, Ended, Entry, Observation, Origin, Outcome, SessionId, SessionState,
    Signal, Time, Verdict, Visible,
};

impl Broker {
    pub(super) fn report(&mut self, origin: Origin, signal: Signal) {
        // A rule's verdict may arrive long after its session ended, so it says nothing of now.
        if let Signal::Judged { time, tool, summary, verdict, reason } = signal {
            let outcome = Outcome::new(verdict, By::Rule).noting(&reason);
            self.log_unasked(&origin, time, tool, summary, outcome);
            return;
        }
        if matches!(signal, Signal::Ended { .. }) {
            return self.close_session(&origin.session, "the session ended");
        }
        let session = &self.track(origin);
        match signal {
            Signal::Started | Signal::Ended { .. } | Signal::Judged { .. } => {}
            Signal::TurnStarted { text, typed } => {
                self.set_turn(session, SessionState::Working);
                if typed {
                    self.note_activity(session, ActivityKind::Request, &text);
                    self.note_typing(session);
                }
            }
            Signal::CallProposed { call, summary } => {
                self.set_turn(session, SessionState::Working);
                self.note_call(session, &call, &summary);
                self.propose_call(session, call, summary);
            }
            Signal::CallFinished { call, answers, .. } => {
                self.call_over(session, &call, Evidence::Ran(&answers));
            }
            Signal::BatchFinished { calls } => {
                for call in &calls {
                    self.call_over(session, call, Evidence::DidNotRun);
                }
            }
            Signal::AutoModeRefused { call, summary, reason } => {
                self.auto_mode_refused(session, call, summary, &reason);
            }
            Signal::TurnEnded { text, background } => {
                self.agent_stopped(session, None);
                self.note_activity(session, ActivityKind::Finish, &text);
                let turn = if background { SessionState::Working } else { SessionState::Idle };
                self.set_turn(session, turn);
            }
            Signal::TurnFailed { error, text, .. } => {
                self.agent_stopped(session, None);
                let text = if text.is_empty() { error } else { text };
                self.note_activity(session, ActivityKind::Error, &text);
                self.set_turn(session, SessionState::Failed);
            }
            Signal::Interrupted { agent, refused } => self.interrupted(session, agent, refused),
            Signal::SubagentStopped { agent } => self.agent_stopped(session, Some(&agent)),
            Signal::DialogOpen { message } => self.dialog_reported(session, message),
            Signal::Idle => self.agent_stopped(session, None),
        }
    }

    pub(super) fn observed(&mut self, session: &SessionId, observation: Observation) {
        let by_id = |id| Call { id: Some(id), ..Call::default() };
        match observation {
            Observation::Died => self.close_session(session, "the session died"),
            Observation::Dialog(dialog) => self.dialog_observed(session, dialog),
            Observation::CallStarted(id) => self.call_over(session, &by_id(id), Evidence::Ran(&[])),
            Observation::CallDeclined(id) => {
                self.call_over(session, &by_id(id), Evidence::DidNotRun)
            }
            Observation::Called { call, summary } => self.note_call(session, &call, &summary),
            Observation::Said(text) => self.note_activity(session, ActivityKind::Reply, &text),
            Observation::Busy(_) | Observation::Progress => {}
            Observation::Input(time) => {
                if let Some(tracked) = self.sessions.get_mut(session) {
                    tracked.last_input = Some(time);
                }
            }
        }
    }

    /// The call is past its permission check, one way or the other.
    fn call_over(&mut self, session: &SessionId, call: &Call, evidence: Evidence<'_>) {
        if evidence.verdict() == Verdict::Allow {
            self.parked_call_ran(session, call);
        }
        self.withdraw(session, |open| {
            if open.call.is(call) {
                return Some(Outcome::new(evidence.verdict(), open.fallback()));
            }
            // With no status file, progress is the only sign that an unknown dialog has closed.
            let unknown = open.unreported && open.call.id.is_none() && !open.dialog_seen;
            (unknown && call.agent.is_none()).then(answered_in_terminal)
        });
        let Some(tracked) = self.sessions.get_mut(session) else { return };
        tracked.proposed.retain(|(proposed, _)| !proposed.is(call));
        let corrected = tracked.unconfirmed.confirm(call, evidence);
        self.publish_corrections(corrected);
    }

    /// A main agent can stop while its subagents still ask, so only its own prompts end.
    fn agent_stopped(&mut self, session: &SessionId, agent: Option<&str>) {
        self.withdraw(session, |open| {
            // An unreported dialog may be a subagent's; the status file will say when it closes.
            let own = open.call.agent.as_deref() == agent && !(open.unreported && open.dialog_seen);
            own.then(|| Outcome::undecided("the agent stopped"))
        });
        if let Some(tracked) = self.sessions.get_mut(session) {
            tracked.proposed.retain(|(call, _)| call.agent.as_deref() != agent);
            tracked.unconfirmed.forget_agent(agent);
        }
    }

    fn interrupted(&mut self, session: &SessionId, agent: Option<String>, refused: bool) {
        let on_screen = |open: &Open| {
            open.call.agent == agent || (open.dialog_seen && matches!(open.stage, Stage::Asking(_)))
        };
        self.withdraw(session, |open| {
            on_screen(open).then(|| Outcome::new(Verdict::Deny, open.fallback()))
        });
        if let Some(tracked) = self.sessions.get_mut(session).filter(|_| refused) {
            let corrected = tracked.unconfirmed.refused_in_terminal(agent.as_deref(), self.now);
            self.publish_corrections(corrected);
        }
        self.agent_stopped(session, agent.as_deref());
        if agent.is_none() {
            self.set_turn(session, SessionState::Idle);
        }
    }

    fn auto_mode_refused(
        &mut self,
        session: &SessionId,
        call: Call,
        summary: Visible,
        reason: &str,
    ) {
        let shown = format!("auto mode refused {} {summary}: {reason}", call.tool);
        self.note_activity(session, ActivityKind::Refusal, &shown);
        let Some(tracked) = self.sessions.get_mut(session) else { return };
        tracked.proposed.retain(|(proposed, _)| !proposed.is(&call));
        let origin = tracked.view.origin.clone();
        let outcome = Outcome::new(Verdict::Deny, By::AutoMode).noting(reason);
        let entry = self.log_unasked(&origin, self.now, call.tool, summary, outcome);
        self.show_ended(Ended { entry, overturned: None });
    }

    fn log_unasked(
        &mut self,
        origin: &Origin,
        time: Time,
        tool: Visible,
        summary: Visible,
        outcome: Outcome,
    ) -> Entry {
        self.last_entry += 1;
        let entry = Entry {
            number: self.last_entry,
            time,
            prompt: None,
            session: origin.session.clone(),
            project: origin.project.clone(),
            folder: origin.folder.clone(),
            tool,
            summary,
            outcome,
            waited_ms: 0,
        };
        self.effects.push(Effect::Log(entry.clone()));
        entry
    }

    fn publish_corrections(&mut self, corrected: Vec<Ended>) {
        for ended in corrected {
            self.effects.push(Effect::Log(ended.entry.clone()));
            self.show_ended(ended);
        }
    }
}
