//! One prompt on a buddy's screen: which page is up, and whether a press of A counts yet.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aye_core::{Answer, Prompt, cut_line};
use serde::Serialize;

use super::codec::Button;
use super::pages::Pages;
use crate::ascii;

/// A is also the menu key, and fires on release for whichever prompt is up by then. A press that
/// comes sooner than this was meant for something else.
pub const SETTLE: Duration = Duration::from_millis(700);
pub const PAGE_TIME: Duration = Duration::from_millis(2500);
const MAX_TITLE: usize = 19;
const SHORTEST_NAME: usize = " @abc...".len();
/// The firmware keeps 39 bytes of an id, and echoes them without escaping.
const ID_ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const ID_LENGTH: usize = 12;

pub struct Showing {
    pub prompt: Arc<Prompt>,
    pages: Pages,
    page: usize,
    /// When this page reached the device, under this id.
    since: Option<Instant>,
    /// How many pages have had their time on the screen.
    pages_read: usize,
    approvable: bool,
    id: String,
    /// The ids that a press may carry. Each press uses them up.
    live_ids: Vec<String>,
}

/// A heartbeat's `prompt`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Face {
    pub id: String,
    #[serde(rename = "tool")]
    pub title: String,
    pub hint: String,
    #[serde(skip)]
    page: usize,
}

#[must_use]
#[derive(Debug, PartialEq)]
pub enum Pressed {
    Answer(Answer),
    TooSoon,
    StaleId,
}

impl Showing {
    pub fn new(prompt: Arc<Prompt>, folder: Option<&str>) -> Showing {
        let mut showing = Showing {
            pages: Pages::of(&prompt.card, folder),
            prompt,
            page: 0,
            since: None,
            pages_read: 0,
            approvable: false,
            id: String::new(),
            live_ids: Vec::new(),
        };
        showing.reissue();
        showing
    }

    pub fn face(&self, name_project: bool) -> Face {
        let card = &self.prompt.card;
        let alarm = if card.risks.is_empty() { "" } else { "!" };
        let place = match self.pages.texts.len() {
            1 => String::new(),
            count => format!(" {}/{count}", self.page + 1),
        };
        let state = match self.pages.required {
            None => " B only",
            Some(_) if !self.approvable => " wait",
            Some(_) => "",
        };
        // Whatever can be approved says if it is from another machine, even at the tool's cost.
        let host = self.prompt.host.as_ref().filter(|_| state.is_empty());
        let reserved = host.map_or(state.len(), |_| SHORTEST_NAME);
        let room = MAX_TITLE - alarm.len() - place.len() - reserved;
        let mut title =
            format!("{alarm}{}{place}{state}", cut_line(&ascii::exact(&card.tool), room));
        let fits = name_project && state.is_empty() && title.len() + SHORTEST_NAME <= MAX_TITLE;
        if let Some(name) = host.or(fits.then_some(&self.prompt.project)) {
            title = ascii::readable(&format!("{title} @{name}"), MAX_TITLE);
        }
        Face {
            id: self.id.clone(),
            title,
            hint: self.pages.texts[self.page].clone(),
            page: self.page,
        }
    }

    /// Time on the screen counts from here, however slow the link was.
    pub fn delivered(&mut self, face: &Face, now: Instant) {
        if face.id == self.id && face.page == self.page {
            self.since.get_or_insert(now);
        }
    }

    pub fn tick(&mut self, now: Instant) {
        self.settle(now);
        if self.pages.texts.len() > 1 && self.since.is_some_and(|since| now >= since + PAGE_TIME) {
            self.turn_page();
        }
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Instant> {
        self.since.into_iter().flat_map(|since| [since + SETTLE, since + PAGE_TIME])
    }

    pub fn press(&mut self, id: &str, button: Button, now: Instant) -> Pressed {
        if !self.live_ids.iter().any(|live| live == id) {
            return Pressed::StaleId;
        }
        self.live_ids.clear();
        let page_is_read = self.settle(now);
        match button {
            Button::Deny => Pressed::Answer(Answer::Deny { reason: None }),
            Button::Allow if self.approvable => Pressed::Answer(Answer::Allow),
            Button::Allow => {
                if page_is_read {
                    self.turn_page();
                }
                self.reissue();
                Pressed::TooSoon
            }
        }
    }

    /// The buttons stay dead after a press until the id changes.
    pub fn reissue(&mut self) {
        self.live_ids.clear();
        self.wake_buttons();
        (self.since, self.approvable) = (None, false);
    }

    /// For a press that may have been lost. The id before stays good, in case it was not.
    pub fn wake_buttons(&mut self) {
        self.id = aye_hub::random_text(ID_ALPHABET, ID_LENGTH);
        self.live_ids.truncate(1);
        self.live_ids.insert(0, self.id.clone());
    }

    /// Whether the page has had its time.
    fn settle(&mut self, now: Instant) -> bool {
        let settled = self.since.is_some_and(|since| now >= since + SETTLE);
        if settled {
            self.pages_read = self.pages_read.max(self.page + 1);
            self.approvable = self.pages.required.is_some_and(|pages| self.pages_read >= pages);
        }
        settled
    }

    fn turn_page(&mut self) {
        self.page = (self.page + 1) % self.pages.texts.len();
        self.since = None;
    }
}
