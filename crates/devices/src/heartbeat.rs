//! What a desk buddy's heartbeat says of the sessions, whichever family carries it.

use aye_core::{ActivityKind, SessionState, Snapshot, Time};
use jiff::tz::TimeZone;

pub const ENTRIES: usize = 8;

/// Numbers of sessions.
pub struct Counts {
    pub total: usize,
    pub running: usize,
    pub waiting: usize,
}

pub fn counts(snapshot: &Snapshot) -> Counts {
    let count = |state| snapshot.sessions.iter().filter(|it| it.state == state).count();
    Counts {
        total: snapshot.sessions.len() - count(SessionState::Gone),
        running: count(SessionState::Working),
        waiting: count(SessionState::Waiting),
    }
}

/// The latest activity and decisions, oldest first, each after its time of day. `mark` gives what
/// goes before each kind of activity.
pub fn entries(snapshot: &Snapshot, mark: fn(ActivityKind) -> &'static str) -> Vec<String> {
    let mut activity: Vec<_> =
        snapshot.sessions.iter().flat_map(|session| &session.activity).collect();
    activity.sort_unstable_by_key(|activity| std::cmp::Reverse(activity.serial));
    let activity = activity.iter().take(ENTRIES).rev();
    let activity = activity.map(|it| (it.time, format!("{}{}", mark(it.kind), it.text)));
    let decisions = snapshot.ended.iter().rev().take(ENTRIES).rev().map(|ended| &ended.entry);
    let decisions = decisions.map(|it| (it.time, format!("{}: {}", it.outcome, it.summary)));
    let mut entries: Vec<(Time, String)> = activity.chain(decisions).collect();
    entries.sort_by_key(|(time, _)| *time);
    let line = |(time, text): &(Time, String)| {
        let time = time.timestamp().to_zoned_datetime(TimeZone::system());
        format!("{} {text}", time.strftime("%H:%M"))
    };
    entries[entries.len().saturating_sub(ENTRIES)..].iter().map(line).collect()
}
