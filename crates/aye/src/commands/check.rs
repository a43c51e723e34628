use std::io::{self, BufRead};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use aye_core::Visible;
use aye_hook::rules;
use aye_os::Home;
use aye_rules::{Class, Effect, Explained, Judgement, Places, Policy, Request};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::output::{self, BOLD, DIM, Format, count, say, verdict_style};

/// Shown after a mistake too, and the usual one is to leave out the quotes.
pub const USAGE: &str =
    "aye check [OPTIONS] 'COMMAND IN QUOTES'\n       aye check [OPTIONS] --jsonl";
pub const HELP: &str = r#"Examples:
  aye check 'git status && rm -rf src'
  aye check --tool Write '{"file_path": ".env"}'
  echo '{"command": "ls", "cwd": "."}' | aye check --jsonl"#;

const PART_SHOWN: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    /// The command, quoted as one argument
    #[arg(required_unless_present = "jsonl", conflicts_with = "jsonl")]
    command: Option<String>,
    /// Read lines of {"command", "cwd"}, and print a line of {"class", "verdict", "reason"} for each
    #[arg(long)]
    jsonl: bool,
    /// Judge a call of another tool, whose input is given as JSON
    #[arg(long, default_value = "Bash", conflicts_with = "jsonl")]
    tool: String,
    /// Claude Code's permission mode
    #[arg(long, default_value = "default",
        value_parser = ["default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"])]
    mode: String,
    /// The project's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    #[command(flatten)]
    format: Format,
}

#[derive(Deserialize)]
struct Line {
    command: String,
    cwd: Option<PathBuf>,
}

pub fn run(home: &Home, options: &Options) -> anyhow::Result<()> {
    let places = super::rules::at(home, &options.cwd)?;
    let policy = rules::load(&places);
    super::rules::warn(&policy)?;
    let Some(command) = &options.command else { return lines(home, options, &places, &policy) };
    let input = match options.tool.as_str() {
        "Bash" | "PowerShell" => json!({"command": command}),
        tool => serde_json::from_str(command)
            .with_context(|| format!("the input of {tool} must be JSON"))?,
    };
    let judgement = judge(&policy, options, &input);
    if !options.format.json {
        return Ok(explain(&judgement)?);
    }
    let part = |it: &Explained| json!({"part": it.part.source, "class": class_of(it), "allowed": it.allowed.is_ok(), "reason": reason_of(it)});
    let mut report = summary(&judgement);
    report["parts"] = judgement.parts.iter().map(part).collect();
    Ok(output::json(&report)?)
}

fn lines(home: &Home, options: &Options, places: &Places, policy: &Policy) -> anyhow::Result<()> {
    let mut unreadable = 0;
    for line in io::stdin().lock().split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let line = aye_os::without_mark(&line).trim();
        match serde_json::from_str::<Line>(line) {
            _ if line.is_empty() => {}
            Ok(Line { command, cwd }) => {
                let input = json!({"command": command});
                let judgement = match cwd.filter(|cwd| *cwd != places.cwd) {
                    Some(elsewhere) => {
                        judge(&rules::load(&super::rules::at(home, &elsewhere)?), options, &input)
                    }
                    None => judge(policy, options, &input),
                };
                output::json(&summary(&judgement))?;
            }
            // Each line keeps its place in the output.
            Err(error) => {
                unreadable += 1;
                output::json(
                    &json!({"class": "other", "verdict": "none", "reason": format!("unreadable line: {error}")}),
                )?;
            }
        }
    }
    ensure!(
        unreadable == 0,
        r#"could not read {}; each must be like {{"command": "ls"}}"#,
        count(unreadable, "line")
    );
    Ok(())
}

fn judge<'a>(policy: &Policy, options: &'a Options, input: &'a Value) -> Judgement<'a> {
    policy.judge(Request { tool: &options.tool, input, mode: &options.mode })
}

fn summary(judgement: &Judgement) -> Value {
    let verdict = rules::verdict(judgement.verdict);
    json!({"class": judgement.class.name(), "verdict": verdict, "reason": judgement.reason})
}

fn explain(judgement: &Judgement) -> io::Result<()> {
    let verdict = rules::verdict(judgement.verdict);
    let (name, style) = (verdict.name(), verdict_style(verdict));
    say!(
        "{style}{BOLD}{name}{style:#} ({}): {}",
        judgement.class.name(),
        Visible::new(&judgement.reason)
    )?;
    for it in &judgement.parts {
        say!("  {:<11}  {}", class_of(it), Visible::line(it.part.source, PART_SHOWN))?;
        say!("  {:<11}  {DIM}{}{DIM:#}", "", Visible::new(reason_of(it)))?;
    }
    Ok(())
}

/// The class, with the two levels of risk told apart.
fn class_of(it: &Explained) -> &'static str {
    match it.part.effect {
        Effect::Routine => "routine",
        Effect::Destructive | Effect::Control => "destructive",
        effect => Class::of(effect).name(),
    }
}

fn reason_of<'e>(it: &'e Explained) -> &'e str {
    let (Ok(reason) | Err(reason)) = &it.allowed;
    reason
}
