//! One module for each family of devices: a codec, plus a link to the [`aye_hub::Hub`]. Families
//! know nothing of each other, and all pass one conformance suite.
#![forbid(unsafe_code)]

pub mod ascii;
pub mod buddy;
mod heartbeat;
pub mod lan;
pub mod lines;
pub mod listeners;
pub mod lobby;
pub mod port;
pub mod qr;
pub mod screen;
pub mod tcp;
