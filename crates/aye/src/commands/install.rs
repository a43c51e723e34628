use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, ensure};
use aye_claude::settings::{Hooks, OLDEST_SUPPORTED, Version, settings_file};
use aye_daemon::Client;
use aye_os::Home;

use crate::installs::{Saved, SettingsFile, files_with_hooks};
use crate::output::{self, WARNING, say};
use crate::service::{Manager, Service};

const VERSION_PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Target {
    /// Edit this project's .claude/settings.local.json, not your own settings
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Install {
    #[command(flatten)]
    target: Target,
    /// Handle only these tools' calls
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "TOOL")]
    tools: Vec<String>,
    /// The Claude Code program to ask for its version, if it is not on PATH
    #[arg(long, value_name = "PATH")]
    claude: Option<PathBuf>,
    /// Also start the daemon now and at each login
    #[arg(long)]
    service: bool,
    /// Set the service up as on another system, to test that
    #[arg(long, hide = true, default_value = aye_os::SERVICE_MANAGER)]
    service_manager: Manager,
}

#[derive(clap::Args)]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,
    /// Only stop starting the daemon at login, and keep the hooks
    #[arg(long, conflicts_with = "project")]
    service: bool,
}

impl Target {
    pub fn open<'a>(&self, home: &'a Home) -> anyhow::Result<SettingsFile<'a>> {
        if let Some(project) = &self.project {
            ensure!(project.is_dir(), "{} is not a folder", project.display());
        }
        SettingsFile::open(home, settings_file(self.project.as_deref())?)
    }
}

pub fn install(home: &Home, options: &Install) -> anyhow::Result<()> {
    let program = aye_os::sibling_program("aye-hook")?;
    ensure!(program.is_file(), "{} is missing; install aye again", program.display());
    let program = program.to_str().context("aye's own path is not valid Unicode")?;
    let found = claude_version(options.claude.clone());
    let claude = found.unwrap_or(Version::ASSUMED);
    ensure!(
        claude >= OLDEST_SUPPORTED,
        "Claude Code {claude} is too old; run `claude update`, then try again"
    );

    let is_one_word = program.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it));
    ensure!(
        claude >= Version::ASSUMED || is_one_word,
        "Claude Code {claude} runs hooks through a shell, which would mangle {program}; run `claude update`"
    );

    let tools = tool_names(&options.tools)?;
    // Read only now, since running sessions write to these files too.
    let mut file = options.target.open(home)?;
    let saved =
        file.save(|settings| settings.install_hooks(&Hooks { program, tools: &tools, claude }))?;
    report(&file, saved, "Installed the hooks in", "The hooks are already in")?;
    if found.is_none() {
        say!(
            "Claude Code was not found, so only the events of version {claude} are used. Once it is, run this again."
        )?;
    }
    for bridge in file.document.other_bridges()? {
        say!(
            "{WARNING}warning:{WARNING:#} {bridge}'s hooks are there too, and can answer before aye does. \
             Remove them with `{bridge} uninstall`."
        )?;
    }
    // A service that starts an aye which has moved is mended along with the hooks.
    let own = aye_os::sibling_program("aye")?;
    let moved = Service::installed(home).filter(|service| service.program != own);
    let manager = options.service.then_some(options.service_manager).or(moved.map(|it| it.manager));
    manager.map_or(Ok(()), |manager| install_service(home, manager))
}

/// As Claude Code spells them. A name that matches nothing would turn the guard off unseen.
fn tool_names(typed: &[String]) -> std::io::Result<Vec<String>> {
    let name = |typed: &String| {
        let known = aye_claude::TOOLS.iter().find(|tool| tool.eq_ignore_ascii_case(typed));
        if known.is_none() && typed.chars().all(char::is_alphanumeric) {
            let usual = aye_claude::TOOLS.join(", ");
            output::warn(&format!("{typed} is none of the usual tools, which are {usual}"))?;
        }
        Ok(known.map_or_else(|| typed.clone(), |tool| (*tool).to_owned()))
    };
    typed.iter().map(name).collect()
}

fn install_service(home: &Home, manager: Manager) -> anyhow::Result<()> {
    let service = Service::install(home, manager).context(
        "the hooks work, and a session starts the daemon, but it cannot be started at login",
    )?;
    say!("The daemon is running, and starts at each login, as {} says.", service.file.display())?;
    if manager == Manager::Systemd {
        say!("To keep it running while you are logged out, run `loginctl enable-linger`.")?;
    }
    Ok(())
}

pub fn uninstall(home: &Home, options: &Uninstall) -> anyhow::Result<()> {
    if options.service {
        return uninstall_service(home);
    }
    let mut file = options.target.open(home)?;
    let saved = file.save(|settings| settings.without_aye().map(|without| *settings = without))?;
    report(&file, saved, "Removed the hooks from", "There are no hooks of aye's in")?;
    let remaining = files_with_hooks(home)?;
    for path in &remaining {
        say!("Hooks remain in {}.", path.display())?;
    }
    if !remaining.is_empty() {
        return Ok(());
    }
    if super::daemon::stop_everything(home)? {
        say!("Stopped the daemon.")?;
    }
    if Service::installed(home).is_some() {
        uninstall_service(home)?;
    }
    if aye_claude::has_mcp_server("aye") {
        say!("To remove aye's MCP server too, run `claude mcp remove --scope user aye`.")?;
    }
    home.remove_all_but_data().context("cannot clear up")?;
    for (what, folder) in
        [("log, devices and backups", &home.data), ("settings", &home.config_file())]
    {
        if folder.exists() {
            say!("Your {what} stay in {}.", folder.display())?;
        }
    }
    Ok(())
}

fn uninstall_service(home: &Home) -> anyhow::Result<()> {
    let Some(service) = Service::installed(home) else {
        return Ok(say!("No service is installed.")?);
    };
    let was_running = Client::new(home).stop()?;
    service.uninstall(home)?;
    // Sessions that are running would not start another.
    if was_running {
        Client::started(home)?;
    }
    Ok(say!("Removed the service; the daemon no longer starts at login.")?)
}

pub fn report(
    file: &SettingsFile,
    saved: Saved,
    changed: &str,
    unchanged: &str,
) -> std::io::Result<()> {
    let path = file.path().display();
    match saved {
        Saved::Unchanged => say!("{unchanged} {path}."),
        Saved::Written(None) => say!("{changed} {path}."),
        Saved::Written(Some(backup)) => {
            say!("{changed} {path}.\nA backup is in {}.", backup.display())
        }
    }
}

pub fn find_claude(named: Option<PathBuf>) -> Option<PathBuf> {
    // The native installer's folder, and the older local one, are often not on PATH.
    let usual =
        |folder: &str| which::which(aye_os::user_home().ok()?.join(folder).join("claude")).ok();
    let program = named.or_else(|| which::which("claude").ok());
    program.or_else(|| usual(".local/bin")).or_else(|| usual(".claude/local"))
}

pub fn claude_version(named: Option<PathBuf>) -> Option<Version> {
    let program = find_claude(named)?;
    let (sender, output) = mpsc::channel();
    std::thread::spawn(move || {
        sender.send(Command::new(program).arg("--version").stdin(Stdio::null()).output())
    });
    Version::find_in(&String::from_utf8_lossy(
        &output.recv_timeout(VERSION_PATIENCE).ok()?.ok()?.stdout,
    ))
}
