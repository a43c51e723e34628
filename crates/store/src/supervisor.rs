//! What the supervisor must remember, so that a restart resets no budget and repeats no alert.

use aye_core::SessionId;
use aye_core::supervisor::{Ledger, Record};

use crate::{Result, Store};

/// No session has this id.
const LEDGER: &str = "";

impl Store {
    pub fn save_record(&self, record: &Record) -> Result<()> {
        self.save_row(record.origin.session.as_str(), serde_json::to_string(record))
    }

    pub fn save_ledger(&self, ledger: &Ledger) -> Result<()> {
        self.save_row(LEDGER, serde_json::to_string(ledger))
    }

    pub fn remove_record(&self, session: &SessionId) -> Result<()> {
        self.connection.execute("DELETE FROM supervisor WHERE session = ?", [session.as_str()])?;
        Ok(())
    }

    pub fn supervisor(&self) -> Result<(Ledger, Vec<Record>)> {
        let (mut ledger, mut records) = (Ledger::default(), Vec::new());
        let mut statement = self.connection.prepare("SELECT session, record FROM supervisor")?;
        for row in statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))? {
            let (session, json): (String, String) = row?;
            if session == LEDGER {
                ledger = serde_json::from_str(&json).unwrap_or_default();
            } else {
                records.extend(serde_json::from_str::<Record>(&json));
            }
        }
        Ok((ledger, records))
    }

    fn save_row(&self, session: &str, json: serde_json::Result<String>) -> Result<()> {
        let Ok(json) = json else { return Ok(()) };
        let sql = "INSERT OR REPLACE INTO supervisor VALUES (?, ?)";
        self.connection.prepare_cached(sql)?.execute([session, &json])?;
        Ok(())
    }
}
