//! The terminal device's other mode: pick a session, send it a message, or stop supervising it.

use aye_core::{Alert, Delivery, Session, SessionId, Snapshot};
use ratatui::crossterm::event::KeyCode;
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::state::Action;

/// Holds an id and not a position, since the list is sorted again at every change.
pub struct Picked {
    pub session: SessionId,
    pub message: Option<String>,
}

pub fn by_urgency(snapshot: &Snapshot) -> Vec<&Session> {
    let mut sessions: Vec<&Session> = snapshot.sessions.iter().map(AsRef::as_ref).collect();
    sessions.sort_by_key(|session| (session.state.urgency(), std::cmp::Reverse(session.since)));
    sessions
}

impl Picked {
    pub fn first(snapshot: &Snapshot) -> Option<Picked> {
        Some(Picked {
            session: by_urgency(snapshot).first()?.origin.session.clone(),
            message: None,
        })
    }

    pub fn position(&self, snapshot: &Snapshot) -> Option<usize> {
        by_urgency(snapshot).iter().position(|it| it.origin.session == self.session)
    }

    /// `None` leaves this mode.
    pub fn key(&mut self, key: KeyCode, snapshot: &Snapshot) -> Option<Action> {
        match (key, &mut self.message) {
            (KeyCode::Char(character), Some(message)) => message.push(character),
            (KeyCode::Backspace, Some(message)) => drop(message.pop()),
            (KeyCode::Esc, Some(_)) => self.message = None,
            (KeyCode::Enter, Some(_)) => {
                return Some(Action::Message(self.session.clone(), self.message.take()?));
            }
            (KeyCode::Char('m'), None) => self.message = Some(String::new()),
            (KeyCode::Char('x'), None) => return Some(Action::Release(self.session.clone())),
            (KeyCode::Char('q'), None) => return Some(Action::Quit),
            (KeyCode::Char('s') | KeyCode::Esc, None) => return None,
            (KeyCode::Up | KeyCode::Char('k'), None) => self.step(-1, snapshot),
            (KeyCode::Down | KeyCode::Char('j'), None) => self.step(1, snapshot),
            _ => {}
        }
        Some(Action::None)
    }

    fn step(&mut self, by: isize, snapshot: &Snapshot) {
        let next = self.position(snapshot).map_or(0, |index| index.saturating_add_signed(by));
        if let Some(session) = by_urgency(snapshot).get(next) {
            self.session = session.origin.session.clone();
        }
    }

    pub fn rows(&self, snapshot: &Snapshot) -> Vec<Line<'static>> {
        let mut rows = vec![match snapshot.supervision(&self.session) {
            Some(it) => {
                let (stage, goal) = (it.stage.name(), aye_core::cut_line(&it.brief.goal, GOAL));
                format!("Supervision {stage}, {}/{} nudges: {goal}", it.nudges, it.brief.max_nudges)
                    .bold()
                    .into()
            }
            None => "Not supervised.".dim().into(),
        }];
        for alert in snapshot.alerts.iter().filter(|it| it.session.as_ref() == Some(&self.session))
        {
            rows.push(
                format!("{}: {}. Needed: {}.", alert.kind.name(), alert.text, alert.kind.need())
                    .yellow()
                    .into(),
            );
        }
        let activity =
            snapshot.session(&self.session).into_iter().flat_map(|it| it.activity.iter().rev());
        rows.extend(activity.map(|it| {
            let time = crate::output::local(it.time).strftime("%H:%M ").to_string();
            Line::from(vec![time.dim(), it.text.to_string().into()])
        }));
        rows
    }
}

const GOAL: usize = 300;

pub fn alert_row(alert: &Alert, width: u16) -> Line<'static> {
    let text = format!(" ! {}", alert.headline(usize::from(width).saturating_sub(3)));
    if alert.delivery == Delivery::Due { text.yellow() } else { text.dim() }.into()
}
