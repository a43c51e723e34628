//! What the terminal device shows, and what each key does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aye_core::{Answer, Choice, Delivery, Prompt, PromptId, PromptState, SessionId, Snapshot};
use ratatui::crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};

use super::sessions::Picked;

/// A card that has just appeared ignores keys for this long, since they were meant for another.
const ARMING: Duration = Duration::from_millis(400);

#[derive(Debug, PartialEq)]
pub enum Action {
    None,
    Quit,
    Ring,
    Answer(PromptId, Answer),
    Message(SessionId, String),
    Release(SessionId),
}

#[derive(Default)]
pub struct State {
    /// `None` while the daemon cannot be reached.
    pub snapshot: Option<Snapshot>,
    pub selected: Option<Selected>,
    /// Set while the keys act on a session, and not on a card.
    pub picked: Option<Picked>,
    pub banner: Option<String>,
    pub notice: Option<String>,
    /// Rows of the card that fit on screen.
    pub page: usize,
    /// Set when a prompt ends while its reason is being typed. The rest of the typing must not be
    /// read as keys for the next card.
    pub discarding: bool,
}

pub struct Selected {
    pub prompt: Arc<Prompt>,
    since: Instant,
    pub scroll: usize,
    pub question: usize,
    pub choices: Vec<Choice>,
    pub typing: Option<Typing>,
}

pub struct Typing {
    pub is_reason: bool,
    pub text: String,
}

impl State {
    pub fn update(&mut self, snapshot: Option<Snapshot>, now: Instant) -> Action {
        let due = |snapshot: &Option<Snapshot>| -> Vec<_> {
            let alerts = snapshot.iter().flat_map(|it| &it.alerts);
            alerts.filter(|it| it.delivery == Delivery::Due).map(|it| it.id.clone()).collect()
        };
        let known = due(&self.snapshot);
        let alerted = due(&snapshot).iter().any(|alert| !known.contains(alert));
        let action = self.follow_queue(snapshot, now);
        if alerted { Action::Ring } else { action }
    }

    fn follow_queue(&mut self, snapshot: Option<Snapshot>, now: Instant) -> Action {
        self.snapshot = snapshot;
        let same = self.position().map(|index| self.prompts()[index].clone());
        if let Some((selected, same)) = self.selected.as_mut().zip(same) {
            let handed_over =
                selected.prompt.state != same.state && same.state == PromptState::Terminal;
            selected.prompt = same;
            if !handed_over {
                return Action::None;
            }
        }
        let was_empty = self.selected.is_none();
        self.discarding |= self.selected.as_ref().is_some_and(|it| it.typing.is_some());
        let answerable = self.prompts().iter().position(|prompt| prompt.state == PromptState::Open);
        self.select(answerable.unwrap_or(0), now);
        if was_empty && self.selected.is_some() { Action::Ring } else { Action::None }
    }

    pub fn prompts(&self) -> &[Arc<Prompt>] {
        self.snapshot.as_ref().map_or(&[], |snapshot| &snapshot.prompts)
    }

    pub fn position(&self) -> Option<usize> {
        let selected = self.selected.as_ref()?;
        self.prompts().iter().position(|prompt| prompt.id == selected.prompt.id)
    }

    pub fn handle(&mut self, event: Event, now: Instant) -> Action {
        let typing = self.selected.as_mut().and_then(|selected| selected.typing.as_mut());
        let message = self.picked.as_mut().and_then(|picked| picked.message.as_mut());
        let key = match (event, typing.map(|typing| &mut typing.text).or(message)) {
            (Event::Key(key), _) if key.kind == KeyEventKind::Press => key,
            (Event::Paste(pasted), Some(text)) => {
                text.push_str(&pasted.replace(char::is_control, " "));
                return Action::None;
            }
            _ => return Action::None,
        };
        if key.modifiers.intersects(KeyModifiers::CONTROL)
            && !key.modifiers.intersects(KeyModifiers::ALT)
        {
            return if key.code == KeyCode::Char('c') { Action::Quit } else { Action::None };
        }
        if self.discarding {
            self.discarding = !matches!(key.code, KeyCode::Enter | KeyCode::Esc);
            return Action::None;
        }
        self.notice = None;
        if let Some(picked) = &mut self.picked {
            let action = picked.key(key.code, &self.snapshot.clone().unwrap_or_default());
            self.picked.take_if(|_| action.is_none());
            // The card has been out of sight, so it is as good as new.
            self.selected.iter_mut().for_each(|selected| selected.since = now);
            return action.unwrap_or(Action::None);
        }
        let answer = match self.selected.as_mut() {
            Some(selected) if selected.typing.is_some() => selected.type_key(key.code),
            _ if key.code == KeyCode::Char('q') => return Action::Quit,
            _ if key.code == KeyCode::Char('s') => {
                self.picked = self.snapshot.as_ref().and_then(Picked::first);
                None
            }
            _ => self.command_key(key.code, now),
        };
        let prompt = self.selected.as_ref().map(|selected| selected.prompt.id.clone());
        prompt.zip(answer).map_or(Action::None, |(prompt, answer)| Action::Answer(prompt, answer))
    }

    fn command_key(&mut self, key: KeyCode, now: Instant) -> Option<Answer> {
        let (position, last) = (self.position()?, self.prompts().len() - 1);
        let selected = self.selected.as_mut()?;
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.select(position.saturating_sub(1), now),
            KeyCode::Down | KeyCode::Char('j') => self.select(last.min(position + 1), now),
            KeyCode::PageUp => selected.scroll = selected.scroll.saturating_sub(self.page),
            KeyCode::PageDown | KeyCode::Char(' ') => selected.scroll += self.page,
            KeyCode::Home => selected.scroll = 0,
            KeyCode::End => selected.scroll = usize::MAX / 2,
            _ if selected.prompt.state != PromptState::Open => {}
            // These only open a line to type in. Dropping them would turn the words into keys.
            key @ KeyCode::Char('r' | 'e') => return selected.answer_key(key),
            // A held key, or a sentence, never reaches the card.
            _ if now - selected.since < ARMING => selected.since = now,
            key => return selected.answer_key(key),
        }
        None
    }

    fn select(&mut self, index: usize, now: Instant) {
        if self.position() == Some(index) && self.prompts()[index].state == PromptState::Open {
            return;
        }
        self.selected = self.prompts().get(index).map(|prompt| Selected {
            prompt: prompt.clone(),
            since: now,
            scroll: 0,
            question: 0,
            choices: vec![Choice::default(); prompt.card.questions().map_or(0, <[_]>::len)],
            typing: None,
        });
    }
}

impl Selected {
    fn answer_key(&mut self, key: KeyCode) -> Option<Answer> {
        let card = self.prompt.card.clone();
        let question = card.questions().and_then(|questions| questions.get(self.question));
        match (key, question) {
            (KeyCode::Char('y'), None) => return Some(Answer::Allow),
            (KeyCode::Char('a'), None) if !card.always.is_empty() => {
                return Some(Answer::Always { rules: Vec::new() });
            }
            (KeyCode::Char('n'), _) => return Some(Answer::Deny { reason: None }),
            (KeyCode::Char('t'), _) if self.prompt.has_terminal => return Some(Answer::Terminal),
            (KeyCode::Char('r'), _) => {
                self.typing = Some(Typing { is_reason: true, text: String::new() })
            }
            (KeyCode::Char('e'), Some(question)) if !question.closed => {
                let text = self.choices[self.question].text.clone().unwrap_or_default();
                self.typing = Some(Typing { is_reason: false, text });
            }
            (KeyCode::Char(digit @ '1'..='9'), Some(question)) => {
                self.choices[self.question].toggle(digit as usize - '1' as usize, question);
            }
            (KeyCode::Tab | KeyCode::Right, Some(_)) => {
                self.question = (self.question + 1) % self.choices.len()
            }
            (KeyCode::BackTab | KeyCode::Left, Some(_)) => {
                self.question = self.question.saturating_sub(1)
            }
            (KeyCode::Enter, Some(_)) => match self.choices.iter().position(Choice::is_empty) {
                Some(unanswered) => self.question = unanswered,
                None => return Some(Answer::Choose { answers: self.choices.clone() }),
            },
            _ => {}
        }
        None
    }

    fn type_key(&mut self, key: KeyCode) -> Option<Answer> {
        let typing = self.typing.as_mut()?;
        match key {
            KeyCode::Char(character) => typing.text.push(character),
            KeyCode::Backspace => drop(typing.text.pop()),
            KeyCode::Esc => self.typing = None,
            KeyCode::Enter => {
                let Typing { is_reason, text } = self.typing.take()?;
                if is_reason {
                    return Some(Answer::Deny { reason: Some(text) });
                }
                let choice = &mut self.choices[self.question];
                if !self.prompt.card.questions()?[self.question].multiple {
                    choice.options.clear();
                }
                choice.text = Some(text);
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use aye_core::Time;

    use super::*;

    fn queue(ids: &[&str]) -> Option<Snapshot> {
        let prompt = |id: &&str| Prompt {
            id: PromptId::new(id),
            session: SessionId::new("s"),
            project: "demo".into(),
            branch: None,
            host: None,
            subagent: false,
            asked: Time(0),
            card: Arc::default(),
            state: PromptState::Open,
            has_terminal: true,
            deadline: None,
            parked: false,
        };
        Some(Snapshot {
            prompts: ids.iter().map(prompt).map(Arc::new).collect(),
            ..Snapshot::default()
        })
    }

    fn key(code: KeyCode) -> Event {
        Event::Key(code.into())
    }

    const YES: KeyCode = KeyCode::Char('y');

    #[test]
    fn a_card_that_has_just_appeared_takes_no_key() {
        let (mut state, start) = (State::default(), Instant::now());
        state.update(queue(&["first", "second"]), start);
        state.update(queue(&["second"]), start + 9 * ARMING);
        assert_eq!(state.handle(key(YES), start + 9 * ARMING), Action::None);
        assert_eq!(state.handle(Event::Paste("y".into()), start + 10 * ARMING), Action::None);
        assert_eq!(
            state.handle(key(YES), start + 10 * ARMING),
            Action::Answer(PromptId::new("second"), Answer::Allow)
        );
    }

    #[test]
    fn neither_a_held_key_nor_an_early_reason_approves() {
        for keys in ["yyyyyyyyyyyy", "ruse yarn away"] {
            let (mut state, start) = (State::default(), Instant::now());
            state.update(queue(&["first"]), start);
            for (index, typed) in (1..).zip(keys.chars()) {
                assert_eq!(
                    state.handle(key(KeyCode::Char(typed)), start + index * ARMING / 4),
                    Action::None
                );
            }
        }
    }

    #[test]
    fn the_rest_of_a_reason_does_not_answer_the_next_card() {
        let (mut state, start) = (State::default(), Instant::now());
        state.update(queue(&["first", "second"]), start);
        state.handle(key(KeyCode::Char('r')), start + ARMING);
        state.update(queue(&["second"]), start + ARMING);
        for code in [YES, KeyCode::Enter] {
            assert_eq!(state.handle(key(code), start + 9 * ARMING), Action::None);
        }
        assert_ne!(state.handle(key(YES), start + 9 * ARMING), Action::None);
    }
}
