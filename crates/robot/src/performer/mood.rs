//! How the sessions are doing, as a face, lights and a tilt of the head.

use std::time::Duration;

use aye_core::{ActivityKind, AlertKind, Session, SessionState, Snapshot, Time};
use aye_robot_protocol::command::{Avatar, Emotion, Feature, Mode, React};
use aye_robot_protocol::{Color, Ranged};

use super::outbox::Outbox;
use crate::command::{Command, LEVEL};

pub const AMBER: Color = Color([255, 160, 0]);
const BLUE: Color = Color([0, 64, 255]);
const GREEN: Color = Color([0, 200, 64]);
const RED: Color = Color([255, 0, 0]);
const DONE_SHOWN: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mood {
    Asleep,
    Waiting,
    Failed,
    Working,
    Done,
    Idle,
}

/// The serial of the reply that ended the session's last turn, if that is how it stands.
pub fn finish(session: &Session) -> Option<u64> {
    let last = session.activity.last().filter(|last| last.kind == ActivityKind::Finish)?;
    (session.state == SessionState::Idle).then_some(last.serial)
}

impl Mood {
    pub fn of(snapshot: &Snapshot, quiet: bool, now: Time) -> Mood {
        use AlertKind::{Dead, Digest, Failed, Finished, Message, Stalled};
        let any_is = |state| snapshot.sessions.iter().any(|session| session.state == state);
        let alerts = || snapshot.alerts.iter().map(|alert| alert.kind);
        let is_failure = |kind| matches!(kind, Failed | Dead | Stalled);
        let is_news = |kind| matches!(kind, Finished | Digest | Message);
        let is_done = |it: &Session| finish(it).is_some() && now.since(it.since) < DONE_SHOWN;
        if quiet {
            Mood::Asleep
        } else if !snapshot.prompts.is_empty() || alerts().any(|it| !is_failure(it) && !is_news(it))
        {
            Mood::Waiting
        } else if any_is(SessionState::Failed) || alerts().any(is_failure) {
            Mood::Failed
        } else if any_is(SessionState::Working) {
            Mood::Working
        } else if snapshot.sessions.iter().any(|session| is_done(session)) {
            Mood::Done
        } else {
            Mood::Idle
        }
    }

    /// The head is left alone while it follows a face.
    pub fn show(self, head_is_free: bool, done_light: bool, out: &mut Outbox) {
        use Emotion::{Happy, Neutral, Sad, Sleepy, Surprised, Thinking};
        // A face is how far the eyes are open, their size, and how far the mouth is open.
        let (mode, emotion, face, light, pitch) = match self {
            Mood::Asleep => (Mode::Sleeping, Sleepy, (15, 0, 0), None, None),
            Mood::Waiting => (Mode::Idle, Surprised, (100, 50, 35), Some(AMBER), Some(450)),
            Mood::Failed => (Mode::Idle, Sad, (45, -30, 0), Some(RED), Some(60)),
            Mood::Working => (Mode::Thinking, Thinking, (75, 0, 0), Some(BLUE), None),
            Mood::Done => {
                (Mode::Idle, Happy, (85, 20, 60), done_light.then_some(GREEN), Some(LEVEL))
            }
            Mood::Idle => (Mode::Idle, Neutral, (100, 0, 0), None, None),
        };
        let feature = |weight, size| Feature {
            weight: Ranged::new(weight),
            size: Ranged::new(size),
            ..Feature::default()
        };
        let (eye, mouth) = (feature(face.0, face.1), feature(face.2, 0));
        // Unlike an emotion's preset, a face of our own stays, and holds no prompt up.
        let avatar_json = Some(Avatar { left_eye: eye, right_eye: eye, mouth });
        out.send(Command::mode(mode));
        out.send(Command::React(React { avatar_json, ..React::new(emotion, 2000) }));
        out.send(Command::lights(light));
        if let Some(pitch) = pitch.filter(|_| head_is_free) {
            out.send(Command::look(pitch));
        }
    }
}
