//! ntfy. A button posts its token to a second topic that aye listens to, so neither end needs to
//! be reachable.

use std::sync::Arc;
use std::time::Duration;

use aye_core::DeviceId;
use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::channel::Channel;
use crate::http::{self, Failure, PATIENCE};
use crate::message::{Handle, Loudness, Message, Rate, Service};
use crate::switch;

pub const PUBLIC_NTFY: &str = "https://ntfy.sh";
/// The server sends a keepalive every 45 s.
const SILENCE: Duration = Duration::from_secs(120);
const MAX_LINE: usize = 64 * 1024;
/// The public server passes messages on through Firebase, and cuts the text's end, with no mark, to fit
/// 4,000 bytes of JSON. That JSON has the text and the buttons twice, which leaves this much.
const FIREBASE_ROOM: usize = 900;

#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    server: String,
    topic: String,
    reply_topic: String,
    token: Option<String>,
    /// Whether the reply topic takes no anonymous posts, so that the buttons must carry the token.
    buttons_need_token: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NtfyPairing {
    pub id: DeviceId,
    pub topic: String,
    /// Where to subscribe.
    pub url: String,
    pub token_in_messages: bool,
}

impl Account {
    pub async fn create(server: &str, token: Option<String>) -> Result<Account, Failure> {
        let topic =
            || format!("aye-{}", aye_hub::random_text(b"abcdefghijkmnpqrstuvwxyz23456789", 28));
        let (is_assumed, server) = (!server.contains("://"), http::server_url(server));
        let mut account = Account {
            server,
            topic: topic(),
            reply_topic: topic(),
            token,
            buttons_need_token: false,
        };
        let text = format!("Prompts from {} will arrive here.", crate::host_name());
        Ntfy::new(account.clone())
            .publish(json!({"title": "aye is paired", "message": text}))
            .await
            .map_err(|failure| {
                let advice = if is_assumed { " (for plain HTTP, write http://)" } else { "" };
                Failure { reason: format!("{}{advice}", failure.reason), ..failure }
            })?;
        if account.token.is_some() {
            let anonymous = http::request(Method::POST, &account.reply_url())?.body("test");
            match http::exchange(anonymous, PATIENCE).await {
                Err(Failure { status: Some(401 | 403), .. }) => account.buttons_need_token = true,
                other => drop(other?),
            }
        }
        Ok(account)
    }

    pub fn pairing(self, id: DeviceId) -> NtfyPairing {
        let url = format!("{}/{}", self.server, self.topic);
        NtfyPairing { id, topic: self.topic, url, token_in_messages: self.buttons_need_token }
    }

    fn reply_url(&self) -> String {
        format!("{}/{}", self.server, self.reply_topic)
    }
}

pub struct Ntfy(Account);

impl Ntfy {
    pub fn new(account: Account) -> Ntfy {
        Ntfy(account)
    }

    pub async fn serve(self, channel: Channel) {
        let ntfy = Arc::new(self);
        let listening = async {
            tokio::select! {
                () = ntfy.listen(&channel) => {}
                () = channel.closed() => {}
            }
        };
        tokio::join!(channel.clone().run(ntfy.clone()), switch::keep(&ntfy, &channel), listening);
    }

    /// JSON, since headers cannot carry every character.
    pub async fn publish(&self, mut message: Value) -> Result<(), Failure> {
        message["topic"] = self.0.topic.as_str().into();
        let reply =
            http::exchange(http::with_json(self.request(Method::POST, "")?, &message), PATIENCE)
                .await?;
        if reply["id"].is_string() {
            Ok(())
        } else {
            Err(Failure::passing("that is not an ntfy server"))
        }
    }

    pub async fn delete(&self, sequence: &str) -> Result<(), Failure> {
        http::exchange(
            self.request(Method::DELETE, &format!("{}/{sequence}", self.0.topic))?,
            PATIENCE,
        )
        .await
        .map(drop)
    }

    fn request(&self, method: Method, path: &str) -> Result<RequestBuilder, Failure> {
        let request = http::request(method, &format!("{}/{path}", self.0.server))?;
        Ok(self.0.token.iter().fold(request, RequestBuilder::bearer_auth))
    }

    async fn listen(&self, channel: &Channel) {
        // Old replies are harmless, and asking for all of them needs no agreement between clocks.
        let (mut since, mut failures) = ("all".to_owned(), 0);
        loop {
            let Err(failure) = self.read_replies(channel, &mut since, &mut failures).await;
            failures += 1;
            // Proxies cut long requests, so one lost stream is no news.
            channel.report("listening for replies", Some(&failure).filter(|_| failures > 1));
            tokio::time::sleep(failure.pause(failures).max(Duration::from_secs(1))).await;
        }
    }

    async fn read_replies(
        &self,
        channel: &Channel,
        since: &mut String,
        failures: &mut u32,
    ) -> Result<std::convert::Infallible, Failure> {
        let silent = |_| Failure::passing("the server has gone silent");
        let request =
            self.request(Method::GET, &format!("{}/json?since={since}", self.0.reply_topic))?;
        let mut response =
            http::accepted(timeout(PATIENCE, request.send()).await.map_err(silent)??).await?;
        let mut unread = Vec::new();
        while let Some(chunk) = timeout(SILENCE, response.chunk()).await.map_err(silent)?? {
            unread.extend(chunk);
            let whole = unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            for line in unread.drain(..whole).collect::<Vec<u8>>().split(|byte| *byte == b'\n') {
                let event: Value = serde_json::from_slice(line).unwrap_or_default();
                if event["event"] == "open" {
                    *failures = 0;
                    channel.report("listening for replies", None);
                } else if let (Some(id), Some(token)) =
                    (event["id"].as_str(), event["message"].as_str())
                {
                    *since = id.chars().filter(char::is_ascii_alphanumeric).collect();
                    channel.pressed(token.trim()).await;
                }
            }
            if unread.len() > MAX_LINE {
                break;
            }
        }
        Err(Failure::passing("the server ended the stream"))
    }
}

impl Service for Ntfy {
    /// The server's default is 60 and one in 5 s, shared with the phone's replies.
    const RATE: Rate = Rate { burst: 44, refill: Duration::from_secs(7) };

    fn carries(&self, text: &str) -> bool {
        // As Go's encoder escapes them.
        let size = |character: char| match character {
            '<' | '>' | '&' => 6,
            '"' | '\\' | '\n' | '\t' => 2,
            _ => character.len_utf8(),
        };
        self.0.server != PUBLIC_NTFY || text.chars().map(size).sum::<usize>() <= FIREBASE_ROOM
    }

    async fn show(&self, message: &Message, _earlier: Option<&Handle>) -> Result<Handle, Failure> {
        let token = self.0.token.iter().filter(|_| self.0.buttons_need_token);
        let headers: serde_json::Map<_, _> =
            token.map(|it| ("Authorization".to_owned(), format!("Bearer {it}").into())).collect();
        let action = |button: &crate::message::Button| {
            json!({"action": "http", "label": button.label, "url": self.0.reply_url(), "method": "POST",
                "headers": headers, "body": button.token, "clear": true})
        };
        let sequence = message.subject.name();
        self.publish(json!({
            "sequence_id": sequence,
            "title": message.title,
            "message": message.body,
            "priority": if message.loudness == Loudness::Ring { 4 } else { 2 },
            "actions": message.buttons.iter().flatten().map(action).collect::<Vec<_>>(),
        }))
        .await?;
        Ok(sequence)
    }

    async fn retire(&self, handle: &Handle, _last_words: &str) -> Result<(), Failure> {
        let result = http::exchange(
            self.request(Method::PUT, &format!("{}/{handle}/clear", self.0.topic))?,
            PATIENCE,
        )
        .await;
        // A server before 2.16 cannot clear, and never will.
        result.map(drop).map_err(Failure::final_if_not_found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_that_firebase_would_cut_offers_no_allow_and_keeps_its_end() {
        let told = |server: &str, command: &str| {
            let account = json!({"server": server, "topic": "t", "reply_topic": "r", "buttons_need_token": false});
            let ntfy = Ntfy::new(serde_json::from_value(account).unwrap());
            let prompt = crate::wording::tests::prompt_with("command", command, None);
            let telling =
                crate::wording::prompt(&prompt, Some("/p"), false, |text| ntfy.carries(text));
            assert!(ntfy.carries(&format!("{}\n{}", telling.title, telling.body)));
            assert!(telling.body.contains("the-end"), "{}", telling.body);
            (telling.may_allow, telling.body.contains("bytes cut"))
        };
        let chain = |links: usize| "make && ".repeat(links) + "the-end";
        assert_eq!(told(PUBLIC_NTFY, &chain(40)), (true, false));
        assert_eq!(told(PUBLIC_NTFY, &chain(60)), (false, true));
        assert_eq!(told(PUBLIC_NTFY, &("&".repeat(3000) + "the-end")), (false, true));
        assert_eq!(told("https://ntfy.example.com", &chain(250)), (true, false));
    }
}
