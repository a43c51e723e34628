//! A database turns out to be damaged: at the start, in a write, or in a read.

use std::fs;
use std::time::Duration;

use aye_testkit::faults::{damage_first_page, damaged_copies};
use aye_testkit::{Http, Sandbox, Session, TcpClient, wait_until};
use serde_json::json;

use super::{approve, wait_for_warning};
use crate::sandbox;

const ROWS: usize = 300;

fn with_history() -> Sandbox {
    let sandbox = sandbox();
    // Pruning reads the oldest rows, and would meet the damage first.
    sandbox.write_config("[log]\nkeep_days = 0");
    sandbox.fill_log(ROWS as u32, Duration::ZERO);
    sandbox
}

fn damage(sandbox: &Sandbox, table: &str) -> usize {
    damage_first_page(&sandbox.data().join("aye.db"), table)
}

#[track_caller]
fn assert_told_and_kept(sandbox: &Sandbox) {
    let [copy] = &damaged_copies(sandbox)[..] else { panic!("{:?}", damaged_copies(sandbox)) };
    wait_for_warning(sandbox, &format!("is kept as {}", copy.display()));
    wait_until("the alert", || sandbox.status().unwrap()["alerts"][0]["kind"] == "damaged");
    assert!(fs::read(copy).unwrap().windows(512).any(|bytes| bytes == [0xa5; 512]));
}

#[test]
fn damage_at_the_start_costs_only_what_it_hit() {
    let sandbox = with_history();
    let pairing = sandbox.aye_json(&["pair", "api"]);
    sandbox.aye(&["stop"]);
    damage(&sandbox, "supervisor");
    let _daemon = sandbox.start_daemon();
    assert_told_and_kept(&sandbox);
    assert_eq!(
        (sandbox.log().len(), &sandbox.aye_json(&["devices"])[0]["id"]),
        (ROWS, &pairing["id"])
    );
}

#[test]
fn damage_that_a_write_meets_loses_neither_the_write_nor_a_device() {
    let sandbox = with_history();
    let mut daemon = sandbox.start_daemon();
    let pairing = sandbox.aye_json(&["pair", "tcp"]);
    let follower = sandbox.start_aye(&["log", "-f", "-n", "1"]);
    follower.wait_for_output("tail", 1);
    damage(&sandbox, "devices");
    sandbox.aye(&["pair", "api"]);
    assert_told_and_kept(&sandbox);
    daemon.kill();
    let _daemon = sandbox.start_daemon();
    approve(&Session::new(&sandbox), &mut TcpClient::paired_with(&pairing));
    follower.wait_for_output("make", 1);
    assert_eq!((sandbox.log().len(), &sandbox.status().unwrap()["devices"]), (ROWS + 1, &json!(2)));
}

#[test]
fn damage_that_a_command_meets_is_set_aside_with_or_without_a_daemon() {
    for daemon_runs in [false, true] {
        let sandbox = with_history();
        let daemon = daemon_runs.then(|| sandbox.start_daemon());
        let lost = damage(&sandbox, "log");
        let mut log = sandbox.start_aye(&["log", "-n", "0"]);
        assert_eq!((log.wait(), log.stdout().lines().count()), (Some(0), ROWS - lost));
        assert!(log.stderr().contains("is kept as"), "{}", log.stderr());
        assert_eq!(
            (damaged_copies(&sandbox).len(), sandbox.status().is_some()),
            (1, daemon.is_some())
        );
        approve(&Session::new(&sandbox), &mut TcpClient::paired(&sandbox));
        assert_eq!(sandbox.log().len(), ROWS - lost + 1);
    }
}

#[test]
fn damage_that_the_api_meets_is_set_aside() {
    let sandbox = with_history();
    let api = Http::paired(&sandbox);
    let lost = damage(&sandbox, "log");
    assert_eq!(api.get("/api/log?limit=1000").as_array().unwrap().len(), ROWS - lost);
    assert_told_and_kept(&sandbox);
}

#[test]
fn usage_is_counted_again_whoever_meets_the_damage() {
    for reader in ["the next daemon", "the daemon", "the CLI", "the API"] {
        let sandbox = sandbox().at_noon();
        let session = Session::new(&sandbox);
        let reply = |id| session.write_reply(id, &json!({"type": "text", "text": "Done."}));
        reply("m1");
        let api = Http::paired(&sandbox);
        let output = || api.get("/api/usage")["total"]["output_tokens"].clone();
        wait_until("the first count", || output() == 20);
        // This comes after the daemon's own read, which could keep the good page in its cache.
        wait_until("the status line", || sandbox.aye(&["statusline"]).contains("20 tokens"));
        if reader == "the next daemon" {
            sandbox.aye(&["stop"]);
        }
        damage_first_page(&sandbox.data().join("usage.db"), "totals");
        match reader {
            "the CLI" => assert_eq!(sandbox.aye_json(&["usage"])["total"]["output_tokens"], 20),
            "the API" => drop(output()),
            _ => {}
        }
        let api = Http::paired(&sandbox);
        reply("m2");
        wait_until(reader, || damaged_copies(&sandbox).len() == 1);
        wait_until(reader, || api.get("/api/usage")["total"]["output_tokens"] == 40);
        assert_told_and_kept(&sandbox);
    }
}
