//! `aye usage` beside ccusage, and what following transcripts costs the daemon.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use aye_testkit::history::{self, Shape};
use aye_testkit::{Sandbox, Session, TcpClient, bash, tool, wait_until};
use serde_json::json;

use crate::approval::approve_all;
use crate::measure::{Samples, at_least, at_most, memory, processor_time, race, time_process};

const MB: usize = 1_000_000;
const NO_INPUT: &str = "/dev/null";

/// Returns the history's output tokens.
fn generate(sandbox: &Sandbox, shape: Shape) -> u64 {
    let truth = history::write(&sandbox.projects(), shape);
    // Otherwise the contestants share the machine with the writing out of these files.
    Command::new("sync").status().unwrap();
    truth.values().map(|counts| counts[1]).sum()
}

pub fn run() {
    let typical = |size| Shape::typical(size as u64, size * MB);
    let mut per_mb = Vec::new();
    for (name, shape) in [
        ("10 MB", typical(10)),
        ("100 MB", typical(100)),
        ("1 GB", typical(1000)),
        (
            "1 GB of long sessions and outputs",
            Shape { session_bytes: 20 * MB, output_bytes: 6000, ..typical(1000) },
        ),
    ] {
        let sandbox = crate::sandbox();
        let output = generate(&sandbox, shape);
        let commands = || {
            let (mut aye, mut ccusage) =
                (sandbox.command(sandbox.program("aye")), sandbox.command(tool("ccusage")));
            aye.args(["usage", "--json"]);
            ccusage.args(["claude", "daily", "--json", "--offline"]);
            [aye, ccusage]
        };
        let time = |which: usize| {
            time_process(&mut commands()[which], Path::new(NO_INPUT), &format!("{output},"))
        };
        let forget = || drop(fs::remove_dir_all(sandbox.data()));
        let mut first = || {
            forget();
            time(0)
        };
        let [first, later, peer] = race(10, [&mut first, &mut || time(0), &mut || time(1)]);
        forget();
        let [ours, theirs] = commands().map(|command| peak_memory(&sandbox, &command));
        first.print(&format!("{name}: aye, first"));
        later.print(&format!("{name}: aye, later"));
        peer.print(&format!("{name}: ccusage"));
        println!("  peak memory: aye {ours:.0} MB, ccusage {theirs:.0} MB");
        if shape.bytes >= 1000 * MB {
            at_least("times as fast, first", peer.median() / first.median(), 5.0);
            at_least("times as fast, later", peer.median() / later.median(), 50.0);
            at_most("MB", ours, 64.0);
        }
        per_mb.push(first.median() / (shape.bytes / MB) as f64);
    }
    at_most("time a byte at 1 GB, over that at 100 MB", per_mb[2] / per_mb[1], 1.0);
}

fn peak_memory(sandbox: &Sandbox, command: &Command) -> f64 {
    let mut timed = sandbox.command("time");
    let output = timed
        .args(["-f", "%M"])
        .arg(command.get_program())
        .args(command.get_args())
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stderr).trim().parse::<f64>().unwrap() / 1024.0
}

pub fn follow() {
    let sandbox = crate::sandbox();
    let output = generate(&sandbox, Shape::typical(5, 1000 * MB));
    let session = Session::new(&sandbox);
    let payload = sandbox.root().join("payload.json");
    fs::write(&payload, session.payload("PermissionRequest", &bash("touch made")).to_string())
        .unwrap();

    let daemon = sandbox.start_daemon();
    approve_all(TcpClient::paired(&sandbox));
    let mut device = TcpClient::with_heartbeats(&sandbox);
    let scan =
        std::thread::spawn(move || drop(device.until(|heartbeat| heartbeat["tokens"] == output)));
    let mut approvals = Samples::default();
    while !scan.is_finished() {
        approvals.0.push(time_process(&mut session.hook_command(), &payload, "allow"));
    }
    scan.join().unwrap();
    approvals.print("an approval during the first scan of 1 GB");

    let mut device = TcpClient::with_heartbeats(&sandbox);
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    let (mut replies, mut tokens) = (Samples::default(), Samples::default());
    for round in 1..=20 {
        // Long enough for the daemon to stop watching the session closely.
        std::thread::sleep(Duration::from_millis(400 + 17 * round));
        let (text, start) = (format!("Reply {round}."), Instant::now());
        session.write_reply(&text, &json!({"type": "text", "text": text}));
        let heartbeat = device.until(|heartbeat| heartbeat["entries"].to_string().contains(&text));
        replies.0.push(start.elapsed());
        if heartbeat["tokens"] != output + 20 * round {
            device.until(|heartbeat| heartbeat["tokens"] == output + 20 * round);
        }
        tokens.0.push(start.elapsed());
    }
    replies.print("transcript to device: the reply");
    tokens.print("transcript to device: its tokens too");
    at_most("the slowest reply, in ms", replies.percentile(100), 200.0);

    let mut line = sandbox.command(sandbox.program("aye"));
    line.arg("statusline");
    let [line] = race(500, [&mut || time_process(&mut line, Path::new(NO_INPUT), "today")]);
    line.print("aye statusline");
    at_most("ms", line.median(), 5.0);

    session.send("Stop", &json!({}));
    wait_until("the turn to end", || device.receive().unwrap()["running"] == 0);
    let (before, idle) = (processor_time(daemon.id()), Duration::from_secs(30));
    std::thread::sleep(idle);
    at_most("idle afterwards, MB", memory(daemon.id(), "VmRSS"), 11.0);
    at_most(
        "idle afterwards, percent of a core",
        100.0 * (processor_time(daemon.id()) - before).div_duration_f64(idle),
        0.1,
    );
}
