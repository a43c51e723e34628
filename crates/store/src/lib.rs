//! The database: the decision log, paired devices, and what a restarted daemon must remember.
#![forbid(unsafe_code)]

mod database;
mod devices;
mod log;
mod remembered;
mod supervisor;
mod writer;

use std::path::Path;

use rusqlite::Connection;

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
}

impl Store {
    pub fn open(path: &Path) -> Result<Store> {
        Ok(Store { connection: open_database(path, MIGRATIONS)? })
    }
}
