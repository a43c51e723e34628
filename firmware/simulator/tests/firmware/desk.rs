//! A robot on a desk, and the daemon's end of its link.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddrV4};

use aye_firmware_services::{Closed, Firmware, Network, Time};
use aye_robot_protocol::noise::{Channel, Entropy, Key, Opening, TAG};
use aye_simulator::{Model, SimulatedBoard};
use serde_json::{Value, json};

pub const KEY: Key = Key([7; 32]);
pub const HOME: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(192, 0, 2, 1), 8787);
pub const CANCEL: [i32; 2] = [70, 215];
pub const CONFIRM: [i32; 2] = [250, 215];
pub const BINARY: u8 = 0x82;
pub const PONG: u8 = 0x8A;

#[derive(Default)]
pub struct Air {
    pub joined: (String, String),
    pub out_of_range: bool,
    pub calls: Vec<SocketAddrV4>,
    pub connected: bool,
    /// While set, the daemon reads nothing.
    pub jammed: bool,
    pub to_robot: VecDeque<u8>,
    pub from_robot: Vec<u8>,
    pub queries: Vec<Vec<u8>>,
    pub replies: VecDeque<(Vec<u8>, Ipv4Addr)>,
}

impl Network for Air {
    fn join(&mut self, ssid: &str, password: &str) {
        self.joined = (ssid.into(), password.into());
    }

    fn address(&self) -> Option<Ipv4Addr> {
        (!self.out_of_range && !self.joined.0.is_empty()).then_some(Ipv4Addr::new(192, 0, 2, 9))
    }

    fn connect(&mut self, to: SocketAddrV4) {
        self.calls.push(to);
        (self.connected, self.to_robot, self.from_robot) = (true, VecDeque::new(), Vec::new());
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Closed> {
        assert!(!buffer.is_empty(), "a real socket would call that the end");
        self.connected
            .then(|| std::io::Read::read(&mut self.to_robot, buffer).unwrap())
            .ok_or(Closed)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<usize, Closed> {
        let taken = if self.jammed { &[] } else { bytes };
        self.from_robot.extend(taken);
        self.connected.then_some(taken.len()).ok_or(Closed)
    }

    fn close(&mut self) {
        self.connected = false;
    }

    fn send_query(&mut self, packet: &[u8]) {
        self.queries.push(packet.into());
    }

    fn receive_reply(&mut self, buffer: &mut [u8]) -> Option<(usize, Ipv4Addr)> {
        let (packet, from) = self.replies.pop_front()?;
        Some((std::io::Read::read(&mut &packet[..], buffer).unwrap(), from))
    }
}

pub struct Desk {
    pub firmware: Box<Firmware>,
    pub board: SimulatedBoard,
    pub air: Air,
    pub now: Time,
    /// While there is one, pings are answered and messages are collected.
    pub channel: Option<Channel>,
    pub heard: Vec<Value>,
}

pub fn settings(language: &str) -> Value {
    json!({"ssid": "Home \"5\" 家", "password": "pass\\word", "id": "robot-1", "key": KEY,
           "host": HOME.ip(), "port": HOME.port(), "language": language})
}

pub fn card(text: &str, changes: Value) -> Value {
    let mut card = json!({"kind": "showCard", "requestId": "r1", "project": "shop", "tool": "Bash",
        "risks": "", "destructive": false, "text": text, "diff": false, "waiting": 0, "canConfirm": true});
    card.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    card
}

impl Desk {
    pub fn start(mut board: SimulatedBoard) -> Desk {
        let (mut firmware, mut air) = (Box::new(Firmware::new()), Air::default());
        firmware.start(&mut board, &mut air);
        Desk { firmware, board, air, now: 0, channel: None, heard: Vec::new() }
    }

    pub fn paired(model: Model, language: &str) -> Desk {
        let mut desk = Desk::start(SimulatedBoard::new(model));
        assert_eq!(desk.serial(&format!("provision {}", settings(language))), "aye saved\r\n");
        desk
    }

    pub fn linked(model: Model) -> Desk {
        let mut desk = Desk::paired(model, "en");
        desk.link();
        desk
    }

    /// Waits for a call, and returns the robot's opening.
    pub fn upgrade(&mut self) -> Vec<u8> {
        self.channel = None;
        while !self.air.connected || self.air.from_robot.is_empty() {
            self.wait(10);
        }
        assert!(
            std::mem::take(&mut self.air.from_robot)
                .starts_with(b"GET /stackchan/local HTTP/1.1\r\n")
        );
        self.air.to_robot.extend(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n");
        self.wait(10);
        self.next_frame().unwrap().1
    }

    pub fn link(&mut self) {
        let opening = self.upgrade();
        let (channel, reply) =
            Opening::read(&opening).unwrap().accept(&KEY, Entropy([1; 32])).unwrap();
        self.channel = Some(channel);
        self.frame(BINARY, &reply);
        self.send(br#"{"type":"daemon.hello","heartbeatIntervalMs":2000,"featureParams":{"a":{"b":[1]}}}"#);
        self.wait(30);
    }

    pub fn wait(&mut self, milliseconds: Time) {
        for _ in 0..milliseconds / 10 {
            self.now += 10;
            self.firmware.step(self.now, &mut self.board, &mut self.air);
            while self.channel.is_some()
                && let Some((kind, payload)) = self.next_frame()
            {
                if kind == BINARY {
                    let mut buffer = [0; 1024];
                    let plain = self.channel.as_mut().unwrap().open(&payload, &mut buffer).unwrap();
                    self.heard.push(serde_json::from_slice(plain).unwrap());
                } else if kind == PONG {
                    self.heard.push(json!({"pong": payload}));
                } else {
                    self.frame(PONG, &payload);
                }
            }
            self.channel.take_if(|_| !self.air.connected);
        }
    }

    fn next_frame(&mut self) -> Option<(u8, Vec<u8>)> {
        let (kind, length, start) = match self.air.from_robot[..] {
            [kind, 0xFE, high, low, ..] => (kind, usize::from(u16::from_be_bytes([high, low])), 8),
            [kind, length, ..] => (kind, usize::from(length - 0x80), 6),
            _ => return None,
        };
        let frame: Vec<u8> = self.air.from_robot.drain(..start + length).collect();
        let mask = frame[start - 4..start].iter().cycle();
        Some((kind, frame[start..].iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect()))
    }

    pub fn frame(&mut self, kind: u8, payload: &[u8]) {
        match u16::try_from(payload.len()).unwrap() {
            short @ ..126 => self.air.to_robot.extend([kind, short as u8]),
            long => self.air.to_robot.extend([kind, 126].into_iter().chain(long.to_be_bytes())),
        }
        self.air.to_robot.extend(payload);
    }

    /// Returns the message as it was sealed.
    pub fn send(&mut self, message: &[u8]) -> Vec<u8> {
        let mut sealed = vec![0; message.len() + TAG];
        self.channel.as_mut().unwrap().seal(message, &mut sealed).unwrap();
        self.frame(BINARY, &sealed);
        sealed
    }

    /// Returns the ack's status.
    pub fn command(&mut self, command: Value) -> Value {
        self.send(&envelope(command));
        self.wait(20);
        self.take("commandAck").pop().unwrap_or_default()["status"].take()
    }

    pub fn take(&mut self, kind: &str) -> Vec<Value> {
        let taken = self.heard.extract_if(.., |it| it["event"]["kind"] == kind);
        taken.map(|mut it| it["event"].take()).collect()
    }

    /// Such as "r1 confirmed", and empty if there was no answer.
    pub fn answers(&mut self) -> String {
        let words = |it: &Value| format!("{} {}", it["requestId"], it["response"]).replace('"', "");
        self.take("userResponse").iter().map(words).collect::<Vec<_>>().join(", ")
    }

    pub fn touch(&mut self, place: Option<[i32; 2]>, milliseconds: Time) {
        self.board.touch = Ok(place.map(|it| (it, 1)));
        self.wait(milliseconds);
    }

    pub fn tap(&mut self, place: [i32; 2]) {
        self.touch(Some(place), 80);
        self.touch(None, 20);
    }

    pub fn push(&mut self, buttons: [bool; 2], milliseconds: Time) {
        self.board.buttons = buttons;
        self.wait(milliseconds);
        self.board.buttons = [false; 2];
        self.wait(50);
    }

    pub fn serial(&mut self, line: &str) -> String {
        self.board.serial_in.extend(line.bytes().chain(*b"\n"));
        while !self.board.serial_in.is_empty() {
            self.wait(10);
        }
        std::mem::take(&mut self.board.serial_out)
    }
}

pub fn envelope(command: Value) -> Vec<u8> {
    json!({"type": "robot.command", "seq": 1, "commandId": "c1", "command": command})
        .to_string()
        .into()
}
