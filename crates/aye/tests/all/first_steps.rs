//! The slips of someone who is new to aye each get a message that names the cause.

use std::fs;

use aye_testkit::{Http, wait_for};
use serde_json::json;

use crate::doctor::doctor;
use crate::sandbox;

#[test]
fn a_tools_name_is_put_right_or_else_doubted() {
    let sandbox = sandbox();
    let mut install = sandbox.start_aye(&["install", "--tools", "bash", "Wirte", "mcp__db__.*"]);
    assert_eq!(install.wait(), Some(0));
    assert!(fs::read_to_string(sandbox.settings()).unwrap().contains("\"Bash|Wirte|mcp__db__.*\""));
    let warnings = install.stderr();
    assert!(warnings.contains("Wirte is none of") && warnings.lines().count() == 1, "{warnings}");
}

#[test]
fn a_rule_without_its_quotes_is_not_saved_as_two() {
    let sandbox = sandbox();
    assert!(sandbox.aye_fails(&["rules", "deny", "git", "push"]).contains("'git push'"));
    assert_eq!(sandbox.aye_json(&["rules"])["deny"], json!([]));
    assert!(sandbox.aye(&["rules", "deny", "git push", "ssh"]).ends_with("deny  ssh\n"));
    let mut broad = sandbox.start_aye(&["rules", "allow", "rm -rf *", "make *"]);
    assert_eq!(broad.wait(), Some(0));
    assert_eq!(broad.stderr().matches("can still ask").count(), 1);
}

#[test]
fn settings_that_are_wrong_or_not_in_force_are_named() {
    let sandbox = sandbox();
    for (config, complaint) in [
        ("[rules]\ngaurd = 'risky'", "line 2"),
        ("[web]\npublic_url = 'desk.example.net'", "must start with https://"),
        ("[push]\ndelay = '30s'", "a whole number"),
    ] {
        sandbox.write_config(config);
        let said = sandbox.aye_fails(&["status"]);
        assert!(said.contains(complaint) && said.contains("not running"), "{said}");
    }
    sandbox.write_config("[[push.route]]\nto = 'nfty'\n[[push.route]]\nto = 'ntfy'");
    let _daemon = sandbox.start_daemon();
    let problems = sandbox.status().unwrap()["problems"].take();
    assert_eq!(problems, json!(["the route to \"nfty\" names no kind of channel and no device"]));
    sandbox.write_config("[web]\nport = 8790");
    doctor(&sandbox).has("fault config", "only after `aye stop`", "aye stop");
    sandbox.write_config("[web");
    assert_eq!(sandbox.aye(&["status"]).matches("config.toml, line 1").count(), 1);
}

#[test]
fn a_script_hears_that_nobody_can_answer_and_gets_only_what_it_offered() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let mut ask = sandbox.start_aye(&["ask", "Where to?", "--option", "here", "--option", "there"]);
    sandbox.wait_for_status("prompts", 1);
    assert!(ask.stderr().contains("no device is paired"));
    let api = Http::paired(&sandbox);
    let id = wait_for("the prompt", || Some(api.get("/api/prompts")[0]["id"].as_str()?.to_owned()));
    let answer = |choice| {
        let body = json!({"decision": "answer", "answers": [choice]});
        api.post(&format!("/api/prompts/{id}/answer"), body).0
    };
    assert_eq!([answer(json!({"text": "rm x"})), answer(json!({"options": [0]}))], [400, 200]);
    assert_eq!((ask.wait(), ask.stdout().as_str()), (Some(0), "here\n"));
}

#[test]
fn uninstalling_names_the_mcp_server_only_if_it_was_added() {
    let sandbox = sandbox();
    assert!(!sandbox.aye(&["uninstall"]).contains("mcp"));
    let state = json!({"mcpServers": {"aye": {"command": "aye"}}});
    fs::write(sandbox.home.join(".claude.json"), state.to_string()).unwrap();
    assert!(sandbox.aye(&["uninstall"]).contains("claude mcp remove"));
}

#[test]
#[cfg(unix)]
#[ignore = "needs tmux"]
fn aye_run_passes_on_the_complaint_of_a_claude_that_exits_at_once() {
    let mut sandbox = sandbox();
    sandbox.aye(&["install"]);
    sandbox.stand_in("claude", "echo \"error: unknown option $1\" >&2; sleep 0.05; exit 1");
    let _daemon = sandbox.start_daemon();
    let said = sandbox.aye_fails(&["run", "--goal", "x", "--", "--permision-mode"]);
    assert!(said.ends_with("exited at once: error: unknown option --permision-mode\n"), "{said}");
    assert_eq!(sandbox.status().unwrap()["supervised"], 0);
}
