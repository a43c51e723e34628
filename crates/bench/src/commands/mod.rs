//! Every command and route as a whole request, on a usual input and on ten times that.

mod cli;
mod routes;
mod world;

use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use self::world::World;
use crate::measure::Samples;

const SCALES: [usize; 2] = [1, 10];
/// A case runs at least `FEWEST_RUNS` times at each scale, and then until one of these is reached.
const BUDGET: Duration = Duration::from_millis(400);
const MOST_RUNS: usize = 30;
const FEWEST_RUNS: usize = 3;

/// Its name, and one timed run. Whatever prepares or undoes the request is not timed.
type Case = (String, Box<dyn Fn(&World) -> Duration>);

pub fn run() {
    aye_testkit::join_wifi(20, "02:00:00:00:00:01");
    let sandboxes = SCALES.map(|_| crate::sandbox());
    let worlds = [0, 1].map(|index| World::build(&sandboxes[index], SCALES[index]));
    let only = std::env::var("AYE_BENCH_ONLY").unwrap_or_default();
    let cases: Vec<Case> = routes::cases().into_iter().chain(cli::cases()).collect();
    println!("| {:<56} | Usual, ms | Ten times, ms | Ratio |\n|---|---|---|---|", "Request");
    let mut failed = Vec::new();
    for (name, time) in cases.iter().filter(|(name, _)| name.contains(&only)) {
        match panic::catch_unwind(AssertUnwindSafe(|| medians(&worlds, time))) {
            Ok([usual, large]) => {
                println!("| {name:<56} | {usual:>9.2} | {large:>13.2} | {:>5.1} |", large / usual)
            }
            Err(_) => failed.push(name),
        }
    }
    let help = sandboxes[0].aye(&["--help"]);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let is_timed =
        |command: &str| cases.iter().any(|(name, _)| name.split(' ').take(2).eq(["aye", command]));
    let untimed: Vec<&str> = commands.filter(|it| !it.is_empty() && !is_timed(it)).collect();
    println!("\nNot timed: {}", untimed.join(", "));
    assert!(failed.is_empty(), "these failed: {failed:?}");
}

/// The two scales take turns, so that both meet the same noise.
fn medians(worlds: &[World; 2], time: &dyn Fn(&World) -> Duration) -> [f64; 2] {
    let (mut samples, start) = ([Samples::default(), Samples::default()], Instant::now());
    for _ in (0..MOST_RUNS).take_while(|run| *run < FEWEST_RUNS || start.elapsed() < BUDGET) {
        worlds.iter().zip(&mut samples).for_each(|(world, samples)| samples.0.push(time(world)));
    }
    samples.map(|samples| samples.median())
}

fn case(name: &str, time: impl Fn(&World) -> Duration + 'static) -> Case {
    (name.to_owned(), Box::new(time))
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}
