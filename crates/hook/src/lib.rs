//! What `aye-hook` does. It runs for every tool call, so it starts no runtime, logger or database,
//! and every fault ends the same way: no output, which Claude Code reads as no opinion.
#![forbid(unsafe_code)]

mod daemon;
mod guard;
mod parking;
pub mod rules;
mod waiting;
pub mod wire;

use std::io::{self, Read, Write};
use std::time::Duration;

use aye_claude::{Environment, MAX_PAYLOAD, Payload};
use aye_core::{Answer, Ask, Origin, Seat, Signal, Wait};
use aye_rules::Policy;

pub use self::daemon::{Daemon, autostart, may_autostart, retry_until};
use self::guard::Prompt;
pub use self::parking::{own_variables, park};
pub use self::waiting::Delivery;

/// Most payloads fit, which spares them a growing buffer's extra reads.
const USUAL_PAYLOAD: usize = 8 * 1024;
/// Well within the installed timeout, since a hook that times out lets the tool run.
const LONGEST_WAIT: Duration =
    Duration::from_secs(aye_claude::settings::WAITING_TIMEOUT as u64 / 2);

/// Handles the event on standard input. The result is only for `?`: there is nobody to tell.
pub fn run() -> Option<()> {
    let payload = Payload::parse(&read_input()?)?;
    let environment = Environment::of_this_process();
    let origin = environment.origin(&payload);
    let daemon = Daemon::from_env().ok()?;
    let event = Event { daemon, environment, origin, payload };
    if event.payload.event() == "PermissionRequest" {
        return event.permission_request();
    }
    match event.payload.signal()? {
        Signal::Started => event.session_start(),
        proposed @ Signal::CallProposed { .. } => event.before_tool(proposed),
        signal => event.daemon.report(event.origin, vec![signal]),
    }
}

/// One run of the hook.
struct Event {
    daemon: Daemon,
    environment: Environment,
    origin: Origin,
    payload: Payload,
}

impl Event {
    fn session_start(self) -> Option<()> {
        let problem = self.places().and_then(|places| rules::warning(&Policy::load(&places)));
        let code = self.daemon.announce(self.origin);
        let code = code.map(|code| format!("aye: pairing code for this session: {code}"));
        let lines: Vec<String> = code.into_iter().chain(problem).collect();
        (!lines.is_empty()).then(|| print(&aye_claude::message_for_user(&lines.join("\n"))))?
    }

    fn permission_request(mut self) -> Option<()> {
        let prompt = self.prompt();
        let (answer, delivery) = self.ask(&prompt)?;
        print(&self.payload.permission_reply(&answer)?)?;
        delivery.confirm();
        Some(())
    }

    /// Puts a prompt to the devices. If the answer saves rules of aye's own, that is done here.
    fn ask(&self, prompt: &Prompt) -> Option<(Answer, Delivery)> {
        let (call, seat) = (self.payload.call(), self.origin.seat);
        let limit = self.headless_wait();
        let wait = match (seat, limit, &call.agent) {
            (Seat::Headless | Seat::Script, None, _) => Wait::Never,
            (Seat::Headless | Seat::Script, Some(_), _) => Wait::Limited,
            (Seat::Terminal, _, Some(_)) => Wait::HidingDialog,
            (Seat::Terminal, _, None) => Wait::BesideDialog,
        };
        let ask = Ask {
            call,
            card: prompt.card.clone(),
            wait,
            waited_ms: 0,
            limit_ms: None,
            earlier: None,
        };
        let limit = limit.or((wait == Wait::Never).then_some(LONGEST_WAIT));
        let (answer, delivery) = self.daemon.ask(self.origin.clone(), ask, limit)?;
        Some((self.save_always(prompt, answer), delivery))
    }

    /// How long a run without a terminal waits for a device.
    fn headless_wait(&self) -> Option<Duration> {
        let seconds: f64 = std::env::var("AYE_WAIT").ok()?.trim().parse().ok()?;
        let waits = |wait: &Duration| !wait.is_zero() && self.origin.seat == Seat::Headless;
        Some(Duration::try_from_secs_f64(seconds).ok().filter(waits)?.min(LONGEST_WAIT))
    }
}

fn read_input() -> Option<Vec<u8>> {
    let mut input = io::stdin().lock();
    let mut bytes = Vec::with_capacity(USUAL_PAYLOAD);
    input.by_ref().take(MAX_PAYLOAD as u64 + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() > MAX_PAYLOAD {
        // Leaving the rest unread would break Claude Code's pipe.
        let _ = io::copy(&mut input.take(16 * MAX_PAYLOAD as u64), &mut io::sink());
        return guard::oversized(&bytes).and(None);
    }
    Some(bytes)
}

fn print(line: &str) -> Option<()> {
    io::stdout().write_all(format!("{line}\n").as_bytes()).ok()
}
