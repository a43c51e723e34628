//! Reads the daemon's messages, and carries out its commands.

use aye_robot_protocol::cards::{Dismiss, ShowCard, UpdateCard};
use aye_robot_protocol::command::{Say, SetMode, ShowConfirm};
use aye_robot_protocol::event::{Reply, Status};
use serde::Deserialize;

use crate::character::Character;
use crate::dialog::Dialog;
use crate::json::{self, EscapedStr, Malformed};
use crate::link::Sender;
use crate::telemetry::Telemetry;
use crate::{Closed, Time};

/// Without an allocator, serde cannot pick a type by a field. So this is read first, and then the
/// message is read again as the command that it names.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    r#type: &'a str,
    heartbeat_interval_ms: Option<u32>,
    #[serde(borrow)]
    command_id: Option<EscapedStr<'a>>,
    #[serde(borrow)]
    command: Option<Kind<'a>>,
}

#[derive(Deserialize)]
struct Kind<'a> {
    kind: &'a str,
}

pub struct Services<'a> {
    pub dialog: &'a mut Dialog,
    pub character: &'a mut Character,
    pub telemetry: &'a mut Telemetry,
}

impl Services<'_> {
    /// What cannot be read, or has no id to reply to, is skipped.
    pub fn handle(&mut self, now: Time, message: &[u8], sender: &mut Sender) -> Result<(), Closed> {
        let Ok(envelope) = json::parse::<Envelope>(message) else { return Ok(()) };
        match (envelope.r#type, envelope.command_id, envelope.command) {
            ("daemon.hello", ..) => {
                self.telemetry.start(envelope.heartbeat_interval_ms);
                sender.event_text("state", format_args!(r#""mode":"idle""#))
            }
            ("robot.command", Some(command_id), Some(Kind { kind }))
                if json::id(command_id).is_ok() =>
            {
                let refusal = match self.run(now, kind, message) {
                    Ok(true) => None,
                    Ok(false) => Some(EscapedStr("unsupported robot command")),
                    Err(Malformed) => Some(EscapedStr("malformed command")),
                };
                let (ack, status) = match refusal {
                    None => (Status::Accepted, Status::Completed),
                    Some(_) => (Status::Rejected, Status::Failed),
                };
                sender.event("commandAck", &Reply { command_id, status: ack, message: refusal })?;
                sender.event("commandStatus", &Reply { command_id, status, message: refusal })
            }
            _ => Ok(()),
        }
    }

    /// Says whether we know this kind.
    fn run(&mut self, now: Time, kind: &str, message: &[u8]) -> Result<bool, Malformed> {
        match kind {
            "showCard" => self.dialog.open(now, &command(message)?)?,
            "showConfirm" => self.dialog.open(now, &as_card(command(message)?))?,
            "updateCard" => {
                let update: UpdateCard<EscapedStr> = command(message)?;
                self.dialog.set_waiting(update.request_id, update.waiting);
            }
            "dismiss" => self.dialog.dismiss(command::<Dismiss<_>>(message)?.request_id),
            "say" => self.character.say(now, command::<Say<_>>(message)?.text),
            "react" => self.character.react(now, &command(message)?),
            "moveHead" => self.character.move_head(&command(message)?),
            "setRgb" => self.character.set_lights(&command(message)?),
            "setMode" => self.character.set_mode(command::<SetMode>(message)?.mode),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn command<'a, T: Deserialize<'a>>(message: &'a [u8]) -> Result<T, Malformed> {
    #[derive(Deserialize)]
    struct Message<T> {
        command: T,
    }
    Ok(json::parse::<Message<T>>(message)?.command)
}

fn as_card(confirm: ShowConfirm<EscapedStr>) -> ShowCard<EscapedStr> {
    ShowCard {
        request_id: confirm.request_id,
        project: EscapedStr(""),
        tool: confirm.title,
        risks: EscapedStr(""),
        destructive: false,
        text: confirm.message,
        diff: false,
        waiting: 0,
        can_confirm: true,
        timeout_ms: Some(confirm.timeout_ms).filter(|it| *it > 0),
    }
}
