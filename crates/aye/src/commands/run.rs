use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use aye_core::Pane;
use aye_daemon::{Client, Request};
use aye_os::Home;
use serde_json::json;

use super::install::find_claude;
use super::supervise::{Terms, request_with_warnings};
use crate::installs::files_with_hooks;
use crate::output::{self, Format, say};

/// tmux refuses a command of over 16 KB, which a goal and its criteria can pass. So the prompt goes round
/// it in a variable, and this script makes that the last argument.
const WITH_PROMPT: &str = r#"set -- "$@" -- "$AYE_PROMPT"; unset AYE_PROMPT; exec "$@""#;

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
    let started = start.stdin(Stdio::null()).output().context("cannot run tmux")?;
    let printed = String::from_utf8_lossy(&started.stdout);
    let (id, socket) = printed.trim_end().split_once(' ').with_context(|| {
        format!("tmux did not start it: {}", String::from_utf8_lossy(&started.stderr).trim())
    })?;

    let (pane, folder) = (Pane { socket: socket.into(), id: id.into() }, std::env::current_dir()?);
    let expect = aye_supervisor::Request::Expect { name: name.clone(), pane, folder, terms };
    request_with_warnings(&client, expect)?;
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

/// tmux reads an argument that ends in a semicolon as the end of its command.
fn for_tmux(argument: OsString) -> OsString {
    let escaped =
        argument.to_str().and_then(|it| it.strip_suffix(';')).map(|it| format!("{it}\\;"));
    escaped.map_or(argument, Into::into)
}
