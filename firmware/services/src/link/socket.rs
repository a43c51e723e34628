//! A WebSocket client for unfragmented binary messages.

use core::fmt::Write;
use core::net::SocketAddrV4;

use aye_robot_protocol::{PATH, noise};
use edge_ws::{Error, FrameHeader, FrameType};
use heapless::{String, Vec};

use super::MAX_MESSAGE;
use crate::{Closed, Network};

const INBOX: usize = FrameHeader::MAX_LEN + MAX_MESSAGE + noise::TAG;
const OUTBOX: usize = 2048;

pub struct Socket {
    inbox: Vec<u8, INBOX>,
    /// How much of the inbox has been handed out.
    taken: usize,
    outbox: Vec<u8, OUTBOX>,
    mask: u32,
}

impl Socket {
    pub const fn new() -> Socket {
        Socket { inbox: Vec::new(), taken: 0, outbox: Vec::new(), mask: 0 }
    }

    pub fn start(&mut self, to: SocketAddrV4, random: [u8; 32]) -> Result<(), Closed> {
        self.inbox.clear();
        self.outbox.clear();
        self.taken = 0;
        let [key, mask] = [0, 1].map(|half| u128::from_ne_bytes(random.as_chunks().0[half]));
        self.mask = mask as u32;
        // Hex digits are base64 too, and this many make the sixteen bytes that a key must have.
        let key = key >> 44;
        let mut request = String::<256>::new();
        write!(
            request,
            "GET {PATH} HTTP/1.1\r\nHost: {to}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key:021x}A==\r\n\r\n"
        )
        .or(Err(Closed))?;
        self.outbox.extend_from_slice(request.as_bytes()).or(Err(Closed))
    }

    pub fn flush(&mut self, network: &mut impl Network) -> Result<(), Closed> {
        if !self.outbox.is_empty() {
            let sent = network.write(&self.outbox)?;
            self.outbox.drain(..sent);
        }
        Ok(())
    }

    pub fn fill(&mut self, network: &mut impl Network) -> Result<(), Closed> {
        self.inbox.drain(..core::mem::take(&mut self.taken));
        let mut chunk = [0; 512];
        while let room @ 1.. = chunk.len().min(INBOX - self.inbox.len())
            && let count @ 1.. = network.read(&mut chunk[..room])?
        {
            self.inbox.extend_from_slice(&chunk[..count]).or(Err(Closed))?;
        }
        Ok(())
    }

    pub fn room(&self) -> usize {
        OUTBOX - self.outbox.len()
    }

    /// Only the status is checked, since the Noise handshake proves more than any header could.
    pub fn upgraded(&mut self) -> Result<bool, Closed> {
        match self.inbox.windows(4).position(|it| it == b"\r\n\r\n") {
            Some(end) if self.inbox.starts_with(b"HTTP/1.1 101") => {
                self.taken = end + 4;
                Ok(true)
            }
            None if self.inbox.len() < 1024 => Ok(false),
            _ => Err(Closed),
        }
    }

    /// The next whole frame, if it is a message or a pong. Pings are answered here.
    pub fn receive(&mut self) -> Result<Option<(FrameType, &[u8])>, Closed> {
        let (header, start) = match FrameHeader::deserialize(&self.inbox) {
            Ok(parsed) => parsed,
            Err(Error::Incomplete(_)) => return Ok(None),
            Err(_) => return Err(Closed),
        };
        let limit = match header.frame_type {
            FrameType::Binary(false) => MAX_MESSAGE + noise::TAG,
            FrameType::Ping | FrameType::Pong => 125,
            // Text is what a daemon without the key would send.
            _ => return Err(Closed),
        };
        if header.payload_len > limit as u64 || header.mask_key.is_some() {
            return Err(Closed);
        }
        let range = start..start + header.payload_len as usize;
        let Some(payload) = self.inbox.get(range.clone()) else { return Ok(None) };
        self.taken = range.end;
        if header.frame_type == FrameType::Ping {
            put(&mut self.outbox, &mut self.mask, FrameType::Pong, payload)?;
        }
        Ok(Some((header.frame_type, payload)))
    }

    pub fn send(&mut self, kind: FrameType, payload: &[u8]) -> Result<(), Closed> {
        put(&mut self.outbox, &mut self.mask, kind, payload)
    }
}

fn put(
    outbox: &mut Vec<u8, OUTBOX>,
    mask: &mut u32,
    frame_type: FrameType,
    payload: &[u8],
) -> Result<(), Closed> {
    // A mask keeps chosen bytes off the wire, which encryption does better.
    *mask = mask.wrapping_mul(0x2C92_77B5).wrapping_add(1);
    let header =
        FrameHeader { frame_type, payload_len: payload.len() as u64, mask_key: Some(*mask) };
    let (start, length) = (outbox.len(), header.serialized_len());
    outbox.resize(start + length + payload.len(), 0).or(Err(Closed))?;
    let (head, body) = outbox[start..].split_at_mut(length);
    header.serialize(head).or(Err(Closed))?;
    body.copy_from_slice(payload);
    header.mask(body, 0);
    Ok(())
}
