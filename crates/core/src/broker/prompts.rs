//! A prompt's life: raised, answered, stored, delivered, ended.

use std::sync::Arc;
use std::time::Duration;

use super::dialogs::STATUS_LAG;
use super::{Broker, Effect, HookReply, MAX_OPEN_PROMPTS};
use crate::{
    Answer, Ask, By, Call, Card, Device, DeviceId, Ended, Entry, HookId, Origin, Outcome, Prompt,
    PromptId, PromptState, Refusal, SessionId, Time, Verdict, Visible, Wait,
};

/// How many ended prompts devices can still look up.
const KEPT_ENDINGS: usize = 128;
/// Another machine must not use up the room for this one's.
const MAX_HOSTS_PROMPTS: usize = MAX_OPEN_PROMPTS / 4;

pub(super) struct Open {
    pub view: Arc<Prompt>,
    pub call: Call,
    pub wait: Wait,
    pub stage: Stage,
    /// When the dialog could first have shown.
    pub shown_from: Time,
    /// Whether the session's status has said that this prompt's dialog is open.
    pub dialog_seen: bool,
    /// Whether the status could still be about a dialog that closed just before this one.
    pub follows_another: bool,
    /// Whether it was made from a dialog that no hook reported.
    pub unreported: bool,
    /// The log row of an answer that was stored, which the prompt's end must agree with.
    entry_number: Option<i64>,
}

pub(super) enum Stage {
    Asking(HookId),
    Storing(Answered),
    Delivering(Answered),
    Terminal,
}

#[derive(Clone)]
pub(super) struct Answered {
    hook: HookId,
    /// `None` for a grant, whose device was told long ago.
    ticket: Option<u64>,
    answer: Answer,
    outcome: Outcome,
}

impl Answered {
    fn settled(&self, result: Result<(), Refusal>) -> Option<Effect> {
        self.ticket.map(|ticket| Effect::Settled { ticket, result })
    }
}

impl Open {
    pub fn hook(&self) -> Option<HookId> {
        match &self.stage {
            Stage::Asking(hook) => Some(*hook),
            Stage::Storing(answered) | Stage::Delivering(answered) => Some(answered.hook),
            Stage::Terminal => None,
        }
    }

    fn enter(&mut self, stage: Stage) {
        Arc::make_mut(&mut self.view).state = match stage {
            Stage::Asking(_) => PromptState::Open,
            Stage::Storing(_) | Stage::Delivering(_) => PromptState::Sending,
            Stage::Terminal => PromptState::Terminal,
        };
        self.stage = stage;
    }

    /// Who decides when no device does.
    pub fn fallback(&self) -> By {
        if self.view.has_terminal { By::Terminal } else { By::Agent }
    }
}

impl Broker {
    pub(super) fn ask(&mut self, hook: HookId, origin: Origin, ask: Ask) {
        let from_host = || self.open.iter().filter(|open| open.view.host == origin.host).count();
        let is_over_share = origin.host.is_some() && from_host() >= MAX_HOSTS_PROMPTS;
        let session = self.track(origin);
        self.effects.extend(ask.earlier.map(Effect::Retract));
        if self.open.len() >= MAX_OPEN_PROMPTS || is_over_share {
            return self.reply(hook, HookReply::Release);
        }
        let call = self.claim_call(&session, ask.call);
        // A card made from the dialog alone gives way to the hook's, which can be answered.
        self.withdraw(&session, |open| {
            let replaced = open.unreported && ask.wait == Wait::BesideDialog;
            replaced.then(|| Outcome::undecided("replaced by the hook's own prompt"))
        });
        let asked = self.now.minus(Duration::from_millis(ask.waited_ms));
        let Some(index) = self.raise(&session, call, ask.card, ask.wait, asked) else { return };
        Arc::make_mut(&mut self.open[index].view).deadline =
            ask.limit_ms.map(|limit| Time(asked.0.saturating_add_unsigned(limit)));
        self.open[index].enter(Stage::Asking(hook));
        if ask.wait != Wait::Never {
            self.use_grant(index);
        }
        match ask.wait {
            _ if matches!(self.open[index].stage, Stage::Storing(_)) => {}
            Wait::Never => self.end(index, Outcome::undecided("the run does not wait for answers")),
            Wait::HidingDialog if !self.may_hide_dialog(&session) => self.hand_over(index),
            _ => self.reply(hook, HookReply::Waiting(self.open[index].view.id.clone())),
        }
    }

    /// Opens a prompt that only the terminal can answer, and returns its index.
    pub(super) fn raise(
        &mut self,
        session: &SessionId,
        call: Call,
        card: Card,
        wait: Wait,
        asked: Time,
    ) -> Option<usize> {
        let tracked = self.sessions.get_mut(session)?;
        tracked.open_prompts += 1;
        let origin = &tracked.view.origin;
        let view = Arc::new(Prompt {
            id: (self.mint)(),
            session: session.clone(),
            project: origin.project.clone(),
            branch: origin.branch.clone(),
            host: origin.host.clone(),
            subagent: call.agent.is_some(),
            asked,
            deadline: None,
            card: Arc::new(card),
            state: PromptState::Terminal,
            has_terminal: matches!(wait, Wait::BesideDialog | Wait::HidingDialog),
            parked: false,
        });
        self.open.push(Open {
            view,
            call,
            wait,
            stage: Stage::Terminal,
            shown_from: asked,
            dialog_seen: false,
            follows_another: asked.since(tracked.last_prompt_end) < STATUS_LAG,
            unreported: false,
            entry_number: None,
        });
        self.refresh_state(session);
        Some(self.open.len() - 1)
    }

    pub(super) fn answer(
        &mut self,
        ticket: u64,
        device: &DeviceId,
        prompt: &PromptId,
        answer: Answer,
    ) -> Result<(), Refusal> {
        let device = self.devices.get(device).ok_or(Refusal::NotPaired)?.clone();
        if answer == Answer::Park {
            return Err(Refusal::NotOffered("a device cannot park a prompt".to_owned()));
        }
        if let Some(result) = self.answer_parked(ticket, &device, prompt, &answer) {
            return result;
        }
        let visible = |open: &Open| open.view.id == *prompt && device.follows(&open.view.session);
        let Some(index) = self.open.iter().position(visible) else {
            let mut ended = self.ended.iter().map(|ended| &ended.entry);
            let ended =
                ended.rfind(|it| it.prompt.as_ref() == Some(prompt) && device.follows(&it.session));
            return Err(
                ended.map_or(Refusal::UnknownPrompt, |it| Refusal::TooLate(it.outcome.to_string()))
            );
        };
        let open = &self.open[index];
        match &open.stage {
            Stage::Asking(_) => {}
            Stage::Storing(first) | Stage::Delivering(first) => {
                return Err(Refusal::TooLate(first.outcome.to_string()));
            }
            Stage::Terminal => return Err(Refusal::TerminalOnly),
        }
        answer.check(&open.view.card)?;
        if answer == Answer::Terminal {
            if !open.view.has_terminal {
                return Err(Refusal::NotOffered("this run has no terminal".to_owned()));
            }
            self.hand_over(index);
            self.effects.push(Effect::Settled { ticket, result: Ok(()) });
            return Ok(());
        }
        let outcome = outcome_of(&device, &answer, &open.view.card);
        self.begin_storing(index, Some(ticket), answer, outcome);
        Ok(())
    }

    pub(super) fn begin_storing(
        &mut self,
        index: usize,
        ticket: Option<u64>,
        answer: Answer,
        outcome: Outcome,
    ) {
        let Stage::Asking(hook) = self.open[index].stage else { return };
        let entry = self.entry_for(index, outcome.clone());
        self.effects.push(Effect::Store(entry));
        self.open[index].enter(Stage::Storing(Answered { hook, ticket, answer, outcome }));
    }

    /// The only way by which an answer reaches a hook.
    pub(super) fn stored(&mut self, prompt: &PromptId, ok: bool) {
        self.parked_answer_stored(prompt, ok);
        let Some(open) = self.open.iter_mut().find(|open| open.view.id == *prompt) else { return };
        let Stage::Storing(answered) = &open.stage else { return };
        let answered = answered.clone();
        if ok {
            let reply = HookReply::Answer(answered.answer.clone());
            self.effects.push(Effect::Reply { hook: answered.hook, reply });
            open.enter(Stage::Delivering(answered));
        } else {
            self.effects.extend(answered.settled(Err(Refusal::NotStored)));
            open.enter(Stage::Asking(answered.hook));
        }
    }

    pub(super) fn delivered(&mut self, hook: HookId) {
        if let Some(index) = self.open.iter().position(|open| open.hook() == Some(hook)) {
            self.end_if_delivering(index);
        }
    }

    /// Ends the prompt with the answer that its hook was sent, if it was sent one.
    fn end_if_delivering(&mut self, index: usize) -> bool {
        let Stage::Delivering(answered) = &self.open[index].stage else { return false };
        self.end(index, answered.outcome.clone());
        true
    }

    pub(super) fn hook_gone(&mut self, hook: HookId) {
        if let Some(index) = self.open.iter().position(|open| open.hook() == Some(hook)) {
            let why = match self.open[index].wait {
                Wait::Limited => "no answer came in time",
                _ => "the hook was ended",
            };
            self.end(index, Outcome::undecided(why));
        }
    }

    /// Lets the hook go. The card stays, and says to answer in the terminal.
    pub(super) fn hand_over(&mut self, index: usize) {
        let open = &mut self.open[index];
        let Stage::Asking(hook) = open.stage else { return };
        if open.wait == Wait::HidingDialog && !open.dialog_seen {
            open.shown_from = self.now;
        }
        open.enter(Stage::Terminal);
        self.changed = true;
        self.reply(hook, HookReply::Release);
    }

    /// Ends the session's prompts that `over` picks. One whose answer is already on its way keeps
    /// that answer: the sign is most likely its result, and corrections handle the other case.
    pub(super) fn withdraw(
        &mut self,
        session: &SessionId,
        over: impl Fn(&Open) -> Option<Outcome>,
    ) {
        if self.sessions.get(session).is_none_or(|tracked| tracked.open_prompts == 0) {
            return;
        }
        let mut index = 0;
        while let Some(open) = self.open.get(index) {
            match (open.view.session == *session).then(|| over(open)).flatten() {
                Some(_) if self.end_if_delivering(index) => {}
                Some(outcome) => self.end(index, outcome),
                None => index += 1,
            }
        }
    }

    /// The only way by which a prompt ends.
    pub(super) fn end(&mut self, index: usize, outcome: Outcome) {
        let entry = self.entry_for(index, outcome.clone());
        let open = self.take_open(index);
        let mut spelled = Vec::new();
        match &open.stage {
            Stage::Delivering(answered) if answered.outcome == outcome => {
                spelled = answered.answer.spelled(&open.view.card);
                self.effects.extend(answered.settled(Ok(())));
            }
            stage => {
                self.effects.push(Effect::Log(entry.clone()));
                if let Stage::Storing(lost) | Stage::Delivering(lost) = stage {
                    self.effects.extend(lost.settled(Err(Refusal::TooLate(outcome.to_string()))));
                }
                if let Stage::Asking(hook) | Stage::Storing(Answered { hook, .. }) = stage {
                    self.reply(*hook, HookReply::Release);
                }
            }
        }
        if let Some(tracked) = self.sessions.get_mut(&entry.session) {
            tracked.unconfirmed.add(&open, entry.clone(), spelled);
        }
        self.show_ended(Ended { entry, overturned: None });
    }

    /// Its session no longer waits for it.
    pub(super) fn take_open(&mut self, index: usize) -> Open {
        let open = self.open.remove(index);
        if let Some(tracked) = self.sessions.get_mut(&open.view.session) {
            tracked.open_prompts -= 1;
            tracked.last_prompt_end = self.now;
        }
        self.refresh_state(&open.view.session);
        open
    }

    pub(super) fn show_ended(&mut self, ended: Ended) {
        self.changed = true;
        if let Some(shown) = self.ended.iter_mut().rfind(|it| it.entry.number == ended.entry.number)
        {
            *shown = Arc::new(ended);
            return;
        }
        if self.ended.len() == KEPT_ENDINGS {
            self.ended.pop_front();
        }
        self.ended.push_back(Arc::new(ended));
    }

    pub(super) fn entry_for(&mut self, index: usize, outcome: Outcome) -> Entry {
        let open = &mut self.open[index];
        let number = *open.entry_number.get_or_insert_with(|| {
            self.last_entry += 1;
            self.last_entry
        });
        let session = self.sessions.get(&open.view.session);
        Entry {
            number,
            time: self.now,
            prompt: Some(open.view.id.clone()),
            session: open.view.session.clone(),
            project: open.view.project.clone(),
            folder: session.map(|it| it.view.origin.folder.clone()).unwrap_or_default(),
            tool: open.view.card.tool.clone(),
            summary: open.view.card.summary.clone(),
            outcome,
            waited_ms: self.now.0.saturating_sub(open.view.asked.0).max(0),
        }
    }

    fn reply(&mut self, hook: HookId, reply: HookReply) {
        self.effects.push(Effect::Reply { hook, reply });
    }
}

/// The outcome of a prompt whose dialog went away without saying how.
pub(super) fn answered_in_terminal() -> Outcome {
    Outcome::new(Verdict::None, By::Terminal)
}

pub(super) fn outcome_of(device: &Device, answer: &Answer, card: &Card) -> Outcome {
    Outcome {
        verdict: answer.verdict(),
        by: By::Device { id: device.id.clone(), name: device.name.clone() },
        note: answer.note(card).map(|note| Visible::line(&note, crate::MAX_SUMMARY)),
    }
}
