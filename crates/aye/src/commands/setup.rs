use aye_daemon::Client;
use aye_os::Home;

use super::install;
use crate::output::{BOLD, say};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    install: install::Install,
}

pub fn run(home: &Home, options: &Options) -> anyhow::Result<()> {
    install::install(home, &options.install)?;
    Client::started(home)?;
    say!(
        "\n{BOLD}aye is running.{BOLD:#} Use Claude Code as you always do, and answer its prompts from:"
    )?;
    say!("  another terminal   aye watch")?;
    Ok(say!("  a device you built aye pair tcp")?)
}
