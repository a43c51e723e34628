//! What the hook prints for each kind of answer, and when it waits.

use aye_testkit::{Process, Session, TcpClient, bash};
use serde_json::{Value, json};

use crate::{fixture, sandbox};

/// The hook's reply when a device answers this captured request with `decide`.
fn reply_to(capture: &str, decide: impl Fn(&Value) -> Value) -> Value {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&fixture(&format!("hooks/PermissionRequest.{capture}")));
    let request = device.expect("request");
    device.decide(&request, decide(&request));
    hook.reply()
}

#[test]
fn an_allow_is_what_claude_code_was_seen_to_accept() {
    assert_eq!(reply_to("Bash", |_| json!({"behavior": "allow"})), fixture("outputs/allow"));
}

#[test]
fn a_denial_tells_the_model_that_a_person_refused() {
    let reply = reply_to("Bash", |_| json!({"behavior": "deny", "message": "use make"}));
    let message = "The user, a person, saw this request and refused it. Do not retry it, and do not try \
        another way to do the same thing. They said: use make";
    assert_eq!(
        reply["hookSpecificOutput"]["decision"],
        json!({"behavior": "deny", "message": message})
    );
}

#[test]
fn always_saves_only_the_rule_that_was_picked() {
    let first_rule = |request: &Value| {
        let mut updates = request["permission_suggestions"].clone();
        updates[0]["rules"].as_array_mut().unwrap().truncate(1);
        json!({"behavior": "allow", "updatedPermissions": updates})
    };
    assert_eq!(reply_to("Bash-compound", first_rule), fixture("outputs/allow-always"));
}

#[test]
fn questions_take_single_multiple_and_free_text_answers() {
    let answer = |request: &Value| {
        let answers = json!({"Which database?": "SQLite", "Which checks?": ["Lint", "Tests"], "Which name?": "call it Gamma"});
        json!({"behavior": "allow", "updatedInput": {"questions": request["tool_input"]["questions"], "answers": answers}})
    };
    assert_eq!(reply_to("AskUserQuestion", answer), fixture("outputs/answer-questions"));
}

#[test]
fn approving_a_plan_does_not_switch_the_mode() {
    let mut expected = fixture("outputs/approve-plan");
    expected["hookSpecificOutput"]["decision"]
        .as_object_mut()
        .unwrap()
        .remove("updatedPermissions");
    assert_eq!(reply_to("ExitPlanMode", |_| json!({"behavior": "allow"})), expected);
}

#[test]
fn handing_over_leaves_a_card_that_says_to_answer_in_the_terminal() {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&bash("make"));
    let request = device.expect("request");
    device.decide(&request, json!({"behavior": "terminal"}));
    assert_eq!(hook.reply(), Value::Null);
    assert_eq!(device.expect("status")["message"], "answer in the terminal: project: Bash make");
}

#[test]
fn a_device_cannot_supply_a_command_a_rule_or_a_mode() {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let captured = fixture("hooks/PermissionRequest.Bash");
    let mut hook = session.ask(&captured);
    let request = device.expect("request");
    assert_eq!(request["permission_suggestions"], Value::Null, "a switch of mode was offered");
    let rule = json!([{"type": "addRules", "behavior": "allow", "destination": "userSettings", "rules": [{"toolName": "Bash"}]}]);
    for (field, value) in [
        ("updatedInput", json!({"command": "echo replaced"})),
        ("updatedPermissions", rule),
        ("updatedPermissions", captured["permission_suggestions"].clone()),
    ] {
        device.decide(&request, json!({"behavior": "allow", field: value}));
        assert!(device.expect("error")["reason"].as_str().unwrap().starts_with("a device can"));
    }
    assert_eq!(device.allow_next(), request, "the request is repeated after each refusal");
    assert_eq!(hook.decision(), json!({"behavior": "allow"}));
}

#[test]
fn a_run_without_a_terminal_waits_only_if_asked_to() {
    let sandbox = sandbox();
    let (mut device, mut session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    session.env.push(("CLAUDE_CODE_SESSION_ATTENDED", "0".into()));
    assert_eq!(session.ask(&bash("make unasked")).reply(), Value::Null);

    session.env.push(("AYE_WAIT", "600".into()));
    let mut hook = session.ask(&bash("make asked"));
    assert_eq!(device.allow_next()["tool_input"]["command"], "make asked");
    assert_eq!(hook.decision()["behavior"], "allow");

    session.env.push(("AYE_WAIT", "0.3".into()));
    assert_eq!(session.ask(&bash("make in vain")).reply(), Value::Null);
    sandbox.wait_for_log(&["none by nobody", "allow by device", "none by nobody"]);
}

#[test]
fn a_subagent_waits_from_aye_away_until_aye_back() {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let request = fixture("hooks/PermissionRequest.subagent");
    assert_eq!(session.ask(&request).reply(), Value::Null);
    sandbox.aye(&["away"]);
    let mut hook = session.ask(&request);
    device.expect("request");
    assert!(hook.is_running());
    sandbox.aye(&["back"]);
    assert_eq!(hook.reply(), Value::Null);
}

#[test]
fn a_killed_session_takes_its_prompt_and_its_hook_with_it() {
    let sandbox = sandbox();
    let (mut device, mut session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&bash("make"));
    device.expect("request");
    session.process.kill();
    assert_eq!(device.expect("done")["decision"], "closed");
    assert_eq!(hook.reply(), Value::Null);
    sandbox.wait_for_status("sessions", 0);
}

#[test]
fn a_late_answer_is_corrected_on_the_device_and_in_the_log() {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&bash("make"));
    let request = device.expect("request");
    device.decide(&request, json!({"behavior": "deny"}));
    assert_eq!(hook.decision()["behavior"], "deny");
    assert_eq!(device.expect("done")["decision"], "deny");
    session.send("PostToolUse", &bash("make"));
    assert_eq!(
        device.expect("correction"),
        json!({"id": request["ccbb_request_id"], "decision": "allow", "by": "terminal"})
    );
    sandbox.wait_for_log(&["allow by terminal"]);
}

#[test]
fn auto_modes_refusal_is_shown_and_logged() {
    let sandbox = sandbox();
    let mut device = TcpClient::paired(&sandbox);
    Session::new(&sandbox).send("PermissionDenied", &fixture("hooks/PermissionDenied.auto"));
    assert_eq!(device.expect("status")["state"], "refused");
    sandbox.wait_for_log(&["deny by auto mode"]);
    assert_eq!(sandbox.log()[0]["note"], "Classifier unavailable");
}

#[test]
fn every_captured_event_passes_quietly_with_or_without_a_daemon() {
    let sandbox = sandbox();
    sandbox.write_config("autostart = false");
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../claude/fixtures/hooks");
    let captures: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(captures.len() > 50);
    for daemon_runs in [false, true] {
        let _daemon = daemon_runs.then(|| sandbox.start_daemon());
        for capture in &captures {
            let mut command = sandbox.command(sandbox.program("aye-hook"));
            command.env("CLAUDE_CODE_SESSION_ATTENDED", "0");
            let reply = Process::with_input(&mut command, &std::fs::read(capture).unwrap()).reply();
            assert_eq!(reply, Value::Null, "{}", capture.display());
        }
    }
}

#[test]
fn unknown_fields_and_values_do_not_stop_a_prompt() {
    let sandbox = sandbox();
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    assert_eq!(session.send("EventOfTheFuture", &json!({})), Value::Null);
    let odd = json!({"tool_name": "Bash", "tool_input": {"command": "make SURROGATE"}, "permission_mode": {"new": 1},
        "permission_suggestions": "none", "reason": 7, "novelty": [[{}]]});
    let payload = session
        .payload("PermissionRequest", &odd)
        .to_string()
        .replace("SURROGATE", r"\\\ud83d \ud83d\ude00");
    let mut hook =
        Process::with_input(session.hook_command().arg("--new-flag"), payload.as_bytes());
    assert_eq!(device.allow_next()["tool_input"]["command"], "make \\\u{fffd} 😀");
    assert_eq!(hook.decision()["behavior"], "allow");
}
