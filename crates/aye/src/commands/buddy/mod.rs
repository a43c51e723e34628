//! `aye buddy`: looking after a paired desk buddy.

pub mod pair;
mod push;
mod status;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use aye_buddy_link::ble::Radio;
use aye_daemon::{Client, Request};
use aye_devices::buddy::link::Pin;
use aye_devices::buddy::{Ack, Buddy, Command, PATIENCE};
use aye_os::Home;

use crate::output::{Format, WARNING, say};

/// The stock firmware's pets, in its order.
const SPECIES: [&str; 18] = [
    "capybara", "duck", "goose", "blob", "cat", "dragon", "octopus", "owl", "penguin", "turtle",
    "snail", "ghost", "axolotl", "cactus", "robot", "rabbit", "mushroom", "chonk",
];
const UPLOADED_PACK: u8 = 255;

#[derive(clap::Args)]
pub struct Options {
    /// Which buddy, if several are paired: its id or name, from `aye devices`
    #[arg(long, global = true, value_name = "ID")]
    device: Option<String>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show each buddy's link, battery and encryption
    #[command(after_help = "Examples:\n  aye buddy status\n  aye buddy status --json")]
    Status(Format),
    /// Name the pet
    #[command(after_help = "Example:\n  aye buddy name Pip")]
    Name { name: String },
    /// Tell the pet your name
    #[command(after_help = "Example:\n  aye buddy owner Ada")]
    Owner { name: String },
    /// Choose a built-in pet by name or number, or `pack` for the uploaded one
    #[command(after_help = "Examples:\n  aye buddy species owl\n  aye buddy species pack")]
    Species {
        #[arg(value_parser = species)]
        species: u8,
    },
    /// Replace the character pack with the one in a folder
    #[command(
        after_help = "Examples:\n  aye buddy push characters/bufo\n  aye buddy push --check ."
    )]
    Push {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Only check the folder; no buddy is needed
        #[arg(long)]
        check: bool,
    },
    /// Erase all of the buddy's Bluetooth keys and this computer's, and revoke it
    #[command(after_help = "Example:\n  aye buddy unpair")]
    Unpair,
    /// The daemon's link process
    #[command(hide = true)]
    Link { pin: String },
}

/// One buddy, through the daemon.
struct Remote {
    client: Client,
    buddy: Buddy,
}

pub fn run(home: &Home, Options { device, verb }: Options) -> anyhow::Result<()> {
    let device = device.as_deref();
    let command = match verb {
        Verb::Link { pin } => return aye_buddy_link::run(home, &serde_json::from_str(&pin)?),
        Verb::Status(format) => return status::run(home, device, format),
        Verb::Push { folder, check } => return push::run(home, device, &folder, check),
        Verb::Unpair => return unpair(home, &Remote::only(home, device)?),
        Verb::Name { name } => Command::name(&name).map_err(anyhow::Error::msg)?,
        Verb::Owner { name } => Command::owner(&name).map_err(anyhow::Error::msg)?,
        Verb::Species { species } => Command::Species { idx: species },
    };
    Remote::only(home, device)?.tell(command.clone())?;
    Ok(match command {
        Command::Name { name } => say!("The pet is called {name}."),
        Command::Owner { name } => say!("The pet's owner is {name}."),
        _ => say!("The pet has changed."),
    }?)
}

fn unpair(home: &Home, remote: &Remote) -> anyhow::Result<()> {
    let Buddy { id, name, pin, .. } = &remote.buddy;
    if matches!(pin, Pin::Ble { .. }) {
        aye_os::claim_bluetooth_permission(home)?;
    }
    if let Err(error) = remote.tell(Command::Unpair) {
        bail!("{error}. `aye revoke {id}` works without the buddy, but erases no key");
    }
    remote.client.call::<bool>(&Request::Revoke(id.clone()))?;
    say!("Unpaired {name}.")?;
    if let Pin::Ble { address, .. } = pin
        && let Err(error) = Radio::open().and_then(|radio| radio.forget(address))
    {
        say!(
            "{WARNING}This computer still has its key ({error}). Choose Forget This Device, or \
            Remove, in the Bluetooth settings, or pairing again will fail.{WARNING:#}"
        )?;
    }
    Ok(())
}

impl Remote {
    /// The buddies that `wanted` names, or all of them.
    fn all(home: &Home, wanted: Option<&str>) -> anyhow::Result<Vec<Remote>> {
        let client = Client::started(home)?;
        // A daemon that has only just started is still connecting.
        let settled = || {
            let buddies = client.call::<Vec<Buddy>>(&Request::Buddies).ok()?;
            buddies.iter().all(|it| it.health.connected || it.health.failures > 0).then_some(())
        };
        let end = std::time::Instant::now() + std::time::Duration::from_secs(10);
        aye_hook::retry_until(end, std::time::Duration::from_millis(50), settled);
        let mut buddies: Vec<Buddy> = client.call(&Request::Buddies)?;
        if let Some(wanted) = wanted {
            buddies.retain(|buddy| buddy.id.as_str() == wanted || *buddy.name == *wanted);
            ensure!(!buddies.is_empty(), "no buddy is called {wanted}; see `aye buddy status`");
        }
        Ok(buddies.into_iter().map(|buddy| Remote { client: client.clone(), buddy }).collect())
    }

    fn only(home: &Home, wanted: Option<&str>) -> anyhow::Result<Remote> {
        let mut all = Remote::all(home, wanted)?;
        match all.len() {
            0 => bail!("no buddy is paired; run `aye pair ble` or `aye pair serial`"),
            1 => Ok(all.remove(0)),
            _ => bail!("there are several buddies; give --device an id from `aye buddy status`"),
        }
    }

    fn ask(&self, command: Command) -> anyhow::Result<Ack> {
        let request = Request::TellBuddy(self.buddy.id.clone(), command);
        Ok(self.client.call_waiting(&request, PATIENCE)?)
    }

    /// Fails unless the buddy says yes.
    fn tell(&self, command: Command) -> anyhow::Result<Ack> {
        let ack = self.ask(command)?;
        ensure!(ack.ok, refusal(&ack));
        Ok(ack)
    }
}

fn refusal(ack: &Ack) -> String {
    let why = ack.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    format!("the buddy refused `{}`{why}", ack.command)
}

fn species(text: &str) -> Result<u8, String> {
    let text = text.to_lowercase();
    let by_name =
        (0..).zip(SPECIES).chain([(UPLOADED_PACK, "pack")]).find(|(_, name)| *name == text);
    let number = by_name.map(|(number, _)| number).or_else(|| text.parse().ok());
    number
        .filter(|number| usize::from(*number) < SPECIES.len() || *number == UPLOADED_PACK)
        .ok_or_else(|| format!("choose 0 to 17, pack, or one of {}", SPECIES.join(", ")))
}
