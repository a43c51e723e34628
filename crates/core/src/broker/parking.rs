//! Park and resume. A parked prompt has been declined for now, so its session can go on, but it
//! stays on the devices. Allowing it grants that very call, in that session, once.

use std::sync::Arc;
use std::time::Duration;

use super::prompts::{Stage, outcome_of};
use super::{Broker, Effect, HookReply};
use crate::{
    Answer, By, Call, Card, Detail, Device, Ended, Entry, Outcome, Prompt, PromptId, PromptState,
    Refusal, SessionId, Time, Verdict,
};

/// For each session. Past this, a prompt keeps its session waiting.
const MAX_PARKED: usize = 20;

pub(super) struct Parked {
    pub view: Arc<Prompt>,
    call: Call,
    entry: Entry,
    grant_for: Duration,
    /// An answer that is being stored, and its ticket.
    answered: Option<(u64, Answer, Outcome)>,
}

pub(super) struct Grant {
    parked: Parked,
    answer: Answer,
    pub outcome: Outcome,
    pub until: Time,
}

impl Parked {
    fn ending(&self, outcome: Outcome, now: Time) -> Entry {
        Entry {
            time: now,
            outcome,
            waited_ms: (now.0 - self.view.asked.0).max(0),
            ..self.entry.clone()
        }
    }

    /// The digest is too short to stand alone, so what the person saw must match too. The agent may
    /// differ: a subagent is gone by the time the session is woken.
    fn is(&self, session: &SessionId, call: &Call, card: &Card) -> bool {
        let seen = &self.view.card;
        self.view.session == *session
            && self.call.digest == call.digest
            && (&seen.tool, &seen.cwd, &seen.summary, &seen.detail)
                == (&card.tool, &card.cwd, &card.summary, &card.detail)
            && seen.always == card.always
    }
}

impl Broker {
    pub(super) fn park(&mut self, prompt: &PromptId, grant_for: Duration) {
        let Some(index) = self.open.iter().position(|open| open.view.id == *prompt) else { return };
        let open = &self.open[index];
        let (Stage::Asking(hook), card) = (&open.stage, &open.view.card) else { return };
        let hook = *hook;
        // Only a person can answer a question or judge a plan; a cut card cannot be matched again.
        let needs_person = matches!(card.detail, Detail::Questions(_) | Detail::Plan(_));
        let siblings = self.parked.iter().filter(|it| it.view.session == open.view.session).count();
        // A run without a terminal cannot be woken.
        if needs_person || card.cut || !open.view.has_terminal || siblings >= MAX_PARKED {
            return;
        }
        let entry = self.entry_for(index, Outcome::undecided("parked"));
        let open = self.take_open(index);
        let view = Arc::new(Prompt {
            parked: true,
            has_terminal: false,
            deadline: None,
            ..Prompt::clone(&open.view)
        });
        self.effects.push(Effect::Log(entry.clone()));
        self.effects.push(Effect::Reply { hook, reply: HookReply::Answer(Answer::Park) });
        self.parked.push(Parked { view, call: open.call, entry, grant_for, answered: None });
    }

    /// `None` if no such prompt is parked.
    pub(super) fn answer_parked(
        &mut self,
        ticket: u64,
        device: &Device,
        prompt: &PromptId,
        answer: &Answer,
    ) -> Option<Result<(), Refusal>> {
        let parked = self
            .parked
            .iter_mut()
            .find(|it| it.view.id == *prompt && device.follows(&it.view.session))?;
        if let Some((_, _, first)) = &parked.answered {
            return Some(Err(Refusal::TooLate(first.to_string())));
        }
        if *answer == Answer::Terminal {
            return Some(Err(Refusal::NotOffered("a parked prompt has no dialog".to_owned())));
        }
        Some(answer.check(&parked.view.card).map(|()| {
            let outcome = outcome_of(device, answer, &parked.view.card);
            self.effects.push(Effect::Store(parked.ending(outcome.clone(), self.now)));
            parked.answered = Some((ticket, answer.clone(), outcome));
            Arc::make_mut(&mut parked.view).state = PromptState::Sending;
        }))
    }

    pub(super) fn parked_answer_stored(&mut self, prompt: &PromptId, ok: bool) {
        let Some(index) = self.parked.iter().position(|it| it.view.id == *prompt) else { return };
        let Some((ticket, answer, outcome)) = self.parked[index].answered.take() else { return };
        self.effects.push(Effect::Settled {
            ticket,
            result: if ok { Ok(()) } else { Err(Refusal::NotStored) },
        });
        if !ok {
            Arc::make_mut(&mut self.parked[index].view).state = PromptState::Open;
            return;
        }
        let parked = self.parked.remove(index);
        self.show_ended(Ended {
            entry: parked.ending(outcome.clone(), self.now),
            overturned: None,
        });
        let call = format!(
            "{} {}",
            parked.view.card.tool,
            crate::cut_line(&parked.view.card.summary, 300)
        );
        let text = match &outcome.note {
            _ if outcome.verdict == Verdict::Allow => format!(
                "The user has approved the call that was parked: {call}. Make it again now, with exactly the same \
                 arguments. It will be allowed once, within {} minutes.",
                parked.grant_for.as_secs().div_ceil(60),
            ),
            Some(reason) => format!(
                "The user has refused the call that was parked: {call}. They said: {reason}"
            ),
            None => format!(
                "The user has refused the call that was parked: {call}. Do not try it another way."
            ),
        };
        self.effects.push(Effect::Wake { session: parked.view.session.clone(), text });
        if outcome.verdict == Verdict::Allow {
            self.grants.push(Grant { until: self.now + parked.grant_for, parked, answer, outcome });
        }
    }

    /// Answers the open prompt at `index` if it is a call that was granted. A parked twin gives way.
    pub(super) fn use_grant(&mut self, index: usize) {
        let open = &self.open[index];
        let (view, call) = (open.view.clone(), open.call.clone());
        self.end_parked(
            |it| it.is(&view.session, &call, &view.card),
            Outcome::undecided("parked, then asked again"),
        );
        self.grants.retain(|grant| self.now < grant.until);
        if let Some(found) =
            self.grants.iter().position(|it| it.parked.is(&view.session, &call, &view.card))
        {
            let Grant { answer, outcome, .. } = self.grants.remove(found);
            self.begin_storing(index, None, answer, outcome.noting("approved while it was parked"));
        }
    }

    /// The terminal said yes just as the prompt was parked.
    pub(super) fn parked_call_ran(&mut self, session: &SessionId, call: &Call) {
        let ran = |it: &Parked| {
            it.view.session == *session && it.call.id.is_some() && it.call.id == call.id
        };
        self.end_parked(ran, Outcome::new(Verdict::Allow, By::Terminal));
    }

    pub(super) fn forget_parked(&mut self, session: &SessionId, why: &str) {
        self.grants.retain(|grant| grant.parked.view.session != *session);
        self.end_parked(|it| it.view.session == *session, Outcome::undecided(why));
    }

    fn end_parked(&mut self, over: impl Fn(&Parked) -> bool, outcome: Outcome) {
        for parked in self.parked.extract_if(.., |it| over(it)).collect::<Vec<_>>() {
            if let Some((ticket, ..)) = parked.answered {
                self.effects.push(Effect::Settled {
                    ticket,
                    result: Err(Refusal::TooLate(outcome.to_string())),
                });
            }
            let entry = parked.ending(outcome.clone(), self.now);
            self.effects.push(Effect::Log(entry.clone()));
            self.show_ended(Ended { entry, overturned: None });
        }
    }
}
