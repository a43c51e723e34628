//! A robot that is not paired. It sees no prompt and takes no order, but it may stay, since it
//! would power itself off otherwise.

use std::sync::Arc;
use std::time::Instant;

use aye_core::Device;
use aye_robot_protocol::command::Mode;
use aye_robot_protocol::event::Status;
use tokio::time::sleep_until;

use crate::command::Command;
use crate::message::Cue;
use crate::performer::{Outbox, PAGE_TIME, Stroke, Taps};
use crate::session::{Heard, Session};
use crate::wire::{Parting, Wire};

const INVITATION: &str = "Tap my screen to pair";
const ADVICE: &str = "Run: aye pair robot";

/// Returns after a tap that began once the robot was showing the invitation.
pub(crate) async fn wait_for_pairing(
    session: &Session,
    wire: &mut Wire,
    out: &mut Outbox,
) -> Result<Arc<Device>, Parting> {
    let (robots, token) = (&session.robots, &session.handshake.pairing_token);
    let mut openings = robots.0.enrolment.subscribe();
    let (mut taps, mut said, mut shown) = (Taps::default(), None, None);
    let mut repeat_at = Instant::now();
    out.send(Command::mode(Mode::Idle));
    if !robots.is_enrolling(token) {
        out.send(Command::say(ADVICE));
    }
    loop {
        out.clock.now = Instant::now();
        if !robots.knows_token(token) {
            return Err(Parting::WrongToken);
        }
        if out.clock.now >= session.offline_at() {
            return Err(Parting::Lost);
        }
        if out.clock.now >= repeat_at {
            repeat_at = out.clock.now + PAGE_TIME;
            said = robots.is_enrolling(token).then(|| out.send(Command::say(INVITATION)));
        }
        session.flush(wire, out).await?;
        let message = tokio::select! {
            message = wire.next() => message?,
            _ = openings.changed() => {
                (shown, repeat_at) = (None, Instant::now());
                continue;
            }
            () = sleep_until(repeat_at.into()) => continue,
        };
        match session.hear(message) {
            Heard::Cue(Cue::Reply(reply), moment)
                if reply.status == Status::Accepted
                    && said.is_some()
                    && session.command_id(&reply.command_id) == said =>
            {
                shown.get_or_insert(moment);
            }
            Heard::Cue(Cue::Touch(touch), moment) => {
                if let Some(Stroke::Tap { began, .. }) = taps.take(&touch, moment)
                    && shown.is_some_and(|shown| began.follows(&shown))
                    && let Some(device) = robots.enrol(session).await
                {
                    // Only a change of mode clears the invitation.
                    out.send(Command::mode(Mode::Listening));
                    return Ok(device);
                }
            }
            _ => {}
        }
    }
}
