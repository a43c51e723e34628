//! A real ntfy server on loopback.

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use aye_testkit::{NtfyServer, Session, bash, press_ntfy_button};
use serde_json::Value;

use crate::measure::{Samples, at_most};

/// Within what aye sends to ntfy in one burst.
const RUNS: usize = 20;

pub fn run() {
    let sandbox = crate::sandbox();
    let server = NtfyServer::start(&sandbox, &[]);
    let topic = sandbox.aye_json(&["pair", "ntfy", "--server", &server.http.url])["topic"].take();
    sandbox.aye(&["away"]);
    let stream =
        server.http.try_raw("GET", &format!("/{}/json", topic.as_str().unwrap()), "").unwrap();
    let lines = BufReader::new(stream.into_body().into_reader()).lines();
    let mut prompts = lines
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap())
        .filter(|it| it["actions"].is_array());
    let session = Session::new(&sandbox);
    let path = sandbox.root().join("payload.json");
    std::fs::write(&path, session.payload("PermissionRequest", &bash("npm test")).to_string())
        .unwrap();
    let (mut published, mut answered) = (Samples::default(), Samples::default());
    for _ in 0..RUNS {
        std::thread::sleep(Duration::from_millis(100));
        let mut command = session.hook_command();
        command.stdin(std::fs::File::open(&path).unwrap()).stdout(std::process::Stdio::piped());
        let start = Instant::now();
        let hook = command.spawn().unwrap();
        let message = prompts.next().unwrap();
        published.0.push(start.elapsed());
        std::thread::sleep(Duration::from_millis(100));
        let start = Instant::now();
        press_ntfy_button(&message, "Allow");
        assert!(
            String::from_utf8_lossy(&hook.wait_with_output().unwrap().stdout).contains("allow")
        );
        answered.0.push(start.elapsed());
    }
    for (name, samples) in
        [("hook's start to subscriber", published), ("button to hook's exit", answered)]
    {
        samples.print(name);
        at_most("median, in ms", samples.median(), 20.0);
    }
}
