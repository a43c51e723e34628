//! The real Claude Code CLI, against a scripted API.

use aye_testkit::api::{Turn, call, run, say, together};
use aye_testkit::{Claude, Sandbox, TcpClient, wait_until};
use serde_json::{Value, json};

use crate::{fixture, sandbox};

const DIALOG: &str = "Do you want to";
const WAIT: [(&str, &str); 1] = [("AYE_WAIT", "120")];

/// The CLI with this script, and a device for all sessions.
pub fn claude(script: impl IntoIterator<Item = Turn>) -> (Claude, TcpClient) {
    let claude = Claude::new(sandbox(), script);
    let device = TcpClient::paired(&claude.sandbox);
    (claude, device)
}

fn touch() -> [Turn; 2] {
    [run("touch made"), say("All done.")]
}

fn deny(device: &mut TcpClient, reason: &str) {
    let request = device.expect("request");
    device.decide(&request, json!({"behavior": "deny", "message": reason}));
}

#[test]
#[ignore = "needs Claude Code"]
fn allow_and_deny() {
    let (claude, mut device) = claude([run("touch refused"), run("touch made"), say("All done.")]);
    let terminal = claude.start("default");
    terminal.wait_for(DIALOG);
    deny(&mut device, "wrong name");
    assert_eq!(device.allow_next()["tool_input"]["command"], "touch made");
    let screen = terminal.wait_for("All done.");
    assert!(claude.made("made") && !claude.made("refused"));
    assert!(
        claude.api.model_saw("do not try another way to do the same thing. They said: wrong name")
    );
    claude.sandbox.wait_for_log(&["deny by device", "allow by device"]);

    assert!(!screen.contains("hook failed"), "{screen}");
    let code = &screen.split("pairing code for this session: ").nth(1).expect(&screen)[..6];
    assert!(code.parse::<u32>().is_ok() && !claude.api.model_saw("pairing code for this"));
}

#[test]
#[ignore = "needs Claude Code"]
fn print_mode_waits_only_with_aye_wait() {
    let (claude, mut device) = claude(touch());
    assert_eq!(claude.print("default", &[]).wait(), Some(0));
    assert!(!claude.made("made"));

    claude.api.extend("", [run("touch refused"), run("touch made"), say("All done.")]);
    let mut waiting = claude.print("default", &WAIT);
    deny(&mut device, "wrong name");
    device.allow_next();
    assert_eq!(waiting.wait(), Some(0));
    assert!(claude.made("made") && !claude.made("refused") && claude.api.model_saw("wrong name"));
    claude.sandbox.wait_for_log(&["deny by claude", "deny by device", "allow by device"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn always_stops_the_next_prompt() {
    for interactive in [true, false] {
        let (claude, mut device) =
            claude([run("git init -q one"), run("git init -q two"), say("All done.")]);
        let terminal = interactive.then(|| claude.start("default"));
        let print = (!interactive).then(|| claude.print("default", &WAIT));
        let request = device.expect("request");
        device.decide(
            &request,
            json!({"behavior": "allow", "updatedPermissions": request["permission_suggestions"]}),
        );
        wait_until("the second command", || claude.made("two"));
        let saved =
            std::fs::read_to_string(claude.sandbox.project.join(".claude/settings.local.json"))
                .unwrap();
        assert!(saved.contains("Bash(git init *)"), "{saved}");
        claude.sandbox.wait_for_log(&["allow by device"]);
        drop((terminal, print));
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn question() {
    let questions = fixture("hooks/PermissionRequest.AskUserQuestion")["tool_input"].take();
    let (claude, mut device) = claude([call("AskUserQuestion", questions), say("All done.")]);
    let terminal = claude.start("default");
    let request = device.expect("request");
    let answers = json!({"Which database?": "Postgres", "Which checks?": ["Lint", "Audit"], "Which name?": "call it Gamma"});
    device.decide(&request, json!({"behavior": "allow", "updatedInput": {"answers": answers}}));
    terminal.wait_for("All done.");
    assert!(claude.api.model_saw("Lint, Audit") && claude.api.model_saw("call it Gamma"));
    claude.sandbox.wait_for_log(&["allow by device"]);
}

/// Starts in plan mode, writes a plan, and then plays `script`.
pub fn planning<'a>(
    claude: &'a Claude,
    script: impl IntoIterator<Item = Turn>,
) -> aye_testkit::Terminal<'a> {
    claude
        .api
        .extend("", [call("ToolSearch", json!({"query": "select:ExitPlanMode"})), say("Ready.")]);
    let terminal = claude.start("plan");
    terminal.wait_for("Ready.");
    let plans = format!("{}/.claude/plans/", claude.sandbox.home.display());
    let name = claude
        .api
        .requests()
        .concat()
        .split(&plans)
        .nth(1)
        .unwrap()
        .split(".md")
        .next()
        .unwrap()
        .to_owned();
    let write = call(
        "Write",
        json!({"file_path": format!("{plans}{name}.md"), "content": "# Plan\n\n1. Add the parser\n"}),
    );
    claude.api.extend("", [write].into_iter().chain(script));
    terminal.submit("write the plan");
    terminal
}

#[test]
#[ignore = "needs Claude Code"]
fn plan_sent_back_then_approved_without_a_change_of_mode() {
    let (claude, mut device) = claude([]);
    let exit = || call("ExitPlanMode", json!({}));
    let terminal = planning(&claude, [exit(), exit(), run("touch made"), say("All done.")]);
    deny(&mut device, "add tests");
    assert_eq!(device.allow_next()["tool_input"]["plan"], "# Plan\n\n1. Add the parser\n");
    assert_eq!(device.allow_next()["permission_mode"], "default");
    terminal.wait_for("All done.");
    assert!(claude.api.model_saw("do not start on it. They said: add tests"));
    claude.sandbox.wait_for_log(&["deny by device", "allow by device", "allow by device"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn yes_in_the_terminal_clears_the_device_while_the_command_still_runs() {
    let (claude, mut device) =
        claude([run("touch started; until [ -e release ]; do sleep 0.1; done"), say("All done.")]);
    let terminal = claude.start("default");
    let request = device.expect("request");
    terminal.answer(DIALOG, &["1"]);
    assert_eq!(device.expect("done")["by"], "terminal");
    device.decide(&request, json!({"behavior": "deny"}));
    device.expect("error");
    claude.sandbox.wait_for_log(&["allow by terminal"]);
    assert!(!terminal.screen().contains("All done."));
    std::fs::write(claude.sandbox.project.join("release"), "").unwrap();
    terminal.wait_for("All done.");
    claude.sandbox.wait_for_log(&["allow by terminal"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn no_esc_and_no_with_feedback_in_the_terminal() {
    let (claude, mut device) =
        claude([run("touch made"), run("touch made"), run("touch made"), say("All done.")]);
    let terminal = claude.open("default");
    let mut log = Vec::new();
    for (round, keys) in [&["4"][..], &["Escape"], &["Up", "Tab"]].into_iter().enumerate() {
        terminal.submit(&format!("round {round}"));
        let request = device.expect("request");
        terminal.answer(DIALOG, keys);
        if keys.contains(&"Tab") {
            terminal.wait_for("No, and tell");
            terminal.submit("use another name");
        }
        assert_eq!(device.expect("done")["id"], request["ccbb_request_id"]);
        log.push("deny by terminal");
        claude.sandbox.wait_for_log(&log);
        terminal.wait_until_gone(DIALOG);
    }
    terminal.wait_for("All done.");
    assert!(!claude.made("made"));
}

#[test]
#[ignore = "needs Claude Code"]
fn parallel_prompts_end_one_by_one() {
    let read = |name: &str| call("Read", json!({"file_path": format!("/etc/{name}")}));
    let (claude, mut device) =
        claude([together(["passwd", "group", "os-release"].map(read)), say("All done.")]);
    let terminal = claude.start("default");
    claude.sandbox.wait_for_status("prompts", 3);
    terminal.answer(DIALOG, &["1"]);
    claude.sandbox.wait_for_status("prompts", 2);
    drop(device.expect("request"));
    let mut late = TcpClient::paired(&claude.sandbox);
    late.allow_next();
    late.allow_next();
    terminal.wait_for("All done.");
    claude.sandbox.wait_for_log(&["allow by terminal", "allow by device", "allow by device"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_hook_starts_the_daemon_and_a_late_device_answers() {
    let claude = Claude::new(sandbox(), touch());
    let terminal = claude.start("default");
    assert!(!terminal.wait_for(DIALOG).contains("pairing code"));
    claude.sandbox.wait_for_status("prompts", 1);
    TcpClient::paired(&claude.sandbox).allow_next();
    terminal.wait_for("All done.");
    assert!(claude.made("made"));
    terminal.submit("/exit");
    terminal.wait_for("[exit 0]");
    claude.sandbox.wait_for_status("sessions", 0);
}

#[test]
#[ignore = "needs Claude Code"]
fn clear_ends_the_session_and_starts_another() {
    let claude = Claude::new(sandbox(), touch());
    let pairing = claude.sandbox.aye_json(&["pair", "tcp"]);
    let terminal = claude.open("default");
    let screen = terminal.wait_for("this session: ");
    let mut bound = TcpClient::to(&pairing);
    let first =
        bound.try_code(&screen.split("this session: ").nth(1).unwrap()[..6])["data"]["session_id"]
            .take();
    terminal.submit("/clear");
    assert_eq!(bound.expect("session_end")["session_id"], first);
    claude.sandbox.wait_for_status("sessions", 1);
    terminal.submit("please go ahead");
    assert_ne!(TcpClient::paired_with(&pairing).allow_next()["session_id"], first);
    terminal.wait_for("All done.");
}

fn with_subagent() -> (Claude, TcpClient) {
    let task = json!({"description": "Make a file", "prompt": "SUBTASK make it", "subagent_type": "general-purpose"});
    let (claude, device) = claude([say("Ready."), call("Agent", task), say("Started.")]);
    claude.api.extend("SUBTASK", [run("touch made"), say("Made it.")]);
    (claude, device)
}

#[test]
#[ignore = "needs Claude Code"]
fn a_subagents_dialog_is_not_hidden_from_a_user_who_is_there() {
    let (claude, mut device) = with_subagent();
    let terminal = claude.start("default");
    terminal.wait_for("Ready.");
    terminal.submit("delegate it");
    device.until(|message| {
        message["data"]["message"] == "answer in the terminal: project: Bash touch made"
    });
    terminal.answer(DIALOG, &["1"]);
    claude.sandbox.wait_for_log(&["allow by terminal"]);
    assert!(claude.made("made"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_subagent_waits_for_a_device_while_the_user_is_away() {
    let (claude, mut device) = claude([run("touch first")]);
    let task = json!({"description": "Make a file", "prompt": "SUBTASK make it", "subagent_type": "general-purpose"});
    claude.api.extend("", [call("Agent", task), say("Started.")]);
    claude.api.extend("SUBTASK", [run("touch made"), say("Made it.")]);
    let terminal = claude.start("default");
    let first = device.expect("request");
    claude.sandbox.aye(&["away"]);
    device.decide(&first, json!({"behavior": "allow"}));
    let request = device.expect("request");
    assert!(request["agent_id"].is_string());
    terminal.wait_for("Started.");
    device.decide(&request, json!({"behavior": "allow"}));
    wait_until("the subagent's command", || claude.made("made"));
    claude.sandbox.wait_for_log(&["allow by device", "allow by device"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_terminals_input_time_tells_whether_the_user_is_there() {
    let (claude, _device) = claude([]);
    let terminal = claude.open("default");
    claude.sandbox.wait_for_status("sessions", 1);
    let tty = terminal.tmux(&["display-message", "-p", "#{pane_tty}"]);
    // While it starts, the CLI reads the terminal's replies to its queries, which count as input.
    wait_until("the user to be away", || {
        let mut touch = claude.sandbox.command("touch");
        assert!(touch.args(["-a", "-d", "3 minutes ago", tty.trim()]).status().unwrap().success());
        claude.sandbox.status().is_some_and(|status| status["presence"] == "away")
    });
    terminal.press(&["x"]);
    claude.sandbox.wait_for_status("presence", "present");
}

fn kill_daemon(sandbox: &Sandbox) {
    let pid = sandbox.status().unwrap()["pid"].to_string();
    assert!(sandbox.command("sh").args(["-c", "kill -9 $0", &pid]).status().unwrap().success());
}

#[test]
#[ignore = "needs Claude Code"]
fn with_the_daemon_killed_the_terminal_works_as_ever() {
    let (claude, mut device) = claude([run("touch made"), run("touch again"), say("All done.")]);
    let terminal = claude.start("default");
    device.expect("request");
    kill_daemon(&claude.sandbox);
    terminal.answer(DIALOG, &["1"]);
    terminal.answer("touch again", &["1"]);
    let screen = terminal.wait_for("All done.");
    assert!(
        claude.made("made") && claude.made("again") && !screen.contains("hook failed"),
        "{screen}"
    );
}

#[test]
#[ignore = "needs Claude Code"]
fn with_claude_code_killed_the_device_clears() {
    let (claude, mut device) = claude([run("touch made"), run("touch made")]);
    let terminal = claude.start("default");
    device.expect("request");
    terminal.signal("KILL");
    assert_eq!(device.expect("done")["decision"], "closed");

    let mut print = claude.print("default", &WAIT);
    device.expect("request");
    print.kill();
    assert_eq!(device.expect("done")["decision"], "closed");
    claude.sandbox.wait_for_status("sessions", 0);
    claude.sandbox.wait_for_log(&["none by nobody", "none by nobody"]);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_dialog_that_no_hook_reported_says_to_answer_in_the_terminal() {
    let (claude, mut device) = claude(touch());
    claude.sandbox.aye(&["install", "--tools", "Write", "--claude", claude.command_line("")[0]]);
    let terminal = claude.start("default");
    device.until(|message| {
        message["data"]["message"]
            .as_str()
            .is_some_and(|it| it.starts_with("answer in the terminal"))
    });
    terminal.answer(DIALOG, &["1"]);
    terminal.wait_for("All done.");
    claude.sandbox.wait_for_status("prompts", 0);
}

#[test]
#[ignore = "needs Claude Code"]
fn auto_modes_refusal_is_logged() {
    let (claude, mut device) =
        claude([run("python3 -c 'open(\"made\", \"w\")'"), say("All done.")]);
    claude.print("auto", &[]).wait();
    device.until(|message: &Value| message["data"]["state"] == "refused");
    claude.sandbox.wait_for_log(&["deny by auto mode"]);
}
