//! The page, in headless Chromium. With `AYE_SCREENSHOTS` set to a folder, these leave pictures.

use aye_testkit::api::{call, run, say, together};
use aye_testkit::{
    Browser, Claude, Http, Process, Sandbox, Session, bash, isolate_network, join_wifi,
};
use serde_json::{Value, json};

use crate::tcp::HOME_ROUTER;
use crate::{fixture, sandbox};

const OPEN: &str = ".card[data-key]";

/// A sandbox in a network of its own, with the page on its usual port.
pub fn isolated() -> Sandbox {
    isolate_network();
    let mut sandbox = sandbox();
    sandbox.env.remove("AYE_WEB_PORT");
    sandbox
}

fn press(browser: &Browser, decision: &str) {
    browser.wait_until_gone("[data-ended]");
    browser.click(&format!("{OPEN} [data-decision={decision}]"));
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn a_phone_pairs_over_https_and_answers_the_real_cli() {
    let questions = fixture("hooks/PermissionRequest.AskUserQuestion")["tool_input"].take();
    let claude = Claude::new(sandbox(), []);
    join_wifi(20, HOME_ROUTER);
    let invitation = claude.sandbox.aye_json(&["pair", "phone"]);
    assert!(invitation["url"].as_str().unwrap().starts_with("https://192.168.1.20:8789/#code="));
    let printed = claude.sandbox.aye(&["pair", "phone"]);
    assert!(
        printed.contains("█")
            && printed.contains("will warn once")
            && printed.contains(invitation["fingerprint"].as_str().unwrap())
    );
    let phone = Browser::start(&claude.sandbox);
    phone.resize(360, 740, false);
    phone.open(invitation["url"].as_str().unwrap());
    phone.wait_for_text(".empty", "All clear");

    let exit = || call("ExitPlanMode", json!({}));
    let first = together([say("First I will make a file."), run("touch refused")]);
    let script = [
        exit(),
        exit(),
        first,
        run("touch made"),
        call("AskUserQuestion", questions),
        say("All done."),
    ];
    let terminal = crate::real_cli::planning(&claude, script);
    phone.wait_for_text(".plan li", "Add the parser");
    phone.click("[data-reason]");
    phone.type_into("textarea", "add tests");
    press(&phone, "deny");
    phone.wait_for_text(".recent", "Denied");
    press(&phone, "allow");

    phone.wait_for_text(&format!("{OPEN} .said"), "First I will make a file.");
    phone.wait_until_gone("[data-ended]");
    phone.click(&format!("{OPEN} [data-reason]"));
    phone.type_into(&format!("{OPEN} textarea"), "名字不对");
    press(&phone, "deny");
    phone.wait_for_text(OPEN, "touch made");
    press(&phone, "allow");

    phone.wait_for_text(OPEN, "Which database?");
    press(&phone, "answer");
    phone.wait_for_text(".problem", "Please answer every question.");
    for option in [
        "[name='0'][value='1']",
        "[name='1'][value='0']",
        "[name='1'][value='2']",
        "[name='2'][value='0']",
    ] {
        phone.click(option);
    }
    phone.type_into("fieldset:nth-of-type(3) [type=text]", "call it Gamma");
    press(&phone, "answer");
    terminal.wait_for("All done.");
    assert!(claude.made("made") && !claude.made("refused"));
    for words in ["They said: add tests", "They said: 名字不对", "Lint, Audit", "call it Gamma"]
    {
        assert!(claude.api.model_saw(words), "{words}");
    }
    assert_eq!(claude.sandbox.log()[4]["note"], "Postgres; Lint, Audit; call it Gamma");
    assert_eq!(phone.errors(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn approved_shows_only_once_the_hook_has_it_and_others_see_who_answered() {
    let sandbox = isolated();
    let (first, second) = (Browser::signed_in(&sandbox), Browser::signed_in(&sandbox));
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    first.wait_for(&format!("{OPEN} [data-decision=allow][aria-disabled=false]"));
    assert_eq!(
        second.wait_for("#waiting") + second.run("return document.title", &[]).as_str().unwrap(),
        "1(1) aye"
    );
    let remember = "new MutationObserver(() => window.ended ??= document.querySelector('[data-ended] .outcome')?.innerText)
        .observe(document.body, {subtree: true, childList: true})";
    second.run(remember, &[]);
    hook.signal("STOP");
    press(&first, "allow");
    first.wait_for(".card[data-state=sending]");
    assert!(!first.texts("body").concat().contains("Approved"));
    hook.signal("CONT");
    assert_eq!(hook.decision()["behavior"], "allow");
    assert_eq!(first.wait_for(".recent .outcome"), "Approved");
    assert_eq!(second.wait_for(".recent .outcome"), "Approved by Linux Chrome");
    assert_eq!(second.run("return ended", &[]), "Approved by Linux Chrome");
}

#[test]
#[ignore = "needs Chromium"]
fn a_card_that_appears_or_moves_under_a_finger_takes_no_tap() {
    let sandbox = isolated();
    let (browser, session) = (Browser::signed_in(&sandbox), Session::new(&sandbox));
    // Taps in the very instant of each change, with the events that a finger would cause.
    let eager = "window.taps = 0;
        new MutationObserver(() => document.querySelectorAll('[data-key]:last-child [data-decision=allow]').forEach((button) => {
            button.dispatchEvent(new PointerEvent('pointerdown', {bubbles: true}));
            button.dispatchEvent(new PointerEvent('click', {bubbles: true, detail: 1}));
            taps += 1;
        })).observe(document.querySelector('[data-list=queue]'), {childList: true})";
    browser.run(eager, &[]);
    let mut above = session.ask(&bash("make above"));
    browser.wait_for_text(OPEN, "make above");
    let mut below = session.ask(&bash("make below"));
    browser.wait_for(".card + .card [data-decision=allow][aria-disabled=false]");
    above.kill();
    browser.wait_until_gone(".card + .card");
    assert_eq!(browser.run("return taps", &[]), 3);

    // A finger that went down on another card does not count when it lifts, however late.
    let mouse = |kind: &str| {
        let place = browser.run("const {x, y} = document.querySelector('[data-decision=allow]').getBoundingClientRect(); return [x + 9, y + 9]", &[]);
        browser.devtools(
            "Input.dispatchMouseEvent",
            json!({"type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1}),
        );
    };
    browser.wait_for("[data-decision=allow][aria-disabled=false]");
    mouse("mousePressed");
    session.send("Stop", &json!({}));
    assert_eq!(below.reply(), Value::Null, "a stray tap was taken");
    browser.wait_until_gone(".card");
    let mut next = session.ask(&bash("make next"));
    browser.wait_for("[data-decision=allow][aria-disabled=false]");
    mouse("mouseReleased");
    press(&browser, "deny");
    assert_eq!(next.decision()["behavior"], "deny");
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_that_lost_the_daemon_says_so_and_then_shows_the_true_state() {
    let sandbox = isolated();
    let mut daemon = sandbox.start_daemon();
    let (browser, session) = (Browser::signed_in(&sandbox), Session::new(&sandbox));
    let mut stale = session.ask(&bash("make stale"));
    browser.wait_for(OPEN);
    // Like lost Wi-Fi, a stopped daemon leaves the stream open and silent.
    daemon.signal("STOP");
    browser.wait_for("#offline");
    browser.screenshot("offline");
    stale.wait();
    daemon.kill();
    let _daemon = sandbox.start_daemon();
    browser.wait_for_text(".empty", "All clear");
    assert_eq!(browser.texts("#offline"), [""; 0]);
    let mut hook = session.ask(&bash("make fresh"));
    press(&browser, "allow");
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
#[ignore = "needs Chromium"]
fn devices_are_paired_renamed_and_revoked_on_the_page() {
    let sandbox = isolated();
    join_wifi(20, HOME_ROUTER);
    let desk = Browser::signed_in(&sandbox);
    desk.click("[href='#devices']");
    desk.click(".pairing button");
    let link = desk.wait_for(".invitation code");
    let phone = Browser::start(&sandbox);
    phone.open(&link);
    phone.wait_for("[data-link=live]");
    let other = ".device:not(:has(.tag))";
    desk.click(&format!("{other} summary"));
    desk.type_into(&format!("{other} input"), " <b>\n");
    desk.wait_for_text(&format!("{other} b"), "Linux Chrome <b>");
    desk.screenshot("devices");
    assert_eq!(desk.accessibility_faults(), [""; 0]);
    desk.click(&format!("{other} .danger"));
    desk.command("/alert/accept", json!({}));
    phone.wait_for("#signed-out");
    phone.open("about:blank");
    phone.open(&link);
    phone.wait_for("#signed-out");
    phone.screenshot("signed-out");
    assert_eq!(phone.accessibility_faults(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_agents_text_stays_text() {
    const HOSTILE: &str = "</pre></code>\"'><img src=x onerror=\"document.title='hacked'\"><script>document.title='hacked'</script> \
        <a href=//evil.example>a</a> [b](javascript:alert(1)) ![c](//evil.example/c.png) \u{1b}[31m \u{202e}\n\ndata: {}";
    let sandbox = isolated();
    let (browser, mut session) = (Browser::signed_in(&sandbox), Session::new(&sandbox));
    session.id = "\"><img src=x>".into();
    session.send("Stop", &json!({"last_assistant_message": HOSTILE}));
    let option = json!({"label": HOSTILE, "description": HOSTILE});
    let calls = [
        ("Bash", json!({"command": HOSTILE, "description": HOSTILE})),
        ("Write", json!({"file_path": HOSTILE, "content": HOSTILE})),
        ("ExitPlanMode", json!({"plan": format!("text {HOSTILE}\n\n{HOSTILE}")})),
        ("AskUserQuestion", json!({"questions": [{"question": HOSTILE, "options": [option]}]})),
        (HOSTILE, json!({HOSTILE: HOSTILE})),
    ];
    let hooks =
        calls.map(|(tool, input)| session.ask(&json!({"tool_name": tool, "tool_input": input})));
    browser.wait_for_text("#waiting", "5");
    assert!(
        browser
            .texts(OPEN)
            .iter()
            .all(|card| card.contains("<img src=x") && card.contains("<U+202E>"))
    );
    let inert = "const main = document.querySelector('main');
        return [main.querySelectorAll('img, script, a, iframe').length, /[\\x1b\\u202e]/.test(main.textContent), document.title.includes('hacked')]";
    assert_eq!(browser.run(inert, &[]), json!([0, false, false]));
    drop(hooks);
    sandbox.wait_for_log(&["none by nobody"; 5]);
    browser.click("[href='#history']");
    browser.wait_for_text("#history-rows", "<img src=x");
    assert_eq!((browser.run(inert, &[]), browser.errors()), (json!([0, false, false]), vec![]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_alone_gives_every_answer() {
    let sandbox = isolated();
    let (browser, session) = (Browser::signed_in(&sandbox), Session::new(&sandbox));
    let answer = |capture: &str, keys: &str| {
        let mut hook = session.ask(&fixture(&format!("hooks/PermissionRequest.{capture}")));
        browser.wait_for(&format!("{OPEN}.current [data-decision=deny][aria-disabled=false]"));
        browser.press(keys);
        let decision = hook.decision();
        browser.wait_until_gone(".card");
        decision
    };
    assert_eq!(answer("Bash", "y")["behavior"], "allow");
    assert_eq!(answer("Write", "j\t\t\n")["behavior"], "deny");
    assert!(answer("mcp", "a")["updatedPermissions"].is_array());
    assert!(
        answer("ExitPlanMode", "rany tests, yes\n")["message"]
            .as_str()
            .unwrap()
            .ends_with("any tests, yes")
    );
    let expected =
        json!({"Which database?": "Postgres", "Which checks?": "Audit", "Which name?": "Alpha"});
    assert_eq!(answer("AskUserQuestion", "231y")["updatedInput"]["answers"], expected);
}

#[test]
#[ignore = "needs Chromium"]
fn a_huge_diff_and_a_thousand_prompts_leave_the_page_usable() {
    let sandbox = isolated();
    let (browser, session) = (Browser::signed_in(&sandbox), Session::new(&sandbox));
    let mut hook = session.ask(&json!({"tool_name": "Write", "tool_input": {"file_path": "big", "content": "1234\n".repeat(1_000_000)}}));
    assert!(browser.wait_for(OPEN).contains("This preview is cut"));
    let script = Http::paired(&sandbox);
    for number in 1..1000 {
        assert_eq!(
            script
                .post(
                    "/api/prompts",
                    json!({"question": format!("Number {number}?"), "wait": false})
                )
                .0,
            202
        );
    }
    browser.wait_for_text("#waiting", "1000");
    assert!(
        browser.run("return document.querySelectorAll('*').length", &[]).as_u64().unwrap() < 2000
    );
    press(&browser, "allow");
    assert_eq!(hook.decision()["behavior"], "allow");
    browser.wait_for_text(OPEN, "Number 20?");
    browser.wait_until_gone("[data-ended]");
    browser.click("#more");
    browser.wait_for_text(OPEN, "Number 40?");
}

/// Four projects in different states, with some history and a prompt of each kind.
fn a_working_day(sandbox: &Sandbox) -> (Vec<Session<'_>>, Vec<Process>) {
    let api = Http::paired(sandbox);
    std::fs::create_dir(sandbox.project.join(".git")).unwrap();
    let places =
        [("webshop", "fix-cart"), ("billing-api", "main"), ("docs", "search"), ("infra", "main")];
    let sessions = places.map(|(project, branch)| {
        std::fs::write(sandbox.project.join(".git/HEAD"), format!("ref: refs/heads/{branch}\n"))
            .unwrap();
        let mut session = Session::new(sandbox);
        session.id = format!("{}-0000", &aye_hub::random_hex(4));
        session.env.push(("CLAUDE_PROJECT_DIR", sandbox.home.join(project).display().to_string()));
        session.send("SessionStart", &json!({}));
        session
    });
    let [shop, billing, docs, infra] = &sessions;
    infra.send("StopFailure", &json!({"error": "rate_limit", "last_assistant_message": "API Error: Request rejected (429)"}));
    std::fs::write(sandbox.project.join(".git/HEAD"), "ref: refs/heads/fix-cart\n").unwrap();
    shop.send("Stop", &json!({"last_assistant_message": "The total is fixed. I'll clear out the old build and rebuild."}));
    std::fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    billing.send("UserPromptSubmit", &json!({"prompt": "Invoices ignore quantities"}));
    docs.send("PreToolUse", &bash("npm run build"));
    let mut events = api.events("/api/events");
    for (command, decision) in
        [("npm test -- cart", "allow"), ("git push --force origin main", "deny")]
    {
        let mut hook = billing.ask(&bash(command));
        let (_, prompt) =
            events.find(|(name, data)| name == "prompt" && data["state"] == "open").unwrap();
        api.post(
            &format!("/api/prompts/{}/answer", prompt["id"].as_str().unwrap()),
            json!({"decision": decision}),
        );
        hook.wait();
    }
    let file = sandbox.home.join("billing-api/invoice.py");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    std::fs::write(&file, "def total(lines):\n    net = sum(line.price for line in lines)\n    return round(net * VAT, 2)\n").unwrap();
    let edit = json!({"file_path": file, "old_string": "line.price", "new_string": "line.price * line.count"});
    let calls = [
        (
            shop,
            json!({"tool_name": "Bash", "tool_input": {"command": "rm -rf src/legacy && npm run build", "description": "Rebuild from a clean folder"}}),
        ),
        (billing, json!({"tool_name": "Edit", "tool_input": edit})),
        (billing, fixture("hooks/PermissionRequest.Bash-compound")),
        (billing, fixture("hooks/PermissionRequest.ExitPlanMode")),
        (billing, fixture("hooks/PermissionRequest.AskUserQuestion")),
    ];
    let hooks = calls.iter().map(|(session, call)| {
        let hook = session.ask(call);
        events.find(|(name, data)| name == "prompt" && data["state"] == "open");
        hook
    });
    let hooks = hooks.collect();
    (sessions.into(), hooks)
}

#[test]
#[ignore = "needs Chromium"]
fn every_view_fits_and_has_names_and_contrast_in_both_themes_and_languages() {
    let sandbox = isolated();
    let _day = a_working_day(&sandbox);
    let browser = Browser::signed_in(&sandbox);
    for (name, width, height, dark, language) in [
        ("phone", 360, 780, false, "en"),
        ("phone-dark", 360, 1900, true, "zh"),
        ("desk", 1280, 900, false, "en"),
        ("desk-dark", 1280, 1900, true, "en"),
    ] {
        browser.resize(width, height, dark);
        browser.open(&format!("http://127.0.0.1:8788/?lang={language}"));
        browser.wait_for_text(OPEN, if language == "zh" { "允许" } else { "Allow" });
        let views: Vec<String> = serde_json::from_value(
            browser.run("return [...document.querySelectorAll('.view')].map((it) => it.id)", &[]),
        )
        .unwrap();
        for view in views {
            browser.run("location.hash = arguments[0]", &[&view]);
            browser.wait_for(&format!("#{view}"));
            browser.wait_until_gone("[aria-disabled=true]");
            browser.screenshot(&format!("{name}-{view}"));
            assert_eq!(browser.accessibility_faults(), [""; 0], "{name} {view}");
            assert_eq!(
                browser.run("return document.documentElement.scrollWidth <= innerWidth", &[]),
                true,
                "{name} {view}"
            );
        }
    }
    browser.click("[href='#sessions']");
    browser.wait_for("#sessions .state");
    assert_eq!(browser.texts("#sessions .state"), ["Waiting", "Waiting", "Failed", "Working"]);
    browser.click("[href='#history']");
    browser.wait_for_text("#history-rows", "npm test");
    browser.type_into("[name=q]", "FORCE");
    browser.wait_until_gone("#history-rows [data-verdict=allow]");
    browser.wait_for_text("#history-rows", "git push --force");
    browser.type_into("[name=verdict]", "Allowed");
    browser.wait_for("#history .nothing");
}
