//! Counts each message once.
//!
//! Adding the same messages again changes nothing. That is why a file may be read twice, or by two processes at
//! once, and why a total does not depend on how the reading was divided.
//!
//! Messages and totals are stored packed, many to a row, because a row for each costs more than reading the
//! transcripts does.

use std::cmp::Reverse;

use aye_store::Result;
use bytemuck::{Pod, Zeroable};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use crate::tokens::Tokens;

const SHARD_BITS: u32 = 12;

/// A quarter of an hour since 1970. Every time zone's midnight falls between two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Quarter(i32);

impl Quarter {
    const SECONDS: i64 = 15 * 60;

    pub fn of(time: Timestamp) -> Self {
        Self(time.as_second().div_euclid(Self::SECONDS) as i32)
    }

    pub fn start(self) -> Timestamp {
        Timestamp::from_second(i64::from(self.0) * Self::SECONDS).unwrap_or(Timestamp::MIN)
    }

    fn utc_day(self) -> i32 {
        self.0.div_euclid(24 * 4)
    }
}

/// One record of a message's usage. The layout is part of the database's format.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Message {
    /// A hash of the message's id. Among ten million messages, the chance that any two collide is 1 in 370,000.
    pub id: u64,
    pub quarter: Quarter,
    pub account: u32,
    pub counts: [u32; 6],
}

impl Message {
    /// Counts only grow while a message streams, so its final usage is its largest, in whatever order files are read.
    fn finality(&self) -> (i64, i64) {
        let tokens = self.as_total(1).tokens;
        (tokens.output, tokens.total())
    }

    fn as_total(&self, sign: i64) -> Total {
        let tokens = self.counts.map(|count| sign * i64::from(count)).into();
        Total { quarter: self.quarter, account: self.account, tokens }
    }

    fn shard(&self) -> i32 {
        (self.id >> (64 - SHARD_BITS)) as i32
    }
}

/// What one account used in a quarter of an hour. The layout is part of the database's format.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Total {
    pub quarter: Quarter,
    pub account: u32,
    pub tokens: Tokens,
}

/// Must run inside a transaction.
pub(crate) fn add(db: &Connection, mut messages: Vec<Message>) -> Result<()> {
    // The sort is stable, so of equal records the first stays.
    messages.sort_by_key(|message| message.id);
    let mut changes = Vec::with_capacity(messages.len());
    for shard in messages.chunk_by(|a, b| a.shard() == b.shard()) {
        rewrite(db, "messages", shard[0].shard(), |known: &mut Vec<Message>| {
            let records = shard.chunk_by(|a, b| a.id == b.id);
            for new in records.filter_map(|records| {
                records.iter().min_by_key(|record| Reverse(record.finality()))
            }) {
                match known.binary_search_by_key(&new.id, |message| message.id) {
                    Ok(index) if new.finality() <= known[index].finality() => continue,
                    Ok(index) => {
                        changes.push(std::mem::replace(&mut known[index], *new).as_total(-1))
                    }
                    Err(index) => known.insert(index, *new),
                }
                changes.push(new.as_total(1));
            }
        })?;
    }
    drop(messages);

    changes.sort_unstable_by_key(|change| (change.quarter, change.account));
    for day in changes.chunk_by(|a, b| a.quarter.utc_day() == b.quarter.utc_day()) {
        rewrite(db, "totals", day[0].quarter.utc_day(), |totals: &mut Vec<Total>| {
            totals.extend(day);
            totals.sort_by_key(|total| (total.quarter, total.account));
            totals.dedup_by(|later, kept| {
                let same = (later.quarter, later.account) == (kept.quarter, kept.account);
                if same {
                    kept.tokens += later.tokens;
                }
                same
            });
            totals.retain(|total| total.tokens != Tokens::default());
        })?;
    }
    Ok(())
}

/// Visits the totals from `since` on, oldest first.
pub(crate) fn totals(
    db: &Connection,
    since: Quarter,
    mut visit: impl FnMut(&Total) -> Result<()>,
) -> Result<()> {
    let mut select = db.prepare_cached("SELECT packed FROM totals WHERE key >= ? ORDER BY key")?;
    for day in select.query_map([since.utc_day()], unpack::<Total>)? {
        day?.iter().filter(|total| total.quarter >= since).try_for_each(&mut visit)?;
    }
    Ok(())
}

fn rewrite<T: Pod>(
    db: &Connection,
    table: &'static str,
    key: i32,
    change: impl FnOnce(&mut Vec<T>),
) -> Result<()> {
    let mut select = db.prepare_cached(&format!("SELECT packed FROM {table} WHERE key = ?"))?;
    let mut items = select.query_row([key], unpack).optional()?.unwrap_or_default();
    change(&mut items);
    let packed: &[u8] = bytemuck::cast_slice(&items);
    db.prepare_cached(&format!("REPLACE INTO {table} VALUES (?, ?)"))?
        .execute(params![key, packed])?;
    Ok(())
}

fn unpack<T: Pod>(row: &rusqlite::Row) -> rusqlite::Result<Vec<T>> {
    Ok(bytemuck::pod_collect_to_vec(row.get_ref(0)?.as_blob()?))
}
