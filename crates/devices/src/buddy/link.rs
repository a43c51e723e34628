//! What the daemon and a buddy's link process say to each other, as JSON lines over its standard
//! streams. The process only moves bytes, so the system's Bluetooth and serial code can hang or
//! crash there without harm.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a link process says that the system keeps it from Bluetooth.
pub const NO_BLUETOOTH_PERMISSION: &str = "aye has no permission to use Bluetooth";

/// The one device that was paired. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "link", rename_all = "snake_case")]
pub enum Pin {
    Ble {
        /// On macOS, which hides addresses, the system's own id for the device.
        address: String,
        allow_unencrypted: bool,
    },
    Serial {
        path: String,
        usb: Option<UsbId>,
    },
}

/// What stays the same when a USB port is replugged and gets another name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsbId {
    pub vendor: u16,
    pub product: u16,
    /// Its serial number, or the socket that it is in if it has none.
    pub unit: String,
}

/// A line for the device. The next is sent only after [`Report::Sent`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub text: String,
    /// The device has acknowledged the line before, so its buffer is empty.
    pub caught_up: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Up,
    Sent,
    Received(Vec<u8>),
    /// Why the link is not up yet. The process keeps trying.
    Waiting(String),
    /// Why the process is about to exit.
    Down(String),
}

impl Pin {
    pub fn needs_encryption(&self) -> bool {
        matches!(self, Pin::Ble { allow_unencrypted: false, .. })
    }

    /// The same for any two pins of one device.
    pub fn identity(&self) -> String {
        match self {
            Pin::Ble { address, .. } => address.clone(),
            Pin::Serial { usb: Some(usb), .. } => {
                format!("{:04x}:{:04x}:{}", usb.vendor, usb.product, usb.unit)
            }
            Pin::Serial { path, usb: None } => path.clone(),
        }
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Pin::Ble { address: place, .. } | Pin::Serial { path: place, .. }) = self;
        formatter.pad(&aye_core::Visible::new(place))
    }
}
