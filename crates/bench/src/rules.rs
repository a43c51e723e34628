//! One tool call judged by the rules, with the daemon running.

use std::fs;

use aye_testkit::{Session, bash, tool};
use serde_json::json;

use crate::measure::{at_least, at_most, race, time_process};

const RUNS: usize = 400;
/// Each with what aye must print.
const COMMANDS: [(&str, &str); 5] = [
    ("git status", r#""allow""#),
    ("cd src && grep -n 'fn main' *.rs | sort | head -20", r#""allow""#),
    ("grep -rn TODO src", r#""allow""#),
    ("npm test -- --coverage 2>&1 | tail -5", ""),
    (
        "git add -A && git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\" && git push --force",
        r#""ask""#,
    ),
];

pub fn run() {
    let sandbox = crate::sandbox();
    for number in 0..40 {
        let folder = sandbox.project.join(["src", "src/a", "src/b", ".git"][number % 4]);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("file{number}.rs")), "fn main() {}\n").unwrap();
    }
    sandbox.aye(&["install", "--claude", tool("claude").to_str().unwrap()]);
    let _daemon = sandbox.start_daemon();
    let session = Session::new(&sandbox);
    session.send("SessionStart", &json!({}));
    let (mut cat, mut ours) = (sandbox.command("/bin/cat"), session.hook_command());
    let mut theirs = sandbox.command(tool("longline/bin/longline"));
    let path = sandbox.root().join("payload.json");

    for count in [0, 200] {
        if count > 0 {
            sandbox.write_config(&config(count));
        }
        for (command, expected) in COMMANDS {
            fs::write(&path, session.payload("PreToolUse", &bash(command)).to_string()).unwrap();
            let [floor, aye, peer] = race(
                RUNS,
                [
                    &mut || time_process(&mut cat, &path, ""),
                    &mut || time_process(&mut ours, &path, expected),
                    &mut || time_process(&mut theirs, &path, "permissionDecision"),
                ],
            );
            for (name, samples) in [("cat", &floor), ("aye", &aye), ("longline", &peer)] {
                samples.print(&format!("{count} rules, {command:.20}: {name}"));
            }
            at_least("times faster than longline", peer.median() / aye.median(), 4.0);
            at_most("times cat", aye.median() / floor.median(), 1.5);
        }
    }
}

/// Rules that match none of the commands, so that every one is tried. A fifth of them restrict.
fn config(count: usize) -> String {
    let rule = |number: usize| match number % 5 {
        0 => format!("git verb{number} *"),
        1 => format!("npm run task{number} *"),
        2 => format!("tool{number} --flag"),
        3 => format!("Edit(folder{number}/**)"),
        _ => format!("mcp__server{number}__*"),
    };
    let list = |numbers: std::ops::Range<usize>| json!(numbers.map(rule).collect::<Vec<_>>());
    let (tenth, fifth) = (count / 10, count / 5);
    format!(
        "[rules]\ndeny = {}\nask = {}\nallow = {}\n",
        list(0..tenth),
        list(tenth..fifth),
        list(fifth..count)
    )
}
