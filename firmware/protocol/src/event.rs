//! What a robot tells the daemon: the fields of a `robot.event`'s `event`, beside its `kind`.

use serde::{Deserialize, Serialize};

/// A `commandAck` or a `commandStatus`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply<S> {
    pub command_id: S,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<S>,
}

/// An ack is `Accepted` or `Rejected`, which means parsed, not seen. The rest are statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Accepted,
    Rejected,
    Started,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Touch {
    pub surface: Surface,
    pub gesture: Gesture,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<u8>,
    /// Only a press on the screen has a place. A moving finger repeats its press.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x: Option<i16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub y: Option<i16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Surface {
    Screen,
    Head,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Gesture {
    Press,
    Release,
    SwipeForward,
    SwipeBackward,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UserResponse<S> {
    pub request_id: S,
    pub response: Response,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Response {
    Confirmed,
    Cancelled,
    /// The dialog closed itself, which decides nothing.
    Timeout,
}
