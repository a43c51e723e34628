//! The commands that each system's service manager takes.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use aye_os::Home;
use serde::{Deserialize, Serialize};

use super::Service;
use super::definition::{LABEL, RUN_KEY};

const UNIT: &str = "aye.service";

/// This is a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Manager {
    Systemd,
    Launchd,
    Windows,
}

impl Manager {
    pub fn find_tool(self) -> anyhow::Result<PathBuf> {
        let name = match self {
            Manager::Systemd => "systemctl",
            Manager::Launchd => "launchctl",
            Manager::Windows => "reg",
        };
        which::which(name).ok().with_context(|| format!("{name} was not found"))
    }

    pub fn file(self, home: &Home) -> io::Result<PathBuf> {
        Ok(match self {
            Manager::Systemd => aye_os::user_config()?.join("systemd/user").join(UNIT),
            Manager::Launchd => {
                aye_os::user_home()?.join(format!("Library/LaunchAgents/{LABEL}.plist"))
            }
            Manager::Windows => home.data.join("logon.reg"),
        })
    }
}

impl Service {
    /// Has it start at each login, and now.
    pub(super) fn enable(&self, home: &Home) -> anyhow::Result<()> {
        let file = self.file.to_string_lossy();
        match self.manager {
            Manager::Systemd => {
                // By its path, since systemd need not have the terminal's XDG_CONFIG_HOME.
                self.run(&["--user", "enable", &file])?;
                self.run(&["--user", "restart", UNIT])
            }
            Manager::Launchd => self.run(&["bootstrap", &launchd_domain(), &file]),
            Manager::Windows => {
                self.run(&["import", &file]).and_then(|()| Ok(home.start_daemon()?))
            }
        }
    }

    /// It is no error if it runs already. Returns false where only a login starts it.
    pub(super) fn start(&self) -> anyhow::Result<bool> {
        match self.manager {
            Manager::Systemd => self.run(&["--user", "start", UNIT])?,
            Manager::Launchd => self.run(&["kickstart", &launchd_target()]).or_else(|_| {
                self.run(&["bootstrap", &launchd_domain(), &self.file.to_string_lossy()])
            })?,
            Manager::Windows => return Ok(false),
        }
        Ok(true)
    }

    /// Keeps the manager from restarting a daemon that had to be killed. It fails only if the manager
    /// is not running the service, which is as wanted.
    pub fn stop(&self) {
        let _ = match self.manager {
            Manager::Systemd => self.run(&["--user", "stop", UNIT]),
            Manager::Launchd => self.run(&["bootout", &launchd_target()]),
            Manager::Windows => Ok(()),
        };
    }

    pub fn is_enabled(&self) -> bool {
        match self.manager {
            Manager::Systemd => {
                self.file.exists() && self.run(&["--user", "is-enabled", UNIT]).is_ok()
            }
            Manager::Launchd => self.file.exists(),
            Manager::Windows => self.run(&["query", RUN_KEY, "/v", "aye"]).is_ok(),
        }
    }

    pub(super) fn disable(&self) -> anyhow::Result<()> {
        match self.manager {
            // systemd cannot be reached from some SSH logins, and enabling only made this link.
            Manager::Systemd if self.run(&["--user", "disable", UNIT]).is_err() => {
                let wants = self.file.with_file_name("default.target.wants");
                let _ = std::fs::remove_file(wants.join(UNIT))
                    .and_then(|()| std::fs::remove_dir(wants));
            }
            Manager::Windows if self.is_enabled() => {
                self.run(&["delete", RUN_KEY, "/v", "aye", "/f"])?
            }
            _ => {}
        }
        Ok(())
    }

    /// For after its file has gone.
    pub(super) fn forget(&self) {
        if self.manager == Manager::Systemd {
            let _ = self.run(&["--user", "reset-failed", UNIT]);
            let _ = self.run(&["--user", "daemon-reload"]);
        }
    }

    fn run(&self, arguments: &[&str]) -> anyhow::Result<()> {
        let line = format!("`{} {}`", self.tool.display(), arguments.join(" "));
        let output = Command::new(&self.tool).args(arguments).stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("cannot run {line}"))?;
        ensure!(
            output.status.success(),
            "{line} failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(())
    }
}

fn launchd_domain() -> String {
    format!("gui/{}", aye_os::user_id())
}

fn launchd_target() -> String {
    format!("{}/{LABEL}", launchd_domain())
}
