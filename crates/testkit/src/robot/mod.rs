//! A simulated StackChan robot, and a person in front of it. It fails the test if the daemon breaks
//! one of the firmware's rules.

mod camera;
mod firmware;
mod link;
mod socket;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
pub use tungstenite::protocol::frame::coding::Data;

pub use self::firmware::{AMBER, Build, Firmware};
pub use self::link::Connection;
pub use self::socket::Socket;
use crate::{PATIENCE, Sandbox, poll, wait_for, wait_until};

pub const PATH: &str = "/stackchan/local";
pub const NO: i64 = 40;
pub const YES: i64 = 280;
/// How long a person reads before touching.
const READING: Duration = Duration::from_millis(800);
/// Its clock is wrong, as a real one's may be.
const BOOTED_AT_MS: i64 = 946_684_800_000;

pub struct Robot {
    pub device_id: String,
    pub token: String,
    state: Arc<Mutex<State>>,
    /// Only the test's own handle checks for faults, not those of the threads.
    checks: bool,
}

pub struct State {
    pub firmware: Firmware,
    /// Where a face is, as the yaw and pitch that look at it, in tenths of a degree.
    pub face: Option<(f64, f64)>,
    /// Stops its telemetry and acks, as when it is out of range.
    pub silent: bool,
    pub seq: u64,
    device_id: String,
    booted: Instant,
    /// Gestures are sent whole, with the clock put forward, so that a busy machine cannot stretch them.
    ahead: Duration,
    socket: Option<Arc<Socket>>,
    dropped: Option<Instant>,
}

/// A robot that has been paired and is connected.
pub struct Paired {
    pub robot: Robot,
    pub id: String,
    pub address: String,
    pub connection: Option<Connection>,
}

impl Robot {
    pub fn new(build: Build) -> Robot {
        let device_id = format!(
            "02:00:00:{:02X}:{:02X}:{:02X}",
            fastrand::u8(..),
            fastrand::u8(..),
            fastrand::u8(..)
        );
        let mut firmware = Firmware::default();
        (firmware.build, firmware.head) = (build, (0.0, 260.0));
        let state = State {
            firmware,
            face: None,
            silent: false,
            seq: 0,
            device_id: device_id.clone(),
            booted: Instant::now(),
            ahead: Duration::ZERO,
            socket: None,
            dropped: None,
        };
        Robot {
            device_id,
            token: "dev-local-token".to_owned(),
            state: Arc::new(state.into()),
            checks: true,
        }
    }

    #[track_caller]
    pub fn paired(sandbox: &Sandbox, build: Build) -> Paired {
        Robot::new(build).pair(sandbox, &["--factory-token"])
    }

    /// Runs `aye pair robot` with these options, and taps the screen.
    #[track_caller]
    pub fn pair(self, sandbox: &Sandbox, options: &[&str]) -> Paired {
        let mut aye = sandbox.start_aye(&[&["pair", "robot", "--json"], options].concat());
        let offered =
            || Some(aye.stderr().split_once("Listening on ")?.1.split_once(". ")?.0.to_owned());
        let address = poll(offered).unwrap_or_else(|| panic!("{}", aye.stderr()));
        let connection = Some(self.connect(&address));
        self.wait_until("the invitation", |it| {
            it.bubble.as_deref() == Some("Tap my screen to pair")
        });
        self.state().tap(160);
        assert_eq!(aye.wait(), Some(0), "{}", aye.stderr());
        let pairing: Value = serde_json::from_str(&aye.stdout()).unwrap();
        assert_eq!(pairing["device_id"], self.device_id);
        Paired { id: pairing["id"].as_str().unwrap().to_owned(), robot: self, address, connection }
    }

    /// Asks mDNS for the daemon, and takes what it offers.
    pub fn discover() -> Vec<String> {
        let responder = mdns_sd::ServiceDaemon::new().unwrap();
        let events = responder.browse("_stackchan-local._tcp.local.").unwrap();
        let found = loop {
            if let mdns_sd::ServiceEvent::ServiceResolved(found) =
                events.recv_timeout(PATIENCE).unwrap()
            {
                break found;
            }
        };
        responder.shutdown().unwrap();
        found.addresses.iter().map(|address| format!("{address}:{}", found.port)).collect()
    }

    fn share(&self) -> Robot {
        let (device_id, token) = (self.device_id.clone(), self.token.clone());
        Robot { device_id, token, state: self.state.clone(), checks: false }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_connected(&self) -> bool {
        self.state().socket.is_some()
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn(&Firmware) -> bool) {
        wait_until(what, || condition(&self.state().firmware));
    }

    /// Waits for a showing after number `seen`, reads it to its end, and returns its number and text.
    #[track_caller]
    pub fn read(&self, seen: u64) -> (u64, String) {
        wait_for("a prompt on the robot", || {
            let firmware = &self.state().firmware;
            let pages = || firmware.pages.iter().map(|(_, page)| page.as_str());
            let text = match &firmware.dialog {
                Some(dialog) => dialog.text.clone(),
                None => {
                    let last = pages().position(|page| !page.ends_with("..."))?;
                    pages().take(last + 1).collect::<String>().replace("......", "")
                }
            };
            (firmware.is_asking() && firmware.showing > seen).then_some((firmware.showing, text))
        })
    }

    /// Answers the prompt that is up once it has had time to settle, and again if nothing comes of that.
    #[track_caller]
    pub fn answer(&self, allow: bool) {
        self.answer_showing(self.read(0).0, allow);
    }

    /// The same, but does nothing if that showing has ended.
    #[track_caller]
    pub fn answer_showing(&self, showing: u64, allow: bool) {
        let mut tried = None::<Instant>;
        wait_until("the answer to be taken", || {
            let mut state = self.state();
            let firmware = &state.firmware;
            if !firmware.is_asking() || firmware.showing != showing || state.socket.is_none() {
                return true;
            }
            let since = firmware
                .dialog
                .as_ref()
                .map(|it| it.since)
                .or(firmware.pages.last().map(|it| it.0));
            if since.max(tried).is_some_and(|since| since.elapsed() >= READING) {
                state.respond(allow);
                tried = Some(Instant::now());
            }
            false
        });
    }
}

impl State {
    pub fn emit(&mut self, event: Value) {
        self.seq += 1;
        let clock = BOOTED_AT_MS + (self.booted.elapsed() + self.ahead).as_millis() as i64;
        let message = json!({
            "type": "robot.event", "seq": self.seq, "eventId": format!("event-{}", self.seq),
            "deviceId": self.device_id, "event": event,
            "timestamp": jiff::Timestamp::from_millisecond(clock).unwrap(),
        });
        self.send(Data::Text, message.to_string().as_bytes());
    }

    pub fn send(&self, data: Data, payload: &[u8]) {
        drop(self.socket.as_ref().map(|socket| socket.send(data, payload)));
    }

    pub fn tap(&mut self, x: i64) {
        self.emit(json!({"kind": "touch", "surface": "screen", "gesture": "press", "pressed": true, "points": 1, "x": x, "y": 120}));
        self.ahead += Duration::from_millis(100);
        self.emit(json!({"kind": "touch", "surface": "screen", "gesture": "release", "pressed": false, "points": 0}));
        self.ahead += Duration::from_millis(100);
    }

    /// Presses a button of the dialog, or taps an edge of the screen.
    pub fn respond(&mut self, allow: bool) {
        match self.firmware.dialog.take() {
            Some(dialog) => {
                self.tap(if allow { YES } else { NO });
                let response = if allow { "confirmed" } else { "cancelled" };
                self.emit(json!({"kind": "userResponse", "requestId": dialog.request_id, "response": response}));
            }
            None if allow => [YES, YES].into_iter().for_each(|x| self.tap(x)),
            None => self.tap(NO),
        }
    }
}

impl Drop for Robot {
    fn drop(&mut self) {
        if self.checks && !std::thread::panicking() {
            assert_eq!(self.state().firmware.faults, [""; 0], "the robot's rules were broken");
        }
    }
}
