use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

const ROBOT: &str = "02:00:00:00:00:07";
const JPEG: &[u8] = b"\xFF\xD8picture";

fn binary(header: &Value, jpeg: &[u8]) -> Vec<u8> {
    let header = header.to_string();
    [b"SCL1\x01\x00", &(header.len() as u16).to_be_bytes()[..], header.as_bytes(), jpeg].concat()
}

fn frame() -> Vec<u8> {
    binary(&json!({"deviceId": ROBOT, "byteLength": JPEG.len(), "seq": 9, "novel": 1}), JPEG)
}

fn event(event: Value) -> Message {
    let message = json!({"type": "robot.event", "deviceId": ROBOT, "event": event});
    Message::from_text(&message.to_string(), Some(ROBOT))
}

#[test]
fn a_frame_comes_as_binary_or_as_json() {
    let data = BASE64_STANDARD.encode(JPEG);
    for message in [
        Message::from_binary(&frame(), ROBOT),
        event(json!({"kind": "cameraFrame", "dataBase64": data})),
        event(json!({"kind": "image", "dataBase64": data})),
    ] {
        assert!(matches!(message.body, Body::Frame(frame) if frame.jpeg == JPEG));
    }
    let raw = event(json!({"kind": "image", "mimeType": "image/jpeg", "dataBase64": "gICA"}));
    assert!(matches!(raw.body, Body::RawImage));
}

#[test]
fn a_truncated_or_lying_frame_is_skipped() {
    let whole = frame();
    let mut other_kind = whole.clone();
    other_kind[4] = 2;
    let lies = [
        binary(&json!({"deviceId": ROBOT, "byteLength": 1 << 30}), JPEG),
        binary(&json!({"deviceId": "another", "byteLength": JPEG.len()}), JPEG),
        binary(&json!({"deviceId": ROBOT, "byteLength": 4}), b"GIF8"),
        other_kind,
    ];
    let cuts = (0..whole.len()).map(|length| whole[..length].to_vec());
    for bytes in cuts.chain(lies) {
        assert!(matches!(Message::from_binary(&bytes, ROBOT).body, Body::Skipped), "{bytes:?}");
    }
}

#[test]
fn what_is_unknown_is_counted_and_the_rest_is_read() {
    let touch = event(json!({"kind": "touch", "surface": "head", "gesture": "press", "force": 3}));
    assert_eq!(touch.unknown_fields, 1);
    assert!(matches!(touch.cue(), Some(Cue::Touch(_))));
    assert!(matches!(event(json!({"kind": "smell"})).body, Body::Skipped));
}

#[test]
fn another_robots_event_and_a_swarm_of_values_are_skipped() {
    let foreign = json!({"type": "heartbeat", "deviceId": "another"}).to_string();
    assert!(matches!(Message::from_text(&foreign, Some(ROBOT)).body, Body::Skipped));
    assert!(matches!(event(json!({"kind": "nfc", "uid": vec![0; 3000]})).body, Body::Skipped));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::with_cases(2000) })]

    #[test]
    fn a_damaged_frame_yields_its_own_tail_or_nothing(
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = frame();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        match Message::from_binary(&bytes, ROBOT).body {
            Body::Frame(frame) => prop_assert!(frame.jpeg.len() == JPEG.len() && bytes.ends_with(&frame.jpeg)),
            body => prop_assert!(matches!(body, Body::Skipped)),
        }
    }
}
