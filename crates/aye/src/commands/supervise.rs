use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use aye_core::{Alert, AlertId, Delivery, SessionId, SessionState, Visible, cut_line};
use aye_daemon::Client;
use aye_os::Home;
use aye_supervisor::{Overview, Request};
use serde_json::json;

use crate::output::{self, DIM, Format, WARNING, say};

pub const HELP: &str = "\
Examples:
  aye supervise                                 list the sessions and alerts
  aye supervise --goal 'finish the migration'   adopt the session in this folder
  aye supervise 3f9a --goal 'fix CI' --check 'make test' --max-nudges 10
  aye supervise 3f9a                            show its timeline
  aye supervise 3f9a --release";

const LINE: usize = 400;

#[derive(clap::Args)]
pub struct Terms {
    /// What the session is to get done
    #[arg(long, allow_hyphen_values = true)]
    goal: Option<String>,
    /// How to tell that it is done
    #[arg(long, value_name = "TEXT", requires = "goal")]
    criteria: Option<String>,
    /// A shell command that must pass before it counts as done; its failure becomes the nudge
    #[arg(long, value_name = "COMMAND", requires = "goal")]
    check: Option<String>,
    /// How often it may be nudged [default: 5]
    #[arg(long, value_name = "N", requires = "goal")]
    max_nudges: Option<u32>,
    /// When to stop nudging and tell you, such as 90m or 2h30m [default: 8h]
    #[arg(long, value_name = "SPAN", value_parser = span, requires = "goal")]
    deadline: Option<Duration>,
    /// Send alerts only, and leave the nudging to your own harness
    #[arg(long, requires = "goal")]
    notify_only: bool,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").args(["goal", "release", "dismiss", "grant", "ungrant"]))]
pub struct Options {
    /// The start of a session's id [default: the one in this folder]
    session: Option<String>,
    #[command(flatten)]
    terms: Terms,
    /// Stop supervising it
    #[arg(long)]
    release: bool,
    /// Take an alert off the list
    #[arg(long, value_name = "ALERT")]
    dismiss: Option<String>,
    /// Let a paired device, given by its id or name, send messages to sessions
    #[arg(long, value_name = "DEVICE")]
    grant: Option<String>,
    /// Undo --grant
    #[arg(long, value_name = "DEVICE")]
    ungrant: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Terms {
    pub fn complete(self) -> anyhow::Result<Box<aye_supervisor::Terms>> {
        let Terms { goal, criteria, check, max_nudges, deadline, notify_only } = self;
        let (goal, variables) = (goal.unwrap_or_default(), aye_hook::own_variables());
        let terms = aye_supervisor::Terms {
            goal,
            criteria,
            check,
            max_nudges,
            deadline,
            notify_only,
            variables,
        };
        terms.check_lengths()?;
        Ok(Box::new(terms))
    }
}

fn span(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse::<jiff::SignedDuration>().ok().filter(jiff::SignedDuration::is_positive);
    span.map(|span| span.unsigned_abs()).ok_or("write it like 90m, 2h30m or 48h")
}

pub fn run(home: &Home, options: Options) -> anyhow::Result<()> {
    let client = Client::started(home)?;
    let overview: Overview = client.call(&aye_daemon::Request::Supervisor(Request::Overview))?;
    let session = || pick(&overview, options.session.as_deref());
    let (request, done) = if let Some(device) = options.grant.as_ref().or(options.ungrant.as_ref())
    {
        let granted = options.grant.is_some();
        let may = if granted { "may now" } else { "may no longer" };
        let request =
            Request::Grant { device: super::devices::named(home, device)?.id.clone(), granted };
        (request, format!("{device} {may} send messages to sessions."))
    } else if let Some(alert) = &options.dismiss {
        if !overview.alerts.iter().any(|it| it.id.as_str() == alert) {
            bail!("no alert has the id {alert}; `aye supervise` lists them");
        }
        (Request::Dismiss(AlertId::new(alert)), "Dismissed.".to_owned())
    } else if options.release {
        let session = session()?;
        let done = format!("{} is not supervised now.", session.short());
        (Request::Release(session), done)
    } else if options.terms.goal.is_some() {
        let session = session()?;
        let done = format!("Supervising {}.", session.short());
        (Request::Adopt { session, terms: options.terms.complete()? }, done)
    } else {
        let only = options.session.as_ref().map(|_| session()).transpose()?;
        return Ok(show(overview, only.as_ref(), options.format)?);
    };
    request_with_warnings(&client, request)?;
    Ok(if options.format.json { output::json(&json!({"ok": true})) } else { say!("{done}") }?)
}

/// Mistakes in the settings go to standard error now, while there is someone to read them.
pub fn request_with_warnings(client: &Client, request: Request) -> anyhow::Result<()> {
    let problems: Option<Vec<Visible>> = client.call(&aye_daemon::Request::Supervisor(request))?;
    for problem in problems.into_iter().flatten() {
        writeln!(anstream::stderr(), "{WARNING}warning:{WARNING:#} {problem}")?;
    }
    Ok(())
}

fn pick(overview: &Overview, start: Option<&str>) -> anyhow::Result<SessionId> {
    let here = std::env::current_dir()?;
    let sessions = overview.sessions.iter().map(|(session, ..)| session);
    let fitting = sessions.filter(|it| match start {
        Some(start) => it.origin.session.as_str().starts_with(start),
        None => {
            it.state != SessionState::Gone && here.starts_with(Path::new(it.origin.folder.as_str()))
        }
    });
    match (&fitting.collect::<Vec<_>>()[..], start) {
        ([only], _) => Ok(only.origin.session.clone()),
        ([], Some(start)) => {
            bail!("no session's id starts with {start}; `aye supervise` lists them")
        }
        ([], None) => bail!("no session runs in this folder; name one from `aye supervise`"),
        _ => bail!("several sessions fit; give the start of an id from `aye supervise`"),
    }
}

fn show(mut overview: Overview, only: Option<&SessionId>, format: Format) -> io::Result<()> {
    overview.sessions.retain(|(it, ..)| only.is_none_or(|only| it.origin.session == *only));
    overview.alerts.retain(|alert| only.is_none() || alert.session.as_ref() == only);
    if format.json {
        let sessions = overview.sessions.iter().map(|(it, supervision, timeline)| {
            json!({
                "id": it.origin.session, "project": it.origin.project, "folder": it.origin.folder,
                "state": it.state, "supervision": supervision, "timeline": timeline,
            })
        });
        let sessions: Vec<_> = sessions.collect();
        return output::json(&json!({"sessions": sessions, "alerts": overview.alerts}));
    }
    let mut table = output::table(["SESSION", "PROJECT", "STATE", "SUPERVISION", "NUDGES", "GOAL"]);
    for (session, supervision, _) in &overview.sessions {
        let supervision = supervision.as_deref();
        table.add_row([
            session.origin.session.short(),
            &session.origin.project,
            session.state.name(),
            supervision.map_or("-", |it| it.stage.name()),
            &supervision
                .map_or_else(String::new, |it| format!("{}/{}", it.nudges, it.brief.max_nudges)),
            &supervision.map_or_else(String::new, |it| cut_line(&it.brief.goal, LINE / 4)),
        ]);
    }
    say!(
        "{}",
        if table.is_empty() { "No session is running.".to_owned() } else { table.trim_fmt() }
    )?;
    for moment in overview.sessions.iter().filter(|_| only.is_some()).flat_map(|it| &it.2) {
        let (time, kind) =
            (output::local(moment.time), format!("{:?}", moment.kind).to_lowercase());
        say!("{DIM}{} {kind:<11}{DIM:#} {}", time.strftime("%a %H:%M:%S"), moment.text)?;
    }
    print_alerts(&overview.alerts)
}

pub fn print_alerts(alerts: &[Arc<Alert>]) -> io::Result<()> {
    for alert in alerts {
        let held = if alert.delivery == Delivery::Held { " (held for the morning)" } else { "" };
        say!("{WARNING}alert {}{held}:{WARNING:#} {}", alert.id, alert.headline(LINE))?;
        if let Some(problem) = &alert.undelivered {
            say!("  the notify command failed, and will be tried again: {problem}")?;
        }
    }
    Ok(())
}
