//! StackChan Local's firmware, as far as its source says, and written apart from the daemon's own
//! types. Breaking one of its rules is noted as a fault, which fails the test.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

const BUBBLE_LIFE: Duration = Duration::from_secs(6);
/// A busy test machine is slow, so this only catches a head that is never given back.
const HEAD_FORGOTTEN: Duration = Duration::from_secs(30);
pub const AMBER: &str = "#FFA000";

/// The fields that the firmware reads only if they are written as integers, and their ranges.
const INTEGERS: &[(&str, i64, i64)] = &[
    ("angle", -1280, 1280),
    ("chunkIndex", 0, 127),
    ("creditFrames", 0, 12),
    ("direction", -1, 1),
    ("durationMs", 0, 60_000),
    ("fps", 1, 15),
    ("heartbeatIntervalMs", 1000, 60_000),
    ("maxInFlight", 1, 12),
    ("pitch", 30, 870),
    ("quality", 1, 100),
    ("rotation", -1800, 1800),
    ("size", -100, 100),
    ("speed", 0, 1000),
    ("timeoutMs", 1, 3_600_000),
    ("totalBytes", 1, 262_144),
    ("totalChunks", 1, 128),
    ("volume", 0, 100),
    ("weight", 0, 100),
    ("x", -100, 100),
    ("y", -100, 100),
    ("yaw", -1280, 1280),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Build {
    #[default]
    Stock,
    /// The fork that has `showConfirm`.
    Dialog,
}

#[derive(Clone, Debug)]
pub struct Dialog {
    pub request_id: String,
    pub text: String,
    pub since: Instant,
    until: Instant,
}

#[derive(Debug, Default)]
pub struct Firmware {
    pub build: Build,
    pub faults: Vec<String>,
    /// Every command that it has been sent.
    pub commands: Vec<Value>,
    pub hello: Option<Value>,
    pub mode: String,
    pub emotion: String,
    pub light: Option<String>,
    /// Yaw and pitch, in tenths of a degree.
    pub head: (f64, f64),
    /// When it was last told where a face is, until it is told that there is none.
    pub head_reserved: Option<Instant>,
    pub bubble: Option<String>,
    pub dialog: Option<Dialog>,
    /// Counts the times that it was made ready for a prompt, with what has been said since.
    pub showing: u64,
    pub pages: Vec<(Instant, String)>,
    pub clips: Vec<Vec<u8>>,
    /// Frames a second and JPEG quality.
    pub stream: Option<(u64, u8)>,
    pub credit: u64,
    transfer: Option<(Value, Vec<Vec<u8>>)>,
    blanks: Vec<Instant>,
    preset_ends: Option<Instant>,
}

impl Firmware {
    pub fn is_asking(&self) -> bool {
        self.mode == "thinking" && self.light.as_deref() == Some(AMBER)
    }

    pub fn sent(&self, kind: &str) -> Vec<Value> {
        self.commands.iter().filter(|command| command["kind"] == kind).cloned().collect()
    }

    /// Returns the events that it answers with.
    pub(super) fn receive(&mut self, message: &Value) -> Vec<Value> {
        self.check_integers(message);
        match message["type"].as_str() {
            Some("daemon.hello") => {
                (self.hello, self.credit) = (Some(message.clone()), 0);
                vec![json!({"kind": "state", "mode": "idle", "detail": "hello"})]
            }
            Some("robot.command") => self.command(&message["commandId"], &message["command"]),
            _ => {
                self.faults.push(format!("this would start the power-off timer: {message}"));
                Vec::new()
            }
        }
    }

    fn check_integers(&mut self, value: &Value) {
        value.as_array().into_iter().flatten().for_each(|item| self.check_integers(item));
        for (name, value) in value.as_object().into_iter().flatten() {
            let range = INTEGERS.iter().find(|it| it.0 == name).filter(|_| !value.is_object());
            if range.is_some_and(|it| value.as_i64().is_none_or(|n| n < it.1 || n > it.2)) {
                self.faults.push(format!("{name} would be misread: {value}"));
            }
            self.check_integers(value);
        }
    }

    fn command(&mut self, id: &Value, command: &Value) -> Vec<Value> {
        let (now, kind) = (Instant::now(), command["kind"].as_str().unwrap_or_default());
        let text = |name: &str| command[name].as_str().unwrap_or_default().to_owned();
        let number = |name: &str| command[name].as_u64().unwrap_or_default();
        let reply = |event, status| json!({"kind": event, "commandId": id, "commandKind": kind, "status": status});
        let mut events = vec![reply("commandAck", "accepted"), reply("commandStatus", "completed")];
        self.commands.push(command.clone());
        match kind {
            "say" => {
                self.bubble = Some(text("text"));
                self.blanks.push(now + BUBBLE_LIFE);
                self.pages.push((now, text("text")));
            }
            "react" => {
                self.emotion = text("emotion");
                if command["avatarJson"].is_null() {
                    self.preset_ends = Some(now + Duration::from_millis(number("durationMs")));
                }
            }
            "setMode" if ["pairing", "connecting", "error"].contains(&&*text("mode")) => {
                self.faults.push(format!("this would start the power-off timer: {command}"));
            }
            "setMode" if self.mode != text("mode") => {
                (self.mode, self.light, self.bubble) = (text("mode"), None, None);
                self.emotion = "neutral".to_owned();
            }
            "setRgb" => {
                self.light = (command["enabled"] == true).then(|| text("color"));
                if self.is_asking() {
                    (self.showing, self.pages) = (self.showing + 1, Vec::new());
                }
            }
            "moveHead" => {
                self.head = (command["yaw"].as_f64().unwrap(), command["pitch"].as_f64().unwrap());
            }
            "cameraStream" => {
                self.stream =
                    (command["enabled"] == true).then(|| (number("fps"), number("quality") as u8));
            }
            "mediaFlowControl" => {
                self.credit = (self.credit + number("creditFrames")).min(number("maxInFlight"));
                events.clear();
            }
            "trackFace" => return self.track(command),
            "captureImage" => {
                let raw = BASE64_STANDARD.encode(vec![128; 320 * 240 * 2]);
                events.push(json!({"kind": "image", "mimeType": "image/jpeg", "dataBase64": raw}));
            }
            "playAudioStart" | "playAudioChunk" | "playAudioEnd" => {
                events.extend(self.audio(kind, command))
            }
            "showConfirm" if self.build == Build::Dialog => {
                let until = now + Duration::from_millis(number("timeoutMs"));
                let (request_id, text) =
                    (text("requestId"), format!("{}\n{}", text("title"), text("message")));
                if self.dialog.replace(Dialog { request_id, text, since: now, until }).is_some() {
                    self.faults.push("a dialog was stacked on another".to_owned());
                }
            }
            "setMode" | "playAnimation" => {}
            _ => return vec![reply("commandAck", "rejected"), reply("commandStatus", "failed")],
        }
        events
    }

    /// One step of the robot's own loop, with its proportional term alone.
    fn track(&mut self, command: &Value) -> Vec<Value> {
        self.head_reserved = (command["detected"] == true).then(Instant::now);
        let (Some(x), Some(y)) = (command["centerX"].as_f64(), command["centerY"].as_f64()) else {
            return Vec::new();
        };
        let control = &command["control"];
        let step = |error: f64, axis: &str, most: f64| {
            let number = |value: &Value| value.as_f64().unwrap();
            let error = if error.abs() < number(&control["deadband"]) { 0.0 } else { error };
            let degrees =
                error * number(&control[axis]["kp"]) * number(&control[axis]["direction"]);
            10.0 * degrees.clamp(-most, most)
        };
        self.head.0 = (self.head.0 + step(x - 0.5, "yaw", 2.4)).clamp(-600.0, 600.0);
        self.head.1 = (self.head.1 + step(0.5 - y, "pitch", 1.8)).clamp(100.0, 700.0);
        vec![json!({"kind": "faceTrackingControl", "action": "applied", "nextYaw": self.head.0})]
    }

    fn audio(&mut self, kind: &str, command: &Value) -> Option<Value> {
        match (kind, self.transfer.take()) {
            ("playAudioStart", _) => self.transfer = Some((command.clone(), Vec::new())),
            ("playAudioChunk", Some((start, mut chunks)))
                if command["chunkIndex"] == chunks.len() =>
            {
                let data = command["dataBase64"].as_str().filter(|data| data.len() <= 8192);
                chunks.extend(data.and_then(|data| BASE64_STANDARD.decode(data).ok()));
                self.transfer = Some((start, chunks));
            }
            ("playAudioEnd", Some((start, chunks)))
                if start["totalChunks"] == chunks.len()
                    && start["totalBytes"] == chunks.concat().len() =>
            {
                self.clips.push(chunks.concat());
                return Some(
                    json!({"kind": "playback", "requestId": start["requestId"], "state": "started"}),
                );
            }
            _ => self.faults.push(format!("a clip arrived damaged, at {kind}")),
        }
        None
    }

    /// Runs its timers.
    pub(super) fn tick(&mut self, now: Instant) -> Option<Value> {
        if self.blanks.extract_if(.., |blank| *blank <= now).count() > 0 {
            self.bubble = None;
        }
        if self.preset_ends.take_if(|end| *end <= now).is_some() {
            (self.bubble, self.light, self.emotion) = (None, None, "neutral".to_owned());
        }
        if self.head_reserved.take_if(|since| now > *since + HEAD_FORGOTTEN).is_some() {
            self.faults.push("the head was never given back".to_owned());
        }
        let dialog = self.dialog.take_if(|dialog| dialog.until <= now)?;
        Some(json!({"kind": "userResponse", "requestId": dialog.request_id, "response": "timeout"}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_broken_rule_is_a_fault() {
        let command =
            |command| json!({"type": "robot.command", "commandId": "1", "command": command});
        for message in [
            command(json!({"kind": "moveHead", "yaw": 300.0, "pitch": 260})),
            command(json!({"kind": "moveHead", "yaw": 0, "pitch": -450})),
            command(json!({"kind": "setMode", "mode": "pairing"})),
            command(json!({"kind": "playAudioEnd"})),
            json!({"type": "error", "code": "pairing_failed"}),
        ] {
            let mut firmware = Firmware::default();
            firmware.receive(&message);
            assert_eq!(firmware.faults.len(), 1, "{message}");
        }
        let mut firmware = Firmware { head_reserved: Some(Instant::now()), ..Firmware::default() };
        firmware.tick(Instant::now() + 2 * HEAD_FORGOTTEN);
        assert_eq!(firmware.faults, ["the head was never given back"]);
    }
}
