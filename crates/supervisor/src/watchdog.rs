//! One pass without the daemon, for cron: are the sessions that should be running alive, and is the
//! daemon there to look after them?

use std::collections::BTreeSet;
use std::path::PathBuf;

use aye_core::supervisor::Record;
use aye_core::{Alert, AlertKind, Progress, Stage, Visible, mask_secrets};
use aye_hub::{Life, Processes, now};
use aye_os::Home;
use aye_store::Store;

use crate::command::Variables;
use crate::notify;
use crate::settings::{Settings, TRUSTED, Trusted};
use crate::state_file::{self, ALERTED, Entry, RUNNING};
use crate::tmux::Tmux;

const OUTPUT_LINES: usize = 10;
const LINE: usize = 600;
const NO_DAEMON: &str = "daemon";

#[derive(Default)]
pub struct Pass {
    /// What is wrong now, whether or not it was reported before. `undelivered` is set where the
    /// notify command failed, which the next pass tries again.
    pub alerts: Vec<Alert>,
    /// Mistakes in the user's settings.
    pub problems: Vec<String>,
}

/// What names an incident from one pass to the next, whether it is an entry's, and its alert.
type Finding = (String, bool, Alert);

/// A running daemon reports its own state file's sessions, so those are left to it.
pub fn pass(home: &Home, state_file: Option<PathBuf>, daemon_runs: bool) -> anyhow::Result<Pass> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(look(home, state_file, daemon_runs))
}

async fn look(home: &Home, state_file: Option<PathBuf>, daemon_runs: bool) -> anyhow::Result<Pass> {
    let store = Store::open(&home.database())?;
    let trusted: Trusted = TRUSTED.read(&store.settings()?).unwrap_or_default();
    let (settings, problems) = Settings::load(home, None, &trusted);
    let path = state_file.unwrap_or_else(|| settings.state_file());
    let (_, records) = store.supervisor()?;
    let mut entries = state_file::read(&path)?;
    let supervisions = || records.iter().flat_map(|record| &record.supervision);
    entries.retain(|entry| {
        let own = supervisions().find(|it| it.order.as_ref() == Some(&entry.order));
        own.is_none_or(|own| !daemon_runs && !matches!(own.stage, Stage::Done | Stage::Released))
    });
    let records: Vec<&Record> =
        records.iter().filter(|it| !daemon_runs && it.running().is_some()).collect();

    let (mut findings, alive) = examine(&entries, &records).await?;
    if !daemon_runs && alive > 0 {
        let text = "aye's daemon is not running, so nothing is nudged; start it with `aye setup`";
        let alert = Alert::new(AlertKind::Stalled, "aye", text, now());
        findings.push((NO_DAEMON.to_owned(), !entries.is_empty(), alert));
    }

    let memory = home.data.join("watchdog.json");
    let earlier = std::fs::read(&memory).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let earlier: BTreeSet<String> = earlier.unwrap_or_default();
    let mut reported = BTreeSet::new();
    let policy = settings.policy();
    let mut pass =
        Pass { problems: problems.into_iter().filter_map(|it| it.1).collect(), ..Pass::default() };
    pass.problems.extend(state_file::complaint(&path, &entries));
    for (key, listed, mut alert) in findings {
        // The file itself says so, until its harness takes it out or starts the session again.
        if entries.iter().any(|it| it.key == key && it.status == ALERTED) {
            reported.insert(key);
            continue;
        }
        let known = earlier.contains(&key);
        let held = policy.is_quiet(now()) && !policy.wake_for.contains(&alert.kind);
        let project = Some(alert.folder.as_str().as_ref()).filter(|_| !alert.folder.is_empty());
        let command = Settings::load(home, project, &trusted).0.notify_command(listed);
        if let Some(words) = command.filter(|_| !known && !held) {
            alert.undelivered =
                notify::send(words, &Variables::new(), &alert).await.err().map(Into::into);
        }
        reported.extend((known || (!held && alert.undelivered.is_none())).then_some(key));
        pass.alerts.push(alert);
    }
    aye_os::write_atomically(&memory, &serde_json::to_vec(&reported)?)?;
    state_file::update(&path, |entry| {
        let mut fields = vec![("lastWatchdogAt", state_file::stamp(now()))];
        if entries.contains(entry) {
            fields.push((
                "status",
                if reported.contains(&entry.key) { ALERTED } else { RUNNING }.into(),
            ));
        }
        fields
    })?;
    Ok(pass)
}

/// The dead sessions, and how many are alive.
async fn examine(entries: &[Entry], records: &[&Record]) -> anyhow::Result<(Vec<Finding>, usize)> {
    let mut processes = Processes::new()?;
    // Or every session would look dead.
    let needs_tmux = entries.iter().any(|entry| entry.tmux_session.is_some());
    anyhow::ensure!(!needs_tmux || which::which("tmux").is_ok(), "tmux is not on PATH");
    let pid = |record: &Record| record.origin.local.as_ref()?.pid;
    let known: Vec<u32> = records.iter().filter_map(|record| pid(record)).collect();
    let (mut findings, mut alive) = (Vec::new(), 0);
    for record in records {
        let Some(supervision) = record.running() else { continue };
        if pid(record).is_none_or(|pid| processes.life(pid) != Life::Over) {
            alive += 1;
            continue;
        }
        let entry = entries.iter().find(|it| supervision.order.as_ref() == Some(&it.order));
        let key =
            entry.map_or_else(|| record.origin.session.to_string(), |entry| entry.key.clone());
        let alert = Alert {
            folder: record.origin.folder.clone(),
            progress: Some(Progress::of(supervision, now())),
            last_output: record.said.clone(),
            ..Alert::new(AlertKind::Dead, &record.name(), "its process died", now())
        };
        findings.push((key, entry.is_some(), alert));
    }
    for entry in entries {
        if findings.iter().any(|(key, ..)| *key == entry.key) {
            continue;
        }
        let Err((why, screen)) = probe(entry, &known, &mut processes).await else {
            alive += 1;
            continue;
        };
        let last = aye_core::last_lines(&screen, OUTPUT_LINES);
        let brief = entry.brief(&Settings::default());
        let alert = Alert {
            folder: entry.folder.iter().map(|it| it.to_string_lossy()).collect::<String>().into(),
            progress: Some(Progress::before_start(&brief, entry.nudges)),
            last_output: mask_secrets(&last).into(),
            ..Alert::new(AlertKind::Dead, &entry.order.name, &Visible::line(&why, LINE), now())
        };
        findings.push((entry.key.clone(), true, alert));
    }
    Ok((findings, alive))
}

/// Fails with the reason, and what the pane last showed. An entry that names no tmux session cannot
/// be told dead from here.
async fn probe(
    entry: &Entry,
    known: &[u32],
    processes: &mut Processes,
) -> Result<(), (String, String)> {
    let Some(target) = &entry.tmux_session else { return Ok(()) };
    let tmux = Tmux { socket: entry.socket.as_deref(), variables: &Variables::new() };
    if entry.socket.as_ref().is_some_and(|socket| !socket.exists()) {
        return Err(("its tmux socket is gone".to_owned(), String::new()));
    }
    let gone = |problem| (format!("its tmux session is gone ({problem})"), String::new());
    let panes = tmux.panes(target).await.map_err(gone)?;
    // The native program is named after its version, and the npm package runs as node.
    let is_claude = |pid, name: &str| {
        known.contains(&pid)
            || name.contains("claude")
            || name == "node"
            || aye_claude::settings::Version::find_in(name).is_some()
    };
    if panes.iter().any(|(_, shell)| processes.any_under(*shell, is_claude)) {
        return Ok(());
    }
    let screen = match panes.first() {
        Some((pane, _)) => tmux.screen(pane).await.unwrap_or_default(),
        None => String::new(),
    };
    Err(("Claude Code no longer runs in its tmux session".to_owned(), screen))
}
