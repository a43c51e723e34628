//! USB serial: finding a port again, and writing no faster than the board reads.

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use aye_devices::buddy::link::{Delivery, Pin, Report, UsbId};
use serialport::{ErrorKind, SerialPortInfo, SerialPortType};
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_serial::SerialStream;

use crate::{Receiver, Sender};

const BAUD: u32 = 115_200;
/// The board's buffer holds 256 bytes, and with its screen off it reads them every 100 ms.
const BURST: usize = 250;
const DRAINED_AFTER: Duration = Duration::from_millis(150);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Espressif's own USB, and the bridges on its boards: FTDI, Silicon Labs, WCH. Then Seeed.
const LIKELY_VENDORS: [u16; 5] = [0x303a, 0x0403, 0x10c4, 0x1a86, 0x2886];

pub struct Port {
    pub path: String,
    pub description: String,
    pub likely: bool,
    usb: Option<UsbId>,
}

/// The USB ports, the likely ones first. None is opened, since that can reset what is behind it.
pub fn ports() -> Vec<Port> {
    // The library panics without this folder, which some containers lack.
    if cfg!(target_os = "linux") && !Path::new("/sys/class/tty").exists() {
        return Vec::new();
    }
    let mut ports: Vec<Port> =
        serialport::available_ports().into_iter().flatten().filter_map(describe).collect();
    ports.sort_by_key(|port| (!port.likely, port.path.clone()));
    ports
}

fn describe(info: SerialPortInfo) -> Option<Port> {
    let SerialPortType::UsbPort(usb) = info.port_type else { return None };
    // macOS lists each port twice, and opening the /dev/tty.* one waits for a modem.
    if info.port_name.starts_with("/dev/tty.") {
        return None;
    }
    // Silicon Labs gives every unprogrammed bridge the same number.
    let number = usb.serial_number.filter(|number| !number.is_empty() && number != "0001");
    let unit = number.or(usb.location.map(|socket| format!("socket {socket}")));
    let words: Vec<String> = usb.manufacturer.into_iter().chain(usb.product).collect();
    Some(Port {
        path: info.port_name,
        description: format!("{} ({:04x}:{:04x})", words.join(" "), usb.vid, usb.pid),
        likely: LIKELY_VENDORS.contains(&usb.vid),
        usb: unit.map(|unit| UsbId { vendor: usb.vid, product: usb.pid, unit }),
    })
}

/// Pins the port that the user named, which may be a link to one.
pub fn pin(named: &str) -> io::Result<Pin> {
    let named = named.replace("/dev/tty.", "/dev/cu.");
    let target = Path::new(&named).canonicalize().ok();
    let is_named = |port: &Port| {
        port.path.eq_ignore_ascii_case(&named) || target.as_deref() == Some(Path::new(&port.path))
    };
    Ok(match ports().into_iter().find(is_named) {
        Some(Port { path, usb: usb @ Some(_), .. }) => Pin::Serial { path, usb },
        _ => Pin::Serial { path: std::path::absolute(named)?.to_string_lossy().into(), usb: None },
    })
}

/// Another device that has taken the port's old name is left alone.
fn find(ports: Vec<Port>, path: &str, usb: &UsbId) -> Option<String> {
    let same = ports.into_iter().filter(|port| port.usb.as_ref() == Some(usb));
    same.map(|port| port.path).min_by_key(|found| found != path)
}

/// Waits until the port is there.
pub(crate) async fn open(
    path: &str,
    usb: Option<&UsbId>,
) -> anyhow::Result<(Paced, ReadHalf<SerialStream>)> {
    loop {
        match try_open(path, usb) {
            Ok(stream) => {
                let (reader, port) = tokio::io::split(stream);
                return Ok((Paced { port, unread: 0, written: Instant::now() }, reader));
            }
            Err(error) => crate::report(&Report::Waiting(error.to_string()))?,
        }
        sleep(LOOK_EVERY).await;
    }
}

fn try_open(path: &str, usb: Option<&UsbId>) -> anyhow::Result<SerialStream> {
    let path = match usb {
        Some(usb) => find(ports(), path, usb).ok_or_else(unplugged)?,
        None => path.to_owned(),
    };
    SerialStream::open(&tokio_serial::new(&path, BAUD)).map_err(|error| explain(&path, &error))
}

/// For a short exchange without a runtime. A read or a write gives up after `patience`.
pub fn open_now(
    path: &str,
    patience: Duration,
) -> anyhow::Result<impl io::Read + io::Write + use<>> {
    let port = serialport::new(path.replace("/dev/tty.", "/dev/cu."), BAUD).timeout(patience);
    port.open().map_err(|error| explain(path, &error))
}

fn unplugged() -> anyhow::Error {
    anyhow!("it is not plugged in")
}

fn explain(path: &str, error: &serialport::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::Io(io::ErrorKind::NotFound) => unplugged(),
        ErrorKind::Io(io::ErrorKind::PermissionDenied) => anyhow!(
            "you may not open {path}; join the group that owns it (often dialout), and log in again"
        ),
        _ => anyhow!("cannot use {path} as a serial port ({error}); is another program using it?"),
    }
}

pub(crate) struct Paced {
    port: WriteHalf<SerialStream>,
    /// What may still be in the board's buffer.
    unread: usize,
    written: Instant,
}

impl Sender for Paced {
    async fn send(&mut self, delivery: &Delivery) -> anyhow::Result<()> {
        let mut rest = delivery.text.as_bytes();
        if delivery.caught_up || self.written.elapsed() >= DRAINED_AFTER {
            self.unread = 0;
        }
        while !rest.is_empty() {
            if self.unread == BURST {
                sleep_until(self.written + DRAINED_AFTER).await;
                self.unread = 0;
            }
            let (burst, after) = rest.split_at(rest.len().min(BURST - self.unread));
            self.port.write_all(burst).await?;
            (self.unread, self.written, rest) = (self.unread + burst.len(), Instant::now(), after);
        }
        Ok(())
    }

    /// Closing the port could drop what is not yet on the wire.
    async fn hang_up(&mut self) {
        sleep_until(self.written + DRAINED_AFTER).await;
    }
}

impl Receiver for ReadHalf<SerialStream> {
    async fn receive(&mut self) -> anyhow::Result<Vec<u8>> {
        let mut bytes = [0; 1024];
        let count = self.read(&mut bytes).await?;
        ensure!(count > 0, "it was unplugged");
        Ok(bytes[..count].to_vec())
    }
}

#[cfg(test)]
mod tests {
    use serialport::{Location, UsbPortInfo};

    use super::*;

    fn port(path: &str, number: Option<&str>, socket: u8) -> Port {
        let usb = UsbPortInfo {
            vid: 0x1a86,
            pid: 0x55d4,
            serial_number: number.map(str::to_owned),
            manufacturer: None,
            product: None,
            location: Some(Location::new("1".to_owned(), vec![socket])),
        };
        let port_type = SerialPortType::UsbPort(usb);
        describe(SerialPortInfo { port_name: path.to_owned(), port_type }).unwrap()
    }

    #[test]
    fn a_replugged_stick_is_found_and_a_stranger_in_its_place_is_not() {
        let usb = port("ttyUSB0", Some("A1"), 1).usb.unwrap();
        let replugged = vec![port("ttyUSB0", Some("B2"), 1), port("ttyUSB1", Some("A1"), 2)];
        assert_eq!(find(replugged, "ttyUSB0", &usb).unwrap(), "ttyUSB1");
        assert_eq!(find(vec![port("ttyUSB0", Some("B2"), 1)], "ttyUSB0", &usb), None);
    }

    #[test]
    fn one_without_a_number_of_its_own_is_known_by_its_socket() {
        for number in [None, Some("0001")] {
            let usb = port("ttyUSB0", number, 1).usb.unwrap();
            let replugged = vec![port("ttyUSB0", number, 2), port("ttyUSB1", number, 1)];
            assert_eq!(find(replugged, "ttyUSB0", &usb).unwrap(), "ttyUSB1");
        }
    }
}
