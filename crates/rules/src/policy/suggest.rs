//! Proposes allow rules from what the user keeps approving.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::verdict::narrow_rule;
use super::{Policy, Request, Verdict};
use crate::files::Files;
use crate::part::{Effect, Part};
use crate::wildcard::{self, listed};

/// With any arguments at all, these run any code at all.
const OPEN_ENDED: &str = "python* node ruby perl php sh bash zsh deno eval source . npx bunx uvx curl wget ssh xargs env awk sed find";

/// A prompt that a person answered.
pub struct Approval {
    pub tool: String,
    pub input: Json,
    pub approved: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub rule: String,
    /// The prompts that this rule would have saved, given those suggested before it.
    pub saves: usize,
}

impl Policy<'_> {
    /// Rules that would each have saved at least `least` of this project's prompts, and matched none that was refused.
    pub fn suggest(&self, history: &[Approval], least: usize) -> Vec<Suggestion> {
        let files = Files::new(self.places);
        let (mut needs, mut refused) = (Vec::new(), BTreeSet::new());
        for prompt in history {
            let judgement =
                self.judge(Request { tool: &prompt.tool, input: &prompt.input, mode: "default" });
            let open = judgement
                .parts
                .iter()
                .filter(|part| part.allowed.is_err() && part.part.runner.is_none());
            let rules: Vec<_> =
                open.map(|part| rule_for(&prompt.tool, &part.part, &files)).collect();
            if !prompt.approved {
                refused.extend(rules.into_iter().flatten());
            } else if judgement.verdict == Verdict::None || !judgement.always.is_empty() {
                let is_safe = judgement.parts.iter().all(|it| it.part.effect < Effect::Destructive);
                needs
                    .extend(rules.into_iter().collect::<Option<BTreeSet<_>>>().filter(|_| is_safe));
            }
        }
        needs.retain(|rules| rules.is_disjoint(&refused));

        // A prompt is saved only once every one of its parts has a rule.
        let mut suggestions = Vec::new();
        loop {
            let mut saves: BTreeMap<&String, usize> = BTreeMap::new();
            for rule in needs.iter().filter(|rules| rules.len() == 1).flatten() {
                *saves.entry(rule).or_default() += 1;
            }
            let best = saves
                .into_iter()
                .rev()
                .max_by_key(|(_, saves)| *saves)
                .filter(|(_, saves)| *saves >= least);
            let Some((rule, saves)) = best.map(|(rule, saves)| (rule.clone(), saves)) else {
                return suggestions;
            };
            for rules in &mut needs {
                rules.remove(&rule);
            }
            suggestions.push(Suggestion { rule, saves });
        }
    }
}

/// The rule for a part and its like: the same subcommand or script, with any further arguments.
fn rule_for(tool: &str, part: &Part, files: &Files) -> Option<String> {
    let narrow = narrow_rule(tool, part, files);
    let Some(command) =
        part.command.as_ref().filter(|_| !part.uncertain && part.effect < Effect::Destructive)
    else {
        return narrow;
    };
    // Where a program is not known, its first operand may well be a subcommand.
    let is_runner =
        command.named == 1 || listed("run exec x dlx", &command.words[command.named - 1]);
    let is_subcommand =
        |word: &String| word.chars().all(|char| char.is_ascii_lowercase() || ":-_".contains(char));
    let next = command.words.get(command.named).filter(|word| is_runner && is_subcommand(word));
    let start = command.words[..command.named + usize::from(next.is_some())].join(" ");
    let is_open_ended = (next.is_none() && listed(OPEN_ENDED, &start))
        || (is_runner && next.is_none() && command.named > 1);
    let is_too_broad = is_open_ended
        || part.effect == Effect::Read
        || (part.effect == Effect::Routine && command.named == 1);
    let leads = format!("{} ", command.line).starts_with(&format!("{start} "));
    if leads && !is_too_broad && !start.contains('=') {
        Some(format!("{} *", wildcard::escape(&start)))
    } else {
        narrow
    }
}
