//! Finds transcripts, and works out how much of each is new.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

/// Enough to cover a record's unique id and time.
const TAIL_BYTES: u64 = 1024;

/// What a directory listing says of a file. Times are in nanoseconds, and 0 where the file system keeps none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stamp {
    pub size: u64,
    pub created: i64,
    pub modified: i64,
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        let nanos = |time: io::Result<SystemTime>| {
            time.ok()
                .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
                .unwrap_or_default()
                .as_nanos()
        };
        Self {
            size: metadata.len(),
            created: nanos(metadata.created()) as i64,
            modified: nanos(metadata.modified()) as i64,
        }
    }
}

/// How far a transcript has been read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bookmark {
    pub stamp: Stamp,
    pub offset: u64,
    pub tail_hash: i64,
    pub skipped_lines: u64,
}

impl Bookmark {
    /// Whether the file has only grown. If not it is read afresh, which is always safe: a message counts once.
    pub fn holds_for(&self, path: &Path, now: Stamp) -> bool {
        now.created == self.stamp.created
            && now.size > self.stamp.size
            && File::open(path)
                .and_then(|file| tail_hash(&file, self.offset))
                .is_ok_and(|hash| hash == self.tail_hash)
    }
}

pub(crate) fn tail_hash(mut file: &File, offset: u64) -> io::Result<i64> {
    let mut tail = vec![0; offset.min(TAIL_BYTES) as usize];
    file.seek(SeekFrom::Start(offset - tail.len() as u64))?;
    file.read_exact(&mut tail)?;
    Ok(xxh3_64(&tail).cast_signed())
}

/// The transcripts at or below `root`, and the places that could not be listed.
pub(crate) fn list(root: &Path) -> impl Iterator<Item = Result<(PathBuf, Stamp), Unreadable>> {
    let entries = WalkDir::new(root).follow_links(true).into_iter();
    let transcripts = entries.filter(|entry| {
        entry
            .as_ref()
            .map_or(true, |entry| entry.file_type().is_file() && is_transcript(entry.path()))
    });
    transcripts.filter_map(|entry| {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((metadata, path)) => Some(Ok((path, metadata.into()))),
            Err(error) => {
                Unreadable::unless_deleted(error.path()?.to_owned(), error.into_io_error()?)
                    .map(Err)
            }
        }
    })
}

pub(crate) fn is_transcript(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

/// A transcript or folder that is missing from the totals, and will be tried again.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {error}", path.display())]
pub struct Unreadable {
    pub path: PathBuf,
    pub error: io::Error,
}

impl Unreadable {
    pub(crate) fn unless_deleted(path: PathBuf, error: io::Error) -> Option<Self> {
        (error.kind() != io::ErrorKind::NotFound).then_some(Self { path, error })
    }
}
