//! The simulated robot fails each of these if it is ever sent an `error`.

use std::io::{Read, Write};
use std::net::TcpStream;

use aye_testkit::robot::{Data, PATH, Socket};
use aye_testkit::{PATIENCE, Session, TcpClient, bash, wait_until};
use serde_json::json;

use super::{desk, reported};
use crate::sandbox;

#[test]
fn what_is_unknown_or_damaged_is_counted_and_the_robot_stays() {
    let sandbox = sandbox();
    let (paired, api) = desk(&sandbox);
    let mut state = paired.robot.state();
    state.emit(json!({"kind": "smell", "of": "toast"}));
    for text in ["{", "[]", r#"{"type": "gossip"}"#, &"[".repeat(100_000)] {
        state.send(Data::Text, text.as_bytes());
    }
    let lie = json!({"deviceId": paired.robot.device_id, "byteLength": 99}).to_string();
    let lie = [b"SCL1\x01\x00\x00", &[lie.len() as u8][..], lie.as_bytes(), b"\xFF\xD8"].concat();
    for frame in [&lie[..], b"SCL1\x01\x00\xFF\xFF{}", b"SCL"] {
        state.send(Data::Binary, frame);
    }
    drop(state);
    reported(&api, "/devices/0/counters/skipped", |it| it == 8);
    reported(&api, "/devices/0/counters/unknownFields", |it| it.as_u64() > Some(0));
    assert_eq!(api.post("/api/rgb", json!({"enabled": false})).1["ok"], true);
}

#[test]
fn an_oversized_message_or_a_flood_ends_the_connection() {
    let sandbox = sandbox();
    let (paired, _) = desk(&sandbox);
    let robot = &paired.robot;
    robot.state().send(Data::Binary, &vec![0; 1024 * 1024 + 1]);
    wait_until("the daemon to hang up", || !robot.is_connected());
    for (size, count) in [(2, 5000), (900_000, 10)] {
        let _connection = robot.connect(&paired.address);
        wait_until("the daemon to hang up", || {
            let state = robot.state();
            (0..count).for_each(|_| state.send(Data::Binary, &vec![0; size]));
            drop(state);
            !robot.is_connected()
        });
    }
}

#[test]
fn strangers_are_dropped_and_keep_neither_a_robot_nor_a_prompt_waiting() {
    let sandbox = sandbox();
    let (mut paired, _) = desk(&sandbox);
    let address = paired.address.clone();
    let refusal = |path, headers| Socket::open(&address, path, headers).err().unwrap().to_string();
    assert!(refusal(PATH, "Origin: https://example.com\r\n").contains("403"));
    assert!(refusal("/other", "").contains("404"));
    let mut padded = paired.robot.handshake();
    padded["firmwareVersion"] = "1".repeat(5000).into();
    for handshake in [padded, json!({"type": "handshake"})] {
        let socket = Socket::open(&address, PATH, "").unwrap();
        socket.send(Data::Text, handshake.to_string().as_bytes()).unwrap();
        assert_eq!(socket.frames().next().unwrap().payload(), 1002_u16.to_be_bytes());
    }

    let mut crowd: Vec<_> = (0..200).map(|_| TcpStream::connect(&address).unwrap()).collect();
    crowd[199].write_all(b"GET /stackchan/local HTTP/1.1\r\n").unwrap();
    crowd.push(Socket::open(&address, PATH, "").unwrap().0);
    paired.connection = None;
    let _connection = paired.robot.connect(&address);
    let (session, mut device) = (Session::new(&sandbox), TcpClient::paired(&sandbox));
    let mut hook = session.ask(&bash("make"));
    device.allow_next();
    assert_eq!(hook.decision()["behavior"], "allow");
    for mut stranger in crowd {
        stranger.set_read_timeout(Some(PATIENCE)).unwrap();
        let read = stranger.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(read, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{read:?}");
    }
}

#[test]
fn a_crowd_that_knows_the_factory_token_takes_no_paired_robots_place() {
    let sandbox = sandbox();
    let (mut paired, _) = desk(&sandbox);
    paired.connection = None;
    sandbox.wait_for_status("connected", 0);
    let guest = |number| {
        let mut handshake = paired.robot.handshake();
        handshake["deviceId"] = format!("guest-{number}").into();
        let socket = Socket::open(&paired.address, PATH, "").unwrap();
        socket.send(Data::Text, handshake.to_string().as_bytes()).unwrap();
        socket.frames().next().unwrap();
        socket
    };
    let _crowd: Vec<_> = (0..300).map(guest).collect();
    let _connection = paired.robot.try_connect(&paired.address).unwrap();
    sandbox.wait_for_status("connected", 1);
}
