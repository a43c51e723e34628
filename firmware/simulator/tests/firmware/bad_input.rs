use std::net::Ipv4Addr;

use aye_firmware_services::MAX_MESSAGE;
use aye_simulator::Model;
use fastrand::Rng;
use serde_json::json;

use crate::desk::{BINARY, Desk, card, envelope, settings};
use crate::link::mdns_reply;

#[test]
fn a_message_at_the_limit_is_shown_whole_and_a_longer_one_ends_the_link() {
    let mut desk = Desk::linked(Model::Buttons);
    let text = "x".repeat(MAX_MESSAGE - envelope(card("", json!({}))).len());
    assert_eq!(desk.command(card(&text, json!({}))), "accepted");
    assert!(desk.firmware.dialog().unwrap().1.contains(&text));
    assert_eq!(desk.command(card(&(text + "x"), json!({}))), json!(null));
    assert_eq!((desk.firmware.dialog(), desk.air.connected), (None, false));
}

#[test]
fn a_frame_that_lies_or_is_in_pieces_ends_the_link() {
    let mut desk = Desk::paired(Model::Buttons, "en");
    let endless = [[BINARY, 127].as_slice(), &[0xFF; 8]].concat();
    for bytes in [
        &endless[..],
        &[0x02, 0],
        &[0x80, 0],
        &[0xC2, 0],
        &[0x89, 126, 1, 0],
        &[BINARY, 0],
        &[BINARY, 0x80, 0, 0, 0, 0],
    ] {
        desk.link();
        desk.air.to_robot.extend(bytes);
        desk.wait(20);
        assert!(!desk.air.connected, "{bytes:?}");
    }
}

#[test]
fn a_server_that_is_no_websocket_is_left() {
    for reply in [&b"HTTP/1.1 404 Not Found\r\n\r\n"[..], &[b'x'; 50_000]] {
        let mut desk = Desk::paired(Model::Buttons, "en");
        desk.air.to_robot.extend(reply);
        desk.wait(20);
        assert_eq!((desk.air.calls.len(), desk.air.connected), (1, false));
    }
}

#[test]
fn wrong_commands_are_rejected_and_the_link_stays() {
    let mut desk = Desk::linked(Model::Buttons);
    for command in [
        json!({"kind": "cameraStream", "enabled": true}),
        json!({"kind": "setMode", "mode": "pairing"}),
        json!({"kind": "moveHead", "yaw": "left"}),
        card("make", json!({"requestId": "x".repeat(65)})),
        card("make", json!({"canConfirm": null})),
        card("make", json!({"timeoutMs": -1})),
    ] {
        assert_eq!(desk.command(command.clone()), "rejected", "{command}");
    }
    let half_a_character =
        String::from_utf8(envelope(card("a?", json!({})))).unwrap().replace('?', "\\ud83d");
    desk.send(half_a_character.as_bytes());
    assert_eq!(desk.command(json!({"kind": "say", "text": "hi", "new": [{"a": 1}]})), "accepted");
    assert_eq!(desk.firmware.dialog(), None);
}

/// A parser that followed this nesting would need far more than this thread has.
#[test]
fn deep_nesting_takes_no_stack() {
    let mut desk = Desk::linked(Model::Buttons);
    desk.board.display_works = false;
    let test = move || {
        for start in [
            "",
            r#"{"a":"#,
            r#"{"a":1","b":"#,
            r#"{"a":[1[","#,
            r#"{"a":[:","#,
            r#"{"a":"\\","b":"#,
        ] {
            desk.send(format!("{start}{}", "[".repeat(12_000)).as_bytes());
            assert_eq!(desk.command(json!({"kind": "say", "text": "hi"})), "accepted");
        }
    };
    std::thread::Builder::new().stack_size(512 * 1024).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_flood_waits_for_its_replies_to_be_read() {
    let mut desk = Desk::linked(Model::Buttons);
    desk.air.jammed = true;
    for _ in 0..300 {
        desk.send(&envelope(json!({"kind": "x".repeat(100)})));
    }
    desk.wait(2_000);
    assert!(desk.air.to_robot.len() > 30_000, "it has stopped reading");
    desk.air.jammed = false;
    desk.wait(1_000);
    assert_eq!(desk.take("commandAck").len(), 300);
}

fn mutated(random: &mut Rng, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..3) {
        let at = random.usize(..=bytes.len());
        let pieces: [&[u8]; 9] = [
            b"\"",
            b"\\",
            b"{\"a\":",
            b"[",
            b"\\u",
            b"1e99",
            b"-9999999999",
            b"null",
            &[random.u8(..)],
        ];
        let end = bytes.len().min(at + random.usize(..6));
        bytes.splice(at..end, random.choice(pieces).unwrap().iter().copied());
    }
    bytes
}

#[test]
fn no_mutation_of_any_input_panics_or_answers() {
    let random = &mut Rng::with_seed(1);
    let mut desk = Desk::linked(Model::Stackchan);
    let commands = [
        card("中文\t😀\n+a", json!({"risks": "r", "diff": true, "timeoutMs": 4_000_000_000_u32, "waiting": 9})),
        json!({"kind": "showConfirm", "requestId": "1", "title": "", "message": "", "timeoutMs": 0}),
        json!({"kind": "dismiss", "requestId": "r1"}),
        json!({"kind": "say", "text": "é".repeat(40)}),
        json!({"kind": "moveHead", "yaw": -300, "pitch": 260, "speed": 1000}),
        json!({"kind": "react", "emotion": "love", "durationMs": 100, "rgbJson": {"leftRgbColor": "#102030"}}),
    ]
    .map(envelope);
    for round in 0..3000 {
        desk.board.display_works = round % 49 == 0;
        desk.send(&mutated(random, &commands[round % commands.len()]));
        desk.wait(10);
    }
    assert!(desk.air.connected && !desk.answers().contains("confirmed"));
    assert!(desk.take("commandAck").len() > 200, "many were still commands");

    desk.air.connected = false;
    desk.wait(10);
    let (reply, line) = (mdns_reply(&desk.air.queries[0]), format!("provision {}", settings("en")));
    (desk.air.out_of_range, desk.board.display_works) = (true, false);
    for _ in 0..1500 {
        desk.air.replies.push_back((mutated(random, &reply), Ipv4Addr::new(192, 0, 2, 7)));
        desk.board.serial_in.extend(mutated(random, line.as_bytes()).into_iter().chain(*b"\n"));
        desk.wait(10);
    }
    assert!(desk.air.replies.is_empty() && desk.serial("identify").contains("aye identity"));
}
