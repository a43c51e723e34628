//! aye's extension: whole cards, which the daemon can withdraw. A robot offers it with an
//! [`Offer`] under `ayeCards` in its handshake. The daemon sends these commands to no other robot.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    /// The longest JSON message that the robot can take. A longer one ends the link.
    pub max_message_bytes: usize,
}

/// Like `showConfirm`, and answered the same way. It replaces any dialog that is up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShowCard<S> {
    pub request_id: S,
    pub project: S,
    pub tool: S,
    /// Shown first, and highlighted. It may be empty.
    pub risks: S,
    pub destructive: bool,
    pub text: S,
    /// Whether lines of `text` that start with `+` or `-` are changes.
    pub diff: bool,
    /// How many other prompts wait.
    pub waiting: u32,
    /// False if the card is not whole, or asks for more than a yes.
    pub can_confirm: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdateCard<S> {
    pub request_id: S,
    pub waiting: u32,
}

/// Closes the dialog with this id, which then sends no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dismiss<S> {
    pub request_id: S,
}
