use std::cell::RefCell;
use std::rc::Rc;

use aye_testkit::{Sandbox, wait_until};

use super::{Family, Link, Shown, suite};
use crate::firmware::Robot;

suite!(simulator, Simulated);

pub struct Simulated(Rc<Desk>);

/// Dropping it carries the robot out of range.
pub struct Connected(Rc<Desk>);

struct Desk {
    robot: Robot,
    id: String,
    seen: RefCell<String>,
}

impl Family for Simulated {
    type Link = Connected;

    fn pair(sandbox: &Sandbox) -> Simulated {
        let robot = Robot::plugged_in();
        Simulated(Rc::new(Desk { id: robot.pair(sandbox), robot, seen: RefCell::default() }))
    }

    fn connect(&self, _: &Sandbox) -> Connected {
        self.0.robot.simulator.machine().network.out_of_range = false;
        Connected(self.0.clone())
    }
}

impl Drop for Connected {
    fn drop(&mut self) {
        self.0.robot.simulator.machine().network.out_of_range = true;
        wait_until("the dialog to close", || self.0.robot.dialog().is_none());
    }
}

impl Link for Connected {
    fn device(&self) -> String {
        self.0.id.clone()
    }

    fn shown(&mut self) -> Shown {
        let (id, text) = self.0.robot.next_dialog(&self.0.seen.borrow());
        self.0.seen.replace(id.clone());
        Shown { id, text }
    }

    fn answer(&mut self, id: Option<&str>, allow: bool) {
        let robot = &self.0.robot;
        match id {
            Some(id) if robot.shows(id) => robot.answer(id, allow),
            // No touch can name another prompt. `forged_answers` tries that with the key.
            _ => robot.simulator.tap([160, 10]),
        }
    }

    fn cleared(&mut self, id: &str) {
        wait_until("it to clear", || !self.0.robot.shows(id));
    }

    fn cut_off(&mut self) {
        let simulator = &self.0.robot.simulator;
        wait_until("the link to end", || !simulator.machine().firmware.is_linked());
        assert_eq!(self.0.robot.dialog(), None);
    }
}
