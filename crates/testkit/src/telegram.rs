//! A stand-in for Telegram's Bot API, with its documented limits and errors.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::server::{JSON, serve};
use crate::{Sandbox, wait_for};

pub const BOT_TOKEN: &str = "123456:stand-in_SECRET";
pub const OWNER: i64 = 7001;

#[derive(Clone)]
pub struct Telegram {
    pub url: String,
    shared: Arc<(Mutex<Chat>, Condvar)>,
}

#[derive(Default)]
pub struct Chat {
    /// The bot's messages by id, as they stand now.
    pub messages: BTreeMap<i64, Value>,
    /// The texts that taps were answered with.
    pub receipts: Vec<String>,
    /// The next so many messages get 429.
    pub flood: usize,
    /// Whether someone else takes the updates, which gives 409.
    pub conflict: bool,
    /// Requests that a correct client would not have made.
    pub faults: Vec<String>,
    updates: Vec<Value>,
    last_id: i64,
    poller: u64,
    barred_until: Option<Instant>,
}

type Outcome = Result<Value, (u16, &'static str)>;

impl Telegram {
    pub fn start() -> Telegram {
        let shared = Arc::<(Mutex<Chat>, Condvar)>::default();
        let server = Telegram { url: String::new(), shared: shared.clone() };
        let url = serve(move |path, body| {
            let request = serde_json::from_str(&body).unwrap_or_default();
            let outcome = match path.strip_prefix(&format!("/bot{BOT_TOKEN}/")) {
                Some("getUpdates") => server.updates(&request),
                Some(method) => server.chat().call(method, request),
                None => Err((401, "Unauthorized")),
            };
            let (status, reply) = match outcome {
                Ok(result) => (200, json!({"ok": true, "result": result})),
                Err((429, why)) => (
                    429,
                    json!({"ok": false, "error_code": 429, "description": why, "parameters": {"retry_after": 2}}),
                ),
                Err((status, why)) => {
                    (status, json!({"ok": false, "error_code": status, "description": why}))
                }
            };
            (status, JSON, reply.to_string())
        });
        Telegram { url, shared }
    }

    /// Runs `aye pair telegram`, and returns what it printed.
    pub fn begin_pairing(&self, sandbox: &Sandbox) -> Value {
        sandbox.aye_json(&["pair", "telegram", "--server", &self.url, "--token", BOT_TOKEN])
    }

    /// Pairs as `OWNER`, and returns the device's id.
    pub fn pair(&self, sandbox: &Sandbox) -> String {
        let pairing = self.begin_pairing(sandbox);
        self.write(OWNER, &format!("/start {}", pairing["code"].as_str().unwrap()), None);
        self.wait_for("aye is paired");
        pairing["id"].as_str().unwrap().to_owned()
    }

    pub fn chat(&self) -> MutexGuard<'_, Chat> {
        self.shared.0.lock().unwrap()
    }

    /// The newest message that holds `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Value {
        wait_for(text, || {
            self.chat()
                .messages
                .values()
                .rfind(|it| it["text"].as_str().unwrap().contains(text))
                .cloned()
        })
    }

    pub fn write(&self, user: i64, text: &str, in_reply_to: Option<&Value>) {
        let chat = json!({"id": user, "type": "private"});
        self.update(json!({"message": {"from": {"id": user}, "chat": chat, "text": text, "reply_to_message": in_reply_to}}));
    }

    pub fn tap(&self, user: i64, data: &str) {
        self.update(json!({"callback_query": {"id": "1", "from": {"id": user}, "data": data}}));
    }

    fn update(&self, mut update: Value) {
        let mut chat = self.chat();
        chat.last_id += 1;
        update["update_id"] = chat.last_id.into();
        chat.updates.push(update);
        self.shared.1.notify_all();
    }

    fn updates(&self, request: &Value) -> Outcome {
        const CONFLICT: Outcome = Err((409, "Conflict: terminated by other getUpdates request"));
        let mut chat = self.chat();
        chat.updates.retain(|update| update["update_id"].as_i64() >= request["offset"].as_i64());
        chat.poller += 1;
        let (own, patience) =
            (chat.poller, Duration::from_secs(request["timeout"].as_u64().unwrap_or(0)));
        self.shared.1.notify_all();
        let waits =
            |chat: &mut Chat| chat.updates.is_empty() && chat.poller == own && !chat.conflict;
        let (chat, _) = self.shared.1.wait_timeout_while(chat, patience, waits).unwrap();
        if chat.poller != own || chat.conflict { CONFLICT } else { Ok(json!(chat.updates)) }
    }
}

impl Chat {
    fn call(&mut self, method: &str, mut request: Value) -> Outcome {
        match method {
            "getMe" => {
                return Ok(json!({"id": 123_456, "is_bot": true, "username": "stand_in_bot"}));
            }
            "answerCallbackQuery" => {
                self.receipts.push(request["text"].as_str().unwrap_or_default().to_owned());
                return Ok(json!(true));
            }
            "deleteMessage" => {
                return Ok(self
                    .messages
                    .remove(&request["message_id"].as_i64().unwrap())
                    .is_some()
                    .into());
            }
            "sendMessage" | "editMessageText" => {}
            _ => return Err((404, "Not Found")),
        }
        let too_soon = self.barred_until.is_some_and(|until| Instant::now() < until);
        if let Some(why) =
            flaw(&request).or(too_soon.then_some("Bad Request: retry_after was ignored"))
        {
            self.faults.push(format!("{why}: {request}"));
            return Err((400, why));
        }
        if self.flood > 0 {
            (self.flood, self.barred_until) =
                (self.flood - 1, Some(Instant::now() + Duration::from_secs(2)));
            return Err((429, "Too Many Requests: retry after 2"));
        }
        if method == "sendMessage" {
            self.last_id += 1;
            request["message_id"] = self.last_id.into();
        }
        let id = request["message_id"].as_i64().unwrap();
        match self.messages.get(&id) {
            None if method != "sendMessage" => {
                return Err((400, "Bad Request: message to edit not found"));
            }
            Some(old)
                if (&old["text"], &old["reply_markup"])
                    == (&request["text"], &request["reply_markup"]) =>
            {
                return Err((400, "Bad Request: message is not modified"));
            }
            _ => self.messages.insert(id, request.clone()),
        };
        Ok(request)
    }
}

fn flaw(message: &Value) -> Option<&'static str> {
    let length = message["text"].as_str().unwrap_or_default().encode_utf16().count() as u64;
    let mut entities = message["entities"].as_array().into_iter().flatten();
    if message["chat_id"] != OWNER {
        Some("Bad Request: chat not found")
    } else if !(1..=4096).contains(&length) {
        Some("Bad Request: message text is empty or too long")
    } else if entities
        .any(|it| it["offset"].as_u64().unwrap() + it["length"].as_u64().unwrap() > length)
    {
        Some("Bad Request: entity ends after the end of the text")
    } else {
        buttons(message)
            .iter()
            .any(|(_, data)| !(1..=64).contains(&data.len()))
            .then_some("Bad Request: BUTTON_DATA_INVALID")
    }
}

/// Each button's label and data.
pub fn buttons(message: &Value) -> Vec<(String, String)> {
    let rows = message["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    rows.flat_map(|row| row.as_array().unwrap())
        .map(|it| (text(&it["text"]), text(&it["callback_data"])))
        .collect()
}

#[track_caller]
pub fn button(message: &Value, label: &str) -> String {
    let found = buttons(message).into_iter().find(|(own, _)| own == label);
    found.unwrap_or_else(|| panic!("no {label} in {message}")).1
}
