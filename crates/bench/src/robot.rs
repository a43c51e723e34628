//! What a simulated robot costs: idle, and while its camera is searched for faces. It is on
//! loopback, and runs on the same cores as the daemon.

use std::time::{Duration, Instant};

use aye_testkit::robot::{Build, Robot};
use aye_testkit::{Http, Sandbox, Session, TcpClient, bash};
use serde_json::json;

use crate::approval::approve_all;
use crate::measure::{Samples, at_least, at_most, memory, processor_time, time_process};

const WATCHED_FOR: Duration = Duration::from_secs(15);
const APPROVALS: usize = 300;
const IN_A_TURN: usize = 10;
/// Tracking may not add more than the noise between two runs.
const NOISE: f64 = 1.15;

pub fn run() {
    let sandbox = crate::sandbox();
    let daemon = sandbox.start_daemon();
    let (paired, api) = (Robot::paired(&sandbox, Build::Dialog), Http::paired(&sandbox));
    let robot = &paired.robot;
    // `step` is called with the seconds that have passed.
    let watch = |name: &str, counter: &str, step: &dyn Fn(f64)| {
        std::thread::sleep(Duration::from_secs(1));
        let count = || api.get("/status")["devices"][0]["counters"][counter].as_f64().unwrap();
        let (counted, spent, start) = (count(), processor_time(daemon.id()), Instant::now());
        while start.elapsed() < WATCHED_FOR {
            step(start.elapsed().as_secs_f64());
            std::thread::sleep(Duration::from_millis(50));
        }
        let (spent, took) = (processor_time(daemon.id()) - spent, start.elapsed());
        let rate = (count() - counted) / took.as_secs_f64();
        println!("{name}: {rate:.1} {counter} a second, {:.1} MB", memory(daemon.id(), "VmRSS"));
        (rate, 100.0 * spent.div_duration_f64(took))
    };
    at_most("percent of a core", watch("an idle robot", "messages", &|_| ()).1, 0.5);

    api.post("/api/tracking", json!({"enabled": true}));
    let walk = |seconds: f64| robot.state().face = Some((250.0 * (seconds * 0.7).sin(), 300.0));
    let leave = |_| robot.state().face = None;
    for (name, step) in [("a moving face", &walk as &dyn Fn(f64)), ("nobody there", &leave)] {
        let (rate, percent) = watch(name, "framesSearched", step);
        at_least("frames a second, rounded", rate.round(), 15.0);
        at_most("percent of a core", percent, 30.0);
    }
    approvals(&sandbox, &api);
}

/// With nobody there, which is when a search takes longest.
fn approvals(sandbox: &Sandbox, api: &Http) {
    let session = Session::new(sandbox);
    let payload = sandbox.root().join("payload.json");
    std::fs::write(&payload, session.payload("PermissionRequest", &bash("make")).to_string())
        .unwrap();
    approve_all(TcpClient::paired(sandbox));
    let mut samples = [Samples::default(), Samples::default()];
    for round in 0..APPROVALS / IN_A_TURN {
        let tracking = round % 2;
        api.post("/api/tracking", json!({"enabled": tracking == 1}));
        std::thread::sleep(Duration::from_millis(300));
        for _ in 0..IN_A_TURN {
            // Longer than a frame, and out of step with it.
            std::thread::sleep(Duration::from_millis(83));
            samples[tracking].0.push(time_process(&mut session.hook_command(), &payload, "allow"));
        }
    }
    samples[0].print("an approval by TCP, camera off");
    samples[1].print("an approval by TCP, while tracking");
    at_most("times as long", samples[1].median() / samples[0].median(), NOISE);
}
