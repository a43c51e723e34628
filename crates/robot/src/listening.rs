//! Where robots can connect: nowhere until one is being paired, and then on that network.

use std::net::{IpAddr, Ipv4Addr};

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
        self.0.hub.on_revoke(move |_| {
            listener.erase_revoked_keys();
            listener.refresh();
        });
        self.refresh();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(lan::CHECK_INTERVAL).await;
                if follower.0.hub.has_transport(TRANSPORT) {
                    follower.refresh();
                }
            }
        });
    }

    pub(crate) fn refresh(&self) {
        let real = self.0.enrolment.borrow().is_some() || self.has_real_robot();
        let simulated = self.has_simulator();
        match self.port().filter(|_| real || simulated) {
            Some(port) if port.is_loopback_only() || !real => {
                drop(self.listen(&port, &[], simulated))
            }
            Some(port) => drop(self.listen(&port, &lan::all(), simulated)),
            None => {
                *lock(&self.0.sockets) = Sockets::default();
                self.0.hub.remove_transport(TRANSPORT);
            }
        }
    }

    /// A network where pairing is only being tried is not saved.
    fn port(&self) -> Option<Port> {
        let offered = self.0.enrolment.borrow().as_ref().map(|it| it.port.clone());
        offered.or_else(|| self.0.hub.setting(&SAVED))
    }

    pub(crate) fn keep_port(&self, port: &Port) {
        self.0.hub.save_setting(&SAVED, port);
    }

    fn has_real_robot(&self) -> bool {
        !self.pins().is_empty() || self.keys().iter().any(|it| !it.simulated)
    }

    fn has_simulator(&self) -> bool {
        self.keys().iter().any(|it| it.simulated)
    }

    pub(crate) fn is_loopback_only(&self) -> bool {
        self.port().is_some_and(|port| port.is_loopback_only())
    }

    /// Trusts the network that the machine is on now, unless the robot is a simulator.
    pub(crate) fn port_here(&self, endpoint: Endpoint, simulated: bool) -> Port {
        let is_first = !self.has_real_robot() && !self.has_simulator();
        let earlier = self.0.hub.setting(&SAVED).filter(|_| !is_first).unwrap_or(Port::new(PORT));
        let mut port = earlier.moved_to(self.0.overrides, PORT).moved_to(endpoint, PORT);
        if !simulated {
            port.trust_current_network(&lan::all());
        }
        port
    }

    pub(crate) fn open(&self, port: &Port, simulated: bool) -> Result<Vec<String>, String> {
        match self.listen(port, &lan::all(), simulated || self.has_simulator()) {
            Transport { problem: Some(problem), addresses } if addresses.is_empty() => {
                Err(format!(
                    "{problem}; stop StackChan Local's daemon if it runs, or set STACKCHAN_LOCAL_HOST \
                 and STACKCHAN_LOCAL_PORT"
                ))
            }
            Transport { addresses, .. } if addresses.is_empty() => {
                Err("this machine is on no local network".to_owned())
            }
            Transport { addresses, .. } => Ok(addresses),
        }
    }

    fn listen(&self, port: &Port, lans: &[Lan], simulated: bool) -> Transport {
        let mut trusted: Vec<_> = port.trusted(lans).iter().map(|lan| lan.address).collect();
        let simulators = port
            .host
            .filter(IpAddr::is_loopback)
            .or(simulated.then_some(Ipv4Addr::LOCALHOST.into()));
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
