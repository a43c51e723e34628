//! Timing, and reporting against goals.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    /// In milliseconds.
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[(sorted.len() * percent / 100).min(sorted.len() - 1)].as_secs_f64() * 1000.0
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    pub fn print(&self, name: &str) {
        println!(
            "{name:<44} median {:>8.2} ms   p99 {:>8.2} ms   n={}",
            self.median(),
            self.percentile(99),
            self.0.len()
        );
    }
}

/// From starting `command` with `input` on standard input, to its exit. Its output must hold
/// `expected`, so that a fast failure cannot pass for a fast success.
pub fn time_process(command: &mut Command, input: &Path, expected: &str) -> Duration {
    command.stdin(File::open(input).unwrap()).stdout(Stdio::piped()).stderr(Stdio::null());
    let start = Instant::now();
    let output = command.output().unwrap();
    let took = start.elapsed();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains(expected), "{command:?} printed {printed:?}");
    took
}

/// Runs the contestants in turns of a few runs each, so that all meet the same background noise and
/// none is timed in another's wake.
pub fn race<const N: usize>(
    runs: usize,
    mut contestants: [&mut dyn FnMut() -> Duration; N],
) -> [Samples; N] {
    const TURN: usize = 10;
    let mut samples = [(); N].map(|()| Samples::default());
    for _ in 0..runs.div_ceil(TURN) {
        for (contestant, samples) in contestants.iter_mut().zip(&mut samples) {
            contestant();
            samples.0.extend((0..TURN).map(|_| contestant()));
        }
    }
    samples
}

pub fn at_least(what: &str, value: f64, goal: f64) {
    verdict(what, value, &format!("at least {goal}"), value >= goal);
}

pub fn at_most(what: &str, value: f64, goal: f64) {
    verdict(what, value, &format!("at most {goal}"), value <= goal);
}

fn verdict(what: &str, value: f64, goal: &str, met: bool) {
    println!("  {what}: {value:.3}; goal {goal}: {}", if met { "met" } else { "MISSED" });
}

/// A process's memory in MB: `field` is "VmRSS" for now, or "VmHWM" for its peak.
pub fn memory(pid: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

/// The processor time of all of a process's threads.
pub fn processor_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let counters = threads.flat_map(|thread| fs::read_to_string(thread?.path().join("schedstat")));
    Duration::from_nanos(
        counters.map(|line| line.split(' ').next().unwrap().parse::<u64>().unwrap()).sum(),
    )
}
