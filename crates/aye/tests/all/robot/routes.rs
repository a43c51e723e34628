use aye_testkit::robot::{Build, Robot};
use aye_testkit::{Http, Session, bash};
use serde_json::{Value, json};

use super::{desk, reported};
use crate::sandbox;

const DISPLAY: [&str; 4] =
    ["/api/rgb", "/api/expression", "/api/hardware/move-head", "/api/completion-tts-test"];
const PRIVATE: [(&str, &str); 15] = [
    ("POST", "/api/hardware/camera-stream"),
    ("POST", "/api/hardware/capture-image"),
    ("POST", "/api/raw-preview"),
    ("POST", "/api/tracking"),
    ("GET", "/status"),
    ("GET", "/events"),
    ("GET", "/debug/snapshot"),
    ("GET", "/debug/logs"),
    ("GET", "/debug/log-events"),
    ("GET", "/frame.jpg"),
    ("GET", "/processed-frame.jpg"),
    ("GET", "/face-frame.jpg"),
    ("GET", "/stream.mjpg"),
    ("GET", "/face-stream.mjpg"),
    ("GET", "/page/robot"),
];

fn anything() -> Value {
    json!({"enabled": true, "color": "#102030", "emotion": "love", "yaw": 1, "pitch": 300})
}

#[test]
fn a_script_with_no_token_drives_the_display() {
    let sandbox = sandbox();
    let (paired, api) = desk(&sandbox);
    let (script, robot) = (Http::new(&api.url), &paired.robot);
    let (_, reply) =
        script.post("/api/rgb", json!({"enabled": true, "color": "#ff8000", "brightness": 0.5}));
    assert_eq!(
        (&reply["ok"], &reply["ack"]["status"], &reply["brightness"]),
        (&json!(true), &json!("accepted"), &json!(0.5))
    );
    assert_eq!(robot.state().firmware.light.as_deref(), Some("#804000"));
    script.post("/api/hardware/move-head", json!({"yaw": 1800.0, "pitch": -1200, "speed": 12.4}));
    assert_eq!(robot.state().firmware.head, (1280.0, 30.0));
    script.post(
        "/api/expression",
        json!({"emotion": "love", "durationMs": 1e6, "flash": true, "rgbColor": "#0000ff"}),
    );
    let react = robot.state().firmware.sent("react").pop().unwrap();
    assert_eq!(
        (&react["durationMs"], &react["rgbJson"]["leftRgbColor"]),
        (&json!(10_000), &json!("#0000FF"))
    );
    assert_eq!(script.post("/api/completion-tts", json!({"volume": 250})).1["volume"], 100);
    assert_eq!(script.get("/api/completion-tts")["provider"], "none");

    for (path, wrong) in
        [("/api/rgb", json!({"enabled": true})), ("/api/expression", json!({"emotion": "smug"}))]
    {
        let (status, reply) = script.post(path, wrong);
        assert!(status == 200 && reply["ok"] == false && reply["error"].is_string(), "{reply}");
    }
    let mut broken = script.try_raw("POST", "/api/rgb", "{").unwrap();
    assert_eq!(broken.body_mut().read_to_string().unwrap(), r#"{"error":"bad_request"}"#);
    assert_eq!(broken.status(), 400);
}

#[test]
fn web_pages_and_proxies_need_a_token_and_so_does_everyone_for_the_camera_telemetry_and_log() {
    let sandbox = sandbox();
    sandbox.write_config("[web]\npublic_url = 'https://aye.example.com'");
    let (paired, api) = desk(&sandbox);
    let (script, before) = (Http::new(&api.url), paired.robot.state().firmware.commands.len());
    for (method, path) in PRIVATE {
        assert_eq!(script.send(method, path, &Value::Null).0, 401, "{path}");
    }
    for (name, value) in [
        ("origin", "https://example.com"),
        ("origin", "null"),
        ("origin", api.url.as_str()),
        ("sec-fetch-site", "cross-site"),
        ("host", "rebound.example.com"),
        ("host", "aye.example.com"),
        ("x-forwarded-for", "203.0.113.9"),
    ] {
        for path in DISPLAY {
            let status = script.clone().with_header(name, value).post(path, anything()).0;
            assert!([401, 403].contains(&status), "{path} with {name}: {value}");
        }
    }
    assert_eq!(paired.robot.state().firmware.commands.len(), before);
}

#[test]
fn nothing_repaints_a_prompt() {
    let sandbox = sandbox();
    let (paired, api) = desk(&sandbox);
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    paired.robot.read(0);
    for path in &DISPLAY[..3] {
        assert_eq!(api.post(path, anything()).1["reason"], "the robot is showing a prompt");
    }
    assert_eq!(api.post(DISPLAY[3], anything()).1["error"], "the robot is showing a prompt");
    assert!(paired.robot.state().firmware.is_asking());
    paired.robot.answer(true);
    assert_eq!(hook.decision()["behavior"], "allow");
    assert_eq!(api.post("/api/rgb", anything()).1["ok"], true);
}

#[test]
fn each_of_several_robots_is_addressed_by_name_and_the_first_is_the_default() {
    let sandbox = sandbox();
    let (first, api) = desk(&sandbox);
    let second = Robot::new(Build::Dialog).pair(&sandbox, &["--factory-token", "--name", "shelf"]);
    let turn = |query: &str, yaw| {
        api.post(&format!("/api/hardware/move-head{query}"), json!({"yaw": yaw, "pitch": 300})).1["ok"].take()
    };
    let results = [turn("?deviceId=shelf", 20), turn("", 10), turn("?deviceId=nobody", 30)];
    assert_eq!(results, [true, true, false]);
    assert_eq!([&first, &second].map(|it| it.robot.state().firmware.head.0), [10.0, 20.0]);
    assert_eq!(turn(&format!("?deviceId={}", second.robot.device_id), 40), true);
}

#[test]
fn every_event_of_new_and_old_builds_is_reported_and_the_log_can_be_followed() {
    let sandbox = sandbox();
    let (paired, api) = desk(&sandbox);
    reported(&api, "/devices/0/sensors/hardwareStatus/power/batteryLevel", |it| it == 64);
    let mut state = paired.robot.state();
    state.silent = true;
    for (event, place, value) in [
        (json!({"kind": "nfc", "action": "tagDetected", "uid": "04A1"}), "nfc/uid", json!("04A1")),
        (json!({"kind": "ir", "action": "received", "command": "45"}), "ir/command", json!("45")),
        (json!({"kind": "wakeWord", "text": "hi"}), "wakeWord/text", json!("hi")),
        (json!({"kind": "imu", "motion": "shake"}), "bmi270/motion", json!("shake")),
        (
            json!({"kind": "sensorSnapshot", "power": {"backlight": 5}}),
            "hardwareStatus/power/backlight",
            json!(5),
        ),
        (json!({"kind": "battery", "level": 9}), "hardwareStatus/power/batteryLevel", json!(9)),
        (json!({"kind": "wifi", "rssi": -80}), "hardwareStatus/network/wifi/rssi", json!(-80)),
    ] {
        state.emit(event);
        reported(&api, &format!("/devices/0/sensors/{place}"), |it| *it == value);
    }
    state.silent = false;
    drop(state);

    let mut overviews = api.data("/events");
    assert_eq!(overviews.next().unwrap()["devices"][0]["status"], "online");
    let mut entries = api.data("/debug/log-events?type=command");
    assert_eq!(api.post("/api/hardware/capture-image", json!({})).1["ok"], true);
    assert_eq!(entries.next().unwrap()["message"], "captureImage: done");
    reported(&api, "/devices/0/lastImageAt", Value::is_string);
    let logs = api.get("/debug/logs?search=PAIRED&limit=5")["logs"].take();
    assert_eq!(logs.as_array().unwrap().len(), 1, "{logs}");
    assert_eq!(api.get("/debug/snapshot")["devices"][0]["deviceId"], paired.robot.device_id);
}
