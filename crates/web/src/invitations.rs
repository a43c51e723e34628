//! Sign-in links. Each works once and briefly, and turns into a token for one browser.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use aye_core::{DeviceKind, Time};
use aye_hub::{NewDevice, now};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Error, Web};

const LIFETIME: Duration = Duration::from_secs(10 * 60);
const MAX_PENDING: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
pub struct Invitation {
    pub url: String,
    /// Seconds.
    pub expires_in: u64,
    /// Of our own certificate, if the browser will meet it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

pub(crate) struct Pending {
    digest: [u8; 32],
    expires: Time,
    pub device: NewDevice,
    pub on_lan: bool,
}

#[derive(Default)]
pub(crate) struct Invitations(Mutex<Vec<Pending>>);

impl Invitations {
    pub fn any_for_lan(&self) -> bool {
        self.valid(now()).iter().any(|pending| pending.on_lan)
    }

    pub fn redeem(&self, code: &str, now: Time) -> Option<Pending> {
        let mut valid = self.valid(now);
        let index = valid.iter().position(|pending| pending.digest == *Sha256::digest(code))?;
        Some(valid.remove(index))
    }

    fn add(&self, device: NewDevice, on_lan: bool, now: Time) -> String {
        let code = aye_hub::random_hex(12);
        let mut valid = self.valid(now);
        if valid.len() == MAX_PENDING {
            valid.remove(0);
        }
        valid.push(Pending {
            digest: Sha256::digest(&code).into(),
            expires: now + LIFETIME,
            device,
            on_lan,
        });
        code
    }

    fn valid(&self, now: Time) -> MutexGuard<'_, Vec<Pending>> {
        let mut pending = aye_core::lock(&self.0);
        pending.retain(|pending| pending.expires.is_ahead(now, LIFETIME));
        pending
    }
}

impl Web {
    /// The code is in the link's fragment, which reaches no log, and which a link preview that only
    /// fetches the address cannot use up.
    pub fn invite(&self, phone: bool, name: Option<String>) -> Result<Invitation, Error> {
        let (base, fingerprint) = match (phone, &self.0.config.public_url) {
            (false, _) => (self.loopback_url()?, None),
            (true, Some(public)) => self.loopback_url().map(|_| (public.clone(), None))?,
            (true, None) => self.open_lan().map(|(base, fingerprint)| (base, Some(fingerprint)))?,
        };
        let kind = if phone { DeviceKind::Phone } else { DeviceKind::Web };
        let device = NewDevice { name, ..NewDevice::of_kind(kind) };
        let code = self.0.invitations.add(device, fingerprint.is_some(), now());
        Ok(Invitation {
            url: format!("{base}/#code={code}"),
            expires_in: LIFETIME.as_secs(),
            fingerprint,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_works_once_and_not_after_its_time() {
        let invitations = Invitations::default();
        let [used, late] =
            [(); 2].map(|()| invitations.add(NewDevice::of_kind(DeviceKind::Web), false, Time(0)));
        assert!(invitations.redeem(&used, Time(1)).is_some());
        assert!(invitations.redeem(&used, Time(2)).is_none());
        assert!(invitations.redeem(&late, Time(0) + LIFETIME).is_none());
    }
}
