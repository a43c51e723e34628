//! `aye watch` and `aye demo`, in a real terminal.

use aye_testkit::{Sandbox, Session, Terminal, bash};
use serde_json::{Value, json};

use crate::{fixture, sandbox};

fn open<'a>(sandbox: &'a Sandbox, command: &str) -> Terminal<'a> {
    let terminal = Terminal::start(sandbox, &[sandbox.program("aye").to_str().unwrap(), command]);
    terminal.wait_for("Sessions");
    terminal
}

#[test]
#[ignore = "needs tmux"]
fn every_kind_of_answer_has_a_key() {
    let sandbox = sandbox();
    let (watch, session) = (open(&sandbox, "watch"), Session::new(&sandbox));
    let answer = |capture: &str, cue: &str, keys: &[&str]| {
        let mut hook = session.ask(&fixture(&format!("hooks/PermissionRequest.{capture}")));
        watch.answer(cue, keys);
        hook.decision()
    };
    assert_eq!(answer("Bash", "touch made", &["y"])["behavior"], "allow");
    assert_eq!(answer("Write", "+world", &["n"])["behavior"], "deny");
    let saved = answer("mcp", "saves the rule mcp__demo__deploy", &["a"]);
    assert_eq!(saved["updatedPermissions"][0]["rules"], json!([{"toolName": "mcp__demo__deploy"}]));
    let sent_back = answer("ExitPlanMode", "2. Test it", &["r", "add docs", "Enter"]);
    assert!(sent_back["message"].as_str().unwrap().ends_with("They said: add docs"));
    let keys = ["1", "Enter", "1", "2", "Enter", "e", "call it Gamma", "Enter", "Enter"];
    let answered = answer("AskUserQuestion", "1 of 3: Which database?", &keys);
    assert_eq!(answered, fixture("outputs/answer-questions")["hookSpecificOutput"]["decision"]);
    assert_eq!(answer("Read", "file_path: /home/dev/outside.txt", &["t"]), Value::Null);
    assert!(watch.wait_for("Answer in the terminal.").contains("waiting project"));
    watch.press(&["q"]);
    watch.wait_for("[exit 0]");
    sandbox.wait_for_status("devices", 0);
}

#[test]
#[ignore = "needs tmux"]
fn it_shows_a_coloured_diff_and_all_of_a_long_command_across_a_restart() {
    let sandbox = sandbox();
    let (watch, session) = (open(&sandbox, "watch"), Session::new(&sandbox));
    let file = sandbox.project.join("notes.txt");
    std::fs::write(&file, "before\nhello\n").unwrap();
    let input = json!({"file_path": file, "old_string": "hello", "new_string": "goodbye"});
    let mut hook = session.ask(&json!({"tool_name": "Edit", "tool_input": input}));
    watch.wait_for(" before");
    let coloured = watch.tmux(&["capture-pane", "-p", "-e"]).replace("\u{1b}[49m", "");
    assert!(coloured.contains("1m-hello") && coloured.contains("2m+goodbye"), "{coloured:?}");
    hook.kill();

    sandbox.aye(&["stop"]);
    watch.wait_for("the daemon is not running");
    let _daemon = sandbox.start_daemon();
    let _hook = session.ask(&bash(&format!("{}echo the-sting\u{1b}[2J", "true\n".repeat(200))));
    assert!(!watch.wait_for("more lines below").contains("the-sting"));
    watch.press(&["End"]);
    watch.wait_for("echo the-sting<ESC>[2J");
}

#[test]
#[ignore = "needs tmux"]
fn the_demo_plays_to_its_end_and_leaves_nothing_behind() {
    let sandbox = sandbox();
    let demo = open(&sandbox, "demo");
    let screen = demo.wait_for("#code=");
    assert!(screen.lines().any(|line| line.starts_with("http://") && line.len() <= 80), "{screen}");
    demo.answer("ignores quantities, so two of anything cost the same as one", &["y"]);
    demo.answer("+    sum += item.price * item.quantity;", &["y"]);
    demo.answer("Rebuild from a clean folder\u{20}\u{20}", &["n"]);
    demo.answer("saves the rule Bash(npm test *)", &["a"]);
    demo.answer("1 of 1", &["1", "Enter"]);
    demo.wait_for("That was the demo");
    demo.press(&["q"]);
    demo.wait_for("[exit 0]");
    assert!(!sandbox.data().exists() && !sandbox.settings().exists());
    assert_eq!(std::fs::read_dir(sandbox.root().join("tmp")).unwrap().count(), 0);
}
