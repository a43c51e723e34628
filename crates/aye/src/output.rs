//! Printing for people and for scripts. Colour is dropped for pipes and under `NO_COLOR`.

use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use aye_core::{Time, Verdict};
use comfy_table::{ContentArrangement, Table, presets};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const WARNING: Style = AnsiColor::Yellow.on_default();

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// Like `println!`, but a closed pipe is an error to return, not a panic.
macro_rules! say {
    ($($arguments:tt)*) => {
        std::io::Write::write_fmt(&mut anstream::stdout(), format_args!("{}\n", format_args!($($arguments)*)))
    };
}
pub(crate) use say;

pub fn json(value: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(value)?)
}

pub fn table<const N: usize>(header: [&str; N]) -> Table {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header);
    table
}

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Allow => AnsiColor::Green.on_default(),
        Verdict::Ask => WARNING,
        Verdict::Deny => AnsiColor::Red.on_default(),
        Verdict::None => DIM,
    }
}

pub fn local(time: Time) -> ZonedDateTime {
    time.timestamp().to_zoned_datetime(TimeZone::system())
}

/// "1 session", "2 sessions".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Black on white whatever the terminal's theme, since some cameras cannot read a negative.
pub fn qr_code(text: &str) -> io::Result<()> {
    let paper = AnsiColor::Black.on(AnsiColor::BrightWhite);
    let blocks = aye_devices::qr::Qr::new(text).map(|code| code.blocks()).unwrap_or_default();
    blocks.lines().try_for_each(|row| say!("  {paper}{row}{paper:#}"))
}

/// With nobody at the keyboard, the answer is no.
pub fn confirm(question: &str, default: bool) -> io::Result<bool> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Ok(false);
    }
    agrees(question, default)
}

/// Like [`confirm`], but a pipe may answer too.
pub fn agrees(question: &str, default: bool) -> io::Result<bool> {
    write!(
        anstream::stdout(),
        "{BOLD}{question}{BOLD:#} {} ",
        if default { "[Y/n]" } else { "[y/N]" }
    )?;
    io::stdout().flush()?;
    let mut reply = String::new();
    let answered = io::stdin().read_line(&mut reply)? > 0;
    if !answered {
        say!("")?;
    }
    let reply = reply.trim().to_lowercase();
    Ok(answered && (matches!(&*reply, "y" | "yes") || (default && reply.is_empty())))
}

/// On standard error, so that it does not spoil a listing.
pub fn warn(text: &str) -> io::Result<()> {
    let text = aye_core::Visible::line(text, 600);
    writeln!(anstream::stderr(), "{WARNING}warning:{WARNING:#} {text}")
}
