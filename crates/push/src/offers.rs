//! The buttons that are out there. Each has a random token that is kept in memory only, so a token
//! that is forged, used, late or older than this daemon decides nothing.

use std::collections::HashMap;
use std::sync::Arc;

use aye_core::{Answer, Card, Choice, Prompt, PromptId, PromptState, cut_line};

use crate::message::Button;

const MAX_LABEL: usize = 40;
/// ntfy shows no more than this many buttons.
const FEW: usize = 3;

#[derive(Clone, PartialEq)]
enum Action {
    Answer(Answer),
    Toggle { question: usize, option: usize },
    Send,
}

struct Offer {
    card: Arc<Card>,
    may_allow: bool,
    tokens: Vec<(String, Action)>,
    /// The options picked so far, if it is a question.
    draft: Vec<Choice>,
}

#[derive(Debug, PartialEq)]
pub enum Pressed {
    Answer(PromptId, Answer),
    /// The answer is not whole yet, and the buttons should show what it has.
    Drafted(PromptId),
    Stale,
}

#[derive(Default)]
pub struct Offers(HashMap<PromptId, Offer>);

impl Offers {
    /// A prompt's tokens stay the same from one message to the next, until one is used.
    pub fn buttons(&mut self, prompt: &Prompt, may_allow: bool, roomy: bool) -> Vec<Vec<Button>> {
        if prompt.state == PromptState::Terminal {
            self.0.remove(&prompt.id);
            return Vec::new();
        }
        let offer = self.0.entry(prompt.id.clone()).or_insert_with(|| {
            let draft = vec![Choice::default(); prompt.card.questions().map_or(0, <[_]>::len)];
            Offer { card: prompt.card.clone(), may_allow, tokens: Vec::new(), draft }
        });
        // A message can grow past its room when the prompt is parked.
        offer.may_allow = may_allow;
        let mut rows = offer.layout(roomy);
        if roomy && prompt.has_terminal {
            rows.push(vec![("Leave to the terminal".to_owned(), Action::Answer(Answer::Terminal))]);
        }
        let mut button = |(label, action)| Button { label, token: offer.token_for(action) };
        rows.into_iter().map(|row| row.into_iter().map(&mut button).collect()).collect()
    }

    pub fn press(&mut self, token: &str) -> Pressed {
        let found = self.0.iter_mut().find_map(|(prompt, offer)| {
            let action = offer.tokens.iter().find(|(own, _)| own == token)?.1.clone();
            Some((prompt.clone(), offer.apply(action)))
        });
        self.conclude(found)
    }

    /// Words sent in reply are the answer to the first open question, or else a reason to deny.
    pub fn reply(&mut self, prompt: &PromptId, words: &str) -> Pressed {
        let found = self.0.get_mut(prompt).map(|offer| {
            let Some(open) =
                offer.draft.iter().position(Choice::is_empty).or(offer.draft.len().checked_sub(1))
            else {
                return Some(Answer::Deny { reason: Some(words.to_owned()) });
            };
            offer.draft[open].text = Some(words.to_owned());
            offer.apply(Action::Send)
        });
        self.conclude(found.map(|answer| (prompt.clone(), answer)))
    }

    pub fn withdraw(&mut self, prompt: &PromptId) {
        self.0.remove(prompt);
    }

    fn conclude(&mut self, found: Option<(PromptId, Option<Answer>)>) -> Pressed {
        match found {
            Some((prompt, Some(answer))) => {
                self.0.remove(&prompt);
                Pressed::Answer(prompt, answer)
            }
            Some((prompt, None)) => Pressed::Drafted(prompt),
            None => Pressed::Stale,
        }
    }
}

impl Offer {
    fn layout(&self, roomy: bool) -> Vec<Vec<(String, Action)>> {
        let answer = |label: &str, answer| (label.to_owned(), Action::Answer(answer));
        let deny = answer("Deny", Answer::Deny { reason: None });
        let Some(questions) = self.card.questions().filter(|_| self.may_allow) else {
            let allow = self.may_allow.then(|| answer("Allow", Answer::Allow));
            let mut rows = vec![allow.into_iter().chain([deny]).collect()];
            if roomy && self.may_allow && !self.card.always.is_empty() {
                rows.push(vec![answer("Always allow", Answer::Always { rules: Vec::new() })]);
            }
            return rows;
        };
        let one_tap = matches!(questions, [only] if !only.multiple && only.options.len() <= FEW);
        if !roomy && !one_tap {
            return vec![vec![deny]];
        }
        let mut rows = Vec::new();
        for (question, (asked, choice)) in questions.iter().zip(&self.draft).enumerate() {
            let number =
                if questions.len() > 1 { format!("{}. ", question + 1) } else { String::new() };
            for (option, offered) in asked.options.iter().enumerate() {
                let tick = if choice.options.contains(&option) { "✓ " } else { "" };
                let label = cut_line(
                    &aye_core::mask_secrets(&format!("{tick}{number}{}", offered.label)),
                    MAX_LABEL,
                );
                rows.push(vec![(label, Action::Toggle { question, option })]);
            }
        }
        if roomy {
            let send =
                questions.iter().any(|it| it.multiple).then(|| ("Send".to_owned(), Action::Send));
            rows.push(send.into_iter().chain([deny]).collect());
        }
        rows
    }

    fn token_for(&mut self, action: Action) -> String {
        if let Some((token, _)) = self.tokens.iter().find(|(_, own)| *own == action) {
            return token.clone();
        }
        let token = aye_hub::random_hex(16);
        self.tokens.push((token.clone(), action));
        token
    }

    /// The answer, once it is whole.
    fn apply(&mut self, action: Action) -> Option<Answer> {
        let questions = self.card.questions().unwrap_or_default();
        match action {
            Action::Answer(answer) => return Some(answer),
            Action::Send => {}
            Action::Toggle { question, option } => {
                self.draft[question].toggle(option, &questions[question]);
                // With a multiple choice, only the person knows when they have finished.
                questions.iter().all(|it| !it.multiple).then_some(())?;
            }
        }
        (!self.draft.iter().any(Choice::is_empty))
            .then(|| Answer::Choose { answers: self.draft.clone() })
    }
}
