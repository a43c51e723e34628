//! What the services need from a board, be it a chip or the simulator.

use core::net::{Ipv4Addr, SocketAddrV4};

use aye_robot_protocol::{Color, usb};
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::{DrawTarget, Point};

pub type Part<T> = Result<T, Trouble>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// This board has no such part.
    Absent,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Battery {
    pub percent: u8,
    pub charging: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motion {
    /// In m/s².
    pub acceleration: [f32; 3],
    /// In degrees a second.
    pub rotation: [f32; 3],
}

/// In tenths of a degree. A greater pitch looks further up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pose {
    pub yaw: i32,
    pub pitch: i32,
}

/// What survives a restart.
pub type Page = [u8; usb::MAX_LINE];

pub trait Board {
    /// 320 by 240.
    type Display: DrawTarget<Color = Rgb565>;

    fn name(&self) -> &'static str;
    fn mac(&self) -> [u8; 6];
    /// Must be fit for keys while the network is up.
    fn random(&mut self) -> [u8; 32];
    fn display(&mut self) -> Part<&mut Self::Display>;
    fn load(&mut self, page: &mut Page) -> Part<()>;
    fn save(&mut self, page: &Page) -> Part<()>;
    fn read_serial(&mut self) -> Option<u8>;
    /// Drops the text if nobody listens.
    fn write_serial(&mut self, text: &str);

    /// Where the first finger is, and how many there are.
    fn touch(&mut self) -> Part<Option<(Point, u8)>> {
        Err(Trouble::Absent)
    }

    /// Whether the left one and the right one are down.
    fn buttons(&mut self) -> Part<[bool; 2]> {
        Err(Trouble::Absent)
    }

    fn battery(&mut self) -> Part<Battery> {
        Err(Trouble::Absent)
    }

    fn motion(&mut self) -> Part<Motion> {
        Err(Trouble::Absent)
    }

    fn head(&mut self) -> Part<Pose> {
        Err(Trouble::Absent)
    }

    fn turn_head(&mut self, _to: Pose, _milliseconds: u16) -> Part<()> {
        Err(Trouble::Absent)
    }

    /// Left and right.
    fn light(&mut self, _colors: [Color; 2]) -> Part<()> {
        Err(Trouble::Absent)
    }
}

/// The connection is gone, or must go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closed;

/// Wi-Fi, one TCP connection and one UDP socket. No call waits.
pub trait Network {
    /// Keeps trying from now on. An empty name leaves the network.
    fn join(&mut self, ssid: &str, password: &str);
    /// Ours, once joined.
    fn address(&self) -> Option<Ipv4Addr>;

    fn connect(&mut self, to: SocketAddrV4);
    /// Both say 0 if nothing can be moved yet, as while connecting.
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Closed>;
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Closed>;
    fn close(&mut self);

    /// Sends to [`crate::MDNS`] from some other port, so that replies come to us alone.
    fn send_query(&mut self, packet: &[u8]);
    fn receive_reply(&mut self, buffer: &mut [u8]) -> Option<(usize, Ipv4Addr)>;
}
