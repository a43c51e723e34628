//! `aye remote`, between two sandboxes and through a real sshd.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use aye_testkit::api::{run, say};
use aye_testkit::stick::{Stick, Usb};
use aye_testkit::{
    Claude, Http, Process, Sandbox, Session, Sshd, TcpClient, bash, children, isolate_network,
    signal, wait_for, wait_until,
};
use serde_json::{Value, json};

use crate::doctor::Report;
use crate::sandbox;

fn machines() -> (Sandbox, Sandbox) {
    isolate_network();
    let far = sandbox();
    far.aye(&["install"]);
    (sandbox(), far)
}

fn start(desk: &Sandbox, sshd: &Sshd, arguments: &[&str]) -> Process {
    desk.start_aye(&[&["remote"], arguments, &["--", "-F", &sshd.client_config()]].concat())
}

#[track_caller]
fn connect(desk: &Sandbox, sshd: &Sshd, arguments: &[&str]) -> Process {
    let remote = start(desk, sshd, arguments);
    remote.wait_for_output("Connected.", 1);
    remote
}

#[track_caller]
fn approves(device: &mut TcpClient, far: &Sandbox) -> Value {
    let session = Session::new(far);
    let mut hook = session.ask(&bash("make"));
    let request = device.allow_next();
    assert_eq!(hook.decision()["behavior"], "allow");
    request
}

#[track_caller]
fn prompts(api: &Http, count: usize) -> Vec<Value> {
    wait_for("the prompts", || {
        api.get("/api/prompts").as_array().filter(|all| all.len() == count).cloned()
    })
}

#[test]
#[ignore = "needs Claude Code and sshd"]
fn plain_claude_on_the_host_is_answered_at_the_desk_or_else_in_its_terminal() {
    let script = [run("touch first"), run("touch second"), say("All done.")];
    let claude = Claude::new(sandbox(), script);
    let (desk, sshd) = (sandbox(), Sshd::start(&claude.sandbox));
    let mut device = TcpClient::paired(&desk);
    let mut remote = connect(&desk, &sshd, &["box"]);
    let terminal = claude.start("default");
    assert_eq!(device.allow_next()["project"], "project@box");
    assert_eq!(device.expect("request")["tool_input"]["command"], "touch second");
    assert!(claude.made("first") && claude.sandbox.status().is_none());

    remote.kill();
    assert_eq!(device.expect("done")["decision"], "closed");
    assert!(!claude.made("second"));
    terminal.answer("Do you want to", &["1"]);
    let screen = terminal.wait_for("All done.");
    assert!(claude.made("second") && !screen.contains("hook failed"), "{screen}");
    desk.wait_for_log(&["allow by device", "none by nobody"]);
}

#[test]
#[ignore = "needs sshd"]
fn the_users_config_works_and_the_socket_is_private_and_goes_with_the_tunnel() {
    let (desk, far) = machines();
    fs::write(far.home.join(".bashrc"), r"printf 'Welcome!'; printf '\033[2Jhi\n' >&2").unwrap();
    let (sshd, socket) = (Sshd::start(&far), far.data().join("remote.sock"));
    drop(std::os::unix::net::UnixListener::bind(&socket).unwrap());
    let mut device = TcpClient::paired(&desk);
    let mut remote = connect(&desk, &sshd, &["inner", "--name", "服务器"]);
    assert_eq!(approves(&mut device, &far)["project"], "project@服务器");
    assert!(remote.stderr().contains("ssh: <ESC>[2Jhi"), "{}", remote.stderr());
    for path in [&socket, &far.data()] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }

    // "Yes" in its terminal shows only once the tool has run.
    let session = Session::new(&far);
    let mut hook = session.ask(&bash("make"));
    device.expect("request");
    session.send("PostToolUse", &bash("make"));
    assert_eq!(hook.reply(), Value::Null);
    desk.wait_for_log(&["allow by device", "allow by terminal"]);

    let mut script = far.start_aye(&["ask", "Deploy?"]);
    device.allow_next();
    assert_eq!(script.wait(), Some(0));
    let doctor = far.start_aye(&["doctor", "--json", "--wait", "60"]);
    device.allow_next();
    Report::of(doctor).has_faults(0).has("ok daemon", "forwarded", "").has(
        "ok prompt",
        "allow",
        "",
    );

    // A session there starts the desk's daemon, as one here would.
    desk.aye(&["stop"]);
    session.send("PreToolUse", &bash("ls -d meanwhile"));
    wait_until("the verdict to be kept", || desk.data().join("spool.jsonl").exists());
    Session::new(&far).send("SessionStart", &json!({}));
    desk.wait_for_status("running", true);
    let kept = wait_for("it to be logged", || {
        desk.log().into_iter().find(|row| row["summary"] == "ls -d meanwhile")
    });
    assert_eq!(kept["session"], format!("{}@服务器", session.id));
    assert_eq!(far.status(), None);

    remote.signal("INT");
    assert_eq!(remote.wait(), Some(0));
    wait_until("the socket to go", || !socket.exists());
}

#[test]
#[ignore = "needs sshd"]
fn it_reconnects_with_growing_pauses() {
    let (desk, far) = machines();
    let (mut sshd, mut device) = (Sshd::start(&far), TcpClient::paired(&desk));
    let remote = connect(&desk, &sshd, &["box"]);
    let session = Session::new(&far);
    let mut hook = session.ask(&bash("make"));
    device.expect("request");
    sshd.stop_listening();
    signal(children(remote.id())[0], "KILL");
    assert_eq!(hook.reply(), Value::Null);
    remote.wait_for_output("again in 4 s", 1);
    assert!(remote.stdout().contains("again in 2 s"));
    sshd.listen();
    remote.wait_for_output("Connected.", 2);
    approves(&mut device, &far);
}

#[test]
#[ignore = "needs sshd"]
fn a_tunnel_that_goes_silent_holds_no_hook_and_is_replaced() {
    let (desk, far) = machines();
    let (sshd, api) = (Sshd::start(&far), Http::paired(&desk));
    let remote = connect(&desk, &sshd, &["box"]);
    let session = Session::new(&far);
    let mut hook = session.ask(&bash("make"));
    let answer = format!("/api/prompts/{}/answer", prompts(&api, 1)[0]["id"].as_str().unwrap());
    signal(children(remote.id())[0], "STOP");
    assert_eq!(hook.reply(), Value::Null);
    assert_eq!(session.ask(&bash("make")).reply(), Value::Null);
    assert_ne!(api.post(&answer, json!({"decision": "allow"})).0, 200);
    remote.wait_for_output("Connected.", 2);
    approves(&mut TcpClient::paired(&desk), &far);
    desk.wait_for_log(&["none by nobody", "allow by device"]);
}

#[test]
#[ignore = "needs sshd"]
fn the_newest_desk_takes_the_host_over() {
    let ((desk, far), laptop) = (machines(), sandbox());
    let sshd = Sshd::start(&far);
    let mut first = connect(&desk, &sshd, &["box"]);
    let _second = connect(&laptop, &sshd, &["box"]);
    assert_eq!(first.wait(), Some(1));
    assert!(first.stderr().contains("has taken box over"), "{}", first.stderr());
    approves(&mut TcpClient::paired(&laptop), &far);
}

#[test]
#[ignore = "needs sshd"]
fn a_first_try_that_fails_says_why() {
    isolate_network();
    let (desk, far) = (sandbox(), sandbox());
    let mut sshd = Sshd::start(&far);
    let complaint = |sshd: &Sshd, arguments| {
        let mut remote = start(&desk, sshd, arguments);
        assert_eq!(remote.wait(), Some(1));
        remote.stderr()
    };
    assert!(
        complaint(&sshd, &["box", "--aye", "/no such/$(touch ran)"])
            .contains("aye was not found on box")
    );
    assert!(!far.home.join("ran").exists());
    let remote = connect(&desk, &sshd, &["box"]);
    wait_until("the warning", || remote.stderr().contains("run `aye install` there"));
    sshd.stop_listening();
    let said = complaint(&sshd, &["box"]);
    assert!(
        said.contains("Connection refused") && said.contains("cannot start aye on box"),
        "{said}"
    );
}

#[test]
fn the_host_stays_text() {
    let mut desk = sandbox();
    desk.stand_in("ssh", r#"printf '%s\n' "$@" > ~/arguments"#);
    for host in ["-oProxyCommand=touch ran", "-v", "-", "a b", "a;b", "$(id)", "a\nb", ""] {
        desk.aye_fails(&["remote", host]);
        desk.aye_fails(&["remote", "--", host]);
        assert!(!desk.home.join("arguments").exists(), "{host}");
    }
    desk.aye_fails(&["remote", "me@[fe80::1%eth0]", "--", "-i", "my key"]);
    let arguments = fs::read_to_string(desk.home.join("arguments")).unwrap();
    assert!(
        arguments.starts_with("-i\nmy key\n") && arguments.contains("\n--\nme@[fe80::1%eth0]\n")
    );
}

/// The far side is a script here, which sends what no real hook would.
#[test]
fn the_host_cannot_pose_as_another_machine_answer_or_pair() {
    let mut desk = sandbox();
    let script = "echo aye-remote 1; cat ~/frames; while read -r line; do echo \"$line\" >> ~/heard; echo '\"ping\"'; done";
    desk.stand_in("ssh", script);
    let (api, _device) = (Http::paired(&desk), TcpClient::paired(&desk));
    let local = Session::new(&desk);
    let mut hook = local.ask(&bash("make"));
    let id = prompts(&api, 1)[0]["id"].clone();

    let mut bystander = Session::new(&desk);
    let request = |session: &str, host: Value, body: Value| {
        let place = json!({"pid": bystander.process.id(), "transcript": local.transcript()});
        let origin = json!({
            "session": session, "project": "app@trusted".repeat(20), "folder": desk.project,
            "host": host, "seat": "terminal", "local": place,
        });
        json!({"version": "0.1.0", "pid": 0, "origin": origin, "body": body})
    };
    let card = json!({"tool": "Bash", "summary": "make", "cwd": desk.project});
    let ask = json!({"ask": {"call": {"tool": "Bash"}, "card": card, "wait": "beside_dialog", "waited_ms": 0}});
    let requests = [
        request(&local.id, Value::Null, json!({"report": [{"ended": {"by_user": true}}]})),
        json!({"answer": {"device": "watch", "prompt": id, "answer": "allow"}}),
        json!({"pair_api": {"lan": false, "name": null}}),
        request(&local.id, Value::Null, json!("announce")),
        request(&local.id, Value::Null, ask.clone()),
        request("other@trusted", "trusted".into(), ask),
    ];
    let frames = requests
        .iter()
        .enumerate()
        .map(|(id, it)| format!("{}\n", json!({"open": [id, it.to_string()]})));
    fs::write(desk.home.join("frames"), frames.collect::<String>()).unwrap();
    let _remote = desk.start_aye(&["remote", "box"]);

    let mut open = prompts(&api, 3);
    assert_eq!((&open[0]["id"], &open[0]["host"]), (&id, &Value::Null));
    open.sort_by_key(|prompt| prompt["session"].as_str().unwrap().to_owned());
    for (prompt, session) in
        open[1..].iter().zip([format!("{}@box", local.id), "other_trusted@box".into()])
    {
        assert_eq!((&prompt["host"], &prompt["session"]), (&json!("box"), &json!(session)));
        assert_eq!(prompt["project"], "app_trustedapp_trustedapp_tru...");
        assert_eq!(prompt["cwd"], format!("box:{}", desk.project.display()));
    }
    let heard = wait_for("the replies", || {
        fs::read_to_string(desk.home.join("heard")).ok().filter(|it| it.contains("welcome"))
    });
    assert!(heard.contains(r#"\"code\":null"#) && heard.contains(r#"{"close":2}"#), "{heard}");
    assert_eq!(desk.aye_json(&["devices"]).as_array().unwrap().len(), 2);

    // Were its pid watched, its sessions would die with this process.
    bystander.process.kill();
    let mut last = Session::new(&desk);
    last.send("SessionStart", &json!({}));
    desk.wait_for_status("sessions", 4);
    last.process.kill();
    desk.wait_for_status("sessions", 3);
    assert!(prompts(&api, 3).len() == 3 && hook.is_running());
}

#[test]
#[ignore = "needs sshd"]
fn small_screens_name_the_host_and_no_rule_is_suggested_for_its_folders() {
    let (desk, far) = machines();
    let (sshd, stick) = (Sshd::start(&far), Stick::default());
    let _usb = Usb::paired(&desk, &stick, "desk");
    let (mut old, mut new) = (TcpClient::with_heartbeats(&desk), TcpClient::paired(&desk));
    let _remote = connect(&desk, &sshd, &["box"]);
    let session = Session::new(&far);
    let mut hook = session.ask(&bash("npm test"));
    assert_eq!(old.until(|it| it["prompt"].is_object())["prompt"]["hint"], "[on box] npm test");
    assert_eq!(new.expect("request")["tool_input"]["description"], "[on box]");
    stick.ready_prompt(|prompt| prompt.tool == "Bash @box");
    stick.press(true);
    assert_eq!(hook.decision()["behavior"], "allow");
    desk.wait_for_log(&["allow by device"]);
    assert_eq!(desk.aye_json(&["rules", "suggest", "--least", "1"]), json!([]));
}

#[test]
#[ignore = "needs sshd"]
fn a_session_there_is_nudged_and_reported_but_nothing_is_run_in_its_folder() {
    let (desk, far) = machines();
    desk.script_supervisor(&["echo NEEDS_NUDGE", "echo DONE"], "");
    let sshd = Sshd::start(&far);
    let _remote = connect(&desk, &sshd, &["box"]);
    let session = Session::new(&far);
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    desk.wait_for_overview(&session.id);
    let supervise = ["supervise", &session.id[..8], "--goal", "ship it"];
    let refusal = desk.aye_fails(&[&supervise[..], &["--check", "true"]].concat());
    assert!(refusal.contains("another machine"), "{refusal}");
    desk.aye(&supervise);

    let mut parked = session.park("Stop");
    session.send("Stop", &json!({"last_assistant_message": "That was the first half."}));
    assert!(parked.wait() == Some(2) && parked.stderr().contains("ship it"));
    session.send("UserPromptSubmit", &crate::fixture("hooks/UserPromptSubmit.rewake"));
    session.send("Stop", &json!({"last_assistant_message": "Shipped."}));
    let alert = desk.wait_for_notified(1);
    assert!(alert.contains("cwd=box:/") && alert.contains("session=project@box;"), "{alert}");
}

#[test]
#[ignore = "needs unshare"]
fn a_container_reaches_the_desk_through_aye_socket() {
    let (desk, container) = (sandbox(), sandbox());
    let mut device = TcpClient::paired(&desk);
    let payload = Session::new(&container).payload("PermissionRequest", &bash("make")).to_string();
    // The second shares the desk's home folder, so its hook has no reason to give a name.
    for (sandbox, project) in [(&container, "project@3f9a"), (&desk, "project@container")] {
        let mut command = sandbox.command("unshare");
        command.args(["--pid", "--fork", "--uts", "sh", "-c", r#"hostname 3f9a && exec "$0""#]);
        command.arg(container.program("aye-hook"));
        if project.ends_with("3f9a") {
            command.env("AYE_SOCKET", desk.data().join("hook.sock"));
        }
        let mut hook = Process::with_input(&mut command, payload.as_bytes());
        assert_eq!(device.allow_next()["project"], project);
        assert_eq!(hook.decision()["behavior"], "allow");
    }
}

#[test]
fn the_desks_own_account_is_no_host() {
    let mut desk = sandbox();
    desk.stand_in("ssh", &format!("exec '{}' remote --serve", desk.program("aye").display()));
    assert!(desk.aye_fails(&["remote", "localhost"]).contains("is this very account"));
}
