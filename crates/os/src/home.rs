//! Where aye keeps its files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use etcetera::BaseStrategy;

use crate::system;

/// Variables that say where the user's files are, and what the system itself needs. Nothing else
/// of a session's environment, its API key least of all, reaches the daemon.
const DAEMON_ENVIRONMENT: &[&str] = &[
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "CLAUDE_CONFIG_DIR",
    "AYE_WEB_PORT",
    "CCS_STATE_FILE",
    "TZ",
    "DBUS_SYSTEM_BUS_ADDRESS",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "SystemRoot",
];
/// It needs these too, but they hold for one login only.
const LOGIN_ENVIRONMENT: &[&str] = &["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

#[derive(Clone, Debug)]
pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
}

impl Home {
    pub fn from_env() -> io::Result<Home> {
        if let Some(both) = aye_home() {
            return Ok(Home::at(&std::path::absolute(both)?));
        }
        let base = etcetera::choose_base_strategy().map_err(io::Error::other)?;
        // Windows keeps what must not roam between machines in its "cache" folder, AppData\Local.
        let data = if cfg!(windows) { base.cache_dir() } else { base.data_dir() };
        Ok(Home { config: base.config_dir().join("aye"), data: data.join("aye") })
    }

    /// As with `AYE_HOME` set to `folder`.
    pub fn at(folder: &Path) -> Home {
        Home { config: folder.to_owned(), data: folder.to_owned() }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.data.join("aye.db")
    }

    pub fn usage_database(&self) -> PathBuf {
        self.data.join("usage.db")
    }

    /// Where the hook leaves its decisions while the daemon is down.
    pub fn spool(&self) -> PathBuf {
        self.data.join("spool.jsonl")
    }

    /// Copies of the settings, from when they last had no mistake.
    pub fn last_good(&self) -> PathBuf {
        self.data.join("last-good")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.data.join("daemon.log")
    }

    pub fn hook_socket(&self) -> PathBuf {
        system::socket_folder(&self.data).join("hook.sock")
    }

    /// Where `aye remote` on another machine listens for this one's hooks.
    pub fn remote_socket(&self) -> PathBuf {
        system::socket_folder(&self.data).join("remote.sock")
    }

    pub fn control_socket(&self) -> PathBuf {
        system::socket_folder(&self.data).join("control.sock")
    }

    /// Starts the daemon so that it outlives the caller and its terminal.
    pub fn start_daemon(&self) -> io::Result<()> {
        system::create_private_dir(&self.data)?;
        let mut command = Command::new(sibling_program("aye")?);
        command.args(["daemon", "--background"]).current_dir(&self.data).env_clear();
        command.envs(self.lasting_variables()).envs(variables(LOGIN_ENVIRONMENT));
        system::spawn_detached(command)
    }

    /// What a daemon needs of this process's environment, at this login or a later one.
    pub fn lasting_variables(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        variables(DAEMON_ENVIRONMENT)
            .chain(aye_home().map(|_| ("AYE_HOME", self.data.clone().into())))
    }

    /// Removes what aye made only in order to run. The daemon must have stopped.
    pub fn remove_all_but_data(&self) -> io::Result<()> {
        let sockets = system::socket_folder(&self.data);
        if sockets != self.data && sockets.exists() {
            std::fs::remove_dir_all(sockets)?;
        }
        crate::bluetooth_permission::remove_app(&self.data)
    }
}

fn variables(names: &[&'static str]) -> impl Iterator<Item = (&'static str, OsString)> {
    names.iter().filter_map(|name| Some((*name, env::var_os(name)?)))
}

fn aye_home() -> Option<OsString> {
    env::var_os("AYE_HOME").filter(|folder| !folder.is_empty())
}

pub fn user_home() -> io::Result<PathBuf> {
    etcetera::home_dir().map_err(io::Error::other)
}

/// Where all programs keep their settings, whatever `AYE_HOME` says.
pub fn user_config() -> io::Result<PathBuf> {
    Ok(etcetera::choose_base_strategy().map_err(io::Error::other)?.config_dir())
}

/// `aye` and `aye-hook` are installed side by side.
pub fn sibling_program(name: &str) -> io::Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(format!("{name}{}", env::consts::EXE_SUFFIX)))
}
