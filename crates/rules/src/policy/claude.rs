//! The user's ask and deny rules in Claude Code. Claude Code does not see through every wrapper, and a hook's allow
//! would carry the wrapped command past them. So where one may match, aye allows nothing.

use std::path::{Path, PathBuf};

use aye_os::{read_text, without_mark};
use serde::Deserialize;

use super::rule::{Call, Rule, may_cover};
use crate::Places;
use crate::files::{Files, Mode};

/// Where an organisation's settings are, on Linux, macOS and Windows.
const MANAGED: [&str; 3] =
    ["/etc/claude-code", "/Library/Application Support/ClaudeCode", r"C:\Program Files\ClaudeCode"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    permissions: Permissions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Permissions {
    ask: Vec<String>,
    deny: Vec<String>,
}

/// All of them, or why they are not known.
pub fn rules(places: &Places) -> Result<Vec<String>, String> {
    let mut all = Vec::new();
    for file in settings_files(places) {
        let rules = read_text(&file).ok().and_then(|text| {
            match without_mark(&text.unwrap_or_default()).trim() {
                "" => Some(File::default()),
                json => serde_json::from_str(json).ok(),
            }
        });
        let Some(File { permissions }) = rules else {
            return Err(format!("Claude Code's rules in {} cannot be read", file.display()));
        };
        all.extend(permissions.deny.into_iter().chain(permissions.ask));
    }
    Ok(all)
}

/// Why aye must leave this call to Claude Code, if it must. `below` is every file under the folders that are read whole.
pub fn objection(rules: &[String], call: &Call, below: &[String], files: &Files) -> Option<String> {
    let rule = rules.iter().find(|rule| may_apply(rule, call, below, files))?;
    Some(format!("Claude Code's rule {rule} may apply"))
}

/// Claude Code's settings for a project, the user's first and an organisation's last. They need not exist.
pub fn settings_files(places: &Places) -> Vec<PathBuf> {
    let mut files = vec![places.claude.join("settings.json")];
    // A session started in a subfolder also obeys the settings at the top of its repository.
    let top = places
        .project
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .filter(|top| *top != places.project);
    for folder in [places.project.as_path()].into_iter().chain(top) {
        files.extend(
            ["settings.json", "settings.local.json"].map(|name| folder.join(".claude").join(name)),
        );
    }
    files.push(places.claude.join("remote-settings.json"));
    for folder in
        MANAGED.map(Path::new).into_iter().filter(|folder| folder.is_absolute() && folder.exists())
    {
        files.push(folder.join("managed-settings.json"));
        let more = folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
        files.extend(
            more.map(|entry| entry.path())
                .filter(|file| file.extension().is_some_and(|end| end == "json")),
        );
    }
    files
}

fn may_apply(text: &str, call: &Call, below: &[String], files: &Files) -> bool {
    let mut accesses = call.parts.iter().flat_map(|part| &part.accesses);
    let (pattern, changes) = match Rule::parse(text) {
        Ok(Rule::Read(pattern)) => (pattern, false),
        Ok(Rule::Tool("Read")) => ("**", false),
        Ok(Rule::Edit(pattern)) => (pattern, true),
        Ok(Rule::Tool("Edit" | "Write")) => ("**", true),
        Ok(rule) => return rule.stops(call, files),
        Err(_) => return text.starts_with(call.tool),
    };
    accesses.any(|access| {
        // Nobody can say here which files git or a search will open.
        let is_open = access.mode == Mode::Search && !changes && Path::new(&access.real).is_dir();
        let matches = || {
            [&access.named, &access.real].into_iter().any(|path| may_cover(pattern, path, files))
        };
        is_open || ((!changes || access.mode.changes()) && matches())
    }) || (!changes && below.iter().any(|path| may_cover(pattern, path, files)))
}
