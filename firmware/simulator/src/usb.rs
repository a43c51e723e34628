use std::io::{Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serialport::{SerialPort, TTYPort};

use crate::Simulator;

impl Simulator {
    /// Gives the firmware's serial port a pseudo-terminal, and returns that one's path.
    pub fn plug_in(&self) -> serialport::Result<String> {
        let (mut port, other_end) = TTYPort::pair()?;
        port.set_timeout(Duration::ZERO)?;
        let alive = Arc::downgrade(&self.0);
        thread::spawn(move || {
            while let Some(simulator) = alive.upgrade().map(Simulator) {
                // Both fail while nobody has the other end open.
                let mut bytes = [0; 256];
                let count = port.read(&mut bytes).unwrap_or(0);
                let output = {
                    let board = &mut simulator.machine().board;
                    board.serial_in.extend(&bytes[..count]);
                    std::mem::take(&mut board.serial_out)
                };
                let _ = port.write_all(output.as_bytes());
                thread::sleep(Duration::from_millis(10));
            }
        });
        Ok(other_end.name().unwrap_or_default())
    }
}
