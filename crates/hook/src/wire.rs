//! The hook socket's protocol: one [`Request`] a connection, then [`Reply`] lines, all JSON.
//!
//! It can report and ask, and nothing else, which is what makes it safe to forward.

use std::io::{self, BufRead, Read};
use std::time::Duration;

use aye_core::{Answer, Ask, Origin, PromptId, Signal};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Bytes in a request. A card's limits keep even its worst escaping below this.
pub const MAX_REQUEST: usize = 2 * 1024 * 1024;
/// How often the daemon shows a waiting hook that it is alive.
pub const PING_INTERVAL: Duration = Duration::from_secs(1);
/// What a hook sends once it has passed its answer on.
pub const DELIVERED: &[u8] = b"delivered\n";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub version: String,
    /// The hook's own pid. If the socket sees another, the hook is on another machine or in a
    /// container, and its pids and paths mean nothing here.
    pub pid: u32,
    pub origin: Origin,
    pub body: Body,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// A session has started. Answered by [`Reply::Welcome`].
    Announce,
    /// Gets no reply.
    Report(Vec<Signal>),
    Ask(Box<Ask>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// `outdated` asks the hook to start a newer daemon, which takes over.
    Welcome {
        code: Option<String>,
        outdated: bool,
    },
    Waiting(PromptId),
    Ping,
    Answer(Answer),
    Release,
}

/// A message as one line.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::with_capacity(2048);
    serde_json::to_writer(&mut line, message).expect("messages are plain data");
    line.push(b'\n');
    line
}

/// Reads one line of at most `limit` bytes, and decodes it.
pub fn receive<T: DeserializeOwned>(reader: &mut impl BufRead, limit: u64) -> io::Result<T> {
    let mut line = Vec::new();
    reader.take(limit).read_until(b'\n', &mut line)?;
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    serde_json::from_slice(&line).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
