//! Runs the rules on a tool call. This needs no daemon, so the guard holds when that is down.

use std::path::Path;
use std::time::SystemTime;

use aye_claude::verdict_reply;
use aye_core::{
    Answer, Card, MAX_RISKS, MAX_SUMMARY, Risk, RiskLevel, Seat, Signal, Time, Verdict, Visible,
};
use aye_rules::{Effect, Judgement, List, Places, Policy, Request};

use crate::{Event, print, rules};

/// Characters in a risk's reason, and in its part of the command.
const MAX_RISK: usize = 300;

/// A card, with what the rules have added to it.
pub(crate) struct Prompt {
    pub card: Card,
    /// The rules of aye's own that the card offers. If there are none, it offers Claude Code's or nothing.
    own_rules: Vec<String>,
}

impl Event {
    pub(crate) fn before_tool(mut self, proposed: Signal) -> Option<()> {
        let mut signals = vec![proposed];
        let Some(places) = self.places() else { return self.daemon.report(self.origin, signals) };
        let policy = rules::load(&places);
        let warning = rules::new_warning(&places, &policy);
        let judgement = self.judge(&policy);
        let (mut verdict, mut reason) =
            (rules::verdict(judgement.verdict), judgement.reason.clone());

        if verdict == Verdict::Allow && self.environment.has_rules_in_flags() {
            verdict = Verdict::None;
        } else if verdict == Verdict::Ask && self.origin.seat == Seat::Headless {
            // Without a terminal, Claude Code takes "ask" for a refusal, and raises no prompt.
            let why = match self.headless_wait() {
                Some(_) => "no device answered in time",
                None => "this run does not wait for one (see AYE_WAIT)",
            };
            let refusal = judgement.refusal(why);
            self.daemon.report(self.origin.clone(), std::mem::take(&mut signals));
            // Only the daemon knows whether the run is supervised, and so waits after all.
            if self.ask_devices().is_some() {
                return Some(());
            }
            (verdict, reason) = (Verdict::Deny, refusal);
        }

        let shown = Visible::line(&format!("aye: {reason}"), aye_core::MAX_DETAIL);
        if let Some(reply) = verdict_reply(verdict, &shown, warning.as_deref()) {
            print(&reply);
        }
        signals.extend((verdict != Verdict::None).then(|| self.judged(verdict, &reason)));
        self.daemon.report(self.origin, signals)
    }

    /// Decides the call by a device's answer, if one comes.
    fn ask_devices(&mut self) -> Option<()> {
        let prompt = self.prompt();
        let (answer, delivery) = self.ask(&prompt)?;
        let reason = match &answer {
            Answer::Deny { reason } => self.payload.refusal(reason.as_deref()),
            _ => "aye: approved on a device".to_owned(),
        };
        print(&verdict_reply(answer.verdict(), &reason, None)?)?;
        delivery.confirm();
        Some(())
    }

    pub(crate) fn prompt(&mut self) -> Prompt {
        let (mut risks, mut own_rules) = (Vec::new(), Vec::new());
        if let Some(places) = self.places() {
            let judgement = self.judge(&rules::load(&places));
            risks = risks_of(&judgement);
            if judgement.verdict == aye_rules::Verdict::Ask {
                own_rules = judgement.always;
                self.payload.offer_instead(&own_rules);
            }
        }
        let mut card = self.payload.card();
        own_rules.truncate(card.always.len());
        card.risks.splice(..0, risks);
        Prompt { card, own_rules }
    }

    /// Saves the rules of aye's own that an answer picks, and returns what is left of it for Claude Code.
    pub(crate) fn save_always(&self, prompt: &Prompt, answer: Answer) -> Answer {
        let chosen: Vec<String> = answer.saved(&prompt.own_rules).cloned().collect();
        let Some(places) = self.places().filter(|_| !chosen.is_empty()) else { return answer };
        let project = places.project.to_string_lossy();
        // The person allowed this call either way. If saving fails, they are asked again next time.
        let _ = rules::edit(&places, |text| {
            aye_rules::add_rules(text, Some(&project), List::Allow, &chosen)
        });
        Answer::Allow
    }

    pub(crate) fn places(&self) -> Option<Places> {
        let (project, cwd) =
            (self.environment.project(&self.payload), Path::new(self.payload.cwd()));
        rules::places(&self.daemon.home, project, cwd).ok()
    }

    fn judge(&self, policy: &Policy) -> Judgement<'_> {
        let payload = &self.payload;
        policy.judge(Request {
            tool: payload.tool(),
            input: payload.tool_input(),
            mode: payload.permission_mode(),
        })
    }

    fn judged(&self, verdict: Verdict, reason: &str) -> Signal {
        Signal::Judged {
            time: Time::from(SystemTime::now()),
            tool: Visible::line(self.payload.tool(), MAX_RISK),
            summary: self.payload.summary(),
            verdict,
            reason: Visible::line(reason, MAX_SUMMARY),
        }
    }
}

fn risks_of(judgement: &Judgement) -> Vec<Risk> {
    let risk = |level, reason: &str, part: &str| Risk {
        level,
        reason: Visible::line(reason, MAX_RISK),
        part: Visible::line(part, MAX_RISK),
    };
    let risky = judgement.risks().into_iter().take(MAX_RISKS).map(|part| {
        let level = if part.effect == Effect::Routine {
            RiskLevel::Routine
        } else {
            RiskLevel::Destructive
        };
        risk(level, &part.reason, part.source)
    });
    let mut risks: Vec<Risk> = risky.collect();
    // Claude Code does not pass on why a hook asked, so the card has to say it.
    if judgement.verdict == aye_rules::Verdict::Ask && risks.is_empty() {
        risks.push(risk(RiskLevel::Routine, &judgement.reason, ""));
    }
    risks
}

/// A payload too large to read still gets "ask" if its start shows a shell command that is about to run.
pub(crate) fn oversized(payload: &[u8]) -> Option<()> {
    const START: usize = 4096;
    let start = String::from_utf8_lossy(payload.get(..START)?);
    let is_command = start.contains(r#""PreToolUse""#) && start.contains(r#""Bash""#);
    let reason =
        format!("aye: the command is too large to check: {}", aye_rules::limits::Limit::Bytes);
    print(&verdict_reply(Verdict::Ask, &reason, None).filter(|_| is_command)?)
}
