//! Telegram, through the user's own bot. It obeys one person: whoever sent it the pairing code.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aye_core::{DeviceId, Time};
use aye_hub::now;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::channel::Channel;
use crate::http::{self, Failure, PATIENCE};
use crate::message::{Handle, Loudness, Message, Rate, Service};

pub const PUBLIC_TELEGRAM: &str = "https://api.telegram.org";
const CODE_LIFETIME: Duration = Duration::from_secs(10 * 60);
const LONG_POLL: Duration = Duration::from_secs(50);
/// After a conflict, so as not to fight the other poller for each update.
const CONFLICT_PAUSE: Duration = Duration::from_secs(5);

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    server: String,
    token: String,
    owner: Owner,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Owner {
    Awaited {
        code: String,
        until: Time,
    },
    /// A user's id, which is also that of their chat with the bot.
    User(i64),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TelegramPairing {
    pub id: DeviceId,
    pub code: String,
    /// Opens the chat, and sends the code.
    pub url: String,
}

impl Account {
    /// Returns the bot's user name too.
    pub async fn create(server: &str, token: &str) -> Result<(Account, String), Failure> {
        let token = token.trim();
        if !token.contains(':')
            || !token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":_-".contains(&byte))
        {
            return Err(Failure::passing(
                "a bot's token looks like 123456:ABC-DEF; get one from @BotFather",
            ));
        }
        let owner = Owner::Awaited { code: aye_hub::random_hex(12), until: now() + CODE_LIFETIME };
        let account = Account { server: http::server_url(server), token: token.to_owned(), owner };
        let bot = Telegram::new(account.clone()).call("getMe", json!({})).await?;
        Ok((account, aye_core::cut_line(bot["username"].as_str().unwrap_or_default(), 64)))
    }

    pub fn is_same_bot(&self, other: &Account) -> bool {
        self.server == other.server && self.token.split(':').next() == other.token.split(':').next()
    }

    pub fn pairing(self, id: DeviceId, bot: &str) -> TelegramPairing {
        let code = if let Owner::Awaited { code, .. } = self.owner { code } else { String::new() };
        TelegramPairing { id, url: format!("https://t.me/{bot}?start={code}"), code }
    }
}

pub struct Telegram {
    account: Account,
    owner: OnceLock<i64>,
}

/// How far the updates have been read.
#[derive(Default)]
struct Poller {
    offset: i64,
    failures: u32,
}

impl Poller {
    /// An empty reply leaves nothing to confirm, and its offset must go: after a week without updates,
    /// Telegram starts again from a random id, and a higher offset would discard every tap.
    fn after(updates: &[Value]) -> Poller {
        let last = updates.iter().filter_map(|update| update["update_id"].as_i64()).max();
        Poller { offset: last.map_or(0, |last| last.saturating_add(1)), failures: 0 }
    }
}

impl Telegram {
    pub fn new(account: Account) -> Telegram {
        Telegram { account, owner: OnceLock::new() }
    }

    pub async fn serve(self, channel: Channel) {
        let mut poller = Poller::default();
        let owner = tokio::select! {
            owner = self.await_owner(&channel, &mut poller) => owner,
            () = channel.closed() => return,
        };
        let Some(owner) = owner else {
            return drop(channel.hub().revoke(&DeviceId::new(channel.name())).await);
        };
        self.owner.get_or_init(|| owner);
        let telegram = Arc::new(self);
        let listening = async {
            loop {
                for update in telegram.updates(&channel, &mut poller).await {
                    telegram.obey(&channel, &update, owner).await;
                }
            }
        };
        tokio::select! {
            () = channel.clone().run(telegram.clone()) => {}
            () = listening => {}
        }
    }

    /// `None` if the code expires first.
    async fn await_owner(&self, channel: &Channel, poller: &mut Poller) -> Option<i64> {
        let (code, until) = match &self.account.owner {
            Owner::User(user) => return Some(*user),
            Owner::Awaited { code, until } => (code, *until),
        };
        let sender_of_code = |update: &Value| {
            let message = &update["message"];
            let sent = message["text"].as_str()?.trim().trim_start_matches("/start").trim_start();
            (sent == code && message["chat"]["type"] == "private")
                .then(|| message["from"]["id"].as_i64())?
        };
        while until.is_ahead(now(), CODE_LIFETIME) {
            let updates = self.updates(channel, poller).await;
            if let Some(user) = updates
                .iter()
                .find_map(sender_of_code)
                .filter(|_| until.is_ahead(now(), CODE_LIFETIME))
            {
                let account = Account { owner: Owner::User(user), ..self.account.clone() };
                channel.push().save_account(
                    &DeviceId::new(channel.name()),
                    crate::Account::Telegram(account),
                );
                channel.hub().with_store(|_| Ok(())).await.ok()?;
                self.tell(
                    user,
                    &format!(
                        "aye is paired. Prompts from {} will arrive here.",
                        crate::host_name()
                    ),
                )
                .await;
                return Some(user);
            }
        }
        None
    }

    /// Asking for the next updates confirms the last ones. After a failure this pauses, and is empty.
    async fn updates(&self, channel: &Channel, poller: &mut Poller) -> Vec<Value> {
        let wait = if poller.failures > 0 { 0 } else { LONG_POLL.as_secs() };
        let request = json!({"offset": poller.offset, "timeout": wait, "limit": 20, "allowed_updates": ["message", "callback_query"]});
        let result = self.call_within("getUpdates", request, LONG_POLL + PATIENCE).await.map_err(|failure| match failure.status {
            Some(409) => Failure { reason: "another program or a webhook takes this bot's updates; give aye a bot of its own".to_owned(), ..failure },
            _ => failure,
        });
        channel.report("listening for replies", result.as_ref().err());
        match result {
            Ok(Value::Array(updates)) => {
                *poller = Poller::after(&updates);
                updates
            }
            other => {
                let failure = other.err().unwrap_or(Failure::passing(""));
                poller.failures += 1;
                let least = if failure.status == Some(409) {
                    CONFLICT_PAUSE
                } else {
                    Duration::from_secs(1)
                };
                tokio::time::sleep(failure.pause(poller.failures).max(least)).await;
                Vec::new()
            }
        }
    }

    /// Anyone can write to a bot, and anyone else gets no reply at all.
    async fn obey(self: &Arc<Self>, channel: &Channel, update: &Value, owner: i64) {
        let (tap, message) = (&update["callback_query"], &update["message"]);
        let telegram = self.clone();
        if tap["from"]["id"] == owner {
            let text = channel.pressed(tap["data"].as_str().unwrap_or_default()).await;
            let receipt =
                json!({"callback_query_id": tap["id"], "text": aye_core::cut_line(&text, 190)});
            tokio::spawn(async move { telegram.call("answerCallbackQuery", receipt).await });
        } else if message["from"]["id"] == owner && message["chat"]["id"] == owner {
            let text = match (
                message["reply_to_message"]["message_id"].as_i64(),
                message["text"].as_str(),
            ) {
                (Some(original), Some(words)) => {
                    channel.replied(&original.to_string(), words).await
                }
                _ => "Reply to a prompt to deny it with a reason, or to answer its question."
                    .to_owned(),
            };
            if !text.is_empty() {
                tokio::spawn(async move { telegram.tell(owner, &text).await });
            }
        }
    }

    async fn tell(&self, user: i64, text: &str) {
        let _ = self.call("sendMessage", json!({"chat_id": user, "text": text})).await;
    }

    async fn call(&self, method: &str, parameters: Value) -> Result<Value, Failure> {
        self.call_within(method, parameters, PATIENCE).await
    }

    async fn call_within(
        &self,
        method: &str,
        parameters: Value,
        patience: Duration,
    ) -> Result<Value, Failure> {
        let Account { server, token, .. } = &self.account;
        let request = http::request(Method::POST, &format!("{server}/bot{token}/{method}"))?;
        let mut reply = http::exchange(http::with_json(request, &parameters), patience).await?;
        if reply["ok"] == true {
            Ok(reply["result"].take())
        } else {
            Err(Failure::passing("that is not a Telegram server"))
        }
    }

    /// All but the first line is one block of code, so that nothing in it becomes a link, a mention
    /// or a command, and Telegram fetches no address that the agent wrote.
    fn content(&self, text: &str) -> Value {
        let text = text.trim_end();
        let units = |text: &str| text.encode_utf16().count();
        let (title, _) = text.split_once('\n').unwrap_or((text, ""));
        let mut entities = vec![json!({"type": "code", "offset": 0, "length": units(title)})];
        if text.len() > title.len() {
            entities.push(json!({"type": "pre", "offset": units(title) + 1, "length": units(text) - units(title) - 1}));
        }
        json!({"chat_id": self.owner.get(), "text": text, "entities": entities, "link_preview_options": {"is_disabled": true}})
    }

    async fn edit(&self, handle: &Handle, mut content: Value) -> Result<(), Failure> {
        content["message_id"] = handle.parse::<i64>().unwrap_or_default().into();
        match self.call("editMessageText", content).await {
            Err(failure) if !failure.reason.contains("message is not modified") => Err(failure),
            _ => Ok(()),
        }
    }
}

impl Service for Telegram {
    /// Telegram asks for no more than a message a second in one chat, and bears short bursts.
    const RATE: Rate = Rate { burst: 3, refill: Duration::from_secs(1) };
    const ROOMY: bool = true;

    async fn show(&self, message: &Message, earlier: Option<&Handle>) -> Result<Handle, Failure> {
        let mut content = self.content(&format!("{}\n{}", message.title, message.body));
        let row = |row: &Vec<crate::message::Button>| -> Value {
            row.iter()
                .map(|button| json!({"text": button.label, "callback_data": button.token}))
                .collect()
        };
        content["reply_markup"] =
            json!({"inline_keyboard": message.buttons.iter().map(row).collect::<Vec<_>>()});
        if let (Some(earlier), Loudness::Edit) = (earlier, message.loudness) {
            return self.edit(earlier, content).await.map(|()| earlier.clone());
        }
        content["disable_notification"] = (message.loudness != Loudness::Ring).into();
        let sent = self.call("sendMessage", content).await?;
        // An edit makes no sound, so a reminder is a new message, and the old one goes.
        if let Some(earlier) = earlier.and_then(|handle| handle.parse::<i64>().ok()) {
            let _ = self
                .call("deleteMessage", json!({"chat_id": self.owner.get(), "message_id": earlier}))
                .await;
        }
        Ok(sent["message_id"].to_string())
    }

    /// An edit without a keyboard removes the one that was there.
    async fn retire(&self, handle: &Handle, last_words: &str) -> Result<(), Failure> {
        self.edit(handle, self.content(last_words)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_is_dropped_once_it_has_confirmed_its_updates() {
        let updates = [json!({"update_id": 900}), json!({"update_id": 901})];
        assert_eq!([Poller::after(&updates).offset, Poller::after(&[]).offset], [902, 0]);
    }
}
