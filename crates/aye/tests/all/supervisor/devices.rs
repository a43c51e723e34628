//! Alerts, messages and releasing a session, from the API, `aye watch` and the page.

use aye_testkit::{Browser, Http, Terminal};
use serde_json::json;

use super::{scripted, stop, woken, working};

#[test]
fn a_remote_device_sends_messages_only_while_granted() {
    let sandbox = scripted(&[], "");
    let api = Http::paired(&sandbox);
    let device = sandbox.aye_json(&["devices"])[0]["id"].as_str().unwrap().to_owned();
    let session = working(&sandbox);
    let hook = session.park("Stop");
    stop(&session, "Done.");
    let send = |text: &str| {
        api.post(&format!("/api/sessions/{}/messages", session.id), json!({"text": text})).0
    };
    assert_eq!(send("refused"), 403);
    assert_eq!(api.send("PUT", &format!("/api/devices/{device}/messages"), &json!({})).0, 403);

    sandbox.aye(&["supervise", "--grant", &device]);
    assert_eq!([send(" "), send(&"x".repeat(4001)), send("!rm \u{1b}[201~")], [400, 400, 202]);
    assert_eq!(
        woken(&session, hook),
        format!("[aye] The user wrote this, on {device}: !rm <ESC>[201~\n")
    );
    sandbox.aye(&["supervise", "--ungrant", &device]);
    assert_eq!(send("refused"), 403);
}

#[test]
fn the_api_follows_an_alert_from_start_to_recovery() {
    let sandbox = scripted(&[], "");
    let api = Http::paired(&sandbox);
    let session = working(&sandbox);
    sandbox.supervise(&[]);
    let mut events = api.events("/api/events");
    stop(&session, "Which database?");
    let (_, alert) = events.find(|(name, _)| name == "alert").unwrap();
    assert_eq!(
        (&alert["kind"], &alert["progress"]["goal"]),
        (&json!("question"), &json!("ship the parser"))
    );
    assert_eq!(api.get("/api/alerts")[0]["id"], alert["id"]);
    session.send("UserPromptSubmit", &json!({"prompt": "SQLite"}));
    assert_eq!(events.find(|(name, _)| name == "cleared").unwrap().1["id"], alert["id"]);
    let timeline = api.get(&format!("/api/sessions/{}/timeline", session.id));
    let kinds: Vec<_> = timeline.as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, ["request", "supervision", "stop", "alert", "request"]);
}

#[test]
#[ignore = "needs tmux"]
fn aye_watch_shows_an_alert_answers_it_and_releases_the_session() {
    let sandbox = scripted(&[], "");
    let session = working(&sandbox);
    sandbox.supervise(&[]);
    let hook = session.park("Stop");
    stop(&session, "Which database?");
    let watch = Terminal::start(&sandbox, &[sandbox.program("aye").to_str().unwrap(), "watch"]);
    watch.wait_for("project: question: Which database?");
    watch.press(&["s", "m"]);
    watch.submit("use SQLite");
    assert!(woken(&session, hook).ends_with("use SQLite\n"));
    watch.wait_until_gone("project: question");
    watch.press(&["x"]);
    watch.wait_for("Supervision released, 0/5 nudges: ship the parser");
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_the_timeline_and_alerts_sends_a_message_and_grants() {
    let sandbox = crate::page::isolated();
    sandbox.script_supervisor(&["echo NEEDS_NUDGE only the lexer is written"], "");
    let api = Http::paired(&sandbox);
    let session = working(&sandbox);
    sandbox.supervise(&[]);
    let hook = session.park("Stop");
    stop(&session, "The lexer is written.");
    woken(&session, hook);
    let hook = session.park("Stop");
    stop(&session, "Should <b>comments</b> be kept in the tree?");

    let browser = Browser::signed_in(&sandbox);
    browser.resize(1280, 900, false);
    browser.wait_for_text(".alert", "Should <b>comments</b> be kept");
    browser.click(".session summary");
    browser.wait_for_text("[data-part=timeline]", "1 of 5 arrived through the hook");
    browser.screenshot("supervision-desk");
    assert_eq!(browser.accessibility_faults(), [""; 0]);
    browser.resize(360, 780, true);
    browser.screenshot("supervision-phone");
    browser.click("[href='#sessions']");
    browser.type_into(".message input", "keep them");
    browser.screenshot("supervision-phone-session");
    assert_eq!(browser.accessibility_faults(), [""; 0]);
    assert_eq!(browser.run("return document.documentElement.scrollWidth <= innerWidth", &[]), true);
    browser.click(".message button");
    assert!(woken(&session, hook).ends_with("keep them\n"));
    browser.wait_until_gone(".alert");
    browser.click("[data-part=release] button");
    browser.wait_for_text("[data-part=goal]", "released");

    browser.click("[href='#devices']");
    browser.click(".device summary");
    browser.click("[data-part=grant] button");
    browser.wait_for_text("[data-part=grant]", "Stop it");
    let message =
        api.post(&format!("/api/sessions/{}/messages", session.id), json!({"text": "hi"}));
    assert_eq!((message.0, browser.errors()), (202, Vec::new()));
}

#[test]
fn a_grant_can_name_its_device() {
    let sandbox = scripted(&[], "");
    let pairing = sandbox.aye_json(&["pair", "api", "--name", "deck"]);
    let api =
        Http::with_token(pairing["url"].as_str().unwrap(), pairing["token"].as_str().unwrap());
    let session = working(&sandbox);
    assert!(
        sandbox.aye_fails(&["supervise", "--grant", "desk"]).contains("no device is called desk")
    );
    sandbox.aye(&["supervise", "--grant", "deck"]);
    assert_eq!(
        api.post(&format!("/api/sessions/{}/messages", session.id), json!({"text": "hi"})).0,
        202
    );
}
