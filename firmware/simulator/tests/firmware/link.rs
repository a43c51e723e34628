use std::net::{Ipv4Addr, SocketAddrV4};

use aye_firmware_services::MAX_MESSAGE;
use aye_robot_protocol::noise::{Entropy, Opening};
use aye_simulator::Model;
use serde_json::json;

use crate::desk::{BINARY, CONFIRM, Desk, HOME, KEY, card, envelope};

#[test]
fn it_introduces_itself_and_reports() {
    let mut desk = Desk::linked(Model::Stackchan);
    let handshake = desk.heard[0].clone();
    assert_eq!(handshake["type"], "handshake");
    assert_eq!(handshake["ayeCards"], json!({"maxMessageBytes": MAX_MESSAGE}));
    assert_eq!(handshake["capabilities"].as_array().unwrap().len(), 8);
    assert_eq!(
        Desk::linked(Model::Buttons).heard[0]["capabilities"],
        json!(["display", "face", "wifi"])
    );
    desk.frame(0x89, b"there?");
    desk.wait(10_000);
    assert!(desk.heard.contains(&json!({"pong": b"there?"})));
    assert_eq!(desk.heard.iter().filter(|it| it["type"] == "heartbeat").count(), 5);
    assert!(desk.heard.iter().filter_map(|it| it["seq"].as_u64()).is_sorted_by(|a, b| a < b));
    let readings = desk.take("hardwareStatus");
    assert_eq!((readings.len(), &readings[0]["power"]["batteryLevel"]), (10, &json!(88)));
    assert_eq!(desk.take("bmi270")[0]["z"], 9.8);
    assert_eq!(desk.air.calls, [HOME]);
}

#[test]
fn the_dialog_closes_with_the_link_and_its_answer_goes_nowhere() {
    let losses: [fn(&mut Desk); 4] = [
        |desk| desk.air.connected = false,
        |desk| desk.air.out_of_range = true,
        |desk| desk.frame(0x88, &[]),
        |desk| (desk.channel = None, desk.wait(8_000)).0,
    ];
    for lose in losses {
        let mut desk = Desk::linked(Model::Stackchan);
        desk.command(card("make", json!({})));
        desk.wait(600);
        lose(&mut desk);
        desk.touch(Some(CONFIRM), 20);
        assert_eq!((desk.firmware.dialog(), desk.air.connected), (None, false));
        desk.air.out_of_range = false;
        desk.link();
        desk.touch(None, 20);
        assert_eq!(desk.answers(), "");
        assert_eq!(desk.command(card("make", json!({}))), "accepted");
    }
}

#[test]
fn a_daemon_without_the_key_is_hung_up_on() {
    let show = envelope(card("make", json!({})));
    let mut desk = Desk::paired(Model::Stackchan, "en");
    let recorded =
        Opening::read(&desk.upgrade()).unwrap().accept(&KEY, Entropy([1; 32])).unwrap().1;
    desk.air.connected = false;
    for (kind, reply) in [
        (0x81, &br#"{"type":"daemon.hello"}"#[..]),
        (BINARY, &show),
        (BINARY, &[9; 48]),
        (BINARY, &recorded),
    ] {
        desk.upgrade();
        desk.frame(kind, reply);
        desk.frame(kind, &show);
        desk.wait(30);
        assert_eq!((desk.firmware.dialog(), desk.air.connected), (None, false));
        assert!(desk.air.from_robot.is_empty(), "it says nothing more");
    }
}

#[test]
fn a_replayed_changed_or_unencrypted_message_ends_the_link() {
    let attacks: [fn(&mut Desk, Vec<u8>); 3] = [
        |desk, sealed| desk.frame(BINARY, &sealed),
        |desk, _| desk.frame(0x81, &envelope(card("make", json!({})))),
        |desk, _| {
            desk.send(&envelope(card("make", json!({}))));
            *desk.air.to_robot.iter_mut().nth_back(30).unwrap() ^= 1;
        },
    ];
    let mut desk = Desk::paired(Model::Stackchan, "en");
    for attack in attacks {
        desk.link();
        let sealed = desk.send(&envelope(card("make", json!({}))));
        desk.command(json!({"kind": "dismiss", "requestId": "r1"}));
        attack(&mut desk, sealed);
        desk.wait(20);
        assert_eq!((desk.firmware.dialog(), desk.air.connected), (None, false));
    }
}

/// A question, a PTR record that points back into it, and an SRV record with port 9000.
pub fn mdns_reply(query: &[u8]) -> Vec<u8> {
    let pointer = [0xC0, 12, 0, 12, 0, 1, 0, 0, 0, 10, 0, 4, 1, b'a', 0xC0, 12];
    let service = [1, b'a', 0xC0, 12, 0, 33, 0, 1, 0, 0, 0, 10, 0, 7, 0, 0, 0, 0, 0x23, 0x28, 0];
    [query, &pointer, &service].concat()
}

#[test]
fn it_finds_a_daemon_that_moved_and_stays_with_it() {
    let mut desk = Desk::paired(Model::Stackchan, "en");
    desk.wait(5_100);
    let query = desk.air.queries[0].clone();
    assert_eq!(&query[12..], b"\x10_stackchan-local\x04_tcp\x05local\0\0\x0c\0\x01");
    let moved = SocketAddrV4::new(Ipv4Addr::new(192, 0, 2, 7), 9000);
    desk.air.replies.push_back((mdns_reply(&query), *moved.ip()));
    desk.link();
    desk.air.connected = false;
    desk.link();
    assert_eq!(desk.air.calls, [HOME, moved, moved]);
}

#[test]
fn daemons_that_always_answer_and_always_refuse_keep_it_from_no_other() {
    let mut desk = Desk::paired(Model::Buttons, "en");
    let [first, second] =
        [7, 8].map(|host| SocketAddrV4::new(Ipv4Addr::new(192, 0, 2, host), 9000));
    while desk.air.calls.len() < 7 {
        desk.air.connected = false;
        for query in std::mem::take(&mut desk.air.queries) {
            desk.air.replies.extend([first, second].map(|it| (mdns_reply(&query), *it.ip())));
        }
        desk.wait(10);
    }
    assert_eq!(desk.air.calls, [HOME, first, HOME, second, HOME, first, HOME]);
}

#[test]
fn it_calls_less_often_while_nobody_answers() {
    let mut desk = Desk::paired(Model::Buttons, "en");
    let mut seconds = Vec::new();
    while desk.now < 22_000 {
        if std::mem::take(&mut desk.air.connected) {
            seconds.push(desk.now / 1000);
        }
        desk.wait(10);
    }
    assert_eq!(seconds, [0, 1, 3, 6, 10, 15, 20]);
}
