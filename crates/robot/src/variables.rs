//! StackChan Local's `STACKCHAN_` variables.

use aye_devices::port::Endpoint;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::preferences::{Camera, Preferences, overlay};

const PREFIX: &str = "STACKCHAN_";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Variables {
    pub endpoint: Endpoint,
    pub token: Option<String>,
    /// A patch for the preferences.
    pub(crate) patch: Value,
    /// Those that mean nothing to aye, such as the path of Python.
    pub unused: Vec<String>,
}

impl Variables {
    /// As in StackChan Local, the environment beats the text of a `.env` file.
    pub fn read(env_file: &str) -> Result<Variables, String> {
        let saved = dotenvy::from_read_iter(aye_os::without_mark(env_file).as_bytes());
        // The parser's own message quotes the line, which may hold a key.
        let saved: Vec<_> = saved
            .collect::<Result<_, _>>()
            .map_err(|_| "a line of the file is not NAME=VALUE; quote a value that has spaces")?;
        let set = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Variables::from_pairs(saved.into_iter().chain(set))
    }

    fn from_pairs(pairs: impl Iterator<Item = (String, String)>) -> Result<Variables, String> {
        let mut variables = Variables::default();
        for (name, value) in pairs.filter(|(_, value)| !value.trim().is_empty()) {
            if let Some(short) = name.strip_prefix(PREFIX) {
                variables.take(short, value.trim()).map_err(|why| format!("{name}: {why}"))?;
            }
        }
        Ok(variables)
    }

    fn take(&mut self, name: &str, value: &str) -> Result<(), String> {
        let switch = || match value.to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(true),
            "0" | "false" | "no" | "off" => Ok(false),
            _ => Err(format!("{value} is neither on nor off")),
        };
        let number = || value.parse::<f64>().map_err(|_| format!("{value} is not a number"));
        let port = || value.parse::<u16>().map_err(|_| format!("{value} is not a port"));
        let address = || Endpoint::resolve(value);
        let tracking = |patch: Value| json!({"tracking": patch});
        let control = |patch: Value| tracking(json!({"control": patch}));
        let patch = match name.strip_prefix("FACE_TRACKING_").unwrap_or(name) {
            "LOCAL_HOST" => return address().map(|host| self.endpoint.host = Some(host)),
            "LOCAL_PORT" => return port().map(|port| self.endpoint.port = Some(port)),
            "PAIRING_TOKEN" => {
                self.token = Some(value.to_owned());
                return Ok(());
            }
            "HEARTBEAT_INTERVAL_MS" => json!({"heartbeatMs": number()?}),
            "ADVERTISE_MDNS" => json!({"mdns": switch()?}),
            "PREVIEW_ENABLED" => json!({"openRoutes": switch()?}),
            "PREVIEW_HOST" if address()?.is_loopback() => return Ok(()),
            "PREVIEW_PORT" => json!({"httpPort": port()?}),
            "LOG_LEVEL" => json!({"logLevel": value.to_lowercase()}),
            "FACE_TRACKING" => tracking(json!({"enabled": switch()?})),
            "CAMERA_PRESET" => tracking(json!({"camera": Camera::preset(value)?})),
            "MIRROR_X" => tracking(json!({"mirrorX": switch()?})),
            "SPEED" => tracking(json!({"speed": number()?})),
            "DEADBAND" => control(json!({"deadband": number()?})),
            "INTEGRAL_LIMIT" => control(json!({"integralLimit": number()?})),
            "OUTPUT_LIMIT_DEG" => control(json!({"outputLimitDeg": number()?})),
            "CODEX_COMPLETION_TTS_VOLUME" => json!({"announcer": {"volume": number()?}}),
            other => match other.to_lowercase().split_once('_') {
                Some((axis @ ("yaw" | "pitch"), gain @ ("kp" | "ki" | "kd" | "direction"))) => {
                    control(json!({axis: {gain: number()?}}))
                }
                _ => {
                    self.unused.push(format!("{PREFIX}{name}"));
                    return Ok(());
                }
            },
        };
        Preferences::default().patched(&patch)?;
        overlay(&mut self.patch, &patch);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Variables, String> {
        let pair = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap();
            (format!("{PREFIX}{name}"), value.to_owned())
        };
        Variables::from_pairs(text.split_whitespace().map(pair))
    }

    #[test]
    fn each_variable_reaches_its_preference() {
        let variables = read(
            "LOCAL_HOST=127.0.0.1 LOCAL_PORT=9000 PAIRING_TOKEN=sesame HEARTBEAT_INTERVAL_MS=2000
             ADVERTISE_MDNS=off PREVIEW_ENABLED=0 PREVIEW_HOST=0.0.0.0 PREVIEW_PORT=9001 LOG_LEVEL=WARN
             FACE_TRACKING=Yes FACE_TRACKING_CAMERA_PRESET=accurate FACE_TRACKING_MIRROR_X=1
             FACE_TRACKING_SPEED=420 FACE_TRACKING_DEADBAND=0.9 FACE_TRACKING_YAW_KP=20
             FACE_TRACKING_PITCH_DIRECTION=-1 FACE_TRACKING_INTEGRAL_LIMIT=1
             FACE_TRACKING_OUTPUT_LIMIT_DEG=9 FACE_TRACKING_PYTHON=python3 PROJECT_ROOT=",
        )
        .unwrap();
        assert_eq!(variables.endpoint.port, Some(9000));
        assert_eq!(variables.token.as_deref(), Some("sesame"));
        assert_eq!(variables.unused, ["STACKCHAN_PREVIEW_HOST", "STACKCHAN_FACE_TRACKING_PYTHON"]);
        let expected = json!({
            "heartbeatMs": 2000, "mdns": false, "openRoutes": false, "httpPort": 9001, "logLevel": "warn",
            "announcer": {"enabled": true, "lightEnabled": true, "volume": 80},
            "tracking": {
                "enabled": true, "mirrorX": true, "speed": 420, "camera": {"fps": 6, "quality": 28},
                "control": {
                    "mode": "pid", "deadband": 0.3, "integralLimit": 1.0, "outputLimitDeg": 9.0,
                    "yaw": {"kp": 20.0, "ki": 0.0, "kd": 1.2, "direction": 1},
                    "pitch": {"kp": 8.0, "ki": 0.0, "kd": 0.15, "direction": -1},
                },
            },
        });
        assert_eq!(json!(Preferences::default().patched(&variables.patch).unwrap()), expected);
    }

    #[test]
    fn a_wrong_value_is_named() {
        for pair in ["LOCAL_PORT=eighty", "FACE_TRACKING=maybe", "LOG_LEVEL=loud"] {
            let name = pair.split('=').next().unwrap();
            assert!(read(pair).unwrap_err().starts_with(&format!("{PREFIX}{name}: ")), "{pair}");
        }
    }
}
