//! What a service is asked to show, and the interface that it offers.

use std::time::Duration;

use aye_core::{Alert, AlertId, PromptId};
use serde::{Deserialize, Serialize};

use crate::Failure;

/// What a message is about. A channel has at most one standing for each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Prompt(PromptId),
    Alert(AlertId),
    /// All that has no message of its own yet.
    Rest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loudness {
    /// A change to a message that is there, which need not come to the top.
    Edit,
    Silent,
    Ring,
}

pub struct Message {
    pub subject: Subject,
    pub title: String,
    pub body: String,
    pub loudness: Loudness,
    /// In rows.
    pub buttons: Vec<Vec<Button>>,
    pub alert: Option<Alert>,
}

#[derive(Clone)]
pub struct Button {
    pub label: String,
    pub token: String,
}

/// A service's own name for a message that it has delivered.
pub type Handle = String;

/// A service's limit: so many requests at once, then one each `refill`.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub burst: u32,
    pub refill: Duration,
}

pub trait Service: Send + Sync + 'static {
    const RATE: Rate;
    /// Whether it has room for every kind of answer, or only for three buttons.
    const ROOMY: bool = false;
    /// Whether a person reads it, so that a burst is better told in one message.
    const MERGES: bool = true;

    /// Whether this much text reaches the phone whole.
    fn carries(&self, _text: &str) -> bool {
        true
    }

    /// Shows a message, in place of `earlier` if there is one.
    fn show(
        &self,
        message: &Message,
        earlier: Option<&Handle>,
    ) -> impl Future<Output = Result<Handle, Failure>> + Send;

    /// Takes a message away, or else takes its buttons and leaves `last_words`.
    fn retire(
        &self,
        handle: &Handle,
        last_words: &str,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}

impl Subject {
    /// Letters, digits and dashes, which ntfy takes as a sequence id.
    pub fn name(&self) -> String {
        match self {
            Subject::Prompt(id) => format!("prompt-{id}"),
            Subject::Alert(id) => format!("alert-{id}"),
            Subject::Rest => "rest".to_owned(),
        }
    }
}
