//! One robot's WebSocket, with its limits. A refusal is only ever a close: an `error` message would
//! start the robot's power-off timer.

use std::io;
use std::time::{Duration, Instant};

use aye_robot_protocol::noise::{self, Channel, Entropy, Opening};
use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use tokio::io::{AsyncReadExt, Join, Take};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::{StatusCode, header};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message as Packet};

use crate::keys::{self, Keyed};
use crate::message::{Body, Handshake, MAX_MESSAGE, Message};

/// For the upgrade, the handshake and any telemetry that races ahead of it.
const BYTES_BEFORE_HANDSHAKE: u64 = 32 * 1024;
/// An idle robot sends 32 messages a second, and its camera adds 15 of a few kilobytes.
const BYTES_A_SECOND: u64 = 4 * MAX_MESSAGE as u64;
const MESSAGES_A_SECOND: u32 = 1000;
const WRITE_WITHIN: Duration = Duration::from_secs(5);

/// Why a connection ends, and its close code.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Parting {
    #[error("the link was lost")]
    Lost = 1001,
    #[error("it sent no usable handshake")]
    BadHandshake = 1002,
    #[error("its token is not that of a paired robot")]
    WrongToken = 1008,
    #[error("it does not have a paired robot's key")]
    WrongKey = 4004,
    #[error(
        "it was paired with a key and does not encrypt; revoke it to pair it with stock firmware"
    )]
    Unencrypted = 4005,
    #[error("it is a program on this machine")]
    NotARobot = 4003,
    #[error("it sent too much")]
    Flood = 1009,
    #[error("it is connected already")]
    Twin = 4000,
    #[error("it must connect again")]
    Reconnect = 4001,
}

impl From<tungstenite::Error> for Parting {
    fn from(error: tungstenite::Error) -> Parting {
        if matches!(error, tungstenite::Error::Capacity(_)) {
            Parting::Flood
        } else {
            Parting::Lost
        }
    }
}

impl From<noise::Refused> for Parting {
    fn from(_: noise::Refused) -> Parting {
        Parting::WrongKey
    }
}

impl From<io::Error> for Parting {
    fn from(_: io::Error) -> Parting {
        Parting::Lost
    }
}

pub(crate) struct Wire {
    /// Reads end when the second's allowance of bytes does.
    socket: WebSocketStream<Join<Take<OwnedReadHalf>, OwnedWriteHalf>>,
    /// Its `deviceId`, after the handshake.
    robot: Option<String>,
    /// With aye's own firmware. Once it is there, nothing unencrypted is sent or taken.
    channel: Option<Channel>,
    /// The longest message that the robot can take.
    room: usize,
    second: Instant,
    messages: u32,
}

pub(crate) fn offline_after(heartbeat_ms: i32) -> Duration {
    Duration::from_millis(3 * u64::from(heartbeat_ms.unsigned_abs())).max(Duration::from_secs(30))
}

impl Wire {
    pub async fn accept(stream: TcpStream) -> Result<Wire, Parting> {
        let (reader, writer) = stream.into_split();
        let stream = tokio::io::join(reader.take(BYTES_BEFORE_HANDSHAKE), writer);
        let config = WebSocketConfig::default()
            .read_buffer_size(4096)
            .max_message_size(Some(MAX_MESSAGE))
            .max_frame_size(Some(MAX_MESSAGE));
        let socket =
            tokio_tungstenite::accept_hdr_async_with_config(stream, refuse_browsers, Some(config));
        Ok(Wire {
            socket: socket.await?,
            robot: None,
            channel: None,
            room: usize::MAX,
            second: Instant::now(),
            messages: 0,
        })
    }

    pub async fn handshake(&mut self, keys: impl Fn() -> Vec<Keyed>) -> Result<Handshake, Parting> {
        loop {
            let packet = self.packet().await?;
            if let Packet::Binary(bytes) = &packet
                && let Ok(opening) = Opening::read(bytes)
            {
                let keyed = keys().into_iter().find(|it| it.device.as_str() == opening.id);
                return self.encrypted_handshake(opening, keyed.ok_or(Parting::WrongKey)?).await;
            }
            let Some(message) = self.read(packet)? else { continue };
            match message.body {
                Body::Handshake(it)
                    if keys()
                        .iter()
                        .any(|keyed| keyed.robot.eq_ignore_ascii_case(&it.device_id)) =>
                {
                    return Err(Parting::Unencrypted);
                }
                Body::Handshake(handshake) => return Ok(handshake),
                Body::Skipped => return Err(Parting::BadHandshake),
                _ => {}
            }
        }
    }

    async fn encrypted_handshake(
        &mut self,
        opening: Opening<'_>,
        keyed: Keyed,
    ) -> Result<Handshake, Parting> {
        let (channel, reply) = opening.accept(&keyed.key, Entropy(keys::random()))?;
        self.channel = Some(channel);
        self.socket.send(Packet::binary(reply.to_vec())).await?;
        match self.next().await?.body {
            Body::Handshake(handshake) if handshake.device_id == keyed.robot => {
                self.room = handshake.aye_cards.map_or(self.room, |offer| offer.max_message_bytes);
                Ok(Handshake { proven: Some(keyed.device), ..handshake })
            }
            _ => Err(Parting::BadHandshake),
        }
    }

    /// Lifts the limits of a stranger.
    pub fn admit(&mut self, robot: &str) {
        self.robot = Some(robot.to_owned());
        self.start_second();
    }

    fn start_second(&mut self) {
        (self.second, self.messages) = (Instant::now(), 0);
        self.socket.get_mut().reader_mut().set_limit(BYTES_A_SECOND);
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Message, Parting> {
        loop {
            let packet = self.packet().await?;
            if let Some(message) = self.read(packet)? {
                return Ok(message);
            }
        }
    }

    async fn packet(&mut self) -> Result<Packet, Parting> {
        // Buffered messages never make the socket wait, so this is what lets prompts through.
        tokio::task::consume_budget().await;
        let packet = self.socket.next().await;
        self.messages += 1;
        if self.messages > MESSAGES_A_SECOND || self.socket.get_ref().reader().limit() == 0 {
            return Err(Parting::Flood);
        }
        if self.robot.is_some() && self.second.elapsed() >= Duration::from_secs(1) {
            self.start_second();
        }
        Ok(packet.ok_or(Parting::Lost)??)
    }

    fn read(&mut self, packet: Packet) -> Result<Option<Message>, Parting> {
        let robot = self.robot.as_deref();
        Ok(match (packet, &mut self.channel) {
            (Packet::Text(text), None) => Some(Message::from_text(&text, robot)),
            (Packet::Binary(bytes), None) => robot.map(|robot| Message::from_binary(&bytes, robot)),
            (Packet::Text(_), Some(_)) => return Err(Parting::Unencrypted),
            (Packet::Binary(sealed), Some(channel)) => {
                let mut buffer = vec![0; sealed.len()];
                Some(Message::from_text(
                    &String::from_utf8_lossy(channel.open(&sealed, &mut buffer)?),
                    robot,
                ))
            }
            (Packet::Close(_), _) => return Err(Parting::Lost),
            _ => None,
        })
    }

    /// Each message goes as one frame, which is all that the firmware reads. One that is too long
    /// for the robot is left out, and so gets no ack.
    pub async fn send(&mut self, messages: &[impl Serialize]) -> Result<(), Parting> {
        let write = async {
            for message in messages {
                let text = serde_json::to_string(message).expect("messages are plain data");
                let packet = match &mut self.channel {
                    _ if text.len() > self.room => continue,
                    Some(channel) => Packet::binary(
                        channel
                            .seal(text.as_bytes(), &mut vec![0; text.len() + noise::TAG])?
                            .to_vec(),
                    ),
                    None => Packet::text(text),
                };
                self.socket.feed(packet).await?;
            }
            Ok(self.socket.flush().await?)
        };
        timeout(WRITE_WITHIN, write).await.map_err(|_| Parting::Lost)?
    }

    pub async fn close(mut self, parting: Parting) {
        let frame = CloseFrame { code: (parting as u16).into(), reason: "".into() };
        let _ = timeout(WRITE_WITHIN, self.socket.close(Some(frame))).await;
    }
}

/// Any web page may open a WebSocket, but it cannot hide its origin.
fn refuse_browsers(request: &Request, response: Response) -> Result<Response, ErrorResponse> {
    let mut refusal = ErrorResponse::new(None);
    *refusal.status_mut() = match request.uri().path() {
        _ if request.headers().contains_key(header::ORIGIN) => StatusCode::FORBIDDEN,
        aye_robot_protocol::PATH => return Ok(response),
        _ => StatusCode::NOT_FOUND,
    };
    Err(refusal)
}
