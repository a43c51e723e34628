use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use aye_core::Visible;
use aye_daemon::{Client, Request};
use aye_os::Home;
use aye_supervisor::PROJECT_FILE;

use crate::output::say;

#[derive(clap::Args)]
pub struct Options {
    /// The project's folder
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

pub fn run(home: &Home, options: &Options) -> anyhow::Result<()> {
    let folder = options.folder.canonicalize();
    let folder = folder.with_context(|| format!("cannot find {}", options.folder.display()))?;
    let request = aye_supervisor::Request::Trust { folder, trusted: !options.revoke };
    let commands: BTreeMap<String, Option<Vec<String>>> =
        Client::started(home)?.call(&Request::Supervisor(request))?;
    if options.revoke {
        return Ok(say!("The commands in that {PROJECT_FILE} are ignored now.")?);
    }
    say!("Trusted, until they are edited or you run `aye trust --revoke`:")?;
    for (name, words) in commands.iter().filter_map(|(name, it)| Some((name, it.as_ref()?))) {
        say!("  {name}: {}", Visible::from(words.join(" ")))?;
    }
    Ok(())
}
