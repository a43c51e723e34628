//! The hook socket's protocol: one [`Request`] a connection, then [`Reply`] lines, all JSON.
//!
//! It can report and ask, and nothing else, which is what makes it safe to forward.

use std::io::{self, BufRead, Read};
use std::time::Duration;

use aye_core::{Answer, Ask, Origin, PromptId, Signal, Visible};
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
    /// Stays until [`Reply::Wake`] or [`Reply::Release`].
    Park(Park),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Park {
    /// False where staying would hold the session up; it only brings the environment then.
    pub stays: bool,
    /// Whether it was parked with an earlier daemon.
    pub again: bool,
    /// The session's `PATH`, which the notify command is looked for in.
    pub path: Option<String>,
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
    /// Asks the parked hook of a supervised session for a line with its variables.
    SendEnvironment,
    Wake(Visible),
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
