//! Each definition is read back by a program that is not ours, with paths as awkward as they come.

use std::fs;
use std::path::Path;

use aye_testkit::{Process, Sandbox, tool};
use serde_json::{Value, json};

use super::{calls, install, managed, stand_ins};

const AWKWARD: &str = r#"我的 100%h $HOME ${X} "it's" <a&b> \n;="#;

/// aye, and its data, are in awkward folders.
fn installed(manager: &str) -> (Sandbox, String, String) {
    let mut sandbox = managed();
    sandbox.install_programs(AWKWARD);
    let data = sandbox.home.join(AWKWARD).to_str().unwrap().to_owned();
    sandbox.env.insert("AYE_HOME", data.clone().into());
    sandbox.env.insert("ANTHROPIC_API_KEY", "must-not-leak".into());
    install(&sandbox, manager);
    let program = sandbox.program("aye").to_str().unwrap().to_owned();
    (sandbox, program, data)
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit_and_reads_the_paths_back() {
    let (sandbox, program, data) = installed("systemd");
    let unit = sandbox.home.join(".config/systemd/user/aye.service");
    assert!(calls(&sandbox).contains(&format!("systemctl --user enable {}\n", unit.display())));
    let verify = |level: &str| {
        let script = r#"if [ -d "$1/systemd" ]; then
                export PATH="$1/systemd/usr/bin:$PATH" SYSTEMD_UNIT_PATH="$1/systemd/usr/lib/systemd/user:"
                export LD_LIBRARY_PATH="$(printf %s: "$1"/systemd/usr/lib/*-linux-* "$1"/systemd/usr/lib/*/systemd)"
            fi
            exec systemd-analyze --user --man=no verify "$2""#;
        let mut command = sandbox.command("sh");
        command.args(["-c", script, "sh"]).arg(tool("")).arg(&unit);
        command.env("XDG_RUNTIME_DIR", &sandbox.env["TMPDIR"]).env("SYSTEMD_LOG_LEVEL", level);
        let mut analyze = Process::with_input(&mut command, b"");
        assert_eq!(analyze.wait(), Some(0), "{}", analyze.stderr());
        (analyze.stdout(), analyze.stderr())
    };
    let (_, complaints) = verify("info");
    assert!(!complaints.contains("aye"), "{complaints}");

    // At this level it prints the unit as it understood it.
    let (dump, _) = verify("debug");
    assert!(dump.contains(&format!("Environment: AYE_HOME={data}\n")), "{dump}");
    assert!(!dump.contains("must-not-leak"));
    let line = dump.lines().find_map(|line| line.trim().strip_prefix("Command Line: ")).unwrap();
    // It is quoted for a shell. The doubled dollars are systemd's to halve when it starts the command.
    let mut shell = sandbox.command("sh");
    let words = shell.args(["-c", &format!(r"printf '%s\n' {line}")]).output().unwrap().stdout;
    let words = String::from_utf8(words).unwrap();
    assert!(!words.replace("$$", "").contains('$'), "{words}");
    let words = words.replace("$$", "$");
    let words: Vec<&str> = words.lines().collect();
    assert_eq!(words[3..], [&program]);
    let service = Process::start(sandbox.command(words[0]).args(&words[1..]));
    sandbox.wait_for_status("pid", service.id());
}

#[test]
#[ignore = "needs Python"]
fn the_agent_and_the_app_are_property_lists() {
    let (sandbox, program, data) = installed("launchd");
    let read = |file: &Path| -> Value {
        let script = "import json, plistlib, sys; json.dump(plistlib.loads(sys.stdin.buffer.read()), sys.stdout)";
        let mut python = sandbox.command(tool("venv/bin/python"));
        Process::with_input(python.args(["-c", script]), &fs::read(file).unwrap()).reply()
    };
    let file = sandbox.home.join("Library/LaunchAgents/local.aye.daemon.plist");
    let agent = read(&file);
    assert_eq!(agent["Label"], "local.aye.daemon");
    assert_eq!(agent["ProgramArguments"], json!([program, "daemon", "--service"]));
    assert_eq!(agent["EnvironmentVariables"]["AYE_HOME"], data);
    assert_eq!(
        (&agent["RunAtLoad"], &agent["KeepAlive"]),
        (&json!(true), &json!({"SuccessfulExit": false}))
    );
    assert!(!agent.to_string().contains("must-not-leak"));

    let app = Path::new(&data).join("aye.app");
    let info = read(&app.join("Contents/Info.plist"));
    assert_eq!(info["CFBundleIdentifier"], agent["AssociatedBundleIdentifiers"]);
    assert!(info["NSBluetoothAlwaysUsageDescription"].is_string());
    let inside = app.join("Contents/MacOS").join(info["CFBundleExecutable"].as_str().unwrap());
    assert!(sandbox.command(inside).arg("--version").output().unwrap().status.success());
    let calls = calls(&sandbox);
    assert!(calls.starts_with("codesign -f -s - ") && calls.contains("/aye.app\n"), "{calls}");
    let bootstrap = format!("launchctl bootstrap gui/{} {}\n", aye_os::user_id(), file.display());
    assert!(calls.ends_with(&bootstrap), "{calls}");
}

#[test]
fn the_registry_file_is_as_regedit_writes_them_and_its_command_starts_a_daemon() {
    let (sandbox, ..) = installed("windows");
    let bytes = fs::read(stand_ins(&sandbox).join("registry")).unwrap();
    let units: Vec<u16> = bytes.chunks(2).map(|it| u16::from_le_bytes([it[0], it[1]])).collect();
    let text = String::from_utf16(&units).unwrap();
    let lines: Vec<&str> = text.split("\r\n").filter(|line| !line.starts_with(';')).collect();
    let value = format!(
        r#""aye"="\"{}我的 100%h $HOME ${{X}} \"it's\" <a&b> \\n;=/aye\" daemon --logon""#,
        sandbox.home.with_file_name("").display()
    );
    let key = r"[HKEY_CURRENT_USER\Software\Microsoft\Windows\CurrentVersion\Run]";
    assert_eq!(lines, ["\u{feff}Windows Registry Editor Version 5.00", "", key, &value, ""]);
    sandbox.aye(&["stop"]);
    sandbox.aye(&["daemon", "--logon"]);
    sandbox.wait_for_status("running", true);
}

#[test]
fn what_a_definition_cannot_hold_is_refused() {
    let mut sandbox = managed();
    sandbox.env.insert("TZ", "UTC\nExecStartPre=/bin/false".into());
    let refusal = |sandbox: &Sandbox, manager| {
        sandbox.aye_fails(&["install", "--service", "--service-manager", manager])
    };
    assert!(refusal(&sandbox, "systemd").contains("control character"));
    sandbox.env.remove("TZ");
    sandbox.install_programs(&"long".repeat(60));
    assert!(refusal(&sandbox, "windows").contains("too long a path"));
    assert!(!stand_ins(&sandbox).join("calls").exists());
}
