//! The whole decision, top to bottom: deny rules, ask rules, the guard, and only then an allow.

use std::cell::OnceCell;

use serde_json::Value as Json;

use super::rule::{Call, Fit, Rule, may_cover, split_url, surely_covers};
use super::settings::UserRule;
use super::{Class, Explained, Guard, Judgement, List, Policy, Verdict, claude};
use crate::files::{Access, Files, Mode};
use crate::part::{Effect, Part};
use crate::{tools, wildcard};

/// A longer rule would have to be cut on a card, and a rule must be shown whole.
const LONGEST_OFFER: usize = 300;

/// The allow rules, parsed when a call's first part needs them.
type Allows<'p> = OnceCell<Vec<(&'p UserRule, Rule<'p>)>>;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub tool: &'a str,
    pub input: &'a Json,
    /// Claude Code's permission mode.
    pub mode: &'a str,
}

impl Policy<'_> {
    pub fn judge<'a>(&self, request: Request<'a>) -> Judgement<'a> {
        let files = Files::new(self.places);
        let mut judgement = match tools::analyse(request.tool, request.input, &files) {
            Ok(parts) => self.weigh(request, parts, &files),
            Err(limit) => {
                let reason = format!("the command is too large to check: {limit}");
                Judgement {
                    class: Class::Other,
                    verdict: Verdict::Ask,
                    reason,
                    parts: Vec::new(),
                    always: Vec::new(),
                }
            }
        };
        if judgement.verdict == Verdict::Ask && request.mode == "dontAsk" {
            judgement.verdict = Verdict::Deny;
            judgement.reason = judgement.refusal("this session never asks");
        }
        judgement
    }

    fn weigh<'a>(&self, request: Request, parts: Vec<Part<'a>>, files: &Files) -> Judgement<'a> {
        let (tool, allows) = (request.tool, Allows::new());
        let call = Call::new(tool, &parts);
        let mut allowed: Vec<Result<String, String>> = Vec::with_capacity(parts.len());
        for part in &parts {
            let by_runner = part.runner.filter(|_| {
                part.effect <= Effect::Other && part.command.is_some() && !part.uncertain
            });
            let by_runner = by_runner
                .filter(|&runner| parts[runner].effect == Effect::Other)
                .and_then(|runner| allowed[runner].clone().ok());
            allowed.push(by_runner.map_or_else(|| self.allowance(tool, part, &allows, files), Ok));
        }
        // `max_by_key` takes the last of equals, and the first is the one to name.
        let worst = parts.iter().rev().max_by_key(|part| part.effect);
        let class = Class::of(worst.map_or(Effect::Other, |part| part.effect));
        let open = || {
            parts
                .iter()
                .zip(&allowed)
                .filter_map(|(part, allowed)| Some((part, allowed.as_ref().err()?)))
        };
        let guarded: Vec<_> = open().filter(|(part, _)| self.guards(tool, part)).collect();

        let mut always = Vec::new();
        let (verdict, reason) = if let Some(rule) = self.stopping(List::Deny, &call, files) {
            (Verdict::Deny, stopped_by(rule, "forbids this"))
        } else if let Some(rule) = self.stopping(List::Ask, &call, files) {
            (Verdict::Ask, stopped_by(rule, "asks first"))
        } else if let Some((part, why)) = guarded.iter().rev().max_by_key(|(part, _)| part.effect) {
            let offers: Option<Vec<_>> =
                guarded.iter().map(|(part, _)| narrow_rule(tool, part, files)).collect();
            always = offers.filter(|_| self.problems.is_empty()).unwrap_or_default();
            always.dedup();
            let is_risky = part.effect >= Effect::Routine;
            (
                Verdict::Ask,
                if is_risky {
                    part.reason.clone()
                } else {
                    format!("{why}, and the guard is \"{}\"", self.guard().name())
                },
            )
        } else if let Some((_, why)) = open().rev().max_by_key(|(part, _)| part.effect) {
            (Verdict::None, why.clone())
        } else if let Some(why) = self.objection(request, &call, files) {
            (Verdict::None, why)
        } else {
            let by = parts.iter().zip(&allowed).rev().max_by_key(|(part, _)| part.effect);
            (Verdict::Allow, by.and_then(|(_, by)| by.clone().ok()).unwrap_or_default())
        };
        let parts = parts
            .into_iter()
            .zip(allowed)
            .map(|(part, allowed)| Explained { part, allowed })
            .collect();
        Judgement { class, verdict, reason, parts, always }
    }

    fn parsed(&self, list: List) -> impl Iterator<Item = (&UserRule, Rule<'_>)> {
        let rules = self.settings.rules.iter().filter(move |rule| rule.list == list);
        rules.filter_map(|rule| Some((rule, Rule::parse(&rule.text).ok()?)))
    }

    fn allows<'s>(&'s self, allows: &Allows<'s>) -> impl Iterator<Item = (&'s UserRule, Rule<'s>)> {
        allows.get_or_init(|| self.parsed(List::Allow).collect()).iter().copied()
    }

    fn stopping(&self, list: List, call: &Call, files: &Files) -> Option<&UserRule> {
        self.parsed(list).find(|(_, rule)| rule.stops(call, files)).map(|(written, _)| written)
    }

    fn guards(&self, tool: &str, part: &Part) -> bool {
        let level = match part.effect {
            Effect::Control | Effect::Destructive => Guard::Destructive,
            Effect::Routine => Guard::Risky,
            _ if tools::is_bookkeeping(tool) => return false,
            effect if effect > Effect::Read && tools::writes(tool) => Guard::Writes,
            _ => Guard::Strict,
        };
        self.guard() >= level
    }

    /// What allows a part, or why nothing does.
    fn allowance<'s>(
        &'s self,
        tool: &str,
        part: &Part,
        allows: &Allows<'s>,
        files: &Files,
    ) -> Result<String, String> {
        let built_in = self.built_in(part, allows, files);
        let needed = match part.effect {
            _ if built_in.is_ok() || part.uncertain || tools::is_bookkeeping(tool) => {
                return built_in;
            }
            Effect::Control => return built_in,
            Effect::Destructive => Fit::Exact,
            Effect::Routine => Fit::Named,
            _ => Fit::Broad,
        };
        let mut rules = self.allows(allows);
        let rule =
            rules.find(|(_, rule)| rule.allows(tool, part, files).is_some_and(|fit| fit >= needed));
        rule.map_or(built_in, |(written, _)| {
            Ok(format!("allowed by the rule \"{}\"", written.text))
        })
    }

    fn built_in<'s>(
        &'s self,
        part: &Part,
        allows: &Allows<'s>,
        files: &Files,
    ) -> Result<String, String> {
        let by = match self.settings.groups.iter().find(|group| group.1 == part.effect) {
            Some((name, _)) => format!("allowed by the group {name}"),
            None if part.effect == Effect::Read => "only reads, inside the project".to_owned(),
            None => return Err(part.reason.clone()),
        };
        let is_readable = |access: &Access| {
            let covers = |(_, rule): (_, Rule)| matches!(rule, Rule::Read(pattern) if surely_covers(pattern, access, files));
            files.in_project(&access.real).is_some() || self.allows(allows).any(covers)
        };
        if let Some(why) = &part.unconfined {
            Err(why.clone())
        } else if let Some(outside) = part.accesses.iter().find(|access| !is_readable(access)) {
            Err(format!("reads {}, outside the project", files.shown(&outside.real)))
        } else if part.effect > Effect::Read
            && (part.uncertain || part.accesses.iter().any(|access| access.mode != Mode::List))
        {
            Err(format!("{}, with a file or a value that is not known", part.reason))
        } else {
            Ok(by)
        }
    }

    /// Why a call whose parts are all allowed still gets no allow.
    fn objection(&self, request: Request, call: &Call, files: &Files) -> Option<String> {
        if let Some(problem) = self.problems.first() {
            return Some(format!("no rule allows anything until this is fixed: {problem}"));
        } else if !(self.places.project.is_absolute() && self.places.cwd.is_absolute()) {
            return Some("the project's folder is not known".to_owned());
        } else if !matches!(request.mode, "default" | "acceptEdits") {
            return Some("rules allow only in the default and acceptEdits modes".to_owned());
        }
        let mut below = Vec::new();
        let accesses = || call.parts.iter().flat_map(|part| &part.accesses);
        for access in accesses().filter(|access| access.mode == Mode::Tree) {
            match files.contents(access) {
                Ok(found) => below.extend(found),
                Err(why) => return Some(why),
            }
        }
        let searches = accesses().any(|access| {
            access.mode == Mode::Search && std::path::Path::new(&access.real).is_dir()
        });
        if searches && request.tool == "Grep" {
            return Some("Claude Code decides which files a search may read".to_owned());
        }
        for (written, rule) in self.parsed(List::Deny).chain(self.parsed(List::Ask)) {
            if matches!(rule, Rule::Read(pattern) if searches || below.iter().any(|path| may_cover(pattern, path, files)))
            {
                return Some(format!("the rule \"{}\" may apply", written.text));
            }
        }
        match self.claudes_rules.get_or_init(|| claude::rules(self.places)) {
            Ok(rules) => claude::objection(rules, call, &below, files),
            Err(why) => Some(why.clone()),
        }
    }
}

fn stopped_by(rule: &UserRule, what: &str) -> String {
    let advice = rule.advice.as_ref().map(|advice| format!(": {advice}")).unwrap_or_default();
    format!("the user's rule \"{}\" {what}{advice}", rule.text)
}

/// The rule that allows this part and as little else as can be.
pub(super) fn narrow_rule(tool: &str, part: &Part, files: &Files) -> Option<String> {
    let text = match (&part.command, &part.accesses[..], part.urls.first()) {
        _ if part.uncertain || part.effect == Effect::Control => return None,
        (Some(command), ..) => {
            let pattern = wildcard::escape(&command.placed());
            if Rule::parse(&pattern) == Ok(Rule::Command(&pattern)) {
                pattern
            } else {
                format!("Bash({pattern})")
            }
        }
        (None, [access], _) => {
            let path = files
                .in_project(&access.real)
                .filter(|inside| !inside.is_empty())
                .unwrap_or(&access.real);
            format!(
                "{}({})",
                if access.mode.changes() { "Edit" } else { "Read" },
                wildcard::escape(path)
            )
        }
        (None, [], Some(url)) => format!("WebFetch(domain:{})", wildcard::escape(split_url(url).1)),
        (None, [], None) if !matches!(tool, "Bash" | "Monitor") => wildcard::escape(tool),
        _ => return None,
    };
    let fit = Rule::parse(&text).ok()?.allows(tool, part, files)?;
    let is_showable = text.len() <= LONGEST_OFFER && !text.contains(char::is_control);
    (is_showable && (fit == Fit::Exact || part.effect < Effect::Routine)).then_some(text)
}
