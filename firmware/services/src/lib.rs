//! All that aye's robot firmware does, apart from any chip. Give [`Firmware::step`] the time, a
//! [`Board`] and a [`Network`] about every 10 ms. It never waits, and all its buffers are fixed.
#![no_std]
#![forbid(unsafe_code)]

mod board;
mod character;
mod commands;
mod console;
mod dialog;
mod display;
mod firmware;
mod input;
mod json;
mod link;
mod self_test;
mod telemetry;

pub use self::board::{Battery, Board, Closed, Motion, Network, Page, Part, Pose, Trouble};
pub use self::display::{HEIGHT, WIDTH};
pub use self::firmware::Firmware;
pub use self::link::{MAX_MESSAGE, MDNS};

/// Milliseconds since the start.
pub type Time = u64;

const VERSION: &str = concat!("aye-", env!("CARGO_PKG_VERSION"));
