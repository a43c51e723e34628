//! The daemon's end of the encrypted link, with callers that the firmware would never be.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aye_robot_protocol::noise::{Caller, Channel, Entropy, Key, MAX_OPENING};
use aye_robot_protocol::usb::Settings;
use aye_testkit::robot::{self, Build, Data, PATH, Socket};
use aye_testkit::{Sandbox, Session, bash};
use serde_json::{Value, json};

use super::Robot;
use crate::sandbox;

const MAC: &str = "02:00:00:00:00:01";

/// The settings of a robot that has since been switched off.
fn paired(sandbox: &Sandbox) -> Settings<String> {
    let robot = Robot::plugged_in();
    robot.simulator.machine().board.mac = [2, 0, 0, 0, 0, 1];
    robot.pair(sandbox);
    robot.settings()
}

struct Call {
    socket: Socket,
    received: Box<dyn Iterator<Item = Vec<u8>>>,
    channel: Option<Arc<Mutex<Channel>>>,
}

impl Call {
    fn dial(settings: &Settings<String>) -> Call {
        let socket =
            Socket::open(&format!("{}:{}", settings.host, settings.port), PATH, "").unwrap();
        let frames = socket.frames().map(|frame| (u8::from(frame.header().opcode), frame));
        let received = frames.take_while(|(opcode, _)| *opcode != 8).map(|(opcode, frame)| {
            assert_eq!(opcode, 2, "only binary frames may come");
            frame.payload().to_vec()
        });
        Call { socket, received: Box::new(received), channel: None }
    }

    /// The channel is missing if the daemon hung up. The entropy is fixed, so openings repeat.
    fn open(settings: &Settings<String>) -> Call {
        let (mut call, mut buffer) = (Call::dial(settings), [0; MAX_OPENING]);
        let (caller, opening) =
            Caller::new(&settings.id, &settings.key, Entropy([1; 32]), &mut buffer).unwrap();
        call.socket.send(Data::Binary, opening).unwrap();
        call.channel =
            call.received.next().map(|reply| Arc::new(caller.finish(&reply).unwrap().into()));
        call
    }

    fn send(&self, message: &Value) -> Vec<u8> {
        send(&self.socket, self.channel.as_ref().unwrap(), message)
    }

    /// Returns the handshake as it was sealed. Heartbeats follow, since a silent robot gets no cards.
    fn shake_hands(&self) -> Vec<u8> {
        let sealed = self.send(&handshake());
        let socket = Socket(self.socket.0.try_clone().unwrap());
        let channel = Arc::downgrade(self.channel.as_ref().unwrap());
        std::thread::spawn(move || {
            while let Some(channel) = channel.upgrade() {
                send(&socket, &channel, &json!({"type": "heartbeat"}));
                std::thread::sleep(Duration::from_millis(500));
            }
        });
        sealed
    }

    /// As someone on the network might.
    fn inject(&self, data: Data, bytes: &[u8]) {
        self.socket.send(data, bytes).unwrap();
    }

    fn card(&mut self) -> Value {
        let channel = self.channel.as_ref().unwrap();
        let mut commands = self.received.by_ref().map(|sealed| {
            assert!(!String::from_utf8_lossy(&sealed).contains("command"));
            let plain = channel
                .lock()
                .unwrap()
                .open(&sealed, &mut [0; 16_384])
                .map(serde_json::from_slice::<Value>)
                .unwrap();
            plain.unwrap()["command"].take()
        });
        commands.find(|command| command["kind"] == "showCard").unwrap()
    }

    /// Waits for the daemon to hang up, and counts the messages that came first.
    fn end(self) -> usize {
        let start = Instant::now();
        let count = self.received.count();
        assert!(start.elapsed() < aye_testkit::PATIENCE, "the daemon did not hang up");
        count
    }
}

/// Returns the message as it was sealed. The daemon may have hung up.
fn send(socket: &Socket, channel: &Mutex<Channel>, message: &Value) -> Vec<u8> {
    let mut channel = channel.lock().unwrap();
    let sealed = channel.seal(message.to_string().as_bytes(), &mut [0; 1024]).unwrap().to_vec();
    let _ = socket.send(Data::Binary, &sealed);
    sealed
}

fn handshake() -> Value {
    json!({"type": "handshake", "deviceId": MAC, "pairingToken": "dev-local-token", "ayeCards": {"maxMessageBytes": 4096}})
}

fn answer(id: &Value, response: &str) -> Value {
    json!({"type": "robot.event", "event": {"kind": "userResponse", "requestId": id, "response": response}})
}

#[test]
fn forged_answers() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let (settings, session) = (paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&bash("make"));

    let mut call = Call::open(&settings);
    call.shake_hands();
    let old = call.card()["requestId"].take();
    call.inject(Data::Text, answer(&old, "confirmed").to_string().as_bytes());
    call.end();

    let mut call = Call::open(&settings);
    let recorded = call.shake_hands();
    call.card();
    call.inject(Data::Binary, &recorded);
    call.end();

    let mut call = Call::open(&settings);
    call.shake_hands();
    let id = call.card()["requestId"].take();
    // A recording of an earlier call neither gets in nor puts this one out.
    let replay = Call::open(&settings);
    replay.inject(Data::Binary, &recorded);
    assert_eq!(replay.end(), 0);
    for wrong in [old, json!(id.as_str().unwrap()[1..]), json!(""), json!(null)] {
        call.send(&answer(&wrong, "confirmed"));
    }
    call.send(&answer(&id, "cancelled"));
    assert_eq!(hook.decision()["behavior"], "deny");
    sandbox.wait_for_log(&["deny by device"]);
}

#[test]
fn a_yes_to_a_cut_card_counts_for_nothing_and_a_deadline_is_sent() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let mut call = Call::open(&paired(&sandbox));
    call.shake_hands();
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash(&format!("echo {}", "x".repeat(5000))));
    let card = call.card();
    assert_eq!((&card["canConfirm"], &card["timeoutMs"]), (&json!(false), &json!(null)));
    let _script = sandbox.start_aye(&["ask", "Deploy?", "--timeout", "600"]);
    sandbox.wait_for_status("prompts", 2);
    call.send(&answer(&card["requestId"], "confirmed"));
    let again = call.card();
    assert_eq!((&again["text"], &again["waiting"]), (&card["text"], &json!(1)));
    call.send(&answer(&again["requestId"], "cancelled"));
    assert_eq!(hook.decision()["behavior"], "deny");
    let left = call.card()["timeoutMs"].as_u64().unwrap();
    assert!((500_000..600_000).contains(&left), "{left}");
}

#[test]
fn without_its_key_a_keyed_robot_is_turned_away() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    // This makes the factory token one that the daemon knows.
    let stock = robot::Robot::paired(&sandbox, Build::Stock);
    let settings = paired(&sandbox);

    let plain = Call::dial(&settings);
    plain.socket.send(Data::Text, handshake().to_string().as_bytes()).unwrap();
    assert_eq!(plain.end(), 0);
    for (id, key) in [(&settings.id, Key([0; 32])), (&stock.id, settings.key.clone())] {
        assert!(
            Call::open(&Settings { id: id.clone(), key, ..settings.clone() }).channel.is_none()
        );
    }
    let impostor = Call::open(&settings);
    impostor.send(&json!({"type": "handshake", "deviceId": stock.robot.device_id}));
    assert_eq!(impostor.end(), 0);

    sandbox.aye(&["revoke", &settings.id]);
    assert!(Call::open(&settings).channel.is_none());
}
