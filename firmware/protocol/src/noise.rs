//! The encrypted link: Noise with a key that both ends got over USB. The robot's first WebSocket
//! message is an opening, and the daemon's a reply. Each later one is a JSON message, sealed.
//!
//! An opening can be recorded and sent again, so a robot has proved itself only once its first
//! sealed message opens. Only the handshake allocates, and always the same amount.

use alloc::boxed::Box;
use core::fmt;
use core::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState, TransportState};

const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
const MAGIC: &[u8] = b"AYE1";
/// What sealing adds to a message.
pub const TAG: usize = 16;
/// Each of the two handshake messages: a public key and a tag.
pub const GREETING: usize = 32 + TAG;
pub const MAX_ID: usize = 64;
pub const MAX_OPENING: usize = MAGIC.len() + MAX_ID + GREETING;

/// The wrong key, or a message that was changed, replayed, reordered or too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refused;

impl From<snow::Error> for Refused {
    fn from(_: snow::Error) -> Refused {
        Refused
    }
}

/// Written in hex.
#[derive(Clone, PartialEq)]
pub struct Key(pub [u8; 32]);

/// Fresh from a secure source for each handshake.
pub struct Entropy(pub [u8; 32]);

/// A robot that awaits the daemon's reply.
pub struct Caller(Box<HandshakeState>);

impl Caller {
    /// Returns the opening too, which lies in `buffer`.
    pub fn new<'a>(
        id: &str,
        key: &Key,
        entropy: Entropy,
        buffer: &'a mut [u8; MAX_OPENING],
    ) -> Result<(Caller, &'a [u8]), Refused> {
        let opening = buffer.get_mut(..MAGIC.len() + id.len() + GREETING).ok_or(Refused)?;
        let (prologue, greeting) = opening.split_at_mut(MAGIC.len() + id.len());
        prologue[..MAGIC.len()].copy_from_slice(MAGIC);
        prologue[MAGIC.len()..].copy_from_slice(id.as_bytes());
        let mut handshake = builder(prologue, key, entropy)?.build_initiator()?;
        handshake.write_message(&[], greeting)?;
        Ok((Caller(Box::new(handshake)), opening))
    }

    pub fn finish(mut self, reply: &[u8]) -> Result<Channel, Refused> {
        self.0.read_message(reply, &mut [])?;
        Ok(Channel(self.0.into_transport_mode()?))
    }
}

/// A robot's first message, as the daemon gets it.
pub struct Opening<'a> {
    /// Whose key it claims to have.
    pub id: &'a str,
    prologue: &'a [u8],
    greeting: &'a [u8; GREETING],
}

impl<'a> Opening<'a> {
    pub fn read(message: &'a [u8]) -> Result<Opening<'a>, Refused> {
        let (prologue, greeting) = message.split_last_chunk().ok_or(Refused)?;
        let id = prologue.strip_prefix(MAGIC).filter(|id| id.len() <= MAX_ID).ok_or(Refused)?;
        Ok(Opening { id: str::from_utf8(id).or(Err(Refused))?, prologue, greeting })
    }

    /// Returns the reply too.
    pub fn accept(self, key: &Key, entropy: Entropy) -> Result<(Channel, [u8; GREETING]), Refused> {
        let mut handshake = builder(self.prologue, key, entropy)?.build_responder()?;
        handshake.read_message(self.greeting, &mut [])?;
        let mut reply = [0; GREETING];
        handshake.write_message(&[], &mut reply)?;
        Ok((Channel(handshake.into_transport_mode()?), reply))
    }
}

/// Messages open only once, and in the order that they were sealed.
pub struct Channel(TransportState);

impl Channel {
    pub fn seal<'a>(&mut self, plain: &[u8], buffer: &'a mut [u8]) -> Result<&'a [u8], Refused> {
        let length = self.0.write_message(plain, buffer)?;
        Ok(&buffer[..length])
    }

    pub fn open<'a>(&mut self, sealed: &[u8], buffer: &'a mut [u8]) -> Result<&'a [u8], Refused> {
        let length = self.0.read_message(sealed, buffer)?;
        Ok(&buffer[..length])
    }
}

fn builder<'a>(prologue: &'a [u8], key: &'a Key, entropy: Entropy) -> Result<Builder<'a>, Refused> {
    Ok(Builder::with_resolver(PATTERN.parse()?, Box::new(entropy))
        .prologue(prologue)?
        .psk(0, &key.0)?)
}

/// snow's own algorithms, with the caller's randomness: a chip has no system call for it.
impl CryptoResolver for Entropy {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Once(Some(self.0))))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        DefaultResolver.resolve_cipher(choice)
    }
}

/// Enough for the one ephemeral key that this pattern makes.
struct Once(Option<[u8; 32]>);

impl Random for Once {
    fn try_fill_bytes(&mut self, buffer: &mut [u8]) -> Result<(), snow::Error> {
        let bytes = self.0.take().filter(|it| it.len() == buffer.len()).ok_or(snow::Error::Rng)?;
        buffer.copy_from_slice(&bytes);
        Ok(())
    }
}

impl FromStr for Key {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Key, Self::Err> {
        hex::FromHex::from_hex(text).map(Key)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

impl Serialize for Key {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        writer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Key, R::Error> {
        crate::values::parse_string(reader)
    }
}

#[cfg(test)]
mod tests;
