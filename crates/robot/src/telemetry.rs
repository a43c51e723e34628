//! The latest that a robot has said of itself, in the shape of StackChan Local's `devices[]`.

use std::collections::BTreeMap;

use aye_core::{DeviceId, Time};
use aye_robot_protocol::command::Mode;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::detector::Face;
use crate::message::{Body, Frame, Message};
use crate::preferences::{Camera, overlay};

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Telemetry {
    /// Its id in `aye devices`, if it is paired.
    pub id: Option<DeviceId>,
    pub device_id: String,
    pub address: String,
    pub session_id: String,
    pub firmware_version: String,
    pub capabilities: Vec<String>,
    pub audio_params: Value,
    pub status: &'static str,
    /// As last set. The robot's own `state` event is only an echo.
    pub mode: Mode,
    pub connected_at: Option<Timestamp>,
    pub last_seen_at: Option<Timestamp>,
    pub heartbeat_interval_ms: i32,
    pub last_heartbeat_at: Option<Timestamp>,
    pub offline_deadline_at: Option<Timestamp>,
    pub last_seq: Option<u64>,
    /// Always zero: no firmware sends audio.
    pub audio_frames_received: u64,
    pub last_event: Option<Value>,
    pub last_image_at: Option<Timestamp>,
    /// The latest event of each kind.
    pub sensors: BTreeMap<&'static str, Value>,
    pub counters: Counters,
    #[serde(skip)]
    pub preview: Option<Camera>,
    /// The face that it follows.
    #[serde(skip)]
    pub target: Option<Face>,
    #[serde(skip)]
    pub(crate) last_kind: &'static str,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counters {
    pub messages: u64,
    pub frames: u64,
    /// Frames that the face detector has looked at.
    pub frames_searched: u64,
    pub skipped: u64,
    pub unknown_fields: u64,
}

impl Telemetry {
    /// Hands back a frame, which is not kept here.
    pub(crate) fn take(&mut self, message: Message, now: Time) -> Option<Frame> {
        let received = Some(now.timestamp());
        self.counters.messages += 1;
        self.counters.unknown_fields += message.unknown_fields;
        (self.last_seen_at, self.last_seq) = (received, self.last_seq.max(message.seq));
        match message.body {
            Body::Heartbeat => self.last_heartbeat_at = received,
            Body::RawImage => self.last_image_at = received,
            Body::Frame(frame) => {
                self.counters.frames += 1;
                self.last_image_at = received;
                return Some(frame);
            }
            Body::Event { kind, id, mut fields } => {
                let updated = message.clock.map(|clock| Time(clock).timestamp());
                fields.insert("eventId".to_owned(), id);
                fields.insert("updatedAt".to_owned(), json!(updated));
                fields.insert("receivedAt".to_owned(), json!(received));
                self.keep(kind, fields.into());
            }
            Body::Error(_) => {}
            Body::Handshake(_) | Body::Skipped => self.counters.skipped += 1,
        }
        None
    }

    /// An older build's events go where the current ones would.
    fn keep(&mut self, kind: &'static str, event: Value) {
        let part = |names: [(&str, &str); 3]| -> Value {
            names.into_iter().map(|(new, old)| (new, event[old].clone())).collect()
        };
        let piece = match kind {
            "battery" => {
                json!({"power": {"batteryLevel": event["level"], "charging": event["charging"]}})
            }
            "wifi" => {
                json!({"network": {"wifi": part(["status", "rssi", "ssid"].map(|it| (it, it)))}})
            }
            _ => {
                self.last_kind = match kind {
                    "imu" => "bmi270",
                    "sensorSnapshot" => "hardwareStatus",
                    current => current,
                };
                self.sensors.insert(self.last_kind, event);
                return;
            }
        };
        // Only plain values are merged, so that the whole cannot grow without end.
        let nested = event.as_object().is_some_and(|it| it.values().any(Value::is_object));
        if !nested {
            overlay(self.sensors.entry("hardwareStatus").or_default(), &piece);
        }
    }

    pub(crate) fn battery(&self) -> Option<u8> {
        let level = self.sensors.get("hardwareStatus")?["power"]["batteryLevel"].as_f64()?;
        Some(level.clamp(0.0, 100.0) as u8)
    }

    /// With what is worked out only when someone asks.
    pub(crate) fn report(&self) -> Telemetry {
        let patience = crate::wire::offline_after(self.heartbeat_interval_ms);
        Telemetry {
            last_event: self.sensors.get(self.last_kind).cloned(),
            offline_deadline_at: self.last_seen_at.and_then(|seen| seen.checked_add(patience).ok()),
            ..self.clone()
        }
    }
}
