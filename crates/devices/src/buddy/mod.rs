//! Desk buddies: sticks with Anthropic's claude-desktop-buddy firmware, over Bluetooth LE or USB
//! serial. docs/buddy.md lists the firmware's quirks, and what is done about each.

mod codec;
mod connection;
mod display;
mod keeper;
pub mod link;
pub mod pack;
mod pages;
mod process;
mod showing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use aye_core::{Device, DeviceId, DeviceKind, Visible};
use aye_hub::{Hub, NewDevice, Setting};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

pub use self::codec::{Ack, CLEAR, Command, Status};
pub use self::keeper::Health;
use self::keeper::{Keeper, Order};
use self::link::Pin;

/// Pairing and commands end within this, which leaves time to type a passkey into a system dialog.
pub const PATIENCE: Duration = Duration::from_secs(90);
/// A first Bluetooth connection often fails for no lasting reason.
const BLE_TRIES: u32 = 3;
/// An upload that has been silent for this long was given up.
const UPLOAD_SILENCE: Duration = Duration::from_secs(5);
const SAVED: Setting<BTreeMap<DeviceId, Saved>> = Setting::new("buddies");

#[derive(Serialize, Deserialize)]
struct Saved {
    pin: Pin,
    owner: Option<String>,
}

/// A paired buddy, as it is doing now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buddy {
    pub id: DeviceId,
    pub name: Visible,
    #[serde(flatten)]
    pub pin: Pin,
    #[serde(flatten)]
    pub health: Health,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Device(String),
    #[error(transparent)]
    Store(#[from] aye_store::Error),
}

#[derive(Clone)]
pub struct Buddies {
    hub: Hub,
    kept: Arc<Mutex<BTreeMap<DeviceId, Kept>>>,
}

/// Dropping this ends its [`Keeper`].
struct Kept {
    device: Arc<Device>,
    pin: Pin,
    orders: mpsc::UnboundedSender<Order>,
    health: watch::Receiver<Health>,
    upload_until: Option<Instant>,
}

impl Buddies {
    /// Starts nothing unless a buddy has been paired.
    pub fn start(hub: &Hub) -> Buddies {
        let buddies = Buddies { hub: hub.clone(), kept: Arc::default() };
        let snapshot = hub.snapshot();
        for (id, Saved { pin, .. }) in saved(hub) {
            match snapshot.device(&id) {
                Some(device) => drop(buddies.keep(device.clone(), pin)),
                None => buddies.forget(&id),
            }
        }
        let listener = buddies.clone();
        hub.on_revoke(move |device| listener.forget(&device.id));
        buddies
    }

    /// Returns once the buddy is connected. One that cannot be is not left paired.
    pub async fn pair(&self, pin: Pin, name: Option<String>) -> Result<Buddy, Error> {
        for earlier in self.list().iter().filter(|it| it.pin.identity() == pin.identity()) {
            self.hub.revoke(&earlier.id).await?;
        }
        let (kind, tries) = match pin {
            Pin::Ble { .. } => (DeviceKind::Ble, BLE_TRIES),
            Pin::Serial { .. } => (DeviceKind::Serial, 1),
        };
        let device = self.hub.pair(NewDevice { name, ..NewDevice::of_kind(kind) }, None).await?;
        self.save(|all| {
            drop(all.insert(device.id.clone(), Saved { pin: pin.clone(), owner: None }))
        });
        let mut health = self.keep(device.clone(), pin.clone());
        let settled = health.wait_for(|health| health.connected || health.failures >= tries);
        let _ = tokio::time::timeout(PATIENCE, settled).await;
        let health = health.borrow().clone();
        if !health.connected {
            self.hub.revoke(&device.id).await?;
            let problem = health.problem.unwrap_or_else(|| "it does not answer".into());
            return Err(Error::Device(format!("{pin} was not paired: {problem}")));
        }
        Ok(Buddy { id: device.id.clone(), name: device.name.clone(), pin, health })
    }

    pub fn list(&self) -> Vec<Buddy> {
        let describe = |kept: &Kept| Buddy {
            id: kept.device.id.clone(),
            name: kept.device.name.clone(),
            pin: kept.pin.clone(),
            health: kept.health.borrow().clone(),
        };
        self.lock().values().map(describe).collect()
    }

    /// For `aye status`.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.list()
            .into_iter()
            .filter_map(|it| Some(format!("{}: {}", it.name, it.health.problem?)))
    }

    /// Sends a command, and returns its ack.
    pub async fn command(&self, id: &DeviceId, command: Command) -> Result<Ack, Error> {
        let ack = self.order(id, command.clone()).map_err(Error::Device)?.await;
        let ack = ack.unwrap_or_else(|_| Err("the link to the buddy was lost".to_owned()));
        let ok = ack.as_ref().is_ok_and(|ack| ack.ok);
        if let (true, Some(kept)) = (command.is_upload(), self.lock().get_mut(id)) {
            let goes_on = ok && command != Command::CharEnd;
            kept.upload_until = goes_on.then(|| Instant::now() + UPLOAD_SILENCE);
        }
        if let (true, Command::Owner { name }) = (ok, command) {
            self.save(|all| {
                all.get_mut(id).into_iter().for_each(|it| it.owner = Some(name.clone()))
            });
        }
        ack.map_err(Error::Device)
    }

    fn order(
        &self,
        id: &DeviceId,
        command: Command,
    ) -> Result<oneshot::Receiver<Result<Ack, String>>, String> {
        let mut all = self.lock();
        let kept = all.get_mut(id).ok_or("that buddy is not paired")?;
        let Health { connected, problem, .. } = kept.health.borrow().clone();
        if !connected {
            let problem = problem.unwrap_or_else(|| "it is still being looked for".into());
            return Err(format!("{} is not connected: {problem}", kept.device.name));
        }
        if command.encode().len() > codec::MAX_LINE {
            return Err(format!("a command is limited to {} bytes", codec::MAX_LINE));
        }
        if command.is_upload() {
            let begins = matches!(command, Command::CharBegin { .. });
            if begins && kept.upload_until.is_some_and(|until| Instant::now() < until) {
                return Err("another pack is being pushed; try again in a moment".to_owned());
            }
            kept.upload_until = Some(Instant::now() + PATIENCE);
        }
        let (waiter, ack) = oneshot::channel();
        let _ = kept.orders.send(Order { command, waiter: Some(waiter) });
        Ok(ack)
    }

    fn keep(&self, device: Arc<Device>, pin: Pin) -> watch::Receiver<Health> {
        let (orders, inbox) = mpsc::unbounded_channel();
        let (reporter, health) = watch::channel(Health::default());
        let (hub, id) = (self.hub.clone(), device.id.clone());
        let keeper = Keeper {
            hub,
            device: device.clone(),
            pin: pin.clone(),
            orders: inbox,
            health: reporter,
        };
        self.lock()
            .insert(id, Kept { device, pin, orders, health: health.clone(), upload_until: None });
        tokio::spawn(keeper.run());
        health
    }

    fn forget(&self, id: &DeviceId) {
        self.lock().remove(id);
        if saved(&self.hub).contains_key(id) {
            self.save(|all| drop(all.remove(id)));
        }
    }

    fn save(&self, change: impl FnOnce(&mut BTreeMap<DeviceId, Saved>)) {
        let mut all = saved(&self.hub);
        change(&mut all);
        self.hub.save_setting(&SAVED, &all);
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<DeviceId, Kept>> {
        aye_core::lock(&self.kept)
    }
}

fn saved(hub: &Hub) -> BTreeMap<DeviceId, Saved> {
    hub.setting(&SAVED).unwrap_or_default()
}
