//! Bluetooth LE, through the Nordic UART service.

mod adapter;
mod pairing;

use std::pin::Pin;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use aye_devices::buddy::link::Delivery;
use btleplug::api::{
    Central, CentralEvent, CharPropFlags, Characteristic, Peripheral as _, ValueNotification,
    WriteType,
};
use btleplug::platform::{Peripheral, PeripheralId};
use futures_util::{Stream, StreamExt};
use tokio::time::timeout;
use uuid::{Uuid, uuid};

pub use self::pairing::{Nearby, Radio};
use crate::{Receiver, Sender, bond};

const SERVICE: Uuid = uuid!("6e400001-b5a3-f393-e0a9-e50e24dcca9e");
const TO_DEVICE: Uuid = uuid!("6e400002-b5a3-f393-e0a9-e50e24dcca9e");
const FROM_DEVICE: Uuid = uuid!("6e400003-b5a3-f393-e0a9-e50e24dcca9e");
const LOOK_FOR: Duration = Duration::from_secs(10);
/// btleplug gives BlueZ 30 s to find the services of a device that it has not seen before.
const CONNECT_WITHIN: Duration = Duration::from_secs(35);
const DISCONNECT_WITHIN: Duration = Duration::from_secs(10);
/// On macOS, the first subscription waits for the user to type the passkey.
const SUBSCRIBE_WITHIN: Duration = Duration::from_secs(60);
const ATT_HEADER: usize = 3;
const MAX_WRITE: usize = 512;

type Events<T> = Pin<Box<dyn Stream<Item = T> + Send>>;

pub(crate) struct Writer {
    device: Peripheral,
    to_device: Characteristic,
}

pub(crate) struct Notifications {
    device: PeripheralId,
    values: Events<ValueNotification>,
    /// The stream of values does not end when the link does.
    events: Events<CentralEvent>,
}

/// Connects to the device with this address, and to no other.
pub(crate) async fn connect(
    address: &str,
    allow_unencrypted: bool,
) -> anyhow::Result<(Writer, Notifications)> {
    let (adapter, device) = adapter::find(&adapter::powered().await?, address, LOOK_FOR).await?;
    ensure!(
        allow_unencrypted || bond::is_bonded(&device.id())? != Some(false),
        "this computer no longer has its key; run `aye pair ble` again"
    );
    let events = adapter.events().await?;
    let link = subscribe(&device).await;
    if link.is_err() {
        // Otherwise the system goes on trying, and refuses the next attempt.
        let _ = timeout(DISCONNECT_WITHIN, device.disconnect()).await;
    }
    let (to_device, values) = link?;
    let notifications = Notifications { device: device.id(), values, events };
    Ok((Writer { device, to_device }, notifications))
}

async fn subscribe(
    device: &Peripheral,
) -> anyhow::Result<(Characteristic, Events<ValueNotification>)> {
    let connecting = async {
        if !device.is_connected().await? {
            device.connect().await?;
        }
        device.discover_services().await
    };
    let connected = timeout(CONNECT_WITHIN, connecting).await.map_err(anyhow::Error::from);
    connected.and_then(|it| Ok(it?)).context("it is off, out of range, or connected elsewhere")?;
    let characteristic = |uuid| {
        let mut all = device.characteristics().into_iter();
        all.find(|it| it.service_uuid == SERVICE && it.uuid == uuid)
            .context("it is not a desk buddy")
    };
    let (to_device, from_device) = (characteristic(TO_DEVICE)?, characteristic(FROM_DEVICE)?);
    // Opened first, since it misses whatever came before.
    let values = device.notifications().await?;
    let subscribed = timeout(SUBSCRIBE_WITHIN, device.subscribe(&from_device)).await;
    let subscribed = subscribed.map_err(anyhow::Error::from).and_then(|it| Ok(it?));
    subscribed.with_context(|| format!("it refuses this computer; {}", bond::REPAIR))?;
    Ok((to_device, values))
}

impl Sender for Writer {
    /// Only a line's last piece waits for a response. Pieces arrive in order, so that one vouches
    /// for them all, at the cost of one round trip.
    async fn send(&mut self, delivery: &Delivery) -> anyhow::Result<()> {
        let size = (usize::from(self.device.mtu()).max(23) - ATT_HEADER).min(MAX_WRITE);
        let offers = |flag| self.to_device.properties.contains(flag);
        let mut pieces = delivery.text.as_bytes().chunks(size).peekable();
        while let Some(piece) = pieces.next() {
            let confirmed = offers(CharPropFlags::WRITE)
                && (pieces.peek().is_none() || !offers(CharPropFlags::WRITE_WITHOUT_RESPONSE));
            let kind = if confirmed { WriteType::WithResponse } else { WriteType::WithoutResponse };
            self.device.write(&self.to_device, piece, kind).await?;
        }
        Ok(())
    }

    async fn hang_up(&mut self) {
        let _ = self.device.disconnect().await;
    }
}

impl Receiver for Notifications {
    async fn receive(&mut self) -> anyhow::Result<Vec<u8>> {
        loop {
            tokio::select! {
                biased;
                value = self.values.next() => match value {
                    Some(value) if value.uuid == FROM_DEVICE => return Ok(value.value),
                    Some(_) => {}
                    None => bail!("Bluetooth stopped"),
                },
                event = self.events.next() => match event {
                    Some(CentralEvent::DeviceDisconnected(id)) if id == self.device => bail!("it disconnected"),
                    Some(_) => {}
                    None => bail!("Bluetooth stopped"),
                },
            }
        }
    }
}
