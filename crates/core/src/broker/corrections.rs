//! Checks each ended prompt against what the agent did next.
//!
//! The terminal does not say how a dialog was answered, and the agent ignores a hook's answer that
//! comes after the terminal's. So a verdict is only known once the call has run, or has not.

use std::collections::VecDeque;
use std::time::Duration;

use super::prompts::Open;
use crate::{By, Call, Ended, Entry, Outcome, Time, Verdict, Visible};

const KEPT: usize = 32;
/// A "No" is reported at once, so it cannot be about a prompt that ended longer ago than this.
const REFUSAL_LAG: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(super) enum Evidence<'a> {
    /// With the answers that a question got, if known.
    Ran(&'a [Visible]),
    DidNotRun,
}

impl Evidence<'_> {
    pub fn verdict(self) -> Verdict {
        match self {
            Evidence::Ran(_) => Verdict::Allow,
            Evidence::DidNotRun => Verdict::Deny,
        }
    }
}

#[derive(Default)]
pub(super) struct Unconfirmed(VecDeque<Record>);

struct Record {
    call: Call,
    entry: Entry,
    /// The outcome that the prompt ended with.
    first: Outcome,
    /// The words of a device's answers to a question.
    answers: Vec<String>,
    fallback: By,
    ran: bool,
}

impl Unconfirmed {
    pub fn add(&mut self, open: &Open, entry: Entry, answers: Vec<String>) {
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        let (call, first, fallback) = (open.call.clone(), entry.outcome.clone(), open.fallback());
        self.0.push_back(Record { call, entry, first, answers, fallback, ran: false });
    }

    /// A record that its input alone identifies must not be taken for a later, identical call.
    pub fn forget_twins_of(&mut self, call: &Call) {
        self.0.retain(|record| record.call.id.is_some() || !record.call.is(call));
    }

    pub fn forget_agent(&mut self, agent: Option<&str>) {
        self.0.retain(|record| record.call.agent.as_deref() != agent);
    }

    /// Returns the entry to correct, if the evidence contradicts it.
    pub fn confirm(&mut self, call: &Call, evidence: Evidence<'_>) -> Vec<Ended> {
        let record = self.0.iter_mut().rfind(|record| record.call.is(call));
        record.and_then(|record| record.confirm(evidence)).into_iter().collect()
    }

    /// A dialog was answered "No". It was one whose verdict is unknown or, failing that, the last
    /// one that a device allowed too late.
    pub fn refused_in_terminal(&mut self, agent: Option<&str>, now: Time) -> Vec<Ended> {
        let mut candidates: Vec<&mut Record> = self
            .0
            .iter_mut()
            .filter(|it| !it.ran && it.call.agent.as_deref() == agent)
            .filter(|it| now.since(it.entry.time) < REFUSAL_LAG)
            .collect();
        if candidates.iter().any(|record| record.first.by.device().is_none()) {
            candidates.retain(|record| record.first.by.device().is_none());
        } else {
            candidates.drain(..candidates.len().saturating_sub(1));
        }
        candidates.into_iter().filter_map(|record| record.confirm(Evidence::DidNotRun)).collect()
    }
}

impl Record {
    fn confirm(&mut self, evidence: Evidence<'_>) -> Option<Ended> {
        let answers = match evidence {
            Evidence::Ran(answers) => answers,
            // The end of a batch also lists the calls that ran.
            Evidence::DidNotRun if self.ran => return None,
            Evidence::DidNotRun => &[],
        };
        self.ran = matches!(evidence, Evidence::Ran(_));
        let given = |answer: &Visible| self.answers.iter().any(|own| Visible::new(own) == *answer);
        let upheld = self.first.verdict == evidence.verdict() && answers.iter().all(given);
        let overturned = (!upheld && self.first.by.device().is_some()).then(|| self.first.clone());
        let mut outcome = Outcome::new(evidence.verdict(), self.fallback.clone());
        if upheld {
            outcome = self.first.clone();
        } else if let Some(late) = &overturned {
            outcome = outcome.noting(&format!("the answer from {} came too late", late.by.name()));
        } else if !answers.is_empty() {
            outcome =
                outcome.noting(&answers.iter().map(Visible::as_str).collect::<Vec<_>>().join("; "));
        }
        if outcome == self.entry.outcome {
            return None;
        }
        self.entry.outcome = outcome;
        Some(Ended { entry: self.entry.clone(), overturned })
    }
}
