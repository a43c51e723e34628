//! Reads what a robot sends. Firmware builds differ under one protocol version, so whatever is
//! unknown is counted and skipped.

use aye_core::DeviceId;
use aye_robot_protocol::cards::Offer;
use aye_robot_protocol::event::{Reply, Touch, UserResponse};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Bytes in any message, and in one that is not a picture.
pub const MAX_MESSAGE: usize = 1024 * 1024;
const MAX_TELEMETRY: usize = 16 * 1024;
const MAX_HANDSHAKE: usize = 4096;
/// A megabyte of tiny values would hold up the thread that also serves prompts.
const MAX_VALUES: usize = 2000;

const ENVELOPE: &str = "type seq eventId deviceId timestamp event code message recoverable commandId \
                        firmwareVersion pairingToken capabilities audioParams ayeCards";
const REPLY: &str = "commandId commandKind status requestId message progress";
const IMU: &str = "motion x y z gyroX gyroY gyroZ attitude magnetometer";
const HARDWARE: &str = "power network motion peripherals";

/// Each kind of event, and its fields besides `kind`, `uptimeMs` and `reason`. "*" is any field.
const EVENTS: &[(&str, &str)] = &[
    ("bmi270", IMU),
    ("proximity", "available value raw"),
    ("ambientLight", "available lux raw"),
    ("hardwareStatus", HARDWARE),
    ("commandAck", REPLY),
    ("commandStatus", REPLY),
    ("touch", "surface gesture pressed points x y"),
    ("userResponse", "requestId response"),
    ("nfc", "action uid tech atqa sak"),
    ("ir", "action protocol address command code bits repeat requestId carrierHz"),
    ("state", "mode detail"),
    ("playback", "requestId state message"),
    ("image", "requestId mimeType dataBase64"),
    ("cameraFrame", "frameId mimeType width height dataBase64 seq captureTimestamp sentAt trace"),
    ("faceTrackingControl", "*"),
    ("wakeWord", "text"),
    // Older builds.
    ("imu", IMU),
    ("sensorSnapshot", HARDWARE),
    ("battery", "level charging"),
    ("wifi", "status rssi ssid"),
];

#[derive(Debug)]
pub struct Message {
    pub body: Body,
    /// One counter for all that the robot makes. Messages do not arrive in its order.
    pub seq: Option<u64>,
    /// The robot's clock in milliseconds, which is good only for differences.
    pub clock: Option<i64>,
    pub unknown_fields: u64,
}

#[derive(Debug)]
pub enum Body {
    Handshake(Handshake),
    Heartbeat,
    Error(String),
    Event {
        kind: &'static str,
        id: Value,
        fields: Map<String, Value>,
    },
    Frame(Frame),
    /// A still that is not the JPEG it claims to be, as on stock firmware.
    RawImage,
    /// Of an unknown kind, or not as its kind should be.
    Skipped,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Handshake {
    pub device_id: String,
    #[serde(default)]
    pub firmware_version: String,
    #[serde(default)]
    pub pairing_token: String,
    #[serde(default)]
    pub capabilities: Vec<String>,
    #[serde(default)]
    pub audio_params: Value,
    pub aye_cards: Option<Offer>,
    /// The device whose key it came under, if it was encrypted.
    #[serde(skip)]
    pub proven: Option<DeviceId>,
}

#[derive(Debug, PartialEq)]
pub struct Frame {
    pub jpeg: Vec<u8>,
}

/// What an event means for a prompt or a command.
#[derive(Debug)]
pub enum Cue {
    Reply(Reply<String>),
    Touch(Touch),
    Response(UserResponse<String>),
}

impl Handshake {
    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|it| it == capability)
    }
}

impl Message {
    fn of(body: Body) -> Message {
        Message { body, seq: None, clock: None, unknown_fields: 0 }
    }

    /// `robot` is the `deviceId` of the handshake, once there has been one.
    pub fn from_text(text: &str, robot: Option<&str>) -> Message {
        Message::read_text(text, robot).unwrap_or(Message::of(Body::Skipped))
    }

    fn read_text(text: &str, robot: Option<&str>) -> Option<Message> {
        if memchr::memchr2_iter(b',', b':', text.as_bytes()).nth(MAX_VALUES).is_some() {
            return None;
        }
        let mut envelope: Map<String, Value> = serde_json::from_str(text).ok()?;
        let named = envelope.get("deviceId");
        if robot.zip(named).is_some_and(|(robot, named)| named != robot) {
            return None;
        }
        let seq = envelope.get("seq").and_then(Value::as_u64);
        let clock = envelope.get("timestamp").and_then(|it| it.as_str()?.parse().ok());
        let clock = clock.map(jiff::Timestamp::as_millisecond);
        let mut unknown_fields = count_unknown(&envelope, &[ENVELOPE]);
        let body = match envelope.get("type")?.as_str()? {
            "handshake" if text.len() <= MAX_HANDSHAKE => Body::Handshake(typed(&envelope)?),
            "heartbeat" => Body::Heartbeat,
            "error" => {
                let word = |name| envelope.get(name).and_then(Value::as_str).unwrap_or_default();
                Body::Error(format!("{}: {}", word("code"), word("message")))
            }
            "robot.event" => {
                let Value::Object(fields) = envelope.remove("event")? else { return None };
                let kind = fields.get("kind")?;
                let (kind, known) = EVENTS.iter().find(|(known, _)| kind == known)?;
                unknown_fields += count_unknown(&fields, &[known, "kind uptimeMs reason"]);
                let picture = || BASE64_STANDARD.decode(fields.get("dataBase64")?.as_str()?).ok();
                match *kind {
                    "cameraFrame" => Body::Frame(Frame::new(picture()?)?),
                    "image" => Frame::new(picture()?).map_or(Body::RawImage, Body::Frame),
                    _ if text.len() > MAX_TELEMETRY => return None,
                    _ => {
                        let id = envelope.remove("eventId").unwrap_or_default();
                        Body::Event { kind, id, fields }
                    }
                }
            }
            _ => return None,
        };
        Some(Message { body, seq, clock, unknown_fields })
    }

    /// `SCL1`, a kind, a zero, the header's length in two bytes, the header and the JPEG.
    pub fn from_binary(bytes: &[u8], robot: &str) -> Message {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Header {
            device_id: String,
            byte_length: usize,
            seq: Option<u64>,
        }
        let read = || {
            let (length, rest) = bytes.strip_prefix(b"SCL1\x01\x00")?.split_first_chunk()?;
            let (header, jpeg) = rest.split_at_checked(u16::from_be_bytes(*length).into())?;
            let header: Header = serde_json::from_slice(header).ok()?;
            let truthful = header.device_id == robot && header.byte_length == jpeg.len();
            let frame = Frame::new(truthful.then(|| jpeg.to_vec())?)?;
            Some(Message { seq: header.seq, ..Message::of(Body::Frame(frame)) })
        };
        read().unwrap_or(Message::of(Body::Skipped))
    }

    pub fn cue(&self) -> Option<Cue> {
        let Body::Event { kind, fields, .. } = &self.body else { return None };
        match *kind {
            "commandAck" | "commandStatus" => typed(fields).map(Cue::Reply),
            "touch" => typed(fields).map(Cue::Touch),
            "userResponse" => typed(fields).map(Cue::Response),
            _ => None,
        }
    }
}

impl Frame {
    fn new(jpeg: Vec<u8>) -> Option<Frame> {
        jpeg.starts_with(&[0xFF, 0xD8]).then_some(Frame { jpeg })
    }
}

fn typed<T: DeserializeOwned>(fields: &Map<String, Value>) -> Option<T> {
    T::deserialize(fields).ok()
}

fn count_unknown(fields: &Map<String, Value>, known: &[&str]) -> u64 {
    let names = || known.iter().flat_map(|names| names.split(' '));
    fields.keys().filter(|field| !names().any(|name| name == *field || name == "*")).count() as u64
}

#[cfg(test)]
#[path = "message_tests.rs"]
mod tests;
