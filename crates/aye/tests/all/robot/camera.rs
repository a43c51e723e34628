use std::io::Read;

use aye_testkit::{Session, bash, wait_until};
use serde_json::{Value, json};

use super::{desk, reported};
use crate::sandbox;

/// The robot's dead band is 0.08 of the picture, which is about five degrees.
const CLOSE: f64 = 70.0;

#[test]
fn tracking_closes_the_loop_on_a_moving_face_yields_to_a_prompt_and_lets_go() {
    let sandbox = sandbox();
    let (paired, api) = desk(&sandbox);
    let robot = &paired.robot;
    robot.state().face = Some((150.0, 300.0));
    assert_eq!(robot.state().firmware.stream, None, "it is off by default");
    assert_eq!(api.post("/api/tracking", json!({"enabled": true})).1["status"]["enabled"], true);
    // The last places are out of the first view, so only a head that follows can find them.
    for face in [(150.0, 300.0), (280.0, 380.0), (410.0, 440.0), (540.0, 370.0)] {
        robot.state().face = Some(face);
        robot.wait_until("the head to turn", |it| {
            (it.head.0 - face.0).abs() < CLOSE && (it.head.1 - face.1).abs() < CLOSE
        });
    }
    let faces = reported(&api, "/faces", |faces| faces[0]["width"].is_number());
    assert_eq!(faces.as_array().unwrap().len(), 1);

    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    robot.read(0);
    let state = robot.state();
    assert_eq!((state.firmware.stream, state.firmware.head_reserved), (None, None));
    drop(state);
    robot.answer(true);
    assert_eq!(hook.decision()["behavior"], "allow");
    robot.wait_until("tracking again", |it| it.head_reserved.is_some());

    robot.state().face = None;
    robot.wait_until("the head to be freed", |it| it.head_reserved.is_none());
    api.post("/api/tracking", json!({"enabled": false}));
    robot.wait_until("the camera to stop", |it| it.stream.is_none());
    assert_eq!(api.send("GET", "/frame.jpg", &Value::Null).0, 404);
    for file in std::fs::read_dir(sandbox.data()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!bytes.windows(4).any(|it| it == b"JFIF"), "a frame was stored");
    }
}

#[test]
fn a_preview_flows_on_credit_as_single_frames_and_as_a_movie() {
    let sandbox = sandbox();
    let (paired, api) = desk(&sandbox);
    let (_, reply) =
        api.post("/api/raw-preview", json!({"enabled": true, "fps": 30, "quality": 20}));
    assert_eq!(reply["ok"], true, "{reply}");
    paired.robot.wait_until("the camera", |it| it.stream == Some((15, 20)));
    wait_until("a frame", || api.try_raw("GET", "/frame.jpg", "").unwrap().status() == 200);
    let frame = api.try_raw("GET", "/frame.jpg", "").unwrap().body_mut().read_to_vec().unwrap();
    assert!(frame.starts_with(b"\xFF\xD8") && frame.ends_with(b"\xFF\xD9"));

    let head = format!(
        "--stackchanframe\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n",
        frame.len()
    );
    let expected = [head.as_bytes(), &frame, b"\r\n"].concat().repeat(6);
    let mut movie = vec![0; expected.len()];
    let response = api.try_raw("GET", "/stream.mjpg", "").unwrap();
    response.into_body().into_reader().read_exact(&mut movie).unwrap();
    assert!(movie == expected);
    api.post("/api/hardware/camera-stream", json!({"enabled": false}));
    paired.robot.wait_until("the camera to stop", |it| it.stream.is_none());
}
