use std::collections::BTreeMap;
use std::path::Path;

use aye_core::{By, Entry, Verdict, Visible};
use aye_hook::rules;
use aye_os::Home;
use aye_rules::{Approval, List, add_rules};
use aye_store::{Filter, Store};
use serde_json::json;

use super::{Scope, at, change};
use crate::output::{self, BOLD, Format, count, say};

#[derive(clap::Args)]
pub struct Options {
    /// Only rules that would have saved this many prompts
    #[arg(long, value_name = "COUNT", default_value_t = 3)]
    least: usize,
    #[command(flatten)]
    format: Format,
}

pub fn run(home: &Home, options: &Options) -> anyhow::Result<()> {
    let mut projects: BTreeMap<String, Vec<Approval>> = BTreeMap::new();
    for row in Store::open(&home.database())?.read_log(&Filter::default())? {
        // Scripts' prompts, the doctor's and other machines' belong to no project here.
        let is_here = Path::new(row.entry.folder.as_str()).is_absolute();
        if let Some(approval) = approval(&row.entry).filter(|_| is_here) {
            projects.entry(row.entry.folder.to_string()).or_default().push(approval);
        }
    }
    let mut found = Vec::new();
    for (folder, history) in &projects {
        let places = at(home, Path::new(folder))?;
        found.extend(
            rules::load(&places).suggest(history, options.least).into_iter().map(|it| (folder, it)),
        );
    }
    if options.format.json {
        let rows = found
            .iter()
            .map(|(folder, it)| json!({"project": folder, "rule": it.rule, "saves": it.saves}));
        return Ok(output::json(&rows.collect::<Vec<_>>())?);
    } else if found.is_empty() {
        say!(
            "No rule to propose yet. One comes after {} of like calls.",
            count(options.least, "approval")
        )?;
    }
    for (folder, suggestion) in found {
        let (rule, saves) = (Visible::new(&suggestion.rule), count(suggestion.saves, "prompt"));
        say!("{BOLD}{rule}{BOLD:#} would have saved {saves} in {folder}.")?;
        if output::agrees("Allow it there?", false)? {
            let rules = [suggestion.rule];
            let places = at(home, Path::new(folder))?;
            change(&places, &Scope { global: false }, |text, project| {
                add_rules(text, project, List::Allow, &rules)
            })?;
        }
    }
    Ok(())
}

/// The call that a person decided, as far as the log's one line tells it.
fn approval(entry: &Entry) -> Option<Approval> {
    let by_person = matches!(entry.outcome.by, By::Device { .. } | By::Terminal);
    let is_whole =
        entry.summary.chars().count() < aye_core::MAX_SUMMARY && !entry.summary.contains("***");
    if !by_person || !is_whole || !matches!(entry.outcome.verdict, Verdict::Allow | Verdict::Deny) {
        return None;
    }
    // Each tool reads the one field that its summary came from.
    let text = entry.summary.replace(" ⏎ ", "\n");
    let input = json!({"command": text, "file_path": text, "url": text});
    Some(Approval {
        tool: entry.tool.to_string(),
        input,
        approved: entry.outcome.verdict == Verdict::Allow,
    })
}
