//! A stick's USB port: a pseudo-terminal behind a link in the sandbox, so that replugging can give
//! it another name.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

use super::{Repeating, Stick};
use crate::Sandbox;

const BUFFER: usize = 256;
const FRAME: Duration = Duration::from_millis(16);
/// With the screen off. The buffer overflows as if every frame took this long.
const SLOWEST_FRAME: Duration = Duration::from_millis(100);
const DEBUG_TEXT: &str = "rst:0x1 (POWERON_RESET),boot:0x13\r\n[ble] passkey 123456\r\n";

/// Dropping it unplugs the stick.
pub struct Usb {
    path: PathBuf,
    stick: Stick,
    reader: Repeating,
}

impl Usb {
    /// The stick hears nothing for `boot` after each opening of the port.
    pub fn plug(stick: &Stick, path: &Path, boot: Duration) -> Usb {
        let port = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&port).and_then(|()| unlockpt(&port)).unwrap();
        fcntl_setfl(&port, OFlags::NONBLOCK).unwrap();
        let mut raw = tcgetattr(&port).unwrap();
        raw.make_raw();
        tcsetattr(&port, OptionalActions::Now, &raw).unwrap();
        let name = ptsname(&port, Vec::new()).unwrap().into_string().unwrap();
        std::os::unix::fs::symlink(name, path).unwrap();

        let (port, board) = (Arc::new(File::from(port)), stick.clone());
        let (mut last_read, mut opened) = (Instant::now(), Instant::now());
        let reader = Repeating::start(move || {
            let (before, mut bytes) = (Instant::now(), [0; 4096]);
            let read = (&*port).read(&mut bytes);
            let frames = last_read.elapsed().div_duration_f64(SLOWEST_FRAME).ceil() as usize;
            last_read = before;
            match read {
                Ok(count) => {
                    if !board.has_host() {
                        let port = port.clone();
                        board
                            .set_host(Some(Box::new(move |bytes| drop((&*port).write_all(bytes)))));
                        board.say(DEBUG_TEXT);
                        opened = before;
                    }
                    let kept = count.min(BUFFER * frames);
                    board.firmware().harm.extend((kept < count).then(|| "an overflow".to_owned()));
                    if opened.elapsed() >= boot {
                        board.hear(&bytes[..kept]);
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => board.set_host(None),
            }
            std::thread::sleep(FRAME);
        });
        Usb { path: path.to_owned(), stick: stick.clone(), reader }
    }

    /// Plugs a stick into the sandbox's port of this name, and pairs it.
    pub fn paired(sandbox: &Sandbox, stick: &Stick, name: &str) -> Usb {
        let usb = Usb::plug(stick, &sandbox.root().join(name), Duration::ZERO);
        sandbox.aye(&["pair", "serial", usb.path(), "--name", name]);
        usb
    }

    pub fn path(&self) -> &str {
        self.path.to_str().unwrap()
    }
}

impl Drop for Usb {
    /// The link goes first, since another program may be given the terminal's number next.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        self.reader.stop();
        self.stick.set_host(None);
    }
}
