//! A simulated robot's connection: its handshake, its telemetry and its camera, each on a thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};

use super::socket::Socket;
use super::{PATH, Robot, State, camera};
use crate::wait_for;

const MAX_MESSAGE: usize = 512 * 1024;
const MESSAGES_A_SECOND: u32 = 32;
const POWER_OFF_AFTER: Duration = Duration::from_secs(60);
const CAPABILITIES: &str =
    "audio camera motion face rgb touch bmi270 battery wifi mediaCredit smell";

/// Dropping it switches the robot off.
pub struct Connection(Arc<Socket>);

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.hang_up();
    }
}

impl Robot {
    pub fn handshake(&self) -> Value {
        json!({
            "type": "handshake", "deviceId": self.device_id, "pairingToken": self.token,
            "firmwareVersion": "simulated", "capabilities": Vec::from_iter(CAPABILITIES.split(' ')),
            "audioParams": {"format": "opus", "sampleRate": 16000, "channels": 1, "frameDurationMs": 30},
        })
    }

    /// Keeps trying, as the firmware does.
    #[track_caller]
    pub fn connect(&self, address: &str) -> Connection {
        wait_for("the robot to be let in", || self.try_connect(address).ok())
    }

    /// An error is the close code, if there was one.
    pub fn try_connect(&self, address: &str) -> Result<Connection, Option<u16>> {
        let socket = Arc::new(Socket::open(address, PATH, "").map_err(|_| None)?);
        socket.send(Data::Text, self.handshake().to_string().as_bytes()).map_err(|_| None)?;
        let mut frames = socket.frames();
        let hello = frames.next().ok_or(None)?;
        if hello.header().opcode == OpCode::Control(Control::Close) {
            return Err(hello.payload().first_chunk().map(|code| u16::from_be_bytes(*code)));
        }
        socket.0.set_read_timeout(None).unwrap();
        let mut state = self.state();
        if state.dropped.take().is_some_and(|since| since.elapsed() > POWER_OFF_AFTER) {
            state.firmware.faults.push("it was left alone until it powered itself off".to_owned());
        }
        (state.socket, state.firmware.dialog) = (Some(socket.clone()), None);
        (state.firmware.light, state.firmware.bubble) = (None, None);
        state.receive(&hello);
        drop(state);
        let (robot, own) = (self.share(), socket.clone());
        std::thread::spawn(move || {
            for frame in frames {
                robot.on(&own).iter_mut().for_each(|state| state.receive(&frame));
            }
            if let Some(mut state) = robot.on(&own) {
                (state.socket, state.dropped) = (None, Some(Instant::now()));
            }
        });
        for work in [Robot::report, Robot::film] {
            let (robot, own) = (self.share(), socket.clone());
            std::thread::spawn(move || work(&robot, &own));
        }
        Ok(Connection(socket))
    }

    /// Its state, for as long as this is its connection.
    fn on(&self, socket: &Arc<Socket>) -> Option<std::sync::MutexGuard<'_, State>> {
        Some(self.state()).filter(|it| it.socket.as_ref().is_some_and(|it| Arc::ptr_eq(it, socket)))
    }

    fn report(&self, socket: &Arc<Socket>) {
        let start = Instant::now();
        for tick in 1.. {
            let due = start + Duration::from_secs(1) * tick / MESSAGES_A_SECOND;
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let Some(mut state) = self.on(socket) else { return };
            let timeout = state.firmware.tick(Instant::now());
            if !state.silent {
                timeout.into_iter().chain([reading(tick)]).for_each(|event| state.emit(event));
            }
        }
    }

    fn film(&self, socket: &Arc<Socket>) {
        let (mut due, mut last) = (Instant::now(), (None, Vec::new()));
        loop {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let Some(mut state) = self.on(socket) else { return };
            let fps = state.firmware.stream.map_or(10, |(fps, _)| fps);
            due = Instant::now().max(due + Duration::from_secs(1) / fps as u32);
            let Some((_, quality)) = state.firmware.stream.filter(|_| state.firmware.credit > 0)
            else {
                continue;
            };
            state.firmware.credit -= 1;
            let scene = (state.face, state.firmware.head, quality);
            drop(state);
            if last.0 != Some(scene) {
                last = (Some(scene), camera::picture(scene.0, scene.1, quality));
            }
            let header = json!({
                "frameId": "1", "deviceId": self.device_id, "mimeType": "image/jpeg", "width": 320,
                "height": 240, "byteLength": last.1.len(), "transport": "binary",
            })
            .to_string();
            let length = (header.len() as u16).to_be_bytes();
            let frame = [b"SCL1\x01\x00", &length[..], header.as_bytes(), &last.1].concat();
            drop(self.on(socket).map(|_state| socket.send(Data::Binary, &frame)));
        }
    }
}

impl State {
    fn receive(&mut self, frame: &Frame) {
        let (header, payload) = (frame.header(), frame.payload());
        match header.opcode {
            OpCode::Control(_) => {}
            OpCode::Data(Data::Text) if header.is_final && payload.len() <= MAX_MESSAGE => {
                let events = self.firmware.receive(&serde_json::from_slice(payload).unwrap());
                if !self.silent {
                    events.into_iter().for_each(|event| self.emit(event));
                }
            }
            _ => self.firmware.faults.push(format!("this would be dropped unread: {header:?}")),
        }
    }
}

/// Three sensors ten times a second each, and the hardware's status twice. A newer build's extra
/// field comes with that.
fn reading(tick: u32) -> Value {
    let uptime = tick * 1000 / MESSAGES_A_SECOND;
    let present = json!({"available": true});
    match (tick % 16, tick % 16 % 3) {
        (1, _) => json!({
            "kind": "hardwareStatus", "uptimeMs": uptime, "thermal": {"celsius": 41},
            "power": {"batteryLevel": 64, "charging": true, "backlight": 80, "speakerVolume": 70},
            "network": {"wifi": {"status": "connected", "rssi": -58, "ssid": "<b>home</b>"}, "ble": {"connected": false}},
            "motion": {"servos": {"power": true}},
            "peripherals": {
                "headTouch": present, "ioExpander": present, "nfc": present, "ir": present, "mic": present,
                "camera": present, "rgb": present, "rtc": {"available": true, "timezone": "UTC0"}, "i2cScan": [],
                "powerMonitor": {"available": true, "busVoltage": 4.05, "shuntVoltage": 0.003, "current": 0.31, "power": 1.26},
            },
        }),
        (_, 0) => json!({
            "kind": "bmi270", "uptimeMs": uptime, "motion": "none", "x": 0.04, "y": -0.12, "z": 9.79,
            "gyroX": 0.1, "gyroY": 0.0, "gyroZ": -0.1, "magnetometer": {"available": false},
            "attitude": {
                "available": true, "quality": "gyroAccel", "sampleHz": 100, "pitchDeg": 1.5, "rollDeg": -0.4,
                "yawDeg": 12.0, "quaternion": {"w": 0.99, "x": 0.0, "y": 0.01, "z": 0.1},
            },
        }),
        (_, 1) => {
            json!({"kind": "proximity", "uptimeMs": uptime, "available": true, "value": 7, "raw": 7})
        }
        _ => {
            json!({"kind": "ambientLight", "uptimeMs": uptime, "available": true, "lux": 212.5, "raw": 340})
        }
    }
}
