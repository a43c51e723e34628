//! Whether the hook will find a daemon that works.

use std::io;
use std::path::Path;
use std::time::Duration;

use aye_daemon::{Client, ClientError, Status};
use aye_hook::wire::VERSION;
use aye_os::{Home, Stream};
use aye_rules::Places;

use super::findings::Findings;
use crate::commands::status::config_mistakes;
use crate::service::Service;

pub const CONFIG_FIX: &str = "correct that; outside [rules], it counts after `aye stop`";
const CONNECT_PATIENCE: Duration = Duration::from_secs(2);

pub struct Running {
    pub client: Client,
    pub status: Status,
    /// The doctor started it, so devices have had no time to connect.
    pub is_fresh: bool,
}

/// Returns the mistakes, which the daemon may report too.
pub fn check_config(
    home: &Home,
    places: &Places,
    findings: &mut Findings,
) -> io::Result<Vec<String>> {
    let mistakes = config_mistakes(home, places);
    if mistakes.is_empty() {
        findings.ok("config", "aye's settings and rules have no mistake")?;
    }
    mistakes.iter().try_for_each(|mistake| findings.fault("config", mistake, CONFIG_FIX))?;
    Ok(mistakes)
}

/// Starts the daemon if a session would.
pub fn check(home: &Home, findings: &mut Findings) -> io::Result<Option<Running>> {
    let client = Client::new(home);
    let mut status = client.status();
    let is_fresh = matches!(status, Err(ClientError::NotRunning)) && aye_hook::may_autostart(home);
    if is_fresh {
        status = Client::started(home).and_then(|client| client.status());
    }
    let (message, fix) = match status {
        Ok(status) => {
            let Status { version, pid, .. } = &status;
            if status.outdated || version != VERSION {
                let message =
                    format!("process {pid} runs a copy of aye {version} that has been replaced");
                findings.fault(
                    "daemon",
                    message,
                    "run `aye stop`; the next session starts this one",
                )
            } else {
                let state = if is_fresh { "has been started" } else { "is running" };
                findings.ok("daemon", format!("aye {version} {state}, as process {pid}"))
            }?;
            return Ok(Some(Running { client, status, is_fresh }));
        }
        Err(ClientError::NotRunning) => (
            "it is not running, and `autostart = false` keeps sessions from starting it",
            "run `aye daemon`, or take that line out of config.toml",
        ),
        Err(ClientError::DidNotStart) => ("it does not start", "run `aye daemon` to see why"),
        Err(_) => ("it does not answer", "run `aye stop`, which ends a hung daemon too"),
    };
    findings.fault("daemon", message, fix).map(|()| None)
}

pub fn check_service(home: &Home, findings: &mut Findings) -> io::Result<()> {
    let Some(service) = Service::installed(home) else { return Ok(()) };
    let (file, fix) = (service.file.display(), "run `aye install --service`");
    if service.program != aye_os::sibling_program("aye")? {
        let message = format!("{file} starts {}, which is not this aye", service.program.display());
        findings.fault("service", message, fix)
    } else if !service.is_enabled() {
        let message = format!("{file} is gone or disabled, so the daemon does not start at login");
        findings.fault("service", message, format!("{fix}, or `aye uninstall --service`"))
    } else {
        findings.ok("service", format!("{file} starts the daemon at login"))
    }
}

/// Returns whether anything listens there.
pub fn check_forwarded(socket: &Path, findings: &mut Findings) -> io::Result<bool> {
    let (connected, socket) = (Stream::connect(socket, CONNECT_PATIENCE), socket.display());
    match &connected {
        Ok(_) => findings.ok("daemon", format!("prompts are forwarded, through {socket}")),
        Err(error) => findings.fault(
            "daemon",
            format!("AYE_SOCKET names {socket}, which cannot be reached: {error}"),
            "forward that socket again, or unset AYE_SOCKET",
        ),
    }?;
    Ok(connected.is_ok())
}
