//! The `{"cmd"}` dialect of ccbb 0.2.0's README: desk buddy heartbeats, behind a pairing code.

use std::sync::Arc;

use aye_core::{Answer, Prompt, PromptState, Session, SessionId, Snapshot};
use serde_json::{Value, json};

use super::dialect::{
    Dialect, Incoming, Outbox, addressed, battery_in, code_in, context, elsewhere, wire_id,
};
use crate::screen::Screen;

const HINT: usize = 1000;
const ENTRY: usize = 90;

#[derive(Default)]
pub struct CommandDialect {
    screen: Screen,
    last_heartbeat: Value,
}

impl Dialect for CommandDialect {
    fn decode(&self, message: &Value) -> Incoming {
        match message["cmd"].as_str() {
            Some("hello") => Incoming::Hello,
            Some("pair") => Incoming::Pair(code_in(message)),
            Some("battery") => battery_in(message),
            Some("permission") => {
                let answer = match message["decision"].as_str() {
                    Some("once") => Answer::Allow,
                    Some("deny") => {
                        Answer::Deny { reason: message["reason"].as_str().map(str::to_owned) }
                    }
                    Some("terminal") => Answer::Terminal,
                    _ => {
                        return Incoming::Unusable(
                            "decision must be once, deny or terminal".to_owned(),
                        );
                    }
                };
                addressed(self.screen.shown().map(Arc::as_ref), &message["id"])
                    .map_or_else(Incoming::Unusable, |prompt| {
                        Incoming::Answer(prompt.id.clone(), answer)
                    })
            }
            _ => Incoming::Unknown,
        }
    }

    fn ask_for_code(&self, out: &mut Outbox) {
        out.push(&json!({"cmd": "waiting_pairing", "message": "Enter the pairing code"}));
    }

    fn paired(
        &mut self,
        code: &str,
        session: Option<(&SessionId, Option<&Session>)>,
        out: &mut Outbox,
    ) {
        *self = CommandDialect::default();
        let id = session.map_or("*", |(id, _)| id.as_str());
        out.push(&json!({"cmd": "paired", "pairing_code": code, "session_id": id}));
    }

    // The README's client asks its user for a code only when it is greeted, so it is greeted again.
    fn pairing_failed(&self, reason: &str, out: &mut Outbox) {
        out.push(&json!({"cmd": "pairing_failed", "reason": reason}));
        self.ask_for_code(out);
    }

    fn unpaired(&self, _session: Option<&SessionId>, reason: &str, out: &mut Outbox) {
        out.push(&json!({"cmd": "unpaired", "reason": reason}));
        self.ask_for_code(out);
    }

    fn show(&mut self, snapshot: &Snapshot, out: &mut Outbox) {
        let change = self.screen.follow(snapshot, |prompt| prompt.card.questions().is_none());
        // That client asks its user anew at every heartbeat with a prompt, so each gets only one.
        if self.screen.shown().is_some() && change.shown.is_none() {
            return;
        }
        let heartbeat = heartbeat(snapshot, self.screen.shown().map(Arc::as_ref));
        if heartbeat != self.last_heartbeat {
            out.push(&heartbeat);
            self.last_heartbeat = heartbeat;
        }
    }

    fn repeat(&mut self, _snapshot: &Snapshot, out: &mut Outbox) {
        match self.screen.shown() {
            Some(prompt) => out.push(&json!({"cmd": "state", "id": wire_id(&prompt.id)})),
            None => out.push(&self.last_heartbeat),
        }
    }

    fn settled(&mut self, result: Result<(), String>, out: &mut Outbox) {
        out.push(&match result {
            Ok(()) => json!({"ack": "permission", "ok": true, "n": 0}),
            Err(reason) => json!({"ack": "permission", "ok": false, "n": 0, "error": reason}),
        });
    }

    fn error(&self, reason: &str, out: &mut Outbox) {
        out.push(&json!({"cmd": "error", "reason": reason}));
    }
}

fn heartbeat(snapshot: &Snapshot, shown: Option<&Prompt>) -> Value {
    let counts = crate::heartbeat::counts(snapshot);
    let mut heartbeat = json!({
        "total": counts.total,
        "running": counts.running,
        // Clients read `prompt` whenever this is above zero.
        "waiting": shown.map_or(0, |_| counts.waiting.max(1)),
        "msg": "",
        "entries": entries(snapshot),
        "tokens": snapshot.usage.tokens,
        "tokens_today": snapshot.usage.tokens_today,
    });
    if let Some(prompt) = shown {
        let card = &prompt.card;
        heartbeat["msg"] = format!("approve: {}", card.tool).into();
        let host: String = prompt.host.iter().map(|host| format!("[on {host}] ")).collect();
        let hint = aye_core::cut_line(&(host + &card.headline(HINT)), HINT);
        heartbeat["prompt"] = json!({"id": wire_id(&prompt.id), "tool": card.tool, "hint": hint});
        heartbeat["context"] = context(prompt);
    } else if let Some(other) = snapshot.prompts.iter().find(|it| it.state != PromptState::Sending)
    {
        heartbeat["msg"] = elsewhere(other).into();
    } else if let Some(alert) = snapshot.alerts.last() {
        heartbeat["msg"] = alert.headline(ENTRY).into();
    }
    heartbeat
}

fn entries(snapshot: &Snapshot) -> Vec<String> {
    let entries = crate::heartbeat::entries(snapshot, |_| "");
    entries.iter().map(|entry| aye_core::cut_line(entry, ENTRY)).collect()
}
