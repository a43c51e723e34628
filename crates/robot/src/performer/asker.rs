//! Puts one prompt at a time to the person, in the dialog if the firmware has one.

use std::time::{Duration, Instant};

use aye_core::{Answer, Ended, PromptId, PromptState, Snapshot, Time, Verdict};
use aye_devices::screen::{Screen, fits_two_buttons};
use aye_robot_protocol::cards::Offer;
use aye_robot_protocol::command::{Emotion, Mode, React};
use aye_robot_protocol::event::{Response, Status, UserResponse};

use super::bubble::Bubble;
use super::card::Card;
use super::dialog::Dialog;
use super::mood::AMBER;
use super::outbox::{CommandId, Outbox};
use super::taps::{Moment, Stroke};
use crate::command::Command;

/// Between two prompts, so that the second does not look like the first.
const REST: Duration = Duration::from_secs(1);
const RESULT_MS: i32 = 900;

pub struct Asker {
    screen: Screen,
    /// From aye's own firmware.
    pub cards: Option<Offer>,
    /// Until the firmware rejects one.
    has_dialog: bool,
    showing: Option<Showing>,
    /// A dialog whose prompt is over. Its answer is dropped.
    lingering: Option<Dialog>,
    /// Since when the prompt's dialog has been up, but for the blink between two of them.
    appeared: Option<Moment>,
    /// Whether the mode and lights are a prompt's.
    staged: bool,
    rest_ends: Instant,
}

enum Showing {
    Card(Card),
    Dialog(Dialog),
    Bubble(Bubble),
}

impl Asker {
    pub fn new(now: Instant) -> Asker {
        Asker {
            screen: Screen::default(),
            cards: None,
            has_dialog: true,
            showing: None,
            lingering: None,
            appeared: None,
            staged: false,
            rest_ends: now,
        }
    }

    /// Whether a prompt is up, or about to be. Nothing else may be shown meanwhile.
    pub fn is_busy(&self) -> bool {
        self.screen.shown().is_some()
    }

    pub fn is_resting(&self, out: &mut Outbox) -> bool {
        !out.clock.reached(self.rest_ends)
    }

    pub fn follow(&mut self, snapshot: &Snapshot, out: &mut Outbox) {
        if let Some((_, ended)) = self.screen.follow(snapshot, fits_two_buttons).cleared {
            self.clear(ended.as_deref(), out);
        }
    }

    pub fn advance(&mut self, snapshot: &Snapshot, time: Time, out: &mut Outbox) {
        self.lingering.take_if(|dialog| out.clock.reached(dialog.closed_by));
        self.showing
            .take_if(|it| matches!(it, Showing::Dialog(it) if out.clock.reached(it.closed_by)));
        let current = self.screen.shown().and_then(|shown| snapshot.prompt(&shown.id));
        let Some(prompt) = current.filter(|prompt| prompt.state == PromptState::Open) else {
            return;
        };
        out.stop_animation();
        let vacant = self.showing.is_none() && self.lingering.is_none();
        if vacant && !self.is_resting(out) && out.preset_is_over() {
            if !std::mem::replace(&mut self.staged, true) {
                // A change of mode clears the bubble, so it comes first.
                out.send(Command::mode(Mode::Thinking));
                out.send(Command::lights(Some(AMBER)));
            }
            self.showing = Some(if let Some(offer) = self.cards {
                Showing::Card(Card::show(prompt, snapshot, time, offer, out))
            } else if self.has_dialog {
                Showing::Dialog(Dialog::show(prompt, snapshot.folder_of(prompt), out))
            } else {
                Showing::Bubble(Bubble::new(prompt, snapshot.folder_of(prompt), out.clock.now))
            });
            // Some firmware shows a dialog and never acks it.
            let sent = Moment { seq: None, clock: None, arrived: out.clock.now };
            self.appeared.get_or_insert(sent);
        }
        match &mut self.showing {
            Some(Showing::Card(card)) => card.advance(snapshot, out),
            Some(Showing::Bubble(bubble)) => bubble.advance(out),
            _ => {}
        }
    }

    fn clear(&mut self, ended: Option<&Ended>, out: &mut Outbox) {
        match self.showing.take() {
            Some(Showing::Card(card)) => card.dismiss(out),
            Some(Showing::Dialog(dialog)) => self.lingering = Some(dialog),
            _ => {}
        }
        self.appeared = None;
        if !std::mem::take(&mut self.staged) {
            return;
        }
        out.send(Command::mode(Mode::Idle));
        let emotion = ended.and_then(|ended| match ended.entry.outcome.verdict {
            Verdict::Allow => Some(Emotion::Happy),
            Verdict::Deny => Some(Emotion::Sad),
            Verdict::Ask | Verdict::None => None,
        });
        if let Some(emotion) = emotion {
            out.send(Command::React(React::new(emotion, RESULT_MS)));
        }
        self.rest_ends = out.clock.now + REST;
    }

    pub fn reply(&mut self, command: CommandId, status: Status, moment: Moment) {
        let is_ours = |dialog: &Dialog| dialog.command == command;
        match (&mut self.showing, status) {
            (Some(Showing::Bubble(bubble)), Status::Accepted) => bubble.accepted(command, moment),
            (Some(Showing::Dialog(dialog)), Status::Accepted) if is_ours(dialog) => {
                self.appeared = self.appeared.filter(|it| it.seq.is_some()).or(Some(moment));
            }
            (Some(Showing::Dialog(dialog)), Status::Rejected) if is_ours(dialog) => {
                (self.has_dialog, self.showing) = (false, None);
            }
            (_, Status::Rejected) => {
                self.has_dialog &= self.lingering.take_if(|dialog| is_ours(dialog)).is_none();
            }
            _ => {}
        }
    }

    /// Only the bubble takes raw touches.
    pub fn stroke(&mut self, stroke: Stroke, now: Instant) -> Option<(PromptId, Answer)> {
        let Some(Showing::Bubble(bubble)) = &mut self.showing else { return None };
        let answer = bubble.stroke(stroke)?;
        self.answer(Some(answer), now)
    }

    pub fn response(
        &mut self,
        response: &UserResponse<String>,
        moment: Moment,
    ) -> Option<(PromptId, Answer)> {
        if let Some(Showing::Card(card)) = &self.showing {
            let answer =
                (card.request_id == response.request_id).then(|| card.answer(response.response))?;
            return self.answer(answer, moment.arrived);
        }
        let is_its = |dialog: &Dialog| dialog.request_id == response.request_id;
        if self.lingering.take_if(|dialog| is_its(dialog)).is_some() {
            self.rest_ends = moment.arrived + REST;
        }
        let Some(Showing::Dialog(dialog)) = &self.showing else { return None };
        let seen = self.appeared.is_some_and(|appeared| moment.is_settled_after(&appeared));
        let answer = match response.response {
            _ if !is_its(dialog) => return None,
            Response::Confirmed if seen && dialog.whole => Some(Answer::Allow),
            Response::Confirmed => None,
            Response::Cancelled => Some(Answer::Deny { reason: None }),
            Response::Timeout if seen => {
                self.showing = None;
                return None;
            }
            Response::Timeout => None,
        };
        self.answer(answer, moment.arrived)
    }

    /// If the prompt is still open after the rest, it is shown afresh.
    fn answer(&mut self, answer: Option<Answer>, now: Instant) -> Option<(PromptId, Answer)> {
        (self.showing, self.appeared, self.rest_ends) = (None, None, now + REST);
        Some((self.screen.shown()?.id.clone(), answer?))
    }
}
