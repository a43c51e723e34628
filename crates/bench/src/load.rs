//! 200 sessions, 50 devices and 1,000 open prompts.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use aye_testkit::{Sandbox, Session, TcpClient, bash};
use serde_json::json;

use crate::measure::{Samples, at_most, memory};

const SESSIONS: usize = 200;
const DEVICES: usize = 50;
const OPEN_PROMPTS: usize = 1000;
const RUNS: usize = 500;

pub fn run() {
    let sandbox = crate::sandbox();
    let daemon = sandbox.start_daemon();
    let sessions: Vec<Session> = (0..SESSIONS).map(|_| Session::new(&sandbox)).collect();
    let (probed, others) = sessions.split_first().unwrap();
    // A device shows one prompt at a time, so the one that is timed follows a session with none.
    let mut probe =
        TcpClient::paired_with(&sandbox.aye_json(&["pair", "tcp", "--session", &probed.id]));
    for _ in 1..DEVICES {
        let mut device = TcpClient::paired(&sandbox);
        device.0.get_ref().set_read_timeout(None).unwrap();
        std::thread::spawn(move || while device.receive().is_some() {});
    }
    let waiting: Vec<_> = others
        .iter()
        .cycle()
        .take(OPEN_PROMPTS)
        .enumerate()
        .map(|(number, session)| {
            session.send("UserPromptSubmit", &json!({"prompt": "carry on with the task"}));
            session.set_status("waiting");
            start_hook(&sandbox, session, &format!("target{number}")).1
        })
        .collect();
    sandbox.wait_for_status("prompts", OPEN_PROMPTS);

    let samples = time_to_device(&sandbox, probed, &mut probe);
    samples.print("hook's start to device");
    at_most("p99, in ms", samples.percentile(99), 10.0);
    at_most("peak memory, in MB", memory(daemon.id(), "VmHWM"), 64.0);
    assert_eq!(sandbox.status().unwrap()["prompts"], OPEN_PROMPTS);
    for mut hook in waiting {
        hook.kill().unwrap();
        hook.wait().unwrap();
    }
}

/// From a real hook's start until `probe`, which follows only `session`, has the prompt.
pub fn time_to_device(sandbox: &Sandbox, session: &Session, probe: &mut TcpClient) -> Samples {
    let time = |_| {
        // Spread over several seconds, so that the daemon's periodic work is met too.
        std::thread::sleep(Duration::from_millis(7));
        let (start, mut hook) = start_hook(sandbox, session, "probe");
        let request = probe.expect("request");
        let took = start.elapsed();
        probe.decide(&request, json!({"behavior": "allow"}));
        hook.wait().unwrap();
        took
    };
    Samples((0..RUNS).map(time).collect())
}

fn start_hook(sandbox: &Sandbox, session: &Session, name: &str) -> (Instant, Child) {
    let path = sandbox.root().join(name);
    let payload = session.payload("PermissionRequest", &bash(&format!("make {name}")));
    std::fs::write(&path, payload.to_string()).unwrap();
    let mut command = session.hook_command();
    command.stdin(std::fs::File::open(path).unwrap()).stdout(Stdio::null());
    (Instant::now(), command.spawn().unwrap())
}
