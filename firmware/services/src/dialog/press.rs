//! One press, from its start to its release. What it can mean is settled when it starts.

use aye_robot_protocol::event::Response;
use embedded_graphics::prelude::Point;

use super::draw::{BUTTONS, TEXT};
use crate::Time;
use crate::display::text::LINE_HEIGHT;
use crate::input::Place;

/// Holding the left button this long pages back, since buttons cannot drag.
const HOLD: Time = 600;
/// Anything longer is something leaning on the robot.
const LONGEST_TAP: Time = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Cancel,
    More,
    Confirm,
}

pub enum Action {
    Answer(Response),
    ScrollTo(usize),
    PageDown,
    PageUp,
}

pub enum Press {
    Tap { target: Target, from: Place, since: Time },
    Drag { from: Point, top: usize },
    Spoilt,
}

impl Press {
    pub fn begin(
        now: Time,
        place: Place,
        targets: [Option<Target>; 2],
        top: usize,
    ) -> Option<Press> {
        match place {
            Place::Screen(from) if TEXT.contains(from) => Some(Press::Drag { from, top }),
            _ => Some(Press::Tap { target: targets[side(place)?]?, from: place, since: now }),
        }
    }

    pub fn target(&self) -> Option<Target> {
        match self {
            Press::Tap { target, .. } => Some(*target),
            _ => None,
        }
    }

    pub fn follow(&mut self, place: Place) -> Option<Action> {
        match (&*self, place) {
            (Press::Drag { from, top }, Place::Screen(to)) => {
                let lines = (from.y - to.y) / LINE_HEIGHT;
                return Some(Action::ScrollTo(top.saturating_add_signed(lines as isize)));
            }
            (Press::Tap { from, .. }, _) if side(*from) == side(place) => {}
            _ => *self = Press::Spoilt,
        }
        None
    }

    pub fn end(self, now: Time) -> Option<Action> {
        let Press::Tap { target, from, since } = self else { return None };
        match target {
            Target::Cancel if from == Place::LeftButton && now - since >= HOLD => {
                Some(Action::PageUp)
            }
            _ if now - since > LONGEST_TAP => None,
            Target::Cancel => Some(Action::Answer(Response::Cancelled)),
            Target::Confirm => Some(Action::Answer(Response::Confirmed)),
            Target::More => Some(Action::PageDown),
        }
    }
}

fn side(place: Place) -> Option<usize> {
    match place {
        Place::Screen(point) => BUTTONS.iter().position(|button| button.contains(point)),
        Place::LeftButton => Some(0),
        Place::RightButton => Some(1),
        Place::Unclear => None,
    }
}
