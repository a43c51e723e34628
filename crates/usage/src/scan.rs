//! Brings the store up to date with the transcripts, on every core.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{io, thread};

use aye_store::Result;

use crate::files::{self, Bookmark, Stamp, Unreadable};
use crate::lines::LineReader;
use crate::piece::{self, Findings};
use crate::store::Store;

const PIECE_BYTES: u64 = 4 << 20;
/// Messages are saved whenever there are this many, which bounds memory and what an interrupted scan loses.
const BATCH_MESSAGES: usize = 150_000;

/// What is new in the transcripts since the store last saw them.
#[derive(Default)]
pub struct Scan {
    changed: Vec<Changed>,
    deleted: Vec<PathBuf>,
    unreadable: Vec<Unreadable>,
}

struct Changed {
    path: PathBuf,
    stamp: Stamp,
    bookmark: Bookmark,
    failed: bool,
}

struct Piece {
    file: usize,
    range: Range<u64>,
}

impl Scan {
    /// Looks at each of `roots`, a folder or a single transcript, without reading what is new.
    pub fn plan<'a>(store: &Store, roots: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let mut scan = Self::default();
        let mut roots: Vec<&Path> = roots.into_iter().map(AsRef::as_ref).collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        for root in roots {
            let mut bookmarks = store.bookmarks(root)?;
            for entry in files::list(root) {
                let Ok((path, stamp)) = entry.map_err(|error| scan.unreadable.push(error)) else {
                    continue;
                };
                let bookmark = match bookmarks.remove(&*path.to_string_lossy()) {
                    Some(bookmark) if bookmark.stamp == stamp => continue,
                    Some(bookmark) if bookmark.holds_for(&path, stamp) => bookmark,
                    _ => Bookmark::default(),
                };
                scan.changed.push(Changed { path, stamp, bookmark, failed: false });
            }
            scan.deleted.extend(bookmarks.into_keys().map(PathBuf::from));
        }
        // A message belongs to the session in which it is seen first, so a fork must come after its parent.
        scan.changed.sort_by_key(|file| (file.stamp.created, file.stamp.modified));
        Ok(scan)
    }

    /// How much there is to read.
    pub fn bytes(&self) -> u64 {
        self.changed
            .iter()
            .map(|file| file.stamp.size - file.bookmark.offset.min(file.stamp.size))
            .sum()
    }

    /// Reads and saves it, telling `progress` how many bytes are done. Returns what could not be read.
    pub fn run(self, store: &mut Store, progress: impl Fn(u64) + Sync) -> Result<Vec<Unreadable>> {
        self.run_in(PIECE_BYTES, BATCH_MESSAGES, store, progress)
    }

    /// [`Self::run`] with other sizes of piece and batch, so that tests reach their edges with small files.
    #[doc(hidden)]
    pub fn run_in(
        mut self,
        piece_bytes: u64,
        batch: usize,
        store: &mut Store,
        progress: impl Fn(u64) + Sync,
    ) -> Result<Vec<Unreadable>> {
        let pieces = self.pieces(piece_bytes);
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let threads = match self.bytes().div_ceil(piece_bytes / 4 + 1) {
            0 | 1 => 1,
            wanted => cores().min(wanted as usize),
        };
        let done = AtomicU64::new(0);
        let advance = |bytes| progress(done.fetch_add(bytes, Relaxed) + bytes);
        let mut rest = &pieces[..];
        while !rest.is_empty() {
            let results = self.read_batch(rest, threads, batch, advance);
            let (read, unread) = rest.split_at(results.len());
            self.save(store, read.iter().zip(results))?;
            rest = unread;
        }
        if !self.deleted.is_empty() {
            store.forget_files(&self.deleted)?;
        }
        Ok(self.unreadable)
    }

    fn pieces(&self, piece_bytes: u64) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for (file, Changed { stamp, bookmark, .. }) in self.changed.iter().enumerate() {
            // An emptied file gets a piece too, which resets its bookmark.
            let starts = (bookmark.offset..stamp.size.max(bookmark.offset + 1))
                .step_by(piece_bytes as usize);
            pieces.extend(starts.map(|start| Piece {
                file,
                range: start..stamp.size.min(start + piece_bytes).max(start),
            }));
        }
        pieces
    }

    /// Reads pieces from the front until the batch is full, and returns their findings in order.
    fn read_batch(
        &self,
        pieces: &[Piece],
        threads: usize,
        batch: usize,
        advance: impl Fn(u64) + Sync,
    ) -> Vec<io::Result<Findings>> {
        let (next, found) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || {
            let mut lines = LineReader::new();
            let mut results = Vec::new();
            while found.load(Relaxed) < batch {
                let index = next.fetch_add(1, Relaxed);
                let Some(Piece { file, range }) = pieces.get(index) else { break };
                let result = piece::read(&mut lines, &self.changed[*file].path, range.clone());
                found.fetch_add(
                    result.as_ref().map_or(0, |findings| findings.messages.len()),
                    Relaxed,
                );
                advance(range.end - range.start);
                results.push((index, result));
            }
            results
        };
        let mut results = thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let mut results = work();
            for other in others {
                results
                    .extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn save<'a>(
        &mut self,
        store: &mut Store,
        results: impl Iterator<Item = (&'a Piece, io::Result<Findings>)>,
    ) -> Result<()> {
        let mut found = Vec::new();
        let mut bookmarks = BTreeMap::new();
        for (piece, result) in results {
            let file = &mut self.changed[piece.file];
            match result {
                // The bookmark must not pass a gap.
                _ if file.failed => {}
                Err(error) => {
                    file.failed = true;
                    self.unreadable.extend(Unreadable::unless_deleted(file.path.clone(), error));
                }
                Ok(findings) => {
                    let bookmark = &mut file.bookmark;
                    bookmark.stamp = Stamp { size: piece.range.end, ..file.stamp };
                    bookmark.skipped_lines += findings.skipped_lines;
                    (bookmark.offset, bookmark.tail_hash) =
                        findings.end.unwrap_or((bookmark.offset, bookmark.tail_hash));
                    bookmarks.insert(piece.file, *bookmark);
                    found.push(findings);
                }
            }
        }
        let bookmarks =
            bookmarks.iter().map(|(file, bookmark)| (&*self.changed[*file].path, bookmark));
        store.save(found, bookmarks)
    }
}
