//! Asks tmux about panes, and pastes into one when that is certain to be harmless.

use std::path::Path;
use std::time::{Duration, SystemTime};

use aye_claude::Watcher;
use aye_core::supervisor::Unsent;
use aye_core::{Observation, Origin, Pane, cut_line};
use aye_hub::Processes;

use crate::command::{Run, Variables};

const LIMIT: Duration = Duration::from_secs(5);
/// Input times are up to 8 s too early, so this is at least 2 s without a key.
const PAUSE_IN_TYPING: Duration = Duration::from_secs(10);
/// Characters. tmux refuses a much longer command.
const MAX_PASTE: usize = 4000;
const BUFFER: &str = "aye-nudge";

pub struct Tmux<'a> {
    /// `None` is the user's default server.
    pub socket: Option<&'a Path>,
    pub variables: &'a Variables,
}

impl Tmux<'_> {
    /// The panes of a tmux session, or the one pane that `target` names, each with its process.
    pub async fn panes(&self, target: &str) -> Result<Vec<(Pane, u32)>, String> {
        // Without "=", tmux takes a session whose name merely starts the same.
        let exact = if target.starts_with(['%', '$', '@']) { "" } else { "=" };
        let one_pane =
            target.starts_with('%') || target.split_once(':').is_some_and(|it| it.1.contains('.'));
        let whole_session = !target.starts_with(['%', '@']) && !target.contains(':');
        let target = format!("{exact}{target}{}", if whole_session { ":" } else { "" });
        let format = "#{pane_id} #{pane_pid} #{socket_path}";
        let listing = match (one_pane, whole_session) {
            // For a pane that is not there, display-message alone would describe the active one.
            (true, _) => {
                let found = ["has-session", "-t", &target, ";"];
                let shown = ["display-message", "-p", "-t", &target, format];
                self.run(&[&found[..], &shown].concat(), "").await
            }
            (_, true) => self.run(&["list-panes", "-s", "-t", &target, "-F", format], "").await,
            _ => self.run(&["list-panes", "-t", &target, "-F", format], "").await,
        };
        let pane = |line: &str| {
            let (id, rest) = line.split_once(' ')?;
            let (pid, socket) = rest.split_once(' ')?;
            Some((Pane { socket: socket.into(), id: id.to_owned() }, pid.parse().ok()?))
        };
        Ok(listing?.lines().filter_map(pane).collect())
    }

    pub async fn screen(&self, pane: &Pane) -> Result<String, String> {
        self.run(&["capture-pane", "-p", "-t", &pane.id], "").await
    }

    async fn run(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let mut words = vec!["tmux".to_owned(), "-u".to_owned()];
        words.extend(self.socket.iter().flat_map(|it| ["-S".into(), it.to_string_lossy().into()]));
        words.extend(arguments.iter().map(|argument| (*argument).to_owned()));
        Run { input, ..Run::new(&words, self.variables, LIMIT) }.output().await.text()
    }
}

/// Pastes `text` and presses Enter once, but only into a live, idle session with nothing typed.
pub async fn paste(origin: &Origin, text: &str, variables: &Variables) -> Result<(), Unsent> {
    const UNREACHABLE: Unsent = "its tmux pane cannot be reached";
    let local = origin.local.as_ref().ok_or(UNREACHABLE)?;
    let (pane, pid) = local.pane.as_ref().zip(local.pid).ok_or(UNREACHABLE)?;
    let tmux = Tmux { socket: Some(&pane.socket), variables };
    // Loaded first, so that as little as possible comes between the checks and the paste.
    let buffer = format!("{BUFFER}{}", pane.id);
    let text = cut_line(text, MAX_PASTE);
    tmux.run(&["load-buffer", "-b", &buffer, "-"], &text).await.or(Err(UNREACHABLE))?;
    let checked = async {
        let format = "#{pane_in_mode}#{pane_synchronized}#{pane_input_off} #{pane_pid}";
        let facts = tmux.run(&["display-message", "-p", "-t", &pane.id, format], "").await;
        let facts = facts.or(Err(UNREACHABLE))?;
        let shell = facts.trim().strip_prefix("000 ").ok_or("its pane is being used in tmux")?;
        let mut processes = Processes::new().or(Err(UNREACHABLE))?;
        if !shell.parse().is_ok_and(|shell| processes.runs_under(pid, shell)) {
            return Err("it is not running in its pane");
        }
        let screen = tmux.screen(pane).await.or(Err(UNREACHABLE))?;
        let status = Watcher::new(origin.session.clone(), local).poll();
        let last_input = aye_os::terminal_input_time(pid);
        let since = |time| SystemTime::now().duration_since(time).unwrap_or_default();
        if !status.contains(&Observation::Busy(false)) {
            Err("it is not known to be idle")
        } else if !aye_claude::input_box_is_empty(&screen) {
            Err("text is half typed, or something covers its input box")
        } else if last_input.is_some_and(|time| since(time) < PAUSE_IN_TYPING) {
            Err("someone is typing")
        } else {
            Ok(())
        }
    };
    if let Err(obstacle) = checked.await {
        let _ = tmux.run(&["delete-buffer", "-b", &buffer], "").await;
        return Err(obstacle);
    }
    let paste = ["paste-buffer", "-p", "-d", "-b", &buffer, "-t", &pane.id];
    tmux.run(&paste, "").await.or(Err(UNREACHABLE))?;
    tmux.run(&["send-keys", "-t", &pane.id, "Enter"], "").await.map(drop).or(Err(UNREACHABLE))
}
