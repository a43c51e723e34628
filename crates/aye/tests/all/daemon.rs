//! Starting, stopping, crashing and upgrading.

use std::fs;

use aye_testkit::{Process, Session, TcpClient, bash, wait_for};
use serde_json::{Value, json};

use crate::sandbox;

#[test]
fn status_succeeds_only_while_the_one_daemon_runs() {
    let sandbox = sandbox();
    assert!(sandbox.aye_fails(&["status"]).contains("aye setup"));
    let mut daemon = sandbox.start_daemon();
    assert!(
        sandbox
            .aye_fails(&["daemon"])
            .contains(&format!("already running, as process {}", daemon.id()))
    );
    assert!(sandbox.aye(&["status"]).contains("is running"));
    sandbox.aye(&["stop"]);
    assert_eq!((sandbox.status(), daemon.wait()), (None, Some(0)));
}

#[test]
fn a_starting_session_starts_the_daemon_unless_told_not_to() {
    let sandbox = sandbox();
    let mut session = Session::new(&sandbox);
    session.env.push(("AYE_SOCKET", sandbox.root().join("forwarded").display().to_string()));
    session.send("SessionStart", &json!({}));
    session.env = vec![("ANTHROPIC_API_KEY", "must-not-leak".into())];
    sandbox.write_config("autostart = false");
    session.send("SessionStart", &json!({}));
    // A file that a crashed editor has emptied does not undo that.
    sandbox.write_config("");
    session.send("SessionStart", &json!({}));
    assert!(!sandbox.data().join("daemon.log").exists());

    sandbox.write_config("autostart = true");
    assert_eq!(session.send("SessionStart", &json!({})), Value::Null);
    let pid = wait_for("the daemon", || sandbox.status())["pid"].take();
    if cfg!(target_os = "linux") {
        let environment = fs::read_to_string(format!("/proc/{pid}/environ")).unwrap();
        let kept = ["AYE_WEB_PORT", "DBUS_SYSTEM_BUS_ADDRESS", "HOME"];
        let kept = kept.map(|name| format!("{name}={}\0", sandbox.env[name].display()));
        assert_eq!(environment, kept.concat());
    }
}

#[test]
fn a_waiting_hook_rides_out_a_restart() {
    for graceful in [false, true] {
        let sandbox = sandbox();
        let mut daemon = sandbox.start_daemon();
        let pairing = sandbox.aye_json(&["pair", "tcp"]);
        let session = Session::new(&sandbox);
        let mut hook = session.ask(&bash("make"));
        TcpClient::paired_with(&pairing).expect("request");
        if graceful {
            sandbox.aye(&["stop"]);
        }
        daemon.kill();
        let _daemon = sandbox.start_daemon();
        TcpClient::paired_with(&pairing).allow_next();
        assert_eq!(hook.decision()["behavior"], "allow");
        sandbox.wait_for_log(&["allow by device"]);
    }
}

#[test]
fn a_waiting_hook_gives_up_on_a_daemon_that_stays_dead() {
    let sandbox = sandbox();
    let mut daemon = sandbox.start_daemon();
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    sandbox.wait_for_status("prompts", 1);
    daemon.kill();
    assert_eq!(hook.reply(), Value::Null);
    assert_eq!(session.ask(&bash("make")).reply(), Value::Null);
}

#[test]
#[cfg(unix)]
fn no_hook_hangs_on_a_hung_daemon_and_stop_ends_it() {
    let sandbox = sandbox();
    let mut daemon = sandbox.start_daemon();
    let session = Session::new(&sandbox);
    let mut waiting = session.ask(&bash("make"));
    sandbox.wait_for_status("prompts", 1);
    daemon.signal("STOP");
    let large = bash(&"x".repeat(1 << 20));
    for event in ["SessionStart", "PostToolUse", "PermissionRequest"] {
        assert_eq!(session.send(event, &large), Value::Null);
    }
    assert_eq!(waiting.reply(), Value::Null);
    sandbox.aye(&["stop"]);
    assert_eq!(daemon.wait(), None);
}

#[test]
fn sessions_and_being_away_outlive_a_crash() {
    let sandbox = sandbox();
    let mut daemon = sandbox.start_daemon();
    let (lasting, mut dying) = (Session::new(&sandbox), Session::new(&sandbox));
    for session in [&lasting, &dying] {
        session.send("SessionStart", &json!({}));
    }
    sandbox.aye(&["away"]);
    // Pairing returns only once everything before it has been written.
    sandbox.aye(&["pair", "tcp"]);
    daemon.kill();
    dying.process.kill();
    let _daemon = sandbox.start_daemon();
    let status = sandbox.status().unwrap();
    assert_eq!((&status["sessions"], &status["presence"]), (&json!(1), &json!("away")));
}

#[test]
#[cfg(unix)]
fn an_upgraded_aye_takes_over_at_the_next_session() {
    let mut sandbox = sandbox();
    sandbox.install_programs("bin");
    let mut old = sandbox.start_daemon();
    sandbox.install_programs("bin");
    Session::new(&sandbox).send("SessionStart", &json!({}));
    assert_eq!(old.wait(), Some(0));
    sandbox.wait_for_status("outdated", false);
}

#[test]
fn a_damaged_database_is_set_aside() {
    let sandbox = sandbox();
    fs::create_dir_all(sandbox.data()).unwrap();
    fs::write(sandbox.data().join("aye.db"), "not a database".repeat(100)).unwrap();
    let _daemon = sandbox.start_daemon();
    let files = fs::read_dir(sandbox.data()).unwrap().map(|entry| entry.unwrap().path());
    let aside: Vec<_> = files.filter(|path| path.to_string_lossy().contains("damaged")).collect();
    assert_eq!(fs::read_to_string(&aside[0]).unwrap(), "not a database".repeat(100));
}

#[test]
fn a_broken_config_is_reported_and_stops_nothing() {
    let sandbox = sandbox();
    sandbox.write_config("\nautostart = maybe\n");
    let _daemon = sandbox.start_daemon();
    assert!(sandbox.aye(&["status"]).contains("config.toml, line 2"));
}

#[test]
#[cfg(unix)]
fn its_files_are_private_even_in_a_home_too_long_for_a_socket() {
    use std::os::unix::fs::PermissionsExt;
    let mut sandbox = sandbox();
    let home = sandbox.root().join("很长的 folder ".repeat(8));
    sandbox.env.insert("AYE_HOME", home.clone().into());
    let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&bash("make"));
    device.allow_next();
    assert_eq!(hook.decision()["behavior"], "allow");
    let sockets = aye_os::Home::at(&home).hook_socket().with_file_name("");
    for path in [&home, &home.join("aye.db"), &sockets, &sockets.join("control.sock")] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
    sandbox.aye(&["stop"]);
    fs::remove_dir(sockets).unwrap();
}

#[test]
#[cfg(unix)]
fn what_descends_from_a_session_cannot_pair() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    // The shell is the session. Its last command keeps it from replacing itself with `aye`.
    let script = r#"echo '{"session_id":"s","hook_event_name":"SessionStart"}' | CLAUDE_PID=$$ "$0-hook"
        "$0" status >/dev/null && sh -c '"$0" pair tcp; exit $?' "$0"; exit $?"#;
    let mut agent =
        Process::start(sandbox.command("sh").args(["-c", script]).arg(sandbox.program("aye")));
    assert_eq!(agent.wait(), Some(1));
    assert!(agent.stderr().contains("from inside a Claude Code session"), "{}", agent.stderr());
    assert_eq!(sandbox.aye_json(&["devices"]), json!([]));
}

#[test]
fn every_command_has_help_with_an_example() {
    let sandbox = sandbox();
    let help = sandbox.aye(&["--help"]);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<&str> =
        listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.len() > 10);
    for command in commands.into_iter().filter(|command| !["help", ""].contains(command)) {
        assert!(
            sandbox.aye(&[command, "--help"]).contains(&format!("  aye {command}")),
            "{command}"
        );
    }
}
