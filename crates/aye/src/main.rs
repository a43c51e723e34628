//! The `aye` command.

mod commands;
#[cfg(test)]
mod documented;
mod installs;
mod leftovers;
mod mcp;
mod output;
mod service;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use aye_os::Home;
use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    ask, away, buddy, check, daemon, demo, devices, doctor, install, log, pair, remote, rules, run,
    setup, status, statusline, supervise, trust, usage, watchdog,
};

/// Walk away from Claude Code: answer its prompts from wherever you are
#[derive(Parser)]
#[command(version, after_help = "Examples:\n  aye setup\n  aye demo\n  aye help pair")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Install the hooks, start the daemon, open the page and pair a phone
    #[command(after_help = "Example:\n  aye setup")]
    Setup(setup::Options),
    /// Try aye with a scripted session, without Claude Code
    #[command(after_help = "Example:\n  aye demo")]
    Demo(demo::Options),
    /// Answer prompts in this terminal
    #[command(after_help = watch::HELP)]
    Watch,
    /// Pair a device
    #[command(
        subcommand,
        after_help = "Examples:\n  aye pair phone\n  aye pair tcp --name desk-button"
    )]
    Pair(pair::Kind),
    /// Bring the prompts of Claude Code on another machine to the devices here, over SSH
    #[command(after_help = remote::HELP)]
    Remote(remote::Options),
    /// Look after a desk buddy: its status, pet and character pack
    #[command(after_help = "Examples:\n  aye buddy status\n  aye buddy push characters/bufo")]
    Buddy(buddy::Options),
    /// List the paired devices
    #[command(after_help = "Examples:\n  aye devices\n  aye devices --json")]
    Devices(output::Format),
    /// Unpair a device, and cut its link
    #[command(after_help = "Example:\n  aye revoke tcp-3f9a1c", alias = "unpair")]
    Revoke(devices::Revoke),
    /// Ask your devices from a script; exits 0 for yes, 1 for no, 3 for no answer
    #[command(
        after_help = "Examples:\n  aye ask \"Deploy?\" && ./deploy\n  aye ask \"Where to?\" --option staging --option production --timeout 600"
    )]
    Ask(ask::Options),
    /// Show who decided what
    #[command(after_help = "Examples:\n  aye log -f\n  aye log -n 0 --verdict deny --json")]
    Log(log::Options),
    /// Start a supervised session in tmux
    #[command(after_help = run::HELP)]
    Run(run::Options),
    /// Supervise a running session or release it; with no options, list the sessions and alerts
    #[command(after_help = supervise::HELP)]
    Supervise(supervise::Options),
    /// Look once for dead sessions and a missing daemon, as from cron; exits 0 if all is well
    #[command(after_help = "Examples:\n  aye watchdog\n  aye watchdog ~/supervisor-state.json")]
    Watchdog(watchdog::Options),
    /// Let a project's .claude-code-supervisor.yml name the commands that it names now
    #[command(after_help = "Examples:\n  aye trust\n  aye trust --revoke ~/src/app")]
    Trust(trust::Options),
    /// Explain what the rules say of a command, without running it
    #[command(after_help = check::HELP, override_usage = check::USAGE)]
    Check(check::Options),
    /// Show, change, import or suggest rules
    #[command(after_help = rules::HELP)]
    Rules(rules::Options),
    /// Show tokens and cost, from Claude Code's transcripts
    #[command(
        after_help = "Examples:\n  aye usage\n  aye usage --by project --since 2027-01-01\n  aye usage --json"
    )]
    Usage(usage::Options),
    /// Print one line for Claude Code's status line
    #[command(after_help = "Examples:\n  aye statusline --ascii\n  aye statusline --install")]
    Statusline(statusline::Options),
    /// Serve Claude Code's tools for status, messages to you and the robot
    #[command(after_help = mcp::HELP)]
    Mcp,
    /// Say that you are leaving, so that subagents' prompts wait for a device at once
    #[command(after_help = "Example:\n  aye away")]
    Away,
    /// Undo `aye away`; typing a prompt into Claude Code does so too
    #[command(after_help = "Example:\n  aye back")]
    Back,
    /// Report on the daemon; exits 0 only if it runs
    #[command(after_help = "Examples:\n  aye status\n  aye status --json")]
    Status(output::Format),
    /// Find out why nothing happens, and send a test prompt; exits 0 only if there is no fault
    #[command(after_help = "Examples:\n  aye doctor\n  aye doctor --project ~/src/app --json")]
    Doctor(doctor::Options),
    /// Add aye's hooks to Claude Code's settings
    #[command(
        after_help = "Examples:\n  aye install\n  aye install --service\n  aye install --project . --tools Bash Write"
    )]
    Install(install::Install),
    /// Remove aye's hooks; with the last ones go the daemon and its service
    #[command(
        after_help = "Examples:\n  aye uninstall\n  aye uninstall --project .\n  aye uninstall --service"
    )]
    Uninstall(install::Uninstall),
    /// Run the daemon in the foreground
    #[command(after_help = "Example:\n  aye daemon -v")]
    Daemon(daemon::Options),
    /// Stop the daemon; the next session starts it again
    #[command(after_help = "Example:\n  aye stop")]
    Stop,
    /// Print the script that completes aye's commands in your shell
    #[command(after_help = commands::completions::HELP)]
    Completions(commands::completions::Options),
    /// Write aye's man pages into a folder
    #[command(after_help = "Example:\n  aye man ~/.local/share/man/man1")]
    Man(commands::man::Options),
}

fn main() -> ExitCode {
    match run(Cli::parse().command).or_else(again_after_damage) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let _ =
                writeln!(io::stderr(), "aye: {}", aye_core::Visible::new(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let home = &Home::from_env()?;
    match command {
        Command::Status(format) => return status::run(home, format),
        Command::Doctor(options) => return doctor::run(home, options),
        Command::Ask(options) => return ask::run(options),
        Command::Watchdog(options) => return watchdog::run(home, options),
        Command::Run(options) => run::run(home, options),
        Command::Supervise(options) => supervise::run(home, options),
        Command::Trust(options) => trust::run(home, &options),
        Command::Setup(options) => setup::run(home, &options),
        Command::Demo(options) => demo::run(&options),
        Command::Watch => watch::run(home, None),
        Command::Pair(kind) => pair::run(home, kind),
        Command::Remote(options) => remote::run(home, options),
        Command::Buddy(options) => buddy::run(home, options),
        Command::Devices(format) => devices::list(home, format),
        Command::Revoke(options) => devices::revoke(home, &options),
        Command::Log(options) => log::run(home, options),
        Command::Check(options) => check::run(home, &options),
        Command::Rules(options) => rules::run(home, options),
        Command::Usage(options) => usage::run(home, &options),
        Command::Statusline(options) => statusline::run(home, &options),
        Command::Mcp => mcp::run(home),
        Command::Away => away::run(home, true),
        Command::Back => away::run(home, false),
        Command::Install(options) => install::install(home, &options),
        Command::Uninstall(options) => install::uninstall(home, &options),
        Command::Daemon(options) => daemon::run(home, &options),
        Command::Stop => daemon::stop(home),
        Command::Completions(options) => commands::completions::run(Cli::command(), &options),
        Command::Man(options) => commands::man::run(Cli::command(), &options),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// A command that found the database damaged has it set aside, and runs once more.
fn again_after_damage(error: anyhow::Error) -> anyhow::Result<ExitCode> {
    if !error.downcast_ref().is_some_and(aye_store::Error::is_corruption) {
        return Err(error);
    }
    output::warn(&aye_daemon::set_aside_if_damaged(&Home::from_env()?)?.ok_or(error)?)?;
    run(Cli::parse().command)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
