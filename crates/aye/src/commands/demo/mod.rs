//! A scripted session, played through the real hook and daemon in a scratch home.

mod script;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use aye_daemon::Client;
use aye_os::Home;
use serde_json::Value;

#[derive(clap::Args)]
pub struct Options {}

/// Ends the demo's daemon, however the demo ends.
struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn run(_options: &Options) -> anyhow::Result<()> {
    ensure!(std::io::stdout().is_terminal(), "the demo needs a terminal");
    let scratch = tempfile::Builder::new().prefix("aye-demo-").tempdir()?;
    let home = Home::at(scratch.path());
    std::fs::write(home.config_file(), "autostart = false\n")?;
    let _daemon = Daemon(program("aye", scratch.path())?.args(["daemon", "--background"]).spawn()?);
    let client = Client::new(&home);
    let deadline = Instant::now() + Duration::from_secs(10);
    aye_hook::retry_until(deadline, Duration::from_millis(10), || client.status().ok())
        .context("the demo's daemon did not start")?;
    let folder = scratch.path().to_owned();
    std::thread::spawn(move || script::play(&folder, |event| hook(&folder, event)));
    crate::watch::run(&home)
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
