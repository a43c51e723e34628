//! A TCP device that a test or benchmark drives.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Instant;

use serde_json::{Value, json};

use crate::{PATIENCE, Sandbox};

pub struct TcpClient(pub BufReader<TcpStream>);

impl TcpClient {
    #[track_caller]
    pub fn connect(address: impl ToSocketAddrs) -> TcpClient {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        TcpClient(BufReader::new(stream))
    }

    /// Connects to the port in the output of `aye pair tcp --json`.
    #[track_caller]
    pub fn to(pairing: &Value) -> TcpClient {
        TcpClient::connect(("127.0.0.1", pairing["port"].as_u64().unwrap() as u16))
    }

    /// Connects and pairs in the `type` dialect.
    #[track_caller]
    pub fn paired_with(pairing: &Value) -> TcpClient {
        let mut client = TcpClient::to(pairing);
        assert_eq!(client.try_code(pairing["code"].as_str().unwrap())["type"], "paired");
        client
    }

    /// A new device for all sessions, in the `cmd` dialect.
    #[track_caller]
    pub fn with_heartbeats(sandbox: &Sandbox) -> TcpClient {
        let pairing = sandbox.aye_json(&["pair", "tcp"]);
        let mut client = TcpClient::to(&pairing);
        client.send(&json!({"cmd": "pair", "pairing_code": pairing["code"]}));
        client.until(|message| message["cmd"] == "paired");
        client
    }

    /// A new device for all sessions. This starts the daemon if need be.
    #[track_caller]
    pub fn paired(sandbox: &Sandbox) -> TcpClient {
        TcpClient::paired_with(&sandbox.aye_json(&["pair", "tcp"]))
    }

    /// Returns the `paired` or `pairing_failed` message.
    #[track_caller]
    pub fn try_code(&mut self, code: &str) -> Value {
        self.send(&json!({"type": "pair", "data": {"pairing_code": code}}));
        self.until(|message| message["type"] == "paired" || message["type"] == "pairing_failed")
    }

    pub fn send(&mut self, message: &Value) {
        self.0.get_mut().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// `None` once the daemon has hung up.
    #[track_caller]
    pub fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        match self.0.read_line(&mut line) {
            Err(error) if error.kind() == ErrorKind::ConnectionReset => None,
            result => {
                (result.expect("no message came") > 0).then(|| serde_json::from_str(&line).unwrap())
            }
        }
    }

    /// Skips messages until one is `wanted`.
    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let (deadline, mut skipped) = (Instant::now() + PATIENCE, Vec::new());
        while let Some(message) = self.receive().filter(|_| Instant::now() < deadline) {
            if wanted(&message) {
                return message;
            }
            skipped.push(message.to_string());
        }
        panic!("the wanted message did not come, only:\n{}", skipped.join("\n"));
    }

    /// The `data` of the next message of this type.
    #[track_caller]
    pub fn expect(&mut self, kind: &str) -> Value {
        self.until(|message| message["type"] == kind)["data"].take()
    }

    /// Answers `request` with these fields.
    pub fn decide(&mut self, request: &Value, mut decision: Value) {
        decision["ccbb_request_id"] = request["ccbb_request_id"].clone();
        self.send(&json!({"type": "decision", "data": decision}));
    }

    /// Allows the next request, and returns it.
    #[track_caller]
    pub fn allow_next(&mut self) -> Value {
        let request = self.expect("request");
        self.decide(&request, json!({"behavior": "allow"}));
        request
    }
}
