//! What the daemon costs while nothing happens.

use std::time::Duration;

use aye_testkit::{Session, TcpClient, bash};
use serde_json::json;

use crate::approval::approve_all;
use crate::ccbb::Ccbb;
use crate::measure::{at_most, memory, processor_time, time_process};

/// One whole round of the daemon's slowest chore.
const WATCHED_FOR: Duration = Duration::from_secs(60);

pub fn run() {
    let ccbb = Ccbb::start();
    let counts = [1, 200];
    let sandboxes = counts.map(|_| crate::sandbox());
    let daemons = sandboxes.each_ref().map(|sandbox| sandbox.start_daemon());
    let (mut sessions, mut parked) = (Vec::new(), Vec::new());
    for (sandbox, count) in sandboxes.iter().zip(counts) {
        approve_all(TcpClient::paired(sandbox));
        for _ in 0..count {
            let session = Session::new(sandbox);
            session.set_status("idle");
            session.send("SessionStart", &json!({}));
            parked.push(session.park("SessionStart"));
            // One in ten is supervised, and waits for the user after an interrupt.
            if count > 1 && sessions.len() % 10 == 0 {
                session.send("Interrupt", &json!({}));
                sandbox.aye(&["supervise", &session.id, "--goal", "idle"]);
            }
            sessions.push(session);
        }
    }
    approve_all(ccbb.device(&sessions[0].id));
    std::thread::sleep(Duration::from_secs(2));
    let before = daemons.each_ref().map(|daemon| processor_time(daemon.id()));
    std::thread::sleep(WATCHED_FOR);

    let peer = memory(ccbb.daemon.id(), "VmRSS");
    println!("ccbb, 1 session: {peer:.1} MB");
    for ((daemon, before), count) in daemons.iter().zip(before).zip(counts) {
        let ours = memory(daemon.id(), "VmRSS");
        let [private, peak] = ["RssAnon", "VmHWM"].map(|field| memory(daemon.id(), field));
        println!(
            "aye, {count} sessions: {ours:.1} MB, of which {private:.1} MB are its own data; peak {peak:.1} MB"
        );
        at_most("share of ccbb's memory", ours / peer, 0.5);
        at_most(
            "percent of a core",
            100.0 * (processor_time(daemon.id()) - before).div_duration_f64(WATCHED_FOR),
            0.1,
        );
    }
    // What an idle daemon has given back, the next prompt pays for.
    let payload = sandboxes[0].root().join("payload.json");
    std::fs::write(&payload, sessions[0].payload("PermissionRequest", &bash("make")).to_string())
        .unwrap();
    for (name, mut command) in [
        ("cat", sandboxes[0].command("/bin/cat")),
        ("aye", sessions[0].hook_command()),
        ("ccbb", ccbb.hook()),
    ] {
        let mut approve = || time_process(&mut command, &payload, "").as_secs_f64() * 1000.0;
        println!(
            "{name}: the first approval after idling {:.1} ms, the next {:.1} ms",
            approve(),
            approve()
        );
    }
}
