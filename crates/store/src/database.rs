//! Opens a SQLite file and brings it up to date.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

const BUSY_PATIENCE: Duration = Duration::from_secs(5);

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot create {path}: {cause}")]
    Create { path: PathBuf, cause: io::Error },
    #[error("{0} was written by a newer aye; upgrade aye to open it")]
    TooNew(PathBuf),
    #[error("database: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the database is not keeping up with its writes")]
    Behind,
    #[error("{path} is damaged, and cannot be set aside: {cause}")]
    SetAside { path: PathBuf, cause: io::Error },
    #[error("cannot start a thread for the database: {0}")]
    Thread(io::Error),
}

impl Error {
    pub fn is_corruption(&self) -> bool {
        use rusqlite::Error::{InvalidColumnType, Utf8Error};
        match self {
            // The tables are strict, so a value of another type is garbled.
            Error::Sqlite(InvalidColumnType(..) | Utf8Error(..)) => true,
            _ => matches!(self.code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)),
        }
    }

    /// Whether the same write could succeed later, as when the disk has room again.
    pub(crate) fn may_pass(&self) -> bool {
        use ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, ReadOnly, SystemIoFailure};
        matches!(self, Error::Create { .. } | Error::SetAside { .. })
            || matches!(
                self.code(),
                Some(CannotOpen | DatabaseBusy | DiskFull | ReadOnly | SystemIoFailure)
            )
    }

    fn code(&self) -> Option<ErrorCode> {
        let Error::Sqlite(error) = self else { return None };
        error.sqlite_error_code()
    }
}

/// The file's `user_version` counts the `migrations` that it has had.
///
/// A commit is in the write-ahead log when it returns, so it survives the death of the process. It
/// is not synced to disk, which would cost milliseconds, so a power cut can lose the last ones.
pub fn open_database(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let failed = |cause| Error::Create { path: path.to_owned(), cause };
    crate::damage::finish_swap(path).map_err(failed)?;
    // Closing a descriptor drops the locks that this process holds on the file, so an existing
    // database is left to SQLite alone.
    if !path.exists() {
        let folder = aye_os::create_private_dir(path.parent().unwrap_or(path));
        folder.and_then(|()| aye_os::private_file().open(path)).map_err(failed)?;
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_PATIENCE)?;
    let version = |connection: &Connection| {
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    let latest = migrations.len() as u32;
    if version(&connection)? < latest {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Read again under the lock, since another process may have been quicker.
        for (done, migration) in (1_u32..).zip(migrations).skip(version(&transaction)? as usize) {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", done)?;
        }
        transaction.commit()?;
    }
    if version(&connection)? > latest {
        return Err(Error::TooNew(path.to_owned()));
    }
    // Two processes that switch to WAL at once would deadlock, so SQLite fails one without waiting.
    let deadline = Instant::now() + BUSY_PATIENCE;
    while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512")?;
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIGRATIONS: [&str; 2] =
        ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "ALTER TABLE t ADD COLUMN b DEFAULT 2"];

    #[test]
    fn many_can_open_a_new_file_at_once() {
        let folder = tempfile::tempdir().unwrap();
        for round in 0..20 {
            let path = folder.path().join(format!("{round}.db"));
            std::fs::write(&path, "").unwrap();
            std::thread::scope(|scope| {
                (0..4)
                    .for_each(|_| drop(scope.spawn(|| open_database(&path, &MIGRATIONS).unwrap())));
            });
        }
    }

    #[test]
    fn migrations_run_once_and_a_newer_file_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.db");
        open_database(&path, &MIGRATIONS[..1]).unwrap();
        for _ in 0..2 {
            let connection = open_database(&path, &MIGRATIONS).unwrap();
            let sum: i64 =
                connection.query_row("SELECT sum(a + b) FROM t", [], |row| row.get(0)).unwrap();
            assert_eq!(sum, 3);
        }
        assert!(matches!(open_database(&path, &MIGRATIONS[..1]), Err(Error::TooNew(_))));
    }
}
