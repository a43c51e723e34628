//! What `aye pair robot --usb` and the firmware say over the serial port. A request is a line with
//! a word and perhaps JSON. A reply is a line that starts with one of the prefixes here; other
//! lines are for people.

use core::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

use crate::noise::Key;

/// Bytes in a request, at most.
pub const MAX_LINE: usize = 1024;
/// Wi-Fi's own limits, in bytes.
pub const MAX_SSID: usize = 32;
pub const PASSWORD_BYTES: core::ops::RangeInclusive<usize> = 8..=64;

pub const IDENTIFY: &str = "identify";
/// Followed by [`Settings`].
pub const PROVISION: &str = "provision";
pub const SELF_TEST: &str = "selftest";
pub const FORGET: &str = "forget";

/// Followed by an [`Identity`].
pub const IDENTITY: &str = "aye identity ";
pub const SAVED: &str = "aye saved";
/// Followed by the reason.
pub const REFUSED: &str = "aye refused: ";

/// The board that runs on the daemon's own machine, and so needs no Wi-Fi.
pub const SIMULATOR: &str = "simulator";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity<S> {
    pub board: S,
    pub version: S,
    pub mac: S,
}

/// All that a robot keeps. No request reads it back.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings<S> {
    pub ssid: S,
    /// Empty for an open network.
    pub password: S,
    /// The robot's id in `aye devices`, which tells the daemon which key to use.
    pub id: S,
    pub key: Key,
    /// Where the daemon was at pairing. mDNS finds it if it moves.
    pub host: Ipv4Addr,
    pub port: u16,
    pub language: Language,
}

/// Of the robot's own words. A card's text is drawn as it comes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "en")]
    English,
    #[serde(rename = "zh-Hans")]
    SimplifiedChinese,
    #[serde(rename = "zh-Hant")]
    TraditionalChinese,
}
