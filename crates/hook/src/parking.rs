//! The parked hook. Claude Code runs it in the background, and starts a turn with what it prints if
//! it exits 2. That needs no terminal, and cannot press a button.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use aye_claude::settings::PARKING_EVENTS;
use aye_claude::{Environment, Payload};

use crate::daemon::{Connection, Daemon, is_timeout, retry_until};
use crate::wire::{self, Body, Park, Reply};

const PATIENCE: Duration = Duration::from_secs(1);
/// At a session's start, the other hook is starting the daemon.
const DAEMON_START: Duration = Duration::from_secs(3);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
/// The daemon sends no pings, which would keep it busy for idle sessions. This is how often the
/// hook looks whether it has been orphaned.
const ORPHAN_LOOK: Duration = Duration::from_secs(60);

/// `Some` means that a text has been printed, and the session is to be woken.
pub fn park() -> Option<()> {
    let payload = Payload::parse(&crate::read_input()?)?;
    PARKING_EVENTS.contains(&payload.event()).then_some(())?;
    let (environment, stays) = (Environment::of_this_process(), Environment::lets_hooks_park());
    let daemon = Daemon::from_env().ok()?;
    let origin = environment.origin(&payload);
    let connect = |again| {
        let park = Park { stays, again, path: std::env::var("PATH").ok() };
        daemon.send(&daemon.request(origin.clone(), Body::Park(park)), PATIENCE).ok()
    };
    let session_lives = || environment.pid.is_some_and(aye_os::process_exists);
    let mut connection = connect(false).or_else(|| {
        let starting = stays && payload.event() == "SessionStart";
        let deadline = starting.then(|| Instant::now() + DAEMON_START)?;
        retry_until(deadline, PATIENCE / 10, || connect(false))
    })?;
    // Only a hook that a daemon has taken stays, or each turn would leave another one behind.
    let mut taken = false;
    loop {
        match connection.receive(if taken { ORPHAN_LOOK } else { PATIENCE }) {
            Ok(Reply::Ping) if stays => taken = true,
            Ok(Reply::SendEnvironment) if daemon.is_local() => send_environment(&mut connection),
            Ok(Reply::Wake(text)) if stays => {
                writeln!(io::stderr(), "{text}").ok()?;
                let _ = connection.send(wire::DELIVERED);
                return Some(());
            }
            Err(error) if taken && is_timeout(&error) => session_lives().then_some(())?,
            Err(error) if taken && error.kind() != io::ErrorKind::InvalidData => {
                connection = loop {
                    std::thread::sleep(RECONNECT_PAUSE);
                    session_lives().then_some(())?;
                    if let Some(connection) = connect(true) {
                        break connection;
                    }
                };
            }
            _ => return None,
        }
    }
}

/// This process's variables, without those that tie it to a session.
pub fn own_variables() -> BTreeMap<String, String> {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    let variables = std::env::vars_os().filter_map(text);
    variables.filter(|(name, _)| !aye_claude::is_session_variable(name)).collect()
}

fn send_environment(connection: &mut Connection) {
    let _ = connection.send(&wire::encode(&own_variables()));
}
