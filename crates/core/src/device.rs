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

impl Device {
    pub fn follows(&self, session: &SessionId) -> bool {
        self.session.as_ref().is_none_or(|own| own == session)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceKind {
    Tcp,
    Watch,
}

impl DeviceKind {
    const ALL: [DeviceKind; 2] = [DeviceKind::Tcp, DeviceKind::Watch];

    pub fn from_name(name: &str) -> Option<DeviceKind> {
        DeviceKind::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            DeviceKind::Tcp => "tcp",
            DeviceKind::Watch => "watch",
        }
    }
}
