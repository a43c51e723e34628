//! QR codes for pairing.

use qrcode::render::unicode::Dense1x2;
use qrcode::{Color, EcLevel, QrCode};

/// Modules of white around the code, which scanners need.
const MARGIN: usize = 4;

pub struct Qr(QrCode);

impl Qr {
    /// `None` if the text is too long for any code.
    pub fn new(text: &str) -> Option<Qr> {
        QrCode::with_error_correction_level(text, EcLevel::L).ok().map(Qr)
    }

    /// Rows of block characters, to be printed in black on white.
    pub fn blocks(&self) -> String {
        self.0.render::<Dense1x2>().build()
    }

    /// The side of the picture, and an SVG path that covers its dark modules.
    pub fn path(&self) -> (usize, String) {
        let width = self.0.width();
        let dark =
            self.0.to_colors().into_iter().enumerate().filter(|(_, color)| *color == Color::Dark);
        let square =
            |(index, _)| format!("M{} {}h1v1h-1z", index % width + MARGIN, index / width + MARGIN);
        (width + 2 * MARGIN, dark.map(square).collect())
    }
}
