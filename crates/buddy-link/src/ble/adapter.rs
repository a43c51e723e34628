//! Adapters, and the devices that they can see.

use std::time::Duration;

use anyhow::{Context, bail};
use aye_devices::buddy::link::NO_BLUETOOTH_PERMISSION;
use btleplug::api::{BDAddr, Central, CentralState, Manager as _, Peripheral as _, ScanFilter};
use btleplug::platform::{Adapter, Manager, Peripheral};
use tokio::time::{Instant, sleep};

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// The adapters that are on. Scanning with any other would switch it on.
pub async fn powered() -> anyhow::Result<Vec<Adapter>> {
    let adapters = async { Manager::new().await?.adapters().await };
    let forbidden = format!("{NO_BLUETOOTH_PERMISSION}; {}", aye_os::BLUETOOTH_PERMISSION_FIX);
    let adapters = match adapters.await {
        Err(error) if is_denial(&error) => bail!(forbidden),
        found => found.context("the system's Bluetooth service is not running")?,
    };
    let mut problem = "this computer has no Bluetooth adapter";
    let mut powered = Vec::new();
    for adapter in adapters {
        match adapter.adapter_state().await? {
            CentralState::PoweredOn => powered.push(adapter),
            CentralState::PoweredOff => problem = "Bluetooth is switched off",
            // This is how macOS's denial shows.
            CentralState::Unknown => problem = &forbidden,
        }
    }
    if powered.is_empty() {
        bail!("{problem}");
    }
    Ok(powered)
}

/// btleplug boxes D-Bus's error, whose name then shows only in its debug form.
fn is_denial(error: &btleplug::Error) -> bool {
    matches!(error, btleplug::Error::PermissionDenied)
        || format!("{error:?}").contains("DBus.Error.AccessDenied")
}

/// What a device is pinned by.
pub fn address_of(device: &Peripheral) -> String {
    match device.address() {
        hidden if hidden == BDAddr::default() => device.id().to_string(),
        address => address.to_string(),
    }
}

/// Scans only if the system does not know the device, as it does a bonded one on Linux.
pub async fn find(
    adapters: &[Adapter],
    address: &str,
    span: Duration,
) -> anyhow::Result<(Adapter, Peripheral)> {
    let look = async || {
        let mut same = known(adapters).await?;
        same.retain(|(_, device)| address_of(device) == address);
        // With two adapters, only one of them holds its key.
        let bonded = |device: &Peripheral| crate::bond::is_bonded(&device.id()).ok().flatten();
        Ok(same.into_iter().max_by_key(|(_, device)| bonded(device)))
    };
    match look().await? {
        Some(found) => Ok(found),
        None => scan(adapters, span, look).await?.context("it is off or out of range"),
    }
}

/// Scans until `look` finds something, or for `span`.
pub async fn scan<T>(
    adapters: &[Adapter],
    span: Duration,
    mut look: impl AsyncFnMut() -> anyhow::Result<Option<T>>,
) -> anyhow::Result<Option<T>> {
    for adapter in adapters {
        // No filter, because a buddy need not advertise its service.
        adapter.start_scan(ScanFilter::default()).await.context("cannot scan")?;
    }
    let end = Instant::now() + span;
    let mut found = Ok(None);
    while matches!(found, Ok(None)) && Instant::now() < end {
        sleep(LOOK_EVERY).await;
        found = look().await;
    }
    for adapter in adapters {
        let _ = adapter.stop_scan().await;
    }
    found
}

pub async fn known(adapters: &[Adapter]) -> anyhow::Result<Vec<(Adapter, Peripheral)>> {
    let mut known = Vec::new();
    for adapter in adapters {
        known.extend(adapter.peripherals().await?.into_iter().map(|it| (adapter.clone(), it)));
    }
    Ok(known)
}
