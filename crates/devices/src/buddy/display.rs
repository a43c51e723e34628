//! Derives a buddy's heartbeats from snapshots. The time is handed in, and there is no I/O.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aye_core::{Activity, ActivityKind, Detail, Prompt, PromptState, Snapshot};
use serde::Serialize;

use super::codec::MAX_LINE;
use super::showing::{Face, Showing};
use crate::ascii::readable;
use crate::heartbeat::{self, ENTRIES};
use crate::screen::{Screen, fits_two_buttons};

/// The device says "disconnected" after 30 s of silence.
pub const REPEAT_EVERY: Duration = Duration::from_secs(10);
/// Between heartbeats that change no prompt, so that busy sessions cannot overrun the device.
const GAP: Duration = Duration::from_millis(250);
const CELEBRATE_FOR: Duration = Duration::from_secs(3);
/// With nothing running, a clock covers the text, and so would cover the reply.
const SHOW_REPLY_FOR: Duration = Duration::from_secs(15);
const MAX_MESSAGE: usize = 23;
const MAX_ENTRY: usize = 91;

#[derive(Default)]
pub struct Display {
    snapshot: Arc<Snapshot>,
    screen: Screen,
    pub showing: Option<Showing>,
    /// The last heartbeat, without its entries, and when it arrived.
    sent: Heartbeat,
    sent_at: Option<Instant>,
    sent_entries: Vec<String>,
    /// The serial of the latest turn's end, once a first snapshot has been seen.
    last_finish: Option<u64>,
    finished_at: Option<Instant>,
}

#[derive(Clone, Default, PartialEq, Serialize)]
struct Heartbeat {
    total: u8,
    running: u8,
    waiting: u8,
    /// Left out until the history has been read: the pet would be fed all of it as an increase.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<u64>,
    tokens_today: u32,
    msg: String,
    /// Always there while a prompt is up: the firmware clears it otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<Face>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    completed: bool,
    /// Only when they change, since they reset the device's scrolling and keep its screen on.
    #[serde(skip_serializing_if = "Option::is_none")]
    entries: Option<Vec<String>>,
}

impl Display {
    pub fn follow(&mut self, snapshot: Arc<Snapshot>, now: Instant) {
        let change = self.screen.follow(&snapshot, fits_two_buttons);
        if change.cleared.is_some() || change.shown.is_some() {
            self.showing = change.shown.map(|it| Showing::new(it.clone(), snapshot.folder_of(&it)));
        }
        let finish = latest(&snapshot, |it| it.kind == ActivityKind::Finish).map(|it| it.serial);
        if self.last_finish.is_some() && finish > self.last_finish {
            self.finished_at = Some(now);
        }
        self.last_finish = self.last_finish.max(finish).or(Some(0));
        self.snapshot = snapshot;
    }

    /// The heartbeat that is due, if any. Call [`Display::delivered`] before asking again.
    pub fn poll(&mut self, now: Instant) -> Option<String> {
        let within = |start: Option<Instant>, span| start.is_some_and(|start| now < start + span);
        let face = self.showing.as_mut().map(|showing| {
            showing.tick(now);
            let other =
                |session: &Arc<aye_core::Session>| session.origin.session != showing.prompt.session;
            showing.face(self.snapshot.sessions.iter().any(other))
        });
        if face == self.sent.prompt && within(self.sent_at, GAP) {
            return None;
        }
        let counts = heartbeat::counts(&self.snapshot);
        let small = |count: usize| u8::try_from(count).unwrap_or(u8::MAX);
        let usage = self.snapshot.usage;
        let heartbeat = Heartbeat {
            total: small(counts.total),
            running: small(counts.running).max(within(self.finished_at, SHOW_REPLY_FOR).into()),
            waiting: small(counts.waiting).max((!self.snapshot.prompts.is_empty()).into()),
            // The firmware reads more than 31 bits as 0, and takes a drop for a new start.
            tokens: (usage.tokens > 0).then_some(usage.tokens % (1 << 31)),
            tokens_today: usage.tokens_today.try_into().unwrap_or(u32::MAX),
            msg: self.message(),
            prompt: face,
            completed: within(self.finished_at, CELEBRATE_FOR),
            entries: None,
        };
        // A prompt covers the entries, and they would only delay it on a slow link.
        let prompt_changed = heartbeat.prompt.is_some() && heartbeat.prompt != self.sent.prompt;
        let entries = (!prompt_changed).then(|| self.entries());
        let entries = entries.filter(|entries| *entries != self.sent_entries);
        if heartbeat == self.sent && entries.is_none() && within(self.sent_at, REPEAT_EVERY) {
            return None;
        }
        self.sent = heartbeat.clone();
        if let Some(entries) = &entries {
            self.sent_entries.clone_from(entries);
        }
        Some(encode(Heartbeat { entries, ..heartbeat }))
    }

    pub fn delivered(&mut self, now: Instant) {
        self.sent_at = Some(now);
        if let (Some(showing), Some(face)) = (&mut self.showing, &self.sent.prompt) {
            showing.delivered(face, now);
        }
    }

    /// When to poll next, after a poll at `now` that gave nothing.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let after = |start: Option<Instant>, spans: [Duration; 2]| {
            start.into_iter().flat_map(move |start| spans.map(|span| start + span))
        };
        after(self.sent_at, [GAP, REPEAT_EVERY])
            .chain(after(self.finished_at, [CELEBRATE_FOR, SHOW_REPLY_FOR]))
            .chain(self.showing.iter().flat_map(Showing::deadlines))
            .filter(|deadline| *deadline > now)
            .min()
    }

    /// A prompt that this device cannot answer.
    fn elsewhere(&self) -> Option<&Prompt> {
        let mut prompts = self.snapshot.prompts.iter().map(Arc::as_ref);
        prompts.find(|it| it.state == PromptState::Terminal || !fits_two_buttons(it))
    }

    fn message(&self) -> String {
        let message = match (&self.showing, self.elsewhere()) {
            (Some(showing), _) => format!("approve: {}", showing.prompt.card.tool),
            (None, Some(prompt)) => place(prompt).to_owned(),
            (None, None) => {
                latest(&self.snapshot, |_| true).map(|it| it.text.to_string()).unwrap_or_default()
            }
        };
        readable(&message, MAX_MESSAGE)
    }

    /// Oldest first, because the firmware draws the last as the newest.
    fn entries(&self) -> Vec<String> {
        let mut entries = heartbeat::entries(&self.snapshot, |kind| match kind {
            ActivityKind::Request => "> ",
            ActivityKind::Tool => "+ ",
            ActivityKind::Reply | ActivityKind::Finish => "@ ",
            ActivityKind::Refusal | ActivityKind::Error => "! ",
        });
        // The screen has room for one entry, so an alert gives way to what happens after it.
        let last_activity = latest(&self.snapshot, |_| true).map(|it| it.time);
        let alert = self.snapshot.alerts.last().filter(|it| Some(it.raised) >= last_activity);
        entries.extend(alert.map(|it| format!("! {}", it.headline(MAX_ENTRY))));
        entries.extend(self.elsewhere().map(|prompt| {
            let what = match prompt.card.detail {
                Detail::Questions(_) => "Question",
                Detail::Plan(_) => "Plan",
                _ => "Prompt",
            };
            format!("{what} in {}: {}", readable(&prompt.place(), 20), place(prompt))
        }));
        let newest = &entries[entries.len().saturating_sub(ENTRIES)..];
        newest.iter().map(|entry| readable(entry, MAX_ENTRY)).collect()
    }
}

fn place(prompt: &Prompt) -> &'static str {
    if prompt.has_terminal { "answer in the terminal" } else { "answer in aye watch" }
}

fn latest(snapshot: &Snapshot, wanted: fn(&Activity) -> bool) -> Option<&Activity> {
    let activity = snapshot.sessions.iter().flat_map(|session| &session.activity);
    activity.filter(|it| wanted(it)).max_by_key(|it| it.serial)
}

/// Only entries can make a line too long, so the oldest give way.
fn encode(mut heartbeat: Heartbeat) -> String {
    loop {
        let line = serde_json::to_string(&heartbeat).expect("a heartbeat is plain data");
        match &mut heartbeat.entries {
            Some(entries) if line.len() > MAX_LINE && !entries.is_empty() => entries.remove(0),
            _ => return line,
        };
    }
}
