use aye_daemon::Client;
use aye_os::Home;

use super::{install, pair_push, pair_web};
use crate::output::{self, BOLD, WARNING, say};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    install: install::Install,
    /// Print the page's link, and open no browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(home: &Home, options: &Options) -> anyhow::Result<()> {
    install::install(home, &options.install)?;
    Client::started(home)?;
    say!("\n{BOLD}aye is running.{BOLD:#} Use Claude Code as you always do.\n")?;
    // The rest is optional, so a taken port or a missing network does not undo the set-up.
    let warn = |error: anyhow::Error| say!("{WARNING}warning:{WARNING:#} {error}");
    let browser = pair_web::Browser { no_open: options.no_open, ..Default::default() };
    pair_web::web(home, browser).or_else(warn)?;
    say!("")?;
    if output::confirm("Pair a phone now?", true)? {
        pair_web::phone(home, pair_web::Browser::default()).or_else(warn)?;
    }
    if output::confirm(
        "Get notifications away from home too, through the public server ntfy.sh?",
        false,
    )? {
        pair_push::ntfy(home, pair_push::Ntfy::default()).or_else(warn)?;
    }
    Ok(say!(
        "\nMore ways to answer: `aye pair phone`, `aye pair ntfy`, `aye watch`, `aye pair --help`."
    )?)
}
