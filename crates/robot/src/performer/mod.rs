//! Decides all that one paired robot shows and does, without I/O: events and the time go in, and
//! commands come out. A prompt outranks everything, then a script's command, then the mood.

mod asker;
mod bubble;
mod card;
mod dialog;
mod follower;
mod mood;
mod news;
mod outbox;
mod player;
mod stream;
mod taps;
#[cfg(test)]
mod tests;
mod wording;

use std::time::{Duration, Instant};

use aye_core::{Answer, PromptId, Snapshot, Time};
use aye_robot_protocol::cards::Offer;
use aye_robot_protocol::event::{Status, Touch, UserResponse};

use self::asker::Asker;
pub use self::bubble::PAGE_TIME;
use self::follower::Follower;
use self::mood::Mood;
use self::news::News;
pub use self::outbox::{CommandId, Outbox};
use self::player::Player;
use self::stream::Stream;
pub use self::taps::{Moment, Stroke, Taps};
use crate::command::{Command, Keyframe};
use crate::detector::Face;
use crate::preferences::{Camera, Preferences};
use crate::speech::{CHIME, Clip};

/// Quiet hours and the like are looked at this often.
const TICK: Duration = Duration::from_secs(10);
/// How long the mood leaves what a script has shown alone.
const SCRIPT_SHOWN: Duration = Duration::from_secs(6);
const HEAD_MOVE: Duration = Duration::from_millis(2500);
const LONGEST_ANIMATION: Duration = Duration::from_secs(60);

pub struct Scene<'a> {
    pub snapshot: &'a Snapshot,
    pub preferences: &'a Preferences,
    pub quiet: bool,
    pub time: Time,
    /// Someone wants pictures, whether or not faces are tracked.
    pub preview: Option<Camera>,
}

pub struct Performer {
    pub out: Outbox,
    /// For the user's speech command.
    pub words: Option<String>,
    asker: Asker,
    taps: Taps,
    /// `None` when something else has been shown since.
    mood: Option<Mood>,
    script_shown_until: Instant,
    news: News,
    player: Option<Player>,
    stream: Option<Stream>,
    follower: Follower,
    tracking: bool,
}

impl Performer {
    pub fn new(mut out: Outbox, can: impl Fn(&str) -> bool) -> Performer {
        let now = out.clock.now;
        if can("camera") {
            // The last daemon may have left the head reserved.
            out.send(Command::track(None));
        }
        Performer {
            out,
            words: None,
            asker: Asker::new(now),
            taps: Taps::default(),
            mood: None,
            script_shown_until: now,
            news: News::default(),
            player: can("audio").then(Player::default),
            stream: can("camera").then(Stream::default),
            follower: Follower::default(),
            tracking: false,
        }
    }

    pub fn with_cards(mut self, offer: Option<Offer>) -> Performer {
        self.asker.cards = offer;
        self
    }

    /// Call it after every event. Afterwards `out.clock.next` says when to call it anyway.
    pub fn advance(&mut self, scene: &Scene, now: Instant) {
        let Scene { snapshot, preferences, quiet, .. } = *scene;
        (self.out.clock.now, self.out.clock.next) = (now, now + TICK);
        self.asker.follow(snapshot, &mut self.out);
        let busy = self.asker.is_busy();

        // Frames would hold touches back, so the camera stops before the prompt shows.
        self.tracking = preferences.tracking.enabled && !busy && !quiet;
        self.follower.advance(self.tracking, &mut self.out);
        if let Some(stream) = &mut self.stream {
            let wanted = scene.preview.or(self.tracking.then_some(preferences.tracking.camera));
            stream.advance(wanted.filter(|_| !busy), &mut self.out);
        }
        self.asker.advance(snapshot, scene.time, &mut self.out);

        let mood = Mood::of(snapshot, quiet, scene.time);
        if busy {
            self.mood = None;
        } else if self.takes_orders()
            && self.mood != Some(mood)
            && self.out.clock.reached(self.script_shown_until)
            && self.out.preset_is_over()
        {
            let head_is_free = self.follower.target().is_none();
            mood.show(head_is_free, preferences.announcer.light_enabled, &mut self.out);
            self.mood = Some(mood);
        }

        if let Some(player) = &mut self.player {
            if let Some(announcement) = self.news.follow(snapshot, quiet, now) {
                if announcement.chime {
                    player.play(CHIME, preferences.announcer.volume);
                }
                self.words = Some(announcement.words).filter(|_| preferences.announcer.enabled);
            }
            player.advance(&mut self.out);
        }
    }

    /// False while an answer's result is on the face, whose end would wipe anything new.
    pub fn takes_orders(&mut self) -> bool {
        !self.asker.is_resting(&mut self.out)
    }

    pub fn is_asking(&self) -> bool {
        self.asker.is_busy()
    }

    /// A script's command. `None` if a prompt is up, which nothing may repaint.
    pub fn obey(&mut self, command: Command, now: Instant) -> Option<CommandId> {
        if self.asker.is_busy() {
            return None;
        }
        self.out.clock.now = now;
        let mut shown = SCRIPT_SHOWN;
        match &command {
            Command::MoveHead(_) => self.follower.hold(HEAD_MOVE, &mut self.out),
            Command::PlayAnimation { sequence } => {
                let length = Keyframe::length_of(sequence).min(LONGEST_ANIMATION);
                self.follower.hold(length + HEAD_MOVE, &mut self.out);
                (self.mood, shown) = (None, shown.max(length));
            }
            Command::React(react) if react.avatar_json.is_none() => self.mood = None,
            _ => {}
        }
        self.script_shown_until = now + shown;
        Some(self.out.send(command))
    }

    pub fn play(&mut self, clip: Clip, preferences: &Preferences) {
        if let Some(player) = &mut self.player {
            player.play(clip, preferences.announcer.volume);
        }
    }

    pub fn reply(&mut self, command: CommandId, status: Status, moment: Moment) {
        if !matches!(status, Status::Accepted | Status::Rejected) {
            return;
        }
        self.asker.reply(command, status, moment);
        self.player.iter_mut().for_each(|it| it.reply(command, status, moment.arrived));
        self.stream.iter_mut().for_each(|it| it.reply(command));
    }

    #[must_use]
    pub fn touch(&mut self, touch: &Touch, moment: Moment) -> Option<(PromptId, Answer)> {
        self.asker.stroke(self.taps.take(touch, moment)?, moment.arrived)
    }

    #[must_use]
    pub fn response(
        &mut self,
        response: &UserResponse<String>,
        moment: Moment,
    ) -> Option<(PromptId, Answer)> {
        self.asker.response(response, moment)
    }

    pub fn is_streaming(&self) -> bool {
        self.stream.as_ref().is_some_and(Stream::is_on)
    }

    pub fn camera_is_stuck(&self) -> bool {
        self.stream.as_ref().is_some_and(Stream::is_stuck)
    }

    pub fn is_tracking(&self) -> bool {
        self.tracking
    }

    pub fn target(&self) -> Option<Face> {
        self.follower.target()
    }

    /// `faces` is empty for a frame that was not searched.
    pub fn frame_used(&mut self, faces: &[Face], preferences: &Preferences, now: Instant) {
        self.out.clock.now = now;
        if self.tracking {
            self.follower.saw(faces, &preferences.tracking, &mut self.out);
        }
        self.stream.iter_mut().for_each(|stream| stream.frame_used(&mut self.out));
    }
}
