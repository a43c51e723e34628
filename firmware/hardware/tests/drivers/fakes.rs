//! Buses with pretend chips on them. All share one log, so that order and pauses can be checked.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::rc::Rc;

use embedded_hal::{delay, digital, i2c, spi};

#[derive(Clone, Default)]
pub struct Fake(pub Rc<RefCell<State>>);

#[derive(Default)]
pub struct State {
    log: Vec<String>,
    /// Registers, by I2C address.
    chips: HashMap<u8, [u8; 256]>,
    /// How many I2C transfers go unanswered first.
    pub deaf_for: usize,
    data_pin: bool,
    sent: Vec<u8>,
    pub unread: VecDeque<u8>,
    /// What the serial bus answers to each request.
    pub replies: VecDeque<Vec<u8>>,
}

impl Fake {
    pub fn chip(self, address: u8, first: usize, values: &[u8]) -> Fake {
        let mut state = self.0.borrow_mut();
        let registers = state.chips.entry(address).or_insert([0; 256]);
        registers[first..first + values.len()].copy_from_slice(values);
        drop(state);
        self
    }

    pub fn take_log(&self) -> String {
        std::mem::take(&mut self.0.borrow_mut().log).join(" ")
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}

impl delay::DelayNs for Fake {
    fn delay_ns(&mut self, _: u32) {}

    fn delay_ms(&mut self, milliseconds: u32) {
        self.0.borrow_mut().log.push(format!("{milliseconds}ms"));
    }
}

impl i2c::ErrorType for Fake {
    type Error = i2c::ErrorKind;
}

impl i2c::I2c for Fake {
    fn transaction(&mut self, to: u8, steps: &mut [i2c::Operation]) -> Result<(), i2c::ErrorKind> {
        let state = &mut *self.0.borrow_mut();
        let deaf = state.deaf_for > 0;
        state.deaf_for -= usize::from(deaf);
        let registers = state.chips.get_mut(&to).filter(|_| !deaf).ok_or(i2c::ErrorKind::Other)?;
        match steps {
            [i2c::Operation::Write([first]), i2c::Operation::Read(values)] => {
                values.copy_from_slice(&registers[usize::from(*first)..][..values.len()]);
            }
            [i2c::Operation::Write([first, values @ ..])] => {
                registers[usize::from(*first)..][..values.len()].copy_from_slice(values);
                state.log.push(format!("{to:02X}:{first:02X}={}", hex(values)));
            }
            _ => panic!("no chip here takes {steps:?}"),
        }
        Ok(())
    }
}

impl digital::ErrorType for Fake {
    type Error = Infallible;
}

/// The LCD's pin that tells data from commands.
impl digital::OutputPin for Fake {
    fn set_low(&mut self) -> Result<(), Infallible> {
        self.0.borrow_mut().data_pin = false;
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        self.0.borrow_mut().data_pin = true;
        Ok(())
    }
}

impl spi::ErrorType for Fake {
    type Error = Infallible;
}

impl spi::SpiDevice for Fake {
    fn transaction(&mut self, steps: &mut [spi::Operation<u8>]) -> Result<(), Infallible> {
        let [spi::Operation::Write(bytes)] = steps else { panic!("the LCD cannot be read") };
        let state = &mut *self.0.borrow_mut();
        match state.log.last_mut().filter(|_| state.data_pin) {
            Some(command) => command.push_str(&hex(bytes)),
            None => state.log.push(format!("{}=", hex(bytes))),
        }
        Ok(())
    }
}

impl embedded_io::ErrorType for Fake {
    type Error = Infallible;
}

impl embedded_io::Write for Fake {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        self.0.borrow_mut().sent.extend(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        let state = &mut *self.0.borrow_mut();
        state.log.push(hex(&std::mem::take(&mut state.sent)));
        state.unread.extend(state.replies.pop_front().unwrap_or_default());
        Ok(())
    }
}

impl embedded_io::ReadReady for Fake {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        Ok(!self.0.borrow().unread.is_empty())
    }
}

impl embedded_io::Read for Fake {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        buffer[0] = self.0.borrow_mut().unread.pop_front().expect("a real read would hang");
        Ok(1)
    }
}
