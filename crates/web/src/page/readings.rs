//! What a robot's hardware reports: a panel for each main module, and a table for the rest.

use axum::Json;
use axum::extract::{Query, State};
use aye_core::Visible;
use aye_robot::Telemetry;
use aye_robot::journal::{Filter, Level};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::language::Language;
use crate::Web;
use crate::access::Paired;
use crate::robot::Which;

const LOG_LINES: usize = 30;
const MAX_VALUE: usize = 80;
const MAX_OTHERS: usize = 200;
/// These say when, not what.
const UNSHOWN: [&str; 5] = ["kind", "eventId", "updatedAt", "receivedAt", "uptimeMs"];

/// Its label in each language, its place among the sensors, and its unit.
type Reading = (&'static str, &'static str, &'static str, &'static str);

const PANELS: [(&str, &str, &[Reading]); 5] = [
    (
        "Power",
        "电源",
        &[
            ("Battery", "电量", "/hardwareStatus/power/batteryLevel", "%"),
            ("Charging", "充电中", "/hardwareStatus/power/charging", ""),
            ("Voltage", "电压", "/hardwareStatus/peripherals/powerMonitor/busVoltage", " V"),
            ("Current", "电流", "/hardwareStatus/peripherals/powerMonitor/current", " A"),
            ("Backlight", "背光", "/hardwareStatus/power/backlight", "%"),
            ("Servos powered", "舵机供电", "/hardwareStatus/motion/servos/power", ""),
        ],
    ),
    (
        "Touch",
        "触摸",
        &[
            ("Surface", "位置", "/touch/surface", ""),
            ("Gesture", "手势", "/touch/gesture", ""),
            ("X", "X", "/touch/x", ""),
            ("Y", "Y", "/touch/y", ""),
            ("Head sensor", "头部传感器", "/hardwareStatus/peripherals/headTouch/available", ""),
        ],
    ),
    (
        "IMU",
        "惯性传感器",
        &[
            ("Motion", "动作", "/bmi270/motion", ""),
            ("Pitch", "俯仰", "/bmi270/attitude/pitchDeg", "°"),
            ("Roll", "横滚", "/bmi270/attitude/rollDeg", "°"),
            ("Yaw", "偏航", "/bmi270/attitude/yawDeg", "°"),
            ("Acceleration X", "加速度 X", "/bmi270/x", ""),
            ("Acceleration Y", "加速度 Y", "/bmi270/y", ""),
            ("Acceleration Z", "加速度 Z", "/bmi270/z", ""),
        ],
    ),
    (
        "Audio",
        "音频",
        &[
            ("Volume", "音量", "/hardwareStatus/power/speakerVolume", "%"),
            ("Last clip", "上一段声音", "/playback/state", ""),
            ("Microphone", "麦克风", "/hardwareStatus/peripherals/mic/available", ""),
        ],
    ),
    (
        "Network",
        "网络",
        &[
            ("Wi-Fi", "Wi-Fi", "/hardwareStatus/network/wifi/ssid", ""),
            ("Signal", "信号", "/hardwareStatus/network/wifi/rssi", " dBm"),
            ("State", "状态", "/hardwareStatus/network/wifi/status", ""),
            ("Bluetooth", "蓝牙", "/hardwareStatus/network/ble/connected", ""),
        ],
    ),
];

/// The HTML for each of the console's live parts, by id, and the state of its two switches.
pub(super) async fn readings(
    State(web): State<Web>,
    _: Paired,
    language: Language,
    which: Which,
    Query(filter): Query<Filter>,
) -> Json<Value> {
    let robots = &web.0.robots;
    let telemetry = robots.robot(which.get()).ok().map(|robot| robot.telemetry());
    let log = Filter { limit: Some(LOG_LINES), ..filter }.apply(&robots.journal().borrow());
    let log = html! {
        @for entry in log.iter().rev() {
            li.trouble[entry.level >= Level::Warn] {
                time data-at=(entry.time.as_millisecond()) {} span { (entry.message) }
            }
        }
    };
    let state = html! {
        span.line data-state=(if telemetry.is_some() { "working" } else { "gone" }) {
            span.state {
                @if telemetry.is_some() { (language.pick("Connected", "已连接")) }
                @else { (language.pick("Not connected", "未连接")) }
            }
        }
    };
    let panels =
        telemetry.as_ref().map(|telemetry| panels(telemetry, language)).unwrap_or_default();
    Json(json!({
        "html": {"robot-state": state.0, "robot-readings": panels.0, "robot-log": log.0},
        "switches": {
            "api/raw-preview": telemetry.is_some_and(|it| it.preview.is_some()),
            "api/tracking": robots.preferences().tracking.enabled,
        },
    }))
}

fn panels(telemetry: &Telemetry, language: Language) -> Markup {
    let sensors = json!(telemetry.sensors);
    let mut others = Vec::new();
    flatten("", &sensors, &mut others);
    let in_panel = |path: &str| PANELS.iter().flat_map(|it| it.2).any(|it| it.2 == path);
    others.retain(|(path, _)| !in_panel(path) && !path.starts_with("/command"));
    others.truncate(MAX_OTHERS);
    let counters = telemetry.counters;
    let link = [
        ("Address", "地址", json!(telemetry.address)),
        ("Firmware", "固件", json!(telemetry.firmware_version)),
        ("Messages", "消息数", json!(counters.messages)),
        ("Frames", "帧数", json!(counters.frames)),
        ("Skipped", "已跳过", json!(counters.skipped)),
        ("Unknown fields", "未知字段", json!(counters.unknown_fields)),
    ];
    html! {
        div.modules {
            @for (english, chinese, readings) in PANELS {
                section.panel data-module=(english) {
                    h2 { (language.pick(english, chinese)) }
                    dl {
                        @for &(english, chinese, path, unit) in readings {
                            dt { (language.pick(english, chinese)) }
                            dd { @if let Some(value) = sensors.pointer(path) { (shown(value, language)) (unit) } @else { "–" } }
                        }
                    }
                }
            }
            section.panel data-module="Link" {
                h2 { (language.pick("Link", "连接")) }
                dl { @for (english, chinese, value) in &link { dt { (language.pick(english, chinese)) } dd { (shown(value, language)) } } }
            }
        }
        section.panel.others {
            h2 { (language.pick("Other readings", "其他读数")) }
            dl { @for (path, value) in &others { div { dt { (label(path)) } dd { (shown(value, language)) } } } }
        }
    }
}

fn flatten<'a>(path: &str, value: &'a Value, leaves: &mut Vec<(String, &'a Value)>) {
    let Value::Object(fields) = value else { return leaves.push((path.to_owned(), value)) };
    for (name, value) in fields.iter().filter(|(name, _)| !UNSHOWN.contains(&name.as_str())) {
        flatten(&format!("{path}/{name}"), value, leaves);
    }
}

fn label(path: &str) -> Visible {
    let path = path.trim_start_matches("/hardwareStatus").trim_start_matches("/peripherals");
    Visible::line(&path.replace('/', " "), MAX_VALUE)
}

fn shown(value: &Value, language: Language) -> Visible {
    match value {
        Value::Bool(true) => language.pick("yes", "是").into(),
        Value::Bool(false) => language.pick("no", "否").into(),
        Value::String(text) => Visible::line(text, MAX_VALUE),
        Value::Number(number) if number.is_f64() => {
            format!("{:.2}", number.as_f64().unwrap_or_default()).into()
        }
        other => Visible::line(&other.to_string(), MAX_VALUE),
    }
}
