//! The link to the daemon: finds it, proves both ends, keeps it alive and calls again when it is
//! lost. It has no unencrypted mode.

mod discovery;
mod outgoing;
mod socket;

use core::net::{Ipv4Addr, SocketAddrV4};

use aye_robot_protocol::noise::{self, Caller, Channel, Entropy};
use edge_ws::FrameType;

use self::discovery::Discovery;
pub use self::outgoing::{Mac, Sender};
use self::socket::Socket;
use crate::console::Settings;
use crate::{Board, Closed, Network, Time};

/// The longest JSON message that we take.
pub const MAX_MESSAGE: usize = 12 * 1024;
pub const MDNS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(224, 0, 0, 251), 5353);

/// Room for the replies to one message, and for an answer. While the daemon leaves less, we stop
/// reading.
const REPLY_ROOM: usize = 1024;
const OPENING_TIME: Time = 5_000;
const PING_INTERVAL: Time = 2_000;
const SILENCE: Time = 8_000;

pub struct Link {
    state: State,
    /// When to give up, or to call again.
    deadline: Time,
    next_ping: Time,
    failures: u64,
    discovery: Option<Discovery>,
    socket: Socket,
    sequence: u32,
}

enum State {
    Waiting,
    Upgrading(SocketAddrV4),
    Calling(SocketAddrV4, Caller),
    Open(Channel),
}

impl Link {
    pub const fn new() -> Link {
        Link {
            state: State::Waiting,
            deadline: 0,
            next_ping: 0,
            failures: 0,
            discovery: None,
            socket: Socket::new(),
            sequence: 0,
        }
    }

    /// Only while the link is open.
    pub fn sender(&mut self, board: &impl Board) -> Option<Sender<'_>> {
        let State::Open(channel) = &mut self.state else { return None };
        let (socket, sequence) = (&mut self.socket, &mut self.sequence);
        Some(Sender { socket, channel, sequence, mac: Mac(board.mac()) })
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Open(_))
    }

    /// The next call comes after 1 s, rising to 5 s.
    pub fn hang_up(&mut self, now: Time, network: &mut impl Network) {
        network.close();
        Discovery::ask(network);
        self.failures = (self.failures + 1).min(5);
        (self.state, self.deadline) = (State::Waiting, now + 1000 * self.failures);
    }

    /// For new settings.
    pub fn start_afresh(&mut self, network: &mut impl Network) {
        network.close();
        (self.state, self.deadline, self.failures, self.discovery) = (State::Waiting, 0, 0, None);
    }

    pub fn flush(&mut self, network: &mut impl Network) -> Result<(), Closed> {
        if matches!(self.state, State::Waiting) { Ok(()) } else { self.socket.flush(network) }
    }

    /// Moves the link on, and returns the daemon's next message. After an error, hang up.
    pub fn receive<'a>(
        &mut self,
        now: Time,
        settings: &Settings,
        (board, network): (&mut impl Board, &mut impl Network),
        buffer: &'a mut [u8; MAX_MESSAGE],
    ) -> Result<Option<&'a [u8]>, Closed> {
        let home = SocketAddrV4::new(settings.host, settings.port);
        let discovery = self.discovery.get_or_insert_with(|| Discovery::new(home));
        if let State::Waiting = self.state {
            discovery.listen(network);
            if now >= self.deadline && network.address().is_some() {
                let to = discovery.next();
                network.connect(to);
                self.socket.start(to, board.random())?;
                (self.state, self.deadline) = (State::Upgrading(to), now + OPENING_TIME);
            }
            return Ok(None);
        }
        if now >= self.deadline || network.address().is_none() {
            return Err(Closed);
        }
        self.socket.fill(network)?;
        match &mut self.state {
            State::Upgrading(to) if self.socket.upgraded()? => {
                let (mut opening, entropy) = ([0; noise::MAX_OPENING], Entropy(board.random()));
                let (caller, opening) =
                    Caller::new(&settings.id, &settings.key, entropy, &mut opening)?;
                self.socket.send(FrameType::Binary(false), opening)?;
                self.state = State::Calling(*to, caller);
            }
            State::Calling(..) => {
                if let Some((FrameType::Binary(_), reply)) = self.socket.receive()?
                    && let State::Calling(to, caller) =
                        core::mem::replace(&mut self.state, State::Waiting)
                {
                    self.state = State::Open(caller.finish(reply)?);
                    (*discovery, self.failures, self.deadline) =
                        (Discovery::new(to), 0, now + SILENCE);
                    self.sender(board).ok_or(Closed)?.handshake(board)?;
                }
            }
            State::Open(channel) if self.socket.room() >= REPLY_ROOM => {
                // The daemon answers no heartbeat, so only a ping shows that it is still there.
                if now >= self.next_ping {
                    self.next_ping = now + PING_INTERVAL;
                    self.socket.send(FrameType::Ping, &[])?;
                }
                if let Some((kind, payload)) = self.socket.receive()? {
                    self.deadline = now + SILENCE;
                    if let FrameType::Binary(_) = kind {
                        return Ok(Some(channel.open(payload, buffer)?));
                    }
                }
            }
            _ => {}
        }
        Ok(None)
    }
}

impl From<noise::Refused> for Closed {
    fn from(_: noise::Refused) -> Closed {
        Closed
    }
}
