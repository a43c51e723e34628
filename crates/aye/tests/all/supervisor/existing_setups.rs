//! Claude Code Supervisor's files.

use std::fs;
use std::path::PathBuf;

use aye_testkit::{Sandbox, Terminal, wait_until};
use serde_json::{Value, json};

use super::{scripted, stop, woken, working};

const CONFIG: &str = "\
# As the original's guide writes it.
notify:
  command: sh ~/notify.sh   # gets one more argument
triage:
  command: \"sh ~/triage.sh\" # a trailing comment
  model: llama3
  max_tokens: 150
idle:
  timeout_seconds: \"300\"
  nudge_message: carry on, please
environment_hints:
  - uses pnpm
";

fn write_yaml(sandbox: &Sandbox, bytes: impl AsRef<[u8]>) {
    let folder = sandbox.home.join(".config/claude-code-supervisor");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("config.yml"), bytes).unwrap();
}

/// Lists `entry` as "job", in a file that `CCS_STATE_FILE` names.
pub fn list(sandbox: &mut Sandbox, mut entry: Value) -> PathBuf {
    let path = sandbox.home.join("state.json");
    sandbox.env.insert("CCS_STATE_FILE", path.clone().into());
    (entry["status"], entry["goal"]) = ("running".into(), "ship it".into());
    fs::write(&path, json!({"sessions": {"job": entry}}).to_string()).unwrap();
    path
}

fn listed(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&sandbox.read("state.json")).unwrap()["sessions"]["job"].take()
}

#[test]
fn the_users_config_and_state_file_work_as_saved_on_windows() {
    let mut sandbox = scripted(&["echo '**NEEDS_NUDGE**: early'"], "");
    sandbox.write_config("");
    write_yaml(&sandbox, format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")));
    let state = |status: &str, count: u32, stamp: &str| {
        format!(
            "\u{feff}{{\r\n  \"zebra\": 1.50,\r\n  \"sessions\": {{\r\n    \"old\": {{\"status\": \"done\"}},\r\n    \"job\": {{\r\n      \
             \"status\": \"{status}\",\r\n      \"projectDir\": \"~/project/\",\r\n      \"goal\": \"ship it\",\r\n      \"nudgeCount\": {count},\r\n      \
             \"lastWatchdogAt\": \"{stamp}\",\r\n      \"notes\": [\"caf\\u00e9\"]\r\n    }}\r\n  }}\r\n}}\r\n"
        )
    };
    fs::write(list(&mut sandbox, json!({})), state("running", 1, "never")).unwrap();
    let mut session = working(&sandbox);
    sandbox.wait_for_status("supervised", 1);
    let hook = session.park("Stop");
    stop(&session, "Half done.");
    assert!(woken(&session, hook).starts_with("[aye] carry on, please\n"));
    assert!(sandbox.read("triage-prompts").contains("uses pnpm"));

    session.process.kill();
    assert!(sandbox.wait_for_notified(1).starts_with("cc-supervisor: WATCHDOG | session=job | "));
    wait_until("the entry to say so", || sandbox.read("state.json").contains("watchdog-alert"));
    let written = sandbox.read("state.json");
    let stamp = &written.split("\"lastWatchdogAt\": \"").nth(1).unwrap()[..20];
    assert!(stamp.parse::<jiff::Timestamp>().is_ok(), "{stamp}");
    assert_eq!(written, state("watchdog-alert", 2, stamp));

    session.process = working(&sandbox).process;
    session.send("SessionStart", &json!({"source": "resume"}));
    wait_until("the entry to recover", || sandbox.read("state.json").contains("running"));
}

#[test]
fn mistakes_in_either_file_are_named() {
    let mut sandbox = scripted(&[], "");
    write_yaml(&sandbox, "idle:\n  timeout_seconds: soon\n");
    let path = list(&mut sandbox, json!({}));
    fs::remove_file(&path).unwrap();
    let _daemon = sandbox.start_daemon();
    let complains = |text: &str, complaint: &str| {
        aye_os::write_atomically(&path, text.as_bytes()).unwrap();
        wait_until(complaint, || sandbox.aye(&["status"]).contains(complaint));
    };
    complains("{\"sessions\": {\n\"job\": {,}}}", "state.json: line 2");
    assert!(sandbox.read("state.json").ends_with("{,}}}"));

    let job = json!({"status": " Running", "maxNudges": "few", "projectDir": sandbox.project});
    complains(&json!({"sessions": {"job": job}}).to_string(), "in job: maxNudges is \"few\"");
    let _session = working(&sandbox);
    sandbox.wait_for_overview("\"max_nudges\":5");
    let status = sandbox.aye(&["status"]);
    assert!(status.contains("config.yml: ") && status.contains("line 2, column"), "{status}");
}

#[test]
fn a_projects_commands_run_only_while_trusted() {
    let sandbox = scripted(&["echo FINE users", "echo FINE users again"], "");
    let name = |reply: &str| {
        let file = sandbox.project.join(".claude-code-supervisor.yml");
        fs::write(file, format!("triage:\n  command: echo FINE {reply}\n")).unwrap();
    };
    let session = working(&sandbox);
    let judged = |expected: &str| {
        session.send("UserPromptSubmit", &json!({"prompt": "go"}));
        stop(&session, "Hm.");
        sandbox.wait_for_overview(&format!("FINE: {expected}"));
    };
    sandbox.supervise(&[]);
    name("projects");
    judged("users");
    assert!(sandbox.aye(&["status"]).contains("need `aye trust"));
    assert!(sandbox.aye(&["trust"]).contains("triage: echo FINE projects"));
    judged("projects");
    name("edited");
    judged("users again");
}

#[test]
fn the_watchdog_reports_a_missing_daemon_and_then_a_death_once_each() {
    let sandbox = scripted(&[], "");
    assert_eq!(sandbox.aye(&["watchdog"]), "");
    let mut session = working(&sandbox);
    sandbox.supervise(&[]);
    assert_eq!(sandbox.aye(&["watchdog"]), "");
    sandbox.aye(&["stop"]);
    let two_passes = || (0..2).for_each(|_| drop(sandbox.aye_fails(&["watchdog"])));
    two_passes();
    assert!(sandbox.wait_for_notified(1).contains("daemon is not running"));
    session.process.kill();
    two_passes();
    assert!(sandbox.wait_for_notified(2).contains("reason=its process died"));
    assert!(sandbox.status().is_none());
}

#[test]
#[ignore = "needs tmux"]
fn the_watchdog_looks_into_an_entrys_tmux_session() {
    let mut sandbox = scripted(&[], "");
    let path = list(&mut sandbox, json!({}));
    let program = sandbox.home.join("claude");
    std::os::unix::fs::symlink("/bin/cat", &program).unwrap();
    let terminal = Terminal::start(&sandbox, &[program.to_str().unwrap()]);
    terminal.tmux(&["rename-session", "work"]);
    terminal.submit("last words");
    // The first is the terminal's own echo, which may come before the program has started.
    wait_until("the program's reply", || terminal.screen().matches("last words").count() == 2);
    let entry = json!({"status": "running", "socket": terminal.socket(), "tmuxSession": "work"});
    fs::write(path, json!({"sessions": {"job": entry}}).to_string()).unwrap();
    sandbox.aye_fails(&["watchdog"]);
    assert!(sandbox.wait_for_notified(1).contains("daemon is not running"));
    assert!(listed(&sandbox)["lastWatchdogAt"].is_string());

    terminal.signal("KILL");
    terminal.wait_for("[exit 137]");
    sandbox.aye_fails(&["watchdog"]);
    let text = sandbox.wait_for_notified(2);
    assert!(
        text.contains("session=job | reason=Claude Code no longer") && text.contains("last words")
    );
    assert_eq!(listed(&sandbox)["status"], "watchdog-alert");
    assert_eq!(sandbox.aye(&["watchdog"]), "");
}

#[test]
#[ignore = "needs tmux"]
fn a_pane_that_is_gone_is_not_taken_for_the_active_one() {
    let mut sandbox = scripted(&[], "");
    let path = list(&mut sandbox, json!({}));
    let program = sandbox.home.join("claude");
    std::os::unix::fs::symlink("/bin/cat", &program).unwrap();
    let terminal = Terminal::start(&sandbox, &[program.to_str().unwrap()]);
    terminal.tmux(&["rename-session", "work"]);
    let complaint = |pane: &str| {
        let entry = json!({"status": "running", "socket": terminal.socket(), "tmuxSession": pane});
        fs::write(&path, json!({"sessions": {"job": entry}}).to_string()).unwrap();
        let mut watchdog = sandbox.start_aye(&["watchdog"]);
        watchdog.wait();
        watchdog.stdout()
    };
    wait_until("the live pane", || complaint("work:0.0").contains("daemon is not running"));
    assert!(complaint("work:0.5").contains("can't find pane"));
}
