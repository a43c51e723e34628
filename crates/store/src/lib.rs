//! The database: the decision log, paired devices, and what a restarted daemon must remember.
#![forbid(unsafe_code)]

mod damage;
mod database;
mod devices;
mod log;
mod remembered;
mod supervisor;
mod writer;

use std::path::{Path, PathBuf};

use rusqlite::Connection;

pub use self::damage::{damaged_copies, set_aside_if_damaged};
pub use self::database::{Error, Result, open_database};
pub use self::devices::SecretDigest;
pub use self::log::{Filter, Row};
pub use self::writer::Writer;

/// Only ever added to.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001_first.sql"),
    include_str!("../migrations/002_supervisor.sql"),
];

/// One connection. The daemon writes through a [`Writer`]; anyone may read meanwhile.
pub struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    pub fn open(path: &Path) -> Result<Store> {
        Ok(Store { connection: open_database(path, MIGRATIONS)?, path: path.to_owned() })
    }

    /// See [`set_aside_if_damaged`]. While a daemon runs, only its [`Writer`] may do this.
    pub fn set_aside_if_damaged(path: &Path) -> Result<Option<PathBuf>> {
        set_aside_if_damaged(path, MIGRATIONS)
    }

    /// Tells the user what became of a damaged file.
    pub fn damage_notice(aside: &Path) -> String {
        format!(
            "the database was damaged, and is kept as {}. All that could be read is in a new one; \
             pair any device that is missing again",
            aside.display()
        )
    }
}
