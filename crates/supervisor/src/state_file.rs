//! supervisor-state.json. It belongs to the user's harness, so it is edited in place: all that aye
//! does not write stays as it was, byte for byte.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use aye_claude::settings::{Document, Step};
use aye_core::{Brief, MAX_MESSAGE, Order, Time, Visible};
use serde_json::Value;

use crate::settings::{Settings, in_home};

pub const RUNNING: &str = "running";
pub const ALERTED: &str = "watchdog-alert";

const MAX_NAME: usize = 128;
const DEFAULT_DEADLINE_MINUTES: f64 = 60.0;
/// How often a write is tried again when the harness has written meanwhile.
const ATTEMPTS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its key in the file.
    pub key: String,
    pub status: String,
    pub order: Order,
    pub socket: Option<PathBuf>,
    pub tmux_session: Option<String>,
    pub folder: Option<PathBuf>,
    pub goal: String,
    pub nudges: u32,
    /// The fields that could not be read, and have their defaults.
    mistakes: Vec<String>,
    criteria: Option<String>,
    max_nudges: Option<u32>,
    deadline: Duration,
}

/// An entry's key, one of its fields, and the new value.
pub type Change = (String, &'static str, Value);

impl Entry {
    fn read(key: &str, fields: &Value) -> Entry {
        let text = |name: &str| fields[name].as_str().filter(|it| !it.trim().is_empty());
        let mut mistakes = Vec::new();
        let mut parse = |name: &str, expected: &str, read: fn(&Value) -> Option<f64>| {
            let (value, parsed) = (&fields[name], read(&fields[name]));
            let wrong = parsed.is_none() && !value.is_null() && value != "";
            mistakes.extend(wrong.then(|| format!("{name} is {value}, not {expected}")));
            parsed
        };
        let started = parse("startedAt", "a time like 2026-01-01T00:00:00Z", |value| {
            Some(value.as_str()?.trim().parse::<jiff::Timestamp>().ok()?.as_millisecond() as f64)
        });
        let [nudges, max_nudges, minutes] =
            ["nudgeCount", "maxNudges", "escalateAfterMin"].map(|name| {
                parse(name, "a number", |value| {
                    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
                    number.filter(|number| (0.0..1e9).contains(number))
                })
            });
        let criteria = match &fields["successCriteria"] {
            Value::Array(all) => {
                Some(all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("; "))
            }
            _ => text("successCriteria").map(str::to_owned),
        };
        let folder = text("projectDir").map(|folder| in_home(folder.as_ref()));
        Entry {
            key: key.to_owned(),
            status: text("status").unwrap_or_default().trim().to_lowercase(),
            order: Order {
                name: Visible::line(key, MAX_NAME),
                listed: true,
                started: started.map(|millis| Time(millis as i64)),
            },
            socket: text("socket").map(|socket| in_home(socket.as_ref())),
            tmux_session: text("tmuxSession").map(str::to_owned),
            folder: folder.map(|folder| folder.canonicalize().unwrap_or(folder)),
            goal: text("goal").unwrap_or("unknown").to_owned(),
            nudges: nudges.unwrap_or(0.0) as u32,
            criteria,
            max_nudges: max_nudges.map(|number| number as u32),
            deadline: Duration::from_secs_f64(minutes.unwrap_or(DEFAULT_DEADLINE_MINUTES) * 60.0),
            mistakes,
        }
    }

    pub fn brief(&self, settings: &Settings) -> Brief {
        let brief = settings.brief(&Visible::block(&self.goal, MAX_MESSAGE));
        Brief {
            criteria: self.criteria.as_deref().map(|text| Visible::block(text, MAX_MESSAGE)),
            max_nudges: self.max_nudges.unwrap_or(brief.max_nudges),
            deadline: self.deadline,
            ..brief
        }
    }
}

/// The entries that are running or were reported dead. A missing file has none.
pub fn read(path: &Path) -> anyhow::Result<Vec<Entry>> {
    let entries = || {
        let Some(text) = read_text(path)? else { return Ok(Vec::new()) };
        let file = Document::parse(&text)?.value()?;
        let Some(sessions) = file.get("sessions") else { return Ok(Vec::new()) };
        let sessions = sessions.as_object().context("\"sessions\" is not an object")?;
        let all = sessions.iter().map(|(key, fields)| Entry::read(key, fields));
        anyhow::Ok(
            all.filter(|entry| [RUNNING, ALERTED].contains(&entry.status.as_str())).collect(),
        )
    };
    entries().with_context(|| path.display().to_string())
}

/// One entry's mistake must not leave the others unsupervised, so it is only complained of.
pub fn complaint(path: &Path, entries: &[Entry]) -> Option<String> {
    let entry = entries.iter().find(|entry| !entry.mistakes.is_empty())?;
    let (path, name, mistakes) = (path.display(), &entry.order.name, entry.mistakes.join("; "));
    Some(format!("{path}: in {name}: {mistakes}; using the default"))
}

/// Applies the changes that `decide` makes of the entries as they are at that moment.
pub fn update(
    path: &Path,
    decide: impl Fn(&Entry) -> Vec<(&'static str, Value)>,
) -> anyhow::Result<()> {
    // The harness takes no lock, so a write is dropped if the file has changed under it.
    for _ in 0..ATTEMPTS {
        let Some(text) = read_text(path)? else { return Ok(()) };
        let entries = read(path)?;
        let changes = entries.iter().flat_map(|entry| {
            decide(entry).into_iter().map(|(field, value)| (entry.key.clone(), field, value))
        });
        let edited = edited(&text, changes.collect())?;
        let unchanged = || read_text(path).is_ok_and(|now| now.as_ref() == Some(&text));
        let write = || aye_os::write_atomically_if(path, edited.as_bytes(), unchanged);
        if edited == text || write().with_context(|| format!("cannot change {}", path.display()))? {
            return Ok(());
        }
    }
    bail!("{} keeps changing", path.display())
}

/// In the original's form, such as `2026-01-01T00:00:00Z`.
pub fn stamp(time: Time) -> Value {
    format!("{:.0}", time.timestamp()).into()
}

fn edited(text: &str, changes: Vec<Change>) -> anyhow::Result<String> {
    let mut document = Document::parse(text)?;
    let before = document.value()?;
    for (key, field, value) in changes {
        let path = [Step::Key("sessions"), Step::Key(&key)];
        match before["sessions"][&key].get(field) {
            Some(known) if *known == value => {}
            Some(_) => document.replace(&path, field, &value)?,
            None => document.append(&path, Some(field), &value)?,
        }
    }
    Ok(if document.value()? == before { text.to_owned() } else { document.text() })
}

fn read_text(path: &Path) -> anyhow::Result<Option<String>> {
    let text = aye_os::read_text(path)?;
    // A shell's `>` empties the file before it writes.
    let is_empty = text.as_deref().is_some_and(|it| aye_os::without_mark(it).trim().is_empty());
    anyhow::ensure!(!is_empty, "it is empty");
    Ok(text)
}
