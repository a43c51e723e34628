//! TCP devices: JSON lines in clear text, in either of ccbb's two dialects. docs/tcp.md describes
//! the protocol.

mod codes;
mod command_dialect;
mod connection;
mod dialect;
mod discovery;
mod typed_dialect;

use std::sync::{Arc, Mutex};

use aye_core::{Device, DeviceKind, SessionId};
use aye_hub::{Hub, NewDevice, Setting};
use serde::{Deserialize, Serialize};

use self::codes::Codes;
use self::discovery::Discovery;
use crate::lan::{self, Lan};
use crate::listeners::Listeners;
use crate::lobby::Lobby;
pub use crate::port::Endpoint;
use crate::port::Port;

const DEFAULT_PORT: u16 = 9876;
const SAVED: Setting<Port> = Setting::new("tcp");

#[derive(Debug, Serialize, Deserialize)]
pub struct Pairing {
    pub id: aye_core::DeviceId,
    pub code: String,
    pub port: u16,
    pub addresses: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}; free it, or choose another with CCBB_TCP_HOST and CCBB_TCP_PORT")]
    Port(String),
    #[error(transparent)]
    Store(#[from] aye_store::Error),
}

#[derive(Clone)]
pub struct Tcp(Arc<Server>);

struct Server {
    hub: Hub,
    codes: Codes,
    lobby: Lobby,
    /// From the daemon's own environment, which beats what was saved.
    overrides: Endpoint,
    sockets: Mutex<(Listeners, Discovery)>,
}

impl Tcp {
    /// Listens only if a device has been paired.
    pub fn start(hub: &Hub, overrides: Endpoint) -> Tcp {
        let tcp = Tcp(Arc::new(Server {
            hub: hub.clone(),
            codes: Codes::new(hub.clone()),
            lobby: Lobby::default(),
            overrides,
            sockets: Mutex::default(),
        }));
        if tcp.is_on() {
            if let Some(saved) = hub.setting(&SAVED) {
                hub.save_setting(&SAVED, &saved.moved_to(overrides, DEFAULT_PORT));
            }
            tcp.refresh();
        }
        let (follower, listener) = (tcp.clone(), tcp.clone());
        hub.on_revoke(move |device| listener.revoked(device));
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(lan::CHECK_INTERVAL).await;
                follower.refresh();
            }
        });
        tcp
    }

    /// Makes a device code. The port is open on return.
    pub async fn pair(&self, device: NewDevice, endpoint: Endpoint) -> Result<Pairing, Error> {
        let hub = &self.0.hub;
        let earlier = hub.setting(&SAVED);
        let mut saved = (earlier.clone().unwrap_or(Port::new(DEFAULT_PORT)))
            .moved_to(self.0.overrides, DEFAULT_PORT)
            .moved_to(endpoint, DEFAULT_PORT);
        if !self.is_on() {
            saved.networks.clear();
        }
        let lans = lan::all();
        saved.trust_current_network(&lans);
        let transport = self.listen(&saved, &lans);
        if let Some(problem) = transport.problem {
            self.listen(&earlier.unwrap_or(Port { networks: Vec::new(), ..saved }), &lans);
            return Err(Error::Port(problem));
        }
        hub.save_setting(&SAVED, &saved);
        let code = codes::new_device_code();
        let device = hub.pair(device, Some(&code)).await?;
        Ok(Pairing {
            id: device.id.clone(),
            code,
            port: saved.port,
            addresses: transport.addresses,
        })
    }

    /// The six digits that bind a device to this session alone, once TCP is on.
    pub fn session_code(&self, session: &SessionId) -> Option<String> {
        self.is_on().then(|| self.0.codes.for_session(session))
    }

    fn revoked(&self, device: &Device) {
        if let (Some(session), Some(_)) = (&device.session, device.address) {
            self.0.codes.replace(session);
        }
        self.refresh();
    }

    fn is_on(&self) -> bool {
        self.0.hub.snapshot().devices.iter().any(|device| device.kind == DeviceKind::Tcp)
    }

    /// Follows the machine from network to network. With no device left, only loopback stays open,
    /// so that a revoked device on this machine is told why.
    fn refresh(&self) {
        let listening = self.0.hub.has_transport("tcp");
        match self.0.hub.setting(&SAVED) {
            Some(saved) if self.is_on() && !saved.is_loopback_only() => {
                self.listen(&saved, &lan::all());
            }
            Some(saved) if self.is_on() || listening => drop(self.listen(&saved, &[])),
            _ => {}
        }
    }

    fn listen(&self, saved: &Port, lans: &[Lan]) -> aye_hub::Transport {
        let (loopback, trusted) = (saved.loopback(), saved.trusted(lans));
        let hosts = loopback.into_iter().chain(trusted.iter().map(|lan| lan.address.into()));
        let server = self.0.clone();
        let serve = move |stream, peer| connection::serve(server.clone(), stream, peer);
        let mut sockets = aye_core::lock(&self.0.sockets);
        let transport = saved.listen(&mut sockets.0, hosts, serve);
        sockets.1.update(loopback, trusted, saved.port);
        self.0.hub.set_transport("tcp", transport.clone());
        transport
    }
}
