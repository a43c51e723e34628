//! The commands that are ready to go, and what the firmware will do by itself because of them.

use std::time::{Duration, Instant};

use aye_robot_protocol::command::Mode;

use crate::command::{Command, Keyframe};

/// Each `say` starts a timer that clears whatever text is showing when it ends.
const BUBBLE_LIFE: Duration = Duration::from_secs(6);
/// For the time that a command takes to get there.
pub const SLACK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommandId(pub u64);

/// The time, and the earliest later one that anything has asked about.
pub struct Clock {
    pub now: Instant,
    pub next: Instant,
}

impl Clock {
    /// Asking is also how a wake-up is set.
    pub fn reached(&mut self, time: Instant) -> bool {
        if time > self.now {
            self.next = self.next.min(time);
        }
        time <= self.now
    }
}

pub struct Outbox {
    pub clock: Clock,
    pub queued: Vec<(CommandId, Command)>,
    pub mode: Mode,
    count: u64,
    /// The end of an emotion's preset clears the bubble and the lights.
    preset_ends: Instant,
    animation_ends: Instant,
    /// When the bubble will be cleared, soonest first.
    blanks: Vec<Instant>,
}

impl Outbox {
    pub fn new(now: Instant) -> Outbox {
        Outbox {
            clock: Clock { now, next: now },
            queued: Vec::new(),
            mode: Mode::Idle,
            count: 0,
            preset_ends: now,
            animation_ends: now,
            blanks: Vec::new(),
        }
    }

    pub fn send(&mut self, command: Command) -> CommandId {
        let now = self.clock.now;
        match &command {
            Command::SetMode(set) => self.mode = set.mode,
            Command::React(react) if react.avatar_json.is_none() => {
                let length = Duration::from_millis(react.duration_ms.get().unsigned_abs().into());
                self.preset_ends = self.preset_ends.max(now + length + SLACK);
            }
            Command::PlayAnimation { sequence } => {
                self.animation_ends = now + Keyframe::length_of(sequence);
            }
            Command::Say(_) => {
                self.blanks.retain(|blank| *blank + SLACK > now);
                self.blanks.push(now + BUBBLE_LIFE);
            }
            _ => {}
        }
        self.count += 1;
        self.queued.push((CommandId(self.count), command));
        CommandId(self.count)
    }

    /// Its later keyframes would repaint a prompt or turn it away. Only another one can end it.
    pub fn stop_animation(&mut self) {
        if self.clock.now < self.animation_ends {
            self.send(Command::PlayAnimation { sequence: vec![Keyframe::default()] });
            let ends = std::mem::replace(&mut self.animation_ends, self.clock.now);
            self.preset_ends = self.preset_ends.max(ends + SLACK);
        }
    }

    pub fn preset_is_over(&mut self) -> bool {
        self.clock.reached(self.preset_ends)
    }

    /// Whether text that is said now will stay for `span`.
    pub fn bubble_stays(&mut self, span: Duration) -> bool {
        let end = self.clock.now + span;
        let last = self.blanks.iter().rfind(|blank| **blank < end);
        last.is_none_or(|blank| self.clock.reached(*blank + SLACK))
    }
}
