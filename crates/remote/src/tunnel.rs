//! Many hooks' connections over one pair of pipes: a greeting from the far side, then [`Frame`]s as
//! JSON lines.

use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::time::Duration;

use aye_devices::lines::Lines;
use aye_hook::wire::{self, MAX_REQUEST};
use aye_os::Accepted;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

/// The number changes only if [`Frame`] does, so the two sides need not be of one release.
pub const GREETING: &str = "aye-remote 1";
pub const GREETING_START: &str = "aye-remote ";
const PING_INTERVAL: Duration = Duration::from_secs(2);
/// Pings are counted, not timed, so that a side that was suspended does not blame the other.
const MISSED_PINGS: u32 = 10;
/// Escaping a request once more at most doubles it.
const MAX_FRAME: u64 = 2 * MAX_REQUEST as u64 + 1024;
/// Past this many, a hook is turned away, and its prompt is left to its terminal.
const MAX_CONNECTIONS: usize = 1000;
const QUEUE: usize = 32;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    /// A hook has connected, and this is its request.
    Open(u64, String),
    Line(u64, String),
    Close(u64),
    Ping,
    /// Another desk has taken the far machine over.
    Replaced,
}

pub struct Tunnel {
    pub incoming: mpsc::Receiver<Frame>,
    pub outgoing: mpsc::Sender<Frame>,
    connections: HashMap<u64, mpsc::Sender<String>>,
    missed_pings: u32,
}

/// One hook's share of the tunnel.
pub struct Connection {
    pub id: u64,
    pub outgoing: mpsc::Sender<Frame>,
    incoming: mpsc::Receiver<String>,
}

impl Tunnel {
    /// Standard streams cannot be polled on every system, so each gets a thread. The one returned
    /// ends when all has been written.
    pub fn over(
        mut reader: impl BufRead + Send + 'static,
        mut writer: impl Write + Send + 'static,
    ) -> (Tunnel, std::thread::JoinHandle<()>) {
        let (arrived, incoming) = mpsc::channel(QUEUE);
        let (outgoing, mut leaving) = mpsc::channel(QUEUE);
        std::thread::spawn(move || {
            while wire::receive(&mut reader, MAX_FRAME)
                .is_ok_and(|it| arrived.blocking_send(it).is_ok())
            {}
        });
        let writing = std::thread::spawn(move || {
            while let Some(frame) = leaving.blocking_recv()
                && writer.write_all(&wire::encode(&frame)).and_then(|()| writer.flush()).is_ok()
            {
            }
        });
        (Tunnel { incoming, outgoing, connections: HashMap::new(), missed_pings: 0 }, writing)
    }

    /// `None` if there are too many, or one has this id.
    pub fn open(&mut self, id: u64) -> Option<Connection> {
        self.connections.retain(|_, connection| !connection.is_closed());
        if self.connections.len() >= MAX_CONNECTIONS || self.connections.contains_key(&id) {
            return None;
        }
        let (sender, incoming) = mpsc::channel(QUEUE);
        self.connections.insert(id, sender);
        Some(Connection { id, outgoing: self.outgoing.clone(), incoming })
    }

    /// Passes a frame on to its connection. One that has fallen behind is closed.
    pub fn deliver(&mut self, frame: Frame) {
        self.missed_pings = 0;
        match frame {
            Frame::Line(id, line) => {
                if self.connections.get(&id).is_some_and(|it| it.try_send(line).is_err()) {
                    self.connections.remove(&id);
                }
            }
            Frame::Close(id) => drop(self.connections.remove(&id)),
            Frame::Open(..) | Frame::Ping | Frame::Replaced => {}
        }
    }

    /// To be called at each tick of [`pings`]. Returns whether the other side is still there.
    pub fn ping(&mut self) -> bool {
        let _ = self.outgoing.try_send(Frame::Ping);
        self.missed_pings += 1;
        self.missed_pings <= MISSED_PINGS
    }
}

impl Connection {
    /// Carries lines both ways until either end hangs up. With no socket, it only says so.
    pub async fn carry(mut self, socket: Option<Lines<Accepted>>) {
        if let Some(mut socket) = socket {
            while self.carry_line(&mut socket).await.is_some() {}
        }
        let _ = self.outgoing.send(Frame::Close(self.id)).await;
    }

    async fn carry_line(&mut self, socket: &mut Lines<Accepted>) -> Option<()> {
        tokio::select! {
            biased;
            line = socket.next(MAX_REQUEST) => {
                let line = String::from_utf8(line.ok()?).ok()?;
                self.outgoing.send(Frame::Line(self.id, line)).await.ok()
            }
            line = self.incoming.recv() => socket.stream().write_all(line?.as_bytes()).await.ok(),
        }
    }
}

pub fn pings() -> tokio::time::Interval {
    let mut pings = tokio::time::interval(PING_INTERVAL);
    pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    pings
}
