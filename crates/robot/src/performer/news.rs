//! What is worth a sound: something new that needs the person, or a finished session.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use aye_core::{AlertId, AlertKind, Delivery, PromptId, Snapshot, cut_line};

use super::mood::finish;

/// A burst of prompts gets one chime.
const GAP: Duration = Duration::from_secs(8);
const MAX_WORDS: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Announcement {
    pub chime: bool,
    pub words: String,
}

#[derive(Default)]
pub struct News {
    prompts: HashSet<PromptId>,
    alerts: HashSet<AlertId>,
    /// `None` before the first snapshot, whose finishes and alerts are old.
    last_finish: Option<u64>,
    /// When the last announcement was, without a chime and with one.
    last: [Option<Instant>; 2],
}

impl News {
    /// In quiet hours, only an alert that the supervisor lets through is announced.
    pub fn follow(
        &mut self,
        snapshot: &Snapshot,
        quiet: bool,
        now: Instant,
    ) -> Option<Announcement> {
        let due = || snapshot.alerts.iter().filter(|alert| alert.delivery == Delivery::Due);
        let known = self.last_finish.is_some();
        let alert = due().find(|alert| known && !self.alerts.contains(&alert.id));
        let prompt = snapshot.prompts.iter().find(|it| !quiet && !self.prompts.contains(&it.id));
        let finishes = snapshot.sessions.iter().filter_map(|it| Some((finish(it)?, it)));
        let latest = finishes.max_by_key(|(serial, _)| *serial);
        let finished =
            latest.filter(|(serial, _)| known && !quiet && Some(*serial) > self.last_finish);

        let (chime, words) = if let Some(prompt) = prompt {
            (true, Some(format!("{} needs your answer.", prompt.project)))
        } else if let Some(alert) = alert {
            (alert.kind != AlertKind::Finished, Some(alert.headline(MAX_WORDS)))
        } else {
            (
                false,
                finished.map(|(_, session)| format!("{} has finished.", session.origin.project)),
            )
        };
        self.last_finish = self.last_finish.max(Some(latest.map_or(0, |(serial, _)| serial)));
        if prompt.is_some() || quiet {
            self.prompts = snapshot.prompts.iter().map(|prompt| prompt.id.clone()).collect();
        }
        // Kept otherwise, since a robot whose link stalls is shown an empty world for a while.
        if alert.is_some() || !known {
            self.alerts = due().map(|alert| alert.id.clone()).collect();
        }

        let last = &mut self.last[usize::from(chime)];
        let words = words.filter(|_| last.is_none_or(|last| now >= last + GAP))?;
        *last = Some(now);
        Some(Announcement { chime, words: cut_line(&words, MAX_WORDS) })
    }
}
