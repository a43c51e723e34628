//! Takes any tool's call apart. Bash has a module of its own; the other tools are one part each.

use std::path::is_separator;

use serde_json::Value as Json;

use crate::files::{Files, Mode, is_rooted};
use crate::limits::Limit;
use crate::part::{Effect, Part};
use crate::programs::controls;
use crate::shell;
use crate::value::Value;
use crate::wildcard::listed;

/// Tools that only talk to the user or keep Claude Code's own notes. Whatever they start is judged in its turn.
const BOOKKEEPING: &str = "Agent Task TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop TodoWrite TodoRead
    AskUserQuestion EnterPlanMode ExitPlanMode ToolSearch Skill BashOutput KillShell SendMessage StructuredOutput";
/// Words in the name of an MCP tool that only reads, and in that of one that writes after all.
const READING_WORDS: &str =
    "get list read search find fetch describe view show lookup status count resolve";
const WRITING_WORDS: &str =
    "and or create update delete remove write set add send post put run execute replace mark";

pub(crate) fn analyse<'a>(
    tool: &'a str,
    input: &'a Json,
    files: &Files,
) -> Result<Vec<Part<'a>>, Limit> {
    let field = |name: &str| input[name].as_str();
    let mut part = Part::new(tool);
    let mut touch = |path: &'a str, mode| {
        part.source = path;
        let home =
            path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(is_separator));
        // Claude Code trims a path, and resolves `..` before it follows links.
        let path = Value::literal(
            home.map_or(path.to_owned(), |rest| format!("{}{rest}", files.home)).trim(),
        );
        let cwd = Value::literal(&files.cwd);
        let plain = Value::literal(crate::files::normalize(&files.absolute(&cwd, &path).text));
        files.touch(&mut part, &cwd, if path.text.contains("..") { &plain } else { &path }, mode);
    };
    match (tool, field("file_path").or(field("notebook_path"))) {
        ("Bash" | "Monitor", _) if let Some(command) = field("command") => {
            let mut parts = shell::analyse(command, files)?;
            if input["dangerouslyDisableSandbox"] == true {
                parts[0].doubt();
            }
            return Ok(parts);
        }
        ("Read" | "NotebookRead", Some(path)) => touch(path, Mode::Read),
        ("Edit" | "MultiEdit" | "Write" | "NotebookEdit", Some(path)) => touch(path, Mode::Write),
        ("Grep" | "Glob", _) => {
            touch(
                field("path").unwrap_or("."),
                if tool == "Grep" { Mode::Search } else { Mode::List },
            );
            let pattern =
                field(if tool == "Grep" { "glob" } else { "pattern" }).unwrap_or_default();
            if tool == "Grep" && files.is_secret(pattern) {
                part.raise(
                    Effect::Destructive,
                    format!("reads {}, which holds secrets", Value::literal(pattern).shown()),
                );
            } else if pattern.contains("..")
                || pattern
                    .split([',', '{'])
                    .any(|choice| choice.starts_with('~') || is_rooted(choice))
            {
                part.doubt();
            }
        }
        ("WebFetch", _) if let Some(url) = field("url") => {
            part.source = url;
            part.urls.push(url.to_owned());
            part.raise(Effect::NetworkRead, format!("fetches {}", Value::literal(url).shown()));
        }
        ("WebSearch", _) => part.raise(Effect::NetworkRead, "searches the web"),
        ("PowerShell", _) => {
            part.source = field("command").unwrap_or(tool);
            part.raise(Effect::Other, "runs PowerShell, which aye does not read");
            part.doubt();
            let words =
                part.source.split(|char: char| char.is_whitespace() || ";|(){}".contains(char));
            if words
                .map(str::to_lowercase)
                .any(|word| listed("iex invoke-expression format-volume clear-disk", &word))
                || listed(
                    "*remove-item*-r* *rm?-r* *rmdir*/s* *push*-f* *reset*--hard*",
                    &part.source.to_lowercase(),
                )
            {
                part.raise(
                    Effect::Destructive,
                    "seems to delete files or run fetched code, in PowerShell",
                );
            }
            if controls::named_in(part.source) {
                part.raise(Effect::Control, controls::THROUGH_WINDOWS);
            }
        }
        _ => part.raise(Effect::Other, format!("uses {}", Value::literal(tool).shown())),
    }
    Ok(vec![part])
}

pub(crate) fn is_bookkeeping(tool: &str) -> bool {
    listed(BOOKKEEPING, tool) || tool.starts_with("mcp__aye__")
}

/// Whether a call that is not read-only counts as a write. An MCP tool does, unless its name says that it reads.
pub(crate) fn writes(tool: &str) -> bool {
    let Some(rest) = tool.strip_prefix("mcp__") else {
        return !is_bookkeeping(tool) && !tool.starts_with("Web");
    };
    let name = rest.rsplit("__").next().unwrap_or(rest);
    let spaced: String = name
        .chars()
        .flat_map(|char| [char.is_uppercase().then_some('_'), Some(char)])
        .flatten()
        .collect();
    let has = |words| spaced.to_lowercase().split(['_', '-']).any(|word| listed(words, word));
    !is_bookkeeping(tool) && (!has(READING_WORDS) || has(WRITING_WORDS))
}
