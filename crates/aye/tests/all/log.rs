//! The decision log.

use aye_testkit::{Session, TcpClient, bash, wait_until};
use serde_json::{Value, json};

use crate::sandbox;

fn decide(session: &Session, device: &mut TcpClient, call: &Value, behavior: &str) {
    let mut hook = session.ask(call);
    let request = device.expect("request");
    device.decide(&request, json!({"behavior": behavior}));
    assert_eq!(hook.decision()["behavior"], behavior);
}

#[test]
fn an_answer_that_the_hook_got_survives_kill_9_with_its_secrets_masked() {
    let sandbox = sandbox();
    let mut daemon = sandbox.start_daemon();
    let pairing = sandbox.aye_json(&["pair", "tcp", "--name", "desk"]);
    let session = Session::new(&sandbox);
    decide(
        &session,
        &mut TcpClient::paired_with(&pairing),
        &bash("API_TOKEN=hunter2 make"),
        "allow",
    );
    daemon.kill();
    let row = &sandbox.log()[0];
    let fields =
        ["session", "tool", "summary", "verdict", "by"].map(|field| row[field].as_str().unwrap());
    assert_eq!(fields, [&session.id, "Bash", "API_TOKEN=*** make", "allow", "desk"]);
    assert!(row["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    for file in
        std::fs::read_dir(sandbox.data()).unwrap().flat_map(|entry| std::fs::read(entry?.path()))
    {
        let content = String::from_utf8_lossy(&file);
        assert!(
            !content.contains("hunter2") && !content.contains(pairing["code"].as_str().unwrap())
        );
    }
}

#[test]
fn it_can_be_filtered_and_followed() {
    let sandbox = sandbox();
    let mut desk = TcpClient::paired_with(&sandbox.aye_json(&["pair", "tcp", "--name", "desk"]));
    let (first, second) = (Session::new(&sandbox), Session::new(&sandbox));
    decide(&first, &mut desk, &bash("one"), "allow");
    let follower = sandbox.start_aye(&["log", "-f", "-n", "1"]);
    follower.wait_for_output("one", 1);
    decide(&second, &mut desk, &bash("two"), "deny");
    decide(
        &first,
        &mut desk,
        &json!({"tool_name": "WebFetch", "tool_input": {"url": "three"}}),
        "allow",
    );
    follower.wait_for_output("three", 1);
    assert_eq!(follower.stdout().lines().count(), 3);
    assert!(!follower.stdout().contains('\u{1b}'), "colour in a pipe");

    let summaries = |filter: &[&str]| {
        let printed = sandbox.aye(&[&["log", "--json"], filter].concat());
        let summary = |line| {
            serde_json::from_str::<Value>(line).unwrap()["summary"].as_str().unwrap().to_owned()
        };
        printed.lines().map(summary).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(summaries(&["-n", "2"]), "two three");
    assert_eq!(summaries(&["--verdict", "allow"]), "one three");
    assert_eq!(summaries(&["--tool", "bash", "--device", "desk"]), "one two");
    assert_eq!(summaries(&["--device", "terminal"]), "");
    assert_eq!(summaries(&["--session", &second.id[..8]]), "two");
}

#[test]
fn old_rows_are_pruned() {
    let sandbox = sandbox();
    let store = aye_store::Store::open(&sandbox.data().join("aye.db")).unwrap();
    let now = aye_core::Time::from(std::time::SystemTime::now());
    for (number, days) in [(1, 91), (2, 89), (3, 0)] {
        let time = now.minus(std::time::Duration::from_hours(24 * days));
        let entry = json!({"number": number, "time": time, "session": "s", "project": "", "folder": "", "tool": "Bash",
            "summary": "make", "outcome": {"verdict": "allow", "by": "terminal"}, "waited_ms": 0});
        store.record(&serde_json::from_value(entry).unwrap()).unwrap();
    }
    let _daemon = sandbox.start_daemon();
    wait_until("the pruning", || {
        sandbox.log().iter().map(|row| &row["id"]).eq(&[json!(2), json!(3)])
    });
}
