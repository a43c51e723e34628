//! What `aye-hook` does. It runs for every tool call, so it starts no runtime, logger or database,
//! and every fault ends the same way: no output, which Claude Code reads as no opinion.
#![forbid(unsafe_code)]

mod daemon;
mod parking;
mod waiting;
pub mod wire;

use std::io::{self, Read, Write};
use std::time::Duration;

use aye_claude::{Environment, MAX_PAYLOAD, Payload};
use aye_core::{Ask, Origin, Seat, Signal, Wait};

pub use self::daemon::{Daemon, retry_until};
pub use self::parking::{own_variables, park};
pub use self::waiting::Delivery;

/// Most payloads fit, which spares them a growing buffer's extra reads.
const USUAL_PAYLOAD: usize = 8 * 1024;

/// Handles the event on standard input. The result is only for `?`: there is nobody to tell.
pub fn run() -> Option<()> {
    let payload = Payload::parse(&read_input()?)?;
    let environment = Environment::of_this_process();
    let origin = environment.origin(&payload);
    let daemon = Daemon::from_env().ok()?;
    if payload.event() == "PermissionRequest" {
        return permission_request(&daemon, origin, &payload);
    }
    match payload.signal()? {
        Signal::Started => {
            let code = daemon.announce(origin)?;
            let message = format!("aye: pairing code for this session: {code}");
            print(&aye_claude::message_for_user(&message))
        }
        signal => daemon.report(origin, vec![signal]),
    }
}

fn permission_request(daemon: &Daemon, origin: Origin, payload: &Payload) -> Option<()> {
    let call = payload.call();
    let limit = headless_wait().filter(|_| origin.seat == Seat::Headless);
    let wait = match (origin.seat, limit, &call.agent) {
        (Seat::Headless | Seat::Script, None, _) => Wait::Never,
        (Seat::Headless | Seat::Script, Some(_), _) => Wait::Limited,
        (Seat::Terminal, _, Some(_)) => Wait::HidingDialog,
        (Seat::Terminal, _, None) => Wait::BesideDialog,
    };
    let ask = Ask { call, card: payload.card(), wait, waited_ms: 0, earlier: None };
    let (answer, delivery) = daemon.ask(origin, ask, limit)?;
    print(&payload.permission_reply(&answer)?)?;
    delivery.confirm();
    Some(())
}

/// How long a run without a terminal waits for a device.
fn headless_wait() -> Option<Duration> {
    let seconds: f64 = std::env::var("AYE_WAIT").ok()?.trim().parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok().filter(|wait| !wait.is_zero())
}

fn read_input() -> Option<Vec<u8>> {
    let mut input = io::stdin().lock();
    let mut bytes = Vec::with_capacity(USUAL_PAYLOAD);
    input.by_ref().take(MAX_PAYLOAD as u64 + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() > MAX_PAYLOAD {
        // Leaving the rest unread would break Claude Code's pipe.
        let _ = io::copy(&mut input.take(16 * MAX_PAYLOAD as u64), &mut io::sink());
        return None;
    }
    Some(bytes)
}

fn print(line: &str) -> Option<()> {
    io::stdout().write_all(format!("{line}\n").as_bytes()).ok()
}
