//! The rules in the real hook and CLI. `aye-rules` has the tests of what they decide.

use std::fs;

use aye_testkit::{Process, Sandbox, Session, TcpClient, bash};
use serde_json::{Value, json};

use crate::sandbox;

/// The hook's decision before a command, and its reason.
fn decided(mut hook: Process) -> (String, String) {
    let reply = hook.reply();
    let field =
        |name: &str| reply["hookSpecificOutput"][name].as_str().unwrap_or("none").to_owned();
    (field("permissionDecision"), field("permissionDecisionReason"))
}

fn verdict(session: &Session, command: &str) -> String {
    decided(session.start_hook("PreToolUse", &bash(command))).0
}

fn aye_with_input(sandbox: &Sandbox, arguments: &[&str], input: &str) -> Process {
    Process::with_input(sandbox.command(sandbox.program("aye")).args(arguments), input.as_bytes())
}

#[test]
fn verdicts_hold_with_the_daemon_down_and_reach_the_log_later() {
    let sandbox = sandbox();
    sandbox.write_config("[rules]\ndeny = ['npm']");
    let session = Session::new(&sandbox);
    let verdicts = ["ls", "make", "rm -r src", "npm ci"].map(|command| verdict(&session, command));
    assert_eq!(verdicts, ["allow", "none", "ask", "deny"]);
    let _daemon = sandbox.start_daemon();
    sandbox.wait_for_log(&["allow by rule", "ask by rule", "deny by rule"]);
    assert_eq!(verdict(&session, "pwd"), "allow");
    sandbox.wait_for_log(&["allow by rule", "ask by rule", "deny by rule", "allow by rule"]);
    assert_eq!(sandbox.log()[1]["note"], "deletes src, recursively");
}

#[test]
fn a_card_leads_with_the_risk_and_always_saves_a_narrow_rule() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    fs::create_dir(sandbox.project.join("src")).unwrap();
    let (session, mut device) = (Session::new(&sandbox), TcpClient::paired(&sandbox));
    let mut hook = session.ask(&bash("ls && rm -rf src"));
    let request = device.expect("request");
    assert!(request.to_string().contains("[deletes src/, recursively] ls"), "{request}");
    device.decide(
        &request,
        json!({"behavior": "allow", "updatedPermissions": request["permission_suggestions"]}),
    );
    assert_eq!(hook.decision(), json!({"behavior": "allow"}));
    assert_eq!(sandbox.aye(&["rules"]), "guard  destructive\nallow  rm -rf src\n");
    assert_eq!(
        ["rm -rf src", "rm -rf src docs"].map(|command| verdict(&session, command)),
        ["allow", "ask"]
    );
}

#[test]
fn a_run_without_a_terminal_is_refused_unless_a_device_allows_in_time() {
    let sandbox = sandbox();
    let mut session = Session::new(&sandbox);
    session.env.push(("CLAUDE_CODE_SESSION_ATTENDED", "0".into()));
    let start = |session: &Session| session.start_hook("PreToolUse", &bash("git reset --hard"));
    let (verdict, reason) = decided(start(&session));
    assert!(
        verdict == "deny" && reason.ends_with("aye rules allow 'git reset --hard'"),
        "{reason}"
    );

    session.env.push(("AYE_WAIT", "0.05".into()));
    assert_eq!(decided(start(&session)).0, "deny");
    let _daemon = sandbox.start_daemon();
    assert!(decided(start(&session)).1.contains("no device answered in time"));

    session.env.push(("AYE_WAIT", "120".into()));
    sandbox.wait_for_status("prompts", 0);
    let mut device = TcpClient::paired(&sandbox);
    for behavior in ["allow", "deny"] {
        let hook = start(&session);
        let request = device.expect("request");
        device.decide(&request, json!({"behavior": behavior}));
        assert_eq!(decided(hook).0, behavior);
    }
}

#[test]
fn a_broken_config_is_named_once_in_a_session_and_whenever_asked() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let session = Session::new(&sandbox);
    sandbox.aye(&["rules", "deny", "npm"]);
    sandbox.write_config("[rules]\nallow = 'ls'");
    let line = "config.toml, line 2: expected a list";
    let message = |event| session.send(event, &bash("ls"))["systemMessage"].to_string();
    assert!(message("PreToolUse").contains(line) && message("SessionStart").contains(line));
    assert_eq!(session.send("PreToolUse", &bash("ls")), Value::Null);
    assert_eq!(verdict(&session, "npm ci"), "deny");
    assert!(
        sandbox.aye_fails(&["rules"]).contains(line) && sandbox.aye(&["status"]).contains(line)
    );
    assert!(sandbox.aye_fails(&["rules", "allow", "make"]).contains("line 2"));
}

#[test]
fn a_command_larger_than_any_payload_is_asked_about() {
    let sandbox = sandbox();
    let command = "a".repeat(aye_claude::MAX_PAYLOAD);
    let payload = format!(
        r#"{{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{{"command":"{command}"}}}}"#
    );
    let hook = Process::with_input(&mut Session::new(&sandbox).hook_command(), payload.as_bytes());
    assert_eq!(decided(hook).0, "ask");
}

#[cfg(target_os = "linux")]
#[test]
fn hostile_commands_are_asked_about_within_a_cap_on_memory_and_time() {
    let sandbox = sandbox();
    let session = Session::new(&sandbox);
    let commands = [
        "$(".repeat(100_000),
        format!("{}ls", "if ls; then ".repeat(399)).replace("ls", "rm -r a"),
        format!("{}rm -r a", "case a in a) ".repeat(6)) + &" a".repeat(15_000),
        format!("find {}{}", "a ".repeat(9000), "-delete ".repeat(9000)),
        format!("echo {}", "{a,b}{a,b}{a,b}{a,b}{a,b} ".repeat(9000)),
    ];
    for command in commands {
        let mut capped = sandbox.command("sh");
        capped
            .args(["-c", r#"ulimit -v 262144 && ulimit -t 30 && exec "$0""#])
            .arg(sandbox.program("aye-hook"));
        let payload = session.payload("PreToolUse", &bash(&command)).to_string();
        assert_eq!(
            decided(Process::with_input(&mut capped, payload.as_bytes())).0,
            "ask",
            "{command:.40}"
        );
    }
}

#[test]
fn check_explains_each_part_and_keeps_its_text_harmless() {
    let explained = sandbox().aye(&["check", "ls \x1b[2J && git push | cat ../a"]);
    let expected = [
        "none (risky): pushes this branch",
        "  read_only    ls <ESC>[2J",
        "               only reads, inside the project",
        "  routine      git push",
        "               pushes this branch",
        "  read_only    cat ../a",
        "               reads ~/a, outside the project",
    ];
    assert_eq!(explained.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn check_answers_a_line_for_each_line() {
    let sandbox = sandbox();
    let input =
        "{\"command\": \"cat a\", \"cwd\": \"/\"}\r\n\nnot json\n{\"command\": \"sudo ls\"}";
    let mut check = aye_with_input(&sandbox, &["check", "--jsonl"], input);
    assert_eq!(check.wait(), Some(1));
    let rows: Vec<Value> =
        check.stdout().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let pairs: Value = rows.iter().map(|row| json!([row["class"], row["verdict"]])).collect();
    assert_eq!(pairs, json!([["read_only", "allow"], ["other", "none"], ["risky", "ask"]]));
}

#[test]
fn rules_are_imported_added_and_removed() {
    let sandbox = sandbox();
    let folder = sandbox.home.join(".config/cc-buddy-bridge");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("matchers.toml"), "auto_allow = ['^make', '(']\nstrict = true").unwrap();
    for _ in 0..2 {
        assert!(sandbox.aye(&["rules", "import"]).starts_with("left out: line 1: ("));
    }
    sandbox.aye(&["rules", "ask", "npm *", "go"]);
    sandbox.aye(&["rules", "remove", "npm *"]);
    assert!(sandbox.aye_fails(&["rules", "remove", "--global", "go"]).contains("no rule"));
    assert_eq!(sandbox.aye(&["rules"]), "guard  strict\nask    go\nallow  Regex(^make)\n");
}

#[test]
fn suggest_adds_nothing_without_a_yes() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let (session, mut device) = (Session::new(&sandbox), TcpClient::paired(&sandbox));
    for command in ["go vet ./...", "go vet ./a | head", "ls\ngo vet"] {
        let mut hook = session.ask(&bash(command));
        device.allow_next();
        hook.decision();
    }
    let expected = json!([{"project": sandbox.project, "rule": "go vet *", "saves": 3}]);
    assert_eq!(sandbox.aye_json(&["rules", "suggest"]), expected);
    for (reply, then) in [("", "none"), ("n\n", "none"), ("y\n", "allow")] {
        assert_eq!(aye_with_input(&sandbox, &["rules", "suggest"], reply).wait(), Some(0));
        assert_eq!(verdict(&session, "go vet ./b"), then);
    }
}
