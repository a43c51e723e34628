//! The page in headless Chromium, on loopback.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use aye_testkit::{Browser, Http, Session, bash};
use serde_json::json;

use crate::measure::{Samples, at_most};

const RUNS: usize = 30;
const ROWS: u32 = 100_000;

/// Notes, on the system's clock, when a new card's frame has been drawn and when a tap lands.
const STOPWATCH: &str = "const now = () => performance.timeOrigin + performance.now();
    window.nextPaint = () => window.painted = new Promise((resolve) => {
        const observer = new MutationObserver(() => {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(now())));
        });
        observer.observe(document.querySelector('[data-list=queue]'), {childList: true});
    });
    addEventListener('pointerup', () => window.tapped = now(), true)";

pub fn run() {
    let sandbox = crate::sandbox();
    sandbox.fill_log(ROWS, Duration::ZERO);
    let browser = Browser::signed_in(&sandbox);
    let sizes = browser.run(
        "return performance.getEntries().map((it) => it.transferSize ?? 0).reduce((a, b) => a + b)",
        &[],
    );
    at_most("first load, in kB with headers", sizes.as_f64().unwrap() / 1000.0, 60.0);

    browser.run(STOPWATCH, &[]);
    let session = Session::new(&sandbox);
    let large = json!({"tool_name": "Write", "tool_input": {"file_path": "notes.md", "content": "a line of some text\n".repeat(1000)}});
    for (name, call) in
        [("a command", bash("npm test -- --coverage")), ("a 1,000-line Write", large)]
    {
        let [painted, tapped] = answer_cards(&browser, &session, &call);
        painted.print(&format!("{name}: hook's start to painted card"));
        at_most("median, in ms", painted.median(), 50.0);
        tapped.print(&format!("{name}: tap to hook's exit"));
        at_most("median, in ms", tapped.median(), 50.0);
    }
    search(&Http::paired(&sandbox));
}

fn answer_cards(browser: &Browser, session: &Session, call: &serde_json::Value) -> [Samples; 2] {
    let clock = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    let noted = |name: &str| {
        Duration::from_secs_f64(
            browser.run(&format!("return {name}"), &[]).as_f64().unwrap() / 1000.0,
        )
    };
    let path = session.transcript().ancestors().nth(3).unwrap().join("payload.json");
    std::fs::write(&path, session.payload("PermissionRequest", call).to_string()).unwrap();
    let (mut painted, mut tapped) = (Samples::default(), Samples::default());
    for _ in 0..RUNS {
        browser.run("nextPaint()", &[]);
        let mut hook = session.hook_command();
        hook.stdin(std::fs::File::open(&path).unwrap());
        let start = clock();
        let exit = std::thread::spawn(move || (hook.output().unwrap(), clock()));
        // Asking the browser meanwhile would slow it down.
        std::thread::sleep(Duration::from_millis(300));
        painted.0.push(noted("painted") - start);
        browser.click("[data-decision=allow]");
        let (output, exited) = exit.join().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("allow"));
        tapped.0.push(exited.saturating_sub(noted("tapped")));
        browser.wait_until_gone(".card");
    }
    [painted, tapped]
}

fn search(http: &Http) {
    for (name, query) in [
        ("a common word", "q=clippy"),
        ("a word in no row", "q=terraform"),
        ("a rare verdict", "verdict=deny"),
    ] {
        let time = |_| {
            let start = Instant::now();
            http.get(&format!("/page/history?{query}"));
            start.elapsed()
        };
        let samples = Samples((0..RUNS).map(time).collect());
        samples.print(&format!("searching 100,000 rows for {name}"));
        at_most("median, in ms", samples.median(), 50.0);
    }
}
