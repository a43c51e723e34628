//! How the page gets attention, and how its history is narrowed, in headless Chromium.

use aye_testkit::{Browser, Http, Session, bash, wait_for, wait_until};
use serde_json::{Value, json};

use crate::page::isolated;

/// Notes each tone and notification on its way to the browser's own code. The tab is in the background,
/// and `skipped` moves the page's clock past the pause between two rings.
const SPY: &str = "window.seen = {tones: 0, shown: []};
    window.skipped = 0;
    document.hasFocus = () => false;
    const [now, start] = [performance.now.bind(performance), OscillatorNode.prototype.start];
    performance.now = () => now() + skipped;
    OscillatorNode.prototype.start = function (when) { seen.tones += 1; start.call(this, when); };
    window.Notification = class extends Notification {
        constructor(...given) { super(...given); seen.shown.push(this.note = {body: this.body, open: true}); }
        close() { this.note.open = false; super.close(); }
    };
    window.AudioContext = class extends AudioContext { constructor() { super(); window.audible = true; } }";

/// Grants notifications, and touches the page so that it may make a sound.
fn listen(browser: &Browser) {
    browser.devtools("Browser.grantPermissions", json!({"permissions": ["notifications"]}));
    browser.command("/refresh", json!({}));
    browser.wait_for("[data-link=live]");
    browser.run(SPY, &[]);
    browser.click(".brand");
    wait_until("sound", || browser.run("return window.audible", &[]) == true);
}

fn seen_once_titled(browser: &Browser, title: &str) -> Value {
    wait_until(title, || browser.run("return document.title", &[]) == title);
    browser.run("skipped += 60000; return seen", &[])
}

#[test]
#[ignore = "needs Chromium"]
fn each_prompt_counts_in_the_title_chimes_and_notifies_until_the_bell_is_off() {
    let sandbox = isolated();
    let (browser, session) = (Browser::signed_in(&sandbox), Session::new(&sandbox));
    listen(&browser);
    let note = |command: &str, open: bool| json!({"body": format!("project: Bash {command}"), "open": open});
    let mut first = session.ask(&bash("make one"));
    assert_eq!(
        seen_once_titled(&browser, "(1) aye"),
        json!({"tones": 2, "shown": [note("make one", true)]})
    );
    let mut second = session.ask(&bash("make two"));
    let both =
        |open| json!({"tones": 4, "shown": [note("make one", false), note("make two", open)]});
    assert_eq!(seen_once_titled(&browser, "(2) aye"), both(true));
    first.kill();
    second.kill();
    assert_eq!(seen_once_titled(&browser, "aye"), both(false));

    browser.click("#alerts[aria-pressed=true]");
    browser.wait_for("#alerts[aria-pressed=false]");
    let _third = session.ask(&bash("make three"));
    assert_eq!(seen_once_titled(&browser, "(1) aye"), both(false));
    assert_eq!(browser.errors(), [""; 0]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs Chromium"]
fn an_alerts_notification_stays_until_the_alert_goes() {
    let sandbox = isolated();
    sandbox.script_supervisor(&[], "");
    let (browser, session) = (Browser::signed_in(&sandbox), Session::new(&sandbox));
    listen(&browser);
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    sandbox.supervise(&[]);
    session.send("Stop", &json!({"last_assistant_message": "Which database?"}));
    browser.wait_for(".alert");
    let shown = || browser.run("return seen.shown", &[]);
    assert_eq!(shown(), json!([{"body": "project: question: Which database?", "open": true}]));
    browser.click(".alert button");
    browser.wait_until_gone(".alert");
    assert_eq!(shown()[0]["open"], false);
}

#[test]
#[ignore = "needs Chromium"]
fn each_filter_narrows_the_history_and_older_rows_keep_it() {
    let sandbox = isolated();
    sandbox.write_config("[rules]\ndeny = ['WebFetch']");
    let (api, session) = (Http::paired(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&bash("make 100%"));
    let prompt =
        wait_for("the prompt", || Some(api.get("/api/prompts")[0]["id"].as_str()?.to_owned()));
    api.post(&format!("/api/prompts/{prompt}/answer"), json!({"decision": "deny"}));
    hook.wait();
    session.send(
        "PreToolUse",
        &json!({"tool_name": "WebFetch", "tool_input": {"url": "https://example.com"}}),
    );
    for number in 0..51 {
        session.send("PreToolUse", &bash(&format!("echo {number}")));
    }
    wait_until("the log", || sandbox.log().len() == 53);

    let browser = Browser::signed_in(&sandbox);
    browser.click("[href='#history']");
    let rows = || browser.texts("#history-rows .summary");
    let pick =
        |name: &str, value: &str| browser.type_into(&format!("#history [name={name}]"), value);
    let shows = |expected: &[&str]| wait_until(&expected.join(", "), || rows() == expected);
    wait_until("the first page", || rows().len() == 50);
    pick("verdict", "Denied");
    shows(&["https://example.com", "make 100%"]);
    pick("by", "A rule");
    shows(&["https://example.com"]);
    pick("tool", "Bash");
    shows(&[]);
    browser.wait_for("#history .nothing");

    let reset = "document.querySelector('#history form').reset()";
    browser.run(reset, &[]);
    pick("q", "%");
    shows(&["make 100%"]);
    browser.run(reset, &[]);
    pick("verdict", "Allowed");
    browser.click("[data-before]");
    wait_until("the older rows", || rows().last().is_some_and(|row| row == "echo 0"));
    assert_eq!((rows().len(), browser.errors()), (51, Vec::new()));
}
