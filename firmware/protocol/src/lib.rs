//! The parts of the robot protocol that both the daemon and aye's firmware use. `S` is whichever
//! string type an end has. docs/robot.md describes the protocol, and docs/firmware.md what aye adds.
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod cards;
pub mod command;
pub mod event;
pub mod noise;
pub mod usb;
mod values;

pub use self::values::{Color, Ranged};

pub const PORT: u16 = 8787;
pub const PATH: &str = "/stackchan/local";
/// What a robot asks mDNS for.
pub const SERVICE: &str = "_stackchan-local._tcp.local.";
