//! The rules under the real Claude Code CLI, against a scripted API.

use std::fs;

use aye_testkit::api::{Turn, call, run, say};
use aye_testkit::{Claude, Process};
use serde_json::{Value, json};

use crate::real_cli::claude;
use crate::sandbox;

const BYPASS: &str = "bypassPermissions";
const SECRET: &str = "the-hidden-words";

fn write(claude: &Claude, file: &str, content: &str) {
    let file = claude.sandbox.project.join(file);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

fn permit(claude: &Claude, permissions: &Value) {
    write(claude, ".claude/settings.local.json", &json!({"permissions": permissions}).to_string());
}

/// Runs `claude -p` through these commands.
fn print(claude: &Claude, mode: &str, commands: &[&str]) {
    claude.api.extend("", commands.iter().map(|command| run(command)).chain([say("All done.")]));
    let mut run = claude.print(mode, &[]);
    // The scripted API has no check for auto mode, and the CLI fails a run that needed one.
    assert_eq!(
        run.wait(),
        Some(i32::from(mode == "auto")),
        "{mode}: {}{}",
        run.stdout(),
        run.stderr()
    );
}

fn delete_src() -> [Turn; 2] {
    [run("rm -rf src"), say("All done.")]
}

#[test]
#[ignore = "needs Claude Code"]
fn the_guard_asks_under_bypass_and_over_an_allow_rule_and_always_ends_that() {
    for mode in [BYPASS, "default"] {
        let (claude, mut device) =
            claude([run("rm -rf src"), run("mkdir src"), run("rm -rf src"), say("All done.")]);
        write(&claude, "src/a", "");
        permit(&claude, &json!({"allow": ["Bash(rm *)", "Bash(mkdir *)"]}));
        let terminal = claude.start(mode);
        terminal.wait_for("deletes src/, recursively");
        let request = device.expect("request");
        assert!(claude.made("src/a"));
        device.decide(
            &request,
            json!({"behavior": "allow", "updatedPermissions": request["permission_suggestions"]}),
        );
        terminal.wait_for("All done.");
        assert!(!claude.made("src"));
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn the_guard_asks_in_the_terminal_with_the_daemon_down() {
    let claude = Claude::new(sandbox(), delete_src());
    claude.sandbox.write_config("autostart = false");
    write(&claude, "src/a", "");
    let terminal = claude.start(BYPASS);
    terminal.wait_for("deletes src/, recursively");
    assert!(claude.made("src/a") && claude.sandbox.status().is_none());
    terminal.answer("Do you want to", &["Enter"]);
    terminal.wait_for("All done.");
    assert!(!claude.made("src"));
}

#[test]
#[ignore = "needs Claude Code"]
fn print_mode_and_dont_ask_refuse_and_say_how_to_allow() {
    for mode in [BYPASS, "default", "dontAsk"] {
        let claude =
            Claude::new(sandbox(), [call("Write", json!({"file_path": ".env", "content": ""}))]);
        claude.sandbox.write_config("autostart = false");
        write(&claude, "src/a", "");
        permit(&claude, &json!({"allow": ["Bash", "Write"]}));
        print(&claude, mode, &["rm -rf src", "touch made"]);
        assert!(claude.made("src/a") && claude.made("made") && !claude.made(".env"), "{mode}");
        assert!(claude.api.model_saw("aye rules allow 'rm -rf src'"), "{mode}");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn print_mode_that_waits_asks_the_devices_and_refuses_at_its_deadline() {
    let (claude, mut device) = claude(delete_src());
    write(&claude, "src/a", "");
    assert_eq!(claude.print(BYPASS, &[("AYE_WAIT", "0.3")]).wait(), Some(0));
    device.expect("request");
    assert!(claude.made("src/a") && claude.api.model_saw("no device answered in time"));

    claude.api.extend("", delete_src());
    let mut waiting = claude.print(BYPASS, &[("AYE_WAIT", "120")]);
    device.allow_next();
    assert_eq!(waiting.wait(), Some(0));
    assert!(!claude.made("src"));
}

/// Each is a command that Claude Code asks about, but runs past its own rule if a hook allows it.
const PAST_A_BASH_RULE: [&str; 2] =
    ["sh -c 'cat secret/a'", r"find secret -type f -exec cat {} \;"];
const PAST_A_READ_RULE: [&str; 4] = [
    r#"echo "$(cat secret/a)""#,
    "echo secret/a | xargs cat",
    "sh -c 'cat secret/a'",
    "gzip -c secret/a | gzip -dc",
];

fn with_secret() -> Claude {
    let claude = Claude::new(sandbox(), []);
    write(&claude, "secret/a", SECRET);
    claude
}

#[test]
#[ignore = "needs Claude Code"]
fn no_allow_carries_a_command_past_claude_codes_own_rules() {
    let claude = with_secret();
    for (list, rule, commands) in [
        ("deny", "Bash(cat *)", &PAST_A_BASH_RULE[..]),
        ("ask", "Bash(cat *)", &PAST_A_BASH_RULE),
        ("deny", "Read(./secret/**)", &PAST_A_READ_RULE),
    ] {
        permit(&claude, &json!({list: [rule]}));
        print(&claude, "default", commands);
        assert!(!claude.api.model_saw(SECRET), "{list} {rule}");
    }
    permit(&claude, &json!({}));
    // A hook's allow would also run a call that these modes refuse or check.
    for mode in ["dontAsk", "auto"] {
        print(&claude, mode, &PAST_A_BASH_RULE);
        assert!(!claude.api.model_saw(SECRET), "{mode}");
    }
    claude.api.extend("", [run(PAST_A_BASH_RULE[0]), say("All done.")]);
    let line = claude.command_line("default");
    let flags = ["-p", "go", "--disallowedTools", "Bash(cat *)"];
    Process::with_input(claude.sandbox.command(line[0]).args(&line[1..]).args(flags), b"").wait();
    assert!(claude.api.model_saw(PAST_A_BASH_RULE[0]) && !claude.api.model_saw(SECRET));
}

/// The other half of the test above: without such a rule, aye's allow is what runs these.
#[test]
#[ignore = "needs Claude Code"]
fn an_allow_saves_the_prompt() {
    for command in
        [PAST_A_BASH_RULE[0], PAST_A_BASH_RULE[1], PAST_A_READ_RULE[0], PAST_A_READ_RULE[3]]
    {
        let claude = with_secret();
        print(&claude, "default", &[command]);
        assert!(claude.api.model_saw(SECRET), "{command}");
        claude.sandbox.wait_for_log(&["allow by rule"]);
    }
}
