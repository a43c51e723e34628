//! How often a routine day reaches the triage command, and how soon a death is reported.

use std::time::Instant;

use aye_testkit::{Http, Session, bash, wait_until};
use serde_json::{Value, json};

use crate::measure::{Samples, at_most};

const TURNS: usize = 40;
const KILLS: usize = 10;

/// One turn: an edit, a failing test run, another edit, a passing one, and the notifications.
fn turn(number: usize) -> Vec<(&'static str, Value)> {
    let edit = |step| json!({"tool_name": "Edit", "tool_input": {"file_path": "a.rs", "new_string": format!("{number}.{step}")}});
    let notification = |kind| ("Notification", json!({"notification_type": kind}));
    let mut events =
        vec![("UserPromptSubmit", json!({"prompt": "go on"})), notification("auth_success")];
    for (call, ending) in [
        (edit(1), "PostToolUse"),
        (bash("cargo test"), "PostToolUseFailure"),
        (edit(2), "PostToolUse"),
        (bash("cargo test"), "PostToolUse"),
    ] {
        events.extend([("PreToolUse", call.clone()), (ending, call)]);
    }
    events.push(("Stop", json!({"last_assistant_message": "The tests pass."})));
    events.push(notification("idle_prompt"));
    events
}

pub fn run() {
    let sandbox = crate::sandbox();
    sandbox.script_supervisor(&[], "");
    let _daemon = sandbox.start_daemon();
    let [supervised, watched] = [(); 2].map(|()| Session::new(&sandbox));
    supervised.send("SessionStart", &json!({}));
    sandbox.supervise(&[]);
    let _parked = supervised.park("SessionStart");
    let mut events = 0;
    for number in 0..TURNS {
        for (event, fields) in turn(number) {
            watched.send(event, &fields);
            events += 1;
        }
    }
    let unasked = sandbox.triage_calls();
    for number in 0..TURNS {
        turn(number).iter().for_each(|(event, fields)| drop(supervised.send(event, fields)));
        // The next turn would otherwise cancel the call, and flatter the count.
        wait_until("the triage", || sandbox.triage_calls() > unasked + number);
    }
    let (calls, alerts) = (sandbox.triage_calls() - unasked, sandbox.notified().len());
    println!("{events} events and {TURNS} stops a session: {calls} triage calls, {alerts} alerts");
    at_most("calls for each supervised stop", calls as f64 / TURNS as f64, 1.0);
    at_most("calls for a session that is only watched", unasked as f64, 0.0);

    let mut stream = Http::paired(&sandbox).events("/api/events");
    let mut deaths = Samples::default();
    for _ in 0..KILLS {
        let session = Session::new(&sandbox);
        session.send("SessionStart", &json!({}));
        let killed = Instant::now();
        session.process.signal("KILL");
        stream.find(|(name, alert)| name == "alert" && alert["session"] == session.id.as_str());
        deaths.0.push(killed.elapsed());
    }
    deaths.print("kill -9, unreaped, to an alert on a device");
    at_most("slowest, in seconds", deaths.percentile(100) / 1000.0, 5.0);
}
