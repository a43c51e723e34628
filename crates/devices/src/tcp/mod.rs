//! TCP devices: JSON lines in clear text, in either of ccbb's two dialects. docs/tcp.md describes
//! the protocol.

mod codes;
mod command_dialect;
mod connection;
mod dialect;
mod discovery;
mod lobby;
mod typed_dialect;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use aye_core::{Device, DeviceKind, SessionId};
use aye_hub::{Hub, NewDevice, Setting};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

use self::codes::Codes;
use self::discovery::Discovery;
use self::lobby::Lobby;
use crate::lan::{self, Lan, Network};
use crate::listeners::{ACCEPT_PAUSE, Listeners, free_port};

const DEFAULT_PORT: u16 = 9876;
const SAVED: Setting<Saved> = Setting::new("tcp");

/// `CCBB_TCP_HOST` and `CCBB_TCP_PORT`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Endpoint {
    pub host: Option<IpAddr>,
    pub port: Option<u16>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Saved {
    host: Option<IpAddr>,
    port: u16,
    /// Where the user has paired a device. The port opens on no other network.
    networks: Vec<Network>,
}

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
                hub.save_setting(&SAVED, &saved.moved_to(overrides));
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
        let fresh = Saved { host: None, port: DEFAULT_PORT, networks: Vec::new() };
        let mut saved =
            earlier.clone().unwrap_or(fresh).moved_to(self.0.overrides).moved_to(endpoint);
        if !self.is_on() {
            saved.networks.clear();
        }
        let lans = lan::all();
        saved.trust_current_network(&lans);
        let transport = self.listen(&saved, &lans);
        if let Some(problem) = transport.problem {
            self.listen(&earlier.unwrap_or(Saved { networks: Vec::new(), ..saved }), &lans);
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
        let listening = self.0.hub.transports().contains_key("tcp");
        match self.0.hub.setting(&SAVED) {
            Some(saved) if self.is_on() && !saved.host.is_some_and(|host| host.is_loopback()) => {
                self.listen(&saved, &lan::all());
            }
            Some(saved) if self.is_on() || listening => drop(self.listen(&saved, &[])),
            _ => {}
        }
    }

    fn listen(&self, saved: &Saved, lans: &[Lan]) -> aye_hub::Transport {
        let trusted = lans.iter().filter(|lan| saved.networks.contains(&lan.network));
        let wanted = |lan: &&Lan| saved.host.is_none_or(|host| host == lan.address);
        let trusted: Vec<Lan> = trusted.filter(wanted).cloned().collect();
        let loopback = saved.host.or(Some(Ipv4Addr::LOCALHOST.into())).filter(IpAddr::is_loopback);
        let hosts = loopback.into_iter().chain(trusted.iter().map(|lan| lan.address.into()));
        let addresses: Vec<SocketAddr> = hosts.map(|host| (host, saved.port).into()).collect();

        let mut sockets = aye_core::lock(&self.0.sockets);
        let mut transport =
            sockets.0.update(&addresses, |listener| accept(self.0.clone(), listener));
        if let (Some(host), true) = (saved.host, addresses.is_empty()) {
            transport.problem = Some(format!(
                "{host} is not this machine's IPv4 address on a network where a device was paired"
            ));
        }
        sockets.1.update(loopback, trusted, saved.port);
        self.0.hub.set_transport("tcp", transport.clone());
        transport
    }
}

impl Saved {
    fn moved_to(mut self, endpoint: Endpoint) -> Saved {
        if let Some(host) = endpoint.host {
            // "Every address" means the networks where a device was paired, as the default does.
            self.host = Some(host).filter(|host| !host.is_unspecified());
        }
        self.port = match endpoint.port {
            Some(0) if self.port == DEFAULT_PORT => free_port().unwrap_or(DEFAULT_PORT),
            Some(0) | None => self.port,
            Some(port) => port,
        };
        self
    }

    fn trust_current_network(&mut self, lans: &[Lan]) {
        let current: Vec<&Lan> = match self.host {
            Some(host) => lans.iter().filter(|lan| host == lan.address).collect(),
            None => lan::nearest(lans).collect(),
        };
        for lan in current {
            if !self.networks.contains(&lan.network) {
                self.networks.push(lan.network.clone());
            }
        }
    }
}

async fn accept(server: Arc<Server>, listener: TcpListener) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                drop(tokio::spawn(connection::serve(server.clone(), stream, peer)))
            }
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}
