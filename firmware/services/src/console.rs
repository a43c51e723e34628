//! The serial port: pairing, and starting the self-test. Nothing here can touch the dialog.

use core::fmt::{self, Write};

use aye_robot_protocol::usb::{self, MAX_LINE};
use heapless::{String, Vec};

use crate::json;
use crate::link::Mac;
use crate::{Board, Page, VERSION};

pub type Settings = usb::Settings<String<64>>;

#[expect(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub enum Request {
    /// They are saved already. `None` unpairs.
    Use(Option<Settings>),
    SelfTest,
}

pub struct Console {
    line: Vec<u8, MAX_LINE>,
    overlong: bool,
}

impl Console {
    pub const fn new() -> Console {
        Console { line: Vec::new(), overlong: false }
    }

    pub fn step(&mut self, board: &mut impl Board) -> Option<Request> {
        for _ in 0..MAX_LINE {
            let byte = board.read_serial()?;
            if byte != b'\n' && byte != b'\r' {
                self.overlong |= self.line.push(byte).is_err();
                continue;
            }
            let outcome = match core::mem::take(&mut self.overlong) {
                true => Err("the line is too long"),
                false => obey(self.line.trim_ascii(), board),
            };
            self.line.clear();
            return outcome.unwrap_or_else(|reason| {
                print(board, format_args!("{}{reason}", usb::REFUSED));
                None
            });
        }
        None
    }
}

fn obey(line: &[u8], board: &mut impl Board) -> Result<Option<Request>, &'static str> {
    let line = str::from_utf8(line).or(Err("that is not text"))?;
    match line.split_once(' ').unwrap_or((line, "")) {
        ("", _) => Ok(None),
        (usb::IDENTIFY, "") => {
            let (name, mac) = (board.name(), Mac(board.mac()));
            let identity =
                format_args!(r#"{{"board":"{name}","version":"{VERSION}","mac":"{mac}"}}"#);
            print(board, format_args!("{}{identity}", usb::IDENTITY));
            Ok(None)
        }
        (usb::PROVISION, json) => {
            let settings = read(json.as_bytes()).ok_or("those settings are not valid")?;
            save(board, json)?;
            Ok(Some(Request::Use(Some(settings))))
        }
        (usb::FORGET, "") => save(board, "").map(|()| Some(Request::Use(None))),
        (usb::SELF_TEST, "") => Ok(Some(Request::SelfTest)),
        _ => Err("try identify, selftest or forget"),
    }
}

/// The page is the JSON as it came, so one that is erased or half written does not parse.
fn save(board: &mut impl Board, json: &str) -> Result<(), &'static str> {
    let (mut page, mut check): (Page, Page) = ([b' '; MAX_LINE], [0; MAX_LINE]);
    page[..json.len()].copy_from_slice(json.as_bytes());
    if board.save(&page).and_then(|()| board.load(&mut check)).is_err() || page != check {
        return Err("the flash memory could not be written");
    }
    print(board, format_args!("{}", usb::SAVED));
    Ok(())
}

pub fn load(board: &mut impl Board) -> Option<Settings> {
    let mut page = [0; MAX_LINE];
    board.load(&mut page).ok()?;
    read(&page)
}

fn read(json: &[u8]) -> Option<Settings> {
    json::parse_owned(json).ok().filter(|it: &Settings| {
        (1..=usb::MAX_SSID).contains(&it.ssid.len())
            && (it.password.is_empty() || usb::PASSWORD_BYTES.contains(&it.password.len()))
    })
}

pub fn print(board: &mut impl Board, line: fmt::Arguments) {
    let mut text = String::<160>::new();
    let _ = text.write_fmt(line);
    board.write_serial(&text);
    board.write_serial("\r\n");
}
