//! `aye usage`, and usage and activity on devices.

use std::fs;

use aye_testkit::api::{run, say, together};
use aye_testkit::history::{self, Shape};
use aye_testkit::{
    Browser, Claude, Http, Process, Sandbox, Session, TcpClient, Terminal, bash, tool,
};
use serde_json::{Value, json};

use crate::page::isolated;
use crate::sandbox;

pub fn words(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn write_message(sandbox: &Sandbox, time: &str, model: &str, cwd: &str) {
    let usage =
        json!({"input_tokens": 1_000_000, "output_tokens": 2000, "cache_read_input_tokens": 30});
    let message = json!({"id": time, "model": model, "usage": usage});
    let record = json!({"type": "assistant", "message": message, "timestamp": time, "cwd": cwd});
    fs::create_dir_all(sandbox.projects()).unwrap();
    fs::write(
        sandbox.projects().join(format!("{}.jsonl", &time[..10])),
        format!("{record}\noops\n"),
    )
    .unwrap();
}

/// Heartbeats until one has `last` as its newest entry; then the entries, without their times.
fn entries_up_to(device: &mut TcpClient, last: &str) -> Vec<String> {
    let entries = |heartbeat: &Value| -> Vec<String> {
        let lines = heartbeat["entries"].as_array().into_iter().flatten();
        lines.map(|line| line.as_str().unwrap()["12:00 ".len()..].to_owned()).collect()
    };
    entries(&device.until(|heartbeat| entries(heartbeat).last().is_some_and(|it| it == last)))
}

#[test]
fn tables_by_each_grouping_name_what_they_leave_out() {
    let mut sandbox = sandbox();
    sandbox.env.insert("TZ", "JST-9".into());
    assert!(sandbox.aye(&["usage"]).starts_with("No usage was found in"));
    write_message(&sandbox, "2026-11-30T20:00:00Z", "claude-opus-5-6", "/src/app");
    write_message(&sandbox, "2026-12-02T01:00:00Z", "local\x1b[2J", "/src/\u{202e}site");
    let table = |arguments: &[&str]| {
        let printed = sandbox.aye(&[&["usage"], arguments].concat());
        assert!(!printed.contains(['\x1b', '\u{202e}']), "{printed}");
        printed.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    for (by, row) in [
        ("day", "2026-12-01 1,000,000 2,000 0 30 $4.04 2026-12-02 1,000,000 2,000 0 30 unpriced"),
        ("month", "2026-12 2,000,000 4,000 0 60 $4.04 + unpriced"),
        ("project", "$4.04 /src/<U+202E>site 1,000,000"),
        ("session", "2026-11- 2026-12-01 app 1,000,000"),
        ("model", "claude-opus-5-6 1,000,000 2,000 0 30 $4.04"),
    ] {
        let table = table(&["--by", by]);
        for part in [row, "total 2,000,000", "local<ESC>[2J has no price", "2 damaged lines in 2"] {
            assert!(table.contains(part), "no {part:?} in {table}");
        }
    }
    assert!(table(&["--since", "2026-12-02"]).contains("total 1,000,000 2,000 0 30 unpriced"));
    assert!(
        sandbox
            .aye_fails(&["usage", "--since", "2026-12-02", "--until", "2026-12-01"])
            .contains("after")
    );
    assert!(sandbox.status().is_none(), "it needs no daemon, and starts none");
}

#[test]
fn the_users_prices_apply_to_all_history_and_a_mistake_is_named() {
    let sandbox = sandbox();
    write_message(&sandbox, "2026-12-01T12:00:00Z", "glm-4.6", "/src/app");
    assert_eq!(sandbox.aye_json(&["usage"])["total"]["cost_usd"], Value::Null);
    let prices = "\u{feff}[usage.prices.\"glm-4.6\"]\r\ninput = 2\r\noutput = 500.0\r\ncache_read = 0\r\n\
                  cache_write_5m = 0\r\ncache_write_1h = 0\r\n";
    sandbox.write_config(prices);
    assert_eq!(sandbox.aye_json(&["usage"])["total"]["cost_usd"], 3.0);

    sandbox.write_config(&prices.replace("input", "inptu"));
    assert!(sandbox.aye_fails(&["usage"]).contains("line 2: unknown field `inptu`"));
    let _daemon = sandbox.start_daemon();
    assert!(sandbox.aye(&["status"]).contains("using the built-in prices"));
}

#[test]
fn devices_get_todays_tokens_from_every_config_dir() {
    let sandbox = sandbox().at_noon();
    write_message(&sandbox, "2020-01-01T12:00:00Z", "claude-opus-5-6", "/src/app");
    let mut device = TcpClient::with_heartbeats(&sandbox);
    let mut shows =
        |today: u64| device.until(|it| it["tokens_today"] == today && it["tokens"] == 2000 + today);
    shows(0);
    let (usual, mut other) = (Session::new(&sandbox), Session::new(&sandbox));
    usual.write_reply("m1", &words("One."));
    usual.write_reply("m1", &words("The same message."));
    shows(20);
    other.config_dir = sandbox.home.join("work");
    fs::create_dir(&other.config_dir).unwrap();
    other.send("SessionStart", &json!({}));
    other.write_reply("m2", &words("Two."));
    shows(40);

    sandbox.aye(&["stop"]);
    other.write_reply("m3", &words("Three."));
    let report = sandbox.aye_json(&["usage"]);
    assert_eq!([&report["today"]["output_tokens"], &report["total"]["output_tokens"]], [60, 2060]);
}

#[test]
fn activity_shows_each_thing_once_whichever_way_it_is_heard() {
    let sandbox = sandbox();
    let mut device = TcpClient::with_heartbeats(&sandbox);
    let session = Session::new(&sandbox);
    session.send("UserPromptSubmit", &json!({"prompt": "fix the build"}));
    let mut call = bash("make");
    call["tool_use_id"] = "t1".into();
    session.send("PreToolUse", &call);
    entries_up_to(&mut device, "Bash make");
    for (id, name, input) in
        [("t1", "Bash", json!({"command": "make"})), ("t2", "Read", json!({"file_path": "a.c"}))]
    {
        session
            .write_reply(id, &json!({"type": "tool_use", "id": id, "name": name, "input": input}));
    }
    session.write_reply("m1", &words("Fixed.\nHere is how."));
    assert_eq!(
        entries_up_to(&mut device, "Fixed."),
        ["fix the build", "Bash make", "Read a.c", "Fixed."]
    );
}

#[test]
fn the_daemon_reads_a_long_history_by_itself() {
    let sandbox = sandbox();
    let truth = history::write(&sandbox.projects(), Shape::typical(3, 20_000_000));
    let output: u64 = truth.values().map(|counts| counts[1]).sum();
    TcpClient::with_heartbeats(&sandbox).until(|heartbeat| heartbeat["tokens"] == output);
    let served = Http::paired(&sandbox).get("/api/usage?since=2026-10-21");
    assert_eq!(served["days"], sandbox.aye_json(&["usage", "--since", "2026-10-21"])["days"]);
    assert_eq!(served["days"][0]["date"], "2026-10-21");
}

#[test]
fn prompts_go_on_while_the_usage_database_is_locked_or_damaged() {
    let sandbox = sandbox();
    let approve = || {
        let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
        session.write_reply("m1", &words("One."));
        let mut hook = session.ask(&bash("touch made"));
        device.allow_next();
        assert_eq!(hook.decision()["behavior"], "allow");
        sandbox.aye(&["stop"]);
    };
    sandbox.aye(&["usage"]);
    let database = sandbox.data().join("usage.db");
    let scan = rusqlite::Connection::open(&database).unwrap();
    scan.execute_batch("BEGIN IMMEDIATE").unwrap();
    approve();
    drop(scan);
    fs::write(&database, "damaged ".repeat(1000)).unwrap();
    approve();
    assert_eq!(sandbox.aye_json(&["usage"])["total"]["output_tokens"], 20);
}

#[test]
#[ignore = "needs tmux"]
fn a_long_scan_shows_progress_only_on_a_terminal() {
    let sandbox = sandbox();
    history::write(&sandbox.projects(), Shape::typical(4, 9_000_000));
    let mut piped = sandbox.start_aye(&["usage"]);
    assert_eq!((piped.wait(), piped.stderr().as_str()), (Some(0), ""));
    fs::remove_dir_all(sandbox.data()).unwrap();
    let script = format!("{} usage >/dev/null; read", sandbox.program("aye").display());
    Terminal::start(&sandbox, &["bash", "-c", &script]).wait_for("MB of transcripts: 100%");
}

#[test]
#[ignore = "needs ccusage"]
fn each_day_equals_ccusages() {
    for (seed, zone) in [(11, "UTC"), (12, "America/New_York"), (13, "Asia/Kathmandu")] {
        let mut sandbox = sandbox();
        sandbox.env.insert("TZ", zone.into());
        history::write(
            &sandbox.projects(),
            Shape { session_bytes: 15_000, ..Shape::typical(seed, 15_000_000) },
        );
        let arguments = ["claude", "daily", "--json", "--offline", "--timezone", zone];
        let theirs =
            Process::with_input(sandbox.command(tool("ccusage")).args(arguments), b"").reply();
        let ours = sandbox.aye_json(&["usage"]);
        let (ours, theirs) =
            (ours["days"].as_array().unwrap(), theirs["daily"].as_array().unwrap());
        assert_eq!(ours.len(), theirs.len());
        assert!(ours.iter().any(|day| day["date"] == "2026-11-02"), "the clocks must change");
        for (ours, theirs) in ours.iter().zip(theirs) {
            assert_eq!(
                [
                    "date",
                    "input_tokens",
                    "output_tokens",
                    "cache_write_tokens",
                    "cache_read_tokens"
                ]
                .map(|it| &ours[it]),
                ["date", "inputTokens", "outputTokens", "cacheCreationTokens", "cacheReadTokens"]
                    .map(|it| &theirs[it]),
            );
            let costs =
                [&ours["cost_usd"], &theirs["totalCost"]].map(|cost| cost.as_f64().unwrap());
            assert!((costs[0] - costs[1]).abs() < 1e-6, "{costs:?}");
        }
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn a_real_run_costs_what_claude_code_says() {
    let claude = Claude::new(
        sandbox().at_noon(),
        [together([say("Looking."), run("ls")]), say("All done.")],
    );
    let mut device = TcpClient::with_heartbeats(&claude.sandbox);
    let line =
        [&claude.command_line("default")[..], &["-p", "go", "--output-format", "json"]].concat();
    let result = Process::with_input(claude.sandbox.command(line[0]).args(&line[1..]), b"").reply();
    let heartbeat =
        device.until(|heartbeat| heartbeat["tokens_today"] == 40 && heartbeat["total"] == 0);
    assert_eq!(heartbeat["entries"].to_string().matches("Bash ls").count(), 1, "{heartbeat}");
    let today = claude.sandbox.aye_json(&["usage"])["today"].take();
    assert_eq!(today["output_tokens"], result["usage"]["output_tokens"]);
    assert!(
        (today["cost_usd"].as_f64().unwrap() - result["total_cost_usd"].as_f64().unwrap()).abs()
            < 1e-9
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_charts_days_and_models_and_shares_out_sessions() {
    let sandbox = isolated().at_noon();
    let browser = Browser::signed_in(&sandbox);
    browser.click("[href='#usage']");
    browser.wait_for_text("#usage .nothing", "Nothing was used");

    let models =
        [("claude-opus-5-6", "webshop"), ("claude-sonnet-5-6", "docs"), ("<img src=x>", "<b>lab")];
    // Today and on earlier days, so many thousand output tokens of each model.
    let days = [
        (0, [300, 200, 100]),
        (1, [150, 0, 0]),
        (2, [0, 400, 0]),
        (9, [100, 300, 0]),
        (30, [999, 0, 0]),
    ];
    let mut lines = String::new();
    for (ago, outputs) in days {
        let time = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * ago);
        for ((model, project), output) in models.into_iter().zip(outputs) {
            let message = json!({"id": format!("{ago}{model}"), "model": model, "usage": {"output_tokens": output * 1000}});
            let record = json!({"type": "assistant", "message": message, "timestamp": time, "sessionId": project, "cwd": project});
            lines += &format!("{record}\n");
        }
    }
    fs::create_dir_all(sandbox.projects()).unwrap();
    fs::write(sandbox.projects().join("a.jsonl"), lines).unwrap();
    sandbox.aye(&["usage"]);

    for (name, width, dark) in [("phone", 360, false), ("desk-dark", 1280, true)] {
        browser.resize(width, 900, dark);
        browser.click("[href='#queue']");
        browser.click("[href='#usage']");
        browser.wait_for("#usage .chart");
        browser.screenshot(&format!("{name}-usage-chart"));
        assert_eq!(browser.accessibility_faults(), [""; 0], "{name}");
        assert_eq!(
            browser.run("return document.documentElement.scrollWidth <= innerWidth", &[]),
            true
        );
    }
    assert_eq!(browser.texts(".totals dd"), ["$8.00 + unpriced", "$20.00 + unpriced"]);
    assert_eq!(browser.texts(".legend span"), models.map(|(model, _)| model));
    assert_eq!(browser.texts(".legend b"), ["$11.00", "$9.00", "unpriced"]);
    let boxes = "return [...document.querySelectorAll('.chart rect')].slice(-3)
        .map((it) => ['x', 'y', 'height'].map((name) => it.getAttribute(name)).join(' '))";
    assert_eq!(
        browser.run(boxes, &[]),
        json!(["29.14 25.00 75.00", "29.14 0.00 25.00", "29.14 0.00 0.00"])
    );

    browser.type_into("[name=days]", "7");
    browser.type_into("[name=measure]", "Output");
    browser.wait_for_text(".totals", "1.1M");
    assert_eq!(browser.texts(".shares b"), ["docs", "webshop", "<b>lab"]);
    assert_eq!(browser.texts(".shares svg + span"), ["52%", "39%", "9%"]);
    assert_eq!(browser.errors(), [""; 0]);
}
