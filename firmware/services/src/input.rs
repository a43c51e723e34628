//! Turns samples of the touch panel and the buttons into the start, middle and end of a press.

use embedded_graphics::prelude::Point;

use crate::{Board, Time, Trouble};

/// How long a button's contacts may chatter.
const BOUNCE: Time = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Screen(Point),
    LeftButton,
    RightButton,
    /// Two fingers, both buttons, or a panel that did not answer. It spoils the press.
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Down(Place),
    Moved(Place),
    Up,
}

pub struct Controls {
    held: Option<Place>,
    buttons: [bool; 2],
    /// When the buttons last read as `buttons` says.
    steady: Time,
}

impl Controls {
    pub const fn new() -> Controls {
        Controls { held: None, buttons: [false; 2], steady: 0 }
    }

    pub fn sample(&mut self, now: Time, board: &mut impl Board) -> Option<Input> {
        let buttons = board.buttons().unwrap_or_default();
        if buttons == self.buttons || now - self.steady >= BOUNCE {
            (self.buttons, self.steady) = (buttons, now);
        }
        let held = match (board.touch(), self.buttons) {
            (Ok(None) | Err(Trouble::Absent), [false, false]) => None,
            (Ok(None) | Err(Trouble::Absent), [true, false]) => Some(Place::LeftButton),
            (Ok(None) | Err(Trouble::Absent), [false, true]) => Some(Place::RightButton),
            (Ok(Some((point, 1))), [false, false]) => Some(Place::Screen(point)),
            _ => Some(Place::Unclear),
        };
        match (core::mem::replace(&mut self.held, held), held) {
            (before, after) if before == after => None,
            (_, None) => Some(Input::Up),
            (None, Some(place)) => Some(Input::Down(place)),
            (Some(_), Some(place)) => Some(Input::Moved(place)),
        }
    }
}
