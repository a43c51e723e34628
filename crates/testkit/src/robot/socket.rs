//! A WebSocket client that works in single frames, as the robot's does.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};

use tungstenite::protocol::frame::coding::{Data, OpCode};
use tungstenite::protocol::frame::{Frame, FrameSocket};

use crate::PATIENCE;

/// The robot's library splits its own messages at this size.
const FRAGMENT: usize = 8192;

pub struct Socket(pub TcpStream);

impl Socket {
    /// `headers` are more lines for the request. An error holds the refusal's status line.
    pub fn open(address: &str, path: &str, headers: &str) -> io::Result<Socket> {
        let mut stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: c2ltdWxhdGVkIHJvYm90IQ==\r\n{headers}\r\n"
        );
        stream.write_all(request.as_bytes())?;
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            let mut byte = [0];
            stream.read_exact(&mut byte)?;
            head.extend(byte);
        }
        let head = String::from_utf8_lossy(&head);
        match head.lines().next().unwrap_or_default() {
            status if status.contains(" 101 ") => Ok(Socket(stream)),
            status => Err(io::Error::other(status)),
        }
    }

    pub fn send(&self, data: Data, payload: &[u8]) -> io::Result<()> {
        let mut bytes = Vec::new();
        let last = payload.len().saturating_sub(1) / FRAGMENT;
        for (index, part) in payload.chunks(FRAGMENT).enumerate() {
            let code = OpCode::Data(if index == 0 { data } else { Data::Continue });
            let mut frame = Frame::message(part.to_vec(), code, index == last);
            frame.header_mut().mask = Some([7, 1, 9, 3]);
            frame.format(&mut bytes).unwrap();
        }
        (&self.0).write_all(&bytes)
    }

    /// Ends when the daemon hangs up.
    pub fn frames(&self) -> impl Iterator<Item = Frame> + use<> {
        let mut frames = FrameSocket::new(self.0.try_clone().unwrap());
        std::iter::from_fn(move || frames.read(None).ok().flatten())
    }

    pub fn hang_up(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
