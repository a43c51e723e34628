//! One test for each fault that the daemon must outlast. `aye-bench soak` has them all at once, under load.

mod clock;
mod damage;

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use aye_testkit::faults::{SmallDisk, exhaust_descriptors};
use aye_testkit::{Http, Process, Sandbox, Session, TcpClient, bash, wait_for, wait_until};
use serde_json::{Value, json};

use crate::sandbox;

#[track_caller]
fn approve(session: &Session, device: &mut TcpClient) {
    let mut hook = session.ask(&bash("make"));
    device.allow_next();
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[track_caller]
fn wait_for_warning(sandbox: &Sandbox, text: &str) {
    wait_until(text, || sandbox.aye(&["status"]).contains(text));
}

#[test]
fn an_acknowledged_answer_is_in_the_log_whenever_the_daemon_is_killed() {
    let sandbox = sandbox();
    let session = Session::new(&sandbox);
    for round in 1..=3 {
        let mut daemon = sandbox.start_daemon();
        let api = Http::paired(&sandbox);
        let mut hook = session.ask(&bash("make"));
        let id =
            wait_for("the prompt", || Some(api.get("/api/prompts")[0]["id"].as_str()?.to_owned()));
        let (status, _) =
            api.post(&format!("/api/prompts/{id}/answer"), json!({"decision": "allow"}));
        daemon.kill();
        assert_eq!((status, &hook.decision()["behavior"]), (200, &json!("allow")));
        sandbox.wait_for_log(&vec!["allow by device"; round]);
    }
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_allows_nothing_unlogged_and_loses_nothing_once_there_is_room() {
    let sandbox = sandbox();
    let disk = SmallDisk::mount(&sandbox, 8);
    let mut daemon = sandbox.start_daemon();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    sandbox.aye(&["pair", "api", "--name", "lost"]);
    let ballast = disk.fill();

    let mut hook = session.ask(&bash("make"));
    device.allow_next();
    assert!(device.expect("error")["reason"].as_str().unwrap().contains("log"));
    wait_for_warning(&sandbox, "disk is full");
    let guarded = session.send("PreToolUse", &bash("git push --force"));
    assert_eq!(guarded["hookSpecificOutput"]["permissionDecision"], "ask");
    sandbox.aye(&["revoke", "lost"]);
    assert!(hook.is_running());

    drop(ballast);
    device.allow_next();
    assert_eq!(hook.decision()["behavior"], "allow");
    sandbox.wait_for_log(&["allow by device", "ask by rule"]);
    assert!(!sandbox.aye(&["status"]).contains("disk is full"));
    daemon.kill();
    assert!(!sandbox.aye(&["devices"]).contains("lost"));
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_device_that_was_revoked_on_a_full_disk_stays_revoked_after_a_kill() {
    let sandbox = sandbox();
    let disk = SmallDisk::mount(&sandbox, 8);
    let mut daemon = sandbox.start_daemon();
    sandbox.aye(&["pair", "api", "--name", "lost"]);
    let ballast = disk.fill();
    sandbox.aye(&["revoke", "lost"]);
    wait_for_warning(&sandbox, "disk is full");
    let doctor = sandbox.start_aye(&["doctor", "--json", "--wait", "0"]);
    crate::doctor::Report::of(doctor).has("fault data", "disk is full", "make room");
    daemon.kill();
    drop(ballast);
    let _daemon = sandbox.start_daemon();
    assert_eq!(sandbox.aye_json(&["devices"]), json!([]));
    let mut files = sandbox.data().read_dir().unwrap().map(|it| it.unwrap().file_name());
    assert!(!files.any(|name| name.to_str().unwrap().starts_with("revoked")));
}

#[test]
fn a_line_of_the_spool_that_a_full_disk_cut_short_costs_no_other() {
    let sandbox = sandbox();
    std::fs::create_dir_all(sandbox.data()).unwrap();
    std::fs::write(sandbox.data().join("spool.jsonl"), r#"{"version":"0.1"#).unwrap();
    Session::new(&sandbox).send("PreToolUse", &bash("ls"));
    let _daemon = sandbox.start_daemon();
    sandbox.wait_for_log(&["allow by rule"]);
}

#[test]
#[ignore = "needs prlimit"]
fn without_file_descriptors_hooks_give_way_and_connected_devices_still_answer() {
    let sandbox = sandbox();
    let daemon = sandbox.start_daemon();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let mut waiting = session.ask(&bash("make"));
    let request = device.expect("request");
    let exhausted = exhaust_descriptors(daemon.id(), 0);
    let mut late = session.ask(&bash("make late"));
    assert_eq!(late.reply(), Value::Null);
    device.decide(&request, json!({"behavior": "allow"}));
    assert_eq!(waiting.decision()["behavior"], "allow");
    drop(exhausted);
    sandbox.wait_for_log(&["allow by device", "none by nobody"]);
    approve(&session, &mut TcpClient::paired(&sandbox));
}

#[test]
#[ignore = "needs prlimit"]
fn a_daemon_with_one_descriptor_left_does_not_take_the_agent_for_a_person() {
    let sandbox = sandbox();
    let daemon = sandbox.start_daemon();
    let script = r#"echo '{"session_id":"s","hook_event_name":"SessionStart"}' | CLAUDE_PID=$$ "$0-hook"
        echo started; read -r _; "$0" pair api; exit $?"#;
    let mut agent =
        Process::start(sandbox.command("sh").args(["-c", script]).arg(sandbox.program("aye")));
    agent.wait_for_output("started", 1);
    sandbox.wait_for_status("sessions", 1);
    let exhausted = exhaust_descriptors(daemon.id(), 1);
    agent.close_input();
    assert_eq!(agent.wait(), Some(1), "{}", agent.stdout());
    assert!(agent.stderr().contains("inside a Claude Code session"), "{}", agent.stderr());
    drop(exhausted);
    assert_eq!(sandbox.aye_json(&["devices"]), json!([]));
}

#[test]
fn devices_that_stop_reading_hold_up_nobody_and_are_dropped() {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let _stalled = TcpClient::paired(&sandbox);
    let api = Http::paired(&sandbox);
    let mut stream = TcpStream::connect(api.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "GET /api/events HTTP/1.1\r\nhost: localhost\r\nauthorization: {}\r\n\r\n",
        api.headers[0].1
    );
    stream.write_all(head.as_bytes()).unwrap();
    sandbox.wait_for_status("connected", 3);
    let large = bash(&"make ".repeat(3000));
    wait_until("a stalled device to be dropped", || {
        let mut hook = session.ask(&large);
        device.allow_next();
        assert_eq!(hook.decision()["behavior"], "allow");
        std::thread::sleep(Duration::from_millis(20));
        sandbox.status().unwrap()["connected"] != 3
    });
    approve(&session, &mut device);
}
