//! Keeps the camera's stream as it is wanted. The robot sends a frame only for a credit, and gets
//! that back only when the frame has been used, so a slow machine is sent fewer.

use std::time::{Duration, Instant};

use aye_robot_protocol::Ranged;

use super::outbox::{CommandId, Outbox};
use crate::command::Command;
use crate::preferences::Camera;

const IN_FLIGHT: i32 = 3;
const FIRST_STALL: Duration = Duration::from_secs(8);
const LATER_STALL: Duration = Duration::from_secs(15);
const MAX_UNACKED: u8 = 3;

#[derive(Default)]
pub struct Stream {
    /// `None` until it has been said on this connection: a stream outlives a reconnect.
    running: Option<Option<Camera>>,
    stalls_at: Option<Instant>,
    start: Option<CommandId>,
    unacked: u8,
}

impl Stream {
    pub fn is_on(&self) -> bool {
        self.running.flatten().is_some()
    }

    /// Whether only a new connection may bring the camera back.
    pub fn is_stuck(&self) -> bool {
        self.unacked > MAX_UNACKED
    }

    pub fn advance(&mut self, wanted: Option<Camera>, out: &mut Outbox) {
        let stalled = self.stalls_at.is_some_and(|time| out.clock.reached(time));
        if self.running.replace(wanted) == Some(wanted) && !stalled {
            return;
        }
        self.unacked = if stalled { self.unacked + 1 } else { 1 };
        self.start = Some(out.send(Command::stream(wanted)));
        let patience = if stalled { LATER_STALL } else { FIRST_STALL };
        self.stalls_at = wanted.map(|_| out.clock.now + patience);
        self.grant(IN_FLIGHT, out);
    }

    pub fn reply(&mut self, command: CommandId) {
        if self.start == Some(command) {
            self.unacked = 0;
        }
    }

    pub fn frame_used(&mut self, out: &mut Outbox) {
        self.stalls_at = self.stalls_at.map(|_| out.clock.now + FIRST_STALL);
        self.grant(1, out);
    }

    fn grant(&self, frames: i32, out: &mut Outbox) {
        if self.is_on() {
            let (credit_frames, max_in_flight) = (Ranged::new(frames), Ranged::new(IN_FLIGHT));
            out.send(Command::MediaFlowControl { stream: "camera", credit_frames, max_in_flight });
        }
    }
}
