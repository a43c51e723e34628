use std::sync::Arc;

use anyhow::bail;
use aye_core::{Device, DeviceId};
use aye_daemon::{Client, ClientError, Request};
use aye_os::Home;
use aye_store::Store;

use crate::output::{self, Format, say};

#[derive(clap::Args)]
pub struct Revoke {
    /// The device's id or name, from `aye devices`
    id: String,
}

pub fn list(home: &Home, format: Format) -> anyhow::Result<()> {
    let (devices, connected) = devices(home)?;
    if format.json {
        let listed = devices.iter().map(|device| device.listing(connected.contains(&device.id)));
        return Ok(output::json(&listed.collect::<Vec<_>>())?);
    }
    if devices.is_empty() {
        return Ok(say!("No device is paired. See `aye pair --help`.")?);
    }
    let mut table = output::table(["ID", "KIND", "NAME", "SESSIONS", "PAIRED", "CONNECTED"]);
    for device in &devices {
        table.add_row([
            device.id.as_str(),
            device.kind.name(),
            &device.name,
            device.session.as_ref().map_or("all", |session| session.short()),
            &output::local(device.paired).strftime("%Y-%m-%d %H:%M").to_string(),
            if connected.contains(&device.id) { "yes" } else { "no" },
        ]);
    }
    Ok(say!("{}", table.trim_fmt())?)
}

/// The one device that has this id or name.
pub fn named(home: &Home, name: &str) -> anyhow::Result<Arc<Device>> {
    let (mut devices, _) = devices(home)?;
    devices.retain(|device| device.id.as_str() == name || *device.name == *name);
    match &devices[..] {
        [device] => Ok(device.clone()),
        [] => bail!("no device is called {name}; `aye devices` lists them"),
        _ => bail!("several devices are called {name}; give the id from `aye devices`"),
    }
}

pub fn revoke(home: &Home, options: &Revoke) -> anyhow::Result<()> {
    let device = named(home, &options.id)?;
    match Client::new(home).call::<bool>(&Request::Revoke(device.id.clone())) {
        Err(ClientError::NotRunning) => Store::open(&home.database())?.remove_device(&device.id)?,
        result => result?,
    };
    Ok(say!("Revoked {}.", device.name)?)
}

/// The devices, and the ids of those that are connected.
fn devices(home: &Home) -> anyhow::Result<(Vec<Arc<Device>>, Vec<DeviceId>)> {
    let (mut devices, connected): (Vec<Arc<Device>>, _) =
        match Client::new(home).call(&Request::Devices) {
            Err(ClientError::NotRunning) => {
                let stored = Store::open(&home.database())?.devices()?;
                (stored.into_iter().map(|(device, _)| device.into()).collect(), Vec::new())
            }
            result => result?,
        };
    devices.sort_by_key(|device| device.paired);
    Ok((devices, connected))
}
