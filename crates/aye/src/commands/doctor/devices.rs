//! Whether the daemon can reach a person. Ports and devices come from its own status, so a new kind
//! needs no check of its own.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aye_core::{Device, DeviceId, DeviceKind};
use aye_daemon::{Part, Request, Status};
use aye_devices::buddy::Buddy;
use aye_devices::buddy::link::NO_BLUETOOTH_PERMISSION;
use aye_hook::retry_until;

use super::daemon::{CONFIG_FIX, Running};
use super::findings::{Findings, Level};

const RECONNECT_WAIT: Duration = Duration::from_secs(4);
const RECONNECT_POLL: Duration = Duration::from_millis(200);

type Devices = (Vec<Arc<Device>>, Vec<DeviceId>);

/// Returns whether anybody could see a prompt. The `known` problems have been reported already.
pub fn check(daemon: &Running, known: &[String], findings: &mut Findings) -> anyhow::Result<bool> {
    let list = || daemon.client.call::<Devices>(&Request::Devices);
    if daemon.is_fresh {
        retry_until(Instant::now() + RECONNECT_WAIT, RECONNECT_POLL, || {
            let (devices, connected) = list().ok()?;
            devices.iter().all(|it| comes_and_goes(it) || connected.contains(&it.id)).then_some(())
        });
    }
    let (devices, connected) = list()?;
    // An outdated daemon has been reported already, and may not know these requests.
    let buddies: Vec<Buddy> = daemon.client.call(&Request::Buddies).unwrap_or_default();
    let problems: Vec<(Part, String)> = daemon.client.call(&Request::Problems).unwrap_or_default();
    for (part, problem) in problems {
        let (check, fix) = match part {
            _ if known.iter().any(|known| problem.contains(known)) => continue,
            // It comes with its device, below.
            Part::Buddy => continue,
            Part::Config => ("config", CONFIG_FIX),
            Part::Restart => ("config", "run `aye stop`; the next session starts it again"),
            Part::Robot => ("devices", "the page's Robot tab has its log"),
            Part::Usage => ("usage", "correct that; only the figures for usage depend on it"),
            Part::Disk => {
                ("data", "make room, or mend that file's permissions; leave the daemon running")
            }
            Part::Damage => ("data", "check `aye devices`, then move that file out of the folder"),
        };
        findings.fault(check, problem, fix)?;
    }
    check_transports(&daemon.status, findings)?;

    for device in &devices {
        let name = format!("{} ({})", device.name, device.kind.name());
        let buddy = buddies.iter().find(|buddy| buddy.id == device.id);
        let fix = format!(
            "switch it on, within reach of this machine; if it is gone, run `aye revoke {}`",
            device.id
        );
        match buddy.and_then(|buddy| buddy.health.problem.as_ref()) {
            _ if connected.contains(&device.id) => {
                findings.ok("devices", format!("{name} is connected"))
            }
            Some(problem) if problem.contains(NO_BLUETOOTH_PERMISSION) => {
                let message = format!("{name}: {NO_BLUETOOTH_PERMISSION}");
                findings.fault("bluetooth", message, aye_os::BLUETOOTH_PERMISSION_FIX)
            }
            Some(problem) => findings.fault("devices", format!("{name}: {problem}"), fix),
            None if device.kind == DeviceKind::Api => {
                findings.ok("devices", format!("{name} is paired"))
            }
            None if comes_and_goes(device) => {
                let message = format!("{name} does not have the page open");
                findings.hint(
                    "devices",
                    message,
                    "open it there; for a phone in a pocket, run `aye pair ntfy`",
                )
            }
            None if daemon.is_fresh => {
                let message = format!("{name} has not connected yet");
                findings.hint("devices", message, "give it a minute, and run `aye doctor` again")
            }
            None => findings.fault("devices", format!("{name} is not connected"), fix),
        }?;
    }
    let has_audience =
        !connected.is_empty() || devices.iter().any(|device| device.kind == DeviceKind::Api);
    if !has_audience {
        let state = if devices.is_empty() { "paired" } else { "connected" };
        let level = if daemon.is_fresh && !devices.is_empty() { Level::Hint } else { Level::Fault };
        let message = format!("no device is {state}, so prompts show only in their terminal");
        let fix = "run `aye pair web`, `aye pair phone` or `aye watch`";
        findings.problem(level, "devices", message, fix)?;
    }
    if devices.iter().any(|device| !connected.contains(&device.id)) {
        suspect_firewall(&daemon.status, findings)?;
    }
    Ok(has_audience)
}

/// These connect only while they are in use.
fn comes_and_goes(device: &Device) -> bool {
    matches!(device.kind, DeviceKind::Api | DeviceKind::Phone | DeviceKind::Web)
}

fn check_transports(status: &Status, findings: &mut Findings) -> std::io::Result<()> {
    for (name, transport) in &status.transports {
        match &transport.problem {
            Some(problem) if problem.ends_with(aye_devices::listeners::TAKEN) => findings.fault(
                "ports",
                format!("{name}: {problem}"),
                "stop that program, such as another bridge's daemon, or choose another port \
                 (the manual's Configuration page says how); then run `aye stop`",
            ),
            Some(problem) => findings.fault(
                "network",
                format!("{name}: {problem}"),
                "check this machine's connection; if its network has changed, pair the device again",
            ),
            None if transport.addresses.is_empty() => Ok(()),
            None => findings.ok("ports", format!("{name}: {}", transport.addresses.join(", "))),
        }?;
    }
    Ok(())
}

/// Connections from this machine pass any firewall, so trying one would prove nothing.
fn suspect_firewall(status: &Status, findings: &mut Findings) -> std::io::Result<()> {
    for (name, transport) in &status.transports {
        let mut addresses = transport.addresses.iter().flat_map(|it| it.parse::<SocketAddr>());
        if let Some(address) = addresses.find(|address| !address.ip().is_loopback()) {
            let message = format!(
                "{name}: if a device cannot reach {address}, a firewall or a guest network may be in the way"
            );
            findings.hint("firewall", message, aye_os::firewall_fix(address.port()))?;
        }
    }
    Ok(())
}
