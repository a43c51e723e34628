//! Adds, finds and removes devices.

use std::net::IpAddr;
use std::sync::Arc;

use aye_core::{Device, DeviceId, DeviceKind, Event, SessionId, Visible};
use aye_store::SecretDigest;
use sha2::{Digest, Sha256};

use crate::{Hub, State, now};

const MAX_NAME: usize = 40;

pub struct NewDevice {
    pub kind: DeviceKind,
    /// Its id, if none is given.
    pub name: Option<String>,
    pub session: Option<SessionId>,
    pub address: Option<IpAddr>,
}

impl NewDevice {
    pub fn of_kind(kind: DeviceKind) -> NewDevice {
        NewDevice { kind, name: None, session: None, address: None }
    }
}

impl Hub {
    /// Returns once the device is stored.
    pub async fn pair(
        &self,
        new: NewDevice,
        secret: Option<&str>,
    ) -> aye_store::Result<Arc<Device>> {
        let digest = secret.map(|secret| digest(new.kind, secret));
        let device = self.name_device(new);
        let stored = device.clone();
        self.with_store(move |store| store.save_device(&stored, digest.as_ref())).await?;
        let mut state = self.lock();
        state.secrets.extend(digest.map(|digest| (digest, device.id.clone())));
        self.step(&mut state, Event::Paired(device.clone()));
        Ok(Arc::new(device))
    }

    /// A device that is not stored, such as a terminal that the user has open.
    pub fn pair_for_now(&self, new: NewDevice) -> Arc<Device> {
        let device = self.name_device(new);
        self.handle(Event::Paired(device.clone()));
        Arc::new(device)
    }

    /// Only digests are compared, so the time this takes says nothing about a secret.
    pub fn authenticate(&self, kind: DeviceKind, secret: &str) -> Option<Arc<Device>> {
        let digest = digest(kind, secret);
        let state = self.lock();
        state.broker.device(state.secrets.get(&digest)?).cloned()
    }

    /// Returns the renamed device, if there is one with this id.
    pub fn rename(&self, id: &DeviceId, name: &str) -> Option<Device> {
        let mut state = self.lock();
        let device = state.broker.device(id)?;
        let device = Device { name: device_name(Some(name), id), ..Device::clone(device) };
        self.step(&mut state, Event::Paired(device.clone()));
        let stored = device.clone();
        self.write(move |store| store.rename_device(&stored));
        Some(device)
    }

    /// Cuts the device's links at once, and returns it once no restart can bring it back.
    pub async fn revoke(&self, id: &DeviceId) -> aye_store::Result<Option<Arc<Device>>> {
        let Some(device) = self.snapshot().device(id).cloned() else { return Ok(None) };
        let lasts = self.0.writer.remove_device(id);
        self.forget_device(&mut self.lock(), id);
        aye_core::lock(&self.0.on_revoke).iter().for_each(|listener| listener(&device));
        match self.with_store(|_| Ok(())).await {
            Err(error) if !lasts => Err(error),
            _ => Ok(Some(device)),
        }
    }

    /// Lets a family close its port or withdraw a code when the user revokes a device.
    pub fn on_revoke(&self, listener: impl Fn(&Device) + Send + 'static) {
        aye_core::lock(&self.0.on_revoke).push(Box::new(listener));
    }

    pub(crate) fn forget_device(&self, state: &mut State, id: &DeviceId) {
        state.secrets.retain(|_, owner| owner != id);
        self.step(state, Event::Revoked(id.clone()));
    }

    fn name_device(&self, new: NewDevice) -> Device {
        let taken = self.snapshot();
        let ids = std::iter::repeat_with(|| {
            DeviceId::from(format!("{}-{}", new.kind.name(), random_hex(3)))
        });
        let id = ids.into_iter().find(|id| taken.device(id).is_none()).expect("the ids never end");
        let name = device_name(new.name.as_deref(), &id);
        Device {
            id,
            kind: new.kind,
            name,
            session: new.session,
            address: new.address,
            paired: now(),
        }
    }
}

fn device_name(given: Option<&str>, id: &DeviceId) -> Visible {
    Visible::line(
        given.map(str::trim).filter(|name| !name.is_empty()).unwrap_or(id.as_str()),
        MAX_NAME,
    )
}

/// The kind is part of it, so that one family's secret opens nothing in another.
fn digest(kind: DeviceKind, secret: &str) -> SecretDigest {
    Sha256::digest(format!("{}:{secret}", kind.name())).into()
}

pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    hex::encode(random)
}

/// `length` characters of `alphabet`. Drawing 64 bits for each leaves no bias worth the name.
pub fn random_text(alphabet: &[u8], length: usize) -> String {
    let pick =
        || getrandom::u64().expect("the system has a source of randomness") % alphabet.len() as u64;
    std::iter::repeat_with(pick)
        .take(length)
        .map(|index| char::from(alphabet[index as usize]))
        .collect()
}
