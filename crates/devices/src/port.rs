//! A port for devices on the desk. It opens only on networks where the user paired one.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use aye_hub::Transport;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

use crate::lan::{self, Lan, Network};
use crate::listeners::{ACCEPT_PAUSE, Listeners, free_port};

/// The address and port that the user named, if any.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Endpoint {
    pub host: Option<IpAddr>,
    pub port: Option<u16>,
}

/// This is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Port {
    pub host: Option<IpAddr>,
    pub port: u16,
    pub networks: Vec<Network>,
}

impl Endpoint {
    /// Devices speak IPv4, so that is preferred.
    pub fn resolve(host: &str) -> Result<IpAddr, String> {
        let addresses = (host, 0).to_socket_addrs().ok().into_iter().flatten();
        let address = addresses.map(|address| address.ip()).min_by_key(IpAddr::is_ipv6);
        address.ok_or_else(|| format!("{host} is not an address"))
    }
}

impl Port {
    pub fn new(port: u16) -> Port {
        Port { host: None, port, networks: Vec::new() }
    }

    /// Port 0 picks a free one, unless an earlier choice has replaced the `usual` one.
    pub fn moved_to(mut self, endpoint: Endpoint, usual: u16) -> Port {
        if let Some(host) = endpoint.host {
            // "Every address" means the networks where a device was paired, as the default does.
            self.host = Some(host).filter(|host| !host.is_unspecified());
        }
        self.port = match endpoint.port {
            Some(0) if self.port == usual => free_port().unwrap_or(usual),
            Some(0) | None => self.port,
            Some(port) => port,
        };
        self
    }

    pub fn trust_current_network(&mut self, lans: &[Lan]) {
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

    pub fn is_loopback_only(&self) -> bool {
        self.host.is_some_and(|host| host.is_loopback())
    }

    pub fn loopback(&self) -> Option<IpAddr> {
        self.host.or(Some(Ipv4Addr::LOCALHOST.into())).filter(IpAddr::is_loopback)
    }

    /// Those of `lans` that it opens on.
    pub fn trusted(&self, lans: &[Lan]) -> Vec<Lan> {
        let trusted = lans.iter().filter(|lan| self.networks.contains(&lan.network));
        trusted.filter(|lan| self.host.is_none_or(|host| host == lan.address)).cloned().collect()
    }

    /// Listens on exactly `hosts`, and starts `serve` for each connection.
    pub fn listen<Serving: Future<Output = ()> + Send + 'static>(
        &self,
        listeners: &mut Listeners,
        hosts: impl Iterator<Item = IpAddr>,
        serve: impl Fn(TcpStream, SocketAddr) -> Serving + Clone + Send + 'static,
    ) -> Transport {
        let addresses: Vec<SocketAddr> = hosts.map(|host| (host, self.port).into()).collect();
        let mut transport = listeners.update(&addresses, |listener| {
            let serve = serve.clone();
            async move {
                loop {
                    match listener.accept().await {
                        Ok((stream, peer)) => {
                            aye_os::tune_device_socket(&stream);
                            tokio::spawn(serve(stream, peer));
                        }
                        Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
                    }
                }
            }
        });
        if let (Some(host), true) = (self.host, addresses.is_empty()) {
            transport.problem = Some(format!(
                "{host} is not this machine's IPv4 address on a network where a device was paired"
            ));
        }
        transport
    }
}
