//! From "Yes" in the real CLI's terminal to the device clearing, while the command still runs.

use std::time::Instant;

use aye_testkit::api::{self, say};
use aye_testkit::{Claude, TcpClient};

use crate::measure::{Samples, at_most};

const RUNS: usize = 12;

pub fn run() {
    let script = (0..RUNS)
        .map(|round| api::run(&format!("touch file{round}; sleep 0.5")))
        .chain([say("Done.")]);
    let claude = Claude::new(crate::sandbox(), script);
    let mut device = TcpClient::paired(&claude.sandbox);
    let terminal = claude.start("default");
    let mut samples = Samples::default();
    for _ in 0..RUNS {
        device.expect("request");
        terminal.answer("Do you want to", &[]);
        let start = Instant::now();
        terminal.press(&["1"]);
        device.expect("done");
        samples.0.push(start.elapsed());
    }
    samples.print("key to cleared device");
    at_most("the slowest, in ms", samples.percentile(100), 200.0);
}
