//! What scripts, the console and the agent's tools may ask of a robot.

use std::sync::Arc;
use std::time::Duration;

use aye_core::lock;
use aye_robot_protocol::event::Status;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::command::Command;
use crate::journal::{Level, Subject};
use crate::message::Frame;
use crate::preferences::Camera;
use crate::{Robot, Robots};

/// An order waits while an answer's result is on the face.
const SENT_WITHIN: Duration = Duration::from_secs(5);
const ACK_WITHIN: Duration = Duration::from_millis(2500);
/// The firmware sends its status right after its ack.
const STATUS_WITHIN: Duration = Duration::from_millis(300);
const PICTURE_WITHIN: Duration = Duration::from_secs(10);

pub(crate) enum Order {
    Command(Command, mpsc::Sender<Progress>),
    Preview(Option<Camera>, oneshot::Sender<()>),
    Picture(oneshot::Sender<Arc<Frame>>),
    Announce(String, oneshot::Sender<()>),
}

pub(crate) enum Progress {
    Asking,
    Sent,
    Reply(Status, Option<String>),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("no paired robot is connected")]
    NoRobot,
    #[error("the robot is showing a prompt")]
    Asking,
    #[error("the robot has too many commands waiting")]
    Busy,
    #[error("the robot sent no picture")]
    NoPicture,
    #[error("this robot's firmware has no camera")]
    NoCamera,
    #[error("{0}")]
    Invalid(String),
}

/// How a command went, in StackChan Local's shape.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// Sent and accepted.
    pub ok: bool,
    pub sent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub ack: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub completion: Value,
    pub command: Value,
}

impl Robots {
    /// `which` is a robot's id, name or `deviceId`. Without it, the one that was paired first.
    pub fn robot(&self, which: Option<&str>) -> Result<Arc<Robot>, Refusal> {
        let (snapshot, connected) = (self.0.hub.snapshot(), lock(&self.0.connected).clone());
        let paired = connected.into_values().filter_map(|robot| {
            let device = snapshot.device(&lock(&robot.telemetry).id.clone()?)?;
            let names = [device.id.as_str(), &device.name, &robot.key.0];
            which.is_none_or(|which| names.contains(&which)).then_some((device.paired, robot))
        });
        Ok(paired.min_by_key(|(paired, _)| *paired).ok_or(Refusal::NoRobot)?.1)
    }

    pub async fn command(&self, which: Option<&str>, command: Command) -> Outcome {
        let described = json!(command);
        let (caller, mut progress) = mpsc::channel(3);
        let send = async {
            command.check().map_err(Refusal::Invalid)?;
            self.robot(which)?.order(Order::Command(command, caller))?;
            match timeout(SENT_WITHIN, progress.recv()).await {
                Ok(Some(Progress::Sent)) => Ok(()),
                Ok(Some(_)) => Err(Refusal::Asking),
                Ok(None) => Err(Refusal::NoRobot),
                Err(_) => Err(Refusal::Busy),
            }
        };
        let mut reason = send.await.err().map(|refusal| refusal.to_string());
        let sent = reason.is_none();
        let mut next = async |wanted: bool, within| match timeout(within, progress.recv()).await {
            Ok(Some(Progress::Reply(status, message))) if wanted => {
                json!({"received": true, "status": status, "message": message})
            }
            _ => Value::Null,
        };
        let mut ack = next(sent, if sent { ACK_WITHIN } else { Duration::ZERO }).await;
        let ok = ack["status"] == "accepted";
        let completion = next(ok, if ok { STATUS_WITHIN } else { Duration::ZERO }).await;
        if ack.is_null() {
            ack = json!({"received": false, "status": "timeout"});
        }
        if sent && !ok {
            reason = Some("the robot did not accept it".to_owned());
        }
        let kind = described["kind"].as_str().unwrap_or_default();
        let level = if ok { Level::Info } else { Level::Warn };
        self.note(
            level,
            Subject::Command,
            &format!("{kind}: {}", reason.as_deref().unwrap_or("done")),
        );
        Outcome { ok, sent, reason, ack, completion, command: described }
    }
}

impl Robot {
    fn order(&self, order: Order) -> Result<(), Refusal> {
        self.orders.try_send(order).map_err(|_| Refusal::Busy)
    }

    fn needs_camera(&self) -> Result<(), Refusal> {
        let has_one = lock(&self.telemetry).capabilities.iter().any(|it| it == "camera");
        has_one.then_some(()).ok_or(Refusal::NoCamera)
    }

    /// Holds until it is turned off, or the robot disconnects.
    pub async fn preview(&self, camera: Option<Camera>) -> Result<(), Refusal> {
        self.needs_camera()?;
        let (done, taken) = oneshot::channel();
        self.order(Order::Preview(camera, done))?;
        taken.await.map_err(|_| Refusal::NoRobot)
    }

    /// From the stream, since stock firmware's stills are not JPEG.
    pub async fn picture(&self) -> Result<Arc<Frame>, Refusal> {
        self.needs_camera()?;
        let (caller, picture) = oneshot::channel();
        self.order(Order::Picture(caller))?;
        let picture = timeout(PICTURE_WITHIN, picture).await.map_err(|_| Refusal::NoPicture)?;
        picture.map_err(|_| Refusal::Asking)
    }

    /// Chimes, and speaks if the user has named a command for that.
    pub async fn announce(&self, words: &str) -> Result<(), Refusal> {
        let (done, taken) = oneshot::channel();
        self.order(Order::Announce(words.to_owned(), done))?;
        taken.await.map_err(|_| Refusal::Asking)
    }
}
