//! Alerts as JSON, posted to an address of the user's.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::http::{self, Failure, PATIENCE};
use crate::message::{Handle, Message, Rate, Service};

pub struct Webhook {
    url: String,
}

impl Webhook {
    pub fn new(url: &str) -> Webhook {
        Webhook { url: url.to_owned() }
    }

    async fn post(&self, body: Value) -> Result<(), Failure> {
        http::exchange(http::with_json(http::request(Method::POST, &self.url)?, &body), PATIENCE)
            .await
            .map(drop)
    }
}

impl Service for Webhook {
    const RATE: Rate = Rate { burst: 20, refill: Duration::from_secs(1) };
    const MERGES: bool = false;

    async fn show(&self, message: &Message, _earlier: Option<&Handle>) -> Result<Handle, Failure> {
        let (id, alert) = (message.subject.name(), message.alert.as_ref());
        self.post(json!({
            "event": "alert",
            "id": id,
            "kind": alert.map(|alert| alert.kind),
            "session": alert.map(|alert| &alert.session),
            "time": alert.map(|alert| alert.raised.timestamp()),
            "host": crate::host_name(),
            "title": message.title,
            "body": message.body,
        }))
        .await?;
        Ok(id)
    }

    async fn retire(&self, handle: &Handle, _last_words: &str) -> Result<(), Failure> {
        self.post(json!({"event": "cleared", "id": handle})).await
    }
}
