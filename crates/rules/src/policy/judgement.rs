//! What comes out of the rules.

use crate::part::{Effect, Part};

#[derive(Clone, Debug)]
pub struct Judgement<'a> {
    pub class: Class,
    pub verdict: Verdict,
    /// One line.
    pub reason: String,
    pub parts: Vec<Explained<'a>>,
    /// The narrow rules that would stop the guard from asking this again. Empty if no rules would.
    pub always: Vec<String>,
}

/// A part, and where it stands with the rules.
#[derive(Clone, Debug)]
pub struct Explained<'a> {
    pub part: Part<'a>,
    /// What allows it, or why nothing does.
    pub allowed: Result<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    ReadOnly,
    Risky,
    Other,
}

#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
    /// No opinion.
    None,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read_only",
            Self::Risky => "risky",
            Self::Other => "other",
        }
    }

    pub fn of(effect: Effect) -> Self {
        match effect {
            Effect::Read => Self::ReadOnly,
            Effect::NetworkRead | Effect::Test | Effect::Other => Self::Other,
            Effect::Routine | Effect::Destructive | Effect::Control => Self::Risky,
        }
    }
}

impl<'a> Judgement<'a> {
    /// The risky parts, the worst first, each reason once.
    pub fn risks(&self) -> Vec<&Part<'a>> {
        let mut risks: Vec<_> = self
            .parts
            .iter()
            .map(|it| &it.part)
            .filter(|part| part.effect >= Effect::Routine)
            .collect();
        risks.sort_by_key(|part| std::cmp::Reverse(part.effect));
        risks.dedup_by(|a, b| a.reason == b.reason);
        risks
    }

    /// What the model is told when there is nobody to ask, and how the user can allow the call.
    pub fn refusal(&self, why_not_asked: &str) -> String {
        let quoted = |rule: &String| format!(" '{}'", rule.replace('\'', r"'\''"));
        let rules: String = self.always.iter().map(quoted).collect();
        let by_rule = if rules.is_empty() {
            rules
        } else {
            format!(", or run this in the project: aye rules allow{rules}")
        };
        format!(
            "This needs a person's approval ({}), and {why_not_asked}. Do not try another way to do the same thing. \
             To allow it, the user can approve it in an interactive session{by_rule}",
            self.reason
        )
    }
}
