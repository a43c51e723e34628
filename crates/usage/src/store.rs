//! The usage database. It is a file of its own, so that a scan never holds a lock that a prompt needs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use aye_store::{Result, open_database};
use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use crate::files::{Bookmark, Stamp};
use crate::ledger::{self, Quarter, Total};
use crate::piece::Findings;
use crate::tokens::{Account, Tariff};

const MIGRATIONS: &[&str] = &[include_str!("../migrations/001_usage.sql")];

pub struct Store {
    db: Connection,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let db = open_database(path, MIGRATIONS)?;
        // Otherwise SQLite plans a statement again whenever its parameters change.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // Rows are visited in order, so a cache would only cost the idle daemon memory.
        db.pragma_update(None, "cache_size", 32)?;
        Ok(Self { db })
    }

    /// Returns the damaged file's new name. Nothing of it is carried over: a bookmark without its
    /// totals would hide usage for good, and the transcripts can be read again.
    pub fn set_aside_if_damaged(path: &Path) -> Result<Option<PathBuf>> {
        aye_store::set_aside_if_damaged(path, &[])
    }

    /// Tells the user what became of a damaged file.
    pub fn damage_notice(aside: &Path) -> String {
        format!(
            "the usage database was damaged, and is kept as {}. Usage is counted again, from the \
             transcripts that are still there",
            aside.display()
        )
    }

    /// Remembers a folder of transcripts, if it exists.
    pub fn add_folder(&self, path: &Path) -> Result<()> {
        let Ok(path) = path.canonicalize() else { return Ok(()) };
        // Looking first spares the usual run from waiting for another process's scan.
        if !self.folders()?.contains(&path) {
            self.db
                .execute("INSERT OR IGNORE INTO folders VALUES (?)", [path.to_string_lossy()])?;
        }
        Ok(())
    }

    pub fn folders(&self) -> Result<Vec<PathBuf>> {
        let mut select = self.db.prepare_cached("SELECT path FROM folders")?;
        let paths = select.query_map([], |row| row.get::<_, String>(0).map(PathBuf::from))?;
        Ok(paths.collect::<rusqlite::Result<_>>()?)
    }

    /// The transcripts that have damaged lines, with how many.
    pub(crate) fn skipped_lines(&self) -> Result<Vec<(String, u64)>> {
        let mut select = self
            .db
            .prepare_cached("SELECT path, skipped_lines FROM files WHERE skipped_lines > 0")?;
        select
            .query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)?.cast_unsigned())))?
            .map(|row| Ok(row?))
            .collect()
    }

    /// Visits the totals from `since` on, oldest first.
    pub(crate) fn totals(
        &self,
        since: Timestamp,
        visit: impl FnMut(&Total) -> Result<()>,
    ) -> Result<()> {
        ledger::totals(&self.db, Quarter::of(since), visit)
    }

    pub(crate) fn output_tokens(&self) -> Result<i64> {
        let mut output = 0;
        self.totals(Timestamp::MIN, |total| {
            output += total.tokens.output;
            Ok(())
        })?;
        Ok(output)
    }

    pub(crate) fn account(&self, id: u32) -> Result<Account> {
        let mut select = self.db.prepare_cached(
            "SELECT name, project, model, fast, us_only, prompt_steps
             FROM accounts JOIN sessions ON sessions.id = session WHERE accounts.id = ?",
        )?;
        let account = select.query_row([id], |row| {
            let tariff =
                Tariff { fast: row.get(3)?, us_only: row.get(4)?, prompt_steps: row.get(5)? };
            Ok(Account { session: row.get(0)?, project: row.get(1)?, model: row.get(2)?, tariff })
        });
        Ok(account?)
    }

    /// The bookmarks of the transcripts at or below `root`.
    pub(crate) fn bookmarks(&self, root: &Path) -> Result<HashMap<String, Bookmark>> {
        let mut select = self.db.prepare_cached(
            "SELECT * FROM files WHERE path = ?1 OR path BETWEEN ?2 AND ?2 || char(0x10FFFF)",
        )?;
        let rows =
            select.query_map([root.to_string_lossy(), root.join("").to_string_lossy()], |row| {
                let count = |column: usize| row.get(column).map(i64::cast_unsigned);
                let stamp = Stamp { size: count(1)?, created: row.get(2)?, modified: row.get(3)? };
                Ok((
                    row.get(0)?,
                    Bookmark {
                        stamp,
                        offset: count(4)?,
                        tail_hash: row.get(5)?,
                        skipped_lines: count(6)?,
                    },
                ))
            })?;
        rows.map(|row| Ok(row?)).collect()
    }

    /// Adds to the totals and moves the bookmarks, both or neither.
    pub(crate) fn save<'a>(
        &mut self,
        found: Vec<Findings>,
        bookmarks: impl Iterator<Item = (&'a Path, &'a Bookmark)>,
    ) -> Result<()> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut all =
            Vec::with_capacity(found.iter().map(|findings| findings.messages.len()).sum());
        for Findings { mut messages, accounts, .. } in found {
            let ids = accounts
                .iter()
                .map(|account| account_id(&change, account))
                .collect::<Result<Vec<_>>>()?;
            messages.iter_mut().for_each(|message| message.account = ids[message.account as usize]);
            all.extend(messages);
        }
        ledger::add(&change, all)?;
        for (path, Bookmark { stamp, offset, tail_hash, skipped_lines }) in bookmarks {
            change.prepare_cached("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(
                params![
                    path.to_string_lossy(),
                    stamp.size.cast_signed(),
                    stamp.created,
                    stamp.modified,
                    offset.cast_signed(),
                    tail_hash,
                    skipped_lines.cast_signed()
                ],
            )?;
        }
        Ok(change.commit()?)
    }

    /// Drops the bookmarks of deleted transcripts. What they used stays.
    pub(crate) fn forget_files(&mut self, paths: &[PathBuf]) -> Result<()> {
        let change = self.db.transaction()?;
        for path in paths {
            change
                .prepare_cached("DELETE FROM files WHERE path = ?")?
                .execute([path.to_string_lossy()])?;
        }
        Ok(change.commit()?)
    }
}

fn account_id(
    db: &Connection,
    Account { session, project, model, tariff }: &Account,
) -> Result<u32> {
    let key = params![session, model, tariff.fast, tariff.us_only, tariff.prompt_steps];
    let mut select = db.prepare_cached(
        "SELECT accounts.id FROM accounts JOIN sessions ON sessions.id = session
         WHERE (name, model, fast, us_only, prompt_steps) = (?, ?, ?, ?, ?)",
    )?;
    if let Some(id) = select.query_row(key, |row| row.get(0)).optional()? {
        return Ok(id);
    }
    // A session's project is where it began, wherever the agent goes afterwards.
    db.prepare_cached("INSERT OR IGNORE INTO sessions VALUES (NULL, ?, ?)")?
        .execute([session, project])?;
    db.prepare_cached(
        "INSERT INTO accounts VALUES (NULL, (SELECT id FROM sessions WHERE name = ?), ?, ?, ?, ?)",
    )?
    .execute(key)?;
    Ok(db.last_insert_rowid() as u32)
}
