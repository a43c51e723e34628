//! The screen's logic, in simulated time.

mod any_state;
mod stories;

use std::sync::Arc;
use std::time::{Duration, Instant};

use aye_core::{
    Activity, ActivityKind, Card, Origin, Prompt, PromptState, Risk, RiskLevel, Seat, Session,
    SessionId, SessionState, Snapshot, Time, Visible,
};
use serde_json::Value;

use super::codec::Button;
use super::display::Display;
use super::showing::Pressed;

fn card(tool: &str, command: &str, risky_parts: &[&str]) -> Card {
    let risk = |part: &&str| Risk {
        level: RiskLevel::Destructive,
        reason: "deletes".into(),
        part: Visible::new(part),
    };
    Card {
        tool: Visible::line(tool, 200),
        summary: Visible::line(command, aye_core::MAX_SUMMARY),
        risks: risky_parts.iter().map(risk).collect(),
        ..Card::default()
    }
}

fn prompt(id: &str, card: Card) -> Arc<Prompt> {
    Arc::new(Prompt {
        id: id.to_owned().into(),
        session: SessionId::new("0"),
        project: "site".into(),
        branch: None,
        host: None,
        subagent: false,
        asked: Time(0),
        card: Arc::new(card),
        state: PromptState::Open,
        has_terminal: true,
        deadline: None,
        parked: false,
    })
}

fn session(id: usize, state: SessionState, activity: &[(ActivityKind, &str)]) -> Arc<Session> {
    let origin = Origin {
        session: id.to_string().into(),
        project: "site".into(),
        folder: "/site".into(),
        branch: None,
        host: None,
        seat: Seat::Terminal,
        local: None,
    };
    let note = |(serial, (kind, text)): (u64, &(ActivityKind, &str))| Activity {
        serial,
        time: Time(0),
        kind: *kind,
        text: Visible::new(text),
    };
    let activity = (1..).zip(activity).map(note).collect();
    Arc::new(Session { origin, state, since: Time(0), activity, said: None })
}

/// A display, and a link that takes no time.
struct Bench {
    display: Display,
    now: Instant,
    lines: Vec<String>,
}

impl Bench {
    fn new(snapshot: Snapshot) -> Bench {
        let mut bench =
            Bench { display: Display::default(), now: Instant::now(), lines: Vec::new() };
        bench.follow(snapshot);
        bench
    }

    fn showing(card: Card) -> Bench {
        Bench::new(Snapshot { prompts: vec![prompt("p", card)], ..Snapshot::default() })
    }

    fn follow(&mut self, snapshot: Snapshot) {
        self.display.follow(Arc::new(snapshot), self.now);
        self.wait(0);
    }

    /// Wakes only at the display's own deadlines, as the daemon does.
    fn wait(&mut self, milliseconds: u64) {
        let end = self.now + Duration::from_millis(milliseconds);
        loop {
            while let Some(line) = self.display.poll(self.now) {
                self.lines.push(line);
                self.display.delivered(self.now);
            }
            match self.display.deadline(self.now).filter(|next| *next <= end) {
                Some(next) => self.now = next,
                None => break self.now = end,
            }
        }
    }

    fn last(&self) -> Value {
        serde_json::from_str(self.lines.last().unwrap()).unwrap()
    }

    fn shown(&self, field: &str) -> String {
        self.last()["prompt"][field].as_str().unwrap().to_owned()
    }

    fn press_with(&mut self, id: &str, button: Button) -> Pressed {
        let pressed = self.display.showing.as_mut().unwrap().press(id, button, self.now);
        self.wait(0);
        pressed
    }

    fn press(&mut self, button: Button) -> Pressed {
        self.press_with(&self.shown("id"), button)
    }
}
