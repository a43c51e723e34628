//! What every connected robot gets, paired or not: the hello, numbered commands, and a record of
//! what it says.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aye_core::{cut_line, lock};
use aye_robot_protocol::event::Status;
use serde::Serialize;
use serde_json::json;
use tokio::sync::{mpsc, watch};

use crate::command::Command;
use crate::journal::{Level, Subject};
use crate::message::{Body, Cue, Frame, Handshake, Message};
use crate::orders::Order;
use crate::performer::{CommandId, Moment, Outbox};
use crate::telemetry::Telemetry;
use crate::wire::{Parting, Wire, offline_after};
use crate::{Robot, Robots};

/// Current firmware never pauses its telemetry, so this much silence means that it is not there.
const SILENCE: Duration = Duration::from_secs(3);
const MAX_ORDERS: usize = 32;
const MAX_VERSION: usize = 60;

pub(crate) struct Session {
    pub robots: Robots,
    pub robot: Arc<Robot>,
    pub handshake: Handshake,
    id: String,
    offline_after: Duration,
}

/// A message, after the telemetry has taken note of it.
pub(crate) enum Heard {
    Cue(Cue, Moment),
    Frame(Frame),
    Telemetry,
}

impl Session {
    /// A robot that is still talking keeps its place, unless the caller has its key.
    /// The receiver gets its orders.
    pub async fn open(
        robots: Robots,
        wire: &mut Wire,
        handshake: Handshake,
        address: IpAddr,
    ) -> Result<(Session, mpsc::Receiver<Order>), Parting> {
        let (id, heartbeat_ms) = (aye_hub::random_hex(6), robots.preferences().heartbeat_ms.get());
        let offline_after = offline_after(heartbeat_ms);
        let telemetry = Telemetry {
            device_id: handshake.device_id.clone(),
            address: address.to_string(),
            session_id: id.clone(),
            firmware_version: cut_line(&handshake.firmware_version, MAX_VERSION),
            capabilities: handshake.capabilities.clone(),
            audio_params: handshake.audio_params.clone(),
            status: "online",
            heartbeat_interval_ms: heartbeat_ms,
            connected_at: Some(aye_hub::now().timestamp()),
            ..Telemetry::default()
        };
        let (orders, ordered) = mpsc::channel(MAX_ORDERS);
        let robot = Arc::new(Robot {
            key: (handshake.device_id.clone(), address),
            telemetry: telemetry.into(),
            heard: Instant::now().into(),
            orders,
            frames: watch::Sender::default(),
            sights: watch::Sender::default(),
            replaced: Default::default(),
        });
        {
            let mut connected = lock(&robots.0.connected);
            let twin = connected.get(&robot.key);
            if handshake.proven.is_none()
                && twin.is_some_and(|twin| lock(&twin.heard).elapsed() < SILENCE)
            {
                return Err(Parting::Twin);
            }
            if let Some(twin) = connected.insert(robot.key.clone(), robot.clone()) {
                twin.replaced.notify_one();
            }
        }
        let session = Session { robots, robot, handshake, id, offline_after };
        wire.admit(&session.handshake.device_id);
        let hello = json!({
            "type": "daemon.hello",
            "protocolVersion": "1.2",
            "sessionId": session.id,
            "heartbeatIntervalMs": heartbeat_ms,
            "featureFlags": ["binaryCameraFrame", "mediaCredit"],
            "featureParams": {
                "binaryCameraFrame": {"envelope": "SCL1", "cameraKind": 1},
                "mediaCredit": {"defaultCreditFrames": 2, "maxCreditFrames": 12},
            },
            "audioParams": session.handshake.audio_params,
        });
        wire.send(&[hello]).await?;
        session.note(Level::Info, Subject::Device, &format!("connected from {address}"));
        Ok((session, ordered))
    }

    pub fn note(&self, level: Level, subject: Subject, message: &str) {
        self.robots.note(level, subject, &format!("{}: {message}", self.handshake.device_id));
    }

    /// When it can no longer take a prompt, unless it says something first.
    pub fn silent_at(&self) -> Instant {
        let reports_often = self.handshake.can("bmi270") || self.handshake.aye_cards.is_some();
        let patience = if reports_often { SILENCE } else { self.offline_after };
        *lock(&self.robot.heard) + patience
    }

    pub fn offline_at(&self) -> Instant {
        *lock(&self.robot.heard) + self.offline_after
    }

    pub fn hear(&self, message: Message) -> Heard {
        let moment = Moment { seq: message.seq, clock: message.clock, arrived: Instant::now() };
        *lock(&self.robot.heard) = moment.arrived;
        let cue = message.cue();
        match (&cue, &message.body) {
            (Some(Cue::Reply(reply)), _) if reply.status == Status::Failed => {
                let why = reply.message.as_deref().unwrap_or_default();
                self.note(Level::Warn, Subject::Command, &format!("a command failed: {why}"));
            }
            (_, Body::Error(error)) => self.note(Level::Warn, Subject::Device, error),
            _ => {}
        }
        match (cue, lock(&self.robot.telemetry).take(message, aye_hub::now())) {
            (Some(cue), _) => Heard::Cue(cue, moment),
            (_, Some(frame)) => Heard::Frame(frame),
            _ => Heard::Telemetry,
        }
    }

    /// A robot can answer a former connection's commands on this one, so ids name the session.
    pub fn command_id(&self, id: &str) -> Option<CommandId> {
        id.strip_prefix(&self.id)?.strip_prefix('-')?.parse().ok().map(CommandId)
    }

    pub async fn flush(&self, wire: &mut Wire, out: &mut Outbox) -> Result<(), Parting> {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "robot.command", rename_all = "camelCase")]
        struct Envelope {
            seq: u64,
            command_id: String,
            command: Command,
        }
        if out.queued.is_empty() {
            return Ok(());
        }
        lock(&self.robot.telemetry).mode = out.mode;
        let wrap = |(CommandId(seq), command)| Envelope {
            seq,
            command_id: format!("{}-{seq}", self.id),
            command,
        };
        wire.send(&out.queued.drain(..).map(wrap).collect::<Vec<_>>()).await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        lock(&self.robots.0.connected).retain(|_, robot| !Arc::ptr_eq(robot, &self.robot));
        self.robot.frames.send_replace(None);
        self.robot.sights.send_replace(None);
    }
}
