//! `aye pair ble` and `aye pair serial`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use aye_buddy_link::ble::{Nearby, Radio};
use aye_buddy_link::serial;
use aye_core::Visible;
use aye_daemon::{Client, Request};
use aye_devices::buddy::link::Pin;
use aye_devices::buddy::{Buddy, Command, PATIENCE};
use aye_os::Home;

use super::Remote;
use crate::output::{self, Format, WARNING, say};

#[derive(clap::Args)]
pub struct Ble {
    /// Its address, or its name such as Claude-1A2B [default: choose from a list]
    device: Option<String>,
    /// Let this one device answer without encryption, which anyone nearby can imitate
    #[arg(long)]
    allow_unencrypted: bool,
    /// How long to scan
    #[arg(long, default_value_t = 5, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=600))]
    scan: u64,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Serial {
    /// Such as /dev/ttyUSB0 or COM3 [default: choose from a list]
    port: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// What to call the device in lists and in the log
    #[arg(long)]
    name: Option<String>,
    /// Your name, for the pet [default: the one it knows, or your login]
    #[arg(long, value_parser = Command::owner)]
    owner: Option<Command>,
    #[command(flatten)]
    format: Format,
}

pub fn ble(
    home: &Home,
    Ble { device, allow_unencrypted, scan, mut common }: Ble,
) -> anyhow::Result<()> {
    // The daemon starts first, so that it runs the installed program and not the copy in the app.
    let client = Client::started(home)?;
    aye_os::claim_bluetooth_permission(home)?;
    let radio = Radio::open()?;
    writeln!(io::stderr(), "Scanning...")?;
    let mut nearby = radio.scan(Duration::from_secs(scan), device.as_deref())?;
    nearby.retain(|buddy| device.as_ref().is_none_or(|wanted| buddy.is_called(wanted)));
    ensure!(
        !nearby.is_empty(),
        "no such buddy is in range; wake it, and disconnect it from the desktop app or cc-buddy-bridge"
    );
    let describe = |buddy: &Nearby| {
        let signal = buddy.signal.map_or("not heard".to_owned(), |dbm| format!("{dbm} dBm"));
        format!("{}  {}  {signal}", buddy.name, buddy.address)
    };
    let buddy = match &nearby[..] {
        [named] if device.is_some() => named,
        _ => choose(&nearby, describe)?,
    };
    let address = match radio.bond(buddy, &mut passkey) {
        Err(_) if allow_unencrypted => buddy.address.clone(),
        bonded => {
            bonded.context("not paired (a buddy that cannot bond needs --allow-unencrypted)")?
        }
    };
    drop(radio);
    common.name.get_or_insert_with(|| buddy.name.to_string());
    enrol(client, Pin::Ble { address, allow_unencrypted }, common)
}

pub fn serial(home: &Home, Serial { port, common }: Serial) -> anyhow::Result<()> {
    let port = match port {
        Some(port) => port,
        None => {
            let ports = serial::ports();
            ensure!(
                !ports.is_empty(),
                "no USB serial port is there; plug the buddy in with a data cable, or name its port"
            );
            let describe = |port: &serial::Port| {
                let likely = if port.likely { "  likely" } else { "" };
                format!("{}  {}{likely}", port.path, port.description)
            };
            choose(&ports, describe)?.path.clone()
        }
    };
    enrol(Client::started(home)?, serial::pin(&port)?, common)
}

fn enrol(client: Client, pin: Pin, Common { name, owner, format }: Common) -> anyhow::Result<()> {
    let buddy: Buddy = client.call_waiting(&Request::PairBuddy { pin, name }, PATIENCE)?;
    let remote = Remote { client, buddy };
    let Buddy { id, name, pin, health } = &remote.buddy;
    let login = || {
        let ownerless = health.status.as_ref().is_some_and(|status| status.owner.is_none());
        let login = std::env::var("USER").or_else(|_| std::env::var("USERNAME")).ok()?;
        Command::owner(&login).ok().filter(|_| ownerless)
    };
    if let Some(Err(error)) = owner.or_else(login).map(|owner| remote.tell(owner)) {
        writeln!(io::stderr(), "The owner was not set: {error}")?;
    }
    if format.json {
        return Ok(output::json(&remote.buddy)?);
    }
    say!("Paired {name} at {pin}. A allows, and B denies. `aye revoke {id}` undoes this.")?;
    let warning = match (&health.status, pin) {
        (None, _) => "It has not answered so far. Is it a desk buddy?",
        (Some(_), Pin::Ble { allow_unencrypted: true, .. }) => {
            "Without encryption, anyone nearby can read your prompts and approve them."
        }
        _ => return Ok(()),
    };
    Ok(say!("{WARNING}{warning}{WARNING:#}")?)
}

/// Never chooses for the user, even among one: that one may be a neighbour's.
fn choose<T>(options: &[T], describe: impl Fn(&T) -> String) -> anyhow::Result<&T> {
    for (number, option) in (1..).zip(options) {
        writeln!(io::stderr(), "  {number}. {}", Visible::line(&describe(option), 120))?;
    }
    loop {
        let number = ask("Which one? Type its number:")?.parse::<usize>().ok();
        if let Some(chosen) = number.and_then(|number| options.get(number.checked_sub(1)?)) {
            return Ok(chosen);
        }
    }
}

fn passkey() -> anyhow::Result<u32> {
    loop {
        let digits = ask("Type the six digits on the buddy's screen:")?.replace([' ', '-'], "");
        if let (6, Ok(passkey)) = (digits.len(), digits.parse()) {
            return Ok(passkey);
        }
    }
}

fn ask(question: &str) -> anyhow::Result<String> {
    write!(io::stderr(), "{question} ")?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        writeln!(io::stderr())?;
        bail!("no answer came; run this in a terminal, or name the device");
    }
    Ok(answer.trim().to_owned())
}
