//! `aye statusline`.

use std::fs;

use aye_testkit::api::say;
use aye_testkit::{Claude, Process, Sandbox, Session, TcpClient, bash, poll};
use serde_json::{Value, json};

use crate::sandbox;
use crate::usage::words;

fn plain() -> Sandbox {
    let mut sandbox = sandbox().at_noon();
    sandbox.env.insert("NO_COLOR", "1".into());
    sandbox
}

#[track_caller]
fn wait_for_line(sandbox: &Sandbox, expected: &str) {
    let line = || sandbox.aye(&["statusline"]).trim_end().to_owned();
    assert_eq!(
        poll(|| Some(line()).filter(|line| line == expected)).unwrap_or_else(line),
        expected
    );
}

fn installed(sandbox: &Sandbox) -> Value {
    serde_json::from_slice::<Value>(&fs::read(sandbox.settings()).unwrap()).unwrap()["statusLine"]
        .take()
}

#[test]
fn it_shows_prompts_devices_battery_and_today() {
    let mut sandbox = plain();
    sandbox.project = sandbox.home.join("café");
    fs::create_dir(&sandbox.project).unwrap();
    assert_eq!(sandbox.aye(&["statusline"]), "aye off\n");
    let mut device = TcpClient::paired(&sandbox);
    device.send(&json!({"type": "battery", "data": {"percent": 35}}));
    let session = Session::new(&sandbox);
    session.write_reply("m1", &words("One."));
    let hook = session.ask(&bash("touch made"));
    wait_for_line(
        &sandbox,
        "aye · 1 waiting (Bash in café) · 1/1 device · ▰▰▱▱▱ 35% · 20 tokens, <$0.01 today",
    );
    assert_eq!(
        sandbox.aye(&["statusline", "--ascii"]),
        "aye | 1 waiting (Bash in caf?) | 1/1 device | battery 35% | 20 tokens, <$0.01 today\n"
    );
    drop((hook, device));
    (2..=60).for_each(|number| session.write_reply(&format!("m{number}"), &words("More.")));
    wait_for_line(&sandbox, "aye · 0/1 device · 1.2k tokens, $0.05 today");
}

#[cfg(unix)]
#[test]
fn a_hung_daemon_is_named_and_not_waited_for() {
    let sandbox = plain();
    let daemon = sandbox.start_daemon();
    daemon.signal("STOP");
    wait_for_line(&sandbox, "aye not answering");
}

#[test]
fn it_is_installed_only_on_request_and_leaves_no_trace() {
    let sandbox = plain();
    sandbox.aye(&["install"]);
    let before = fs::read(sandbox.settings()).unwrap();
    assert_eq!(installed(&sandbox), Value::Null);
    sandbox.aye(&["statusline", "--install"]);
    sandbox.aye(&["install"]);
    assert!(sandbox.aye(&["statusline", "--install"]).contains("already"));
    assert_eq!(installed(&sandbox)["type"], "command");
    sandbox.aye(&["statusline", "--uninstall"]);
    assert_eq!(fs::read(sandbox.settings()).unwrap(), before);
}

#[cfg(unix)]
#[test]
fn the_users_own_line_keeps_its_input_and_comes_back_whole() {
    let mut sandbox = plain();
    // aye's own path needs quoting too.
    let folder = sandbox.home.join("my $tools; it's");
    fs::create_dir(&folder).unwrap();
    let copied = std::process::Command::new("cp").arg(sandbox.program("aye")).arg(&folder).status();
    assert!(copied.unwrap().success());
    sandbox.programs = folder;
    let theirs = r#"input=$(cat); echo "it's $input" # --before; aye statusline"#;
    let original =
        json!({"statusLine": {"type": "command", "command": theirs, "padding": 2}}).to_string();
    fs::write(sandbox.settings(), &original).unwrap();
    for (flags, expected) in
        [(&[][..], "aye off │ it's mine\n"), (&["--ascii"], "aye off | it's mine\n")]
    {
        sandbox.aye(&[&["statusline", "--install"], flags].concat());
        let command = installed(&sandbox)["command"].take();
        let mut shell = Process::with_input(
            sandbox.command("sh").args(["-c", command.as_str().unwrap()]),
            b"mine",
        );
        assert_eq!((shell.wait(), shell.stdout().as_str()), (Some(0), expected));
    }
    let edit = |text: &str| text.replace(r#""padding":2"#, r#""padding":3"#);
    fs::write(sandbox.settings(), edit(&fs::read_to_string(sandbox.settings()).unwrap())).unwrap();
    sandbox.aye(&["uninstall"]);
    assert_eq!(fs::read_to_string(sandbox.settings()).unwrap(), edit(&original));
}

#[test]
fn a_status_line_of_an_unknown_shape_is_left_alone() {
    let sandbox = plain();
    for original in [r#"{"statusLine": "mine"}"#, r#"{"statusLine": {"type": "static"}}"#] {
        fs::write(sandbox.settings(), original).unwrap();
        assert!(sandbox.aye_fails(&["statusline", "--install"]).contains("left alone"));
        assert_eq!(fs::read_to_string(sandbox.settings()).unwrap(), original);
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_shows_it_alone_or_beside_the_users_own() {
    let claude = Claude::new(sandbox().at_noon(), [say("All done.")]);
    let sandbox = &claude.sandbox;
    sandbox.aye(&["statusline", "--install"]);
    let terminal = claude.start("default");
    terminal.wait_for("aye · 20 tokens, <$0.01 today");
    let _device = TcpClient::paired(sandbox);
    terminal.wait_for("aye · 1/1 device · 20 tokens");

    let theirs =
        json!({"statusLine": {"type": "command", "command": "grep -o claude-opus | head -1"}});
    fs::write(sandbox.settings(), theirs.to_string()).unwrap();
    sandbox.aye(&["statusline", "--install"]);
    terminal.wait_for("today │ claude-opus");
}
