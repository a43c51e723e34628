//! The `{"type", "data"}` dialect, which ccbb's releases speak.

use std::collections::HashSet;
use std::sync::Arc;

use aye_core::{
    ActivityKind, AlertId, Answer, Choice, Delivery, Ended, Prompt, PromptId, PromptState, Session,
    SessionId, Snapshot, Verdict,
};
use serde_json::{Value, json};

use super::dialect::{
    Dialect, Incoming, Outbox, addressed, battery_in, code_in, context, elsewhere, wire_id,
};
use crate::screen::Screen;

/// ccbb's example client shows this many characters of a command, and does not mark the cut.
const CLIENT_SHOWS: usize = 200;
const HEADLINE: usize = 1000;

#[derive(Default)]
pub struct TypedDialect {
    screen: Screen,
    /// Activity up to this serial has been sent; `None` until the first snapshot.
    activity_sent: Option<u64>,
    alerts_sent: Vec<AlertId>,
    terminal_prompts_sent: HashSet<PromptId>,
    /// The last prompt that a device decided, in case that is overturned.
    decided: Option<PromptId>,
}

fn send(out: &mut Outbox, kind: &str, data: Value) {
    out.push(&json!({"type": kind, "data": data}));
}

impl Dialect for TypedDialect {
    fn decode(&self, message: &Value) -> Incoming {
        let data = &message["data"];
        match message["type"].as_str() {
            Some("hello") => Incoming::Hello,
            Some("pair") => Incoming::Pair(code_in(data)),
            Some("battery") => battery_in(data),
            Some("decision") => {
                let id = data.get("ccbb_request_id").unwrap_or(&data["request_id"]);
                addressed(self.screen.shown().map(Arc::as_ref), id)
                    .and_then(|prompt| {
                        Ok(Incoming::Answer(prompt.id.clone(), answer(prompt, data)?))
                    })
                    .unwrap_or_else(Incoming::Unusable)
            }
            _ => Incoming::Unknown,
        }
    }

    fn ask_for_code(&self, out: &mut Outbox) {
        send(out, "waiting_pairing", json!({"message": "Enter the pairing code"}));
    }

    fn paired(
        &mut self,
        code: &str,
        session: Option<(&SessionId, Option<&Session>)>,
        out: &mut Outbox,
    ) {
        *self = TypedDialect::default();
        let (id, project) = match session {
            Some((id, known)) => (id.as_str(), known.map_or("", |it| &it.origin.project)),
            None => ("*", "all sessions"),
        };
        send(out, "paired", json!({"pairing_code": code, "session_id": id, "project": project}));
    }

    fn pairing_failed(&self, reason: &str, out: &mut Outbox) {
        send(out, "pairing_failed", json!({"reason": reason}));
    }

    fn unpaired(&self, session: Option<&SessionId>, reason: &str, out: &mut Outbox) {
        if let Some(prompt) = self.screen.shown() {
            send(out, "done", json!({"id": wire_id(&prompt.id), "decision": "closed"}));
        }
        let id = session.map_or("*", SessionId::as_str);
        send(out, "session_end", json!({"session_id": id, "reason": reason}));
    }

    fn show(&mut self, snapshot: &Snapshot, out: &mut Outbox) {
        let overturned = self.decided.as_ref().and_then(|id| snapshot.ending(id));
        if let Some(ended) = overturned.filter(|ended| ended.overturned.is_some()) {
            send(
                out,
                "correction",
                ending(&self.decided.take().expect("it was just read"), Some(ended)),
            );
        }
        let change = self.screen.follow(snapshot, |_| true);
        if let Some((id, ended)) = change.cleared {
            send(out, "done", ending(&id, ended.as_deref()));
            self.decided = ended.filter(|it| it.entry.outcome.by.device().is_some()).map(|_| id);
        }
        self.show_activity(snapshot, out);
        self.show_terminal_prompts(snapshot, out);
        self.show_alerts(snapshot, out);
        if let Some(prompt) = change.shown {
            send(out, "request", request(&prompt));
        }
    }

    fn repeat(&mut self, snapshot: &Snapshot, out: &mut Outbox) {
        let shown = self.screen.shown().map(|prompt| wire_id(&prompt.id));
        let (waiting, usage) = (snapshot.prompts.len(), snapshot.usage);
        send(out, "state", json!({"request": shown, "waiting": waiting, "usage": usage}));
    }

    fn settled(&mut self, result: Result<(), String>, out: &mut Outbox) {
        if let Err(reason) = result {
            self.error(&reason, out);
            // Clients drop a request once they have answered, so one that still stands is repeated.
            if let Some(prompt) = self.screen.shown() {
                send(out, "request", request(prompt));
            }
        }
    }

    fn error(&self, reason: &str, out: &mut Outbox) {
        send(out, "error", json!({"reason": reason}));
    }
}

impl TypedDialect {
    fn show_activity(&mut self, snapshot: &Snapshot, out: &mut Outbox) {
        let sent = self.activity_sent;
        let mut newest = sent.unwrap_or(0);
        for session in &snapshot.sessions {
            let fresh = session.activity.iter().rev().take_while(|it| Some(it.serial) > sent);
            for activity in fresh.collect::<Vec<_>>().into_iter().rev() {
                newest = newest.max(activity.serial);
                let (state, field) = match activity.kind {
                    _ if sent.is_none() => continue,
                    ActivityKind::Request => ("running", "prompt"),
                    ActivityKind::Finish => ("idle", "message"),
                    ActivityKind::Error => ("error", "message"),
                    ActivityKind::Refusal => ("refused", "message"),
                    ActivityKind::Tool | ActivityKind::Reply => continue,
                };
                let id = &session.origin.session;
                send(
                    out,
                    "status",
                    json!({"state": state, field: activity.text, "session_id": id}),
                );
            }
        }
        self.activity_sent = Some(newest);
    }

    fn show_alerts(&mut self, snapshot: &Snapshot, out: &mut Outbox) {
        let earlier = std::mem::take(&mut self.alerts_sent);
        for alert in snapshot.alerts.iter().filter(|it| it.delivery == Delivery::Due) {
            self.alerts_sent.push(alert.id.clone());
            if !earlier.contains(&alert.id) {
                let message = alert.headline(HEADLINE);
                let status =
                    json!({"state": "alert", "message": message, "session_id": alert.session});
                send(out, "status", status);
            }
        }
    }

    fn show_terminal_prompts(&mut self, snapshot: &Snapshot, out: &mut Outbox) {
        let earlier = std::mem::take(&mut self.terminal_prompts_sent);
        for prompt in snapshot.prompts.iter().filter(|it| it.state == PromptState::Terminal) {
            self.terminal_prompts_sent.insert(prompt.id.clone());
            if !earlier.contains(&prompt.id) {
                let message = elsewhere(prompt);
                send(
                    out,
                    "status",
                    json!({"state": "waiting", "message": message, "session_id": prompt.session}),
                );
            }
        }
    }
}

fn ending(id: &PromptId, ended: Option<&Ended>) -> Value {
    let outcome = ended.map(|ended| &ended.entry.outcome);
    let decision = match outcome.map(|outcome| outcome.verdict) {
        Some(verdict @ (Verdict::Allow | Verdict::Deny)) => verdict.name(),
        _ => "closed",
    };
    json!({"id": wire_id(id), "decision": decision, "by": outcome.map(|outcome| outcome.by.name())})
}

fn request(prompt: &Prompt) -> Value {
    let card = &prompt.card;
    let mut request = context(prompt);
    request["ccbb_request_id"] = wire_id(&prompt.id).into();
    request["project"] = json!(prompt.place());
    request["summary"] = card.headline(HEADLINE).into();
    let mut warnings: Vec<String> =
        card.risks.iter().map(|risk| format!("[{}] ", risk.reason)).collect();
    warnings.extend(prompt.host.iter().map(|host| format!("[on {host}] ")));
    if request["tool_input"]["command"].as_str().is_some_and(|it| it.chars().count() > CLIENT_SHOWS)
    {
        warnings
            .push(format!("[the command is over {CLIENT_SHOWS} characters long; read all of it] "));
    }
    if let Some(input) = request["tool_input"]
        .as_object_mut()
        .filter(|it| it.contains_key("command") && !warnings.is_empty())
    {
        let own = card.description.as_deref().unwrap_or_default();
        input.insert("description".to_owned(), (warnings.concat() + own).trim_end().into());
    }
    request
}

/// ccbb passes a device's JSON on to Claude Code. Here it is only matched against what was offered.
fn answer(prompt: &Prompt, data: &Value) -> Result<Answer, String> {
    match data["behavior"].as_str() {
        Some("allow") => {}
        Some("deny") => {
            return Ok(Answer::Deny { reason: data["message"].as_str().map(str::to_owned) });
        }
        Some("terminal") => return Ok(Answer::Terminal),
        _ => return Err("behavior must be allow, deny or terminal".to_owned()),
    }
    let (input, permissions) = (&data["updatedInput"], &data["updatedPermissions"]);
    if input.is_null() && permissions.is_null() {
        return Ok(Answer::Allow);
    }
    let offered = request(prompt);
    let is_question = prompt.card.questions().is_some();
    let unchanged = |(name, value): (&String, &Value)| {
        (is_question && name == "answers") || offered["tool_input"][name] == *value
    };
    if !input.is_null() && !input.as_object().is_some_and(|fields| fields.iter().all(unchanged)) {
        return Err("a device cannot change a tool's input".to_owned());
    }
    if is_question {
        let questions = list(&offered["tool_input"]["questions"]).iter();
        return Ok(Answer::Choose {
            answers: questions.map(|it| choice(it, &input["answers"])).collect(),
        });
    }
    let not_offered = || "a device can save only the rules that it was offered".to_owned();
    let offered = rules(&offered["permission_suggestions"]).unwrap_or_default();
    let chosen = rules(permissions).ok_or_else(not_offered)?;
    let index = |rule| offered.iter().position(|it| it == rule).ok_or_else(not_offered);
    let rules: Vec<usize> = chosen.iter().map(index).collect::<Result<_, _>>()?;
    Ok(if rules.is_empty() { Answer::Allow } else { Answer::Always { rules } })
}

/// Each rule with its destination. `None` if there is anything but rules that allow.
fn rules(updates: &Value) -> Option<Vec<(&Value, &Value)>> {
    let mut rules = Vec::new();
    for update in if updates.is_null() { &[][..] } else { updates.as_array()? } {
        (update["type"] == "addRules" && update["behavior"] == "allow").then_some(())?;
        rules.extend(list(&update["rules"]).iter().map(|rule| (rule, &update["destination"])));
    }
    Some(rules)
}

/// An answer is a label or a list of them; anything else is free text.
fn choice(question: &Value, answers: &Value) -> Choice {
    let given = &answers[question["question"].as_str().unwrap_or_default()];
    let given = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
    let (mut options, mut texts) = (Vec::new(), Vec::new());
    for word in given.iter().filter_map(Value::as_str) {
        match list(&question["options"]).iter().position(|option| option["label"] == word) {
            Some(index) if options.contains(&index) => {}
            Some(index) => options.push(index),
            None => texts.push(word),
        }
    }
    Choice { options, text: (!texts.is_empty()).then(|| texts.join(", ")) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
