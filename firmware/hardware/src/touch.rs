//! The FT6336 touch panel, which is polled.

use embedded_hal::i2c::I2c;

use crate::Fault;
use crate::registers::Chip;

const FT6336: Chip = Chip(0x38);
const POINTS: u8 = 0x02;

/// Where the first finger is, and how many there are.
pub fn read(bus: &mut impl I2c) -> Result<Option<([u16; 2], u8)>, Fault> {
    let [count, x_high, x_low, y_high, y_low, _] = FT6336.read(bus, POINTS)?;
    let twelve_bits = |high: u8, low| u16::from_be_bytes([high & 0x0F, low]);
    match count & 0x0F {
        0 => Ok(None),
        count @ (1 | 2) => {
            Ok(Some(([twelve_bits(x_high, x_low), twelve_bits(y_high, y_low)], count)))
        }
        _ => Err(Fault),
    }
}
