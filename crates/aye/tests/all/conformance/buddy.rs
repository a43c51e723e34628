use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::time::Duration;

use aye_testkit::stick::{Advert, Bluez, Bus, Stick, Usb};
use aye_testkit::{Sandbox, wait_until};
use serde_json::json;

use super::{Family, Link, Shown, suite};
use crate::buddy::wait_for_connected;

suite!(usb, Buddy<USB>);
suite!(ble_mtu_23, Buddy<23>, #[ignore = "needs dbus-daemon"]);
suite!(ble_mtu_185, Buddy<185>, #[ignore = "needs dbus-daemon"]);
suite!(ble_mtu_517, Buddy<517>, #[ignore = "needs dbus-daemon"]);

/// In place of an MTU.
const USB: u16 = 0;

pub struct Buddy<const MTU: u16>(Rc<Desk>);

/// Dropping it unplugs the stick, or carries it out of range.
pub struct Connected(Rc<Desk>);

struct Desk {
    stick: Stick,
    id: String,
    way: Way,
    seen: RefCell<Vec<String>>,
}

enum Way {
    Usb(PathBuf, RefCell<Option<Usb>>),
    Ble(Rc<(Bluez, Bus)>, String),
}

/// A test's sticks share its one bus.
fn radio(sandbox: &Sandbox) -> Rc<(Bluez, Bus)> {
    thread_local!(static RADIO: RefCell<Weak<(Bluez, Bus)>> = RefCell::default());
    RADIO.with_borrow(Weak::upgrade).unwrap_or_else(|| {
        let bus = Bus::start(sandbox);
        let radio = Rc::new((bus.start_bluez(), bus));
        RADIO.set(Rc::downgrade(&radio));
        radio
    })
}

impl<const MTU: u16> Family for Buddy<MTU> {
    type Link = Connected;

    fn pair(sandbox: &Sandbox) -> Self {
        let stick = Stick::default();
        let earlier = sandbox.aye_json(&["devices"]).as_array().unwrap().len();
        let way = if MTU == USB {
            let usb = Usb::paired(sandbox, &stick, &format!("port{earlier}"));
            Way::Usb(usb.path().into(), Some(usb).into())
        } else {
            let radio = radio(sandbox);
            let address = radio.0.pair(sandbox, &stick, Advert { mtu: MTU, ..Advert::STOCK });
            Way::Ble(radio, address)
        };
        let id = sandbox.aye_json(&["devices"])[earlier]["id"].as_str().unwrap().to_owned();
        Buddy(Rc::new(Desk { stick, id, way, seen: RefCell::default() }))
    }

    fn connect(&self, sandbox: &Sandbox) -> Connected {
        match &self.0.way {
            Way::Usb(path, usb) => {
                usb.borrow_mut()
                    .get_or_insert_with(|| Usb::plug(&self.0.stick, path, Duration::ZERO));
            }
            Way::Ble(radio, address) => radio.0.set_in_range(address, true),
        }
        wait_for_connected(sandbox, true);
        Connected(self.0.clone())
    }
}

impl Drop for Connected {
    fn drop(&mut self) {
        match &self.0.way {
            Way::Usb(_, usb) => drop(usb.take()),
            Way::Ble(radio, address) => radio.0.set_in_range(address, false),
        }
    }
}

impl Link for Connected {
    fn device(&self) -> String {
        self.0.id.clone()
    }

    fn shown(&mut self) -> Shown {
        let prompt = self.0.stick.ready_prompt(|it| !self.0.seen.borrow().contains(&it.id));
        self.0.seen.borrow_mut().push(prompt.id.clone());
        let firmware = self.0.stick.firmware();
        let pages = firmware.drawn.iter().filter(|page| page.id == prompt.id);
        Shown {
            text: pages.map(|it| format!("{}\n{}\n", it.tool, it.hint)).collect(),
            id: prompt.id,
        }
    }

    fn answer(&mut self, id: Option<&str>, allow: bool) {
        let stick = &self.0.stick;
        let on_screen = stick.firmware().prompt.as_ref().is_some_and(|it| Some(&*it.id) == id);
        if on_screen {
            return stick.press(allow);
        }
        let decision = if allow { "once" } else { "deny" };
        stick.say(format!("{}\n", json!({"cmd": "permission", "id": id, "decision": decision})));
    }

    fn cleared(&mut self, id: &str) {
        self.0
            .stick
            .wait_until("it to clear", |it| it.prompt.as_ref().is_none_or(|it| it.id != id));
    }

    fn cut_off(&mut self) {
        wait_until("the host to hang up", || !self.0.stick.has_host());
        assert_eq!(self.0.stick.firmware().prompt, None);
    }
}
