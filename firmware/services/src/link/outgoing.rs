//! The robot's messages. It has no calendar, so they carry no timestamps.

use core::fmt::{self, Write};

use aye_robot_protocol::cards::Offer;
use aye_robot_protocol::noise::{self, Channel};
use edge_ws::FrameType;
use heapless::String;
use serde::Serialize;

use super::MAX_MESSAGE;
use super::socket::Socket;
use crate::{Board, Closed, VERSION};

const MAX_SENT: usize = 448;

#[derive(Clone, Copy)]
pub struct Mac(pub [u8; 6]);

impl fmt::Display for Mac {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, rest @ ..] = self.0;
        write!(formatter, "{first:02x}")?;
        rest.iter().try_for_each(|byte| write!(formatter, ":{byte:02x}"))
    }
}

pub struct Sender<'a> {
    pub(super) socket: &'a mut Socket,
    pub(super) channel: &'a mut Channel,
    pub(super) sequence: &'a mut u32,
    pub(super) mac: Mac,
}

impl Sender<'_> {
    pub(super) fn handshake(&mut self, board: &mut impl Board) -> Result<(), Closed> {
        let optional = [
            (board.touch().is_ok(), r#","touch""#),
            (board.head().is_ok(), r#","servos","motion""#),
            (board.motion().is_ok(), r#","bmi270""#),
            (board.battery().is_ok(), r#","battery""#),
        ];
        let [touch, head, imu, battery] = optional.map(|(has, name)| if has { name } else { "" });
        let (mac, mut offer) = (self.mac, [0; 64]);
        let offer = to_json(&Offer { max_message_bytes: MAX_MESSAGE }, &mut offer)?;
        self.send(format_args!(
            r#"{{"type":"handshake","deviceId":"{mac}","firmwareVersion":"{VERSION}","capabilities":["display","face","wifi"{touch}{head}{imu}{battery}],"ayeCards":{offer}}}"#
        ))
    }

    /// Whether the daemon is behind with its reading, so that telemetry should be skipped.
    pub fn is_backed_up(&self) -> bool {
        self.socket.room() < super::REPLY_ROOM + MAX_SENT
    }

    pub fn heartbeat(&mut self) -> Result<(), Closed> {
        let (mac, sequence) = (self.mac, self.next_sequence());
        self.send(format_args!(r#"{{"type":"heartbeat","seq":{sequence},"deviceId":"{mac}"}}"#))
    }

    /// `fields` is a struct.
    pub fn event(&mut self, kind: &str, fields: &impl Serialize) -> Result<(), Closed> {
        let mut buffer = [0; MAX_SENT];
        let fields = to_json(fields, &mut buffer)?;
        self.event_text(kind, format_args!("{}", &fields[1..fields.len() - 1]))
    }

    /// `fields` is what stands between an object's braces.
    pub fn event_text(&mut self, kind: &str, fields: fmt::Arguments) -> Result<(), Closed> {
        let (mac, sequence) = (self.mac, self.next_sequence());
        self.send(format_args!(
            r#"{{"type":"robot.event","seq":{sequence},"deviceId":"{mac}","event":{{"kind":"{kind}",{fields}}}}}"#
        ))
    }

    fn next_sequence(&mut self) -> u32 {
        *self.sequence = self.sequence.wrapping_add(1);
        *self.sequence
    }

    fn send(&mut self, json: fmt::Arguments) -> Result<(), Closed> {
        let (mut plain, mut sealed) = (String::<MAX_SENT>::new(), [0; MAX_SENT + noise::TAG]);
        plain.write_fmt(json).or(Err(Closed))?;
        self.socket
            .send(FrameType::Binary(false), self.channel.seal(plain.as_bytes(), &mut sealed)?)
    }
}

fn to_json<'a>(value: &impl Serialize, buffer: &'a mut [u8]) -> Result<&'a str, Closed> {
    let length = serde_json_core::to_slice(value, buffer).or(Err(Closed))?;
    str::from_utf8(&buffer[..length]).or(Err(Closed))
}
