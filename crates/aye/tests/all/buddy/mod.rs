//! Desk buddies, simulated: no radio or board takes part.

mod bluetooth;
mod commands;
mod push;
mod screen;
mod serial;

use aye_testkit::stick::{Stick, Usb};
use aye_testkit::{Sandbox, Session, bash, wait_for};
use serde_json::Value;

use crate::sandbox;

/// A stick that is paired over USB as "desk". The daemon started by itself.
fn on_usb() -> (Sandbox, Stick, Usb) {
    let (sandbox, stick) = (sandbox(), Stick::default());
    let usb = Usb::paired(&sandbox, &stick, "desk");
    (sandbox, stick, usb)
}

/// Waits until every device is connected, or none is.
#[track_caller]
pub fn wait_for_connected(sandbox: &Sandbox, connected: bool) {
    let all = sandbox.aye_json(&["devices"]).as_array().unwrap().len();
    sandbox.wait_for_status("connected", if connected { all } else { 0 });
}

#[track_caller]
fn wait_for_problem(sandbox: &Sandbox, problem: &str) {
    wait_for(problem, || {
        sandbox.status().filter(|it| it["problems"].to_string().contains(problem))
    });
}

fn status(sandbox: &Sandbox) -> Value {
    sandbox.aye_json(&["buddy", "status"])[0].take()
}

/// Raises a prompt, and approves it on the stick.
#[track_caller]
fn approves(sandbox: &Sandbox, stick: &Stick, command: &str) {
    let session = Session::new(sandbox);
    let mut hook = session.ask(&bash(command));
    stick.ready_prompt(|prompt| prompt.hint == command);
    stick.press(true);
    assert_eq!(hook.decision()["behavior"], "allow");
}
