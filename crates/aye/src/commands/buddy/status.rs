use aye_devices::buddy::link::Pin;
use aye_devices::buddy::{Buddy, Command};
use aye_os::Home;

use super::Remote;
use crate::output::{self, Format, WARNING, say};

pub fn run(home: &Home, wanted: Option<&str>, format: Format) -> anyhow::Result<()> {
    let refreshed = |mut remote: Remote| {
        if let Ok(ack) = remote.tell(Command::Status) {
            remote.buddy.health.status = Some(ack.status);
        }
        remote.buddy
    };
    let buddies: Vec<Buddy> = Remote::all(home, wanted)?.into_iter().map(refreshed).collect();
    if format.json {
        return Ok(output::json(&buddies)?);
    }
    if buddies.is_empty() {
        return Ok(say!("No buddy is paired. Run `aye pair ble` or `aye pair serial`.")?);
    }
    let mut table =
        output::table(["ID", "NAME", "AT", "LINK", "BATTERY", "PET", "OWNER", "SKIPPED"]);
    for Buddy { id, name, pin, health } in &buddies {
        let status = health.status.clone().filter(|_| health.connected).unwrap_or_default();
        let link = match pin {
            _ if !health.connected => "not connected",
            Pin::Serial { .. } => "USB",
            Pin::Ble { .. } if status.encrypted == Some(true) => "encrypted",
            Pin::Ble { .. } => "NOT ENCRYPTED",
        };
        let charging = if status.charging == Some(true) { ", charging" } else { "" };
        let battery = status.battery_percent.map(|percent| format!("{percent}%{charging}"));
        table.add_row([
            id.as_str(),
            name,
            &pin.to_string(),
            link,
            battery.as_deref().unwrap_or("-"),
            status.name.as_deref().unwrap_or("-"),
            status.owner.as_deref().unwrap_or("-"),
            &health.skipped.to_string(),
        ]);
    }
    say!("{}", table.trim_fmt())?;
    for Buddy { name, health, .. } in &buddies {
        if let Some(problem) = &health.problem {
            say!("{WARNING}{name}:{WARNING:#} {problem}")?;
        }
    }
    Ok(())
}
