//! A model of the stock firmware's protocol, with its limits and its quirks. It is written from a
//! description of the firmware's behaviour, and shares no code with it or with aye.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const MAX_LINE: usize = 1023;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShownPrompt {
    pub id: String,
    pub tool: String,
    pub hint: String,
}

#[derive(Default)]
pub struct Firmware {
    pub prompt: Option<ShownPrompt>,
    /// Each state of the prompt that has been drawn.
    pub drawn: Vec<ShownPrompt>,
    /// `total`, `running`, `waiting`, `tokens` and `tokens_today`.
    pub counts: BTreeMap<&'static str, u64>,
    pub message: String,
    pub entries: Vec<String>,
    pub celebrations: usize,
    pub time: Option<Value>,
    pub name: String,
    pub owner: String,
    pub species: u64,
    pub encrypted: bool,
    pub bonded: bool,
    pub storage: usize,
    pub pack: BTreeMap<String, Vec<u8>>,
    /// Whatever a real stick would have dropped or cut without a word.
    pub harm: Vec<String>,
    /// Every line that it has understood.
    pub heard: Vec<Value>,
    /// It does not answer this command.
    pub deaf_to: Option<&'static str>,
    line: Vec<u8>,
    answered: bool,
    completed: bool,
    uploading: bool,
    file: (String, u64),
}

impl Firmware {
    /// Returns its replies.
    pub fn feed(&mut self, bytes: &[u8]) -> String {
        let mut replies = String::new();
        for byte in bytes {
            if !matches!(byte, b'\n' | b'\r') {
                self.line.push(*byte);
                continue;
            }
            let line = std::mem::take(&mut self.line);
            if line.len() > MAX_LINE {
                self.harm.push(format!("a line of {} bytes", line.len()));
            } else if let (Some(b'{'), Ok(message)) = (line.first(), serde_json::from_slice(&line))
            {
                replies.extend(self.apply(&message).map(|reply| format!("{reply}\n")));
                self.heard.push(message);
            }
        }
        replies
    }

    /// The line that a button sends. There is one for each id, whether or not a link is up.
    pub fn press(&mut self, allow: bool) -> Option<String> {
        let id = &self.prompt.as_ref().filter(|_| !self.answered)?.id;
        self.answered = true;
        let decision = if allow { "once" } else { "deny" };
        Some(format!("{{\"cmd\":\"permission\",\"id\":\"{id}\",\"decision\":\"{decision}\"}}\n"))
    }

    fn apply(&mut self, message: &Value) -> Option<Value> {
        if let Some(command) = message["cmd"].as_str() {
            let mut ack =
                self.command(command, message).filter(|_| self.deaf_to != Some(command))?;
            ack["ack"] = command.into();
            return Some(ack);
        }
        match message.get("time") {
            Some(time) => self.time = Some(time.clone()),
            None => self.heartbeat(message),
        }
        None
    }

    fn heartbeat(&mut self, message: &Value) {
        let limits = [("total", 255), ("running", 255), ("waiting", 255)];
        for (name, limit) in
            limits.into_iter().chain([("tokens", (1 << 31) - 1), ("tokens_today", u32::MAX)])
        {
            match message[name].as_u64() {
                Some(count) if count > limit.into() => self.harm.push(format!("{name} is {count}")),
                count => self.counts.extend(count.map(|count| (name, count))),
            }
        }
        if message["msg"].is_string() {
            self.message = self.keep(&message["msg"], 23);
        }
        if let Some(entries) = message["entries"].as_array() {
            self.harm.extend(entries.get(8).map(|entry| format!("a ninth entry: {entry}")));
            self.entries = entries.iter().take(8).map(|entry| self.keep(entry, 91)).collect();
        }
        let completed = message["completed"] == true;
        self.celebrations += usize::from(completed && !self.completed);
        self.completed = completed;

        let prompt = message.get("prompt").map(|prompt| ShownPrompt {
            id: self.keep(&prompt["id"], 39),
            tool: self.keep(&prompt["tool"], 19),
            hint: self.keep(&prompt["hint"], 42),
        });
        self.answered &= prompt.as_ref().map(|it| &it.id) == self.prompt.as_ref().map(|it| &it.id);
        if prompt != self.prompt {
            self.drawn.extend(prompt.clone());
        }
        self.prompt = prompt;
    }

    fn command(&mut self, command: &str, message: &Value) -> Option<Value> {
        let ack = |ok: bool, count: usize| Some(json!({"ok": ok, "n": count}));
        match command {
            "status" => return Some(json!({"ok": true, "n": 0, "data": self.status()})),
            "name" => self.name = self.keep(&message["name"], 23),
            "owner" => self.owner = self.keep(&message["name"], 31),
            "species" => self.species = message["idx"].as_u64()?,
            "unpair" => self.bonded = false,
            "char_begin" => {
                if message["total"].as_u64()? as usize + 4096 > self.storage {
                    return Some(json!({"ok": false, "n": self.storage, "error": "no room"}));
                }
                self.keep(&message["name"], 23);
                (self.pack, self.uploading) = (BTreeMap::new(), true);
            }
            _ if !self.uploading => return None,
            "file" => {
                self.file = (self.keep(&message["path"], 31), message["size"].as_u64()?);
                self.pack.insert(self.file.0.clone(), Vec::new());
            }
            "chunk" => {
                let bytes = BASE64_STANDARD.decode(message["d"].as_str()?).ok();
                let Some(bytes) = bytes.filter(|bytes| bytes.len() <= 300) else {
                    return ack(false, 0);
                };
                let file = self.pack.get_mut(&self.file.0)?;
                file.extend(bytes);
                return ack(true, file.len());
            }
            "file_end" => {
                let size = self.pack.get(&self.file.0)?.len();
                return ack(size as u64 == self.file.1, size);
            }
            "char_end" => {
                self.uploading = false;
                let manifest = self.pack.get("manifest.json");
                return ack(
                    manifest.is_some_and(|it| serde_json::from_slice::<Value>(it).is_ok()),
                    0,
                );
            }
            _ => return None,
        }
        ack(true, 0)
    }

    fn status(&self) -> Value {
        let used: usize = self.pack.values().map(Vec::len).sum();
        json!({
            "name": self.name, "owner": self.owner, "sec": self.encrypted,
            "bat": {"pct": 87, "mV": 4012, "mA": -120, "usb": true},
            "sys": {"up": self.heard.len(), "heap": 84200, "fsFree": self.storage.saturating_sub(used), "fsTotal": self.storage},
            "stats": {"appr": 0, "deny": 0, "vel": 0, "nap": 0, "lvl": 2},
        })
    }

    /// What is left of a text in a field of `limit` bytes.
    fn keep(&mut self, value: &Value, limit: usize) -> String {
        let text = value.as_str().unwrap_or_default();
        if text.len() > limit || !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            self.harm.push(format!("{text:?} does not fit {limit} bytes of the font"));
        }
        String::from_utf8_lossy(&text.as_bytes()[..text.len().min(limit)]).into_owned()
    }
}
