//! One TCP connection: choosing the dialect, pairing, then following the broker.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use aye_core::{SessionState, Snapshot};
use aye_hub::{AGENT_REFUSAL, Link};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, interval_at, sleep_until, timeout};

use super::Server;
use super::command_dialect::CommandDialect;
use super::dialect::{Dialect, Incoming, Outbox};
use super::typed_dialect::TypedDialect;
use crate::lines::Lines;

/// A client that has said nothing by now expects the `cmd` dialect's greeting.
const GREET_AFTER: Duration = Duration::from_millis(400);
const PAIR_WITHIN: Duration = Duration::from_secs(60);
/// After its session has ended, a device's user must first start another to get a code.
const PAIR_AGAIN_WITHIN: Duration = Duration::from_secs(60 * 60);
const WRITE_WITHIN: Duration = Duration::from_secs(5);
const REPEAT_EVERY: Duration = Duration::from_secs(10);
const UNPAIRED_LINE: usize = 4096;
/// Room to echo a whole request with every character escaped.
const PAIRED_LINE: usize = 128 * 1024;
/// Lines that an unpaired client may send, and unreadable ones in a row that a paired one may.
const MAX_USELESS_LINES: usize = 10;

struct Connection {
    server: Arc<Server>,
    lines: Lines<TcpStream>,
    peer: SocketAddr,
    dialect: Box<dyn Dialect>,
    dialect_known: bool,
    greeted: bool,
    useless_lines: usize,
    out: Outbox,
}

struct Paired {
    link: Link,
    _seat: OwnedSemaphorePermit,
}

/// Why a paired device is no longer so.
enum Parting {
    SessionEnded,
    /// It sent another code.
    Repairing(String),
}

pub(super) async fn serve(server: Arc<Server>, stream: TcpStream, peer: SocketAddr) {
    let mut connection = Connection {
        server,
        lines: Lines::new(stream),
        peer,
        dialect: Box::new(CommandDialect::default()),
        dialect_known: false,
        greeted: false,
        useless_lines: 0,
        out: Outbox::default(),
    };
    let Err(error) = connection.run().await;
    tracing::debug!("tcp: {peer} left: {error}");
    if error.kind() == io::ErrorKind::InvalidData {
        connection.dialect.error(&error.to_string(), &mut connection.out);
    }
    let _ = connection.flush().await;
}

/// Ends the connection, and tells the client why.
fn refusal(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

impl Connection {
    async fn run(&mut self) -> io::Result<std::convert::Infallible> {
        let (mut patience, mut code) = (PAIR_WITHIN, None);
        loop {
            let turned_away = self.server.lobby.enter(self.peer.ip());
            let paired = tokio::select! {
                paired = self.pair(patience, code.take()) => paired?,
                _ = turned_away => return Err(refusal("too many unpaired connections")),
            };
            match self.follow(paired).await? {
                Parting::SessionEnded => patience = PAIR_AGAIN_WITHIN,
                Parting::Repairing(next) => code = Some(next),
            }
        }
    }

    async fn pair(&mut self, patience: Duration, mut code: Option<String>) -> io::Result<Paired> {
        let start = Instant::now();
        loop {
            if let Some(code) = code.take() {
                match self.redeem(&code).await {
                    Ok(paired) => return Ok(paired),
                    Err(reason) => self.dialect.pairing_failed(&reason, &mut self.out),
                }
            }
            self.flush().await?;
            let line = tokio::select! {
                line = self.lines.next(UNPAIRED_LINE) => line?,
                () = sleep_until(start + GREET_AFTER), if !self.greeted => {
                    self.greet();
                    continue;
                }
                () = sleep_until(start + patience) => return Err(refusal("no pairing code came in time")),
            };
            self.count_useless()?;
            match self.decode(&line)? {
                Incoming::Pair(given) => code = Some(given),
                Incoming::Answer(..) | Incoming::Unusable(_) => {
                    self.dialect.error("pair first", &mut self.out)
                }
                Incoming::Hello | Incoming::Battery(_) | Incoming::Unknown => {}
            }
        }
    }

    async fn redeem(&mut self, code: &str) -> Result<Paired, String> {
        let (server, peer) = (self.server.clone(), self.peer);
        let hub = &self.server.hub;
        // A session's code is in its transcript, where the agent can read it.
        let local = self.lines.stream().local_addr().map_err(|error| error.to_string())?;
        if hub.is_agents_connection(peer, local).await {
            return Err(AGENT_REFUSAL.to_owned());
        }
        let device =
            server.codes.redeem(code, peer.ip()).await.map_err(|error| error.to_string())?;
        let seat = self.server.lobby.seat().ok_or("too many devices are connected")?;
        let snapshot = hub.snapshot();
        let session = device.session.as_ref().map(|id| (id, snapshot.session(id).map(Arc::as_ref)));
        self.dialect.paired(&aye_core::cut_line(code, 16), session, &mut self.out);
        self.useless_lines = 0;
        Ok(Paired { link: hub.link(device), _seat: seat })
    }

    async fn follow(&mut self, Paired { mut link, _seat }: Paired) -> io::Result<Parting> {
        let session = link.device().session.clone();
        let is_live = |snapshot: &Snapshot| {
            let own = session.as_ref().and_then(|id| snapshot.session(id));
            own.is_some_and(|own| own.state != SessionState::Gone)
        };
        let mut repeat = interval_at(Instant::now() + REPEAT_EVERY, REPEAT_EVERY);
        repeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut snapshot = Arc::new(Snapshot::default());
        let was_live = is_live(&self.server.hub.snapshot());
        loop {
            self.flush().await?;
            tokio::select! {
                biased;
                next = link.next() => {
                    if (was_live || is_live(&snapshot)) && !is_live(&self.server.hub.snapshot()) {
                        self.dialect.unpaired(session.as_ref(), "the session ended", &mut self.out);
                        return Ok(Parting::SessionEnded);
                    }
                    let Some(next) = next else {
                        self.dialect.unpaired(session.as_ref(), "revoked", &mut self.out);
                        return Err(io::Error::other("revoked"));
                    };
                    snapshot = next;
                    self.dialect.show(&snapshot, &mut self.out);
                }
                _ = repeat.tick() => self.dialect.repeat(&snapshot, &mut self.out),
                line = self.lines.next(PAIRED_LINE) => match self.decode(&line?)? {
                    Incoming::Pair(code) => return Ok(Parting::Repairing(code)),
                    Incoming::Answer(prompt, answer) => {
                        self.useless_lines = 0;
                        let result = link.answer(prompt, answer).await;
                        if result.is_err() {
                            // A prompt that has just ended must not be offered again.
                            self.dialect.show(&link.current(), &mut self.out);
                        }
                        self.dialect.settled(result.map_err(|it| it.to_string()), &mut self.out);
                    }
                    Incoming::Unusable(reason) => self.dialect.settled(Err(reason), &mut self.out),
                    Incoming::Battery(percent) => {
                        link.report_battery(percent);
                        tokio::task::yield_now().await;
                    }
                    Incoming::Hello | Incoming::Unknown => tokio::task::yield_now().await,
                },
            }
        }
    }

    /// The first message picks the dialect.
    fn decode(&mut self, line: &[u8]) -> io::Result<Incoming> {
        if line.trim_ascii().is_empty() {
            return Ok(Incoming::Unknown);
        }
        let message: Value = serde_json::from_slice(line).unwrap_or_default();
        if !self.dialect_known {
            if message.get("type").is_some() {
                (self.dialect, self.greeted) = (Box::new(TypedDialect::default()), false);
            } else if message.get("cmd").is_none() {
                return Err(refusal(
                    "this port is for devices: send a JSON line with \"type\" or \"cmd\"",
                ));
            }
            self.dialect_known = true;
            self.greet();
        }
        if !message.is_object() {
            self.count_useless()?;
            self.dialect.error("that line is not a JSON object", &mut self.out);
        }
        Ok(self.dialect.decode(&message))
    }

    fn greet(&mut self) {
        if !std::mem::replace(&mut self.greeted, true) {
            self.dialect.ask_for_code(&mut self.out);
        }
    }

    fn count_useless(&mut self) -> io::Result<()> {
        self.useless_lines += 1;
        if self.useless_lines > MAX_USELESS_LINES {
            Err(refusal("too many wrong lines"))
        } else {
            Ok(())
        }
    }

    async fn flush(&mut self) -> io::Result<()> {
        let lines = std::mem::take(&mut self.out.0);
        if lines.is_empty() {
            return Ok(());
        }
        timeout(WRITE_WITHIN, self.lines.stream().write_all(&lines)).await?
    }
}
