//! aye's own firmware, in its simulator, against the real daemon.

mod cards;
mod encryption;
mod pairing;

use std::time::Duration;

use aye_robot_protocol::usb::Settings;
use aye_simulator::{Model, SimulatedBoard, Simulator};
use aye_testkit::{Sandbox, wait_for, wait_until};

const CANCEL: [i32; 2] = [70, 215];
const CONFIRM: [i32; 2] = [250, 215];
/// A little more than the firmware wants between a change and a press.
const READING: Duration = Duration::from_millis(650);

pub struct Robot {
    pub simulator: Simulator,
    port: String,
}

impl Robot {
    pub fn plugged_in() -> Robot {
        Robot::on(SimulatedBoard::new(Model::Stackchan))
    }

    fn on(board: SimulatedBoard) -> Robot {
        let simulator = Simulator::start(board);
        Robot { port: simulator.plug_in().unwrap(), simulator }
    }

    /// Returns its id.
    pub fn pair(&self, sandbox: &Sandbox) -> String {
        sandbox.aye_json(&["pair", "robot", "--usb", &self.port])["id"].as_str().unwrap().to_owned()
    }

    fn settings(&self) -> Settings<String> {
        serde_json::from_slice(&self.simulator.machine().board.flash).unwrap()
    }

    /// Its request id and its text.
    pub fn dialog(&self) -> Option<(String, String)> {
        self.simulator.machine().firmware.dialog().map(|(id, text)| (id.into(), text.into()))
    }

    pub fn shows(&self, id: &str) -> bool {
        self.dialog().is_some_and(|(shown, _)| shown == id)
    }

    #[track_caller]
    pub fn next_dialog(&self, after: &str) -> (String, String) {
        wait_for("a dialog on the robot", || self.dialog().filter(|(id, _)| id != after))
    }

    /// Taps until the dialog is gone, which pages through a long one.
    #[track_caller]
    pub fn answer(&self, id: &str, allow: bool) {
        wait_until("the dialog to take an answer", || {
            std::thread::sleep(READING);
            if self.shows(id) {
                self.simulator.tap(if allow { CONFIRM } else { CANCEL });
            }
            !self.shows(id)
        });
    }
}
