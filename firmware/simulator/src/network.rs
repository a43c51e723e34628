//! This computer's sockets, in place of Wi-Fi.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpStream, UdpSocket};
use std::time::Duration;

use aye_firmware_services::{Closed, MDNS, Network};

#[derive(Default)]
pub struct HostNetwork {
    pub out_of_range: bool,
    /// The Wi-Fi network's name and password.
    pub joined: Option<(String, String)>,
    stream: Option<TcpStream>,
    /// Only once it has called beyond loopback, so that a local trial sends nothing to the LAN.
    udp: Option<UdpSocket>,
}

impl HostNetwork {
    fn attempt(
        &mut self,
        io: impl FnOnce(&mut TcpStream) -> io::Result<usize>,
    ) -> Result<usize, Closed> {
        match io(self.stream.as_mut().ok_or(Closed)?) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            Ok(0) | Err(_) => Err(Closed),
            Ok(count) => Ok(count),
        }
    }
}

impl Network for HostNetwork {
    fn join(&mut self, ssid: &str, password: &str) {
        self.joined = (!ssid.is_empty()).then(|| (ssid.to_owned(), password.to_owned()));
    }

    fn address(&self) -> Option<Ipv4Addr> {
        (self.joined.is_some() && !self.out_of_range).then_some(Ipv4Addr::LOCALHOST)
    }

    fn connect(&mut self, to: SocketAddrV4) {
        let stream = TcpStream::connect_timeout(&to.into(), Duration::from_millis(300)).ok();
        self.stream =
            stream.filter(|it| it.set_nonblocking(true).and(it.set_nodelay(true)).is_ok());
        if self.udp.is_none() && !to.ip().is_loopback() {
            let udp = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok();
            self.udp = udp.filter(|it| it.set_nonblocking(true).is_ok());
        }
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Closed> {
        self.attempt(|stream| stream.read(buffer))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<usize, Closed> {
        self.attempt(|stream| stream.write(bytes))
    }

    fn close(&mut self) {
        self.stream = None;
    }

    fn send_query(&mut self, packet: &[u8]) {
        if let Some(udp) = &self.udp {
            let _ = udp.send_to(packet, MDNS);
        }
    }

    fn receive_reply(&mut self, buffer: &mut [u8]) -> Option<(usize, Ipv4Addr)> {
        match self.udp.as_ref()?.recv_from(buffer) {
            Ok((length, SocketAddr::V4(from))) => Some((length, *from.ip())),
            _ => None,
        }
    }
}
