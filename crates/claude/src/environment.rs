//! What a hook can tell about its session from the variables that Claude Code sets.

use std::env;
use std::io;
use std::path::{Path, PathBuf};

use aye_core::{Local, Origin, Pane, Seat, SessionId, Visible};

use crate::payload::{MAX_NAME, Payload, text};

const MAX_PATH_SHOWN: usize = 500;
const MAX_GIT_FILE: u64 = 4096;

#[derive(Clone, Debug)]
pub struct Environment {
    pub pid: Option<u32>,
    pub seat: Seat,
    project: Option<PathBuf>,
    config_dir: Option<PathBuf>,
}

impl Environment {
    pub fn of_this_process() -> Environment {
        let headless = match env::var_os("CLAUDE_CODE_SESSION_ATTENDED") {
            Some(attended) => attended == "0",
            None => env::var_os("CLAUDE_CODE_ENTRYPOINT").is_some_and(|name| name == "sdk-cli"),
        };
        Environment {
            pid: env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok()),
            seat: if headless { Seat::Headless } else { Seat::Terminal },
            project: folder_in("CLAUDE_PROJECT_DIR"),
            config_dir: config_dir().ok(),
        }
    }

    /// Whether a hook that stays is certain not to hold the session up, as it would in `-p`.
    pub fn lets_hooks_park() -> bool {
        env::var_os("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|attended| attended == "1")
    }

    /// Where the session started. Its working directory moves with every `cd`.
    pub fn project<'a>(&'a self, payload: &'a Payload) -> &'a Path {
        self.project.as_deref().unwrap_or(Path::new(payload.cwd()))
    }

    /// Whether the session was started with rules or settings that no file of ours shows. Only Linux can tell.
    pub fn has_rules_in_flags(&self) -> bool {
        let flags = self
            .pid
            .and_then(|pid| std::fs::read(format!("/proc/{pid}/cmdline")).ok())
            .unwrap_or_default();
        let starts = [&b"--disallowed"[..], b"--settings", b"--managed-settings"];
        flags
            .split(|byte| *byte == 0)
            .any(|flag| starts.iter().any(|start| flag.starts_with(start)))
    }

    pub fn origin(&self, payload: &Payload) -> Origin {
        let folder = self.project(payload);
        let name = folder.file_name().unwrap_or(folder.as_os_str());
        let status_file = (self.config_dir.as_ref().zip(self.pid))
            .map(|(config, pid)| config.join("sessions").join(format!("{pid}.json")));
        let transcript = payload.transcript_path.as_str().map(PathBuf::from);
        // Reading the branch costs a few system calls, which the events of each tool call skip.
        let shown = matches!(payload.event(), "SessionStart" | "PermissionRequest" | "Stop");
        Origin {
            session: SessionId::new(text(&payload.session_id)),
            project: Visible::line(&name.to_string_lossy(), MAX_NAME),
            folder: Visible::line(&folder.to_string_lossy(), MAX_PATH_SHOWN),
            branch: shown.then(|| git_branch(Path::new(payload.cwd()))).flatten(),
            host: None,
            seat: self.seat,
            local: Some(Local {
                pid: self.pid,
                status_file: status_file.filter(|path| path.to_str().is_some()),
                transcript,
                pane: tmux_pane(),
            }),
        }
    }
}

/// Claude Code's own folder, which holds the user's settings and transcripts.
pub fn config_dir() -> io::Result<PathBuf> {
    folder_in("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(aye_os::user_home()?.join(".claude")), Ok)
}

pub fn transcripts_dir() -> io::Result<PathBuf> {
    Ok(std::path::absolute(config_dir()?)?.join("projects"))
}

fn tmux_pane() -> Option<Pane> {
    // The socket's path is followed by two numbers.
    let socket = env::var("TMUX").ok()?.rsplitn(3, ',').nth(2)?.into();
    Some(Pane { socket, id: env::var("TMUX_PANE").ok()? })
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

fn git_branch(folder: &Path) -> Option<Visible> {
    let read =
        |path: &Path| String::from_utf8(aye_os::read_regular_file(path, MAX_GIT_FILE).ok()?).ok();
    let root = folder.ancestors().find(|root| root.is_absolute() && root.join(".git").exists())?;
    let git = root.join(".git");
    // In a worktree, `.git` is a file that names the real folder.
    let head = read(&git.join("HEAD"))
        .or_else(|| read(&root.join(read(&git)?.strip_prefix("gitdir:")?.trim()).join("HEAD")))?;
    let name = head.strip_prefix("ref: refs/heads/").or(head.get(..7))?;
    Some(Visible::line(name, MAX_NAME))
}

/// Whether `claude mcp add --scope user` has added a server of this name.
pub fn has_mcp_server(name: &str) -> bool {
    let state = || {
        let folder = folder_in("CLAUDE_CONFIG_DIR").or_else(|| aye_os::user_home().ok())?;
        serde_json::from_slice::<serde_json::Value>(
            &std::fs::read(folder.join(".claude.json")).ok()?,
        )
        .ok()
    };
    state().is_some_and(|state| state["mcpServers"][name].is_object())
}
