//! What installing puts outside aye's own folders besides the files it is about, so that uninstalling
//! can take that away too.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The folders that writing `file` would make, innermost first.
pub fn missing_folders(file: &Path) -> Vec<PathBuf> {
    file.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned).collect()
}

/// One that something else has come to use stays.
pub fn remove_empty_folders(folders: &[PathBuf]) {
    for folder in folders {
        let _ = fs::remove_dir(folder);
    }
}

/// Moves the files in `from` whose names begin with `start`, across file systems if need be.
pub fn move_files(from: &Path, start: &str, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        if name.to_string_lossy().starts_with(start) {
            aye_os::write_atomically(&to.join(name), &fs::read(&path)?)?;
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
