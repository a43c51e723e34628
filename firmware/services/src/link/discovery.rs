//! Where to call next: the last address that worked and what mDNS offers, by turns. A wrong offer
//! costs only time, since it cannot have the key.

use core::net::SocketAddrV4;

use aye_robot_protocol::SERVICE;
use heapless::Vec;

use crate::Network;

const PTR: u8 = 12;
const SRV: u16 = 33;

pub struct Discovery {
    home: SocketAddrV4,
    /// Oldest first, so that a stranger who keeps answering goes to the back.
    offers: Vec<SocketAddrV4, 4>,
    tried_home: bool,
}

impl Discovery {
    pub fn new(home: SocketAddrV4) -> Discovery {
        Discovery { home, offers: Vec::new(), tried_home: false }
    }

    pub fn next(&mut self) -> SocketAddrV4 {
        self.tried_home = !self.tried_home || self.offers.is_empty();
        if self.tried_home { self.home } else { self.offers.remove(0) }
    }

    pub fn ask(network: &mut impl Network) {
        let header = [0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0];
        let name = SERVICE.split('.').flat_map(|it| [it.len() as u8].into_iter().chain(it.bytes()));
        let query: Vec<u8, 64> = header.into_iter().chain(name).chain([0, PTR, 0, 1]).collect();
        network.send_query(&query);
    }

    /// The reply's sender is the daemon's host, so its address records are not needed.
    pub fn listen(&mut self, network: &mut impl Network) {
        let mut packet = [0; 768];
        if let Some((length, host)) = network.receive_reply(&mut packet)
            && let Some(port) = offered_port(&packet[..length])
            && let offer = SocketAddrV4::new(host, port)
            && offer != self.home
            && !self.offers.contains(&offer)
        {
            let _ = self.offers.push(offer);
        }
    }
}

fn offered_port(packet: &[u8]) -> Option<u16> {
    let number = |at: usize| Some(u16::from_be_bytes(*packet.get(at..)?.first_chunk()?));
    let after_name = |mut at: usize| loop {
        match *packet.get(at)? {
            0 => return Some(at + 1),
            0xC0.. => return Some(at + 2),
            length => at += 1 + usize::from(length),
        }
    };
    let mut at = 12;
    for _ in 0..number(4)? {
        at = after_name(at)? + 4;
    }
    loop {
        at = after_name(at)?;
        if number(at)? == SRV {
            return number(at + 14);
        }
        at += 10 + usize::from(number(at + 8)?);
    }
}
