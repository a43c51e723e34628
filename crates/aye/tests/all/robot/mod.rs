//! StackChan robots, simulated.

mod bad_input;
mod camera;
mod console;
mod mcp;
mod mood;
mod pairing;
mod prompts;
mod routes;

use aye_testkit::robot::{Build, Paired, Robot};
use aye_testkit::{Http, Sandbox, wait_for};
use serde_json::Value;

/// A robot with stock firmware, and a script with a token.
fn desk(sandbox: &Sandbox) -> (Paired, Http) {
    let paired = Robot::paired(sandbox, Build::Stock);
    paired.robot.wait_until("a mood", |it| !it.sent("setRgb").is_empty());
    (paired, Http::paired(sandbox))
}

/// Waits until `/status` has something at `pointer` that is `wanted`.
#[track_caller]
fn reported(api: &Http, pointer: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    wait_for(pointer, || api.get("/status").pointer(pointer).filter(|it| wanted(it)).cloned())
}
