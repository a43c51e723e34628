//! The console's log: the latest entries, in memory only.

use std::collections::VecDeque;
use std::sync::Arc;

use aye_core::Visible;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

const KEPT: usize = 500;
const MAX_MESSAGE: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    System,
    Device,
    Vision,
    Command,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    /// Counts up.
    pub id: u64,
    pub time: jiff::Timestamp,
    pub level: Level,
    #[serde(rename = "type")]
    pub subject: Subject,
    pub message: Visible,
}

#[derive(Debug, Default, Deserialize)]
pub struct Filter {
    pub limit: Option<usize>,
    /// The least.
    pub level: Option<Level>,
    #[serde(rename = "type")]
    pub subject: Option<Subject>,
    #[serde(default)]
    pub search: String,
}

pub type Entries = VecDeque<Arc<Entry>>;

#[derive(Default)]
pub(crate) struct Journal(pub watch::Sender<Entries>);

impl Journal {
    pub fn add(&self, level: Level, subject: Subject, message: &str) {
        let (time, message) = (aye_hub::now().timestamp(), Visible::line(message, MAX_MESSAGE));
        tracing::debug!("robot: {message}");
        self.0.send_modify(|entries| {
            let id = entries.back().map_or(1, |last| last.id + 1);
            if entries.len() == KEPT {
                entries.pop_front();
            }
            entries.push_back(Arc::new(Entry { id, time, level, subject, message }));
        });
    }
}

impl Filter {
    /// The latest that pass, oldest first.
    pub fn apply(&self, entries: &Entries) -> Vec<Arc<Entry>> {
        let search = self.search.to_lowercase();
        let passes = |entry: &&Arc<Entry>| {
            self.level.is_none_or(|level| entry.level >= level)
                && self.subject.is_none_or(|subject| entry.subject == subject)
                && entry.message.to_lowercase().contains(&search)
        };
        let latest = entries.iter().rev().filter(passes).take(self.limit.unwrap_or(KEPT));
        let mut found: Vec<_> = latest.cloned().collect();
        found.reverse();
        found
    }
}
