//! How the robots are doing, in the shapes that StackChan Local's scripts expect.

use aye_core::lock;
use serde_json::{Value, json};

use crate::Robots;
use crate::telemetry::Telemetry;

impl Robots {
    /// The connected ones, then the paired ones that are not.
    pub fn devices(&self) -> Vec<Telemetry> {
        let connected = lock(&self.0.connected).clone();
        let mut absent = self.pins();
        absent.retain(|pin| !connected.contains_key(&(pin.robot.clone(), pin.address)));
        let absent = absent.into_iter().map(|pin| Telemetry {
            id: Some(pin.device),
            device_id: pin.robot,
            address: pin.address.to_string(),
            status: "offline",
            ..Telemetry::default()
        });
        let mut keyed = self.keys();
        keyed.retain(|it| !connected.keys().any(|(robot, _)| *robot == it.robot));
        let keyed = keyed.into_iter().map(|it| Telemetry {
            id: Some(it.device),
            device_id: it.robot,
            status: "offline",
            ..Telemetry::default()
        });
        connected.values().map(|robot| robot.telemetry()).chain(absent).chain(keyed).collect()
    }

    pub fn tracking_status(&self, which: Option<&str>) -> Value {
        let tracking = self.preferences().tracking;
        let telemetry = self.robot(which).ok().map(|robot| robot.telemetry()).unwrap_or_default();
        json!({
            "enabled": tracking.enabled,
            "fps": tracking.camera.fps,
            "mirrorX": tracking.mirror_x,
            "control": {"speed": tracking.speed, "camera": tracking.camera, "control": tracking.control},
            "rawPreview": {"enabled": telemetry.preview.is_some(), "camera": telemetry.preview},
            "framesReceived": telemetry.counters.frames,
            "framesSearched": telemetry.counters.frames_searched,
            "target": telemetry.target,
        })
    }

    pub fn announcer_status(&self) -> Value {
        let announcer = self.preferences().announcer;
        let speaks = self.0.config.speech.is_some();
        let unnamed = (!speaks).then(|| "name a command as robot.speech in config.toml".to_owned());
        json!({
            "enabled": announcer.enabled,
            "lightEnabled": announcer.light_enabled,
            "volume": announcer.volume,
            "provider": if speaks { "command" } else { "none" },
            "configuredVoice": null,
            "activeVoice": null,
            "cloudEnabled": false,
            "cloudConfigured": false,
            "reason": unnamed.or(lock(&self.0.speech_problem).clone()),
        })
    }

    /// All of it, without any pixels.
    pub fn overview(&self, which: Option<&str>) -> Value {
        let robot = self.robot(which).ok();
        let sight = robot.as_ref().and_then(|robot| robot.sights().borrow().clone());
        let frame = robot.and_then(|robot| robot.frames().borrow().clone());
        let status = self.tracking_status(which);
        json!({
            "target": status["target"],
            "status": status,
            "faces": sight.as_ref().map_or(&[][..], |sight| &sight.faces),
            "frame": frame.map(|it| json!({"mimeType": "image/jpeg", "byteLength": it.jpeg.len()})),
            "devices": self.devices(),
            "completionTts": self.announcer_status(),
        })
    }

    /// For `aye status`.
    pub fn problems(&self) -> Vec<String> {
        self.strays().into_iter().chain(lock(&self.0.speech_problem).clone()).collect()
    }
}
