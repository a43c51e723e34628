//! The real programs in a scratch home. Tests that need more than Rust are ignored by plain
//! `cargo test`, and run by `scripts/test`.
// Linux runs every test, so it alone can tell whether an import or a helper has no use.
#![cfg_attr(not(target_os = "linux"), allow(unused_imports, dead_code))]

mod api;
mod bad_input;
#[cfg(target_os = "linux")]
mod buddy;
mod ccbb_clients;
mod conformance;
mod daemon;
mod docs;
mod doctor;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod firmware;
mod first_steps;
mod hook;
mod install;
mod log;
mod main_job;
mod manuals;
mod page;
mod page_attention;
mod push;
mod real_cli;
#[cfg(target_os = "linux")]
mod remote;
mod robot;
mod rules;
mod rules_real_cli;
#[cfg(unix)]
mod saved_files;
#[cfg(unix)]
mod service;
mod statusline;
#[cfg(unix)]
mod supervisor;
mod system;
mod tcp;
#[cfg(target_os = "linux")]
mod upgrades;
mod usage;
mod watch;
#[cfg(windows)]
mod windows_paths;

use aye_testkit::Sandbox;
use serde_json::Value;

/// `AYE_UNDER_TEST` names an installed `aye` to test in place of the one that was just built.
fn sandbox() -> Sandbox {
    Sandbox::new(std::env::var_os("AYE_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_aye").into()))
}

/// A capture from the real CLI, such as "hooks/Stop.plain".
fn fixture(name: &str) -> Value {
    let path = format!("{}/../claude/fixtures/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}
