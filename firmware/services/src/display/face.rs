//! The face, with a caption below it and the battery above.

use core::fmt::Write;

use aye_robot_protocol::command::Emotion;
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Ellipse, Line, PrimitiveStyle, Triangle};
use heapless::String;

use super::palette::*;
use super::text::{self, LINE_HEIGHT, LINE_WIDTH};
use super::words::{UNPAIRED, Words};
use super::{Strip, area};
use crate::Battery;
use crate::character::Speech;

const MOUTH: Point = Point::new(160, 142);
const CAPTION_LINES: usize = 3;

#[derive(Clone, PartialEq)]
pub struct Face {
    pub emotion: Emotion,
    pub blinking: bool,
    pub caption: Caption,
    pub battery: Option<Battery>,
}

#[derive(Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub enum Caption {
    Unpaired,
    /// With the network's name.
    Joining(String<64>),
    Searching,
    Speech(Speech),
}

impl Face {
    pub fn draw(&self, strip: &mut Strip, words: &Words) {
        // Outward is the direction away from the nose.
        for outward in [-1, 1] {
            self.eye(strip, Point::new(160 + 66 * outward, 86), outward);
        }
        self.mouth(strip);
        let mut joining = String::<96>::new();
        let caption = match &self.caption {
            Caption::Unpaired => UNPAIRED,
            Caption::Joining(ssid) => {
                let _ = write!(joining, "{}\n{ssid}", words.joining);
                &joining
            }
            Caption::Searching => words.searching,
            Caption::Speech(speech) => speech,
        };
        draw_caption(strip, caption);
        if let Some(Battery { percent, charging }) = self.battery {
            let mut label = String::<8>::new();
            let _ = write!(label, "{}{percent}%", if charging { "+" } else { "" });
            let color = if percent <= 15 && !charging { RED } else { GREY };
            text::draw(strip, &label, Point::new(316 - text::width(&label), 4), color);
        }
    }

    fn eye(&self, strip: &mut Strip, centre: Point, outward: i32) {
        let at = |x: i32, y: i32| centre + Point::new(x * outward, y);
        match self.emotion {
            Emotion::Happy | Emotion::Laughing => crescent(strip, at(0, 8), (44, 44), 9),
            Emotion::Sleepy => crescent(strip, at(0, -2), (44, 26), -6),
            Emotion::Love => {
                oval(strip, at(-11, -8), (26, 26), RED);
                oval(strip, at(11, -8), (26, 26), RED);
                let point = Triangle::new(at(-21, 0), at(21, 0), at(0, 24));
                strip.draw(&point.into_styled(PrimitiveStyle::with_fill(RED)));
            }
            _ if self.blinking => stroke(strip, at(-17, 0), at(17, 0), 5, WHITE),
            Emotion::Neutral => oval(strip, centre, (32, 40), WHITE),
            Emotion::Surprised => oval(strip, centre, (46, 54), WHITE),
            Emotion::Thinking => oval(strip, centre + Point::new(14, -14), (28, 32), WHITE),
            Emotion::Doubtful => oval(strip, centre, (34, (28 + 14 * outward) as u32), WHITE),
            Emotion::Sad | Emotion::Crying | Emotion::Angry => {
                let slope = if self.emotion == Emotion::Angry { -12 } else { 12 };
                oval(strip, centre, (36, 42), WHITE);
                stroke(strip, at(-24, -18 - slope), at(24, -18 + slope), 20, BLACK);
                if self.emotion == Emotion::Crying {
                    oval(strip, at(12, 38), (12, 20), BLUE);
                }
            }
        }
    }

    fn mouth(&self, strip: &mut Strip) {
        let at = |x: i32, y: i32| MOUTH + Point::new(x, y);
        match self.emotion {
            Emotion::Neutral => stroke(strip, at(-30, 0), at(30, 0), 6, WHITE),
            Emotion::Thinking => stroke(strip, at(0, 0), at(30, 0), 6, WHITE),
            Emotion::Doubtful => stroke(strip, at(-24, 6), at(24, -6), 6, WHITE),
            Emotion::Happy | Emotion::Love => crescent(strip, at(0, -6), (68, 44), -8),
            Emotion::Sad | Emotion::Crying | Emotion::Angry => {
                crescent(strip, at(0, 12), (60, 36), 7)
            }
            Emotion::Surprised => oval(strip, MOUTH, (26, 32), WHITE),
            Emotion::Sleepy => oval(strip, MOUTH, (14, 10), WHITE),
            Emotion::Laughing => {
                oval(strip, at(0, -10), (72, 68), WHITE);
                strip.fill(area(MOUTH.x - 38, MOUTH.y - 46, 76, 36), BLACK);
            }
        }
    }
}

fn draw_caption(strip: &mut Strip, caption: &str) {
    let mut lines = text::wrap(caption).peekable();
    for row in 0..CAPTION_LINES {
        let Some(line) = lines.next() else { return };
        let y = 182 + row as i32 * LINE_HEIGHT;
        let x = (LINE_WIDTH - text::width(line.text)) / 2 + 8;
        text::draw(strip, line.text, Point::new(x, y), PALE);
        if row + 1 == CAPTION_LINES && lines.peek().is_some() {
            text::draw(strip, "…", Point::new(x + text::width(line.text), y), PALE);
        }
    }
}

fn oval(strip: &mut Strip, centre: Point, size: (u32, u32), color: Rgb565) {
    strip.draw(
        &Ellipse::with_center(centre, size.into()).into_styled(PrimitiveStyle::with_fill(color)),
    );
}

/// An arch, or a bowl if the thickness is negative.
fn crescent(strip: &mut Strip, centre: Point, size: (u32, u32), thickness: i32) {
    oval(strip, centre, size, WHITE);
    oval(strip, centre + Point::new(0, thickness), (size.0 + 2, size.1), BLACK);
}

fn stroke(strip: &mut Strip, from: Point, to: Point, width: u32, color: Rgb565) {
    strip.draw(&Line::new(from, to).into_styled(PrimitiveStyle::with_stroke(color, width)));
}
