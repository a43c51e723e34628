//! Adds aye's hooks to a Claude Code settings file, and takes them out, as edits to its text.

mod events;
mod inspect;
mod splice;
mod status_line;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

pub use self::events::{OLDEST_SUPPORTED, PARK, PARKING_EVENTS, Version};
pub use self::inspect::{Inspection, InstalledHook, PROMPT_EVENT, events_for};
pub use self::splice::{Document, Step, SyntaxError};
use crate::payload::{list, text};

/// Seconds. Claude Code's default of ten minutes would end a prompt that waits overnight.
pub const WAITING_TIMEOUT: u32 = 30 * 24 * 60 * 60;

/// Other bridges, and what gives their hooks away.
const OTHER_BRIDGES: [(&str, &[&str]); 2] = [
    ("ccbb", &["ccbb", "claude-code-buddy-bridge"]),
    ("cc-buddy-bridge", &["cc_buddy_bridge", "cc-buddy-bridge"]),
];

/// The user's settings, or a project's own settings that are not checked in.
pub fn settings_file(project: Option<&Path>) -> std::io::Result<PathBuf> {
    match project {
        Some(project) => {
            Ok(std::path::absolute(project)?.join(".claude").join("settings.local.json"))
        }
        None => Ok(std::path::absolute(crate::config_dir()?)?.join("settings.json")),
    }
}

pub struct Hooks<'a> {
    /// The absolute path of `aye-hook`.
    pub program: &'a str,
    /// Only these tools' calls reach aye; all of them if empty.
    pub tools: &'a [String],
    /// The installed Claude Code. An event that it does not know would stop it at a warning.
    pub claude: Version,
}

#[derive(Serialize)]
struct Group<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    matcher: Option<String>,
    hooks: Vec<Handler<'a>>,
}

#[derive(Serialize)]
struct Handler<'a> {
    r#type: &'static str,
    command: &'a str,
    /// Its presence makes Claude Code run the program directly, with no shell in between.
    args: &'a [&'a str],
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<u32>,
    #[serde(rename = "asyncRewake", skip_serializing_if = "std::ops::Not::not")]
    wakes: bool,
}

impl Document {
    /// Makes aye's hooks in this file exactly `hooks`.
    pub fn install_hooks(&mut self, hooks: &Hooks) -> Result<(), SyntaxError> {
        let wanted: Vec<(&str, Group)> = events::known_to(hooks.claude)
            .map(|event| {
                let matcher =
                    (event.has_tool && !hooks.tools.is_empty()).then(|| hooks.tools.join("|"));
                let timeout = event.may_wait.then_some(WAITING_TIMEOUT);
                let handler = |args, timeout, wakes| Handler {
                    r#type: "command",
                    command: hooks.program,
                    args,
                    timeout,
                    wakes,
                };
                let mut handlers = vec![handler(&[], timeout, false)];
                if hooks.claude >= events::PARKING_SINCE && PARKING_EVENTS.contains(&event.name) {
                    handlers.push(handler(&[PARK], Some(WAITING_TIMEOUT), true));
                }
                (event.name, Group { matcher, hooks: handlers })
            })
            .collect();
        let settings = self.value()?;
        let present = |(event, group): &(&str, Group)| {
            serde_json::to_value(group)
                .is_ok_and(|group| list(&settings["hooks"][event]).contains(&group))
        };
        let count: usize = wanted.iter().map(|(_, group)| group.hooks.len()).sum();
        if wanted.iter().all(present) && handlers(&settings).filter(is_ours).count() == count {
            return Ok(());
        }
        self.remove_hooks()?;
        if self.value()?.get("hooks").is_none() {
            self.append(&[], Some("hooks"), &serde_json::Map::new())?;
        }
        for (event, group) in &wanted {
            if self.value()?["hooks"].get(event).is_none() {
                self.append(&[Step::Key("hooks")], Some(event), &[group])?;
            } else {
                self.append(&[Step::Key("hooks"), Step::Key(event)], None, group)?;
            }
        }
        Ok(())
    }

    /// Removes aye's hooks, and each list or object that held nothing else.
    fn remove_hooks(&mut self) -> Result<(), SyntaxError> {
        loop {
            let settings = self.value()?;
            let Some(found) = handlers(&settings).find(is_ours) else { return Ok(()) };
            let events = &settings["hooks"];
            let path = [
                Step::Key("hooks"),
                Step::Key(found.event),
                Step::Index(found.group),
                Step::Key("hooks"),
                Step::Index(found.position),
            ];
            let depth = if list(&events[found.event][found.group]["hooks"]).len() > 1 {
                5
            } else if list(&events[found.event]).len() > 1 {
                3
            } else if events.as_object().is_some_and(|events| events.len() > 1) {
                2
            } else {
                1
            };
            self.remove(&path[..depth])?;
        }
    }

    /// Whether anything of aye's is in this file.
    pub fn mentions_aye(&self) -> Result<bool, SyntaxError> {
        Ok(self.without_aye()? != *self)
    }

    pub fn without_aye(&self) -> Result<Document, SyntaxError> {
        let mut document = self.clone();
        document.remove_hooks()?;
        document.remove_status_line()?;
        Ok(document)
    }

    /// The paths of `aye-hook` that this file runs, once for each handler.
    pub fn hook_programs(&self) -> Result<Vec<String>, SyntaxError> {
        let settings = self.value()?;
        Ok(handlers(&settings)
            .filter(is_ours)
            .map(|it| text(&it.handler["command"]).into())
            .collect())
    }

    /// The other bridges whose hooks are in this file. They would race aye for each prompt.
    pub fn other_bridges(&self) -> Result<Vec<&'static str>, SyntaxError> {
        let settings = self.value()?;
        let others = handlers(&settings).filter(|found| !is_ours(found));
        let commands: String = others.map(|found| found.handler.to_string()).collect();
        let found =
            OTHER_BRIDGES.iter().filter(|(_, marks)| marks.iter().any(|it| commands.contains(it)));
        Ok(found.map(|(name, _)| *name).collect())
    }
}

struct Found<'a> {
    event: &'a str,
    group: usize,
    position: usize,
    handler: &'a Value,
}

fn handlers(settings: &Value) -> impl Iterator<Item = Found<'_>> {
    let events = settings["hooks"].as_object().into_iter().flatten();
    events.flat_map(|(event, groups)| {
        list(groups).iter().enumerate().flat_map(move |(group, members)| {
            let members = list(&members["hooks"]).iter().enumerate();
            members.map(move |(position, handler)| Found { event, group, position, handler })
        })
    })
}

fn is_ours(found: &Found) -> bool {
    let program = text(&found.handler["command"]).rsplit(['/', '\\']).next();
    matches!(program, Some("aye-hook" | "aye-hook.exe"))
}
