//! Finds faces, on a thread of its own so that no prompt waits for a frame.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use rustface::ImageData;
use serde::Serialize;
use tokio::sync::mpsc;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::command::{HEIGHT, WIDTH};
use crate::message::Frame;

const MODEL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/faces.bin"));
/// The detector's scores have no upper end; this one is as sure as it usually gets.
const SURE: f64 = 20.0;
/// Half the side of the square that is searched around the last face, in that face's widths.
const NEARBY: f32 = 1.1;

/// Its place and size are from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Face {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub confidence: f32,
}

/// A frame, and the faces in it.
#[derive(Debug)]
pub struct Sight {
    pub frame: Arc<Frame>,
    pub faces: Vec<Face>,
}

/// The thread, and the model's memory, last as long as this.
pub(crate) struct Detector {
    frames: SyncSender<(Arc<Frame>, Option<Face>)>,
    sights: mpsc::Receiver<Sight>,
}

impl Face {
    pub fn center(&self) -> (f32, f32) {
        (self.x + self.width / 2.0, self.y + self.height / 2.0)
    }
}

impl Detector {
    pub fn start() -> std::io::Result<Detector> {
        let (frames, waiting) = sync_channel::<(Arc<Frame>, Option<Face>)>(1);
        let (found, sights) = mpsc::channel(1);
        std::thread::Builder::new().name("faces".to_owned()).spawn(move || {
            let model = rustface::read_model(MODEL).expect("the model is rustface's own");
            let mut cascade = rustface::create_detector_with_model(model);
            cascade.set_score_thresh(2.0);
            cascade.set_pyramid_scale_factor(0.8);
            cascade.set_slide_window_step(4, 4);
            for (frame, last) in waiting {
                let pixels = decode(&frame.jpeg);
                let faces = pixels.map_or_else(Vec::new, |it| find(&mut *cascade, &it, last));
                let _ = found.blocking_send(Sight { frame, faces });
            }
        })?;
        Ok(Detector { frames, sights })
    }

    /// One frame at a time. `last` is where the face that is being followed was.
    pub fn search(&self, frame: Arc<Frame>, last: Option<Face>) {
        let _ = self.frames.try_send((frame, last));
    }

    pub async fn next(&mut self) -> Option<Sight> {
        self.sights.recv().await
    }
}

fn decode(jpeg: &[u8]) -> Option<Vec<u8>> {
    let size = (WIDTH as usize, HEIGHT as usize);
    let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::Luma);
    let options = options.set_max_width(size.0).set_max_height(size.1);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(jpeg), options);
    let pixels = decoder.decode().ok()?;
    (decoder.dimensions() == Some(size) && pixels.len() == size.0 * size.1).then_some(pixels)
}

/// A face moves little between frames, and looking near it first takes a fraction of the time.
fn find(cascade: &mut dyn rustface::Detector, pixels: &[u8], last: Option<Face>) -> Vec<Face> {
    let (width, height) = (WIDTH as f32, HEIGHT as f32);
    let nearby = last.map(|face| {
        let ((x, y), reach) = (face.center(), (face.width * width * NEARBY).max(48.0));
        let span = |middle: f32, end: f32| {
            let middle = (middle * end).clamp(0.0, end);
            (middle - reach).max(0.0) as usize..(middle + reach).min(end) as usize
        };
        (span(x, width), span(y, height))
    });
    for (columns, rows) in nearby.into_iter().chain([(0..WIDTH as usize, 0..HEIGHT as usize)]) {
        let lines = pixels.chunks(WIDTH as usize).take(rows.end).skip(rows.start);
        let part: Vec<u8> = lines.flat_map(|line| &line[columns.clone()]).copied().collect();
        let found = cascade.detect(&ImageData::new(&part, columns.len() as u32, rows.len() as u32));
        let face = |found: &rustface::FaceInfo| Face {
            x: (found.bbox().x() as f32 + columns.start as f32) / width,
            y: (found.bbox().y() as f32 + rows.start as f32) / height,
            width: found.bbox().width() as f32 / width,
            height: found.bbox().height() as f32 / height,
            confidence: (found.score() / SURE).min(1.0) as f32,
        };
        if !found.is_empty() {
            return found.iter().map(face).collect();
        }
    }
    Vec::new()
}
