use std::path::PathBuf;
use std::process::ExitCode;

use aye_core::Visible;
use aye_daemon::Client;
use aye_os::Home;
use serde_json::json;

use crate::output::{self, Format, WARNING, say};

const LINE: usize = 400;

#[derive(clap::Args)]
pub struct Options {
    /// A supervisor-state.json other than the usual one
    state_file: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

/// Prints nothing when all is well, since cron mails whatever is printed.
pub fn run(home: &Home, options: Options) -> anyhow::Result<ExitCode> {
    if let Some(path) = &options.state_file {
        anyhow::ensure!(path.symlink_metadata().is_ok(), "there is no file {}", path.display());
    }
    let daemon_runs = Client::new(home).status().is_ok();
    let pass = aye_supervisor::watchdog::pass(home, options.state_file, daemon_runs)?;
    let code = if pass.alerts.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    if options.format.json {
        output::json(
            &json!({"daemon": daemon_runs, "alerts": pass.alerts, "problems": pass.problems}),
        )?;
        return Ok(code);
    }
    for alert in &pass.alerts {
        say!("{}", alert.headline(LINE))?;
    }
    let undelivered = pass.alerts.iter().filter_map(|alert| alert.undelivered.as_ref());
    for problem in
        undelivered.map(|it| format!("the notify command failed: {it}")).chain(pass.problems)
    {
        say!("{WARNING}warning:{WARNING:#} {}", Visible::from(problem))?;
    }
    Ok(code)
}
