//! Something that a person answers prompts on.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::id::{DeviceId, SessionId};
use crate::text::Visible;
use crate::time::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub id: DeviceId,
    pub kind: DeviceKind,
    pub name: Visible,
    /// The one session that it may see and answer; `None` for all of them.
    pub session: Option<SessionId>,
    /// Set for a device that paired with a session's own code: it lasts as long as that session,
    /// and is recognised by this address.
    pub address: Option<IpAddr>,
    pub paired: Time,
}

/// A [`Device`] as scripts get it, from `aye devices --json` and the API.
#[derive(Debug, Serialize)]
pub struct DeviceListing<'a> {
    id: &'a DeviceId,
    kind: DeviceKind,
    name: &'a str,
    session: Option<&'a SessionId>,
    paired: jiff::Timestamp,
    connected: bool,
}

impl Device {
    pub fn listing(&self, connected: bool) -> DeviceListing<'_> {
        let (session, paired) = (self.session.as_ref(), self.paired.timestamp());
        DeviceListing {
            id: &self.id,
            kind: self.kind,
            name: &self.name,
            session,
            paired,
            connected,
        }
    }

    pub fn follows(&self, session: &SessionId) -> bool {
        self.session.as_ref().is_none_or(|own| own == session)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceKind {
    Api,
    Ntfy,
    /// A browser on the LAN.
    Phone,
    Ble,
    Robot,
    Serial,
    Tcp,
    Telegram,
    Watch,
    /// A browser on this machine, or behind the user's own proxy.
    Web,
}

impl DeviceKind {
    const ALL: &[DeviceKind] = &[
        DeviceKind::Api,
        DeviceKind::Ble,
        DeviceKind::Phone,
        DeviceKind::Robot,
        DeviceKind::Serial,
        DeviceKind::Tcp,
        DeviceKind::Ntfy,
        DeviceKind::Telegram,
        DeviceKind::Watch,
        DeviceKind::Web,
    ];

    pub fn from_name(name: &str) -> Option<DeviceKind> {
        DeviceKind::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            DeviceKind::Api => "api",
            DeviceKind::Phone => "phone",
            DeviceKind::Ble => "ble",
            DeviceKind::Robot => "robot",
            DeviceKind::Serial => "serial",
            DeviceKind::Ntfy => "ntfy",
            DeviceKind::Tcp => "tcp",
            DeviceKind::Telegram => "telegram",
            DeviceKind::Watch => "watch",
            DeviceKind::Web => "web",
        }
    }
}
