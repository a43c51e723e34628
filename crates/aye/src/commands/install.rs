use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, ensure};
use aye_claude::settings::{Hooks, OLDEST_SUPPORTED, Version, settings_file};
use aye_os::Home;

use crate::installs::{Saved, SettingsFile, files_with_hooks};
use crate::output::{WARNING, say};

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

    // Read only now, since running sessions write to these files too.
    let mut file = options.target.open(home)?;
    let saved = file.save(|settings| {
        settings.install_hooks(&Hooks { program, tools: &options.tools, claude })
    })?;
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
    Ok(())
}

pub fn uninstall(home: &Home, target: &Target) -> anyhow::Result<()> {
    let mut file = target.open(home)?;
    let saved = file.save(|settings| settings.without_aye().map(|without| *settings = without))?;
    report(&file, saved, "Removed the hooks from", "There are no hooks of aye's in")?;
    let remaining = files_with_hooks(home)?;
    for path in &remaining {
        say!("Hooks remain in {}.", path.display())?;
    }
    if remaining.is_empty() && super::daemon::stop_everything(home)? {
        say!("Stopped the daemon. Your log and devices stay in {}.", home.data.display())?;
    }
    Ok(())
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
