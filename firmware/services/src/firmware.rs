//! One turn of the robot's loop: sense, listen to the daemon, act, draw.

use aye_robot_protocol::Color;
use aye_robot_protocol::command::Emotion;
use aye_robot_protocol::event::UserResponse;

use crate::character::{Character, DARK, REST};
use crate::commands::Services;
use crate::console::{self, Console, Request, Settings};
use crate::dialog::Dialog;
use crate::display::{Caption, Face, Screen, View};
use crate::input::{Controls, Input};
use crate::json::EscapedStr;
use crate::link::{Link, MAX_MESSAGE};
use crate::self_test::{self, SelfTest};
use crate::telemetry::Telemetry;
use crate::{Board, Closed, Network, Pose, Time};

/// So that a flood cannot keep us from the touch panel.
const MESSAGES_PER_STEP: usize = 8;

pub struct Firmware {
    settings: Option<Settings>,
    console: Console,
    controls: Controls,
    link: Link,
    message: [u8; MAX_MESSAGE],
    telemetry: Telemetry,
    dialog: Dialog,
    character: Character,
    self_test: Option<SelfTest>,
    screen: Screen,
    lit: Option<[Color; 2]>,
    posed: Option<Pose>,
}

impl Firmware {
    /// Constant, because it is too big to pass over a chip's stack.
    #[expect(clippy::new_without_default)]
    pub const fn new() -> Firmware {
        Firmware {
            settings: None,
            console: Console::new(),
            controls: Controls::new(),
            link: Link::new(),
            message: [0; MAX_MESSAGE],
            telemetry: Telemetry::new(),
            dialog: Dialog::new(),
            character: Character::new(),
            self_test: None,
            screen: Screen::new(),
            lit: None,
            posed: None,
        }
    }

    pub fn start(&mut self, board: &mut impl Board, network: &mut impl Network) {
        self.use_settings(console::load(board), network);
    }

    pub fn step(&mut self, now: Time, board: &mut impl Board, network: &mut impl Network) {
        if self.screen.is_current() {
            self.dialog.was_drawn(now);
        }
        match self.console.step(board) {
            Some(Request::Use(settings)) => self.use_settings(settings, network),
            Some(Request::SelfTest) => {
                self.self_test = Some(SelfTest::start(now, board, network, self.link.is_open()));
                self.link.start_afresh(network);
                self.lose_link();
            }
            None => {}
        }
        let input = self.controls.sample(now, board);
        if let Some(test) = &mut self.self_test {
            if !test.step(now, input, board, &mut self.character) {
                self.self_test = None;
            }
        } else if self.converse(now, input, board, network).is_err() {
            self.link.hang_up(now, network);
            self.lose_link();
        }
        self.character.expire(now);
        self.move_and_light(now, board);
        let language = self.settings.as_ref().map(|it| it.language).unwrap_or_default();
        self.screen.show(self.view(now, network), &self.dialog, language, board);
    }

    /// The dialog's request id and all its text, for the simulator's tests and its page.
    pub fn dialog(&self) -> Option<(&str, &str)> {
        self.dialog.contents()
    }

    pub fn is_linked(&self) -> bool {
        self.link.is_open()
    }

    fn use_settings(&mut self, settings: Option<Settings>, network: &mut impl Network) {
        match &settings {
            Some(settings) => network.join(&settings.ssid, &settings.password),
            None => network.join("", ""),
        }
        self.settings = settings;
        self.link.start_afresh(network);
        self.lose_link();
    }

    /// An answer belongs to the link that asked, so the dialog goes with it.
    fn lose_link(&mut self) {
        self.dialog.close();
        self.telemetry.stop();
        self.character = Character::new();
    }

    fn converse(
        &mut self,
        now: Time,
        input: Option<Input>,
        board: &mut impl Board,
        network: &mut impl Network,
    ) -> Result<(), Closed> {
        if let Some(mut sender) = self.link.sender(board) {
            if let Some(input) = input.filter(|_| self.dialog.contents().is_none()) {
                self.telemetry.touch(input, &mut sender)?;
            }
            if let Some((id, response)) = self.dialog.step(now, input) {
                sender.event(
                    "userResponse",
                    &UserResponse { request_id: EscapedStr(&id), response },
                )?;
                self.character.acknowledge(now, response);
            }
        }
        self.telemetry.step(now, board, self.link.sender(board))?;
        let Some(settings) = &self.settings else { return Ok(()) };
        for _ in 0..MESSAGES_PER_STEP {
            self.link.flush(network)?;
            let received = self.link.receive(now, settings, (board, network), &mut self.message)?;
            let Some((message, mut sender)) = received.zip(self.link.sender(board)) else { break };
            let (dialog, character) = (&mut self.dialog, &mut self.character);
            Services { dialog, character, telemetry: &mut self.telemetry }.handle(
                now,
                message,
                &mut sender,
            )?;
        }
        self.link.flush(network)
    }

    /// A part that fails is not tried again until its next change: the self-test reports it.
    fn move_and_light(&mut self, now: Time, board: &mut impl Board) {
        let lights = match self.dialog.lights() {
            Some(color) => [color; 2],
            None if self.self_test.is_some() => self_test::LIGHTS,
            None if self.link.is_open() => self.character.lights(),
            None => DARK,
        };
        if self.lit.replace(lights) != Some(lights) {
            let _ = board.light(lights);
        }
        // The screen is the face, and must look ahead and hold still to be read and touched.
        let (pose, milliseconds) = match self.dialog.contents() {
            Some(_) => (REST, 400),
            None => self.character.head(now),
        };
        if self.posed.replace(pose) != Some(pose) {
            let _ = board.turn_head(pose, milliseconds);
        }
    }

    fn view(&self, now: Time, network: &impl Network) -> View {
        if let Some(test) = &self.self_test {
            return View::TestCard(test.touched);
        }
        if let Some(look) = self.dialog.look(now) {
            return View::Dialog(look);
        }
        let (emotion, caption) = match &self.settings {
            None => (Emotion::Neutral, Caption::Unpaired),
            Some(settings) if network.address().is_none() => {
                (Emotion::Sleepy, Caption::Joining(settings.ssid.clone()))
            }
            Some(_) if !self.link.is_open() => (Emotion::Sleepy, Caption::Searching),
            Some(_) => {
                let speech = self.character.speech().cloned().unwrap_or_default();
                (self.character.emotion(), Caption::Speech(speech))
            }
        };
        let blinking = now % 4_000 >= 3_880;
        View::Face(Face { emotion, blinking, caption, battery: self.telemetry.battery })
    }
}
