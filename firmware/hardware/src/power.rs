//! The CoreS3's AXP2101 power chip, and the AW9523 whose pins hold the other chips in reset.

use embedded_hal::delay::DelayNs;
use embedded_hal::i2c::I2c;

use crate::Fault;
use crate::registers::Chip;

const AXP2101: Chip = Chip(0x34);
const STATUS: u8 = 0x00;
const RAILS: u8 = 0x90;
const BACKLIGHT_RAIL: u8 = 0x80;
const BACKLIGHT_VOLTAGE: u8 = 0x99;
const BATTERY_PERCENT: u8 = 0xA4;

const AW9523: Chip = Chip(0x58);
const PORT_1: u8 = 0x03;

/// Switches the rails on and resets the LCD, with M5Stack's values in M5Stack's order. The
/// backlight stays off, and the charge current stays as it was.
pub fn power_up(bus: &mut impl I2c, delay: &mut impl DelayNs) -> Result<(), Fault> {
    AXP2101.update(bus, RAILS, 0xB4, 0xB4)?;
    AXP2101.write(bus, &[[0x97, 0x1C], [0x69, 0x35], [0x30, 0x3F], [RAILS, 0xBF]])?;
    AXP2101.write(bus, &[[0x94, 0x1C], [0x95, 0x1C], [0x27, 0x00]])?;
    AXP2101.update(bus, RAILS, BACKLIGHT_RAIL, 0)?;

    AW9523.write(bus, &[[0x02, 0x07], [PORT_1, 0x8F], [0x04, 0x18], [0x05, 0x0C]])?;
    AW9523.write(bus, &[[0x11, 0x10], [0x12, 0xFF], [0x13, 0xFF]])?;
    delay.delay_ms(50);

    AW9523.write(bus, &[[PORT_1, 0x81]])?;
    delay.delay_ms(20);
    AW9523.write(bus, &[[PORT_1, 0x83]])?;
    // M5Stack waits 10 ms, but the panel's data sheet allows it 120.
    delay.delay_ms(120);
    Ok(())
}

pub fn light_screen(bus: &mut impl I2c, percent: u8) -> Result<(), Fault> {
    let (dimmest, steps) = (0x14, 8);
    let step = u16::from(percent.min(100)) * steps / 100;
    AXP2101.write(bus, &[[BACKLIGHT_VOLTAGE, dimmest + step as u8]])?;
    AXP2101.update(bus, RAILS, BACKLIGHT_RAIL, BACKLIGHT_RAIL)
}

/// The charge in percent and whether it is rising, if a battery is fitted.
pub fn battery(bus: &mut impl I2c) -> Result<Option<(u8, bool)>, Fault> {
    let [supplies, current] = AXP2101.read(bus, STATUS)?;
    let [percent] = AXP2101.read(bus, BATTERY_PERCENT)?;
    let (fitted, charging) = (supplies & 0x08 != 0, current & 0x60 == 0x20);
    Ok(fitted.then_some((percent.min(100), charging)))
}
