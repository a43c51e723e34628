//! The real programs in a scratch home. Tests that need more than Rust are ignored by plain
//! `cargo test`, and run by `scripts/test`.

mod api;
mod bad_input;
#[cfg(target_os = "linux")]
mod buddy;
mod ccbb_clients;
mod conformance;
mod daemon;
mod doctor;
mod hook;
mod install;
mod log;
mod page;
mod page_attention;
mod push;
mod real_cli;
#[cfg(target_os = "linux")]
mod remote;
mod rules;
mod rules_real_cli;
#[cfg(unix)]
mod service;
mod statusline;
#[cfg(unix)]
mod supervisor;
mod tcp;
mod usage;
mod watch;

use aye_testkit::Sandbox;
use serde_json::Value;

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_aye"))
}

/// A capture from the real CLI, such as "hooks/Stop.plain".
fn fixture(name: &str) -> Value {
    let path = format!("{}/../claude/fixtures/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}
