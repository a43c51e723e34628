//! aye's robot firmware on a computer. The services are the very ones that a chip runs; only the
//! board and the network here are stand-ins.
#![forbid(unsafe_code)]

mod board;
mod network;
pub mod page;
mod picture;
mod running;
#[cfg(unix)]
mod usb;

pub use self::board::{Model, SimulatedBoard, Touch};
pub use self::picture::Picture;
pub use self::running::{Machine, Simulator};
