use std::cell::Cell;
use std::rc::Rc;

use aye_testkit::robot::{Build, Connection, Paired, Robot, YES};
use aye_testkit::{Sandbox, wait_until};
use serde_json::json;

use super::{Family, Link, Shown, suite};

suite!(stock, Simulated<false>);
suite!(dialog, Simulated<true>);

pub struct Simulated<const DIALOG: bool>(Rc<Desk>);

struct Desk {
    paired: Paired,
    /// The number of the last showing that was read.
    seen: Cell<u64>,
}

pub struct Connected {
    desk: Rc<Desk>,
    /// The dialog's request id, or else the showing's number.
    current: String,
    _connection: Connection,
}

impl<const DIALOG: bool> Family for Simulated<DIALOG> {
    type Link = Connected;

    fn pair(sandbox: &Sandbox) -> Self {
        let mut paired = Robot::paired(sandbox, if DIALOG { Build::Dialog } else { Build::Stock });
        paired.connection = None;
        Simulated(Rc::new(Desk { paired, seen: Cell::new(0) }))
    }

    fn connect(&self, _: &Sandbox) -> Connected {
        let Paired { robot, address, .. } = &self.0.paired;
        Connected {
            desk: self.0.clone(),
            current: String::new(),
            _connection: robot.connect(address),
        }
    }
}

impl Link for Connected {
    fn device(&self) -> String {
        self.desk.paired.id.clone()
    }

    fn shown(&mut self) -> Shown {
        let robot = &self.desk.paired.robot;
        let (showing, text) = robot.read(self.desk.seen.get());
        self.desk.seen.set(showing);
        let request = robot.state().firmware.dialog.as_ref().map(|it| it.request_id.clone());
        self.current = request.unwrap_or(format!("showing {showing}."));
        Shown { id: self.current.clone(), text }
    }

    fn answer(&mut self, id: Option<&str>, allow: bool) {
        let robot = &self.desk.paired.robot;
        let mut state = robot.state();
        if id == Some(&self.current) && state.firmware.is_asking() {
            let showing = state.firmware.showing;
            drop(state);
            return robot.answer_showing(showing, allow);
        }
        if id == Some(&self.current) {
            return state.respond(allow);
        }
        state.emit(json!({"kind": "userResponse", "requestId": id, "response": "confirmed"}));
        // A touch has no id. What stands for a stale one is a touch that was held up in the queue.
        let latest = std::mem::take(&mut state.seq);
        [YES, YES].into_iter().for_each(|x| state.tap(x));
        state.seq = latest;
    }

    fn cleared(&mut self, id: &str) {
        let (robot, seen) = (&self.desk.paired.robot, self.desk.seen.get());
        robot.wait_until("it to clear", |it| !it.is_asking() || it.showing > seen);
        // Nothing can close the fork's dialog but the person, whose late yes must count for nothing.
        let mut state = robot.state();
        if state.firmware.dialog.as_ref().is_some_and(|dialog| dialog.request_id == id) {
            state.respond(true);
        }
    }

    fn cut_off(&mut self) {
        let robot = &self.desk.paired.robot;
        wait_until("the daemon to hang up", || !robot.is_connected());
        assert!(!robot.state().firmware.is_asking());
    }
}
