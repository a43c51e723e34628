//! What the daemon tells a robot: the fields of a `robot.command`'s `command`, beside its `kind`.

use serde::{Deserialize, Serialize};

use crate::{Color, Ranged};

/// Tenths of a degree, within the servos' travel.
pub type Yaw = Ranged<-1280, 1280>;
pub type Pitch = Ranged<30, 870>;
pub type Speed = Ranged<0, 1000>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Say<S> {
    pub text: S,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct React {
    pub emotion: Emotion,
    #[serde(default = "React::usual_duration")]
    pub duration_ms: Ranged<100, 10_000>,
    /// Replaces the emotion's preset, and stays until something else changes the face.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub avatar_json: Option<Avatar>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rgb_json: Option<Lights>,
}

impl React {
    pub fn new(emotion: Emotion, duration_ms: i32) -> React {
        React { emotion, duration_ms: Ranged::new(duration_ms), avatar_json: None, rgb_json: None }
    }

    fn usual_duration() -> Ranged<100, 10_000> {
        Ranged::new(2000)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Emotion {
    Neutral,
    Happy,
    Laughing,
    Love,
    Sad,
    Crying,
    Angry,
    Thinking,
    Surprised,
    Sleepy,
    Doubtful,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Avatar {
    pub left_eye: Feature,
    pub right_eye: Feature,
    pub mouth: Feature,
}

/// An eye or the mouth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feature {
    pub x: Ranged<-100, 100>,
    pub y: Ranged<-100, 100>,
    pub size: Ranged<-100, 100>,
    pub rotation: Ranged<-1800, 1800>,
    /// How far it is open.
    pub weight: Ranged<0, 100>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lights {
    pub left_rgb_color: Color,
    pub right_rgb_color: Color,
    /// Seconds of fading.
    pub left_rgb_duration: f32,
    pub right_rgb_duration: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MoveHead {
    pub yaw: Yaw,
    pub pitch: Pitch,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speed: Option<Speed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetRgb {
    pub enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<Color>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetMode {
    pub mode: Mode,
}

/// Stock firmware also has `pairing`, `connecting` and `error`. Each starts its power-off timer, so
/// they cannot be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Idle,
    Listening,
    Thinking,
    Speaking,
    Sleeping,
}

/// A modal dialog, answered with an [`crate::event::UserResponse`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShowConfirm<S> {
    /// Fresh and random for each showing.
    pub request_id: S,
    pub title: S,
    pub message: S,
    pub timeout_ms: u32,
}
