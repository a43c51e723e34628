use std::process::ExitCode;

use aye_config::Config;
use aye_core::Presence;
use aye_daemon::Client;
use aye_os::Home;
use aye_rules::{Places, Policy};
use serde_json::json;

use crate::installs::files_with_hooks;
use crate::output::{self, BOLD, Format, WARNING, count, say};

pub fn run(home: &Home, format: Format) -> anyhow::Result<ExitCode> {
    let mut status = Client::new(home).status();
    // The daemon may be down, and does not read the rules.
    let mistakes = config_mistakes(home, &super::rules::here(home)?);
    match &mut status {
        Ok(status) => {
            let is_known = |it: &String| status.problems.iter().any(|known| known.contains(it));
            let new: Vec<_> = mistakes.into_iter().filter(|it| !is_known(it)).collect();
            status.problems.extend(new);
        }
        Err(_) => mistakes.iter().try_for_each(|mistake| output::warn(mistake))?,
    }
    let hooks = files_with_hooks(home)?;
    if format.json {
        let mut report = status
            .as_ref()
            .map_or_else(|error| json!({"error": error.to_string()}), |it| json!(it));
        report["running"] = status.is_ok().into();
        report["hooks"] = hooks.iter().map(|path| path.to_string_lossy()).collect();
        output::json(&report)?;
        return Ok(if status.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let status = status?;
    say!("{BOLD}aye {} is running{BOLD:#}, as process {}.", status.version, status.pid)?;
    say!(
        "{}, {} waiting, {} ({} connected). You are {}.",
        count(status.sessions, "session"),
        count(status.prompts, "prompt"),
        count(status.devices, "device"),
        status.connected,
        if status.presence == Presence::Away { "away" } else { "present" },
    )?;
    for path in &hooks {
        say!("hooks: {}", path.display())?;
    }
    if status.supervised > 0 {
        say!("{} supervised; `aye supervise` lists them.", count(status.supervised, "session"))?;
    }
    super::supervise::print_alerts(&status.alerts)?;
    let mut problems = status.problems;
    for (name, transport) in status.transports {
        if !transport.addresses.is_empty() {
            say!("{name}: {}", transport.addresses.join(", "))?;
        }
        problems.extend(transport.problem.map(|problem| format!("{name}: {problem}")));
    }
    problems
        .extend(hooks.is_empty().then(|| "no hooks are installed; run `aye install`".to_owned()));
    problems.extend(
        status
            .outdated
            .then(|| "aye was upgraded; the next session restarts the daemon".to_owned()),
    );
    for problem in problems {
        say!("{WARNING}warning:{WARNING:#} {}", aye_core::Visible::from(problem))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// In `config.toml`, and in the project's rules.
pub fn config_mistakes(home: &Home, places: &Places) -> Vec<String> {
    let mut mistakes: Vec<String> =
        Policy::load(places).problems.iter().map(ToString::to_string).collect();
    let own = aye_config::load::<Config>(&home.config_file()).err().map(|it| it.to_string());
    mistakes.extend(own.filter(|mistake| !mistakes.contains(mistake)));
    mistakes
}
