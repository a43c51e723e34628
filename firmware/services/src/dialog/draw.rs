//! The dialog's layout: a heading, nine lines that scroll, and two buttons.

use core::fmt::Write;

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{PrimitiveStyle, Rectangle, RoundedRectangle};
use heapless::String;

use super::press::Target;
use super::{Dialog, Showing};
use crate::Time;
use crate::display::palette::*;
use crate::display::text::{self, LINE_HEIGHT, LINE_WIDTH, MARGIN};
use crate::display::words::Words;
use crate::display::{Strip, area};

pub const ROWS: usize = 9;
pub const TEXT: Rectangle = area(0, 28, 320, ROWS as u32 * LINE_HEIGHT as u32);
pub const BUTTONS: [Rectangle; 2] = [area(4, 194, 148, 44), area(168, 194, 148, 44)];
/// The rest of the heading is for the queue and the countdown.
const NAMES_WIDTH: i32 = 224;
const GAP: i32 = 8;

/// All that can change in a dialog. The screen is drawn again when this does.
#[derive(Clone, PartialEq)]
pub struct Look {
    pub(super) opened: u32,
    pub(super) top: usize,
    pub(super) waiting: u32,
    pub(super) seconds: Option<Time>,
    pub(super) ready: [Option<Target>; 2],
    pub(super) pressed: Option<Target>,
}

pub fn heading_fits(tool: &str, project: &str) -> bool {
    text::width(name(tool)) + GAP + text::width(name(project)) <= NAMES_WIDTH
}

fn name(part: &str) -> &str {
    part.strip_suffix('\n').unwrap_or(part)
}

pub fn draw(strip: &mut Strip, dialog: &Dialog, look: &Look, words: &Words) {
    if let Some(showing) = &dialog.showing {
        heading(strip, &dialog.text, showing, look);
        if strip.shows(TEXT) {
            body(strip, &dialog.text, showing);
        }
        buttons(strip, showing, look, words);
    }
}

fn heading(strip: &mut Strip, all: &str, showing: &Showing, look: &Look) {
    strip.fill(area(0, 0, 320, 24), if showing.destructive { DEEP_RED } else { SLATE });
    let [tool, project, _] = showing.ends;
    let at = Point::new(MARGIN, 4);
    let used = text::draw_cut(strip, name(&all[..tool]), at, NAMES_WIDTH, WHITE);
    text::draw_cut(strip, name(&all[..tool]), at + Point::new(1, 0), NAMES_WIDTH, WHITE);
    let next = at + Point::new(used + GAP, 0);
    text::draw_cut(strip, name(&all[tool..project]), next, NAMES_WIDTH - used - GAP, PALE);

    let mut counts = String::<16>::new();
    if look.waiting > 0 {
        let _ = write!(counts, "+{}", look.waiting.min(999));
    }
    let _ = match look.seconds {
        Some(seconds @ ..6000) => write!(counts, " {}:{:02}", seconds / 60, seconds % 60),
        Some(seconds) => write!(counts, " {}h", seconds / 3600),
        None => Ok(()),
    };
    text::draw(strip, &counts, Point::new(316 - text::width(&counts), 4), AMBER);
}

fn body(strip: &mut Strip, all: &str, showing: &Showing) {
    let [_, project, risks] = showing.ends;
    let lines = text::wrap(&all[showing.scroll_start..]).skip(showing.top);
    for (row, line) in (0..ROWS as i32).zip(lines) {
        let start = showing.scroll_start + line.paragraph;
        let color = match all.as_bytes()[start] {
            _ if start < project => PALE,
            _ if start < risks && showing.destructive => RED,
            _ if start < risks => AMBER,
            b'+' if showing.diff => GREEN,
            b'-' if showing.diff => RED,
            _ => WHITE,
        };
        let y = TEXT.top_left.y + row * LINE_HEIGHT;
        text::draw(strip, line.text, Point::new(MARGIN, y), color);
        // In a command, a line that goes on and a new line mean different things.
        if line.continues {
            strip.fill(area(MARGIN + LINE_WIDTH + 5, y + 5, 1, 7), BLUE);
            strip.fill(area(MARGIN + LINE_WIDTH + 1, y + 11, 5, 1), BLUE);
        }
    }
    if showing.lines > ROWS {
        let (track, height) = (TEXT.top_left.y, TEXT.size.height as usize);
        let thumb = (height * ROWS / showing.lines).max(8);
        let offset = (height - thumb) * showing.top / showing.last_top();
        strip.fill(area(317, track, 3, height as u32), SLATE);
        strip.fill(area(317, track + offset as i32, 3, thumb as u32), PALE);
    }
}

fn buttons(strip: &mut Strip, showing: &Showing, look: &Look, words: &Words) {
    let right = match (showing.top < showing.last_top(), showing.can_confirm) {
        (true, _) => (Target::More, words.more, DEEP_BLUE),
        (false, true) => (Target::Confirm, words.confirm, DEEP_GREEN),
        (false, false) => (Target::Confirm, words.elsewhere, DEEP_GREEN),
    };
    let both = [(Target::Cancel, words.cancel, DEEP_RED), right];
    for ((target, label, color), place) in both.into_iter().zip(BUTTONS) {
        let (fill, ink): (Rgb565, _) = match look.ready.contains(&Some(target)) {
            _ if look.pressed == Some(target) => (WHITE, BLACK),
            true => (color, WHITE),
            false => (SLATE, GREY),
        };
        let shape = RoundedRectangle::with_equal_corners(place, Size::new(8, 8));
        if strip.shows(place) {
            strip.draw(&shape.into_styled(PrimitiveStyle::with_fill(fill)));
        }
        text::draw(strip, label, place.center() - Point::new(text::width(label) / 2, 7), ink);
    }
}
