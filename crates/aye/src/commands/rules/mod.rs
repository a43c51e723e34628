//! `aye rules`.

mod suggest;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use aye_core::Visible;
use aye_hook::rules;
use aye_os::Home;
use aye_rules::{Guard, List, Places, Policy, Request, Verdict, add_rules};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use crate::output::{self, DIM, Format, WARNING, count, say};

pub const HELP: &str = "Examples:
  aye rules
  aye rules allow 'npm test *' 'cargo build *'
  aye rules deny --global 'git push --force'
  aye rules guard risky
  aye rules suggest";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Let matching calls through
    #[command(after_help = "Example:\n  aye rules allow 'npm test *'")]
    Allow(Rules),
    /// Ask about matching calls
    #[command(after_help = "Example:\n  aye rules ask 'Edit(migrations/**)'")]
    Ask(Rules),
    /// Refuse matching calls
    #[command(after_help = "Example:\n  aye rules deny --global 'mcp__db__drop_*'")]
    Deny(Rules),
    /// Take rules out again
    #[command(after_help = "Example:\n  aye rules remove 'npm test *'")]
    Remove(Rules),
    /// Set what is asked about
    #[command(after_help = "Example:\n  aye rules guard --global risky")]
    Guard {
        #[arg(value_parser = PossibleValuesParser::new(Guard::ALL.map(Guard::name))
            .try_map(|name| Guard::named(&name).ok_or("no such level")))]
        level: Guard,
        #[command(flatten)]
        scope: Scope,
    },
    /// Add the patterns of cc-buddy-bridge's matchers.toml, for every project
    #[command(after_help = "Examples:\n  aye rules import\n  aye rules import matchers.toml")]
    Import {
        /// Where cc-buddy-bridge keeps it, unless given
        file: Option<PathBuf>,
    },
    /// Propose rules from what you keep approving
    #[command(after_help = "Examples:\n  aye rules suggest\n  aye rules suggest --json")]
    Suggest(suggest::Options),
}

#[derive(clap::Args)]
struct Rules {
    #[arg(required = true, value_name = "RULE")]
    rules: Vec<String>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Args)]
struct Scope {
    /// For every project, and not only this folder
    #[arg(long)]
    global: bool,
}

pub fn run(home: &Home, options: Options) -> anyhow::Result<()> {
    let places = &here(home)?;
    let add = |list, rules| add(places, list, &rules);
    match options.action {
        None => list(places, options.format),
        Some(Action::Allow(rules)) => add(List::Allow, rules),
        Some(Action::Ask(rules)) => add(List::Ask, rules),
        Some(Action::Deny(rules)) => add(List::Deny, rules),
        Some(Action::Remove(Rules { rules, scope })) => change(places, &scope, |text, project| {
            rules.iter().try_fold(text.to_owned(), |text, rule| {
                aye_rules::remove_rule(&text, project, rule)
            })
        }),
        Some(Action::Guard { level, scope }) => {
            change(places, &scope, |text, project| aye_rules::set_guard(text, project, level))
        }
        Some(Action::Import { file }) => import(places, file),
        Some(Action::Suggest(options)) => suggest::run(home, &options),
    }
}

fn add(places: &Places, list: List, Rules { rules, scope }: &Rules) -> anyhow::Result<()> {
    let is_word = |rule: &String| {
        !rule.contains([' ', '('])
            && !rule.starts_with("mcp__")
            && !rule.starts_with(char::is_uppercase)
    };
    ensure!(
        rules.len() == 1 || !rules.iter().all(is_word),
        "is that one rule or {}? Quote it as '{}', or add one at a time",
        rules.len(),
        rules.join(" ")
    );
    change(places, scope, |text, project| add_rules(text, project, list, rules))?;
    let policy = (list == List::Allow).then(|| Policy::load(places));
    for rule in rules {
        say!("  {}  {}", list.name(), Visible::new(rule))?;
        let Some(policy) = policy.as_ref().filter(|_| !rule.contains('(')) else { continue };
        let input = json!({"command": rule.replace('*', "x")});
        let example = policy.judge(Request { tool: "Bash", input: &input, mode: "default" });
        if example.verdict == Verdict::Ask {
            output::warn(&format!("such a call can still ask: {}", example.reason))?;
        }
    }
    Ok(())
}

/// As for a session that started in the current folder.
pub fn here(home: &Home) -> io::Result<Places> {
    at(home, Path::new("."))
}

pub fn at(home: &Home, folder: &Path) -> io::Result<Places> {
    let folder =
        std::path::absolute(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })?;
    rules::places(home, &folder, &folder)
}

pub fn warn(policy: &Policy) -> io::Result<()> {
    rules::warning(policy).map_or(Ok(()), |warning| writeln!(io::stderr(), "{warning}"))
}

fn list(places: &Places, format: Format) -> anyhow::Result<()> {
    let policy = rules::load(places);
    if format.json {
        let mut report =
            json!({"guard": policy.guard().name(), "groups": policy.groups().collect::<Vec<_>>()});
        for list in List::ALL {
            report[list.name()] = policy
                .rules(list)
                .map(|(rule, advice)| json!({"rule": rule, "advice": advice}))
                .collect();
        }
        output::json(&report)?;
    } else {
        say!("guard  {}", policy.guard().name())?;
        policy.groups().try_for_each(|group| say!("group  {group}"))?;
        for list in List::ALL {
            for (rule, advice) in policy.rules(list) {
                let advice = advice.map(|advice| format!("  {DIM}{}{DIM:#}", Visible::new(advice)));
                say!("{:<5}  {}{}", list.name(), Visible::new(rule), advice.unwrap_or_default())?;
            }
        }
    }
    policy.problems.first().map_or(Ok(()), |problem| {
        Err(anyhow!("{problem}. Until that is fixed, no rule allows anything"))
    })
}

fn change(
    places: &Places,
    scope: &Scope,
    edit: impl FnOnce(&str, Option<&str>) -> Result<String, String>,
) -> anyhow::Result<()> {
    let project = (!scope.global).then(|| places.project.to_string_lossy());
    let file = places.config.display();
    rules::edit(places, |text| edit(text, project.as_deref()))
        .with_context(|| format!("cannot change {file}"))?;
    Ok(say!(
        "Saved in {file}, for {}.",
        Visible::new(project.as_deref().unwrap_or("every project"))
    )?)
}

fn import(places: &Places, file: Option<PathBuf>) -> anyhow::Result<()> {
    let file = file.unwrap_or_else(|| {
        let base = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
        base.map_or_else(|| places.home.join(".config"), PathBuf::from)
            .join("cc-buddy-bridge/matchers.toml")
    });
    let text = super::read_named_file(&file)?;
    let import = aye_rules::import_matchers(&text)
        .map_err(|problem| anyhow!("{}, {problem}", file.display()))?;
    for skipped in &import.skipped {
        say!("{WARNING}left out:{WARNING:#} {}", Visible::new(skipped))?;
    }
    ensure!(
        import.strict || import.allow.len() + import.ask.len() > 0,
        "{} has no patterns to import",
        file.display()
    );
    change(places, &Scope { global: true }, |text, project| {
        let text = add_rules(
            &add_rules(text, project, List::Allow, &import.allow)?,
            project,
            List::Ask,
            &import.ask,
        )?;
        if import.strict { aye_rules::set_guard(&text, project, Guard::Strict) } else { Ok(text) }
    })?;
    let guard = if import.strict { ", and set the guard to strict" } else { "" };
    Ok(say!(
        "Imported {} and {}{guard}.",
        count(import.allow.len(), "allow rule"),
        count(import.ask.len(), "ask rule")
    )?)
}
