//! The lines of part of a transcript, in constant memory however long they are.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter};
use serde::Deserialize;

/// Small enough to stay in the processor's cache between being filled and being searched.
const BUFFER_BYTES: usize = 128 * 1024;
/// A long line is searched in parts that share this much, so that no match is cut in two.
const OVERLAP: usize = 32;

pub(crate) struct Line<'a> {
    pub text: Text<'a>,
    /// False for a last line with no newline, which its writer may not have finished.
    pub finished: bool,
}

pub(crate) enum Text<'a> {
    Buffered(&'a [u8]),
    /// Too long for the buffer, and so parsed straight from the file.
    OnDisk(&'a File, Range<u64>),
}

impl<'a> Text<'a> {
    pub fn parse<T: Deserialize<'a>>(&self) -> serde_json::Result<T> {
        match *self {
            Self::Buffered(bytes) => serde_json::from_slice(bytes),
            Self::OnDisk(mut file, ref range) => {
                file.seek(SeekFrom::Start(range.start)).map_err(serde_json::Error::io)?;
                let mut json = serde_json::Deserializer::from_reader(BufReader::new(
                    file.take(range.end - range.start),
                ));
                T::deserialize(&mut json).and_then(|value| json.end().map(|()| value))
            }
        }
    }
}

struct LongLine {
    ends: Vec<u8>,
    is_wanted: bool,
    newline: Option<u64>,
}

pub(crate) struct LineReader {
    buffer: Vec<u8>,
    wanted: &'static Finder<'static>,
}

impl LineReader {
    /// A line that is too long for the buffer and does not hold `wanted` is cut down to its two ends.
    pub fn new(wanted: &'static Finder) -> Self {
        Self { buffer: vec![0; BUFFER_BYTES], wanted }
    }

    /// Visits each line that starts within `range`, so that adjoining ranges share a file's lines out exactly.
    /// Returns the offset after the last finished line, if there was one.
    pub fn read(
        &mut self,
        file: &File,
        range: Range<u64>,
        mut visit: impl FnMut(Line),
    ) -> io::Result<Option<u64>> {
        let mut start = match range.start.checked_sub(1) {
            Some(before) => {
                self.find_newline(file, before..range.end)?.map_or(range.end, |newline| newline + 1)
            }
            None => 0,
        };
        let first = start;
        while start < range.end {
            let filled = self.fill(file, start)?;
            let mut used = 0;
            for newline in memchr_iter(b'\n', &self.buffer[..filled]) {
                visit(Line { text: Text::Buffered(&self.buffer[used..newline]), finished: true });
                used = newline + 1;
                if start + used as u64 >= range.end {
                    break;
                }
            }
            if used > 0 {
                start += used as u64;
            } else if filled < self.buffer.len() {
                visit(Line { text: Text::Buffered(&self.buffer[..filled]), finished: false });
                break;
            } else {
                let LongLine { ends, is_wanted, newline } = self.skim(file, start)?;
                let whole = start..newline.unwrap_or(u64::MAX);
                let text =
                    if is_wanted { Text::OnDisk(file, whole) } else { Text::Buffered(&ends) };
                visit(Line { text, finished: newline.is_some() });
                let Some(newline) = newline else { break };
                start = newline + 1;
            }
        }
        Ok((start > first).then_some(start))
    }

    /// Searches the line at `offset`, whose beginning fills the buffer.
    fn skim(&mut self, file: &File, mut offset: u64) -> io::Result<LongLine> {
        let beginning = self.buffer[..OVERLAP].to_vec();
        let mut is_wanted = self.wanted.find(&self.buffer).is_some();
        loop {
            offset += (BUFFER_BYTES - OVERLAP) as u64;
            let filled = self.fill(file, offset)?;
            let newline = memchr(b'\n', &self.buffer[..filled]);
            let part = &self.buffer[..newline.unwrap_or(filled)];
            is_wanted = is_wanted || self.wanted.find(part).is_some();
            if part.len() < BUFFER_BYTES {
                let ends = [&beginning, &part[part.len().saturating_sub(OVERLAP)..]].concat();
                return Ok(LongLine {
                    ends,
                    is_wanted,
                    newline: newline.map(|index| offset + index as u64),
                });
            }
        }
    }

    fn find_newline(&mut self, file: &File, mut range: Range<u64>) -> io::Result<Option<u64>> {
        while !range.is_empty() {
            let filled = self.fill(file, range.start)?;
            if let Some(index) = memchr(b'\n', &self.buffer[..filled]) {
                return Ok(Some(range.start + index as u64));
            } else if filled == 0 {
                break;
            }
            range.start += filled as u64;
        }
        Ok(None)
    }

    fn fill(&mut self, mut file: &File, offset: u64) -> io::Result<usize> {
        file.seek(SeekFrom::Start(offset))?;
        let mut filled = 0;
        while filled < self.buffer.len() {
            match file.read(&mut self.buffer[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }
}
