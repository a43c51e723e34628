//! Reads lines from a peer that may never end one.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

const BUFFER: usize = 2048;

pub struct Lines<R> {
    reader: BufReader<R>,
    partial: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R) -> Lines<R> {
        Lines { reader: BufReader::with_capacity(BUFFER, reader), partial: Vec::new() }
    }

    /// For a peer that will say nothing for hours, and has nothing unread.
    pub fn resting(self) -> Lines<R> {
        Lines { reader: BufReader::with_capacity(BUFFER / 8, self.reader.into_inner()), ..self }
    }

    /// The next whole line. Fails with `UnexpectedEof` once the peer has closed, and with
    /// `InvalidData` past `limit` bytes. Safe to cancel.
    pub async fn next(&mut self, limit: usize) -> io::Result<Vec<u8>> {
        let room = (limit + 1).saturating_sub(self.partial.len()) as u64;
        (&mut self.reader).take(room).read_until(b'\n', &mut self.partial).await?;
        if self.partial.last() == Some(&b'\n') {
            Ok(std::mem::take(&mut self.partial))
        } else if self.partial.len() > limit {
            Err(io::Error::new(
                io::ErrorKind::InvalidData,
                format!("a line is limited to {limit} bytes"),
            ))
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    /// The stream, for writing.
    pub fn stream(&mut self) -> &mut R {
        self.reader.get_mut()
    }
}
