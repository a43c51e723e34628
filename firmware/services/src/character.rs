//! How the robot looks between prompts: its face, lights, head and words.

use aye_robot_protocol::Color;
use aye_robot_protocol::command::{Emotion, Mode, MoveHead, React, SetRgb};
use aye_robot_protocol::event::Response;
use heapless::String;

use crate::json::{self, EscapedStr};
use crate::{Pose, Time};

pub const DARK: [Color; 2] = [Color([0; 3]); 2];
pub const REST: Pose = Pose { yaw: 0, pitch: 260 };

const SPEECH_TIME: Time = 6_000;
const BEAT: u16 = 180;
/// How far each beat of a gesture is from where the head was.
const NOD: &[(i32, i32)] = &[(0, -90), (0, 50), (0, -90), (0, 0)];
const SHAKE: &[(i32, i32)] = &[(-130, 0), (130, 0), (-130, 0), (0, 0)];

/// More than the screen shows, so that the screen marks any cut.
pub type Speech = String<512>;

pub struct Character {
    mode: Mode,
    /// These two last until the mode changes.
    mood: Option<Emotion>,
    lights: Option<[Color; 2]>,
    /// With the time at which it ends, as have the next two.
    reaction: Option<(Emotion, Option<[Color; 2]>, Time)>,
    speech: Option<(Speech, Time)>,
    gesture: Option<(&'static [(i32, i32)], Time)>,
    pose: Pose,
    turn_time: u16,
}

impl Character {
    pub const fn new() -> Character {
        Character {
            mode: Mode::Idle,
            mood: None,
            lights: None,
            reaction: None,
            speech: None,
            gesture: None,
            pose: REST,
            turn_time: 800,
        }
    }

    pub fn set_mode(&mut self, mode: Mode) {
        if core::mem::replace(&mut self.mode, mode) != mode {
            (self.mood, self.lights, self.speech, self.pose) = (None, None, None, REST);
        }
    }

    pub fn set_lights(&mut self, command: &SetRgb) {
        self.lights = Some([command.color.filter(|_| command.enabled).unwrap_or_default(); 2]);
    }

    pub fn move_head(&mut self, command: &MoveHead) {
        self.pose = Pose { yaw: command.yaw.get(), pitch: command.pitch.get() };
        self.turn_time = 1200 - command.speed.map_or(500, |it| it.get()) as u16;
    }

    pub fn say(&mut self, now: Time, text: EscapedStr) {
        let mut speech = Speech::new();
        let _ = json::append(&mut speech, text);
        self.speech = Some((speech, now + SPEECH_TIME));
    }

    /// On stock firmware a face made of parts stays. Ours are not, so its emotion stays instead.
    pub fn react(&mut self, now: Time, command: &React) {
        let lights = command.rgb_json.map(|it| [it.left_rgb_color, it.right_rgb_color]);
        if command.avatar_json.is_some() {
            (self.mood, self.lights) = (Some(command.emotion), lights.or(self.lights));
        } else {
            self.reaction =
                Some((command.emotion, lights, now + command.duration_ms.get() as Time));
        }
    }

    /// A nod or a shake of the head.
    pub fn acknowledge(&mut self, now: Time, response: Response) {
        let (beats, emotion, color) = match response {
            Response::Confirmed => (NOD, Emotion::Happy, [0, 120, 0]),
            Response::Cancelled => (SHAKE, Emotion::Sad, [120, 0, 0]),
            Response::Timeout => return,
        };
        self.gesture = Some((beats, now + beats.len() as Time * Time::from(BEAT)));
        self.reaction = Some((emotion, Some([Color(color); 2]), now + 1500));
    }

    pub fn expire(&mut self, now: Time) {
        self.reaction.take_if(|(.., end)| now >= *end);
        self.speech.take_if(|(_, end)| now >= *end);
        self.gesture.take_if(|(_, end)| now >= *end);
    }

    pub fn speech(&self) -> Option<&Speech> {
        self.speech.as_ref().map(|(speech, _)| speech)
    }

    pub fn emotion(&self) -> Emotion {
        match (self.reaction.map(|(emotion, ..)| emotion).or(self.mood), self.mode) {
            (Some(emotion), _) => emotion,
            (None, Mode::Idle | Mode::Speaking) => Emotion::Neutral,
            (None, Mode::Listening) => Emotion::Surprised,
            (None, Mode::Thinking) => Emotion::Thinking,
            (None, Mode::Sleeping) => Emotion::Sleepy,
        }
    }

    pub fn lights(&self) -> [Color; 2] {
        let of_mode = if self.mode == Mode::Thinking { [Color([0, 30, 120]); 2] } else { DARK };
        self.reaction.and_then(|(_, lights, _)| lights).or(self.lights).unwrap_or(of_mode)
    }

    /// Where the head should be going, and how long it may take.
    pub fn head(&self, now: Time) -> (Pose, u16) {
        let Some((beats, end)) = self.gesture else { return (self.pose, self.turn_time) };
        let left = end.saturating_sub(now + 1) / Time::from(BEAT);
        let (yaw, pitch) = beats.iter().nth_back(left as usize).unwrap_or(&(0, 0));
        (Pose { yaw: self.pose.yaw + yaw, pitch: self.pose.pitch + pitch }, BEAT)
    }
}
