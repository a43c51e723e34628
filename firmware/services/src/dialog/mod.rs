//! The modal dialog. Confirm works only at the end of the text, and only for a press that begins
//! after a pause, so neither paging quickly nor a touch meant for something else can allow.

pub mod draw;
mod press;

use aye_robot_protocol::Color;
use aye_robot_protocol::cards::ShowCard;
use aye_robot_protocol::event::Response;
use heapless::String;

use self::draw::{Look, ROWS};
use self::press::{Action, Press, Target};
use crate::Time;
use crate::display::text;
use crate::input::Input;
use crate::json::{self, EscapedStr, Id, Malformed};
use crate::link::MAX_MESSAGE;

/// How long the dialog must be on the screen before Cancel works, and undisturbed before Confirm does.
const PAUSE: Time = 500;

pub struct Dialog {
    /// The tool, the project, the risks and the text, each ended by a newline unless it is empty.
    text: String<MAX_MESSAGE>,
    showing: Option<Showing>,
    opened: u32,
}

struct Showing {
    request_id: Id,
    /// Where the first three parts of the text end.
    ends: [usize; 3],
    /// Where the part that scrolls starts: after the tool and project, if the heading shows them whole.
    scroll_start: usize,
    destructive: bool,
    diff: bool,
    can_confirm: bool,
    waiting: u32,
    deadline: Option<Time>,
    lines: usize,
    top: usize,
    appeared: Option<Time>,
    undisturbed_since: Option<Time>,
    press: Option<Press>,
}

impl Dialog {
    pub const fn new() -> Dialog {
        Dialog { text: String::new(), showing: None, opened: 0 }
    }

    /// Any earlier dialog closes, even if this one is refused.
    pub fn open(&mut self, now: Time, card: &ShowCard<EscapedStr>) -> Result<(), Malformed> {
        self.close();
        self.text.clear();
        let mut ends = [0; 4];
        for (part, end) in
            [card.tool, card.project, card.risks, card.text].into_iter().zip(&mut ends)
        {
            json::append(&mut self.text, part)?;
            if !part.0.is_empty() {
                self.text.push('\n').or(Err(Malformed))?;
            }
            *end = self.text.len();
        }
        let [tool, project, risks, _] = ends;
        let fits = draw::heading_fits(&self.text[..tool], &self.text[tool..project]);
        let scroll_start = if fits { project } else { 0 };
        self.opened = self.opened.wrapping_add(1);
        self.showing = Some(Showing {
            request_id: json::id(card.request_id)?,
            ends: [tool, project, risks],
            scroll_start,
            destructive: card.destructive,
            diff: card.diff,
            can_confirm: card.can_confirm,
            waiting: card.waiting,
            deadline: card.timeout_ms.map(|it| now + Time::from(it)),
            lines: text::wrap(&self.text[scroll_start..]).count(),
            top: 0,
            appeared: None,
            undisturbed_since: None,
            press: None,
        });
        Ok(())
    }

    pub fn close(&mut self) {
        self.showing = None;
    }

    pub fn dismiss(&mut self, id: EscapedStr) {
        self.showing.take_if(|it| it.request_id == id.0);
    }

    pub fn set_waiting(&mut self, id: EscapedStr, waiting: u32) {
        if let Some(showing) = self.showing.as_mut().filter(|it| it.request_id == id.0) {
            showing.waiting = waiting;
        }
    }

    pub fn contents(&self) -> Option<(&str, &str)> {
        self.showing.as_ref().map(|it| (it.request_id.as_str(), self.text.as_str()))
    }

    pub fn lights(&self) -> Option<Color> {
        self.showing
            .as_ref()
            .map(|it| Color(if it.destructive { [150, 0, 0] } else { [150, 80, 0] }))
    }

    /// The screen shows the dialog as it now is. Pauses count from here, not from the command.
    pub fn was_drawn(&mut self, now: Time) {
        if let Some(showing) = &mut self.showing {
            showing.appeared.get_or_insert(now);
            showing.undisturbed_since.get_or_insert(now);
        }
    }

    /// Closes the dialog if that gives it an outcome.
    pub fn step(&mut self, now: Time, input: Option<Input>) -> Option<(Id, Response)> {
        let showing = self.showing.as_mut()?;
        let response = match showing.deadline {
            Some(deadline) if now >= deadline => Response::Timeout,
            _ => showing.feel(now, input?)?,
        };
        Some((self.showing.take()?.request_id, response))
    }

    pub fn look(&self, now: Time) -> Option<Look> {
        let showing = self.showing.as_ref()?;
        Some(Look {
            opened: self.opened,
            top: showing.top,
            waiting: showing.waiting,
            seconds: showing.deadline.map(|it| it.saturating_sub(now).div_ceil(1000)),
            ready: showing.targets(now),
            pressed: showing.press.as_ref().and_then(Press::target),
        })
    }
}

impl Showing {
    fn last_top(&self) -> usize {
        self.lines.saturating_sub(ROWS)
    }

    /// What a press on the left and on the right would mean, if it began now.
    fn targets(&self, now: Time) -> [Option<Target>; 2] {
        let paused = |since: Option<Time>| since.is_some_and(|it| now >= it + PAUSE);
        let right = match self.top < self.last_top() {
            true => self.appeared.map(|_| Target::More),
            false => {
                (self.can_confirm && paused(self.undisturbed_since)).then_some(Target::Confirm)
            }
        };
        [paused(self.appeared).then_some(Target::Cancel), right]
    }

    fn feel(&mut self, now: Time, input: Input) -> Option<Response> {
        let action = match input {
            Input::Down(place) => {
                self.press = Press::begin(now, place, self.targets(now), self.top);
                None
            }
            Input::Moved(place) => self.press.as_mut()?.follow(place),
            Input::Up => {
                self.undisturbed_since = None;
                self.press.take()?.end(now)
            }
        };
        // A line of overlap shows that nothing was skipped.
        let top = match action? {
            Action::Answer(response) => return Some(response),
            Action::ScrollTo(top) => top,
            Action::PageDown => self.top + ROWS - 1,
            Action::PageUp => self.top.saturating_sub(ROWS - 1),
        };
        (self.top, self.undisturbed_since) = (top.min(self.last_top()), None);
        None
    }
}
