//! StackChan desk robots: the WebSocket server that they dial, and all that they show.
//! docs/robot.md describes it, with the rules that stock firmware forces on a server.
#![forbid(unsafe_code)]

mod command;
mod connection;
mod detector;
mod enrolment;
mod eye;
mod guest;
pub mod journal;
mod keys;
mod listening;
mod mdns;
mod member;
pub mod message;
mod orders;
mod performer;
mod preferences;
mod report;
mod session;
mod speech;
mod telemetry;
mod tools;
mod variables;
mod wire;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use aye_core::lock;
use aye_devices::lobby::Lobby;
use aye_devices::port::Endpoint;
use aye_hub::{Hub, Setting};
use serde_json::Value;
use tokio::sync::{Notify, mpsc, watch};

pub use self::command::Command;
pub use self::detector::{Face, Sight};
use self::enrolment::Enrolment;
pub use self::enrolment::{FACTORY_TOKEN, Invitation, PAIR_WITHIN, Pairing};
use self::journal::{Journal, Level, Subject};
pub use self::keys::{KeyGrant, KeyRequest};
use self::listening::Sockets;
use self::message::Frame;
use self::orders::Order;
pub use self::orders::{Outcome, Refusal};
pub use self::preferences::{Camera, Preferences, tracking_patch};
pub use self::telemetry::Telemetry;
pub use self::tools::Tool;
pub use self::variables::Variables;

const PREFERENCES: Setting<Preferences> = Setting::new("robot.preferences");

#[derive(Clone)]
pub struct Robots(Arc<Shared>);

struct Shared {
    hub: Hub,
    config: aye_config::Robot,
    /// From the daemon's own environment, which beats what was saved.
    overrides: Endpoint,
    preferences: watch::Sender<Arc<Preferences>>,
    enrolment: watch::Sender<Option<Enrolment>>,
    sockets: Mutex<Sockets>,
    lobby: Lobby,
    connected: Mutex<BTreeMap<(String, IpAddr), Arc<Robot>>>,
    journal: Journal,
    speech_problem: Mutex<Option<String>>,
    /// Why a connection was last turned away, for a pairing that fails.
    last_refusal: Mutex<Option<String>>,
}

/// A connected robot.
pub struct Robot {
    /// Its `deviceId` and address, so that a stranger cannot take a robot's place by its name.
    key: (String, IpAddr),
    telemetry: Mutex<Telemetry>,
    heard: Mutex<Instant>,
    orders: mpsc::Sender<Order>,
    frames: watch::Sender<Option<Arc<Frame>>>,
    sights: watch::Sender<Option<Arc<Sight>>>,
    replaced: Notify,
}

impl Robots {
    /// Listens only if a robot has been paired.
    pub fn start(hub: &Hub, config: aye_config::Robot, variables: &Variables) -> Robots {
        let robots = Robots(Arc::new(Shared {
            hub: hub.clone(),
            config,
            overrides: variables.endpoint,
            preferences: watch::Sender::new(Arc::new(
                hub.setting(&PREFERENCES).unwrap_or_default(),
            )),
            enrolment: watch::Sender::new(None),
            sockets: Mutex::default(),
            lobby: Lobby::default(),
            connected: Mutex::default(),
            journal: Journal::default(),
            speech_problem: Mutex::default(),
            last_refusal: Mutex::default(),
        }));
        if let Err(problem) = robots.change_preferences(&variables.patch) {
            tracing::warn!("robot: {problem}");
        }
        robots.follow_network(variables.endpoint);
        robots
    }

    pub fn preferences(&self) -> Arc<Preferences> {
        self.0.preferences.borrow().clone()
    }

    pub fn preference_changes(&self) -> watch::Receiver<Arc<Preferences>> {
        self.0.preferences.subscribe()
    }

    /// `patch` is any part of the [`Preferences`], as JSON.
    pub fn change_preferences(&self, patch: &Value) -> Result<(), String> {
        let changed = self.preferences().patched(patch)?;
        if changed != *self.preferences() {
            self.0.hub.save_setting(&PREFERENCES, &changed);
            self.0.preferences.send_replace(Arc::new(changed));
        }
        Ok(())
    }

    pub fn journal(&self) -> watch::Receiver<journal::Entries> {
        self.0.journal.0.subscribe()
    }

    fn note(&self, level: Level, subject: Subject, message: &str) {
        if level >= self.preferences().log_level {
            self.0.journal.add(level, subject, message);
        }
    }
}

impl Robot {
    pub fn telemetry(&self) -> Telemetry {
        lock(&self.telemetry).report()
    }

    /// The newest frame, while the camera is on.
    pub fn frames(&self) -> watch::Receiver<Option<Arc<Frame>>> {
        self.frames.subscribe()
    }

    /// The newest frame that was searched, while faces are tracked.
    pub fn sights(&self) -> watch::Receiver<Option<Arc<Sight>>> {
        self.sights.subscribe()
    }
}
