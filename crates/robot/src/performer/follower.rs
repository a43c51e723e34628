//! Chooses the face to follow, and gives the head back when there is none.

use std::time::{Duration, Instant};

use super::outbox::Outbox;
use crate::command::{Aim, Command};
use crate::detector::Face;
use crate::preferences::Tracking;

const LOST_AFTER: Duration = Duration::from_secs(1);
/// A face this far from the last may be a false find, so it must be seen twice.
const JUMP: f32 = 0.25;

#[derive(Default)]
pub struct Follower {
    /// While there is one, the robot keeps its head for it.
    target: Option<(Face, Instant)>,
    candidate: Option<Face>,
    /// Something else is moving the head.
    held_until: Option<Instant>,
}

impl Follower {
    pub fn target(&self) -> Option<Face> {
        self.target.map(|(face, _)| face)
    }

    pub fn advance(&mut self, allowed: bool, out: &mut Outbox) {
        if self.target.is_some_and(|(_, seen)| !allowed || out.clock.reached(seen + LOST_AFTER)) {
            (self.target, self.candidate) = (None, None);
            out.send(Command::track(None));
        }
    }

    pub fn hold(&mut self, span: Duration, out: &mut Outbox) {
        self.advance(false, out);
        self.held_until = self.held_until.max(Some(out.clock.now + span));
    }

    pub fn saw(&mut self, faces: &[Face], tracking: &Tracking, out: &mut Outbox) {
        let (last, candidate) = (self.target(), self.candidate.take());
        let merit = |face: &Face| match last {
            Some(last) => -distance(face, last.center()),
            None => {
                face.width * face.height + 0.02 * face.confidence
                    - 0.05 * distance(face, (0.5, 0.5))
            }
        };
        let Some(&face) = faces.iter().max_by(|a, b| merit(a).total_cmp(&merit(b))) else { return };
        let is_near = |other: Face| distance(&face, other.center()) <= JUMP;
        if self.held_until.is_some_and(|until| out.clock.now < until) {
            return;
        }
        if !last.is_none_or(is_near) && !candidate.is_some_and(is_near) {
            self.candidate = Some(face);
            return;
        }
        self.target = Some((face, out.clock.now));
        let (x, y) = face.center();
        out.send(Command::track(Some(Aim {
            center_x: (if tracking.mirror_x { 1.0 - x } else { x }).clamp(0.0, 1.0),
            center_y: y.clamp(0.0, 1.0),
            confidence: face.confidence,
            speed: tracking.speed,
            control: tracking.control,
        })));
    }
}

fn distance(face: &Face, (x, y): (f32, f32)) -> f32 {
    let center = face.center();
    (center.0 - x).hypot(center.1 - y)
}
