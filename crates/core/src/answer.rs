//! What a device may say about a prompt. It picks among what the card offered, and never supplies
//! a command or a rule.

use serde::{Deserialize, Serialize};

use crate::card::{Card, Question};
use crate::outcome::Verdict;

/// Bytes in a reason or a free-text answer.
pub const MAX_ANSWER_TEXT: usize = 4000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Answer {
    /// Runs the call, or approves the plan.
    Allow,
    /// Allows, and saves the card's rules with these indexes; all of them if none is named.
    Always {
        #[serde(default)]
        rules: Vec<usize>,
    },
    /// Refuses the call, or sends the plan back.
    Deny {
        #[serde(default)]
        reason: Option<String>,
    },
    /// One choice for each question, in order.
    #[serde(rename = "answer")]
    Choose { answers: Vec<Choice> },
    /// Leaves the prompt to the terminal.
    Terminal,
    /// Declines for now. Only the daemon says this; a device that does is refused.
    Park,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choice {
    /// Indexes into the question's options.
    pub options: Vec<usize>,
    pub text: Option<String>,
}

/// Why an answer decided nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("there is no such prompt")]
    UnknownPrompt,
    #[error("that prompt has already ended: {0}")]
    TooLate(String),
    #[error("that prompt can only be answered in the terminal")]
    TerminalOnly,
    #[error("that answer was not on offer: {0}")]
    NotOffered(String),
    #[error("this device is not paired")]
    NotPaired,
    #[error("the answer could not be written to the log, so it was not used")]
    NotStored,
    #[error("the daemon is stopping")]
    Stopping,
}

impl Answer {
    pub fn verdict(&self) -> Verdict {
        match self {
            Answer::Allow | Answer::Always { .. } | Answer::Choose { .. } => Verdict::Allow,
            Answer::Deny { .. } | Answer::Park => Verdict::Deny,
            Answer::Terminal => Verdict::None,
        }
    }

    /// Checks that `card` offers this answer.
    pub fn check(&self, card: &Card) -> Result<(), Refusal> {
        match (self, card.questions()) {
            (Answer::Terminal, _) | (Answer::Allow | Answer::Park, None) => Ok(()),
            (Answer::Deny { reason }, _) => check_text(reason.as_deref()),
            (Answer::Allow | Answer::Always { .. } | Answer::Park, Some(_)) => {
                refuse("a question needs answers")
            }
            (Answer::Choose { .. }, None) => refuse("this prompt is not a question"),
            (Answer::Always { rules }, None) => {
                let shown = card.always.len();
                if shown == 0 || rules.len() > shown || rules.iter().any(|rule| *rule >= shown) {
                    return refuse("the card shows no such rule");
                }
                Ok(())
            }
            (Answer::Choose { answers }, Some(questions)) => {
                if answers.len() != questions.len() || answers.iter().all(Choice::is_empty) {
                    return refuse("give one answer for each question");
                }
                answers.iter().zip(questions).try_for_each(|(choice, asked)| choice.check(asked))
            }
        }
    }

    /// The rules of a card, or whatever stands for each of them, that this answer saves.
    pub fn saved<'a, T>(&'a self, offered: &'a [T]) -> impl Iterator<Item = &'a T> {
        offered.iter().enumerate().filter_map(move |(index, rule)| match self {
            Answer::Always { rules } if rules.is_empty() || rules.contains(&index) => Some(rule),
            _ => None,
        })
    }

    /// What the log keeps beyond the verdict.
    pub fn note(&self, card: &Card) -> Option<String> {
        match self {
            Answer::Allow | Answer::Terminal | Answer::Park => None,
            Answer::Deny { reason } => reason.clone().filter(|reason| !reason.trim().is_empty()),
            Answer::Always { .. } => {
                let rules: Vec<&str> = self.saved(&card.always).map(|rule| rule.as_str()).collect();
                Some(format!("always: {}", rules.join(", ")))
            }
            Answer::Choose { .. } => Some(self.spelled(card).join("; ")),
        }
    }

    /// The words of each answer given to the card's questions.
    pub(crate) fn spelled(&self, card: &Card) -> Vec<String> {
        let (Answer::Choose { answers }, Some(questions)) = (self, card.questions()) else {
            return Vec::new();
        };
        let spell = |(choice, question): (&Choice, &Question)| {
            choice.spell(|index| question.options.get(index).map(|option| option.label.as_str()))
        };
        answers.iter().zip(questions).filter_map(spell).collect()
    }
}

impl Choice {
    pub fn is_empty(&self) -> bool {
        self.options.is_empty() && self.free_text().is_none()
    }

    /// Picks an option in place of any other answer or, where several may be picked, toggles it.
    pub fn toggle(&mut self, option: usize, question: &Question) {
        match self.options.binary_search(&option) {
            _ if option >= question.options.len() => {}
            _ if !question.multiple => *self = Choice { options: vec![option], text: None },
            Ok(index) => drop(self.options.remove(index)),
            Err(index) => self.options.insert(index, option),
        }
    }

    /// The chosen labels, then the free text, joined by commas. `None` if nothing was chosen.
    pub fn spell<'a>(&'a self, label: impl Fn(usize) -> Option<&'a str>) -> Option<String> {
        let labels = self.options.iter().filter_map(|index| label(*index));
        let words: Vec<&str> = labels.chain(self.free_text()).collect();
        (!words.is_empty()).then(|| words.join(", "))
    }

    fn free_text(&self) -> Option<&str> {
        self.text.as_deref().map(str::trim).filter(|text| !text.is_empty())
    }

    fn check(&self, question: &Question) -> Result<(), Refusal> {
        let offered = question.options.len();
        if self.options.len() > offered || self.options.iter().any(|index| *index >= offered) {
            return refuse("the question has no such option");
        }
        if question.closed && self.free_text().is_some() {
            return refuse("the question takes only its options");
        }
        if !question.multiple && self.options.len() + usize::from(self.free_text().is_some()) > 1 {
            return refuse("the question takes one answer");
        }
        check_text(self.text.as_deref())
    }
}

fn check_text(text: Option<&str>) -> Result<(), Refusal> {
    match text {
        Some(text) if text.len() > MAX_ANSWER_TEXT => {
            refuse(&format!("text is limited to {MAX_ANSWER_TEXT} bytes"))
        }
        _ => Ok(()),
    }
}

fn refuse(why: &str) -> Result<(), Refusal> {
    Err(Refusal::NotOffered(why.to_owned()))
}
