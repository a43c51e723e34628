//! Robots with aye's own firmware, which get a key over USB. The key alone says which robot is
//! calling, whatever its address.

use std::net::{Ipv4Addr, SocketAddrV4};

use aye_core::DeviceId;
use aye_devices::port::Endpoint;
use aye_hub::Setting;
use aye_robot_protocol::noise::Key;
use serde::{Deserialize, Serialize};

use crate::Robots;

const KEYS: Setting<Vec<Keyed>> = Setting::new("robot.keys");

/// This is stored.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Keyed {
    pub device: DeviceId,
    /// Its `deviceId`.
    pub robot: String,
    pub key: Key,
    /// It runs on this machine, and needs no port on the network.
    pub simulated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyRequest {
    pub robot: String,
    pub name: Option<String>,
    pub simulated: bool,
    pub endpoint: Endpoint,
}

/// What to write to the robot.
#[derive(Serialize, Deserialize)]
pub struct KeyGrant {
    pub id: DeviceId,
    pub key: Key,
    pub daemon: SocketAddrV4,
    /// The same robot's earlier pairings, to revoke once it has the new key.
    pub replaces: Vec<DeviceId>,
}

pub(crate) fn random() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

impl Robots {
    pub async fn grant_key(&self, request: KeyRequest) -> Result<KeyGrant, String> {
        let granted = self.try_to_grant(request).await;
        self.refresh();
        granted
    }

    async fn try_to_grant(&self, request: KeyRequest) -> Result<KeyGrant, String> {
        let (KeyRequest { robot, name, simulated, endpoint }, hub) = (request, &self.0.hub);
        let port = self.port_here(endpoint, simulated);
        let addresses = self.open(&port, simulated)?;
        let reaches = |it: &SocketAddrV4| (*it.ip() == Ipv4Addr::LOCALHOST) == simulated;
        let daemon = addresses.iter().filter_map(|it| it.parse().ok()).find(reaches);
        let daemon = daemon.ok_or(
            "the robot could not reach this machine; join its network, and unset STACKCHAN_LOCAL_HOST",
        )?;
        self.keep_port(&port);

        let pinned = self.pins().into_iter().map(|pin| (pin.robot, pin.device));
        let earlier = pinned.chain(self.keys().into_iter().map(|it| (it.robot, it.device)));
        let replaces: Vec<_> =
            earlier.filter(|it| it.0.eq_ignore_ascii_case(&robot)).map(|it| it.1).collect();
        let id = self.pair(name, replaces.first()).await?.id.clone();
        let (key, mut keys) = (Key(random()), self.keys());
        keys.push(Keyed { device: id.clone(), robot, key: key.clone(), simulated });
        hub.save_setting(&KEYS, &keys);
        hub.with_store(|_| Ok(())).await.map_err(|error| error.to_string())?;
        Ok(KeyGrant { id, key, daemon, replaces })
    }

    pub(crate) fn keys(&self) -> Vec<Keyed> {
        let snapshot = self.0.hub.snapshot();
        let mut keys = self.0.hub.setting(&KEYS).unwrap_or_default();
        keys.retain(|keyed| snapshot.device(&keyed.device).is_some());
        keys
    }

    pub(crate) fn erase_revoked_keys(&self) {
        if self.0.hub.setting(&KEYS).is_some() {
            self.0.hub.save_setting(&KEYS, &self.keys());
        }
    }
}
