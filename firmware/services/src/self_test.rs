//! Tells a board's first owner what works: first what each chip says, then what only a person can
//! check.

use core::fmt;

use aye_robot_protocol::Color;
use aye_robot_protocol::event::Response;
use embedded_graphics::prelude::Point;

use crate::character::Character;
use crate::console::print;
use crate::input::{Input, Place};
use crate::{Board, Network, Page, Part, Time, Trouble, VERSION};

const SECONDS: Time = 15;

pub struct SelfTest {
    start: Time,
    second: Time,
    pub touched: Option<Point>,
}

impl SelfTest {
    pub fn start(
        now: Time,
        board: &mut impl Board,
        network: &impl Network,
        linked: bool,
    ) -> SelfTest {
        let name = board.name();
        print(board, format_args!("Self-test of {VERSION} on {name}"));
        check(board, "screen", |it| it.display().map(|_| "set up"));
        check(board, "flash", |it| it.load(&mut [0; size_of::<Page>()]).map(|()| "readable"));
        check(board, "touch", |it| it.touch().map(|_| "answers"));
        check(board, "buttons", |it| it.buttons().map(Debugged));
        check(board, "battery", |it| it.battery().map(Debugged));
        check(board, "motion", |it| it.motion().map(Debugged));
        check(board, "servos", |it| it.head().map(Debugged));
        check(board, "lights", |it| it.light(LIGHTS).map(|()| "answer"));
        check(board, "Wi-Fi", |_| network.address().ok_or(Trouble::Failed));
        check(board, "aye", |_| linked.then_some("linked").ok_or(Trouble::Failed));
        for line in [
            "Wi-Fi and aye work only after `aye pair robot --usb PORT`. Now check for yourself:",
            "- The screen has red, green and blue bars, from the left, in a white frame.",
            "- The head nods, then shakes. The left lights are red, and the right ones blue.",
            "- A cross follows your finger, and each press is printed here.",
        ] {
            print(board, format_args!("{line}"));
        }
        SelfTest { start: now, second: 0, touched: None }
    }

    /// Says whether it goes on.
    pub fn step(
        &mut self,
        now: Time,
        input: Option<Input>,
        board: &mut impl Board,
        character: &mut Character,
    ) -> bool {
        if let Some(Input::Down(place)) = input {
            print(board, format_args!("pressed: {place:?}"));
        }
        if let Some(Input::Down(Place::Screen(point)) | Input::Moved(Place::Screen(point))) = input
        {
            self.touched = Some(point);
        }
        if now >= self.start + (self.second + 1) * 1000 {
            self.second += 1;
            match self.second {
                1 => character.acknowledge(now, Response::Confirmed),
                3 => character.acknowledge(now, Response::Cancelled),
                SECONDS => print(board, format_args!("Self-test over")),
                _ => {}
            }
        }
        self.second < SECONDS
    }
}

pub const LIGHTS: [Color; 2] = [Color([120, 0, 0]), Color([0, 0, 120])];

fn check<B: Board, T: fmt::Display>(
    board: &mut B,
    part: &str,
    probe: impl FnOnce(&mut B) -> Part<T>,
) {
    match probe(board) {
        Ok(reading) => print(board, format_args!("{part:8} ok      {reading}")),
        Err(Trouble::Absent) => print(board, format_args!("{part:8} absent")),
        Err(Trouble::Failed) => print(board, format_args!("{part:8} FAILED")),
    }
}

struct Debugged<T>(T);

impl<T: fmt::Debug> fmt::Display for Debugged<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.0)
    }
}
