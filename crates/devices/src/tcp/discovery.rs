//! Answers `{"type":"discover"}` over UDP with an address, and nothing more.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};

use serde_json::{Value, json};
use tokio::sync::watch;

use crate::lan::Lan;
use crate::listeners::{ACCEPT_PAUSE, Task};

#[derive(Default)]
pub struct Discovery {
    socket: Option<(SocketAddr, Task)>,
    lans: watch::Sender<Vec<Lan>>,
}

impl Discovery {
    pub fn update(&mut self, loopback: Option<IpAddr>, lans: Vec<Lan>, port: u16) {
        // Only a socket on every address hears broadcasts, so `serve` picks whom to answer.
        let host = if lans.is_empty() { loopback } else { Some(Ipv4Addr::UNSPECIFIED.into()) };
        let wanted = host.map(|host| SocketAddr::new(host, port));
        self.lans.send_replace(lans);
        if wanted == self.socket.as_ref().map(|(address, _)| *address) {
            return;
        }
        self.socket = None;
        self.socket =
            wanted.map(|address| (address, Task::spawn(serve(address, self.lans.subscribe()))));
    }
}

async fn serve(address: SocketAddr, lans: watch::Receiver<Vec<Lan>>) {
    // The port may still be held by the task that this one replaces, or by another program.
    let socket = loop {
        let bound = UdpSocket::bind(address).and_then(|it| it.set_nonblocking(true).map(|()| it));
        match bound.and_then(tokio::net::UdpSocket::from_std) {
            Ok(socket) => break socket,
            Err(_) => tokio::time::sleep(10 * ACCEPT_PAUSE).await,
        }
    };
    let mut datagram = [0; 256];
    loop {
        let Ok((length, peer)) = socket.recv_from(&mut datagram).await else { continue };
        let request: Value = serde_json::from_slice(&datagram[..length]).unwrap_or_default();
        let host = match peer.ip() {
            _ if request["type"] != "discover" => None,
            IpAddr::V4(asker) if !asker.is_loopback() => {
                let lans = lans.borrow();
                lans.iter()
                    .find(|lan| lan.network.subnet.contains(&asker))
                    .map(|lan| lan.address.into())
            }
            _ if address.ip().is_loopback() => Some(address.ip()),
            _ => Some(IpAddr::from(Ipv4Addr::LOCALHOST)),
        };
        if let Some(host) = host {
            let reply = json!({"type": "discover_response", "host": host, "port": address.port()});
            let _ = socket.send_to(format!("{reply}\n").as_bytes(), peer).await;
        }
    }
}
