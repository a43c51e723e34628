use std::collections::VecDeque;

use aye_firmware_services::{Battery, Board, Motion, Page, Part, Pose, Trouble};
use aye_robot_protocol::{Color, usb};
use embedded_graphics::prelude::Point;

use crate::Picture;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Model {
    /// A touch screen, a head that moves, lights and a battery.
    #[default]
    Stackchan,
    /// A screen and two buttons.
    Buttons,
}

/// Where the first finger is, and how many there are.
pub type Touch = Option<([i32; 2], u8)>;

pub struct SimulatedBoard {
    pub name: &'static str,
    pub model: Model,
    pub mac: [u8; 6],
    pub picture: Picture,
    pub display_works: bool,
    pub touch: Part<Touch>,
    pub buttons: [bool; 2],
    /// The head is there at once.
    pub head: Pose,
    pub lights: [Color; 2],
    pub flash: Page,
    pub flash_works: bool,
    pub serial_in: VecDeque<u8>,
    pub serial_out: String,
}

impl SimulatedBoard {
    pub fn new(model: Model) -> SimulatedBoard {
        let [a, b, c, d, ..] = random();
        SimulatedBoard {
            name: usb::SIMULATOR,
            model,
            mac: [2, 0, a, b, c, d],
            picture: Picture::default(),
            display_works: true,
            touch: Ok(None),
            buttons: [false; 2],
            head: Pose::default(),
            lights: Default::default(),
            flash: [0xFF; _],
            flash_works: true,
            serial_in: VecDeque::new(),
            serial_out: String::new(),
        }
    }

    /// What outlasts a power cut: its address, which its key is tied to, and its flash.
    pub fn memory(&self) -> Vec<u8> {
        [&self.mac[..], &self.flash].concat()
    }

    pub fn with_memory(model: Model, memory: &[u8]) -> Option<SimulatedBoard> {
        let (mac, flash) = memory.split_first_chunk()?;
        Some(SimulatedBoard { mac: *mac, flash: flash.try_into().ok()?, ..Self::new(model) })
    }

    fn only_on(&self, model: Model) -> Part<()> {
        if self.model == model { Ok(()) } else { Err(Trouble::Absent) }
    }
}

fn random() -> [u8; 32] {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    bytes
}

impl Board for SimulatedBoard {
    type Display = Picture;

    fn name(&self) -> &'static str {
        self.name
    }

    fn mac(&self) -> [u8; 6] {
        self.mac
    }

    fn random(&mut self) -> [u8; 32] {
        random()
    }

    fn display(&mut self) -> Part<&mut Picture> {
        self.display_works.then_some(&mut self.picture).ok_or(Trouble::Failed)
    }

    fn load(&mut self, page: &mut Page) -> Part<()> {
        *page = self.flash;
        Ok(())
    }

    fn save(&mut self, page: &Page) -> Part<()> {
        self.flash_works.then(|| self.flash = *page).ok_or(Trouble::Failed)
    }

    fn read_serial(&mut self) -> Option<u8> {
        self.serial_in.pop_front()
    }

    fn write_serial(&mut self, text: &str) {
        self.serial_out.push_str(text);
    }

    fn touch(&mut self) -> Part<Option<(Point, u8)>> {
        self.only_on(Model::Stackchan)?;
        Ok(self.touch?.map(|(place, fingers)| (place.into(), fingers)))
    }

    fn buttons(&mut self) -> Part<[bool; 2]> {
        self.only_on(Model::Buttons).map(|()| self.buttons)
    }

    fn battery(&mut self) -> Part<Battery> {
        self.only_on(Model::Stackchan).map(|()| Battery { percent: 88, charging: true })
    }

    fn motion(&mut self) -> Part<Motion> {
        let at_rest = Motion { acceleration: [0.0, 0.0, 9.8], rotation: [0.0; 3] };
        self.only_on(Model::Stackchan).map(|()| at_rest)
    }

    fn head(&mut self) -> Part<Pose> {
        self.only_on(Model::Stackchan).map(|()| self.head)
    }

    fn turn_head(&mut self, to: Pose, _: u16) -> Part<()> {
        self.only_on(Model::Stackchan).map(|()| self.head = to)
    }

    fn light(&mut self, colors: [Color; 2]) -> Part<()> {
        self.only_on(Model::Stackchan).map(|()| self.lights = colors)
    }
}
