//! The firmware's loop, on a thread and in real time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use aye_firmware_services::Firmware;
use serde::Deserialize;

use crate::SimulatedBoard;
use crate::network::HostNetwork;

/// Long enough for a button to count.
const STEPS_PER_PRESS: usize = 5;

/// It stops when the last clone is dropped.
#[derive(Clone)]
pub struct Simulator(pub(crate) Arc<Mutex<Machine>>);

pub struct Machine {
    pub firmware: Box<Firmware>,
    pub board: SimulatedBoard,
    pub network: HostNetwork,
    /// One for each step, so that the firmware misses no click however quick.
    hands: VecDeque<Hand>,
}

/// What a person is touching.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Hand {
    touch: Option<[i32; 2]>,
    buttons: [bool; 2],
}

impl Simulator {
    pub fn start(mut board: SimulatedBoard) -> Simulator {
        let (mut firmware, mut network) = (Box::new(Firmware::new()), HostNetwork::default());
        firmware.start(&mut board, &mut network);
        let machine =
            Arc::new(Mutex::new(Machine { firmware, board, network, hands: VecDeque::new() }));
        let (alive, start) = (Arc::downgrade(&machine), Instant::now());
        thread::spawn(move || {
            while let Some(machine) = alive.upgrade() {
                Simulator(machine).machine().step(start.elapsed());
                thread::sleep(Duration::from_millis(10));
            }
        });
        Simulator(machine)
    }

    /// The firmware stands still while this is held.
    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().expect("the firmware panicked")
    }

    /// Returns when the firmware has seen the whole tap.
    pub fn tap(&self, place: [i32; 2]) {
        self.hold(Hand { touch: Some(place), ..Hand::default() });
        self.hold(Hand::default());
        while !self.machine().hands.is_empty() {
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub(crate) fn hold(&self, hand: Hand) {
        let mut machine = self.machine();
        let steps = if hand.touch.is_some() { 1 } else { STEPS_PER_PRESS };
        machine.hands.extend(std::iter::repeat_n(hand, steps));
    }
}

impl Machine {
    fn step(&mut self, uptime: Duration) {
        if let Some(Hand { touch, buttons }) = self.hands.pop_front() {
            (self.board.touch, self.board.buttons) = (Ok(touch.map(|place| (place, 1))), buttons);
        }
        self.firmware.step(uptime.as_millis() as u64, &mut self.board, &mut self.network);
    }
}
