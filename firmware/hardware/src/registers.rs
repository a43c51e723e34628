use embedded_hal::i2c::I2c;

use crate::Fault;

/// An I2C chip with byte-wide registers, by its address.
#[derive(Clone, Copy)]
pub struct Chip(pub u8);

impl Chip {
    pub fn read<const N: usize>(self, bus: &mut impl I2c, first: u8) -> Result<[u8; N], Fault> {
        let mut values = [0; N];
        bus.write_read(self.0, &[first], &mut values).or(Err(Fault))?;
        Ok(values)
    }

    /// Takes pairs of a register and its value.
    pub fn write(self, bus: &mut impl I2c, writes: &[[u8; 2]]) -> Result<(), Fault> {
        writes.iter().try_for_each(|write| bus.write(self.0, write).or(Err(Fault)))
    }

    /// Gives the bits under `mask` the values that they have in `bits`.
    pub fn update(self, bus: &mut impl I2c, register: u8, mask: u8, bits: u8) -> Result<(), Fault> {
        let [old] = self.read(bus, register)?;
        self.write(bus, &[[register, old & !mask | bits & mask]])
    }
}
