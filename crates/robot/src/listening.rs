//! Where robots can connect: nowhere until one is being paired, and then on that network.

use std::net::IpAddr;

use aye_core::lock;
use aye_devices::lan::{self, Lan};
use aye_devices::listeners::Listeners;
use aye_devices::port::{Endpoint, Port};
use aye_hub::{Setting, Transport};
use aye_robot_protocol::PORT;

use crate::mdns::Advertiser;
use crate::{Robots, connection};

const SAVED: Setting<Port> = Setting::new("robot.port");
const TRANSPORT: &str = "robot";

#[derive(Default)]
pub(crate) struct Sockets {
    listeners: Listeners,
    advertiser: Advertiser,
}

impl Robots {
    /// Keeps the port right as robots and networks come and go.
    pub(crate) fn follow_network(&self, overrides: Endpoint) {
        if let Some(saved) = self.0.hub.setting(&SAVED) {
            self.0.hub.save_setting(&SAVED, &saved.moved_to(overrides, PORT));
        }
        let (follower, listener) = (self.clone(), self.clone());
        self.0.hub.on_revoke(move |_| listener.refresh());
        self.refresh();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(lan::CHECK_INTERVAL).await;
                follower.refresh();
            }
        });
    }

    pub(crate) fn refresh(&self) {
        let wanted = self.0.enrolment.borrow().is_some() || !self.pins().is_empty();
        match self.0.hub.setting(&SAVED).filter(|_| wanted) {
            Some(port) if port.is_loopback_only() => drop(self.listen(&port, &[])),
            Some(port) => drop(self.listen(&port, &lan::all())),
            None => {
                *lock(&self.0.sockets) = Sockets::default();
                self.0.hub.remove_transport(TRANSPORT);
            }
        }
    }

    /// Trusts the network that the machine is on now.
    pub(crate) fn open_here(&self, endpoint: Endpoint) -> Result<Vec<String>, String> {
        let is_first = self.pins().is_empty();
        let earlier = self.0.hub.setting(&SAVED).filter(|_| !is_first).unwrap_or(Port::new(PORT));
        let mut port = earlier.moved_to(self.0.overrides, PORT).moved_to(endpoint, PORT);
        let lans = lan::all();
        port.trust_current_network(&lans);
        match self.listen(&port, &lans) {
            Transport { problem: Some(problem), addresses } if addresses.is_empty() => {
                Err(format!(
                    "{problem}; stop StackChan Local's daemon if it runs, or set STACKCHAN_LOCAL_HOST \
                 and STACKCHAN_LOCAL_PORT"
                ))
            }
            Transport { addresses, .. } if addresses.is_empty() => {
                Err("this machine is on no local network".to_owned())
            }
            Transport { addresses, .. } => {
                self.0.hub.save_setting(&SAVED, &port);
                Ok(addresses)
            }
        }
    }

    fn listen(&self, port: &Port, lans: &[Lan]) -> Transport {
        let mut trusted: Vec<_> = port.trusted(lans).iter().map(|lan| lan.address).collect();
        let simulators = port.host.filter(IpAddr::is_loopback);
        let hosts = simulators.into_iter().chain(trusted.iter().map(|host| (*host).into()));
        let robots = self.clone();
        let serve = move |stream, peer| connection::serve(robots.clone(), stream, peer);
        let mut sockets = lock(&self.0.sockets);
        let mut transport = port.listen(&mut sockets.listeners, hosts, serve);
        let is_open = |host: &_| transport.addresses.contains(&format!("{host}:{}", port.port));
        trusted.retain(|host| self.preferences().mdns && is_open(host));
        if let Err(error) = sockets.advertiser.update(trusted, port.port) {
            transport.problem.get_or_insert(format!("cannot advertise with mDNS: {error}"));
        }
        self.0.hub.set_transport(TRANSPORT, transport.clone());
        transport
    }
}
