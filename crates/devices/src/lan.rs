//! Which of this machine's addresses a device on the desk can reach, and which network that is.

use std::net::Ipv4Addr;
use std::time::Duration;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

/// How often to look for a change of network.
pub const CHECK_INTERVAL: Duration = Duration::from_secs(10);

/// How the names of containers' and virtual machines' interfaces start.
const VIRTUAL: &[&str] = &[
    "docker", "br-", "veth", "virbr", "vmnet", "vboxnet", "lxc", "lxd", "cni", "podman", "flannel",
    "cali", "bridge1",
];
const VPN: &[&str] =
    &["tun", "tap", "utun", "wg", "tailscale", "zt", "ppp", "ipsec", "nordlynx", "zerotier"];

/// Half the world's homes and cafés use one subnet, so the router's hardware address tells them
/// apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub subnet: Ipv4Net,
    pub router: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lan {
    pub address: Ipv4Addr,
    pub network: Network,
    rank: Rank,
}

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Routed,
    Unrouted,
    /// Inside a container, this is the only way out.
    Virtual,
    /// A VPN or a public address, used only if the user names it.
    Far,
}

/// Every IPv4 address of this machine but loopback, best first.
pub fn all() -> Vec<Lan> {
    let mut lans = Vec::new();
    for interface in netdev::get_interfaces().iter().filter(|it| it.is_up() && !it.is_loopback()) {
        let name = interface.friendly_name.as_ref().unwrap_or(&interface.name);
        let router = interface.gateway.as_ref().map(|gateway| gateway.mac_addr.to_string());
        for address in &interface.ipv4 {
            let rank = rank(name, address.addr(), interface.is_point_to_point(), router.is_some());
            let network = Network { subnet: address.trunc(), router: router.clone() };
            lans.push(Lan { address: address.addr(), network, rank });
        }
    }
    lans.sort_by_key(|lan| lan.rank);
    lans
}

/// The networks of `lans` that the user's own devices are most likely on.
pub fn nearest(lans: &[Lan]) -> impl Iterator<Item = &Lan> {
    let best = lans.iter().map(|lan| lan.rank).min().filter(|rank| *rank != Rank::Far);
    lans.iter().filter(move |lan| Some(lan.rank) == best)
}

fn rank(name: &str, address: Ipv4Addr, point_to_point: bool, routed: bool) -> Rank {
    let name = name.to_lowercase();
    let named = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let local = address.is_private() || address.is_documentation();
    if !local || point_to_point || named(VPN) {
        Rank::Far
    } else if named(VIRTUAL) {
        Rank::Virtual
    } else if routed {
        Rank::Routed
    } else {
        Rank::Unrouted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(interfaces: &[(&str, &str, bool)]) -> Vec<String> {
        let lan = |&(name, address, routed): &(&str, &str, bool)| {
            let subnet: Ipv4Net = address.parse().unwrap();
            let rank = rank(name, subnet.addr(), false, routed);
            Lan { address: subnet.addr(), network: Network { subnet, router: None }, rank }
        };
        let lans: Vec<Lan> = interfaces.iter().map(lan).collect();
        nearest(&lans).map(|lan| lan.address.to_string()).collect()
    }

    #[test]
    fn wifi_is_chosen_over_vpns_and_containers() {
        let laptop = [
            ("docker0", "172.17.0.1/16", false),
            ("tun0", "10.8.0.2/24", true),
            ("tailscale0", "100.64.0.7/32", false),
            ("vEthernet (WSL)", "172.20.0.1/20", false),
            ("wlan0", "192.168.1.20/24", true),
        ];
        assert_eq!(chosen(&laptop), ["192.168.1.20"]);
    }

    #[test]
    fn a_public_address_or_a_vpn_is_never_chosen() {
        assert_eq!(
            chosen(&[("eth0", "100.200.0.4/24", true), ("wg0", "10.0.0.2/24", false)]),
            [""; 0]
        );
    }
}
