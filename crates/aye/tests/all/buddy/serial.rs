use std::time::Duration;

use aye_testkit::api::{run, say};
use aye_testkit::stick::{Stick, Usb};
use aye_testkit::{Claude, Session, bash};
use serde_json::json;

use super::{approves, on_usb, status, wait_for_connected, wait_for_problem};
use crate::sandbox;

#[test]
#[ignore = "needs Claude Code"]
fn it_answers_the_real_cli() {
    let claude =
        Claude::new(sandbox(), [run("touch refused"), run("touch made"), say("All done.")]);
    let stick = Stick::default();
    let _usb = Usb::paired(&claude.sandbox, &stick, "desk");
    answer_the_real_cli(&claude, &stick);
}

/// Denies `touch refused`, allows `touch made`, and sees "All done.".
pub fn answer_the_real_cli(claude: &Claude, stick: &Stick) {
    let terminal = claude.start("default");
    for (command, allow) in [("touch refused", false), ("touch made", true)] {
        stick.ready_prompt(|prompt| prompt.hint == command);
        stick.press(allow);
    }
    terminal.wait_for("All done.");
    assert!(claude.made("made") && !claude.made("refused"));
    claude.sandbox.wait_for_log(&["deny by device", "allow by device"]);
    stick.wait_until("the reply and the celebration", |it| {
        it.celebrations == 1 && it.entries.iter().any(|entry| entry.ends_with("@ All done."))
    });
}

#[test]
fn a_replugged_stick_is_found_again() {
    let (sandbox, stick, usb) = on_usb();
    let path = usb.path().to_owned();
    drop(usb);
    wait_for_problem(&sandbox, "desk: it is not plugged in");
    assert!(sandbox.aye_fails(&["buddy", "name", "Pip"]).contains("desk is not connected"));
    let _usb = Usb::plug(&stick, path.as_ref(), Duration::ZERO);
    approves(&sandbox, &stick, "make");
    assert_eq!(stick.firmware().name, "");
}

#[test]
fn a_board_that_resets_when_its_port_opens_is_greeted_again() {
    let (sandbox, stick) = (sandbox(), Stick::default());
    let usb = Usb::plug(&stick, &sandbox.root().join("port"), Duration::from_secs(1));
    sandbox.aye(&["pair", "serial", usb.path(), "--owner", "Ada"]);
    stick.wait_until("the time and the owner", |it| it.time.is_some() && it.owner == "Ada");
    approves(&sandbox, &stick, "make");
}

#[test]
fn what_is_no_port_is_not_paired() {
    let sandbox = sandbox();
    std::fs::write(sandbox.project.join("notes"), "mine").unwrap();
    assert!(sandbox.aye_fails(&["pair", "serial", "absent"]).contains("not plugged in"));
    assert!(sandbox.aye_fails(&["pair", "serial", "notes"]).contains("as a serial port"));
    assert_eq!(std::fs::read_to_string(sandbox.project.join("notes")).unwrap(), "mine");
    assert_eq!(sandbox.aye_json(&["devices"]), json!([]));
}

#[test]
fn pairing_a_port_again_replaces_the_device() {
    let (sandbox, stick, usb) = on_usb();
    let again = sandbox.aye_json(&["pair", "serial", usb.path()]);
    let devices = sandbox.aye_json(&["devices"]);
    assert_eq!((devices.as_array().unwrap().len(), &devices[0]["id"]), (1, &again["id"]));
    approves(&sandbox, &stick, "make");
}

#[test]
fn noise_is_skipped_and_counted() {
    let (sandbox, stick, _usb) = on_usb();
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    let shown = stick.ready_prompt(|_| true);
    let before = status(&sandbox)["skipped"].as_u64().unwrap();
    let press = |id: &str, decision| {
        json!({"cmd": "permission", "id": id, "decision": decision}).to_string()
    };
    let noise: [Vec<u8>; 7] = [
        b"[ble] connected".into(),
        b"\xff\xfe\0\x1b[2J".into(),
        "{".repeat(3000).into(),
        b"{\"ack\":\"chunk\",\"ok\":true}".into(),
        press("stale", "once").into(),
        press(&shown.id, "always").into(),
        b"{\"cmd\":7}".into(),
    ];
    for line in &noise {
        stick.say([line, &b"\r\n"[..]].concat());
    }
    assert_eq!(status(&sandbox)["skipped"], before + noise.len() as u64);

    // Its buttons are dead now, so the prompt must come again.
    let torn = stick.firmware().press(true).unwrap();
    stick.say(format!("{}[bat] low\n", &torn[..30]));
    stick.ready_prompt(|prompt| prompt.id != shown.id);
    stick.press(false);
    assert_eq!(hook.decision()["behavior"], "deny");
}

#[test]
fn a_stopped_or_killed_daemon_leaves_no_prompt_on_the_screen() {
    for signal in ["TERM", "KILL"] {
        let (sandbox, stick) = (sandbox(), Stick::default());
        let daemon = sandbox.start_daemon();
        let _usb = Usb::paired(&sandbox, &stick, "desk");
        let session = Session::new(&sandbox);
        let _hook = session.ask(&bash("make"));
        stick.ready_prompt(|_| true);
        daemon.signal(signal);
        stick.wait_until("a clear screen", |it| it.prompt.is_none() && it.counts["waiting"] == 0);
        aye_testkit::wait_until("the port to close", || !stick.has_host());
    }
}

#[test]
fn a_stick_that_falls_silent_stops_counting_as_reachable() {
    let (sandbox, stick, _usb) = on_usb();
    stick.firmware().deaf_to = Some("status");
    sandbox.aye(&["buddy", "status"]);
    wait_for_problem(&sandbox, "it does not answer");
    stick.firmware().deaf_to = None;
    wait_for_connected(&sandbox, true);
}
