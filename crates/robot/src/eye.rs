//! Where a robot's frames go: to whoever is watching, and to the face detector. Only the newest is
//! held, in memory, and only while the camera is on.

use std::sync::Arc;
use std::time::Instant;

use aye_core::lock;
use tokio::sync::oneshot;

use crate::detector::{Detector, Sight};
use crate::journal::{Level, Subject};
use crate::message::Frame;
use crate::performer::Performer;
use crate::preferences::{Camera, Preferences};
use crate::session::Session;

pub(crate) struct Eye<'a> {
    session: &'a Session,
    pub preview: Option<Camera>,
    /// Each waits for one picture.
    pub callers: Vec<oneshot::Sender<Arc<Frame>>>,
    detector: Option<Detector>,
    searching: bool,
    /// The newest frame that came during a search.
    waiting: Option<Arc<Frame>>,
    has_target: bool,
}

impl<'a> Eye<'a> {
    pub fn new(session: &'a Session) -> Eye<'a> {
        let (preview, detector, waiting) = (None, None, None);
        let (searching, has_target) = (false, false);
        Eye { session, preview, callers: Vec::new(), detector, searching, waiting, has_target }
    }

    pub fn wanted(&mut self) -> Option<Camera> {
        self.callers.retain(|caller| !caller.is_closed());
        self.preview.or((!self.callers.is_empty()).then(Camera::still))
    }

    pub fn follow(&mut self, performer: &Performer) {
        let robot = &self.session.robot;
        if !performer.is_streaming() {
            robot.frames.send_if_modified(|frame| frame.take().is_some());
        }
        if !performer.is_tracking() {
            robot.sights.send_if_modified(|sight| sight.take().is_some());
            self.waiting = None;
        }
        // A prompt is only a pause, and loading the model again would take longer than it.
        if !performer.is_tracking() && !performer.is_asking() {
            (self.detector, self.searching) = (None, false);
        }
        let mut telemetry = lock(&robot.telemetry);
        (telemetry.preview, telemetry.target) = (self.preview, performer.target());
        drop(telemetry);
        let has_target = performer.target().is_some();
        if std::mem::replace(&mut self.has_target, has_target) != has_target {
            let news = if has_target { "following a face" } else { "let go of the face" };
            self.session.note(Level::Info, Subject::Vision, news);
        }
    }

    pub fn frame(&mut self, frame: Frame, performer: &mut Performer, preferences: &Preferences) {
        if !performer.is_streaming() {
            return;
        }
        let frame = Arc::new(frame);
        self.callers.drain(..).for_each(|caller| drop(caller.send(frame.clone())));
        self.session.robot.frames.send_replace(Some(frame.clone()));
        if !performer.is_tracking() || self.waiting.replace(frame).is_some() {
            performer.frame_used(&[], preferences, Instant::now());
        }
        self.search(performer);
    }

    fn search(&mut self, performer: &Performer) {
        let Some(frame) = self.waiting.take_if(|_| !self.searching) else { return };
        self.detector = self.detector.take().or_else(|| Detector::start().ok());
        if let Some(detector) = &self.detector {
            detector.search(frame, performer.target());
            self.searching = true;
        }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Option<Sight> {
        self.detector.as_mut()?.next().await
    }

    pub fn saw(&mut self, sight: Sight, performer: &mut Performer, preferences: &Preferences) {
        self.searching = false;
        lock(&self.session.robot.telemetry).counters.frames_searched += 1;
        performer.frame_used(&sight.faces, preferences, Instant::now());
        self.session.robot.sights.send_replace(Some(Arc::new(sight)));
        self.search(performer);
    }
}
