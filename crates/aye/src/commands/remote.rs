use std::ffi::OsString;
use std::io::Write;

use aye_daemon::Client;
use aye_os::Home;
use aye_remote::{News, Ssh};

use crate::installs::files_with_hooks;
use crate::output::{BOLD, DIM, WARNING, say};

pub const HELP: &str = "\
The host needs aye, and `aye install` run once. This keeps running, and reconnects by itself.

Examples:
  aye remote devbox
  aye remote me@build.example.org --name build -- -p 2222 -J gateway";

#[derive(clap::Args)]
pub struct Options {
    /// [USER@]HOST, or a name from ~/.ssh/config
    #[arg(required_unless_present = "serve")]
    host: Option<String>,
    /// What cards call it [default: HOST]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Where aye is on the host, if it is not found
    #[arg(long, value_name = "PATH")]
    aye: Option<String>,
    /// Be the host's end, on the standard streams
    #[arg(long, hide = true, exclusive = true)]
    serve: bool,
    /// More options for ssh
    #[arg(last = true, value_name = "SSH_OPTION")]
    ssh: Vec<OsString>,
}

pub fn run(home: &Home, options: Options) -> anyhow::Result<()> {
    let Some(host) = &options.host else {
        if files_with_hooks(home)?.is_empty() {
            eprintln!("warning: the host has no hooks of aye's yet; run `aye install` there");
        }
        return aye_remote::serve(home);
    };
    let ssh = Ssh::new(host, options.aye.as_deref(), &options.ssh)?;
    Client::started(home)?;
    aye_remote::keep_connected(home, &ssh, options.name.as_ref().unwrap_or(host), tell)
}

/// The tunnel outlives a closed terminal, if it was started to.
fn tell(news: News) {
    let _ = match news {
        News::Connected => say!(
            "{BOLD}Connected.{BOLD:#} The host's prompts come to your devices until you press Ctrl-C."
        ),
        News::Lost(pause) => say!(
            "{WARNING}No connection.{WARNING:#} Prompts stay in their terminals; trying again in {} s.",
            pause.as_secs()
        ),
        News::Said(line) => writeln!(anstream::stderr(), "{DIM}ssh:{DIM:#} {line}"),
    };
}
