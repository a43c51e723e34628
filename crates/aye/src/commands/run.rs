use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use aye_core::{Pane, SessionId};
use aye_daemon::{Client, Request};
use aye_hook::retry_until;
use aye_os::Home;
use serde_json::json;

use super::install::find_claude;
use super::supervise::{Terms, request_with_warnings};
use crate::installs::files_with_hooks;
use crate::output::{self, Format, say};

/// tmux refuses a command of over 16 KB, which a goal and its criteria can pass. So the prompt goes round
/// it in a variable, and this script makes that the last argument.
const WITH_PROMPT: &str = r#"set -- "$@" -- "$AYE_PROMPT"; unset AYE_PROMPT; exec "$@""#;

const FIRST_OUTPUT: Duration = Duration::from_secs(3);
/// A program that complains and exits does both within this.
const SETTLING: Duration = Duration::from_millis(400);
const POLL: Duration = Duration::from_millis(25);

pub const HELP: &str = "\
The goal is the session's first prompt, unless the arguments for claude hold one.

Examples:
  aye run --goal 'make the tests pass' --check 'cargo test'
  aye run --goal 'port the parser' --deadline 2h -- --permission-mode acceptEdits";

#[derive(clap::Args)]
#[command(mut_arg("goal", |goal| goal.required(true)))]
pub struct Options {
    #[command(flatten)]
    terms: Terms,
    /// Do not attach to the session
    #[arg(short, long)]
    detach: bool,
    /// The Claude Code program, if it is not on PATH
    #[arg(long, value_name = "PATH")]
    claude: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    /// Arguments for claude
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub fn run(home: &Home, options: Options) -> anyhow::Result<()> {
    let terms = options.terms.complete()?;
    let tmux = which::which("tmux").context(
        "this needs tmux; install it, or start `claude` yourself and use `aye supervise`",
    )?;
    let claude = find_claude(options.claude)
        .and_then(|claude| which::which(claude).ok())
        .context("Claude Code was not found; give its path with --claude")?;
    ensure!(!files_with_hooks(home)?.is_empty(), "no hooks are installed; run `aye install`");
    let client = Client::started(home)?;
    // Asked first, so that the agent's own `aye run` is refused before anything has started.
    client.call::<()>(&Request::Supervisor(aye_supervisor::Request::Permitted))?;

    let mut prompt = terms.goal.clone();
    prompt.extend(terms.criteria.iter().map(|it| format!("\n\nDone when: {it}")));
    prompt.extend(terms.check.iter().map(|it| format!("\n\nThis command must pass: {it}")));
    // A server of its own, since one that runs already would not pass on this shell's variables.
    let name = format!("aye-{}", aye_hub::random_hex(3));
    let mut start = Command::new(&tmux);
    start.args(["-u", "-L", &name, "new-session", "-d", "-s", &name, "-P", "-F"]);
    start.arg("#{pane_id} #{socket_path}").arg("--");
    start.env("AYE_PROMPT", prompt).args(["/bin/sh", "-c", WITH_PROMPT, "sh"]);
    start.args([claude.into()].into_iter().chain(options.arguments).map(for_tmux));
    start.args([";", "set-option", "-w", "remain-on-exit", "on"]);
    let started = start.stdin(Stdio::null()).output().context("cannot run tmux")?;
    let printed = String::from_utf8_lossy(&started.stdout);
    let (id, socket) = printed.trim_end().split_once(' ').with_context(|| {
        format!("tmux did not start it: {}", String::from_utf8_lossy(&started.stderr).trim())
    })?;

    let (pane, folder) = (Pane { socket: socket.into(), id: id.into() }, std::env::current_dir()?);
    let expect = aye_supervisor::Request::Expect { name: name.clone(), pane, folder, terms };
    let expected = request_with_warnings(&client, expect);
    if let Some(last_words) = early_failure(&tmux, socket) {
        let release = aye_supervisor::Request::Release(SessionId::new(&name));
        let _ = client.call::<()>(&Request::Supervisor(release));
        bail!("Claude Code exited at once: {last_words}");
    }
    expected?;
    if options.format.json {
        return Ok(output::json(&json!({"name": name, "socket": socket, "pane": id}))?);
    }
    say!("Started {name}, supervised. To look at it: tmux -L {name} attach")?;
    // Attaching from inside tmux would nest one in the other.
    if !options.detach && io::stdout().is_terminal() && std::env::var_os("TMUX").is_none() {
        Command::new(tmux).args(["-L", &name, "attach"]).status()?;
    }
    Ok(())
}

/// Watches the pane until its program has settled, and returns what that printed if it failed instead.
fn early_failure(tmux: &Path, socket: &str) -> Option<String> {
    let tell = |arguments: &[&str]| {
        let output = Command::new(tmux).args(["-u", "-S", socket]).args(arguments).output().ok()?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let screen = || tell(&["capture-pane", "-p", "-J", "-S", "-"]);
    let is_dead = || tell(&["display", "-p", "#{pane_dead}"]).filter(|dead| dead == "1");
    let has_printed = || screen().filter(|screen| !screen.is_empty());
    retry_until(Instant::now() + FIRST_OUTPUT, POLL, || is_dead().or_else(has_printed));
    retry_until(Instant::now() + SETTLING, POLL, is_dead);
    tell(&["set-option", "-w", "remain-on-exit", "off"]);
    is_dead()?;
    // tmux can miss a child's exit until its next one.
    let status = tell(&["run-shell", "true", ";", "display", "-p", "#{pane_dead_status}"])?;
    let screen = screen()?;
    tell(&["kill-server"]);
    let lines = screen.lines().filter(|it| !it.is_empty() && !it.starts_with("Pane is dead"));
    (status != "0").then(|| lines.map(str::trim).collect::<Vec<_>>().join(" "))
}

/// tmux reads an argument that ends in a semicolon as the end of its command.
fn for_tmux(argument: OsString) -> OsString {
    let escaped =
        argument.to_str().and_then(|it| it.strip_suffix(';')).map(|it| format!("{it}\\;"));
    escaped.map_or(argument, Into::into)
}
