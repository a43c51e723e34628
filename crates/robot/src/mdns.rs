//! Tells robots where the daemon is. They take the first address that they hear, so only the
//! trusted networks' addresses are offered, and only on those networks.

use std::net::{IpAddr, Ipv4Addr};

use mdns_sd::{IfKind, ServiceDaemon, ServiceInfo};

#[derive(Default)]
pub(crate) struct Advertiser(Option<Advert>);

struct Advert {
    responder: ServiceDaemon,
    addresses: Vec<Ipv4Addr>,
    port: u16,
}

impl Advertiser {
    pub fn update(&mut self, addresses: Vec<Ipv4Addr>, port: u16) -> Result<(), mdns_sd::Error> {
        if self.0.as_ref().is_some_and(|it| it.addresses == addresses && it.port == port) {
            return Ok(());
        }
        self.0 = None;
        let Some(first) = addresses.first() else { return Ok(()) };
        // Not the machine's own name, which its system's responder owns.
        let name = format!("aye-{}", first.to_string().replace('.', "-"));
        let hosts: Vec<IpAddr> = addresses.iter().map(|address| (*address).into()).collect();
        let advert = Advert { responder: ServiceDaemon::new()?, addresses, port };
        let responder = &advert.responder;
        responder.set_ip_check_interval(0)?;
        responder.disable_interface(IfKind::All)?;
        responder.enable_interface(hosts.iter().copied().map(IfKind::Addr).collect::<Vec<_>>())?;
        let (service, host) = (aye_robot_protocol::SERVICE, format!("{name}.local."));
        responder.register(ServiceInfo::new(service, &name, &host, &hosts[..], port, None)?)?;
        self.0 = Some(advert);
        Ok(())
    }
}

impl Drop for Advert {
    fn drop(&mut self) {
        let _ = self.responder.shutdown();
    }
}
