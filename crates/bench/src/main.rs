//! Whole processes, aye's and its peers' in one run. Start it with `scripts/bench`.

mod approval;
#[cfg(target_os = "linux")]
mod buddy;
mod ccbb;
#[cfg(target_os = "linux")]
mod commands;
mod idle;
mod load;
mod measure;
mod page;
mod push;
mod robot;
mod rules;
#[cfg(target_os = "linux")]
mod soak;
mod terminal;
mod triage;
mod usage;

use std::process::ExitCode;

use aye_testkit::Sandbox;

const BENCHMARKS: &[(&str, fn())] = &[
    ("approval", approval::run),
    ("rules", rules::run),
    ("terminal", terminal::run),
    ("page", page::run),
    ("push", push::run),
    ("triage", triage::run),
    #[cfg(target_os = "linux")]
    ("buddy", buddy::run),
    ("robot", robot::run),
    ("idle", idle::run),
    ("load", load::run),
    ("usage", usage::run),
    ("following", usage::follow),
    #[cfg(target_os = "linux")]
    ("commands", commands::run),
    #[cfg(target_os = "linux")]
    ("soak", soak::run),
];

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names: Vec<&str> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no benchmark called {unknown}; there are: {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    for (name, run) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("\n## {name}");
            aye_testkit::isolate_network();
            run();
        }
    }
    ExitCode::SUCCESS
}

/// A scratch home for the `aye` that was built beside this program.
fn sandbox() -> Sandbox {
    Sandbox::new(std::env::current_exe().unwrap().with_file_name("aye"))
}
