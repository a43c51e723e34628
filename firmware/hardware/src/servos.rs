//! The head's two Feetech SCS servos, on one serial bus.

use embedded_hal::delay::DelayNs;
use embedded_io::{Read, ReadReady, Write};

use crate::Fault;

pub const BAUD: u32 = 1_000_000;

const READ: u8 = 0x02;
const WRITE: u8 = 0x03;
const GOAL: u8 = 0x2A;
const POSITION: u8 = 0x38;

struct Axis {
    id: u8,
    /// In steps of 0.3125°.
    zero: i32,
    /// In tenths of a degree. Zeros vary by unit and we use the nominal ones, so the head stays
    /// well clear of its stops, at ±128° and at 0° and 90°.
    travel: (i32, i32),
}

const AXES: [Axis; 2] =
    [Axis { id: 1, zero: 460, travel: (-600, 600) }, Axis { id: 2, zero: 620, travel: (100, 700) }];

pub struct Servos<U, D> {
    uart: U,
    delay: D,
}

impl<U: Read + ReadReady + Write, D: DelayNs> Servos<U, D> {
    pub fn new(uart: U, delay: D) -> Self {
        Servos { uart, delay }
    }

    /// Takes yaw and pitch in tenths of a degree, and how long the move should last.
    pub fn turn(&mut self, angles: [i32; 2], milliseconds: u16) -> Result<(), Fault> {
        let mut outcome = Ok(());
        for (axis, angle) in AXES.iter().zip(angles) {
            let goal = axis.zero + angle.clamp(axis.travel.0, axis.travel.1) * 8 / 25;
            let ([goal_high, goal_low], [time_high, time_low]) =
                ((goal as u16).to_be_bytes(), milliseconds.to_be_bytes());
            let request = [WRITE, GOAL, goal_high, goal_low, time_high, time_low, 0, 0];
            outcome = outcome.and(self.exchange::<0>(axis.id, &request).map(drop));
        }
        outcome
    }

    pub fn angles(&mut self) -> Result<[i32; 2], Fault> {
        let mut angles = [0; 2];
        for (axis, angle) in AXES.iter().zip(&mut angles) {
            let position = u16::from_be_bytes(self.exchange(axis.id, &[READ, POSITION, 2])?);
            *angle = (i32::from(position) - axis.zero) * 25 / 8;
        }
        Ok(angles)
    }

    /// The bus is half duplex, so each reply is awaited before the next request.
    fn exchange<const N: usize>(&mut self, id: u8, request: &[u8]) -> Result<[u8; N], Fault> {
        for _ in 0..128 {
            if self.uart.read_ready().or(Err(Fault))? {
                self.uart.read(&mut [0]).or(Err(Fault))?;
            }
        }
        let head = [id, request.len() as u8 + 1];
        for part in [&[0xFF, 0xFF], &head[..], request, &[checksum(&head, request)]] {
            self.uart.write_all(part).or(Err(Fault))?;
        }
        self.uart.flush().or(Err(Fault))?;

        let [0xFF, 0xFF, from, length, alarms] = self.receive()? else { return Err(Fault) };
        let (values, [sum]) = (self.receive::<N>()?, self.receive()?);
        let sound = from == id && sum == checksum(&[from, length, alarms], &values);
        if sound && alarms == 0 { Ok(values) } else { Err(Fault) }
    }

    fn receive<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (mut bytes, mut filled) = ([0; N], 0);
        for _ in 0..50 {
            if filled == N {
                return Ok(bytes);
            } else if self.uart.read_ready().or(Err(Fault))? {
                filled += self.uart.read(&mut bytes[filled..]).or(Err(Fault))?;
            } else {
                self.delay.delay_us(100);
            }
        }
        Err(Fault)
    }
}

fn checksum(head: &[u8], rest: &[u8]) -> u8 {
    !head.iter().chain(rest).fold(0, |sum: u8, byte| sum.wrapping_add(*byte))
}
