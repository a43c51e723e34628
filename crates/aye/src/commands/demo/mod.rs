//! A scripted session, played through the real hook and daemon in a scratch home.

mod script;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;
use aye_daemon::{Client, Request};
use aye_os::Home;
use aye_web::Invitation;
use serde_json::Value;

use super::pair_web::open_browser;
use crate::output::say;

#[derive(clap::Args)]
pub struct Options {
    /// Print the page's link, and open no browser
    #[arg(long)]
    no_open: bool,
}

/// Ends the demo's daemon, however the demo ends.
struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let scratch = tempfile::Builder::new().prefix("aye-demo-").tempdir()?;
    let home = Home::at(scratch.path());
    std::fs::write(home.config_file(), "autostart = false\n[web]\nport = 0\nlan_port = 0\n")?;
    let _daemon = Daemon(program("aye", scratch.path())?.args(["daemon", "--background"]).spawn()?);
    let client = Client::new(&home);
    let deadline = Instant::now() + Duration::from_secs(10);
    aye_hook::retry_until(deadline, Duration::from_millis(10), || client.status().ok())
        .context("the demo's daemon did not start")?;
    let Invitation { url, .. } = client.call(&Request::PairBrowser { phone: false, name: None })?;
    if !options.no_open {
        open_browser(&url);
    }
    let folder = scratch.path().to_owned();
    let session = std::thread::spawn(move || script::play(&folder, |event| hook(&folder, event)));
    if std::io::stdout().is_terminal() {
        return crate::watch::run(&home, Some(format!("Answer here, or on the page:\n{url}")));
    }
    say!("Answer the demo's prompts at {url}")?;
    session.join().map_err(|_| anyhow::anyhow!("the demo's script failed"))??;
    Ok(say!("That was the demo. Run `aye setup` to use aye with Claude Code.")?)
}

/// Runs the real hook on one event, and returns what it printed.
fn hook(scratch: &Path, event: &Value) -> anyhow::Result<Value> {
    let mut hook =
        program("aye-hook", scratch)?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    hook.stdin.take().context("the hook has no input")?.write_all(event.to_string().as_bytes())?;
    Ok(serde_json::from_slice(&hook.wait_with_output()?.stdout).unwrap_or_default())
}

/// One of aye's programs, with nothing of the user's own set-up.
fn program(name: &str, scratch: &Path) -> std::io::Result<Command> {
    let mut command = Command::new(aye_os::sibling_program(name)?);
    command.env_clear().env("AYE_HOME", scratch).env("HOME", scratch).env("USERPROFILE", scratch);
    command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(command)
}
