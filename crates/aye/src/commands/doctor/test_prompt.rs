//! A prompt through the installed hook, its socket and the broker to the devices, and its answer back.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use aye_claude::Rehearsal;
use aye_core::Entry;
use aye_hook::{Daemon, retry_until};
use aye_os::Home;
use aye_store::{Filter, Store};

use super::findings::Findings;

const CHECK: &str = "prompt";
/// Beyond its wait, a hook that is still running is hung.
const HOOK_PATIENCE: Duration = Duration::from_secs(20);
const LOG_PATIENCE: Duration = Duration::from_secs(5);
const LOG_POLL: Duration = Duration::from_millis(20);

pub fn send(daemon: &Daemon, hook: &str, seconds: u64, findings: &mut Findings) -> io::Result<()> {
    // Another machine's log cannot be read. There, the sign of a daemon is that the hook stays.
    let seconds = if daemon.is_forwarded() { seconds.max(2) } else { seconds };
    if seconds > 0 {
        findings.progress(format!(
            "Answer the card named AyeTest on a device, within {seconds} s..."
        ))?;
    }
    let rehearsal = Rehearsal { session: format!("doctor-{}", aye_hub::random_hex(6)) };
    let (wait, started) = (Duration::from_secs(seconds), Instant::now());
    let output = run(rehearsal.hook(hook, seconds), rehearsal.prompt(), wait + HOOK_PATIENCE);
    let stayed = started.elapsed() >= wait;
    let output = match output {
        Ok(output) if output.status.success() => output,
        failed => {
            let why = failed.map_or_else(
                |error| error.to_string(),
                |it| format!("{} {}", it.status, String::from_utf8_lossy(&it.stderr)),
            );
            return findings.fault(CHECK, format!("{hook} failed: {why}"), "install aye again");
        }
    };
    let entry =
        (!daemon.is_forwarded()).then(|| logged(&daemon.home, &rehearsal.session)).flatten();
    // If this fails, the session only stays on the devices' lists for longer.
    let _ = run(rehearsal.hook(hook, 0), rehearsal.end(), HOOK_PATIENCE);

    let arrived = if daemon.is_forwarded() { stayed } else { entry.is_some() };
    match Rehearsal::verdict(&output.stdout) {
        Some(verdict) if arrived || daemon.is_forwarded() => {
            let by = entry.as_ref().map_or("a device", |entry| entry.outcome.by.name());
            findings.ok(CHECK, format!("{by} answered \"{}\", and the hook passed that on", verdict.name()))
        }
        _ if !arrived => findings.fault(
            CHECK,
            "the test prompt did not get from the hook to the daemon and its log",
            "run `aye install` and `aye stop`; if that is no help, see what `aye daemon -v` says",
        ),
        _ if seconds == 0 => findings.ok(CHECK, "the test prompt got from the hook to the daemon"),
        _ => findings.hint(
            CHECK,
            format!("the test prompt got to the daemon, and no device answered within {seconds} s"),
            "answer it during `aye doctor --wait 60`; a push comes after 30 s, or at once after `aye away`",
        ),
    }
}

fn run(mut hook: Command, event: String, patience: Duration) -> io::Result<Output> {
    let mut hook =
        hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // One that does not read its input is judged by what it does next.
    let _ = hook.stdin.take().map(|mut input| input.write_all(event.as_bytes()));
    let (sender, output) = mpsc::channel();
    std::thread::spawn(move || sender.send(hook.wait_with_output()));
    output.recv_timeout(patience).unwrap_or_else(|_| Err(io::Error::other("it hangs")))
}

fn logged(home: &Home, session: &str) -> Option<Entry> {
    let store = Store::open(&home.database()).ok()?;
    let filter = Filter { session: Some(session.to_owned()), limit: Some(1), ..Filter::default() };
    retry_until(Instant::now() + LOG_PATIENCE, LOG_POLL, || {
        Some(store.read_log(&filter).ok()?.pop()?.entry)
    })
}
