//! What a simulated robot sees: a cluttered wall, and perhaps a face. The face is NASA's portrait of
//! Eileen Collins, which is in the public domain.

use jpeg_encoder::{ColorType, Encoder};

const WIDTH: usize = 320;
const HEIGHT: usize = 240;
const PIXELS_A_DEGREE: f64 = 5.0;
const SIDE: usize = 112;
const FACE: &[u8] = include_bytes!("face.pgm");

/// `face` and `head` are each a yaw and a pitch, in tenths of a degree.
pub fn picture(face: Option<(f64, f64)>, head: (f64, f64), quality: u8) -> Vec<u8> {
    let pixels = |tenths: f64| (tenths / 10.0 * PIXELS_A_DEGREE) as isize;
    let corner = face.map(|face| {
        let left = (WIDTH - SIDE) as isize / 2 + pixels(face.0 - head.0);
        (left, (HEIGHT - SIDE) as isize / 2 - pixels(face.1 - head.1))
    });
    let portrait = &FACE[FACE.len() - SIDE * SIDE..];
    let mut grey = vec![0; WIDTH * HEIGHT];
    for (index, pixel) in grey.iter_mut().enumerate() {
        let (x, y) = ((index % WIDTH) as isize, (index / WIDTH) as isize);
        let inside = |offset: isize| usize::try_from(offset).ok().filter(|offset| *offset < SIDE);
        let own = corner.and_then(|(left, top)| Some(inside(y - top)? * SIDE + inside(x - left)?));
        let (column, row) = ((x + pixels(head.0) + 4000) / 23, (y - pixels(head.1) + 4000) / 37);
        let wall = 70 + (column * 7919 + row * 104_729 + column * row * 31) % 130;
        *pixel = own.map_or(wall as u8, |index| portrait[index]);
    }
    let mut jpeg = Vec::new();
    let encoder = Encoder::new(&mut jpeg, quality);
    encoder.encode(&grey, WIDTH as u16, HEIGHT as u16, ColorType::Luma).unwrap();
    jpeg
}
