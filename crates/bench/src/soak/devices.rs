//! Fifty devices, the probe included. Each connects again whenever its link is lost.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Scope};
use std::time::Duration;

use aye_core::Verdict;
use aye_testkit::robot::{Build, Robot};
use aye_testkit::stick::{Stick, Usb};
use aye_testkit::telegram::Telegram;
use aye_testkit::{Http, PATIENCE, Session};
use serde_json::{Value, json};

use super::{Run, ledger};

const TYPED: usize = 14;
const FOR_ONE_SESSION: usize = 6;
const HEARTBEATS: usize = 8;
const ANSWERING_SCRIPTS: usize = 8;
const EVENT_STREAMS: usize = 3;
const PAGES: usize = 3;
const TERMINALS: usize = 2;
const BUDDIES: usize = 2;
/// A TCP device answers one in so many of the prompts that it is shown.
const EAGERNESS: u32 = 8;
const PAUSE: Duration = Duration::from_millis(100);

enum Kind {
    Typed(Value),
    Heartbeats(Value),
    /// Answers what the first event stream has found.
    Script(Http),
    Finder(Http),
    Stream(Http, &'static str),
    Terminal,
    /// With the daemon's address.
    Robot(Robot, String),
}

pub struct Devices<'a> {
    run: &'a Run<'a>,
    kinds: Vec<Kind>,
    buddies: Vec<(Stick, Usb)>,
    telegram: Telegram,
    /// Open prompts, by id and number.
    found: Mutex<VecDeque<(String, usize)>>,
}

impl<'a> Devices<'a> {
    pub fn pair(run: &'a Run<'a>, sessions: &[Session]) -> Devices<'a> {
        let sandbox = run.sandbox;
        let tcp = |more: &[&str]| sandbox.aye_json(&[&["pair", "tcp"], more].concat());
        let mut kinds = vec![Kind::Finder(Http::paired(sandbox))];
        kinds.extend((0..TYPED).map(|_| Kind::Typed(tcp(&[]))));
        let followed = sessions.iter().cycle().take(FOR_ONE_SESSION);
        kinds.extend(followed.map(|it| Kind::Typed(tcp(&["--session", &it.id]))));
        kinds.extend((0..HEARTBEATS).map(|_| Kind::Heartbeats(tcp(&[]))));
        kinds.extend((0..ANSWERING_SCRIPTS).map(|_| Kind::Script(Http::paired(sandbox))));
        kinds
            .extend((1..EVENT_STREAMS).map(|_| Kind::Stream(Http::paired(sandbox), "/api/events")));
        kinds.extend((0..PAGES).map(|_| Kind::Stream(Http::signed_in(sandbox), "/page/events")));
        kinds.extend((0..TERMINALS).map(|_| Kind::Terminal));
        for build in [Build::Stock, Build::Dialog] {
            let paired = Robot::paired(sandbox, build);
            kinds.push(Kind::Robot(paired.robot, paired.address));
        }
        let buddy = |number| {
            let stick = Stick::default();
            let usb = Usb::paired(sandbox, &stick, &format!("buddy{number}"));
            (stick, usb)
        };
        let telegram = Telegram::start();
        telegram.pair(sandbox);
        Devices {
            run,
            kinds,
            buddies: (0..BUDDIES).map(buddy).collect(),
            telegram,
            found: Mutex::default(),
        }
    }

    /// How many count as connected when all is well. A script keeps no link, and Telegram has one.
    pub fn linked(&self) -> usize {
        self.kinds.len() - ANSWERING_SCRIPTS + BUDDIES + 1
    }

    pub fn connect<'s>(&'s self, scope: &'s Scope<'s, '_>) {
        for (device, kind) in self.kinds.iter().enumerate() {
            scope.spawn(move || {
                while !self.run.over.load(Relaxed) {
                    let _ = match kind {
                        Kind::Typed(pairing) => self.typed(device, pairing),
                        Kind::Heartbeats(pairing) => self.heartbeats(device, pairing),
                        Kind::Script(http) => self.answer_found(device, http),
                        Kind::Finder(http) => self.find_prompts(http),
                        Kind::Stream(http, path) => {
                            stream(http, path).and_then(|it| self.drain(device, it))
                        }
                        Kind::Terminal => self.watch(device),
                        Kind::Robot(robot, address) => stay_connected(robot, address),
                    };
                    thread::sleep(PAUSE);
                }
            });
        }
    }

    /// The stand-ins note whatever would have harmed the real thing.
    pub fn check(&self) {
        let mut harm = self.telegram.chat().faults.clone();
        self.buddies.iter().for_each(|(stick, _)| harm.extend(stick.firmware().harm.clone()));
        self.run.ledger.require(harm.is_empty(), || format!("devices were harmed: {harm:?}"));
    }

    /// Four prompts in ten are to be denied, and on one in ten the devices disagree.
    fn decide(&self, device: usize, number: usize) -> Verdict {
        let verdict = match self.run.random(number).u32(..10) {
            0 if device.is_multiple_of(2) => Verdict::Allow,
            0..5 => Verdict::Deny,
            _ => Verdict::Allow,
        };
        self.run.ledger.send(number, verdict);
        verdict
    }

    fn stall(&self, device: usize) {
        while device.is_multiple_of(3)
            && self.run.stalling.load(Relaxed)
            && !self.run.over.load(Relaxed)
        {
            thread::sleep(PAUSE);
        }
    }

    /// Sends `greeting`, and then whatever `reply` makes of each message.
    fn converse(
        &self,
        device: usize,
        pairing: &Value,
        greeting: Value,
        mut reply: impl FnMut(&Value) -> Option<Value>,
    ) -> io::Result<()> {
        let stream = TcpStream::connect(("127.0.0.1", pairing["port"].as_u64().unwrap() as u16))?;
        stream.set_nodelay(true)?;
        let send = |message: Value| (&stream).write_all(format!("{message}\n").as_bytes());
        send(greeting)?;
        for line in BufReader::new(&stream).lines() {
            self.stall(device);
            let message: Value = serde_json::from_str(&line?)?;
            if message["type"] == "pairing_failed" || message["cmd"] == "pairing_failed" {
                break;
            }
            reply(&message).map(send).transpose()?;
        }
        Ok(())
    }

    /// The prompt's number, if the device is to answer it.
    fn picks(&self, random: &mut fastrand::Rng, summary: &Value) -> Option<usize> {
        ledger::number_in(summary.as_str()?)
            .filter(|_| random.u32(..EAGERNESS) == 0 && self.run.may_answer())
    }

    fn typed(&self, device: usize, pairing: &Value) -> io::Result<()> {
        let (mut random, mut answered) = (self.run.random(device), None);
        let greeting = json!({"type": "pair", "data": {"pairing_code": pairing["code"]}});
        self.converse(device, pairing, greeting, |message| {
            let data = &message["data"];
            if message["type"] == "done" && data["by"] == pairing["id"] {
                self.run.ledger.acknowledge(answered.take()?, Verdict::from_name(data["decision"].as_str()?)?);
            }
            let number = self.picks(&mut random, &data["summary"])?;
            answered = Some(number);
            let behavior = self.decide(device, number).name();
            Some(json!({"type": "decision", "data": {"ccbb_request_id": data["ccbb_request_id"], "behavior": behavior}}))
        })
    }

    fn heartbeats(&self, device: usize, pairing: &Value) -> io::Result<()> {
        let (mut random, mut answered) = (self.run.random(device), VecDeque::new());
        self.converse(device, pairing, json!({"cmd": "pair", "pairing_code": pairing["code"]}), |message| {
            if message["ack"] == "permission" {
                let (number, verdict) = answered.pop_front().filter(|_| message["ok"] == true)?;
                self.run.ledger.acknowledge(number, verdict);
            }
            let number = self.picks(&mut random, &message["prompt"]["hint"])?;
            let verdict = self.decide(device, number);
            answered.push_back((number, verdict));
            let decision = if verdict == Verdict::Allow { "once" } else { "deny" };
            Some(json!({"cmd": "permission", "id": message["prompt"]["id"], "decision": decision}))
        })
    }

    fn find_prompts(&self, http: &Http) -> io::Result<()> {
        let lines = BufReader::new(stream(http, "/api/events")?).lines();
        self.found.lock().unwrap().clear();
        for line in lines {
            let line = line?;
            let Some(data) =
                line.strip_prefix("data: ").filter(|it| it.contains(r#""state":"open""#))
            else {
                continue;
            };
            let prompt: Value = serde_json::from_str(data)?;
            let found = prompt["id"]
                .as_str()
                .map(str::to_owned)
                .zip(prompt["summary"].as_str().and_then(ledger::number_in));
            self.found.lock().unwrap().extend(found);
        }
        Ok(())
    }

    fn answer_found(&self, device: usize, http: &Http) -> io::Result<()> {
        while !self.run.over.load(Relaxed) {
            let next = self.run.may_answer().then(|| self.found.lock().unwrap().pop_front());
            let Some((id, number)) = next.flatten() else {
                thread::sleep(Duration::from_millis(2));
                continue;
            };
            let verdict = self.decide(device, number);
            let body = json!({"decision": verdict.name()}).to_string();
            let response = http.try_raw("POST", &format!("/api/prompts/{id}/answer"), &body);
            // The body is read so that the connection is used again.
            match response.map(|mut it| (it.body_mut().read_to_vec(), it.status().as_u16()).1) {
                Ok(200) => self.run.ledger.acknowledge(number, verdict),
                Ok(404 | 409) => {}
                _ => {
                    self.found.lock().unwrap().push_back((id, number));
                    break;
                }
            }
        }
        Ok(())
    }

    /// As `aye watch` does.
    fn watch(&self, device: usize) -> io::Result<()> {
        let mut socket = aye_os::Stream::connect(&self.run.home.control_socket(), PATIENCE)?;
        socket.set_read_timeout(None)?;
        socket.write_all(b"\"watch\"\n")?;
        self.drain(device, socket)
    }

    fn drain(&self, device: usize, mut link: impl Read) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while link.read(&mut buffer)? > 0 {
            self.stall(device);
        }
        Ok(())
    }
}

fn stream(http: &Http, path: &str) -> io::Result<impl Read + use<>> {
    Ok(http.try_raw("GET", path, "").map_err(io::Error::other)?.into_body().into_reader())
}

/// It is shown prompts and sends its sensors' readings, but nobody touches it.
fn stay_connected(robot: &Robot, address: &str) -> io::Result<()> {
    let _connection = robot.try_connect(address).map_err(|_| io::ErrorKind::NotConnected)?;
    while robot.is_connected() {
        thread::sleep(PAUSE);
    }
    Ok(())
}
