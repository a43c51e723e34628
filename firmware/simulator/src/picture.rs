use std::convert::Infallible;

use aye_firmware_services::{HEIGHT, WIDTH};
use embedded_graphics::pixelcolor::{Rgb565, Rgb888};
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;

/// What the LCD shows.
#[derive(Clone)]
pub struct Picture {
    /// Red, green and blue for each pixel, row by row.
    pub bytes: Vec<u8>,
    /// Goes up whenever anything is drawn.
    pub revision: u64,
}

impl Default for Picture {
    fn default() -> Picture {
        Picture { bytes: vec![0; (WIDTH * HEIGHT * 3) as usize], revision: 0 }
    }
}

impl Picture {
    pub fn png(&self) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, WIDTH, HEIGHT);
        encoder.set_color(png::ColorType::Rgb);
        let written = encoder.write_header().and_then(|mut it| it.write_image_data(&self.bytes));
        written.expect("the size is right, and memory takes any write");
        file
    }
}

impl OriginDimensions for Picture {
    fn size(&self) -> Size {
        Size::new(WIDTH, HEIGHT)
    }
}

impl DrawTarget for Picture {
    type Color = Rgb565;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb565>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        let screen: Rectangle = self.bounding_box();
        for Pixel(point, color) in pixels.into_iter().filter(|it| screen.contains(it.0)) {
            let (at, color) =
                (3 * (point.y * WIDTH as i32 + point.x) as usize, Rgb888::from(color));
            self.bytes[at..at + 3].copy_from_slice(&[color.r(), color.g(), color.b()]);
        }
        self.revision += 1;
        Ok(())
    }
}
