//! Pairing. A token lets a robot connect; only a tap during `aye pair robot` lets it answer, and
//! then only with that `deviceId`, from that address.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use aye_core::{Device, DeviceId, DeviceKind, lock};
use aye_devices::lan;
use aye_devices::port::Port;
use aye_hub::{NewDevice, Setting};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use crate::Robots;
use crate::journal::{Level, Subject};
use crate::session::Session;
use crate::variables::Variables;

/// What stock firmware sends unless it was rebuilt. Everyone knows it.
pub const FACTORY_TOKEN: &str = "dev-local-token";
pub const PAIR_WITHIN: Duration = Duration::from_mins(3);
const PINS: Setting<Vec<Pin>> = Setting::new("robot.pins");

/// This is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub device: DeviceId,
    pub robot: String,
    pub address: IpAddr,
    token_digest: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Pairing {
    pub id: DeviceId,
    pub device_id: String,
    pub address: IpAddr,
}

pub(crate) struct Enrolment {
    token_digest: String,
    name: Option<String>,
    pub port: Port,
    done: oneshot::Sender<Result<Pairing, String>>,
}

/// While this lives, a tap pairs a robot.
pub struct Invitation {
    robots: Robots,
    /// Where robots can connect.
    pub addresses: Vec<String>,
    done: oneshot::Receiver<Result<Pairing, String>>,
}

/// Only digests are compared, so the time that takes says nothing about a token.
fn digest(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

impl Robots {
    /// Opens the port on this network.
    pub fn invite(
        &self,
        variables: &Variables,
        name: Option<String>,
    ) -> Result<Invitation, String> {
        let token = variables.token.as_deref().ok_or("name the robot's token")?;
        if self.0.enrolment.borrow().is_some() {
            return Err("another `aye pair robot` is waiting for a tap".to_owned());
        }
        let (sender, done) = oneshot::channel();
        let port = self.port_here(variables.endpoint, false);
        let enrolment =
            Enrolment { token_digest: digest(token), name, port: port.clone(), done: sender };
        self.0.enrolment.send_replace(Some(enrolment));
        let mut invitation = Invitation { robots: self.clone(), addresses: Vec::new(), done };
        self.change_preferences(&variables.patch)?;
        invitation.addresses = self.open(&port, false)?;
        Ok(invitation)
    }

    /// Oldest first.
    pub(crate) fn pins(&self) -> Vec<Pin> {
        let snapshot = self.0.hub.snapshot();
        let mut pins = self.0.hub.setting(&PINS).unwrap_or_default();
        pins.retain(|pin| snapshot.device(&pin.device).is_some());
        pins
    }

    pub(crate) fn is_enrolling(&self, token: &str) -> bool {
        self.0.enrolment.borrow().as_ref().is_some_and(|it| it.token_digest == digest(token))
    }

    pub(crate) fn knows_token(&self, token: &str) -> bool {
        self.is_enrolling(token) || self.pins().iter().any(|pin| pin.token_digest == digest(token))
    }

    pub(crate) fn device_of(&self, session: &Session) -> Option<Arc<Device>> {
        if let Some(device) = &session.handshake.proven {
            return self.0.hub.snapshot().device(device).cloned();
        }
        let ((robot, address), token) = (&session.robot.key, &session.handshake.pairing_token);
        let fits = |pin: &Pin| {
            (&pin.robot, &pin.address, &pin.token_digest) == (robot, address, &digest(token))
        };
        self.0.hub.snapshot().device(&self.pins().into_iter().find(fits)?.device).cloned()
    }

    /// The agent's own shell could pose as a robot. Only a user who has kept the port to loopback,
    /// or given out a key, means to run a simulator, and even that must not descend from a session.
    pub(crate) async fn is_from_this_machine(
        &self,
        peer: SocketAddr,
        local: SocketAddr,
        has_key: bool,
    ) -> bool {
        if local.ip().is_loopback() && (has_key || self.is_loopback_only()) {
            self.0.hub.is_agents_connection(peer, local).await
        } else {
            peer.ip().is_loopback() || lan::all().iter().any(|lan| peer.ip() == lan.address)
        }
    }

    /// A robot that was paired at another address loses its old place.
    pub(crate) async fn enrol(&self, session: &Session) -> Option<Arc<Device>> {
        self.is_enrolling(&session.handshake.pairing_token).then_some(())?;
        let mut taken = None;
        // Other guests are not told yet, or they would find no token that lets them stay.
        self.0.enrolment.send_if_modified(|enrolment| {
            taken = enrolment.take();
            false
        });
        let Enrolment { token_digest, name, port, done } = taken?;
        self.keep_port(&port);
        let (hub, (robot, address)) = (&self.0.hub, session.robot.key.clone());
        let (earlier, mut pins): (Vec<_>, Vec<_>) =
            self.pins().into_iter().partition(|pin| pin.robot == robot);
        let device = match self.pair(name, earlier.first().map(|pin| &pin.device)).await {
            Ok(device) => device,
            Err(error) => {
                let _ = done.send(Err(error));
                return None;
            }
        };
        let id = device.id.clone();
        pins.push(Pin { device: id.clone(), robot: robot.clone(), address, token_digest });
        hub.save_setting(&PINS, &pins);
        for pin in earlier {
            let _ = hub.revoke(&pin.device).await;
        }
        let _ = hub.with_store(|_| Ok(())).await;
        session.note(Level::Info, Subject::Device, &format!("paired as {id}"));
        let _ = done.send(Ok(Pairing { id, device_id: robot, address }));
        Some(device)
    }

    /// A robot that is paired again keeps the name that the user gave it before.
    pub(crate) async fn pair(
        &self,
        name: Option<String>,
        earlier: Option<&DeviceId>,
    ) -> Result<Arc<Device>, String> {
        let name = name.or_else(|| {
            let old = self.0.hub.snapshot().device(earlier?)?.clone();
            (old.name.as_str() != old.id.as_str()).then(|| old.name.to_string())
        });
        let new = NewDevice { name, ..NewDevice::of_kind(DeviceKind::Robot) };
        self.0.hub.pair(new, None).await.map_err(|error| error.to_string())
    }

    /// Robots that are connected and cannot answer.
    pub(crate) fn strays(&self) -> Vec<String> {
        let (pins, connected) = (self.pins(), lock(&self.0.connected).clone());
        let guests = connected.values().filter(|robot| lock(&robot.telemetry).id.is_none());
        let describe =
            |(robot, address): &(String, IpAddr)| match pins.iter().find(|pin| pin.robot == *robot)
            {
                Some(pin) => {
                    format!("{} was paired at {} and is now at {address}", pin.device, pin.address)
                }
                None => format!("the robot {robot} at {address} is not paired"),
            };
        guests
            .map(|it| format!("{}; if it is yours, run `aye pair robot`", describe(&it.key)))
            .collect()
    }
}

impl Invitation {
    pub async fn accepted(&mut self) -> Result<Pairing, String> {
        let tapped = tokio::time::timeout(PAIR_WITHIN, &mut self.done).await;
        tapped.ok().and_then(Result::ok).unwrap_or_else(|| {
            let refused = lock(&self.robots.0.last_refusal).take();
            Err(format!(
                "no robot was tapped in time{}. It must be on this network, and no firewall may \
                 block {} or mDNS",
                refused.map(|why| format!(" ({why})")).unwrap_or_default(),
                self.addresses.join(", "),
            ))
        })
    }
}

impl Drop for Invitation {
    fn drop(&mut self) {
        self.robots.0.enrolment.send_replace(None);
        self.robots.refresh();
    }
}
