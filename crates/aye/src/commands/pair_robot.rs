use std::path::PathBuf;

use anyhow::bail;
use aye_daemon::{Client, Request};
use aye_os::Home;
use aye_robot::{FACTORY_TOKEN, PAIR_WITHIN, Pairing, Variables};

use super::pair_usb;
use crate::output::{self, BOLD, Format, WARNING, say};

pub const HELP: &str = "Examples:
  aye pair robot --factory-token
  STACKCHAN_PAIRING_TOKEN=… aye pair robot --name desk
  aye pair robot --env-file ~/stackchan-local/.env
  aye pair robot --usb /dev/ttyACM0";

const CLEAR_TEXT: &str = "Stock firmware does not encrypt. Anyone who can listen in on this network can \
    read your prompts, and anyone who can take the robot's address can approve them. Use it only on a \
    network that you trust.";

#[derive(clap::Args)]
pub struct Options {
    /// What to call the robot in lists and in the log
    #[arg(long)]
    name: Option<String>,
    /// Accept the publicly known token that stock firmware comes with [default: STACKCHAN_PAIRING_TOKEN]
    #[arg(long)]
    factory_token: bool,
    /// Take the STACKCHAN_ variables from this file too
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
    #[command(flatten)]
    own_firmware: pair_usb::Options,
    #[command(flatten)]
    format: Format,
}

pub fn run(home: &Home, options: Options) -> anyhow::Result<()> {
    let variables = variables(&options)?;
    for name in &variables.unused {
        eprintln!("{name} has no effect in aye.");
    }
    if options.own_firmware.usb.is_some() {
        return pair_usb::run(home, options.own_firmware, &variables, options.name, options.format);
    }
    let request = Request::PairRobot { variables, name: options.name };
    let (addresses, pending): (Vec<String>, _) = Client::started(home)?.begin(&request)?;
    eprintln!(
        "Listening on {}. Switch the robot on, and tap its screen when it asks you to.",
        addresses.join(" and ")
    );
    let pairing: Pairing = pending.finish(PAIR_WITHIN)?;
    if options.format.json {
        return Ok(output::json(&pairing)?);
    }
    let Pairing { id, device_id, address } = pairing;
    say!("Paired {BOLD}{id}{BOLD:#}: the robot {device_id} at {address}.")?;
    say!("If that tap was not yours, run `aye revoke {id}`.")?;
    say!(
        "Have your router keep that address for it, and keep the daemon running with `aye install --service`:"
    )?;
    say!("the robot switches itself off after a minute alone.\n")?;
    Ok(say!("{WARNING}{CLEAR_TEXT}{WARNING:#}")?)
}

fn variables(options: &Options) -> anyhow::Result<Variables> {
    let saved =
        options.env_file.as_deref().map(super::read_named_file).transpose()?.unwrap_or_default();
    let mut variables = Variables::read(&saved).map_err(anyhow::Error::msg)?;
    if options.own_firmware.usb.is_some() {
        return Ok(variables);
    }
    let question = "Does the robot have the token that it came with, which is publicly known?";
    if options.factory_token || (variables.token.is_none() && output::confirm(question, false)?) {
        variables.token = Some(FACTORY_TOKEN.to_owned());
    }
    if variables.token.is_none() {
        bail!(
            "set STACKCHAN_PAIRING_TOKEN to the robot's token, or add --factory-token if it was never changed"
        );
    }
    Ok(variables)
}
