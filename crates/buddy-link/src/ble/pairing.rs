//! What `aye pair ble` and `aye buddy unpair` do in the foreground.

use std::time::Duration;

use aye_core::Visible;
use btleplug::api::{Central, Peripheral as _};
use btleplug::platform::{Adapter, PeripheralId};
use tokio::runtime::Runtime;

use super::adapter::{self, address_of};
use crate::bond;

const NAME_PREFIX: &str = "Claude";

pub struct Radio {
    adapters: Vec<Adapter>,
    runtime: Runtime,
}

/// A device that calls itself a buddy.
#[derive(Clone)]
pub struct Nearby {
    pub name: Visible,
    pub address: String,
    /// In dBm. `None` for a device that the system remembers, but that was not heard.
    pub signal: Option<i16>,
    adapter: Adapter,
    id: PeripheralId,
}

impl Nearby {
    pub fn is_called(&self, text: &str) -> bool {
        self.name.eq_ignore_ascii_case(text) || self.address.eq_ignore_ascii_case(text)
    }
}

impl Radio {
    pub fn open() -> anyhow::Result<Radio> {
        let runtime = crate::runtime()?;
        Ok(Radio { adapters: runtime.block_on(adapter::powered())?, runtime })
    }

    /// The buddies, nearest first. The scan ends early once the address `wanted` is there. A name
    /// does not end it, since a second device could go by that name.
    pub fn scan(&self, span: Duration, wanted: Option<&str>) -> anyhow::Result<Vec<Nearby>> {
        let mut buddies = Vec::new();
        self.runtime.block_on(adapter::scan(&self.adapters, span, async || {
            buddies = self.buddies(wanted).await?;
            let is_wanted =
                |it: &Nearby| wanted.is_some_and(|text| it.address.eq_ignore_ascii_case(text));
            Ok(buddies.iter().any(is_wanted).then_some(()))
        }))?;
        Ok(buddies)
    }

    /// Bonds unless that has been done, and returns the address to pin: bonding can reveal a
    /// device's lasting one. `passkey` asks the user for the digits on the device's screen.
    pub fn bond(
        &self,
        buddy: &Nearby,
        passkey: &mut dyn FnMut() -> anyhow::Result<u32>,
    ) -> anyhow::Result<String> {
        bond::bond(&buddy.id, passkey)?;
        Ok(address_of(&self.runtime.block_on(buddy.adapter.peripheral(&buddy.id))?))
    }

    /// Drops this computer's key. Fails with what to do by hand where only the user can.
    pub fn forget(&self, address: &str) -> anyhow::Result<()> {
        let known = self.runtime.block_on(adapter::known(&self.adapters))?;
        let same = known.iter().filter(|(_, device)| address_of(device) == address);
        bond::forget(&same.map(|(_, device)| device.id()).collect::<Vec<_>>())
    }

    async fn buddies(&self, wanted: Option<&str>) -> anyhow::Result<Vec<Nearby>> {
        let mut buddies: Vec<Nearby> = Vec::new();
        for (adapter, device) in adapter::known(&self.adapters).await? {
            // A device can vanish between two calls.
            let Ok(Some(found)) = device.properties().await else { continue };
            let name = found.advertisement_name.or(found.local_name).unwrap_or_default();
            let buddy = Nearby {
                name: Visible::line(&name, 40),
                address: address_of(&device),
                signal: found.rssi,
                adapter,
                id: device.id(),
            };
            let fits =
                name.starts_with(NAME_PREFIX) || wanted.is_some_and(|it| buddy.is_called(it));
            if fits && buddies.iter().all(|other| other.address != buddy.address) {
                buddies.push(buddy);
            }
        }
        buddies.sort_by_key(|it| (std::cmp::Reverse(it.signal), it.address.clone()));
        Ok(buddies)
    }
}
