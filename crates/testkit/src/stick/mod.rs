//! A simulated desk buddy, behind a pseudo-terminal or a fake BlueZ.

mod bluez;
mod firmware;
mod gatt;
mod repeating;
mod usb;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use self::bluez::{Advert, Bluez, Bus, PASSKEY};
pub use self::firmware::{Firmware, ShownPrompt};
use self::repeating::Repeating;
pub use self::usb::Usb;
use crate::poll;

type Sink = Box<dyn Fn(&[u8]) + Send>;

#[derive(Clone)]
pub struct Stick {
    firmware: Arc<Mutex<Firmware>>,
    /// Where its bytes go while a host is there.
    sink: Arc<Mutex<Option<Sink>>>,
}

impl Default for Stick {
    /// It holds half a line from its last host, as a real one may.
    fn default() -> Stick {
        let mut firmware = Firmware::default();
        firmware.storage = 1_900_000;
        firmware.feed(b"{\"total\":1,\"entr");
        Stick { firmware: Arc::new(Mutex::new(firmware)), sink: Arc::default() }
    }
}

impl Stick {
    pub fn firmware(&self) -> MutexGuard<'_, Firmware> {
        lock(&self.firmware)
    }

    pub fn has_host(&self) -> bool {
        lock(&self.sink).is_some()
    }

    /// Sends the host any bytes at all.
    pub fn say(&self, bytes: impl AsRef<[u8]>) {
        lock(&self.sink).iter().for_each(|sink| sink(bytes.as_ref()));
    }

    /// A is `true`, and B is `false`.
    pub fn press(&self, allow: bool) {
        let line = self.firmware().press(allow);
        self.say(line.unwrap_or_default());
    }

    #[track_caller]
    pub fn wait_for<T>(&self, what: &str, mut probe: impl FnMut(&Firmware) -> Option<T>) -> T {
        let found = poll(|| probe(&self.firmware()));
        let firmware = self.firmware();
        assert!(firmware.harm.is_empty(), "{:?}", firmware.harm);
        let last: Vec<_> = firmware.heard.iter().rev().take(8).map(ToString::to_string).collect();
        found.unwrap_or_else(|| panic!("waited in vain for {what}; the last lines were {last:#?}"))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut(&Firmware) -> bool) {
        self.wait_for(what, |firmware| condition(firmware).then_some(()));
    }

    /// Waits, as a person would, until the screen has a prompt and no longer says "wait".
    #[track_caller]
    pub fn ready_prompt(&self, wanted: impl Fn(&ShownPrompt) -> bool) -> ShownPrompt {
        let ready = |prompt: &ShownPrompt| !prompt.tool.ends_with(" wait") && wanted(prompt);
        self.wait_for("a prompt", |firmware| firmware.prompt.clone().filter(ready))
    }

    fn set_host(&self, sink: Option<Sink>) {
        *lock(&self.sink) = sink;
    }

    fn hear(&self, bytes: &[u8]) {
        let replies = self.firmware().feed(bytes);
        self.say(replies);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
