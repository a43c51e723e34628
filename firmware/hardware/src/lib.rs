//! Drivers for the chips in a StackChan, and for the LCD of a plain board. They hold no policy.
//! Their tests show agreement with the vendors' published sequences; none has met real silicon.
#![no_std]
#![forbid(unsafe_code)]

pub mod body;
pub mod imu;
pub mod lcd;
pub mod power;
mod registers;
pub mod servos;
pub mod touch;

/// A chip did not answer, or answered nonsense. Nobody can act on more than that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault;
