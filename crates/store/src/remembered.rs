//! What a restarted daemon needs: the running sessions, and small settings.

use std::collections::HashMap;

use aye_core::{Origin, SessionId, Time};
use rusqlite::params;

use crate::{Result, Store};

impl Store {
    pub fn save_session(&self, origin: &Origin, seen: Time) -> Result<()> {
        let Ok(json) = serde_json::to_string(origin) else { return Ok(()) };
        let mut statement =
            self.connection.prepare_cached("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)")?;
        statement.execute(params![origin.session.as_str(), seen.0, json])?;
        Ok(())
    }

    pub fn remove_session(&self, id: &SessionId) -> Result<()> {
        self.connection
            .prepare_cached("DELETE FROM sessions WHERE id = ?")?
            .execute([id.as_str()])?;
        Ok(())
    }

    /// Each session that had not ended, and when it was first heard from.
    pub fn sessions(&self) -> Result<Vec<(Origin, Time)>> {
        let mut statement = self.connection.prepare("SELECT origin, seen FROM sessions")?;
        let rows =
            statement.query_map([], |row| Ok((row.get::<_, String>(0)?, Time(row.get(1)?))))?;
        let rows = rows.collect::<rusqlite::Result<Vec<_>>>()?.into_iter();
        Ok(rows
            .filter_map(|(json, seen)| Some((serde_json::from_str(&json).ok()?, seen)))
            .collect())
    }

    /// `None` removes the setting.
    pub fn save_setting(&self, name: &str, json: Option<&str>) -> Result<()> {
        match json {
            Some(json) => self
                .connection
                .execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, json]),
            None => self.connection.execute("DELETE FROM settings WHERE name = ?", [name]),
        }?;
        Ok(())
    }

    /// Each setting's JSON, by name.
    pub fn settings(&self) -> Result<HashMap<String, String>> {
        let mut statement = self.connection.prepare("SELECT name, value FROM settings")?;
        let rows = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}
