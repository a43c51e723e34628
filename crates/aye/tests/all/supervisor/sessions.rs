//! With stand-in sessions, which run the real hook.

use std::fs;

use aye_testkit::{Process, TcpClient, bash, wait_until};
use serde_json::json;

use super::{scripted, stop, woken, working};
use crate::fixture;

#[test]
fn a_failing_check_becomes_the_nudge_and_runs_with_the_sessions_variables() {
    let sandbox = scripted(&["echo \"DONE with $GATEWAY\""; 2], "");
    let mut session = working(&sandbox);
    session.env.push(("GATEWAY", "own-gateway".into()));
    session.env.push(("OWN_KEY", "never-stored".into()));
    sandbox.supervise(&["--check", "echo \"via $GATEWAY$CLAUDE_PID.\"; test -e fixed"]);
    let hook = session.park("Stop");
    stop(&session, "All done; the password=hunter2");
    let nudge = woken(&session, hook);
    assert!(
        nudge.contains("via own-gateway.") && nudge.contains("Goal: ship the parser"),
        "{nudge}"
    );
    assert_eq!(sandbox.notified(), [""; 0]);

    fs::write(sandbox.project.join("fixed"), "").unwrap();
    stop(&session, "Now it is.");
    assert_eq!(
        sandbox.wait_for_notified(1),
        format!(
            "cc-supervisor: DONE | stopped:prompt_back | cwd={} | DONE with own-gateway; the check passes; \
             session=project; goal=ship the parser; nudges=1/5; minutes=0; needs=review the result; last_output=Now it is.",
            sandbox.project.display()
        )
    );
    assert!(sandbox.read("triage-prompts").contains("password=***"));
    sandbox.aye(&["stop"]);
    for file in fs::read_dir(sandbox.data()).unwrap().flatten().flat_map(|it| fs::read(it.path())) {
        assert!(!String::from_utf8_lossy(&file).contains("never-stored"));
    }
}

#[test]
fn with_no_parked_hook_a_session_gets_the_variables_of_its_own_supervise_command() {
    let sandbox = scripted(&["echo \"DONE with $KEY\""], "");
    let sessions = [working(&sandbox), working(&sandbox)];
    for (session, key) in sessions.iter().zip(["own-key", "another-key"]) {
        let mut command = sandbox.command(sandbox.program("aye"));
        command.env("KEY", key).args(["supervise", &session.id, "--goal", "ship"]);
        assert_eq!(Process::start(&mut command).wait(), Some(0));
    }
    stop(&sessions[0], "Done.");
    assert!(sandbox.wait_for_notified(1).contains("DONE with own-key"));
}

#[test]
fn a_restart_keeps_the_budget_and_the_parked_hook_and_finds_a_missed_stop() {
    let sandbox = scripted(&["echo NEEDS_NUDGE"; 3], "");
    let session = working(&sandbox);
    sandbox.supervise(&["--max-nudges", "2"]);
    let hook = session.park("Stop");
    stop(&session, "One.");
    woken(&session, hook);

    // The newer of two hooks lets the other go, which shows that it is parked.
    let mut hooks = vec![session.park("UserPromptSubmit"), session.park("UserPromptSubmit")];
    wait_until("one hook to be let go", || {
        hooks.retain_mut(Process::is_running);
        hooks.len() == 1
    });
    sandbox.aye(&["stop"]);
    let said = json!({"type": "assistant", "message": {"stop_reason": "end_turn", "content": [{"text": "Two."}]}});
    fs::create_dir_all(session.transcript().parent().unwrap()).unwrap();
    fs::write(session.transcript(), format!("{said}\n")).unwrap();
    assert!(session.park("Stop").reply().is_null(), "with no daemon, no hook stays");
    let _daemon = sandbox.start_daemon();
    woken(&session, hooks.remove(0));

    stop(&session, "Three.");
    assert!(sandbox.wait_for_notified(1).contains("nudges=2/2"));
    assert!(sandbox.read("triage-prompts").contains("Last message:\nTwo."));
}

#[test]
fn a_killed_session_is_reported_even_if_nobody_reaps_it() {
    let sandbox = scripted(&[], "");
    let device = &mut TcpClient::paired(&sandbox);
    let session = working(&sandbox);
    sandbox.supervise(&[]);
    let mut hook = session.park("Stop");
    fs::write(sandbox.home.join("notify-is-down"), "").unwrap();
    stop(&session, "$(touch hacked) | goal=`touch hacked`");
    sandbox.wait_for_overview("FINE");
    session.process.signal("KILL");
    while !device.expect("status")["message"].to_string().contains("project: dead") {}
    sandbox.wait_for_overview("exit status: 1");
    assert!(sandbox.aye(&["status"]).contains("will be tried again"));

    fs::remove_file(sandbox.home.join("notify-is-down")).unwrap();
    let text = sandbox.wait_for_notified(1);
    let fields: Vec<&str> = text.split(" | ").collect();
    assert_eq!(fields[..2], ["cc-supervisor: WATCHDOG", "session=project"]);
    assert_eq!(
        fields[3..],
        ["goal=ship the parser", "last_output=$(touch hacked) ¦ goal=`touch hacked`"]
    );
    assert!(hook.reply().is_null() && !sandbox.home.join("hacked").exists());
}

#[test]
fn a_hung_session_is_reported_and_cleared_when_it_moves() {
    let sandbox = scripted(&[], "hang_seconds = 1");
    let session = working(&sandbox);
    assert!(sandbox.wait_for_notified(1).contains("reason=it has been silent"));
    session.send("PreToolUse", &bash("make"));
    sandbox.wait_for_overview("\"alerts\":[]");
}

#[test]
fn a_run_without_a_terminal_waits_for_a_device_only_while_supervised() {
    let sandbox = scripted(&[], "");
    let device = &mut TcpClient::paired(&sandbox);
    let mut session = working(&sandbox);
    session.env.push(("CLAUDE_CODE_SESSION_ATTENDED", "0".into()));
    assert!(session.park("Stop").reply().is_null());
    assert!(session.ask(&bash("touch a")).reply().is_null());
    sandbox.supervise(&[]);
    let mut hook = session.ask(&bash("touch b"));
    device.allow_next();
    assert_eq!(hook.decision()["behavior"], "allow");
    let mut guarded = session.start_hook("PreToolUse", &bash("git reset --hard"));
    device.allow_next();
    assert_eq!(guarded.reply()["hookSpecificOutput"]["permissionDecision"], "allow");
    sandbox.aye(&["supervise", "--release"]);
    assert!(session.ask(&bash("touch c")).reply().is_null());
}

#[test]
fn a_check_cannot_do_what_the_agent_may_not() {
    let sandbox = scripted(&["echo DONE"], "");
    let session = working(&sandbox);
    let check = format!("{} pair tcp; exit 1", sandbox.program("aye").display());
    sandbox.supervise(&["--check", &check]);
    let hook = session.park("Stop");
    stop(&session, "Done.");
    assert!(woken(&session, hook).contains("refused, because"));
}

#[test]
fn an_auth_error_needs_a_person_and_bad_terms_are_refused() {
    let sandbox = scripted(&[], "");
    assert!(
        sandbox.aye_fails(&["supervise", "--goal", "x"]).contains("no session runs in this folder")
    );
    let session = working(&sandbox);
    assert!(
        sandbox.aye_fails(&["supervise", "--goal", &"x".repeat(4001)]).contains("at most 4000")
    );
    assert!(
        sandbox.aye_fails(&["supervise", "--goal", "x", "--deadline", "90"]).contains("like 90m")
    );
    sandbox.supervise(&[]);
    session.send("StopFailure", &fixture("hooks/StopFailure.401"));
    assert!(
        sandbox.wait_for_notified(1).starts_with("cc-supervisor: ESCALATE | stopped:api_error | ")
    );
    let alert = sandbox.overview()["alerts"][0]["id"].take();
    sandbox.aye(&["supervise", "--dismiss", alert.as_str().unwrap()]);
    assert_eq!((sandbox.triage_calls(), &sandbox.overview()["alerts"]), (0, &json!([])));
}
