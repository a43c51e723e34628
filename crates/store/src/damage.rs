//! A damaged database is set aside, never deleted. A new one takes its place, with every row that
//! could still be read.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use aye_core::Time;
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, params_from_iter};

use crate::{Error, Result, open_database};

/// The files that SQLite keeps for one database.
const SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];
/// After this many unreadable row ids in a row, the rest of a table is given up.
const WIDEST_GAP: i64 = 50_000;

/// Checks the whole file, and returns its new name if it was set aside. The caller must have closed
/// it. Only tables that `migrations` make are saved, and those must have row ids.
pub fn set_aside_if_damaged(path: &Path, migrations: &[&str]) -> Result<Option<PathBuf>> {
    let failed = |cause| Error::SetAside { path: path.to_owned(), cause };
    // Another process that has met the same damage must find the new file sound.
    let _lock = lock(path).map_err(failed)?;
    let damaged = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    match is_sound(&damaged) {
        Ok(true) => return Ok(None),
        Err(error) if !error.is_corruption() => return Err(error),
        _ => {}
    }
    let draft = draft_of(path);
    each_file(&draft, |file, _| fs::remove_file(file)).map_err(failed)?;
    salvage(damaged, &draft, migrations)?;
    let aside = path.with_extension(format!("damaged-{}.db", Time::from(SystemTime::now()).0));
    swap(path, &aside).map_err(failed)?;
    Ok(Some(aside))
}

/// If a process died between the renames, this does the rest.
pub(crate) fn finish_swap(path: &Path) -> io::Result<()> {
    let is_half_done = || !path.exists() && draft_of(path).exists();
    if !is_half_done() {
        return Ok(());
    }
    let _lock = lock(path)?;
    let aside = damaged_copies(path).pop().filter(|_| is_half_done());
    aside.map_or(Ok(()), |aside| swap(path, &aside))
}

fn swap(path: &Path, aside: &Path) -> io::Result<()> {
    each_file(path, |file, suffix| fs::rename(file, with_suffix(aside, suffix)))?;
    fs::rename(draft_of(path), path)
}

fn draft_of(path: &Path) -> PathBuf {
    path.with_extension("draft")
}

fn lock(path: &Path) -> io::Result<fs::File> {
    let file = aye_os::private_file().open(path.with_file_name("damage.lock"))?;
    file.lock()?;
    Ok(file)
}

/// The copies of this database that were set aside and are still there, oldest first.
pub fn damaged_copies(path: &Path) -> Vec<PathBuf> {
    let start = format!("{}.damaged-", path.file_stem().unwrap_or_default().display());
    let files = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let is_copy = |file: &fs::DirEntry| {
        file.file_name().to_str().is_some_and(|it| it.starts_with(&start) && it.ends_with(".db"))
    };
    let mut copies: Vec<PathBuf> = files.flatten().filter(is_copy).map(|it| it.path()).collect();
    copies.sort();
    copies
}

fn is_sound(database: &Connection) -> Result<bool> {
    if database.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? != "ok" {
        return Ok(false);
    }
    // SQLite's own check does not look inside texts.
    for table in tables(database)? {
        let mut select = database.prepare(&format!(r#"SELECT * FROM "{table}""#))?;
        select.query_map([], |row| values(row, 0))?.try_for_each(|row| row.map(drop))?;
    }
    Ok(true)
}

fn salvage(damaged: Connection, draft: &Path, migrations: &[&str]) -> Result<()> {
    // Without this, SQLite refuses all of a file that has been cut short.
    let _ = damaged.pragma_update(None, "writable_schema", true);
    let version = damaged.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    let known = migrations.len().min(version.unwrap_or(0) as usize);
    let mut new = open_database(draft, &migrations[..known])?;
    let change = new.transaction()?;
    for table in tables(&change)? {
        copy_table(&damaged, &change, &table)?;
    }
    change.commit()?;
    // Fails if the rows do not fit in the file itself, which is all that is renamed.
    Ok(new.execute_batch("PRAGMA journal_mode = DELETE")?)
}

/// A scan stops at a bad page, so it is taken up again at each later row id until one can be read.
fn copy_table(damaged: &Connection, new: &Connection, table: &str) -> Result<()> {
    let select = format!(r#"SELECT rowid, * FROM "{table}" WHERE rowid >= ? ORDER BY rowid"#);
    let Ok(mut select) = damaged.prepare(&select) else { return Ok(()) };
    let places = vec!["?"; select.column_count() - 1].join(", ");
    let Ok(mut insert) = new.prepare(&format!(r#"INSERT INTO "{table}" VALUES ({places})"#)) else {
        return Ok(());
    };
    let (mut last, mut gap) = (0, 0);
    while gap < WIDEST_GAP {
        let mut rows = select.query([last + 1 + gap])?;
        loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) => return Ok(()),
                Err(_) => break,
            };
            match row.get(0) {
                Ok(id) if id > last && id < i64::MAX - WIDEST_GAP => (last, gap) = (id, 0),
                _ => break,
            }
            let inserted = values(row, 1).and_then(|it| insert.execute(params_from_iter(it)));
            // A garbled row is refused, and left behind.
            if let Some(error) = inserted.err().map(Error::from).filter(Error::may_pass) {
                return Err(error);
            }
        }
        gap += 1;
    }
    Ok(())
}

fn values(row: &rusqlite::Row, first: usize) -> rusqlite::Result<Vec<Value>> {
    (first..row.as_ref().column_count()).map(|column| row.get(column)).collect()
}

fn tables(database: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut select = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
    select.query_map([], |row| row.get(0))?.collect()
}

fn each_file(database: &Path, act: impl Fn(&Path, &str) -> io::Result<()>) -> io::Result<()> {
    SUFFIXES.into_iter().try_for_each(|suffix| match act(&with_suffix(database, suffix), suffix) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    })
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: usize = 4096;
    /// Ten rows to a page.
    const MIGRATIONS: [&str; 1] = ["CREATE TABLE t (id INTEGER PRIMARY KEY, text TEXT) STRICT;
        WITH RECURSIVE n(id) AS (VALUES (1) UNION ALL SELECT id + 1 FROM n WHERE id < 100)
        INSERT INTO t SELECT id, printf('%.390c', 'x') FROM n"];

    /// The rows that are left after `damage`, if it was taken for damage.
    fn rows_after(damage: impl Fn(&mut Vec<u8>)) -> Option<i64> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.db");
        open_database(&path, &MIGRATIONS).unwrap();
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        fs::write(&path, &bytes).unwrap();
        let schema = [MIGRATIONS[0].split(';').next().unwrap()];
        let aside = set_aside_if_damaged(&path, &schema).unwrap()?;
        assert_eq!((fs::read(&aside).unwrap(), damaged_copies(&path)), (bytes, vec![aside]));
        assert_eq!(set_aside_if_damaged(&path, &schema).unwrap(), None);
        let new = open_database(&path, &schema).unwrap();
        Some(new.query_row("SELECT count(*) FROM t", [], |row| row.get(0)).unwrap())
    }

    #[test]
    fn only_the_rows_that_cannot_be_read_are_left_behind() {
        assert_eq!(rows_after(|_| ()), None);
        assert_eq!(rows_after(|bytes| bytes[5 * PAGE..6 * PAGE].fill(0xa5)), Some(90));
        assert_eq!(rows_after(|bytes| bytes.truncate(7 * PAGE)), Some(50));
        assert_eq!(rows_after(|bytes| bytes[6 * PAGE - 1] = 0xff), Some(99));
        assert_eq!(rows_after(|bytes| bytes[..PAGE].fill(0xa5)), Some(0));
    }

    #[test]
    fn the_saved_rows_survive_a_death_between_the_renames() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| folder.path().join(name);
        open_database(&file("test.draft"), &MIGRATIONS).unwrap();
        fs::write(file("test.damaged-1.db"), "damaged").unwrap();
        fs::write(file("test.db-wal"), "its log").unwrap();
        let new = open_database(&file("test.db"), &["CREATE TABLE t (id)"]).unwrap();
        assert_eq!(new.query_row("SELECT count(*) FROM t", [], |row| row.get(0)), Ok(100));
        assert_eq!(fs::read(file("test.damaged-1.db-wal")).unwrap(), b"its log");
    }
}
