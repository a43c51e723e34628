//! Everything that may be sent to a robot. What would harm stock firmware has no variant here: an
//! `error` message, a mode that starts the power-off timer, or an integer with a fraction.

use std::time::Duration;

use aye_core::Visible;
use aye_robot_protocol::cards::{Dismiss, ShowCard, UpdateCard};
use aye_robot_protocol::command::{
    Feature, MoveHead, Pitch, React, Say, SetMode, SetRgb, ShowConfirm, Speed, Yaw,
};
use aye_robot_protocol::{Color, Ranged};
use serde::{Deserialize, Serialize};

use crate::preferences::{Camera, Control};

/// With these, no message comes near the 512 KiB that the firmware drops without a word.
const MAX_SAID: usize = 500;
const MAX_KEYFRAMES: usize = 256;

pub const WIDTH: u32 = 320;
pub const HEIGHT: u32 = 240;

/// A field that has one value. Under its own name, serde would try to borrow it from the input.
type Fixed = &'static str;

/// The variants that can be deserialized are those that a script or the agent may send.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Command {
    Say(Say<Visible>),
    React(React),
    MoveHead(MoveHead),
    SetRgb(SetRgb),
    SetMode(SetMode),
    PlayAnimation {
        sequence: Vec<Keyframe>,
    },
    #[serde(skip_deserializing)]
    CaptureImage {
        request_id: String,
        format: Fixed,
    },
    #[serde(skip_deserializing)]
    CameraStream {
        enabled: bool,
        #[serde(flatten)]
        camera: Option<Camera>,
        width: u32,
        height: u32,
        format: Fixed,
    },
    #[serde(skip_deserializing)]
    MediaFlowControl {
        stream: Fixed,
        credit_frames: Ranged<0, 12>,
        max_in_flight: Ranged<1, 12>,
    },
    #[serde(skip_deserializing)]
    TrackFace {
        detected: bool,
        #[serde(flatten)]
        aim: Option<Aim>,
    },
    #[serde(skip_deserializing)]
    PlayAudioStart {
        request_id: String,
        format: Fixed,
        mime_type: Fixed,
        sample_rate: u32,
        total_bytes: Ranged<1, 262_144>,
        total_chunks: Ranged<1, 128>,
        volume: Ranged<0, 100>,
    },
    #[serde(skip_deserializing)]
    PlayAudioChunk {
        request_id: String,
        chunk_index: usize,
        data_base64: String,
    },
    #[serde(skip_deserializing)]
    PlayAudioEnd {
        request_id: String,
    },
    #[serde(skip_deserializing)]
    ShowConfirm(ShowConfirm<String>),
    #[serde(skip_deserializing)]
    ShowCard(ShowCard<String>),
    #[serde(skip_deserializing)]
    UpdateCard(UpdateCard<String>),
    #[serde(skip_deserializing)]
    Dismiss(Dismiss<String>),
}

/// Where a face is, from 0 to 1. The loop that turns the head runs on the robot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Aim {
    pub center_x: f32,
    pub center_y: f32,
    pub confidence: f32,
    /// The robot forgets this one whenever it is left out.
    pub speed: Speed,
    pub control: Control,
}

/// The firmware does not carry a part over from the keyframe before, so each is always written.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Keyframe {
    left_eye: Feature,
    right_eye: Feature,
    mouth: Feature,
    yaw_servo: Servo<Yaw>,
    pitch_servo: Servo<Pitch>,
    left_rgb_color: Color,
    right_rgb_color: Color,
    pub duration_ms: Ranged<0, 60_000>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Servo<Angle> {
    angle: Angle,
    #[serde(default = "usual_speed")]
    speed: Speed,
}

/// The pitch at which the robot looks straight ahead.
pub const LEVEL: i32 = 260;

fn usual_speed() -> Speed {
    Ranged::new(400)
}

impl Keyframe {
    pub fn length_of(sequence: &[Keyframe]) -> Duration {
        Duration::from_millis(sequence.iter().map(|it| it.duration_ms.get() as u64).sum())
    }
}

impl Default for Keyframe {
    fn default() -> Keyframe {
        let eye = Feature { weight: Ranged::new(100), ..Feature::default() };
        Keyframe {
            left_eye: eye,
            right_eye: eye,
            mouth: Feature::default(),
            yaw_servo: Servo { angle: Ranged::new(0), speed: usual_speed() },
            pitch_servo: Servo { angle: Ranged::new(LEVEL), speed: usual_speed() },
            left_rgb_color: Color::default(),
            right_rgb_color: Color::default(),
            duration_ms: Ranged::new(300),
        }
    }
}

impl Command {
    pub fn say(text: &str) -> Command {
        Command::Say(Say { text: text.into() })
    }

    pub fn mode(mode: aye_robot_protocol::command::Mode) -> Command {
        Command::SetMode(SetMode { mode })
    }

    pub fn lights(color: Option<Color>) -> Command {
        Command::SetRgb(SetRgb { enabled: color.is_some(), color })
    }

    pub fn look(pitch: i32) -> Command {
        let (yaw, pitch) = (Ranged::new(0), Ranged::new(pitch));
        Command::MoveHead(MoveHead { yaw, pitch, speed: Some(usual_speed()) })
    }

    pub fn capture() -> Command {
        Command::CaptureImage { request_id: aye_hub::random_hex(8), format: "jpeg" }
    }

    pub(crate) fn stream(camera: Option<Camera>) -> Command {
        let enabled = camera.is_some();
        Command::CameraStream { enabled, camera, width: WIDTH, height: HEIGHT, format: "jpeg" }
    }

    pub(crate) fn track(aim: Option<Aim>) -> Command {
        Command::TrackFace { detected: aim.is_some(), aim }
    }

    /// The limits that the types do not hold by themselves.
    pub(crate) fn check(&self) -> Result<(), String> {
        match self {
            Command::Say(say) if say.text.chars().count() > MAX_SAID => {
                Err(format!("a robot says at most {MAX_SAID} characters"))
            }
            Command::PlayAnimation { sequence }
                if !(1..=MAX_KEYFRAMES).contains(&sequence.len()) =>
            {
                Err(format!("an animation has 1 to {MAX_KEYFRAMES} keyframes"))
            }
            Command::SetRgb(SetRgb { enabled: true, color: None }) => {
                Err("lights that are on need a color".to_owned())
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn resent(command: Value) -> Result<String, String> {
        let command: Command = serde_json::from_value(command).map_err(|it| it.to_string())?;
        command.check().map(|()| serde_json::to_string(&command).unwrap())
    }

    #[test]
    fn numbers_go_out_as_integers_within_the_servos_travel() {
        assert_eq!(
            resent(json!({"kind": "moveHead", "yaw": 300.0, "pitch": -5000, "speed": 1e9}))
                .unwrap(),
            r#"{"kind":"moveHead","yaw":300,"pitch":30,"speed":1000}"#
        );
    }

    #[test]
    fn a_keyframe_gets_every_part() {
        let sent =
            resent(json!({"kind": "playAnimation", "sequence": [{"yawServo": {"angle": 9}}]}));
        let sent: Value = serde_json::from_str(&sent.unwrap()).unwrap();
        assert_eq!(sent["sequence"][0].as_object().unwrap().len(), 8);
        assert_eq!(sent["sequence"][0]["yawServo"], json!({"angle": 9, "speed": 400}));
    }

    #[test]
    fn what_would_harm_the_robot_or_fake_a_prompt_cannot_be_asked_for() {
        for command in [
            json!({"kind": "setMode", "mode": "pairing"}),
            json!({"kind": "setMode", "mode": "error"}),
            json!({"kind": "setMode", "mode": "connecting"}),
            json!({"kind": "showConfirm", "requestId": "1", "title": "", "message": "", "timeoutMs": 1}),
            json!({"kind": "captureImage", "requestId": "1"}),
            json!({"kind": "say", "text": "x".repeat(501)}),
            json!({"kind": "playAnimation", "sequence": vec![json!({}); 257]}),
        ] {
            assert!(resent(command.clone()).is_err(), "{command}");
        }
    }
}
