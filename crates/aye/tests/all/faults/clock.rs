//! The daemon's clock jumps.

use std::time::Duration;

use aye_testkit::faults::FakeClock;
use aye_testkit::telegram::Telegram;
use aye_testkit::{Http, Session, TcpClient, bash, wait_until};
use serde_json::json;

use super::approve;
use crate::sandbox;

const YEAR: i64 = 365 * 24;

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_was_wrong_by_years_costs_the_log_no_row() {
    let sandbox = sandbox();
    sandbox.fill_log(10, Duration::from_hours(24 * 80));
    let clock = FakeClock::new(&sandbox);
    for hours in [0, 5 * YEAR, 0, -YEAR, -YEAR, 0, 0] {
        clock.set(hours);
        let _daemon = clock.start_daemon(&sandbox);
        approve(&Session::new(&sandbox), &mut TcpClient::paired(&sandbox));
        sandbox.aye(&["stop"]);
    }
    let log = sandbox.log();
    let year = |row: usize| log[row]["time"].as_str().unwrap()[..4].parse::<u32>().unwrap();
    assert!(log.len() == 17 && year(11) >= year(10) + 4, "{log:#?}");
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_is_set_back_delays_no_push_and_lengthens_no_link() {
    let sandbox = sandbox();
    sandbox.write_config("[push]\ndelay = 2");
    let (clock, telegram) = (FakeClock::new(&sandbox), Telegram::start());
    let _daemon = clock.start_daemon(&sandbox);
    telegram.pair(&sandbox);
    let (api, session) = (Http::paired(&sandbox), Session::new(&sandbox));
    let link = sandbox.aye_json(&["pair", "web"])["url"].as_str().unwrap().to_owned();
    let mut first = session.ask(&bash("make first"));
    telegram.wait_for("make first");
    let _second = session.ask(&bash("make second"));
    sandbox.wait_for_status("prompts", 2);

    clock.set(-YEAR);
    telegram.wait_for("make second");
    let code = link.rsplit(['#', '=']).next().unwrap();
    assert_eq!(Http::new(&api.url).post("/api/sign-in", json!({"code": code})).0, 401);
    TcpClient::paired(&sandbox).allow_next();
    assert_eq!(first.decision()["behavior"], "allow");
    wait_until("the row", || sandbox.log().len() == 1);
    assert!(sandbox.log()[0]["waited_ms"].as_u64().is_some_and(|ms| (2000..600_000).contains(&ms)));
}
