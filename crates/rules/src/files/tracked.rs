//! Whether git tracks a file, read from its index without running git.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Files, below, disk, text_of};
use crate::part::{Effect, Part};
use crate::value::Value;

const LARGEST_INDEX: u64 = 64 << 20;
/// What one search of an index takes from the budget of folder entries.
const SEARCH_COST: usize = disk::MOST_ENTRIES / 20;

impl Files<'_> {
    /// Records that a redirection replaces all that is in `path`, whatever the command then prints.
    pub fn overwrite(&self, part: &mut Part, cwd: &Value, path: &Value) {
        let full = self.absolute(cwd, path);
        if full.has_gaps() || full.text.len() > disk::LONGEST_PATH {
            return;
        }
        let real = self.resolve(&full.text);
        if file_size(Path::new(&real)).is_some_and(|size| size > 0)
            && !self.is_disposable(&real)
            && self.is_tracked(&real) == Some(true)
        {
            part.raise(
                Effect::Destructive,
                format!("overwrites {}, which git tracks", path.shown()),
            );
        }
    }

    /// Past the limits, every file of a repository counts as tracked.
    fn is_tracked(&self, real: &str) -> Option<bool> {
        let top = Path::new(real).ancestors().find(|folder| folder.join(".git").exists())?;
        let (name, index) = (below(&text_of(top), real)?, git_folder(top)?.join("index"));
        let left = self.budget.get().checked_sub(SEARCH_COST);
        let Some(left) =
            left.filter(|_| file_size(&index).is_none_or(|size| size <= LARGEST_INDEX))
        else {
            return Some(true);
        };
        self.budget.set(left);
        file_size(&index)?;
        let index = fs::read(index).ok()?;
        // Version 4 shortens each name by the one before it, so names cannot be searched for.
        let is_compressed = index.get(7) == Some(&4);
        // An entry ends in its name's length, the name and a NUL.
        let entry = [&[name.len() as u8], name.as_bytes(), &[0]].concat();
        Some(is_compressed || memchr::memmem::find(&index, &entry).is_some())
    }
}

/// In a worktree or a submodule, `.git` is a file that names the real folder.
fn git_folder(top: &Path) -> Option<PathBuf> {
    let git = top.join(".git");
    if file_size(&git).is_none_or(|size| size > disk::LONGEST_PATH as u64) {
        return Some(git);
    }
    Some(top.join(fs::read_to_string(git).ok()?.strip_prefix("gitdir:")?.trim()))
}

/// `None` for anything but a regular file, since opening a pipe would wait.
fn file_size(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| file.len())
}
