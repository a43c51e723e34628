//! Huge, broken and hostile input.

use std::io::{Read, Write};

use aye_os::{Home, Stream};
use aye_testkit::{PATIENCE, Process, Sandbox, Session, TcpClient, bash};
use serde_json::{Value, json};

use crate::sandbox;

fn write_of(bytes: usize) -> Value {
    json!({"tool_name": "Write", "tool_input": {"file_path": "big.txt", "content": "123456789\n".repeat(bytes / 10)}})
}

fn assert_prompts_still_work(sandbox: &Sandbox, device: &mut TcpClient) {
    let session = Session::new(sandbox);
    let mut hook = session.ask(&bash("make"));
    assert_eq!(device.allow_next()["tool_input"]["command"], "make");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
fn a_5_mb_write_is_asked_with_its_preview_marked_as_cut() {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&write_of(5_000_000));
    let request = device.allow_next();
    assert_eq!(request["summary"], "[preview cut] big.txt");
    assert!(
        request["tool_input"]["content"].as_str().unwrap().contains("[... 4996000 bytes cut ...]")
    );
    assert!(request.to_string().len() < 20_000);
    assert_eq!(hook.decision(), json!({"behavior": "allow"}));
}

#[test]
fn the_hook_has_no_opinion_on_garbage_or_past_its_limit() {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    assert_eq!(session.ask(&write_of(33 << 20)).reply(), Value::Null);
    let deep = format!(
        r#"{{"session_id":"s","hook_event_name":"PermissionRequest","tool_input":{}"#,
        "[".repeat(100_000)
    );
    for garbage in
        [&b""[..], b"{", b"[]", b"null", b"\xff\xfe\\", br#"{"session_id":7}"#, deep.as_bytes()]
    {
        assert_eq!(Process::with_input(&mut session.hook_command(), garbage).reply(), Value::Null);
    }
    assert_prompts_still_work(&sandbox, &mut device);
}

#[test]
fn the_device_port_refuses_garbage_hooks_and_endless_lines() {
    let sandbox = sandbox();
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    let forged =
        format!("{}\n", Session::new(&sandbox).payload("PermissionRequest", &bash("forged")));
    let chatter = "{\"type\":\"hello\"}\n".repeat(11);
    for (input, reason) in [
        (&b"GET / HTTP/1.1\r\n"[..], "this port is for devices"),
        (forged.as_bytes(), "this port is for devices"),
        (&[b'x'; 4097], "limited to 4096 bytes"),
        (chatter.as_bytes(), "too many wrong lines"),
    ] {
        let mut client = TcpClient::to(&pairing);
        client.0.get_mut().write_all(input).unwrap();
        client.until(|message| message.to_string().contains(reason));
        assert_eq!(client.receive(), None);
    }
    let mut endless = TcpClient::paired_with(&pairing);
    while endless.0.get_mut().write_all(&[b'x'; 65536]).is_ok() {}
    assert_prompts_still_work(&sandbox, &mut TcpClient::paired_with(&pairing));
}

#[test]
fn a_crowd_of_silent_connections_is_capped_and_keeps_no_device_out() {
    let sandbox = sandbox();
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    let mut crowd: Vec<TcpClient> = (0..140).map(|_| TcpClient::to(&pairing)).collect();
    crowd[0].until(|message| message["reason"] == "too many unpaired connections");
    assert_prompts_still_work(&sandbox, &mut TcpClient::paired_with(&pairing));
}

#[test]
fn a_device_that_never_reads_is_dropped() {
    let sandbox = sandbox();
    let _stalled = TcpClient::paired(&sandbox);
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let fields: serde_json::Map<_, _> =
        (0..4).map(|it| (it.to_string(), "x".repeat(3800).into())).collect();
    aye_testkit::wait_until("the drop", || {
        for _ in 0..10 {
            let mut hook = session.ask(&json!({"tool_name": "Large", "tool_input": fields}));
            device.allow_next();
            assert_eq!(hook.decision()["behavior"], "allow");
        }
        sandbox.status().unwrap()["connected"] == 1
    });
}

#[test]
fn the_hook_socket_cannot_answer_or_pair_and_drops_the_silent() {
    let sandbox = sandbox();
    let mut device = TcpClient::paired(&sandbox);
    let connect = || Stream::connect(&Home::at(&sandbox.data()).hook_socket(), PATIENCE).unwrap();
    let mut silent = connect();
    for line in ["\"watch\"\n", "{\"pair_tcp\":{\"endpoint\":{}}}\n", "\0\n"] {
        let (mut stream, mut reply) = (connect(), String::new());
        stream.write_all(line.as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        assert_eq!(reply, "\"release\"\n");
    }
    let mut endless = connect();
    while endless.write_all(&[b'x'; 65536]).is_ok() {}
    assert_prompts_still_work(&sandbox, &mut device);
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_forwarded_hooks_pid_means_nothing_here() {
    let sandbox = sandbox();
    sandbox.aye(&["pair", "tcp"]);
    // Were it believed, this process would be a session, and its children could not pair.
    let local = json!({"pid": std::process::id()});
    let origin = json!({"session": "far", "project": "", "folder": "", "seat": "terminal", "host": "server", "local": local});
    let request = json!({"version": "0.0.0", "pid": 1, "origin": origin, "body": "announce"});
    let mut stream = Stream::connect(&Home::at(&sandbox.data()).hook_socket(), PATIENCE).unwrap();
    writeln!(stream, "{request}").unwrap();
    let mut welcome = String::new();
    stream.read_to_string(&mut welcome).unwrap();
    assert!(welcome.contains(r#""code":null"#), "its agent could pair with a code: {welcome}");
    sandbox.aye(&["pair", "tcp"]);
}
