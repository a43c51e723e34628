//! Push channels: a real ntfy server, and stand-ins for Telegram, a webhook and `notify-send`.

use std::sync::{Arc, Mutex};

use aye_testkit::api::{run, say};
use aye_testkit::server::{JSON, serve};
use aye_testkit::telegram::{BOT_TOKEN, OWNER, Telegram, button, buttons};
use aye_testkit::{
    Claude, Http, NtfyServer, Sandbox, Session, bash, isolate_network, press_ntfy_button, wait_for,
    wait_until,
};
use serde_json::{Value, json};

use crate::{fixture, sandbox};

fn configure(sandbox: &Sandbox, push: &str) {
    sandbox.script_supervisor(&["echo FINE"; 3], &format!("[push]\ndelay = 0\n{push}"));
}

fn with_ntfy(sandbox: &Sandbox) -> (NtfyServer, Value) {
    let server = NtfyServer::start(sandbox, &[]);
    let topic = sandbox.aye_json(&["pair", "ntfy", "--server", &server.http.url])["topic"].take();
    (server, topic)
}

fn isolated(push: &str) -> Sandbox {
    isolate_network();
    let sandbox = sandbox();
    configure(&sandbox, push);
    sandbox
}

fn mentions(text: &str) -> impl Fn(&Value) -> bool {
    move |message| message["message"].as_str().is_some_and(|body| body.contains(text))
}

fn wait_for_health(sandbox: &Sandbox) {
    wait_until("the warning to go", || {
        !sandbox.status().unwrap()["transports"].to_string().contains("failed")
    });
}

fn wait_for_problem(sandbox: &Sandbox, text: &str) {
    wait_until(text, || sandbox.aye(&["status"]).contains(text));
}

#[test]
#[ignore = "needs ntfy and Claude Code"]
fn a_headless_server_gets_a_real_prompt_approved_through_ntfy_alone() {
    let claude = Claude::new(sandbox(), [run("API_TOKEN=hunter2 touch made"), say("All done.")]);
    let server = NtfyServer::start(&claude.sandbox, &[]);
    configure(&claude.sandbox, "");
    let printed =
        claude.sandbox.aye(&["pair", "ntfy", "--server", &format!("{}/", server.http.url)]);
    assert!(
        printed.contains('█')
            && printed.contains("can read these messages and press their buttons"),
        "{printed}"
    );
    let topic = json!(
        printed.split(&format!("{}/", server.http.url)).nth(1).unwrap().lines().next().unwrap()
    );
    server.wait_for(&topic, |it| it["title"] == "aye is paired");

    let mut print = claude.print("default", &[("AYE_WAIT", "120")]);
    let message = server.wait_for(&topic, mentions("API_TOKEN=*** touch made"));
    press_ntfy_button(&message, "Allow");
    assert!(print.wait() == Some(0) && claude.made("made"));
    server.wait_for(&topic, |it| it["event"] == "message_clear");
}

#[test]
#[ignore = "needs ntfy"]
fn a_present_user_is_not_pushed_at_once_and_no_files_text_leaves() {
    let sandbox = isolated("");
    sandbox.write_config("[push]\ndelay = 3600");
    let ((server, topic), session) = (with_ntfy(&sandbox), Session::new(&sandbox));
    let mut settled = session.ask(&bash("make settled"));
    sandbox.wait_for_status("prompts", 1);
    settled.kill();
    let _hooks = [
        session.ask(&fixture("hooks/PermissionRequest.Write")),
        session.ask(&bash(&"make && ".repeat(500))),
    ];
    sandbox.wait_for_log(&["none by nobody"]);
    sandbox.aye(&["away"]);
    let write = server.wait_for(&topic, mentions("notes.txt\n+2 -0 lines"));
    let long = server.wait_for(&topic, mentions("bytes cut"));
    let labels = |message: &Value| {
        message["actions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["label"].clone())
            .collect::<Value>()
    };
    assert_eq!((labels(&write), labels(&long)), (json!(["Allow", "Deny"]), json!(["Deny"])));
    let everything = json!(server.events(&topic, "")).to_string();
    assert!(!everything.contains("world") && !everything.contains("settled"), "{everything}");
}

#[test]
#[ignore = "needs ntfy"]
fn second_taps_and_taps_from_before_a_restart_decide_nothing() {
    let sandbox = isolated("");
    let mut daemon = sandbox.start_daemon();
    let ((server, topic), session) = (with_ntfy(&sandbox), Session::new(&sandbox));
    let mut first = session.ask(&bash("make"));
    let used = server.wait_for(&topic, mentions("make"));
    press_ntfy_button(&used, "Allow");
    assert_eq!(first.decision()["behavior"], "allow");

    let mut second = session.ask(&bash("make"));
    let newer_than = |old: &Value| {
        server.wait_for(&topic, |it| {
            it["actions"].is_array()
                && it["sequence_id"] != old["sequence_id"]
                && it["sequence_id"] != used["sequence_id"]
        })
    };
    let old = newer_than(&used);
    press_ntfy_button(&used, "Allow");
    // Pairing returns only once everything before it has been written.
    sandbox.aye(&["pair", "api"]);
    daemon.kill();
    press_ntfy_button(&old, "Allow");
    let _daemon = sandbox.start_daemon();
    press_ntfy_button(&newer_than(&old), "Deny");
    assert_eq!(second.decision()["behavior"], "deny");
}

#[test]
#[ignore = "needs ntfy"]
fn a_server_that_is_down_delays_nothing_shows_in_status_and_is_caught_up() {
    let sandbox = isolated("");
    let daemon = sandbox.start_aye(&["daemon", "-v"]);
    wait_for("the daemon", || sandbox.status());
    let ((mut server, topic), session) = (with_ntfy(&sandbox), Session::new(&sandbox));
    server.process.signal("STOP");
    let mut desk = aye_testkit::TcpClient::paired(&sandbox);
    let mut hook = session.ask(&bash("make early"));
    desk.allow_next();
    assert_eq!(hook.decision()["behavior"], "allow");
    server.process.kill();

    let mut hook = session.ask(&bash("make late"));
    wait_for_problem(&sandbox, "failed: cannot reach the server");
    let server = NtfyServer::start_at(&sandbox, &server.http.url, &[]);
    press_ntfy_button(&server.wait_for(&topic, mentions("make late")), "Allow");
    assert_eq!(hook.decision()["behavior"], "allow");
    assert!(!server.events(&topic, "").iter().any(mentions("make early")));
    wait_for_health(&sandbox);
    assert!(!daemon.stderr().contains(topic.as_str().unwrap()), "{}", daemon.stderr());
}

#[test]
#[ignore = "needs ntfy"]
fn a_private_server_works_with_an_access_token() {
    const TOKEN: &str = "tk_0123456789abcdefghijklmnopqrs";
    let sandbox = isolated("");
    let users = sandbox.root().join("users.db").display().to_string();
    // The hash is that of no password in particular; only the token is used.
    let user = format!("me:$2a$10${}:admin", "a".repeat(53));
    let arguments = [
        "--auth-file",
        &users,
        "--auth-default-access",
        "deny-all",
        "--auth-users",
        &user,
        "--auth-tokens",
        &format!("me:{TOKEN}"),
    ];
    let mut server = NtfyServer::start(&sandbox, &arguments);
    let pair = ["pair", "ntfy", "--server", &server.http.url];
    assert!(sandbox.aye_fails(&pair).contains("403"));
    let pairing = sandbox.aye_json(&[&pair[..], &["--token", TOKEN]].concat());
    assert!(pairing["warning"].as_str().unwrap().contains("hold your access token"));
    server.http = Http::with_token(&server.http.url, TOKEN);
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    press_ntfy_button(&server.wait_for(&pairing["topic"], mentions("make")), "Allow");
    assert_eq!(hook.decision()["behavior"], "allow");
    assert!(!std::fs::read_to_string(sandbox.data().join("daemon.log")).unwrap().contains(TOKEN));
}

fn supervise(sandbox: &Sandbox, session: &Session) {
    session.send("SessionStart", &json!({}));
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    sandbox.supervise(&[]);
}

#[test]
#[ignore = "needs ntfy"]
fn the_dead_mans_switch_is_put_off_cancelled_by_a_stop_and_fired_by_a_crash() {
    let sandbox = isolated("dark_after = 10");
    let ((server, topic), session) = (with_ntfy(&sandbox), Session::new(&sandbox));
    let is_switch =
        |it: &Value| it["title"].as_str().is_some_and(|title| title.ends_with("has gone dark"));
    let waiting = || -> Vec<Value> {
        server.events(&topic, "&scheduled=1").into_iter().filter(is_switch).collect()
    };
    supervise(&sandbox, &session);
    let first = wait_for("the switch", || waiting().pop());
    wait_until(
        "it to be put off",
        || matches!(&waiting()[..], [only] if only["time"].as_i64() > first["time"].as_i64()),
    );
    sandbox.aye(&["stop"]);
    assert_eq!(waiting(), [Value::Null; 0]);

    let crash = || {
        let mut daemon = sandbox.start_daemon();
        wait_for("the switch", || waiting().pop());
        daemon.kill();
    };
    crash();
    sandbox.aye(&["uninstall"]);
    assert_eq!(waiting(), [Value::Null; 0]);
    crash();
    server.wait_for(&topic, is_switch);
}

#[test]
#[ignore = "needs ntfy and Claude Code"]
fn a_parked_prompt_lets_other_work_go_on_and_is_later_run_once() {
    let deploy = || run("echo ran >> deployed");
    let claude =
        Claude::new(sandbox(), [say("Ready."), deploy(), run("ls"), say("Other work done.")]);
    configure(&claude.sandbox, "park_after = 2");
    let (server, topic) = with_ntfy(&claude.sandbox);
    let terminal = claude.start("default");
    terminal.wait_for("Ready.");
    claude.sandbox.supervise(&[]);
    terminal.submit("deploy it");
    terminal.wait_for("Other work done.");
    assert!(claude.api.model_saw("is parked") && !claude.made("deployed"));

    claude.api.extend("", [deploy(), deploy(), say("All done.")]);
    press_ntfy_button(&server.wait_for(&topic, mentions("Parked:")), "Allow");
    terminal.wait_for("All done.");
    assert!(claude.api.model_saw("approved the call that was parked"));
    assert_eq!(std::fs::read_to_string(claude.sandbox.project.join("deployed")).unwrap(), "ran\n");
    let notes: Vec<Value> = claude
        .sandbox
        .log()
        .into_iter()
        .filter(|it| it["by"] != "rule")
        .map(|mut it| it["note"].take())
        .collect();
    assert_eq!(notes, [Value::Null, json!("approved while it was parked"), json!("parked")]);
}

#[test]
fn telegram_binds_to_whoever_sends_the_code_and_obeys_nobody_else() {
    let (sandbox, telegram) = (sandbox(), Telegram::start());
    configure(&sandbox, "");
    assert!(
        sandbox
            .aye_fails(&["pair", "telegram", "--server", &telegram.url, "--token", "1:wrong"])
            .contains("401")
    );
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    let mut pairing =
        sandbox.start_aye(&["pair", "telegram", "--server", &telegram.url, "--token", BOT_TOKEN]);
    pairing.wait_for_output("Waiting", 1);
    let start = format!("/start {}", &pairing.stdout().split("?start=").nth(1).unwrap()[..24]);
    let stranger = OWNER + 1;
    for (user, text) in [(stranger, "/start guess"), (OWNER, &start), (stranger, &start)] {
        telegram.write(user, text, None);
    }
    assert_eq!(pairing.wait(), Some(0));
    let message = telegram.wait_for("project: Bash\nmake");
    telegram.tap(stranger, &button(&message, "Allow"));
    telegram.write(stranger, "no", Some(&message));
    telegram.write(OWNER, "use just", Some(&message));
    assert!(hook.decision()["message"].as_str().unwrap().ends_with("They said: use just"));
    assert_eq!(buttons(&telegram.wait_for("make\n\n→ denied by telegram-")), []);
    telegram.tap(OWNER, &button(&message, "Allow"));
    wait_until("the receipt", || telegram.chat().receipts == ["That prompt is no longer open."]);
    assert_eq!(telegram.chat().faults, [""; 0]);
}

#[test]
fn telegram_has_buttons_for_every_answer() {
    let (sandbox, telegram) = (sandbox(), Telegram::start());
    configure(&sandbox, "");
    telegram.pair(&sandbox);
    let session = Session::new(&sandbox);
    let answer = |capture: &str, cue: &str, labels: &[&str], reply: Option<&str>| {
        let mut hook = session.ask(&fixture(&format!("hooks/PermissionRequest.{capture}")));
        let message = telegram.wait_for(cue);
        labels.iter().for_each(|label| telegram.tap(OWNER, &button(&message, label)));
        if let Some(reply) = reply {
            wait_until("the ticks", || {
                buttons(&telegram.wait_for(cue)).iter().any(|(label, _)| label == "✓ 2. Tests")
            });
            telegram.write(OWNER, reply, Some(&message));
        }
        hook.reply()
    };
    let always = answer("mcp", "Always allow saves mcp__demo__deploy", &["Always allow"], None);
    assert!(always["hookSpecificOutput"]["decision"]["updatedPermissions"].is_array());
    assert!(
        answer("ExitPlanMode", "2. Test it", &["Allow"], None).to_string().contains("planFilePath")
    );
    let labels = ["1. Postgres", "1. SQLite", "2. Lint", "2. Tests"];
    assert_eq!(
        answer("AskUserQuestion", "Which database?", &labels, Some("call it Gamma")),
        fixture("outputs/answer-questions")
    );
    assert_eq!(answer("Bash", "touch made", &["Leave to the terminal"], None), Value::Null);
    assert_eq!(buttons(&telegram.wait_for("Answer in the terminal.")), []);
}

#[test]
fn telegrams_429_and_409_are_honoured_and_its_token_stays_out_of_the_log() {
    let (sandbox, telegram) = (sandbox(), Telegram::start());
    configure(&sandbox, "");
    telegram.pair(&sandbox);
    telegram.chat().flood = 1;
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    let message = telegram.wait_for("make");
    telegram.chat().conflict = true;
    telegram.tap(OWNER, &button(&message, "Allow"));
    wait_for_problem(&sandbox, "another program or a webhook takes this bot's updates");
    telegram.chat().conflict = false;
    assert_eq!(hook.decision()["behavior"], "allow");
    assert_eq!(telegram.chat().faults, [""; 0]);
    let log = std::fs::read_to_string(sandbox.data().join("daemon.log")).unwrap();
    assert!(log.contains("429") && !log.contains("SECRET"), "{log}");
}

#[test]
#[cfg(target_os = "linux")]
fn an_alert_reaches_telegram_the_webhook_and_the_desktop_once_despite_a_failure_and_a_restart() {
    let (mut sandbox, telegram) = (sandbox(), Telegram::start());
    let posts = Arc::<Mutex<Vec<Value>>>::default();
    let received = posts.clone();
    let url = serve(move |_, body| {
        let mut posts = received.lock().unwrap();
        posts.push(serde_json::from_str(&body).unwrap());
        (if posts.len() == 1 { 503 } else { 200 }, JSON, String::new())
    });
    configure(&sandbox, &format!("webhook = \"{url}/hook\"\ndesktop = true"));
    let script = r#"printf '#!/bin/sh\necho "$@" >> "$HOME/notified"' > notify-send && chmod +x notify-send"#;
    assert!(sandbox.command("sh").args(["-c", script]).status().unwrap().success());
    sandbox.env.insert("PATH", format!("{}:/usr/bin:/bin", sandbox.project.display()).into());
    let _first = sandbox.start_daemon();
    telegram.pair(&sandbox);
    let session = Session::new(&sandbox);
    supervise(&sandbox, &session);
    session.send(
        "StopFailure",
        &json!({"error": "billing_error", "last_assistant_message": "Credit is <low>"}),
    );
    telegram.wait_for("project: failed");
    let notified = || std::fs::read_to_string(sandbox.home.join("notified")).unwrap_or_default();
    wait_until("the retry and the desktop", || {
        posts.lock().unwrap().len() == 2 && notified().contains("&lt;low&gt;")
    });
    wait_for_health(&sandbox);

    sandbox.aye(&["stop"]);
    let _second = sandbox.start_daemon();
    session.send("UserPromptSubmit", &json!({"prompt": "paid"}));
    session.send("PostToolUse", &bash("make"));
    wait_until("the recovery", || posts.lock().unwrap().last().unwrap()["event"] == "cleared");
    let events: Vec<Value> =
        posts.lock().unwrap().iter().map(|it| json!([it["event"], it["kind"]])).collect();
    assert_eq!(
        events,
        [json!(["alert", "failed"]), json!(["alert", "failed"]), json!(["cleared", null])]
    );
    assert_eq!(
        (notified().matches("project: failed").count(), telegram.chat().messages.len()),
        (1, 2)
    );
}
