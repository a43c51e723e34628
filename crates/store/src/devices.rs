//! Paired devices.

use std::path::{Path, PathBuf};

use aye_core::{Device, DeviceId, DeviceKind, Time};
use rusqlite::params;

use crate::{Result, Store};

/// SHA-256 of a code or token. The secret itself is never stored.
pub type SecretDigest = [u8; 32];

impl Store {
    pub fn save_device(&self, device: &Device, secret: Option<&SecretDigest>) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO devices VALUES (?, ?, ?, ?, ?, ?, ?)";
        let values = params![
            device.id.as_str(),
            device.kind.name(),
            device.name.as_str(),
            device.session.as_ref().map(|session| session.as_str()),
            device.address.map(|address| address.to_string()),
            device.paired.0,
            secret,
        ];
        self.connection.execute(sql, values)?;
        Ok(())
    }

    pub fn rename_device(&self, device: &Device) -> Result<()> {
        let values = [device.name.as_str(), device.id.as_str()];
        self.connection.execute("UPDATE devices SET name = ? WHERE id = ?", values)?;
        Ok(())
    }

    /// Whether there was such a device.
    pub fn remove_device(&self, id: &DeviceId) -> Result<bool> {
        let removed = self.connection.execute("DELETE FROM devices WHERE id = ?", [id.as_str()])?;
        let _ = std::fs::remove_file(revocation(&self.path, id));
        Ok(removed > 0)
    }

    /// Oldest first.
    pub fn devices(&self) -> Result<Vec<(Device, Option<SecretDigest>)>> {
        let mut statement = self.connection.prepare("SELECT * FROM devices ORDER BY paired")?;
        let rows = statement.query_map([], |row| {
            let optional = |index: usize| row.get::<_, Option<String>>(index);
            let Some(kind) = DeviceKind::from_name(&row.get::<_, String>(1)?) else {
                return Ok(None);
            };
            let device = Device {
                id: row.get::<_, String>(0)?.into(),
                kind,
                name: row.get::<_, String>(2)?.into(),
                session: optional(3)?.map(Into::into),
                address: optional(4)?.and_then(|address| address.parse().ok()),
                paired: Time(row.get(5)?),
            };
            Ok(Some((device, row.get(6)?)))
        })?;
        let rows = rows.filter_map(rusqlite::Result::transpose);
        let mut devices: Vec<(Device, _)> = rows.collect::<rusqlite::Result<_>>()?;
        for (device, _) in devices.extract_if(.., |(it, _)| revocation(&self.path, &it.id).exists())
        {
            // The disk may still be full.
            let _ = self.remove_device(&device.id);
        }
        Ok(devices)
    }
}

/// An empty file that stands for a revocation until the database has it. A full disk has room for that.
pub(crate) fn revocation(database: &Path, id: &DeviceId) -> PathBuf {
    database.with_file_name(format!("revoked-{id}"))
}
