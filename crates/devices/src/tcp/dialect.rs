//! What the two dialects have in common.

use aye_core::{Answer, Prompt, PromptId, PromptState, Session, SessionId, Snapshot};
use serde_json::Value;

/// ccbb's ids start so, and some clients expect it.
const ID_PREFIX: &str = "req_";

/// Lines that are about to be sent.
#[derive(Default)]
pub struct Outbox(pub Vec<u8>);

impl Outbox {
    pub fn push(&mut self, message: &Value) {
        serde_json::to_writer(&mut self.0, message).expect("a JSON value can be written");
        self.0.push(b'\n');
    }
}

/// A message from a device.
pub enum Incoming {
    Hello,
    Pair(String),
    Answer(PromptId, Answer),
    /// An answer that cannot be used, and why.
    Unusable(String),
    Battery(u8),
    Unknown,
}

/// A codec. It remembers what its device has been sent, and derives the rest from snapshots.
pub trait Dialect: Send {
    fn decode(&self, message: &Value) -> Incoming;

    fn ask_for_code(&self, out: &mut Outbox);

    /// `session` is the one that the device is bound to.
    fn paired(
        &mut self,
        code: &str,
        session: Option<(&SessionId, Option<&Session>)>,
        out: &mut Outbox,
    );

    fn pairing_failed(&self, reason: &str, out: &mut Outbox);

    fn unpaired(&self, session: Option<&SessionId>, reason: &str, out: &mut Outbox);

    /// Sends whatever has changed.
    fn show(&mut self, snapshot: &Snapshot, out: &mut Outbox);

    /// Sends the whole state, on a timer.
    fn repeat(&mut self, snapshot: &Snapshot, out: &mut Outbox);

    /// Says what became of the device's answer.
    fn settled(&mut self, result: Result<(), String>, out: &mut Outbox);

    fn error(&self, reason: &str, out: &mut Outbox);
}

pub fn battery_in(message: &Value) -> Incoming {
    let percent = message["percent"].as_f64().filter(|percent| (0.0..=100.0).contains(percent));
    percent.map_or(Incoming::Unknown, |percent| Incoming::Battery(percent.round() as u8))
}

pub fn code_in(message: &Value) -> String {
    match &message["pairing_code"] {
        Value::Number(number) => format!("{:0>6}", number.to_string()),
        code => code.as_str().unwrap_or_default().to_owned(),
    }
}

pub fn wire_id(prompt: &PromptId) -> String {
    format!("{ID_PREFIX}{prompt}")
}

/// The shown prompt, if `id` is exactly its id. An answer never lands on any other.
pub fn addressed<'a>(shown: Option<&'a Prompt>, id: &Value) -> Result<&'a Prompt, String> {
    match id.as_str() {
        None | Some("") => Err("an answer needs the id of its prompt".to_owned()),
        Some(id) => shown
            .filter(|prompt| wire_id(&prompt.id) == id)
            .ok_or_else(|| "that prompt is unknown or has already ended".to_owned()),
    }
}

pub fn context(prompt: &Prompt) -> Value {
    let parsed = prompt.card.context.as_deref().and_then(|json| serde_json::from_str(json).ok());
    parsed
        .filter(Value::is_object)
        .unwrap_or_else(|| serde_json::json!({"tool_name": prompt.card.tool}))
}

/// What to say about a prompt that this device cannot answer.
pub fn elsewhere(prompt: &Prompt) -> String {
    let place = if prompt.state == PromptState::Terminal {
        "in the terminal"
    } else {
        "on another device or in the terminal"
    };
    format!(
        "answer {place}: {}: {} {}",
        prompt.place(),
        prompt.card.tool,
        prompt.card.headline(120)
    )
}
