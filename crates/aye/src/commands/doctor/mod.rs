//! Finds why nothing happens, by following a prompt's path from Claude Code's settings to a device.

mod daemon;
mod devices;
mod findings;
mod settings;
mod test_prompt;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use aye_hook::Daemon;
use aye_os::Home;

use self::findings::Findings;
use super::{install, rules};
use crate::output::Format;

/// Seconds. Long enough for a push, which a user at the desk gets after 30.
const PERSONS_WAIT: u64 = 60;
const SCRIPTS_WAIT: u64 = 3;

#[derive(clap::Args)]
pub struct Options {
    /// Check the settings that hold in this folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// How long the test prompt waits for an answer [default: 60 in a terminal, else 3]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=3600))]
    wait: Option<u64>,
    /// The Claude Code program to ask for its version, if it is not on PATH
    #[arg(long, value_name = "PATH")]
    claude: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub fn run(home: &Home, options: Options) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(options.project.is_dir(), "{} is not a folder", options.project.display());
    let places = rules::at(home, &options.project)?;
    let mut findings = Findings::new(options.format);
    let claude = install::claude_version(options.claude);
    let hook = settings::check(home, &places, claude, &mut findings)?;
    let known = daemon::check_config(home, &places, &mut findings)?;
    daemon::check_service(home, &mut findings)?;

    let attended = io::stdout().is_terminal() && !options.format.json;
    let wait = options.wait.unwrap_or(if attended { PERSONS_WAIT } else { SCRIPTS_WAIT });
    let route = Daemon::from_env()?;
    let wait = match route.forwarded_socket() {
        Some(socket) => daemon::check_forwarded(socket, &mut findings)?.then_some(wait),
        None => match daemon::check(home, &mut findings)? {
            Some(running) => {
                let has_audience = devices::check(&running, &known, &mut findings)?;
                // A button pressed for the test must not land on a real prompt.
                let is_busy = running.status.prompts > 0;
                if is_busy {
                    let message =
                        "a real prompt is waiting, so no device is asked to answer the test";
                    findings.hint(
                        "prompt",
                        message,
                        "answer that one, and run `aye doctor` again",
                    )?;
                }
                Some(if has_audience && !is_busy { wait } else { 0 })
            }
            None => None,
        },
    };
    if let (Some(hook), Some(wait)) = (hook, wait) {
        test_prompt::send(&route, &hook, wait, &mut findings)?;
    }
    Ok(if findings.finish()? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
