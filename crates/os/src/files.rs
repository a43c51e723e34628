//! Careful reads and writes of files that belong to someone else.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAX_SYMLINKS: usize = 40;
/// Windows refuses to replace a file while another program has it open, if only to read it.
const READERS_PATIENCE: Duration = Duration::from_millis(if cfg!(windows) { 2000 } else { 0 });

/// Replaces a file in one step. A symlink stays a symlink, and the file keeps its mode; a new file
/// is private. A read-only file is refused, though renaming could replace it.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    write_atomically_if(path, content, || true).map(drop)
}

/// The same, but only if `still_wanted` says so at the last moment. Returns whether it did.
pub fn write_atomically_if(
    path: &Path,
    content: &[u8],
    mut still_wanted: impl FnMut() -> bool,
) -> io::Result<bool> {
    let target = follow_symlinks(path);
    let folder = target.parent().unwrap_or(Path::new("."));
    let permissions = fs::metadata(&target).map(|existing| existing.permissions()).ok();
    if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    permissions.map(|permissions| draft.as_file().set_permissions(permissions)).transpose()?;
    draft.as_file().sync_all()?;
    let deadline = Instant::now() + READERS_PATIENCE;
    while still_wanted() {
        match draft.persist(&target) {
            Ok(_) => return Ok(true),
            Err(failure) if Instant::now() >= deadline => return Err(failure.error),
            Err(failure) => draft = failure.file,
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(false)
}

/// Unlike `canonicalize`, this also follows a link whose target does not exist yet.
fn follow_symlinks(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(MAX_SYMLINKS).last().unwrap_or_default()
}

/// Reads a file that the agent named. A pipe or a device could block for ever, so it is refused,
/// and so is a file of more than `limit` bytes.
pub fn read_regular_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > limit {
        return Err(io::Error::other(format!(
            "it is not a regular file of at most {} KiB",
            limit / 1024
        )));
    }
    fs::read(path)
}

/// A file name that stands for a path. FNV-1a, since every version of aye must arrive at the same one.
pub fn name_for(path: &Path) -> String {
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", path.as_os_str().as_encoded_bytes().iter().fold(0xcbf2_9ce4_8422_2325, mix))
}
