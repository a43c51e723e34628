//! Edits a Claude Code settings file safely, and remembers what it looked like before aye.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, bail};
use aye_claude::settings::{Document, SyntaxError};
use aye_os::{Home, write_atomically};
use serde::{Deserialize, Serialize};

use crate::leftovers::{missing_folders, move_files, remove_empty_folders};

/// Taking aye's entries out cannot tell whether `"hooks": {}`, or the file itself, was there
/// before. So if nobody else has edited the file since, the original is put back.
#[derive(Serialize, Deserialize)]
struct Receipt {
    original: Option<String>,
    installed: String,
    /// The folders that were made for the file.
    #[serde(default)]
    folders: Vec<PathBuf>,
}

type Receipts = BTreeMap<PathBuf, Receipt>;

pub struct SettingsFile<'a> {
    home: &'a Home,
    path: PathBuf,
    text: Option<String>,
    pub document: Document,
}

pub enum Saved {
    Unchanged,
    /// With the backup of what was there.
    Written(Option<PathBuf>),
}

impl<'a> SettingsFile<'a> {
    pub fn open(home: &'a Home, path: PathBuf) -> anyhow::Result<SettingsFile<'a>> {
        let text = read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let document = Document::parse(text.as_deref().unwrap_or_default())
            .map_err(|it| invalid(&path, it))?;
        Ok(SettingsFile { home, path, text, document })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Applies `edit`, which adds to or removes from aye's entries, and writes the result.
    pub fn save(
        &mut self,
        edit: impl FnOnce(&mut Document) -> Result<(), SyntaxError>,
    ) -> anyhow::Result<Saved> {
        let before = self.document.clone();
        edit(&mut self.document).map_err(|error| invalid(&self.path, error))?;
        if self.document == before {
            return Ok(Saved::Unchanged);
        }
        let mut receipts = receipts(self.home);
        let receipt = receipts.remove(&self.path);
        let folders =
            receipt.as_ref().map_or_else(|| missing_folders(&self.path), |it| it.folders.clone());
        let untouched = receipt.filter(|it| Some(&it.installed) == self.text.as_ref());
        let mut text = Some(self.document.text());
        if self.document.mentions_aye()? {
            let original = match untouched {
                Some(receipt) => receipt.original,
                None if before.mentions_aye()? => Some(before.without_aye()?.text()),
                None => self.text.clone(),
            };
            let (installed, folders) = (self.document.text(), folders.clone());
            receipts.insert(self.path.clone(), Receipt { original, installed, folders });
        } else if let Some(receipt) = untouched {
            text = receipt.original;
        }
        let mut backup =
            self.write(text).with_context(|| format!("cannot change {}", self.path.display()))?;
        aye_os::create_private_dir(&self.home.data)?;
        write_atomically(&receipts_file(self.home), &serde_json::to_vec(&receipts)?)?;
        if !receipts.contains_key(&self.path) {
            // With aye out of the file, nothing of aye's stays beside it.
            let (beside, backups) = (self.path.with_file_name(""), backups_folder(self.home));
            move_files(&beside, &self.backup_prefix(), &backups)?;
            backup = backup.and_then(|backup| Some(backups.join(backup.file_name()?)));
            remove_empty_folders(&folders);
        }
        Ok(Saved::Written(backup))
    }

    fn write(&mut self, text: Option<String>) -> anyhow::Result<Option<PathBuf>> {
        if fs::metadata(&self.path).is_ok_and(|file| file.permissions().readonly()) {
            bail!("it is read-only");
        }
        let backup = self.text.as_ref().map(|old| self.back_up(old)).transpose()?;
        let unchanged = || read(&self.path).is_ok_and(|text| text == self.text);
        let written = match &text {
            Some(text) => aye_os::write_atomically_if(&self.path, text.as_bytes(), unchanged)?,
            None if unchanged() => fs::remove_file(fs::canonicalize(&self.path)?).map(|()| true)?,
            None => false,
        };
        if !written {
            bail!("another program changed it just now; try again");
        }
        self.text = text;
        Ok(backup)
    }

    /// Settings can hold keys, so a project's backup is kept where git will not pick it up.
    fn back_up(&self, text: &str) -> io::Result<PathBuf> {
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
        let name = format!("{}{time}", self.backup_prefix());
        let backup = if self.path == aye_claude::settings::settings_file(None)? {
            self.path.with_file_name(name)
        } else {
            aye_os::create_private_dir(&self.home.data)?;
            backups_folder(self.home).join(name)
        };
        write_atomically(&backup, text.as_bytes()).map(|()| backup)
    }

    fn backup_prefix(&self) -> String {
        format!("{}.aye-backup-", self.path.file_name().unwrap_or_default().display())
    }
}

/// The settings files that still run aye's hook.
pub fn files_with_hooks(home: &Home) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> = receipts(home).into_keys().collect();
    paths.push(aye_claude::settings::settings_file(None)?);
    paths.sort();
    paths.dedup();
    paths.retain(|path| {
        let file = SettingsFile::open(home, path.clone());
        file.is_ok_and(|file| {
            file.document.hook_programs().is_ok_and(|programs| !programs.is_empty())
        })
    });
    Ok(paths)
}

fn backups_folder(home: &Home) -> PathBuf {
    home.data.join("backups")
}

/// A link to a missing file is written through.
fn read(path: &Path) -> io::Result<Option<String>> {
    match aye_os::read_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        text => text,
    }
}

fn receipts_file(home: &Home) -> PathBuf {
    home.data.join("installs.json")
}

fn receipts(home: &Home) -> Receipts {
    fs::read(receipts_file(home))
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default()
}

fn invalid(path: &Path, error: SyntaxError) -> anyhow::Error {
    anyhow::anyhow!("{}, {error}; the file was left alone: fix it and try again", path.display())
}
