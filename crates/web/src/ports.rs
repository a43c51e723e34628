//! Where the page is served: always on loopback, and on the LAN while a device there needs it.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Mutex, MutexGuard};

use aye_core::DeviceId;
use aye_devices::lan;
use aye_devices::listeners::{Listeners, free_port};
use aye_hub::{Setting, Transport};

use crate::certificate::Certificate;
use crate::{Error, Web, server};

const LAN_DEVICES: Setting<Vec<DeviceId>> = Setting::new("web.lan_devices");
/// The address that the last device on the LAN was given.
const LAN_OFFERED: Setting<String> = Setting::new("web.lan_offered");

pub(crate) struct Ports {
    loopback: u16,
    lan: u16,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    loopback: Listeners,
    /// Where `STACKCHAN_PREVIEW_PORT` has put StackChan Local's scripts.
    robot_scripts: Listeners,
    lan: Listeners,
    /// Loaded only once the LAN is wanted.
    certificate: Option<Certificate>,
}

impl Ports {
    pub fn new(config: &aye_config::Web) -> Ports {
        let chosen = |port| if port == 0 { free_port().unwrap_or(port) } else { port };
        Ports {
            loopback: chosen(config.port),
            lan: chosen(config.lan_port),
            open: Mutex::default(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        aye_core::lock(&self.open)
    }
}

impl Web {
    /// Opens the ports, and keeps them right as devices and networks come and go.
    pub(crate) fn follow_network(&self) {
        let (follower, listener) = (self.clone(), self.clone());
        self.0.hub.on_revoke(move |_| listener.refresh());
        self.refresh();
        let mut preferences = self.0.robots.preference_changes();
        tokio::spawn(async move {
            loop {
                let changed =
                    tokio::time::timeout(lan::CHECK_INTERVAL, preferences.changed()).await;
                let is_on_lan = follower.0.ports.lock().certificate.is_some();
                if changed.is_ok() || is_on_lan || follower.0.hub.has_transport_problem() {
                    follower.refresh();
                }
            }
        });
    }

    pub(crate) fn loopback_url(&self) -> Result<String, Error> {
        let transport = self.listen_on_loopback();
        first_address(transport, "web.port").map(|address| format!("http://{address}"))
    }

    /// Opens the LAN port now, and returns its URL and the certificate's fingerprint.
    pub(crate) fn open_lan(&self) -> Result<(String, String), Error> {
        let address = first_address(self.listen_on_lan(true), "web.lan_port or web.lan_address")?;
        self.0.hub.save_setting(&LAN_OFFERED, &address);
        let fingerprint = self.0.ports.lock().certificate.as_ref().map(|it| it.fingerprint.clone());
        Ok((format!("https://{address}"), fingerprint.unwrap_or_default()))
    }

    pub(crate) fn keep_lan_open_for(&self, device: &DeviceId) {
        let mut devices = self.lan_devices();
        devices.push(device.clone());
        self.0.hub.save_setting(&LAN_DEVICES, &devices);
        self.refresh();
    }

    fn lan_devices(&self) -> Vec<DeviceId> {
        let snapshot = self.0.hub.snapshot();
        let mut devices = self.0.hub.setting(&LAN_DEVICES).unwrap_or_default();
        devices.retain(|device| snapshot.device(device).is_some());
        devices
    }

    fn refresh(&self) {
        self.listen_on_loopback();
        self.listen_for_robot_scripts();
        let wanted = self.0.invitations.any_for_lan() || !self.lan_devices().is_empty();
        if wanted || self.0.ports.lock().certificate.is_some() {
            self.listen_on_lan(wanted);
        }
    }

    fn listen_on_loopback(&self) -> Transport {
        let address = (Ipv4Addr::LOCALHOST, self.0.ports.loopback).into();
        let serve = |listener| server::accept(listener, self.router(), None);
        let transport = self.0.ports.lock().loopback.update(&[address], serve);
        self.0.hub.set_transport("page", transport.clone());
        transport
    }

    fn listen_for_robot_scripts(&self) {
        const NAME: &str = "robot scripts";
        let port = self.0.robots.preferences().http_port.filter(|it| *it != self.0.ports.loopback);
        let address = port.map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
        let serve = |listener| server::accept(listener, self.router(), None);
        let transport = self.0.ports.lock().robot_scripts.update(address.as_slice(), serve);
        match port {
            Some(_) => self.0.hub.set_transport(NAME, transport),
            None => self.0.hub.remove_transport(NAME),
        }
    }

    fn listen_on_lan(&self, wanted: bool) -> Transport {
        let hosts: Vec<Ipv4Addr> = match self.0.config.lan_address {
            _ if !wanted => Vec::new(),
            Some(named) => vec![named],
            None => lan::nearest(&lan::all()).map(|lan| lan.address).collect(),
        };
        let mut transport = self.serve_https(&hosts).unwrap_or_else(|error| Transport {
            addresses: Vec::new(),
            problem: Some(format!("cannot make a certificate: {error}")),
        });
        if wanted && hosts.is_empty() {
            transport.problem =
                Some("this machine is on no local network; join the phone's".to_owned());
        }
        let mut reported = transport.clone();
        let offered =
            self.0.hub.setting(&LAN_OFFERED).filter(|_| !self.0.invitations.any_for_lan());
        if let (Some(old), Some(new)) =
            (offered.filter(|it| !transport.addresses.contains(it)), hosts.first())
        {
            let moved = format!(
                "phones know this machine as {old}, but it is now at {new}; run `aye pair phone` again"
            );
            reported.problem.get_or_insert(moved);
        }
        self.0.hub.set_transport("phone", reported);
        transport
    }

    fn serve_https(&self, hosts: &[Ipv4Addr]) -> Result<Transport, Box<dyn std::error::Error>> {
        let mut open = self.0.ports.lock();
        if open.certificate.is_none() && !hosts.is_empty() {
            open.certificate = Some(Certificate::load_or_make(&self.0.home, hosts)?);
        }
        let tls = open.certificate.as_ref().map(|certificate| certificate.acceptor.clone());
        let addresses: Vec<SocketAddr> =
            hosts.iter().map(|host| (*host, self.0.ports.lan).into()).collect();
        Ok(open
            .lan
            .update(&addresses, |listener| server::accept(listener, self.router(), tls.clone())))
    }
}

fn first_address(transport: Transport, keys: &str) -> Result<String, Error> {
    let problem = transport.problem.unwrap_or_default();
    let refusal = || {
        Error::Unavailable(format!(
            "{problem}. Otherwise, set {keys} in config.toml and run `aye stop`"
        ))
    };
    transport.addresses.into_iter().next().ok_or_else(refusal)
}
