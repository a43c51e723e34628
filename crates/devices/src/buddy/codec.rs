//! The desk buddy's protocol, but for heartbeats: a JSON object a line, the same on both links.

use std::time::Duration;

use aye_core::{Time, Visible};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ascii;

/// Bytes, without the newline. The firmware drops a longer line, and keeps its previous prompt.
pub const MAX_LINE: usize = 1023;
/// Ends any half line that the firmware still holds, then takes down any prompt: both outlive a
/// link. It says nothing of the user, so it may go to a device that is not yet trusted.
pub const CLEAR: &str = "\n{\"total\":0,\"running\":0,\"waiting\":0,\"msg\":\"\",\"entries\":[]}";
const MAX_INCOMING: usize = 2048;
const MAX_NAME: usize = 23;
const MAX_OWNER: usize = 31;

/// The only objects besides heartbeats and the time that are ever sent, because the firmware takes
/// any other for a heartbeat without a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cmd", rename_all = "snake_case")]
pub enum Command {
    Status,
    Owner { name: String },
    Name { name: String },
    Species { idx: u8 },
    Unpair,
    CharBegin { name: String, total: usize },
    File { path: String, size: usize },
    Chunk { d: String },
    FileEnd,
    CharEnd,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ack {
    pub command: String,
    pub ok: bool,
    pub count: u64,
    pub error: Option<Visible>,
    pub status: Status,
}

/// What a device says of itself. Ports leave out whatever they lack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub name: Option<Visible>,
    pub owner: Option<Visible>,
    /// Its Bluetooth link, even when asked over USB.
    pub encrypted: Option<bool>,
    pub battery_percent: Option<u64>,
    pub charging: Option<bool>,
    pub uptime_seconds: Option<u64>,
    pub free_bytes: Option<u64>,
    pub total_bytes: Option<u64>,
    pub level: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub enum Incoming {
    Press {
        id: String,
        button: Button,
    },
    Ack(Box<Ack>),
    /// What is left of a press that was damaged on its way.
    TornPress,
    Noise,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Button {
    Allow,
    Deny,
}

impl Command {
    pub fn owner(name: &str) -> Result<Command, String> {
        Ok(Command::Owner { name: ascii::name(name, MAX_OWNER)? })
    }

    pub fn name(name: &str) -> Result<Command, String> {
        Ok(Command::Name { name: ascii::name(name, MAX_NAME)? })
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).expect("a command is plain data")
    }

    pub fn word(&self) -> String {
        json!(self)["cmd"].as_str().unwrap_or_default().to_owned()
    }

    pub fn is_upload(&self) -> bool {
        use Command::{CharBegin, CharEnd, Chunk, File, FileEnd};
        matches!(self, CharBegin { .. } | File { .. } | Chunk { .. } | FileEnd | CharEnd)
    }

    /// How long its ack may take. A command that the device does not know gets none.
    pub fn patience(&self) -> Duration {
        Duration::from_secs(match self {
            // Also the time that a board takes to start, since opening its port can reset it.
            Command::Status => 3,
            // These erase and load a pack.
            Command::CharBegin { .. } | Command::CharEnd => 15,
            _ => 5,
        })
    }
}

pub fn clock(now: Time) -> String {
    let offset = now.timestamp().to_zoned_datetime(TimeZone::system()).offset();
    json!({"time": [now.timestamp().as_second(), offset.seconds()]}).to_string()
}

/// Turns a device's bytes, in whatever pieces they come, into messages.
#[derive(Default)]
pub struct Decoder {
    line: Vec<u8>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Incoming> {
        let mut messages = Vec::new();
        for byte in bytes {
            match byte {
                b'\n' | b'\r' if self.line.is_empty() => {}
                b'\n' | b'\r' => messages.push(decode(&std::mem::take(&mut self.line))),
                _ if self.line.len() > MAX_INCOMING => {}
                _ => self.line.push(*byte),
            }
        }
        messages
    }
}

fn decode(line: &[u8]) -> Incoming {
    // The firmware cuts names in the middle of a character.
    let text = String::from_utf8_lossy(line);
    let parsed = (text.starts_with('{') && line.len() <= MAX_INCOMING)
        .then(|| serde_json::from_str::<Value>(&text).ok());
    let Some(message) = parsed.flatten() else {
        let torn = text.contains("\"permission\"") || text.contains("\"decision\"");
        return if torn { Incoming::TornPress } else { Incoming::Noise };
    };
    let field = |name: &str| message[name].as_str();
    let press = |id: &str, button| Incoming::Press { id: id.to_owned(), button };
    match (field("cmd"), field("id"), field("decision"), field("ack")) {
        (Some("permission"), Some(id), Some("once"), _) => press(id, Button::Allow),
        (Some("permission"), Some(id), Some("deny"), _) => press(id, Button::Deny),
        (None, _, _, Some(command)) => Incoming::Ack(Box::new(Ack {
            command: command.to_owned(),
            ok: message["ok"] == true,
            count: message["n"].as_u64().unwrap_or(0),
            error: words(&message["error"]),
            status: status(&message["data"]),
        })),
        _ => Incoming::Noise,
    }
}

fn status(data: &Value) -> Status {
    Status {
        name: words(&data["name"]),
        owner: words(&data["owner"]),
        encrypted: data["sec"].as_bool(),
        battery_percent: data["bat"]["pct"].as_u64().map(|percent| percent.min(100)),
        charging: data["bat"]["mA"].as_f64().map(|current| current < 0.0),
        uptime_seconds: data["sys"]["up"].as_u64(),
        free_bytes: data["sys"]["fsFree"].as_u64(),
        total_bytes: data["sys"]["fsTotal"].as_u64(),
        level: data["stats"]["lvl"].as_u64(),
    }
}

fn words(value: &Value) -> Option<Visible> {
    value.as_str().filter(|text| !text.is_empty()).map(|text| Visible::line(text, 80))
}
