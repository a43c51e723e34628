//! The lines of part of a transcript, in constant memory however long they are.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memchr;
use serde::Deserialize;

use crate::record::{USAGE_KEY, is_users};

/// Small enough to stay in the processor's cache between being filled and being searched.
const BUFFER_BYTES: usize = 128 * 1024;
/// A longer line is never held whole.
const LINE_BYTES: usize = 1024 * 1024;
/// Longer than anything searched for, so that no match is cut in two.
const END_BYTES: usize = 32;

pub(crate) struct Line<'a> {
    pub text: Text<'a>,
    /// False for a last line with no newline, which its writer may not have finished.
    pub finished: bool,
}

pub(crate) enum Text<'a> {
    Buffered(&'a [u8]),
    /// Too long to hold, and so parsed straight from the file.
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

/// Reads go from the start of a page to the start of a page. At some other offsets, the kernel's
/// copying is several times slower on AMD's processors.
#[repr(align(4096))]
struct Buffer([u8; BUFFER_BYTES]);

pub(crate) struct LineReader {
    buffer: Box<Buffer>,
    carried: Carried,
}

impl LineReader {
    pub fn new() -> Self {
        Self { buffer: Box::new(Buffer([0; BUFFER_BYTES])), carried: Carried::default() }
    }

    /// Visits each line that starts within `range`, so that adjoining ranges share a file's lines
    /// out exactly. Returns the offset after the last finished line, if there was one. A line that
    /// spans two reads and has no usage is handed on as its two ends alone.
    pub fn read(
        &mut self,
        mut file: &File,
        range: Range<u64>,
        mut visit: impl FnMut(Line),
    ) -> io::Result<Option<u64>> {
        let Self { buffer, carried } = self;
        carried.clear();
        // Up to the first newline from here on, the bytes belong to an earlier range's line.
        let mut offset = range.start.saturating_sub(1);
        let mut start = (range.start == 0).then_some(0);
        let mut end = None;
        while start.unwrap_or(offset) < range.end {
            let early = offset as usize % align_of::<Buffer>();
            file.seek(SeekFrom::Start(offset - early as u64))?;
            let filled = file.read(&mut buffer.0)?;
            if filled <= early {
                if let Some(start) = start {
                    visit(Line { text: carried.text(&[], file, start..offset)?, finished: false });
                }
                break;
            }
            let mut rest = &buffer.0[early..filled];
            while let Some(length) = memchr(b'\n', rest) {
                offset += length as u64 + 1;
                if let Some(start) = start {
                    visit(Line {
                        text: carried.text(&rest[..length], file, start..offset)?,
                        finished: true,
                    });
                    end = Some(offset);
                }
                if offset >= range.end {
                    return Ok(end);
                }
                carried.clear();
                (start, rest) = (Some(offset), &rest[length + 1..]);
            }
            carried.push(rest);
            offset += rest.len() as u64;
        }
        Ok(end)
    }
}

/// The ends of a line that began in an earlier read. Most such lines are a tool's long output, so
/// reading the few wanted ones again costs less than copying them all.
#[derive(Default)]
struct Carried {
    bytes: Vec<u8>,
    /// `None` until that is known.
    is_wanted: Option<bool>,
}

impl Carried {
    fn clear(&mut self) {
        self.bytes.clear();
        self.is_wanted = None;
    }

    fn push(&mut self, part: &[u8]) {
        if self.bytes.is_empty() && is_users(part) {
            self.is_wanted = Some(false);
        }
        let (head, rest) = part.split_at(part.len().min(END_BYTES));
        self.bytes.extend_from_slice(head);
        let found = || USAGE_KEY.find(&self.bytes).or_else(|| USAGE_KEY.find(part));
        self.is_wanted = self.is_wanted.or_else(|| found().map(|_| true));
        self.bytes.extend_from_slice(&rest[rest.len().saturating_sub(END_BYTES)..]);
        if self.bytes.len() > 2 * END_BYTES {
            self.bytes.drain(END_BYTES..self.bytes.len() - END_BYTES);
        }
    }

    /// The line that ends with `last`, and lies at `place` in the file.
    fn text<'a>(
        &'a mut self,
        last: &'a [u8],
        mut file: &'a File,
        place: Range<u64>,
    ) -> io::Result<Text<'a>> {
        if self.bytes.is_empty() {
            return Ok(Text::Buffered(last));
        }
        self.push(last);
        let length = (place.end - place.start) as usize;
        if self.is_wanted == Some(true) || USAGE_KEY.find(&self.bytes).is_some() {
            if length > LINE_BYTES {
                return Ok(Text::OnDisk(file, place));
            }
            self.bytes.resize(length, 0);
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(&mut self.bytes)?;
        }
        Ok(Text::Buffered(&self.bytes))
    }
}
