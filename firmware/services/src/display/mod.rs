//! The screen. A whole frame would take half of a small chip's memory, so it is drawn in strips,
//! and only when the view has changed.

mod face;
pub mod text;
pub mod words;

use core::convert::Infallible;

use aye_robot_protocol::usb::Language;
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{PrimitiveStyle, Rectangle};

pub use self::face::{Caption, Face};
use self::palette::*;
use crate::Board;
use crate::dialog::{self, Dialog};

pub const WIDTH: u32 = 320;
pub const HEIGHT: u32 = 240;
const STRIP_HEIGHT: u32 = 16;

pub mod palette {
    use embedded_graphics::pixelcolor::Rgb565;

    const fn rgb(hex: u32) -> Rgb565 {
        let [_, red, green, blue] = hex.to_be_bytes();
        Rgb565::new(red >> 3, green >> 2, blue >> 3)
    }

    pub const BLACK: Rgb565 = rgb(0x000000);
    pub const SLATE: Rgb565 = rgb(0x282C38);
    pub const GREY: Rgb565 = rgb(0x9098A0);
    pub const PALE: Rgb565 = rgb(0xC8D0E0);
    pub const WHITE: Rgb565 = rgb(0xFFFFFF);
    pub const RED: Rgb565 = rgb(0xFF7870);
    pub const AMBER: Rgb565 = rgb(0xFFC040);
    pub const GREEN: Rgb565 = rgb(0x70E088);
    pub const BLUE: Rgb565 = rgb(0x60A8FF);
    pub const DEEP_RED: Rgb565 = rgb(0xA02028);
    pub const DEEP_GREEN: Rgb565 = rgb(0x107838);
    pub const DEEP_BLUE: Rgb565 = rgb(0x2058B0);
}

#[derive(Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub enum View {
    Face(Face),
    Dialog(dialog::draw::Look),
    /// With the place last touched.
    TestCard(Option<Point>),
}

pub struct Screen {
    strip: Strip,
    shown: Option<(View, Language)>,
}

impl Screen {
    pub const fn new() -> Screen {
        Screen { strip: Strip { top: 0, pixels: [BLACK; _] }, shown: None }
    }

    /// Whether the last view reached the display.
    pub fn is_current(&self) -> bool {
        self.shown.is_some()
    }

    pub fn show(
        &mut self,
        view: View,
        dialog: &Dialog,
        language: Language,
        board: &mut impl Board,
    ) {
        let wanted = (view, language);
        if self.shown.as_ref() == Some(&wanted) {
            return;
        }
        self.shown = None;
        let Ok(display) = board.display() else { return };
        let (strip, words) = (&mut self.strip, words::of(language));
        for top in (0..HEIGHT as i32).step_by(STRIP_HEIGHT as usize) {
            strip.top = top;
            strip.pixels.fill(BLACK);
            match &wanted.0 {
                View::Face(face) => face.draw(strip, words),
                View::Dialog(look) => dialog::draw::draw(strip, dialog, look, words),
                View::TestCard(touched) => draw_test_card(strip, *touched),
            }
            if display.fill_contiguous(&strip.bounding_box(), strip.pixels.iter().copied()).is_err()
            {
                return;
            }
        }
        self.shown = Some(wanted);
    }
}

fn draw_test_card(strip: &mut Strip, touched: Option<Point>) {
    let bars = [(Rgb565::RED, "red 红"), (Rgb565::GREEN, "green 绿"), (Rgb565::BLUE, "blue 蓝")];
    for (x, (color, name)) in (10..).step_by(100).zip(bars) {
        strip.fill(area(x, 10, 100, 100), color);
        text::draw(strip, name, Point::new(x + 16, 116), WHITE);
    }
    strip.draw(&area(0, 0, WIDTH, HEIGHT).into_styled(PrimitiveStyle::with_stroke(WHITE, 1)));
    if let Some(Point { x, y }) = touched {
        strip.fill(area(x - 20, y, 41, 1), WHITE);
        strip.fill(area(x, y - 20, 1, 41), WHITE);
    }
}

pub const fn area(x: i32, y: i32, width: u32, height: u32) -> Rectangle {
    Rectangle::new(Point::new(x, y), Size::new(width, height))
}

/// A band of the screen, in the screen's coordinates. What falls outside it is dropped.
pub struct Strip {
    top: i32,
    pixels: [Rgb565; (WIDTH * STRIP_HEIGHT) as usize],
}

impl Strip {
    pub fn shows(&self, area: Rectangle) -> bool {
        !self.bounding_box().intersection(&area).is_zero_sized()
    }

    pub fn fill(&mut self, area: Rectangle, color: Rgb565) {
        for point in self.bounding_box().intersection(&area).points() {
            self.set(point, color);
        }
    }

    pub fn draw(&mut self, shape: &(impl Drawable<Color = Rgb565> + Dimensions)) {
        if self.shows(shape.bounding_box()) {
            let Ok(_) = shape.draw(self);
        }
    }

    fn set(&mut self, Point { x, y }: Point, color: Rgb565) {
        let (x, y) = (x as u32, (y - self.top) as u32);
        if x < WIDTH && y < STRIP_HEIGHT {
            self.pixels[(y * WIDTH + x) as usize] = color;
        }
    }
}

impl Dimensions for Strip {
    fn bounding_box(&self) -> Rectangle {
        area(0, self.top, WIDTH, STRIP_HEIGHT)
    }
}

impl DrawTarget for Strip {
    type Color = Rgb565;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb565>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        pixels.into_iter().for_each(|Pixel(point, color)| self.set(point, color));
        Ok(())
    }

    fn fill_solid(&mut self, area: &Rectangle, color: Rgb565) -> Result<(), Infallible> {
        self.fill(*area, color);
        Ok(())
    }
}
