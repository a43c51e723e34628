//! The PY32 in the StackChan's body, which switches the servos' power and drives twelve LEDs.

use embedded_hal::delay::DelayNs;
use embedded_hal::i2c::I2c;

use crate::Fault;
use crate::registers::Chip;

const PY32: Chip = Chip(0x6F);
const VERSION: u8 = 0x02;
// Each of these has a bit for pins 0 to 7, and the next register has the rest.
const OUTPUT_MODE: u8 = 0x03;
const LEVEL: u8 = 0x05;
const PULL_UP: u8 = 0x09;
const PULL_DOWN: u8 = 0x0B;
const OPEN_DRAIN: u8 = 0x13;
const LED_CONTROL: u8 = 0x24;
const LED_REFRESH: u8 = 0x40;
const LED_COLORS: u8 = 0x30;

const SERVO_POWER_PIN: u8 = 0;
const LED_PIN: u8 = 13;
const LEDS: usize = 12;

pub fn start(bus: &mut impl I2c, delay: &mut impl DelayNs) -> Result<(), Fault> {
    // It boots more slowly than the ESP32.
    let awake = (0..6).any(|_| {
        delay.delay_ms(200);
        matches!(PY32.read(bus, VERSION), Ok([1..=254]))
    });
    if !awake {
        return Err(Fault);
    }
    for pin in [SERVO_POWER_PIN, LED_PIN] {
        set_pin(bus, OUTPUT_MODE, pin, true)?;
        set_pin(bus, PULL_DOWN, pin, false)?;
        set_pin(bus, PULL_UP, pin, true)?;
    }
    set_pin(bus, OPEN_DRAIN, LED_PIN, false)?;
    set_pin(bus, LEVEL, SERVO_POWER_PIN, true)?;
    PY32.write(bus, &[[LED_CONTROL, LEDS as u8]])?;
    delay.delay_ms(200);
    Ok(())
}

/// Takes red, green and blue for the left strip and the right one.
pub fn light(bus: &mut impl I2c, strips: [[u8; 3]; 2]) -> Result<(), Fault> {
    let mut write = [LED_COLORS; 1 + 2 * LEDS];
    for (index, led) in write[1..].chunks_exact_mut(2).enumerate() {
        let [red, green, blue] = strips[index / (LEDS / 2)].map(u16::from);
        led.copy_from_slice(&(red >> 3 << 11 | green >> 2 << 5 | blue >> 3).to_le_bytes());
    }
    bus.write(PY32.0, &write).or(Err(Fault))?;
    PY32.write(bus, &[[LED_CONTROL, LED_REFRESH | LEDS as u8]])
}

fn set_pin(bus: &mut impl I2c, register: u8, pin: u8, on: bool) -> Result<(), Fault> {
    PY32.update(bus, register + pin / 8, 1 << (pin % 8), if on { 0xFF } else { 0 })
}
