//! TCP devices: codes, scope, discovery, and where the port is open.

use std::net::{TcpListener, TcpStream, UdpSocket};

use aye_testkit::{
    PATIENCE, Process, Sandbox, Session, TcpClient, bash, isolate_network, join_wifi, wait_for,
    wait_until,
};
use serde_json::{Value, json};

use crate::sandbox;

/// Starts the session, and returns the code that its user is shown.
pub fn start(session: &Session) -> String {
    // The hook shows nothing if the daemon is slow to reply.
    let greet = || Some(session.send("SessionStart", &json!({}))).filter(|it| !it.is_null());
    let reply = wait_for("the session's code", greet);
    assert_eq!(
        reply.as_object().unwrap().len(),
        1,
        "anything but systemMessage would reach the model"
    );
    reply["systemMessage"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned()
}

fn discover(address: (&str, u16)) -> Value {
    let socket =
        UdpSocket::bind(if address.0 == "127.0.0.1" { "127.0.0.1:0" } else { "0.0.0.0:0" })
            .unwrap();
    socket.set_broadcast(true).unwrap();
    socket.set_read_timeout(Some(PATIENCE / 100)).unwrap();
    let mut reply = [0; 1024];
    let length = wait_for("a reply", || {
        socket.send_to(b"{\"type\":\"discover\"}\n", address).unwrap();
        socket.recv(&mut reply).ok()
    });
    serde_json::from_slice(&reply[..length]).unwrap()
}

#[test]
fn pairing_says_that_nothing_is_encrypted_and_discovery_gives_only_an_address() {
    let sandbox = sandbox();
    assert!(sandbox.aye(&["pair", "tcp"]).contains("not encrypted"));
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    assert_eq!(pairing["code"].as_str().unwrap().len(), 8);
    let session = Session::new(&sandbox);
    start(&session);
    let reply = discover(("127.0.0.1", pairing["port"].as_u64().unwrap() as u16));
    assert_eq!(
        reply,
        json!({"type": "discover_response", "host": "127.0.0.1", "port": pairing["port"]})
    );
}

#[test]
fn a_session_code_is_stable_and_binds_a_device_to_that_session_alone() {
    let sandbox = sandbox();
    let mut daemon = sandbox.start_daemon();
    let (own, other) = (Session::new(&sandbox), Session::new(&sandbox));
    assert_eq!(own.send("SessionStart", &json!({})), Value::Null, "TCP is not on yet");
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    let code = start(&own);
    assert!(code.len() == 6 && code != start(&other));
    sandbox.aye(&["stop"]);
    daemon.wait();
    let _daemon = sandbox.start_daemon();
    assert_eq!(start(&own), code);

    let mut device = TcpClient::to(&pairing);
    assert_eq!(device.try_code(&own.id[..8])["type"], "pairing_failed");
    assert_eq!(device.try_code(&code)["data"]["session_id"], own.id);
    let mut foreign = other.ask(&bash("make other"));
    let foreign_request = TcpClient::paired_with(&pairing).expect("request");
    device.decide(&foreign_request, json!({"behavior": "allow"}));
    device.expect("error");
    let mut hook = own.ask(&bash("make own"));
    assert_eq!(device.allow_next()["tool_input"]["command"], "make own");
    assert_eq!(hook.decision()["behavior"], "allow");
    assert!(foreign.is_running());

    own.send("SessionEnd", &json!({}));
    assert_eq!(device.expect("session_end")["session_id"], own.id);
    assert_eq!(device.try_code(&code)["type"], "pairing_failed");
}

#[test]
fn the_same_session_id_gets_another_code_on_another_machine() {
    let codes = [(); 3].map(|()| {
        let sandbox = sandbox();
        sandbox.aye(&["pair", "tcp"]);
        let mut session = Session::new(&sandbox);
        session.id = "3fa85f64-5717-4562-b3fc-2c963f66afa6".into();
        start(&session)
    });
    assert!(codes[0] != codes[1] || codes[1] != codes[2]);
}

#[test]
fn a_device_code_can_be_narrowed_to_one_session() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let (own, other) = (Session::new(&sandbox), Session::new(&sandbox));
    let _hooks = [other.ask(&bash("make other")), own.ask(&bash("make own"))];
    sandbox.wait_for_status("prompts", 2);
    assert!(sandbox.aye_fails(&["pair", "tcp", "--session", "zzz"]).contains("no session"));
    let mut device =
        TcpClient::paired_with(&sandbox.aye_json(&["pair", "tcp", "--session", &own.id[..8]]));
    assert_eq!(device.expect("request")["tool_input"]["command"], "make own");
}

#[test]
fn revoking_withdraws_either_kind_of_code() {
    let sandbox = sandbox();
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    let session = Session::new(&sandbox);
    let code = start(&session);
    assert_eq!(TcpClient::to(&pairing).try_code(&code)["type"], "paired");
    for device in sandbox.aye_json(&["devices"]).as_array().unwrap().iter().rev() {
        sandbox.aye(&["revoke", device["id"].as_str().unwrap()]);
    }
    for code in [&code, pairing["code"].as_str().unwrap()] {
        assert_eq!(TcpClient::to(&pairing).try_code(code)["type"], "pairing_failed");
    }
}

#[test]
fn guessing_runs_out_across_restarts_and_locks_out_no_device_code() {
    let sandbox = sandbox();
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    let sessions = [(); 8].map(|()| Session::new(&sandbox));
    let codes = sessions.each_ref().map(start);
    let mut wrong = (0..).map(|guess| format!("{guess:06}")).filter(|guess| !codes.contains(guess));
    let is_exhausted =
        |code: &str| TcpClient::to(&pairing).try_code(code).to_string().contains("too many");
    let compared = wrong.by_ref().take_while(|guess| !is_exhausted(guess)).count();
    assert_eq!(compared * codes.len(), 800, "the chance, in a million");
    sandbox.aye(&["stop"]);
    let _daemon = sandbox.start_daemon();
    assert!(is_exhausted(&codes[0]));
    TcpClient::paired_with(&pairing);
}

#[test]
#[ignore = "needs a network namespace"]
fn strangers_guesses_do_not_lock_out_a_device_that_paired_with_a_session_code() {
    let sandbox = on_home_wifi("CCBB");
    sandbox.aye(&["pair", "tcp"]);
    let session = Session::new(&sandbox);
    let code = start(&session);
    let from =
        |address: &str, code: &str| TcpClient::connect((address, 9876)).try_code(code).to_string();
    assert!(from("192.168.1.20", &code).contains("\"paired\""));
    let wrong = if code == "000000" { "000001" } else { "000000" };
    while !from("127.0.0.1", wrong).contains("too many") {}
    assert!(from("127.0.0.1", &code).contains("too many"));
    assert!(from("192.168.1.20", &code).contains("\"paired\""));
}

#[test]
fn a_taken_port_is_named_and_stops_nothing_else() {
    let mut sandbox = sandbox();
    let squatter = TcpListener::bind("127.0.0.1:0").unwrap();
    let _daemon = sandbox.start_daemon();
    sandbox.env.insert("CCBB_TCP_PORT", squatter.local_addr().unwrap().port().to_string().into());
    assert!(sandbox.aye_fails(&["pair", "tcp"]).contains("is taken by another program"));
    assert_eq!(sandbox.status().unwrap()["devices"], 0);
}

#[test]
#[cfg(target_os = "linux")]
fn the_agent_cannot_use_the_code_in_its_own_transcript() {
    let sandbox = sandbox();
    let port = sandbox.aye_json(&["pair", "tcp"])["port"].to_string();
    let script = r#"code=$(echo '{"session_id":"s","hook_event_name":"SessionStart"}' | CLAUDE_PID=$$ "$0" | tr -dc 0-9)
        (exec 3<>/dev/tcp/127.0.0.1/$1; echo '{"cmd":"pair","pairing_code":"'$code'"}' >&3; head -n 2 <&3); exit"#;
    let mut agent = Process::start(
        sandbox.command("bash").args(["-c", script]).arg(sandbox.program("aye-hook")).arg(port),
    );
    agent.wait();
    assert!(agent.stdout().contains("from inside a Claude Code session"), "{}", agent.stdout());
    assert_eq!(sandbox.aye_json(&["devices"]).as_array().unwrap().len(), 1);
}

pub const HOME_ROUTER: &str = "02:00:00:00:00:01";

/// At 192.168.1.20 on a Wi-Fi of its own, without the variables that start with `unset`, which
/// keep a port to loopback.
pub fn on_home_wifi(unset: &str) -> Sandbox {
    isolate_network();
    join_wifi(20, HOME_ROUTER);
    let mut sandbox = sandbox();
    sandbox.env.retain(|name, _| !name.starts_with(unset));
    sandbox
}

#[test]
#[ignore = "needs a network namespace"]
fn the_port_opens_only_after_pairing_and_only_on_that_network() {
    let sandbox = on_home_wifi("CCBB");
    let is_open = |host: &str| TcpStream::connect((host, 9876)).is_ok();
    let _daemon = sandbox.start_daemon();
    assert!(!is_open("127.0.0.1") && !is_open("192.168.1.20"));

    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    assert!(is_open("127.0.0.1") && is_open("192.168.1.20"));
    assert_eq!(discover(("255.255.255.255", 9876))["host"], "192.168.1.20");

    join_wifi(20, "02:00:00:00:ca:fe");
    wait_until("the port to close in the café", || !is_open("192.168.1.20"));
    join_wifi(21, HOME_ROUTER);
    wait_until("the port to open at home", || is_open("192.168.1.21"));
    sandbox.aye(&["revoke", pairing["id"].as_str().unwrap()]);
    wait_until("the port to close with the last device", || !is_open("192.168.1.21"));
}
