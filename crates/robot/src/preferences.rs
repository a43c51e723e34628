//! What the console, the routes and StackChan Local's variables can change. All of it is stored.

use aye_robot_protocol::Ranged;
use aye_robot_protocol::command::Speed;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::journal::Level;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Preferences {
    pub heartbeat_ms: Ranged<1000, 60_000>,
    pub mdns: bool,
    /// Whether StackChan Local's HTTP routes take requests with no token.
    pub open_routes: bool,
    /// A second loopback port for them.
    pub http_port: Option<u16>,
    pub log_level: Level,
    pub tracking: Tracking,
    pub announcer: Announcer,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tracking {
    pub enabled: bool,
    pub mirror_x: bool,
    pub speed: Speed,
    pub camera: Camera,
    pub control: Control,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Camera {
    pub fps: Ranged<1, 15>,
    pub quality: Ranged<1, 100>,
}

/// The gains of the robot's own loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Control {
    mode: Loop,
    pub deadband: f64,
    pub yaw: Gains,
    pub pitch: Gains,
    pub integral_limit: f64,
    pub output_limit_deg: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Loop {
    Pid,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gains {
    pub kp: f64,
    pub ki: f64,
    pub kd: f64,
    pub direction: Ranged<-1, 1>,
}

/// What the robot does when a session finishes. The volume is the chime's too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Announcer {
    pub enabled: bool,
    pub light_enabled: bool,
    pub volume: Ranged<0, 100>,
}

impl Default for Preferences {
    fn default() -> Preferences {
        Preferences {
            heartbeat_ms: Ranged::new(15_000),
            mdns: true,
            open_routes: true,
            http_port: None,
            log_level: Level::Info,
            tracking: Tracking::default(),
            announcer: Announcer::default(),
        }
    }
}

impl Default for Tracking {
    fn default() -> Tracking {
        let gains = |kp, kd| Gains { kp, ki: 0.0, kd, direction: Ranged::new(1) };
        Tracking {
            enabled: false,
            mirror_x: false,
            speed: Ranged::new(300),
            camera: Camera::default(),
            control: Control {
                mode: Loop::Pid,
                deadband: 0.08,
                yaw: gains(36.0, 1.2),
                pitch: gains(8.0, 0.15),
                integral_limit: 0.35,
                output_limit_deg: 4.0,
            },
        }
    }
}

impl Default for Announcer {
    fn default() -> Announcer {
        Announcer { enabled: true, light_enabled: true, volume: Ranged::new(80) }
    }
}

impl Default for Camera {
    fn default() -> Camera {
        Camera::new(15, 18)
    }
}

impl Camera {
    fn new(fps: i32, quality: i32) -> Camera {
        Camera { fps: Ranged::new(fps), quality: Ranged::new(quality) }
    }

    /// For a single picture, which is worth more bytes.
    pub(crate) fn still() -> Camera {
        Camera::new(4, 35)
    }

    pub(crate) fn preset(name: &str) -> Result<Camera, String> {
        match name {
            "fast" => Ok(Camera::default()),
            "accurate" => Ok(Camera::new(6, 28)),
            "debug" => Ok(Camera::new(2, 35)),
            _ => Err("a camera preset is fast, accurate or debug".to_owned()),
        }
    }
}

impl Preferences {
    /// With the values that `patch` has, at any depth, each brought within its range.
    pub(crate) fn patched(&self, patch: &Value) -> Result<Preferences, String> {
        let mut whole = serde_json::to_value(self).expect("preferences are plain data");
        overlay(&mut whole, patch);
        let mut patched = Preferences::deserialize(whole).map_err(|error| error.to_string())?;
        let control = &mut patched.tracking.control;
        control.deadband = control.deadband.clamp(0.0, 0.3);
        control.integral_limit = control.integral_limit.clamp(0.0, 2.0);
        control.output_limit_deg = control.output_limit_deg.clamp(1.0, 45.0);
        for Gains { kp, ki, kd, direction } in [&mut control.yaw, &mut control.pitch] {
            (*kp, *ki, *kd) = (kp.clamp(0.0, 150.0), ki.clamp(0.0, 50.0), kd.clamp(0.0, 80.0));
            *direction = Ranged::new(if direction.get() < 0 { -1 } else { 1 });
        }
        Ok(patched)
    }
}

/// A null changes nothing.
pub(crate) fn overlay(whole: &mut Value, patch: &Value) {
    match (whole, patch) {
        (Value::Object(whole), Value::Object(patch)) => {
            for (key, value) in patch.iter().filter(|(_, value)| !value.is_null()) {
                overlay(whole.entry(key).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (whole, patch) => *whole = patch.clone(),
    }
}

/// The patch for StackChan Local's `{enabled, control: {speed, cameraPreset, camera, control}}`.
pub fn tracking_patch(request: &Value) -> Result<Value, String> {
    let control = &request["control"];
    let preset = control["cameraPreset"].as_str().map(Camera::preset).transpose()?;
    let mut camera = serde_json::json!(preset);
    overlay(&mut camera, &control["camera"]);
    Ok(serde_json::json!({"tracking": {
        "enabled": request["enabled"],
        "speed": control["speed"],
        "mirrorX": control["mirrorX"],
        "camera": camera,
        "control": control["control"],
    }}))
}
