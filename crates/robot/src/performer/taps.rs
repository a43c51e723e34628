//! Taps on the screen, from presses and releases that can come late, repeat or be lost.

use std::time::{Duration, Instant};

use aye_robot_protocol::event::{Gesture, Surface, Touch};

/// Holding any longer opens the firmware's own pairing panel.
const LONGEST_TAP: Duration = Duration::from_millis(400);
/// An answer that comes sooner than this was meant for something else.
pub const SETTLE: Duration = Duration::from_millis(700);

/// When the robot made a message.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub seq: Option<u64>,
    pub clock: Option<i64>,
    pub arrived: Instant,
}

impl Moment {
    /// By the robot's clock if that runs, since its queue can squeeze a long hold into a tap.
    pub fn since(&self, earlier: &Moment) -> Duration {
        let counted = self.clock.zip(earlier.clock).map(|(now, then)| now.saturating_sub(then));
        match counted.map(u64::try_from) {
            Some(Ok(millis @ 1..)) => Duration::from_millis(millis),
            _ => self.arrived.saturating_duration_since(earlier.arrived),
        }
    }

    /// Touches queue behind acks, so an old one can arrive after a newer ack.
    pub fn follows(&self, ack: &Moment) -> bool {
        ack.seq.is_none() || self.seq > ack.seq
    }

    /// Whether a person had time to see what `ack` confirmed.
    pub fn is_settled_after(&self, ack: &Moment) -> bool {
        self.follows(ack) && self.since(ack) >= SETTLE && self.arrived >= ack.arrived + SETTLE
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy, Debug)]
pub enum Stroke {
    Tap {
        zone: Zone,
        began: Moment,
    },
    /// A hold, a slide, a second finger, or a touch on the head.
    Other,
}

#[derive(Default)]
pub struct Taps {
    /// When it came down, and its zone if it has kept to one.
    finger: Option<(Moment, Option<Zone>)>,
}

impl Taps {
    /// `None` while the finger is still down.
    pub fn take(&mut self, touch: &Touch, moment: Moment) -> Option<Stroke> {
        match (touch.surface, touch.gesture) {
            (Surface::Screen, Gesture::Press) => {
                let zone = touch.x.filter(|_| touch.points == Some(1)).and_then(|x| match x {
                    0..107 => Some(Zone::Left),
                    107..=213 => Some(Zone::Middle),
                    214..=320 => Some(Zone::Right),
                    _ => None,
                });
                let (_, kept) = self.finger.get_or_insert((moment, zone));
                *kept = kept.filter(|kept| Some(*kept) == zone);
                None
            }
            (Surface::Screen, Gesture::Release) => Some(match self.finger.take() {
                Some((began, Some(zone))) if moment.since(&began) <= LONGEST_TAP => {
                    Stroke::Tap { zone, began }
                }
                _ => Stroke::Other,
            }),
            _ => Some(Stroke::Other),
        }
    }
}
