//! JSON in fixed memory.

use heapless::String;
use serde::Deserialize;
pub use serde_json_core::str::EscapedStr;
use serde_json_core::str::EscapedStringFragment;

/// The parser recurses, and a chip's stack is small.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

/// Strings stay as they were written: read them as [`EscapedStr`].
pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Malformed> {
    check_depth(json)?;
    Ok(serde_json_core::from_slice(json).or(Err(Malformed))?.0)
}

/// For types that own their strings, which must be short.
pub fn parse_owned<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Malformed> {
    check_depth(json)?;
    Ok(serde_json_core::from_slice_escaped(json, &mut [0; 128]).or(Err(Malformed))?.0)
}

pub type Id = String<64>;

/// An id is sent back as it came, so it must need no escapes.
pub fn id(text: EscapedStr) -> Result<Id, Malformed> {
    let plain = text.0.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    text.0.try_into().ok().filter(|_| plain).ok_or(Malformed)
}

/// Fails if `text` does not fit, leaving as much as did.
pub fn append<const N: usize>(to: &mut String<N>, text: EscapedStr) -> Result<(), Malformed> {
    text.fragments().try_for_each(|fragment| {
        match fragment.or(Err(Malformed))? {
            EscapedStringFragment::NotEscaped(run) => run.chars().try_for_each(|it| to.push(it)),
            EscapedStringFragment::Escaped(character) => to.push(character),
        }
        .or(Err(Malformed))
    })
}

/// The parser skips any junk in a value that it ignores, quotes included. Punctuation in such a
/// place is refused here, so that both agree on where strings are.
fn check_depth(json: &[u8]) -> Result<(), Malformed> {
    let (mut depth, mut previous) = (0_usize, b',');
    let mut bytes = json.iter().copied();
    while let Some(byte) = bytes.find(|it| !b" \t\r\n".contains(it)) {
        match (byte, b"{[,:".contains(&previous)) {
            (b'"', true) => {
                while let Some(next) = bytes.next().filter(|it| *it != b'"') {
                    if next == b'\\' {
                        bytes.next();
                    }
                }
            }
            (b'{' | b'[', true) if depth < MAX_DEPTH => depth += 1,
            (b'}' | b']', _) => depth = depth.checked_sub(1).ok_or(Malformed)?,
            (b':', _) if previous == b'"' => {}
            (b'"' | b'{' | b'[' | b':', _) => return Err(Malformed),
            _ => {}
        }
        previous = byte;
    }
    Ok(())
}
