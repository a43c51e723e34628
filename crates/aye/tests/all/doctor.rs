//! `aye doctor`: each cause of "nothing happens" is made, and must be named with its fix.

use std::fs;
use std::path::Path;

use aye_testkit::api::{run, say};
use aye_testkit::{Claude, Process, Sandbox, Session, TcpClient, bash};
use serde_json::{Value, json};

use crate::sandbox;

pub struct Report(Vec<Value>);

impl Report {
    #[track_caller]
    pub fn of(mut doctor: Process) -> Report {
        let code = doctor.wait();
        let report: Value = serde_json::from_str(&doctor.stdout())
            .unwrap_or_else(|_| panic!("{}", doctor.stderr()));
        let findings = report["findings"].as_array().unwrap().clone();
        let is_well = findings.iter().all(|it| it["level"] != "fault");
        assert_eq!((code, &report["ok"]), (Some(i32::from(!is_well)), &json!(is_well)));
        assert!(findings.iter().all(|it| (it["level"] == "ok") == it["fix"].is_null()), "{report}");
        Report(findings)
    }

    /// `kind` is a level and a check, such as "fault hooks".
    #[track_caller]
    pub fn has(&self, kind: &str, message: &str, fix: &str) -> &Report {
        let text = |finding: &Value, field| finding[field].as_str().unwrap_or_default().to_owned();
        let found = self.0.iter().any(|it| {
            format!("{} {}", text(it, "level"), text(it, "check")) == kind
                && text(it, "message").contains(message)
                && text(it, "fix").contains(fix)
        });
        assert!(found, "no {kind} with {message:?} and {fix:?} in {:#}", json!(self.0));
        self
    }

    #[track_caller]
    pub fn has_faults(&self, count: usize) -> &Report {
        let faults = self.0.iter().filter(|it| it["level"] == "fault");
        assert_eq!(faults.count(), count, "{:#}", json!(self.0));
        self
    }

    fn mentions(&self, check: &str) -> bool {
        self.0.iter().any(|it| it["check"] == check)
    }
}

#[track_caller]
pub fn doctor(sandbox: &Sandbox) -> Report {
    Report::of(sandbox.start_aye(&["doctor", "--json", "--wait", "0"]))
}

fn set_up(sandbox: Sandbox) -> (Sandbox, TcpClient) {
    sandbox.aye(&["install"]);
    let device = TcpClient::paired(&sandbox);
    sandbox.wait_for_status("connected", 1);
    (sandbox, device)
}

fn edit(file: &Path, change: impl FnOnce(&mut Value)) {
    let mut settings = fs::read(file).map_or(json!({}), |it| serde_json::from_slice(&it).unwrap());
    change(&mut settings);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, settings.to_string()).unwrap();
}

fn hook(command: &str) -> Value {
    json!([{"hooks": [{"type": "command", "command": command}]}])
}

#[test]
fn the_test_prompt_is_answered_on_a_device_and_allows_nothing_real() {
    let (mut sandbox, mut device) = set_up(sandbox());
    // As when the agent itself runs the doctor.
    sandbox.env.insert("CLAUDE_PROJECT_DIR", sandbox.project.clone().into());
    let session = Session::new(&sandbox);
    let mut real = session.ask(&bash("make"));
    let request = device.expect("request");
    let report = Report::of(sandbox.start_aye(&["doctor", "--json", "--wait", "60"]));
    report.has("hint prompt", "a real prompt is waiting", "answer").has(
        "ok prompt",
        "got from",
        "",
    );
    device.decide(&request, json!({"behavior": "deny"}));
    assert_eq!(real.decision()["behavior"], "deny");

    for behavior in ["allow", "deny", "allow", "allow"] {
        let doctor = sandbox.start_aye(&["doctor", "--json", "--wait", "60"]);
        let request = device.expect("request");
        assert_eq!(
            (&request["project"], &request["tool_name"]),
            (&json!("aye doctor"), &json!("AyeTest"))
        );
        assert_eq!(request["permission_suggestions"], Value::Null);
        device.decide(&request, json!({"behavior": behavior}));
        Report::of(doctor).has_faults(0).has("ok prompt", &format!("answered \"{behavior}\""), "");
    }
    sandbox.wait_for_status("sessions", 1);
    assert_eq!(sandbox.status().unwrap()["alerts"], json!([]));
    assert_eq!(sandbox.aye_json(&["rules", "suggest", "--least", "1"]), json!([]));
    assert!(!sandbox.home.join(".config").exists());
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 0);

    let said = sandbox.aye(&["doctor", "--wait", "1"]);
    assert!(said.contains("no device answered within 1 s") && said.contains("No fault"), "{said}");
    sandbox.wait_for_status("prompts", 0);
}

#[test]
fn missing_hooks_and_no_device() {
    let sandbox = sandbox();
    let report = doctor(&sandbox);
    report.has("fault hooks", "no hooks", "aye install").has("ok daemon", "started", "");
    report.has("fault devices", "no device is paired", "aye pair").has_faults(2);

    let (sandbox, _device) = set_up(sandbox);
    doctor(&sandbox).has_faults(0).has("ok prompt", "got from the hook to the daemon", "");
    edit(&sandbox.settings(), |it| it["hooks"]["PermissionRequest"] = json!([]));
    doctor(&sandbox).has_faults(1).has("fault hooks", "PermissionRequest", "aye install");
    sandbox.aye(&["install", "--tools", "Bash"]);
    doctor(&sandbox).has_faults(0).has("hint hooks", "only the prompts of Bash", "aye install");
    fs::write(sandbox.settings(), "{\n\"model\": \"opus\",\n}").unwrap();
    doctor(&sandbox).has("fault settings", "settings.json, line 3", "correct");
}

#[test]
#[cfg(unix)]
fn moved_and_broken_hooks() {
    let (sandbox, _device) = set_up(sandbox());
    let old = sandbox.home.join("old/aye-hook");
    let settings = fs::read_to_string(sandbox.settings()).unwrap();
    let own = sandbox.program("aye-hook");
    fs::write(sandbox.settings(), settings.replace(own.to_str().unwrap(), old.to_str().unwrap()))
        .unwrap();
    doctor(&sandbox).has_faults(1).has(
        "fault hooks",
        "old/aye-hook, which was moved",
        "aye install",
    );

    // The test prompt goes through the installed command, whatever that is.
    sandbox.write_script(&old, "exit 0");
    let report = doctor(&sandbox);
    report.has("fault hooks", "which is not", "aye install").has("fault prompt", "did not get", "");
    sandbox.write_script(&old, "echo no such library >&2; exit 127");
    doctor(&sandbox).has("fault prompt", "no such library", "install aye again");
    sandbox.aye(&["install"]);
    doctor(&sandbox).has_faults(0);
}

#[test]
#[cfg(unix)]
fn a_hook_that_a_repository_names_is_not_run() {
    let (sandbox, _device) = set_up(sandbox());
    sandbox.write_script(&sandbox.project.join("aye-hook"), "touch ran");
    edit(&sandbox.project.join(".claude/settings.json"), |settings| {
        settings["hooks"] = json!({"PermissionRequest": hook("./aye-hook")});
    });
    doctor(&sandbox).has("fault hooks", "./aye-hook", "take aye's hooks out").has(
        "ok prompt",
        "",
        "",
    );
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
#[ignore = "needs Claude Code"]
fn hooks_are_called_disabled_exactly_when_claude_code_skips_them() {
    for (user, project, disabled) in [
        (json!(true), None, true),
        (json!(false), Some(true), true),
        (json!(true), Some(false), false),
    ] {
        let claude = Claude::new(sandbox(), [run("touch made"), say("All done.")]);
        let (sandbox, _device) = (&claude.sandbox, TcpClient::paired(&claude.sandbox));
        edit(&sandbox.settings(), |settings| settings["disableAllHooks"] = user);
        if let Some(value) = project {
            let file = sandbox.project.join(".claude/settings.local.json");
            edit(&file, |settings| settings["disableAllHooks"] = value.into());
        }
        assert_eq!(claude.print("default", &[]).wait(), Some(0));
        sandbox.wait_for_log(if disabled { &[] } else { &["deny by claude"] });
        let report = doctor(sandbox);
        report.has_faults(disabled.into());
        if disabled {
            let file = if project.is_some() { "settings.local.json" } else { "settings.json" };
            report.has("fault hooks", &format!("{file} turns hooks off"), "remove");
        }
    }
}

#[test]
fn an_organisation_that_allows_only_its_own_hooks() {
    let (sandbox, _device) = set_up(sandbox());
    edit(&sandbox.settings(), |settings| settings["allowManagedHooksOnly"] = true.into());
    doctor(&sandbox).has_faults(0);
    let managed = sandbox.home.join(".claude/remote-settings.json");
    edit(&managed, |settings| settings["allowManagedHooksOnly"] = true.into());
    doctor(&sandbox).has_faults(1).has("fault hooks", "allowManagedHooksOnly", "administrator");
}

#[test]
#[cfg(unix)]
fn hooks_that_were_installed_for_another_version_of_claude_code() {
    let mut sandbox = sandbox();
    sandbox.stand_in("claude", "echo 2.1.300");
    let (mut sandbox, _device) = set_up(sandbox);
    doctor(&sandbox).has_faults(0).has("ok claude", "2.1.300", "");
    sandbox.stand_in("claude", "echo 2.1.358");
    doctor(&sandbox).has_faults(0).has("hint hooks", "no hook for Interrupt", "aye install");
    sandbox.stand_in("claude", "echo 2.1.0");
    doctor(&sandbox).has("hint hooks", "may not know PermissionDenied", "aye install");
    sandbox.stand_in("claude", "echo 1.0.90");
    doctor(&sandbox).has_faults(1).has("fault claude", "too old", "claude update");
}

#[test]
fn other_bridges() {
    let (sandbox, _device) = set_up(sandbox());
    let file = sandbox.project.join(".claude/settings.json");
    for (command, bridge) in [
        ("/usr/bin/ccbb-hook", "ccbb"),
        ("python -m cc_buddy_bridge.hooks.stop", "cc-buddy-bridge"),
    ] {
        edit(&file, |settings| settings["hooks"] = json!({"Stop": hook(command)}));
        doctor(&sandbox).has_faults(1).has("fault bridges", bridge, &format!("{bridge} uninstall"));
    }
    edit(&file, |settings| settings["hooks"] = json!({"PermissionRequest": hook("approve")}));
    doctor(&sandbox).has_faults(0).has("hint bridges", "can answer before aye", "remove");
}

#[test]
#[cfg(unix)]
fn an_old_hung_or_absent_daemon() {
    let mut sandbox = sandbox();
    sandbox.install_programs("bin");
    let daemon = sandbox.start_daemon();
    let (mut sandbox, _device) = set_up(sandbox);
    sandbox.install_programs("bin");
    doctor(&sandbox).has_faults(1).has("fault daemon", "has been replaced", "aye stop");
    daemon.signal("STOP");
    doctor(&sandbox).has_faults(1).has("fault daemon", "does not answer", "aye stop");
    sandbox.aye(&["stop"]);
    sandbox.write_config("autostart = false");
    doctor(&sandbox).has_faults(1).has("fault daemon", "autostart = false", "aye daemon");
    sandbox.env.insert("AYE_SOCKET", sandbox.home.join("gone.sock").into());
    doctor(&sandbox).has_faults(1).has("fault daemon", "gone.sock", "unset AYE_SOCKET");
}

#[test]
fn a_taken_port() {
    let mut sandbox = sandbox();
    let squatter = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = squatter.local_addr().unwrap().port();
    sandbox.env.insert("AYE_WEB_PORT", port.to_string().into());
    let (sandbox, _device) = set_up(sandbox);
    let message = format!("page: port {port} is taken");
    doctor(&sandbox).has_faults(1).has("fault ports", &message, "stop that program");
}

#[test]
fn a_bad_config_is_named_once_and_until_the_daemon_has_read_the_correction() {
    let sandbox = sandbox();
    sandbox.write_config("[log]\nkeep_dys = 7\n");
    let (sandbox, _device) = set_up(sandbox);
    doctor(&sandbox).has_faults(1).has(
        "fault config",
        "line 2: unknown field `keep_dys`",
        "correct",
    );
    sandbox.write_config("");
    doctor(&sandbox).has_faults(1).has("fault config", "keep_dys", "aye stop");
    fs::write(sandbox.project.join(".aye.toml"), "[rules]\nask = 3\n").unwrap();
    doctor(&sandbox).has_faults(2).has("fault config", ".aye.toml", "correct");
}

#[test]
fn an_unreachable_device() {
    let (sandbox, _device) = set_up(sandbox());
    let pairing = sandbox.aye_json(&["pair", "tcp", "--name", "button\u{1b}[2J"]);
    let revoke = format!("aye revoke {}", pairing["id"].as_str().unwrap());
    let report = doctor(&sandbox);
    report.has_faults(1).has("fault devices", "button<ESC>[2J (tcp) is not connected", &revoke);
    assert!(!report.mentions("firewall"), "no firewall stands before loopback");
}

#[test]
#[ignore = "needs a network namespace"]
fn a_firewall_is_suspected_only_while_a_device_on_the_network_is_missing() {
    let sandbox = crate::tcp::on_home_wifi("CCBB");
    sandbox.aye(&["install"]);
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    doctor(&sandbox).has("hint firewall", "192.168.1.20:9876", "9876");
    let _device = TcpClient::paired_with(&pairing);
    sandbox.wait_for_status("connected", 1);
    assert!(!doctor(&sandbox).has_faults(0).mentions("firewall"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs dbus-daemon"]
fn no_permission_for_bluetooth() {
    use aye_testkit::stick::{Advert, Bus, Stick};
    let sandbox = sandbox();
    let bus = Bus::start(&sandbox);
    let (bluez, stick) = (bus.start_bluez(), Stick::default());
    bluez.pair(&sandbox, &stick, Advert::STOCK);
    sandbox.aye(&["stop"]);
    bus.forbid_bluez();
    sandbox.aye(&["install"]);
    let _daemon = sandbox.start_daemon();
    aye_testkit::wait_for("the denial", || {
        sandbox.status().filter(|it| it["problems"].to_string().contains("no permission"))
    });
    doctor(&sandbox).has("fault bluetooth", "no permission", "usermod -aG bluetooth");
}

#[test]
fn modes_that_ask_little() {
    let (sandbox, _device) = set_up(sandbox());
    doctor(&sandbox).has_faults(0).has("hint mode", "may start in auto mode", "--permission-mode");
    edit(&sandbox.settings(), |it| it["permissions"] = json!({"defaultMode": "default"}));
    doctor(&sandbox).has("ok mode", "default", "");
    for mode in ["auto", "bypassPermissions", "dontAsk"] {
        let file = sandbox.project.join(".claude/settings.local.json");
        edit(&file, |settings| settings["permissions"] = json!({"defaultMode": mode}));
        doctor(&sandbox).has_faults(0).has("hint mode", mode, "settings.local.json");
    }
}
