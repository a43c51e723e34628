//! Whatever a robot sends is read or skipped, and a frame is only ever the end of its own message.
#![no_main]

use aye_robot::message::{Body, Message};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Body::Frame(frame) = Message::from_binary(bytes, "r").body {
        assert!(bytes.ends_with(&frame.jpeg) && frame.jpeg.starts_with(&[0xFF, 0xD8]));
    }
    if let Ok(text) = std::str::from_utf8(bytes) {
        let _ = Message::from_text(text, Some("r")).cue();
    }
});
