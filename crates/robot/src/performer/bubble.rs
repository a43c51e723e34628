//! A prompt on stock firmware: pages in the speech bubble, and taps at the screen's edges. A touch
//! carries no id, so only its time ties it to a prompt.

use std::time::{Duration, Instant};

use aye_core::{Answer, Prompt};
use aye_devices::ascii::{self, CUT};

use super::outbox::{CommandId, Outbox};
use super::taps::{Moment, Stroke, Zone};
use super::wording::Wording;
use crate::command::Command;

const WIDTH: usize = 28;
const MAX_PAGES: usize = 3;
/// What those hold, less a mark on each side of each break.
const ROOM: usize = MAX_PAGES * WIDTH - 2 * (MAX_PAGES - 1) * CUT.len();
/// Two of these are just over a bubble's life, so a page is cleared only at its end.
pub const PAGE_TIME: Duration = Duration::from_millis(3100);
const READING_TIME: Duration = Duration::from_millis(1500);
const DOUBLE_TAP: Duration = Duration::from_millis(1500);
const LEGEND: &str = "<NO tap | tap tap YES>";
const TOO_LONG: &str = "<NO tap | too long for YES";

pub struct Bubble {
    /// The last is the legend.
    pages: Vec<Page>,
    whole: bool,
    next: usize,
    turn_at: Instant,
    first_yes: Option<Moment>,
}

struct Page {
    text: String,
    said: Option<CommandId>,
    /// When the robot first confirmed it.
    shown: Option<Moment>,
}

impl Bubble {
    pub fn new(prompt: &Prompt, folder: Option<&str>, now: Instant) -> Bubble {
        let lead = format!("{}: ", prompt.card.tool);
        let Wording { text, whole } = Wording::of(prompt, folder, &lead, ROOM);
        let legend = if whole { LEGEND } else { TOO_LONG };
        let pages = ascii::pages(&text, WIDTH, false).chain([legend.to_owned()]);
        let pages = pages.map(|text| Page { text, said: None, shown: None }).collect();
        Bubble { pages, whole, next: 0, turn_at: now, first_yes: None }
    }

    pub fn advance(&mut self, out: &mut Outbox) {
        while out.clock.reached(self.turn_at) && out.bubble_stays(READING_TIME) {
            let page = &mut self.pages[self.next];
            page.said = Some(out.send(Command::say(&page.text)));
            self.next = (self.next + 1) % self.pages.len();
            self.turn_at = out.clock.now + PAGE_TIME;
        }
    }

    pub fn accepted(&mut self, command: CommandId, moment: Moment) {
        // A page that was held up until the next was sent may have been replaced at once.
        let latest = (self.next + self.pages.len() - 1) % self.pages.len();
        let page = &mut self.pages[latest];
        if page.said == Some(command) && page.shown.is_none() {
            page.shown = Some(moment);
            self.turn_at = self.turn_at.max(moment.arrived + READING_TIME);
        }
    }

    pub fn stroke(&mut self, stroke: Stroke) -> Option<Answer> {
        let first_yes = self.first_yes.take();
        let Stroke::Tap { zone, began } = stroke else { return None };
        let seen = |page: &Page| page.shown.is_some_and(|shown| began.is_settled_after(&shown));
        let texts = &self.pages[..self.pages.len() - 1];
        match zone {
            Zone::Left if seen(&texts[0]) => Some(Answer::Deny { reason: None }),
            Zone::Right if self.whole && texts.iter().all(seen) => {
                if first_yes.is_some_and(|it| began.follows(&it) && began.since(&it) <= DOUBLE_TAP)
                {
                    return Some(Answer::Allow);
                }
                self.first_yes = Some(began);
                None
            }
            _ => None,
        }
    }
}
