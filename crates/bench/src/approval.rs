//! A whole approval: the hook starts, a TCP device says yes, the hook exits.

use std::path::PathBuf;

use aye_testkit::{Session, TcpClient};
use serde_json::{Value, json};

use crate::ccbb::Ccbb;
use crate::measure::{at_least, at_most, race, time_process};

const RUNS: usize = 300;
const ALLOWED: &str = r#""allow""#;

/// Says yes to everything until the daemon hangs up.
pub fn approve_all(mut device: TcpClient) {
    device.0.get_ref().set_read_timeout(None).unwrap();
    std::thread::spawn(move || {
        while let Some(message) = device.receive() {
            if message["type"] == "request" {
                device.decide(&message["data"], json!({"behavior": "allow"}));
            }
        }
    });
}

pub fn run() {
    let (sandbox, ccbb) = (crate::sandbox(), Ccbb::start());
    let session = Session::new(&sandbox);
    approve_all(TcpClient::paired(&sandbox));
    approve_all(ccbb.device(&session.id));
    session.send("SessionStart", &json!({}));
    session.set_status("idle");
    let payload = |event: &str, tool: &str, input: Value| -> PathBuf {
        let rule = json!({"toolName": "Bash", "ruleContent": "npm test *"});
        let suggestions = json!([{"type": "addRules", "rules": [rule], "behavior": "allow", "destination": "localSettings"}]);
        let call =
            json!({"tool_name": tool, "tool_input": input, "permission_suggestions": suggestions});
        let path = sandbox.root().join("payload.json");
        std::fs::write(&path, session.payload(event, &call).to_string()).unwrap();
        path
    };
    let command = json!({"command": "npm test -- --coverage", "description": "Run the tests"});
    let write = |bytes: usize| json!({"file_path": "notes.md", "content": "a line of some text\n".repeat(bytes / 20)});
    let (mut cat, mut ours, mut theirs) =
        (sandbox.command("/bin/cat"), session.hook_command(), ccbb.hook());

    for (name, tool, input) in
        [("a command", "Bash", command.clone()), ("a 20 kB Write", "Write", write(20_000))]
    {
        let path = payload("PermissionRequest", tool, input);
        let [floor, aye, peer] = race(
            RUNS,
            [
                &mut || time_process(&mut cat, &path, ""),
                &mut || time_process(&mut ours, &path, ALLOWED),
                &mut || time_process(&mut theirs, &path, ALLOWED),
            ],
        );
        floor.print(&format!("{name}: cat"));
        aye.print(&format!("{name}: aye"));
        peer.print(&format!("{name}: ccbb"));
        at_least("times faster than ccbb", peer.median() / aye.median(), 10.0);
        at_most("times cat", aye.median() / floor.median(), 2.0);
    }
    // ccbb drops a request over 64 KiB, and has no hook for a finished call.
    for (name, runs, event, tool, input, expected) in [
        ("a 5 MB Write", 30, "PermissionRequest", "Write", write(5_000_000), ALLOWED),
        ("reporting a finished call", RUNS, "PostToolUse", "Bash", command, ""),
    ] {
        let path = payload(event, tool, input);
        let [floor, aye] = race(
            runs,
            [&mut || time_process(&mut cat, &path, ""), &mut || {
                time_process(&mut ours, &path, expected)
            }],
        );
        floor.print(&format!("{name}: cat"));
        aye.print(&format!("{name}: aye"));
    }
}
