//! Each tool's name, arguments, and the request that it stands for.

use anyhow::Context;
use aye_daemon::Request;
use aye_robot::Tool as RobotTool;
use rmcp::model::ToolAnnotations;
use serde_json::{Value, json};

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    pub uses_camera: bool,
    /// The JSON Schema of each argument, and the names of those that are required.
    arguments: fn() -> Value,
    required: &'static [&'static str],
    pub request: fn(Value) -> anyhow::Result<Request>,
}

const PLAIN: Tool = Tool {
    name: "",
    description: "",
    uses_camera: false,
    arguments: || json!({}),
    required: &[],
    request: |_| Ok(Request::Overview),
};

pub static TOOLS: &[Tool] = &[
    Tool {
        name: "aye_status",
        description: "Whether the user is at the desk or away, how many devices can reach them, and how each Claude Code session is doing.",
        ..PLAIN
    },
    Tool {
        name: "aye_notify",
        description: "Sends the user a short message on their phone and other devices. It gets no reply. Use it for what they asked to be told of, since aye reports prompts and failures by itself.",
        arguments: || json!({"message": {"type": "string", "maxLength": 1000}}),
        required: &["message"],
        request: |arguments| {
            let text =
                arguments["message"].as_str().context("the message must be text")?.to_owned();
            let folder = std::env::current_dir()?;
            let from = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            Ok(Request::Tell { from, text })
        },
        ..PLAIN
    },
    Tool {
        name: "stackchan_status",
        description: "The desk robots, with their latest sensor readings.",
        request: |arguments| robot(&arguments, RobotTool::Status),
        ..PLAIN
    },
    Tool {
        name: "stackchan_say",
        description: "Shows text in the robot's speech bubble for six seconds, without sound. About 28 Latin characters show at once.",
        arguments: || json!({"text": {"type": "string", "maxLength": 500}}),
        required: &["text"],
        request: |arguments| command("say", arguments),
        ..PLAIN
    },
    Tool {
        name: "stackchan_react",
        description: "Plays an emotion with the robot's face, lights and head.",
        arguments: || {
            let emotions =
                "neutral happy laughing love sad crying angry thinking surprised sleepy doubtful";
            json!({
                "emotion": {"type": "string", "enum": Vec::from_iter(emotions.split(' '))},
                "durationMs": number(100, 10_000),
                "avatarJson": object(json!({"leftEye": feature(), "rightEye": feature(), "mouth": feature()})),
                "rgbJson": object(json!({"leftRgbColor": color(), "rightRgbColor": color()})),
            })
        },
        required: &["emotion"],
        request: |arguments| command("react", arguments),
        ..PLAIN
    },
    Tool {
        name: "stackchan_move_head",
        description: "Turns the robot's head, in degrees. Yaw 0 and pitch 26 look straight ahead.",
        arguments: || json!({"yaw": number(-128, 128), "pitch": number(3, 87), "speed": number(0, 1000)}),
        required: &["yaw", "pitch"],
        request: |mut arguments| {
            for axis in ["yaw", "pitch"] {
                arguments[axis] = json!(arguments[axis].as_f64().map(|degrees| degrees * 10.0));
            }
            command("moveHead", arguments)
        },
        ..PLAIN
    },
    Tool {
        name: "stackchan_play_animation",
        description: "Plays keyframes once. Servo angles are in tenths of a degree, and a part that is left out is at rest.",
        arguments: || {
            let servo = |least, most| {
                object(json!({"angle": number(least, most), "speed": number(0, 1000)}))
            };
            let keyframe = object(json!({
                "leftEye": feature(), "rightEye": feature(), "mouth": feature(),
                "yawServo": servo(-1280, 1280), "pitchServo": servo(30, 870),
                "leftRgbColor": color(), "rightRgbColor": color(), "durationMs": number(0, 60_000),
            }));
            json!({"sequence": {"type": "array", "items": keyframe, "minItems": 1, "maxItems": 256}})
        },
        required: &["sequence"],
        request: |arguments| command("playAnimation", arguments),
        ..PLAIN
    },
    Tool {
        name: "stackchan_set_mode",
        description: "Sets the robot's mode, which resets its face and lights.",
        arguments: || json!({"mode": {"type": "string", "enum": ["idle", "listening", "thinking", "speaking", "sleeping"]}}),
        required: &["mode"],
        request: |arguments| command("setMode", arguments),
        ..PLAIN
    },
    Tool {
        name: "stackchan_capture_image",
        description: "Takes a picture with the robot's camera.",
        uses_camera: true,
        request: |arguments| robot(&arguments, RobotTool::Picture),
        ..PLAIN
    },
    Tool {
        name: "stackchan_face_tracking",
        description: "Turns face tracking on or off, or tunes it. With no arguments, reports on it.",
        uses_camera: true,
        arguments: || {
            let gains =
                object(json!({"kp": number(0, 150), "ki": number(0, 50), "kd": number(0, 80)}));
            let control = object(json!({
                "deadband": {"type": "number", "minimum": 0, "maximum": 0.3}, "yaw": gains, "pitch": gains,
                "integralLimit": number(0, 2), "outputLimitDeg": number(1, 45),
            }));
            json!({"enabled": {"type": "boolean"}, "control": object(json!({"speed": number(0, 1000), "control": control}))})
        },
        request: |arguments| robot(&arguments, RobotTool::Tracking(arguments.clone())),
        ..PLAIN
    },
];

impl Tool {
    pub fn listing(&self) -> rmcp::model::Tool {
        let mut arguments = (self.arguments)();
        if self.name.starts_with("stackchan_") {
            arguments["deviceId"] =
                json!({"type": "string", "description": "Which robot, if there are several"});
        }
        let schema = json!({"type": "object", "properties": arguments, "required": self.required});
        let only_reads = self.name.ends_with("_status");
        rmcp::model::Tool::new(self.name, self.description, rmcp::model::object(schema))
            .annotate(ToolAnnotations::new().read_only(only_reads).destructive(false))
    }
}

fn robot(arguments: &Value, tool: RobotTool) -> anyhow::Result<Request> {
    Ok(Request::Robot { which: arguments["deviceId"].as_str().map(str::to_owned), tool })
}

fn command(kind: &str, mut arguments: Value) -> anyhow::Result<Request> {
    arguments["kind"] = kind.into();
    robot(&arguments, RobotTool::Command(serde_json::from_value(arguments.clone())?))
}

fn number(least: i32, most: i32) -> Value {
    json!({"type": "number", "minimum": least, "maximum": most})
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn color() -> Value {
    json!({"type": "string", "pattern": "^#[0-9A-Fa-f]{6}$"})
}

fn feature() -> Value {
    let place = number(-100, 100);
    object(
        json!({"x": place, "y": place, "size": place, "rotation": number(-1800, 1800), "weight": number(0, 100)}),
    )
}
