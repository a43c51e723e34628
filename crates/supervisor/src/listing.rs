//! Tells the supervisor what the state file lists, and writes back how each entry is doing.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use aye_core::supervisor::Input;
use aye_core::{Snapshot, Stage, Supervision, Wanted};
use serde_json::Value;

use crate::Service;
use crate::state_file::{self, ALERTED, Entry, RUNNING};
use crate::tmux::Tmux;

const LOOK_INTERVAL: Duration = Duration::from_secs(2);
const STAMP_INTERVAL: Duration = Duration::from_mins(1);

#[derive(Default)]
struct Listing {
    entries: Vec<Entry>,
    /// Of the file as it was last read.
    modified: Option<(SystemTime, u64)>,
    /// How many sessions there were when panes were last looked for.
    sessions: usize,
    stamped: Option<Instant>,
}

impl Service {
    pub(crate) async fn follow_state_file(self, path: PathBuf) {
        let mut listing = Listing { sessions: usize::MAX, ..Listing::default() };
        loop {
            let result = self.look_at(&path, &mut listing).await;
            let problem = result.err().map(|error| format!("{error:#}"));
            self.note_problem(
                "state file",
                problem.or_else(|| state_file::complaint(&path, &listing.entries)),
            );
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    /// While the file cannot be read, what it last listed stands.
    async fn look_at(&self, path: &Path, listing: &mut Listing) -> anyhow::Result<()> {
        let modified = path.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len())));
        let mut changed = listing.sessions == usize::MAX;
        if modified != listing.modified {
            let entries = state_file::read(path)?;
            changed |= entries != listing.entries;
            (listing.entries, listing.modified) = (entries, modified);
        }
        if listing.entries.is_empty() && !changed {
            return Ok(());
        }
        let snapshot = self.0.hub.snapshot();
        let stamp_due = listing.stamped.is_none_or(|time| time.elapsed() >= STAMP_INTERVAL);
        // A new session may be in a pane that was not there at the last look.
        let sessions = snapshot.sessions.len();
        if std::mem::replace(&mut listing.sessions, sessions) != sessions || changed || stamp_due {
            self.list(&listing.entries, &snapshot).await;
        }
        let snapshot = self.0.hub.snapshot();
        let behind = listing.entries.iter().any(|entry| !news(entry, &snapshot).is_empty());
        if stamp_due || behind || changed {
            listing.stamped = Some(Instant::now());
            state_file::update(path, |entry| {
                let mut fields = news(entry, &snapshot);
                let now = state_file::stamp(aye_hub::now());
                fields.extend((entry.status == RUNNING).then_some(("lastWatchdogAt", now)));
                fields
            })?;
        }
        Ok(())
    }

    async fn list(&self, entries: &[Entry], snapshot: &Snapshot) {
        let variables = &self.variables(None);
        let mut wanted = Vec::new();
        for entry in entries {
            let own = supervision(entry, snapshot);
            // A dead entry is kept only so that its own session can recover.
            if entry.status == ALERTED && own.is_none() {
                continue;
            }
            let mut panes = Vec::new();
            if let Some(target) = &entry.tmux_session
                && own.is_none_or(|own| own.stage == Stage::Lost)
            {
                let tmux = Tmux { socket: entry.socket.as_deref(), variables };
                panes.extend(tmux.panes(target).await.into_iter().flatten().map(|(pane, _)| pane));
            }
            let brief = entry.brief(&self.settings(entry.folder.as_deref().and_then(Path::to_str)));
            let (order, folder) = (entry.order.clone(), entry.folder.clone());
            wanted.push(Wanted { order, brief, nudges: entry.nudges, panes, folder });
        }
        self.0.hub.tell_supervisor(Input::Listed(wanted));
    }
}

fn supervision<'a>(entry: &Entry, snapshot: &'a Snapshot) -> Option<&'a Supervision> {
    snapshot.supervised.iter().find(|it| it.order.as_ref() == Some(&entry.order)).map(AsRef::as_ref)
}

/// The fields of an entry that are out of date.
fn news(entry: &Entry, snapshot: &Snapshot) -> Vec<(&'static str, Value)> {
    let Some(own) = supervision(entry, snapshot) else { return Vec::new() };
    let mut fields = Vec::new();
    if own.nudges > entry.nudges {
        fields.push(("nudgeCount", own.nudges.into()));
    }
    let status = if own.stage == Stage::Lost { ALERTED } else { RUNNING };
    if status != entry.status {
        fields.push(("status", status.into()));
    }
    fields
}
