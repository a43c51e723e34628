//! From a press on a simulated desk buddy to the hook's exit. There is no radio or wire in it, but
//! over Bluetooth the fake BlueZ and the bus daemon count against aye.

use std::fs::File;
use std::process::Stdio;
use std::time::Instant;

use aye_testkit::stick::{Advert, Bus, Stick, Usb};
use aye_testkit::{Sandbox, Session, bash};

use crate::measure::{Samples, at_most, memory};

/// Each must wait until the buddy takes approvals.
const RUNS: usize = 40;

pub fn run() {
    let (sandbox, stick) = (crate::sandbox(), Stick::default());
    let _usb = Usb::paired(&sandbox, &stick, "port");
    measure("USB", &sandbox, &stick);
    for mtu in [23, 185] {
        let (sandbox, stick) = (crate::sandbox(), Stick::default());
        let bus = Bus::start(&sandbox);
        let bluez = bus.start_bluez();
        bluez.pair(&sandbox, &stick, Advert { mtu, ..Advert::STOCK });
        measure(&format!("Bluetooth, MTU {mtu}"), &sandbox, &stick);
    }
}

fn measure(link: &str, sandbox: &Sandbox, stick: &Stick) {
    let session = Session::new(sandbox);
    let payload = sandbox.root().join("payload.json");
    let approve = |number| {
        let command = format!("make part{number}");
        let request = session.payload("PermissionRequest", &bash(&command));
        std::fs::write(&payload, request.to_string()).unwrap();
        let mut hook = session.hook_command();
        let hook =
            hook.stdin(File::open(&payload).unwrap()).stdout(Stdio::piped()).spawn().unwrap();
        stick.ready_prompt(|prompt| prompt.hint == command);
        let start = Instant::now();
        stick.press(true);
        let output = hook.wait_with_output().unwrap();
        let took = start.elapsed();
        assert!(String::from_utf8_lossy(&output.stdout).contains(r#""allow""#));
        took
    };
    let samples = Samples((0..RUNS).map(approve).collect());
    samples.print(&format!("button to hook exit: {link}"));
    at_most("milliseconds", samples.median(), 5.0);
    let daemon = sandbox.status().unwrap()["pid"].as_u64().unwrap() as u32;
    let sizes = [daemon, aye_testkit::children(daemon)[0]].map(|pid| memory(pid, "VmRSS"));
    println!("  the daemon: {:.1} MB; the link process: {:.1} MB", sizes[0], sizes[1]);
}
