use std::io::Write;

use aye_testkit::{Sandbox, TcpClient};
use serde_json::{Value, json};

use super::{Family, Link, Shown, suite};

suite!(typed_dialect, Tcp<true>);
suite!(command_dialect, Tcp<false>);

pub struct Tcp<const TYPED: bool>(Value);

pub struct TcpLink<const TYPED: bool> {
    client: TcpClient,
    device: String,
    seen: Vec<String>,
}

impl<const TYPED: bool> Family for Tcp<TYPED> {
    type Link = TcpLink<TYPED>;

    fn pair(sandbox: &Sandbox) -> Self {
        Tcp(sandbox.aye_json(&["pair", "tcp"]))
    }

    fn connect(&self, _: &Sandbox) -> TcpLink<TYPED> {
        let mut client =
            if TYPED { TcpClient::paired_with(&self.0) } else { TcpClient::to(&self.0) };
        if !TYPED {
            client.send(&json!({"cmd": "pair", "pairing_code": self.0["code"]}));
            client.until(|message| message["cmd"] == "paired");
        }
        TcpLink { client, device: self.0["id"].as_str().unwrap().to_owned(), seen: Vec::new() }
    }
}

impl<const TYPED: bool> TcpLink<TYPED> {
    fn prompt_in(message: &Value) -> Option<&str> {
        if TYPED {
            message["data"]["ccbb_request_id"].as_str()
        } else {
            message["prompt"]["id"].as_str()
        }
    }
}

impl<const TYPED: bool> Link for TcpLink<TYPED> {
    fn device(&self) -> String {
        self.device.clone()
    }

    fn shown(&mut self) -> Shown {
        let is_new = |id: &str| !self.seen.iter().any(|seen| seen == id);
        let message = self.client.until(|message| Self::prompt_in(message).is_some_and(is_new));
        let id = Self::prompt_in(&message).unwrap().to_owned();
        self.seen.push(id.clone());
        Shown { id, text: strings_in(&message) }
    }

    fn answer(&mut self, id: Option<&str>, allow: bool) {
        let message = match (TYPED, allow) {
            (true, true) => {
                json!({"type": "decision", "data": {"behavior": "allow", "ccbb_request_id": id}})
            }
            (true, false) => {
                json!({"type": "decision", "data": {"behavior": "deny", "ccbb_request_id": id}})
            }
            (false, true) => json!({"cmd": "permission", "id": id, "decision": "once"}),
            (false, false) => json!({"cmd": "permission", "id": id, "decision": "deny"}),
        };
        // A revoked device's socket may be closed already.
        let _ = writeln!(self.client.0.get_mut(), "{message}");
    }

    fn cleared(&mut self, id: &str) {
        self.client.until(|message| match TYPED {
            true => message["type"] == "done" && message["data"]["id"] == id,
            false => message["total"].is_number() && Self::prompt_in(message) != Some(id),
        });
    }

    fn cut_off(&mut self) {
        while self.client.receive().is_some() {}
    }
}

/// Every string in a message, decoded.
pub fn strings_in(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings_in).collect(),
        Value::Object(fields) => fields.values().map(strings_in).collect(),
        _ => String::new(),
    }
}
