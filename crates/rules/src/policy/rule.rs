//! One rule, as the user writes it, and what it matches.
//!
//! A rule that stops something matches whenever it may apply. One that allows matches only when it surely does.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;

use crate::files::{Access, Files, Mode, as_in_bash, below, is_rooted, respelled};
use crate::part::{Command, Part};
use crate::wildcard::{self, matches, matches_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule<'r> {
    Command(&'r str),
    /// Searched for in each command, as cc-buddy-bridge's patterns are.
    Regex(&'r str),
    Read(&'r str),
    Edit(&'r str),
    Url(&'r str),
    Tool(&'r str),
}

/// A call's parts, with the programs that they run. Most rules are for another program, and must not
/// cost a look at each part.
pub struct Call<'c> {
    pub tool: &'c str,
    pub parts: &'c [Part<'c>],
    programs: BTreeSet<Cow<'c, str>>,
}

impl<'c> Call<'c> {
    pub fn new(tool: &'c str, parts: &'c [Part<'c>]) -> Self {
        let commands = parts.iter().filter_map(|part| part.command.as_ref());
        let names = |it: &'c Command| {
            let run = [0].into_iter().chain(it.script).map(|index| it.words[index].as_str());
            run.chain(it.line.split_whitespace().next()).map(program_name)
        };
        Self { tool, parts, programs: commands.flat_map(names).collect() }
    }

    fn may_run(&self, pattern: &str) -> bool {
        let program = without_tail(pattern).unwrap_or(pattern).split_whitespace().next();
        program
            .filter(|it| is_plain_name(it))
            .is_none_or(|it| self.programs.contains(&program_name(it)))
    }
}

fn is_plain_name(word: &str) -> bool {
    !word.starts_with('-') && !word.contains(['*', '?', '\\', '\'', '"'])
}

/// Without its folder, in lower case.
fn program_name(path: &str) -> Cow<'_, str> {
    let name = path.rsplit('/').next().unwrap_or(path);
    if name.contains(char::is_uppercase) { name.to_lowercase().into() } else { name.into() }
}

impl<'r> Rule<'r> {
    pub fn parse(text: &'r str) -> Result<Self, &'static str> {
        let text = text.trim();
        let name =
            &text[..text.find(|char: char| !char.is_ascii_alphanumeric()).unwrap_or(text.len())];
        let is_tool = name.starts_with(|char: char| char.is_ascii_uppercase())
            && name.contains(char::is_lowercase);
        let Some(inside) = text[name.len()..].strip_prefix('(') else {
            return match text {
                "" => Err("a rule cannot be empty"),
                _ if text.starts_with("mcp__") || (is_tool && name == text) => Ok(Self::Tool(text)),
                _ => Ok(Self::Command(text)),
            };
        };
        let inside = inside.strip_suffix(')').ok_or("this rule lacks its closing bracket")?;
        match name {
            _ if inside.is_empty() => Err("this rule's brackets are empty"),
            "Bash" => Ok(Self::Command(inside)),
            "Regex" => Ok(Self::Regex(inside)),
            "Read" => Ok(Self::Read(inside)),
            "Edit" | "Write" => Ok(Self::Edit(inside)),
            "WebFetch" => Ok(Self::Url(inside)),
            _ => Err("only Bash, Read, Edit, WebFetch and Regex take a pattern in brackets"),
        }
    }

    /// Whether an ask or deny rule applies to any part of a call.
    pub fn stops(self, call: &Call, files: &Files) -> bool {
        !matches!(self, Self::Command(pattern) if !call.may_run(pattern))
            && call.parts.iter().any(|part| self.stops_part(call.tool, part, files))
    }

    fn stops_part(self, tool: &str, part: &Part, files: &Files) -> bool {
        let stops_file = |pattern, changes: bool| {
            let accesses = part
                .accesses
                .iter()
                .filter(|access| access.mode.changes() == changes && access.mode != Mode::List);
            accesses
                .flat_map(|access| [&access.named, &access.real])
                .any(|path| may_cover(pattern, path, files))
        };
        match (self, &part.command) {
            (Self::Tool(pattern), _) => names_tool(pattern, tool),
            (Self::Command(pattern), Some(command)) => may_match(pattern, command),
            (Self::Regex(pattern), Some(command)) => {
                search(pattern, &command.line).unwrap_or(true)
                    || search(pattern, &command.words.join(" ")) == Some(true)
            }
            (Self::Read(pattern), _) => stops_file(pattern, false),
            (Self::Edit(pattern), _) => stops_file(pattern, true),
            (Self::Url(pattern), _) => {
                part.urls.iter().any(|url| matches_url(pattern, url).unwrap_or(true))
            }
            (Self::Command(_) | Self::Regex(_), None) => false,
        }
    }

    /// How closely an allow rule names a part, if it matches it.
    pub fn allows(self, tool: &str, part: &Part, files: &Files) -> Option<Fit> {
        let fit_if = |fits: bool, fit| fits.then_some(fit);
        match (self, &part.command) {
            (Self::Tool(pattern), _) => fit_if(names_tool(pattern, tool), Fit::Broad),
            (Self::Regex(pattern), Some(command)) => {
                fit_if(search(pattern, &command.line)?, Fit::Broad)
            }
            (Self::Command(pattern), Some(command)) if wildcard::is_exact(pattern) => {
                // The same words may mean other files in another folder.
                fit_if(matches(pattern, &command.line) || command.folder.is_some(), Fit::Named)?;
                fit_if(matches(pattern, &command.placed()), Fit::Exact)
                    .or(fit_if(matches(pattern, &command.line), Fit::Broad))
            }
            (Self::Command(pattern), Some(command)) => {
                let fits = match without_tail(pattern) {
                    Some(start) => starts_with(start, &command.line),
                    None => matches(pattern, &command.line),
                };
                let named = || {
                    pattern.split([' ', ':']).take_while(|word| wildcard::is_exact(word)).count()
                        >= command.named
                };
                fits.then(|| if named() { Fit::Named } else { Fit::Broad })
            }
            (Self::Read(pattern) | Self::Edit(pattern), None) => {
                let covers = |access: &Access| {
                    access.mode.changes() == matches!(self, Self::Edit(_))
                        && surely_covers(pattern, access, files)
                };
                let is_exact = wildcard::is_exact(pattern)
                    && part.accesses.iter().all(|access| {
                        !access.matched && matches_path(&anchored(pattern, files), &access.real)
                    });
                let fits = !part.accesses.is_empty() && part.accesses.iter().all(covers);
                fit_if(fits, if is_exact { Fit::Exact } else { Fit::Broad })
            }
            (Self::Url(pattern), None) => {
                fit_if(matches_url(pattern, part.urls.first()?)?, Fit::Broad)
            }
            _ => None,
        }
    }
}

/// How closely an allow rule names what it allows. The riskier the part, the closer the fit that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Broad,
    /// It spells out the program and its subcommand.
    Named,
    /// It has no wildcard.
    Exact,
}

fn names_tool(pattern: &str, tool: &str) -> bool {
    let is_server = pattern.starts_with("mcp__")
        && tool.strip_prefix(pattern).is_some_and(|rest| rest.starts_with("__"));
    is_server
        || matches(pattern, tool)
        || (pattern == "Edit" && wildcard::listed("MultiEdit Write NotebookEdit", tool))
}

/// The pattern without a last ` *`, or `:*` as Claude Code also spells it.
fn without_tail(pattern: &str) -> Option<&str> {
    pattern.strip_suffix(" *").or_else(|| pattern.strip_suffix(":*"))
}

/// Whether the pattern matches the line's first words.
fn starts_with(pattern: &str, line: &str) -> bool {
    // Most rules are for another program, which the first letter shows.
    let may_fit =
        pattern.starts_with(['*', '?', '\\']) || pattern.bytes().next() == line.bytes().next();
    may_fit && (matches(pattern, line) || matches(&format!("{pattern} *"), line))
}

/// Matches the command as written, or by its parsed form: wherever the flags stand, and however they are bundled.
fn may_match(pattern: &str, command: &Command) -> bool {
    let pattern = without_tail(pattern).unwrap_or(pattern);
    starts_with(pattern, &command.line)
        || (command.line.starts_with("./")
            && starts_with(pattern, command.line.trim_start_matches("./")))
        || may_match_words(pattern, command, &command.words, command.named)
        || command
            .script
            .is_some_and(|at| may_match_words(pattern, command, &command.words[at..], 1))
}

/// The first `named` of the `words` must stand as the pattern has them. Other operands may come between the rest.
fn may_match_words(pattern: &str, command: &Command, words: &[String], named: usize) -> bool {
    let has_flag = |flag: &str| command.flags.iter().any(|given| matches(flag, given));
    let fits = |wanted: &str, word: &str| {
        matches(
            wanted.trim_matches(['\'', '"']).trim_start_matches("./"),
            word.trim_start_matches("./"),
        )
    };
    // The value of a flag that the tables do not know is among the operands.
    let has_value =
        |wanted: &str| command.values.iter().chain(&words[named..]).any(|it| fits(wanted, it));
    let (mut next, mut skips, mut follows_flag) = (0, false, false);
    pattern.split_whitespace().all(|wanted| {
        if let Some(letters) = wanted.strip_prefix('-') {
            follows_flag = true;
            return has_flag(wanted)
                || wanted
                    .split_once('=')
                    .is_some_and(|(flag, value)| has_flag(flag) && has_value(value))
                || letters.chars().all(|letter| has_flag(&format!("-{letter}")));
        } else if wanted == "*" {
            skips = true;
            return true;
        } else if std::mem::take(&mut follows_flag) && has_value(wanted) {
            return true;
        }
        let reach = if std::mem::take(&mut skips) || next >= named { words.len() } else { 1 };
        let is_program = |word: &str| {
            next == 0 && is_plain_name(wanted) && program_name(wanted) == program_name(word)
        };
        let found = words[next..]
            .iter()
            .take(reach)
            .position(|word| fits(wanted, word) || is_program(word));
        found.inspect(|skipped| next += skipped + 1).is_some()
    })
}

/// Nothing if the pattern is not valid.
fn search(pattern: &str, line: &str) -> Option<bool> {
    // Compiling is slow, and most patterns start with a program's name that rules them out.
    if let Some(rest) = pattern.strip_prefix('^').filter(|_| !has_outer_alternative(pattern)) {
        let literal = rest
            .find(|char: char| !char.is_ascii_alphanumeric() && char != ' ')
            .unwrap_or(rest.len());
        let is_optional = rest[literal..].starts_with(['?', '*', '{']);
        if !line.starts_with(&rest[..literal.saturating_sub(usize::from(is_optional))]) {
            return Some(false);
        }
    }
    thread_local!(static COMPILED: RefCell<BTreeMap<String, Option<Regex>>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        let regex = compiled.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok());
        Some(regex.as_ref()?.is_match(line))
    })
}

fn has_outer_alternative(pattern: &str) -> bool {
    let mut depth = 0;
    let is_unclear = pattern.contains('|') && (pattern.contains(r"\(") || pattern.contains('['));
    is_unclear
        || pattern.chars().any(|char| {
            depth += i32::from(char == '(') - i32::from(char == ')');
            char == '|' && depth <= 0
        })
}

/// The pattern as an absolute one. A relative one starts at the top of the project.
fn anchored(pattern: &str, files: &Files) -> String {
    let pattern = pattern.trim_end_matches('/');
    match pattern.strip_prefix("~/") {
        Some(rest) => format!("{}/{rest}", wildcard::escape(&files.resolve(&files.home))),
        // Claude Code's rules spell an absolute path with two slashes.
        None if pattern.starts_with('/') => {
            respelled(&format!("/{}", pattern.trim_start_matches('/')))
        }
        None if is_rooted(pattern) => respelled(pattern),
        None => {
            format!("{}/{}", wildcard::escape(&files.project), pattern.trim_start_matches("./"))
        }
    }
}

/// Whether the pattern names the file or a folder above it.
pub fn surely_covers(pattern: &str, access: &Access, files: &Files) -> bool {
    matches_path(&format!("{}/**", anchored(pattern, files)), &access.real)
}

/// The same, in any letter case, and for a pattern that is not absolute at any depth.
pub fn may_cover(pattern: &str, path: &str, files: &Files) -> bool {
    // On Windows a backslash stands between names, but before a bracket it may be an escape.
    let with_slashes = pattern.replace(std::path::MAIN_SEPARATOR, "/");
    may_cover_as_spelled(&with_slashes, path, files)
        || (with_slashes != pattern
            && pattern.contains('[')
            && may_cover_as_spelled(pattern, path, files))
}

fn may_cover_as_spelled(pattern: &str, path: &str, files: &Files) -> bool {
    let pattern = wildcard::widen(&pattern.trim_end_matches('/').to_lowercase());
    let covers =
        |pattern: &str, path: &str| matches_path(&format!("{pattern}/**"), &path.to_lowercase());
    if let Some(rest) = pattern.strip_prefix("~/") {
        let homes = [files.home.clone(), files.resolve(&files.home)];
        return homes.iter().any(|home| below(home, path).is_some_and(|path| covers(rest, path)));
    }
    let rest = pattern.trim_start_matches("../").trim_start_matches("./").trim_start_matches('/');
    // In Claude Code's rules, one slash means the folder of the settings file.
    let inside = files
        .in_project(path)
        .filter(|_| !pattern.starts_with("//") && !pattern.starts_with("../"));
    covers(&format!("/{rest}"), as_in_bash(path).as_deref().unwrap_or(path))
        || (is_rooted(rest) && covers(rest, path))
        || (!pattern.starts_with("//") && covers(&format!("**/{rest}"), inside.unwrap_or(path)))
}

/// Whether `domain:HOST` or `SCHEME://HOST/PATH` matches. Nothing if the URL's host is not plain to see.
fn matches_url(pattern: &str, url: &str) -> Option<bool> {
    let (scheme, host, path) = split_url(url);
    let is_plain = host.chars().all(|char| char.is_ascii_alphanumeric() || ".-_:[]".contains(char));
    if !is_plain || host.is_empty() {
        return None;
    }
    let host = host.to_lowercase();
    let name = host.rsplit_once(':').map_or(host.as_str(), |(name, _)| name).trim_end_matches('.');
    let (wanted_scheme, wanted_host, wanted_path) =
        split_url(pattern.strip_prefix("domain:").unwrap_or(pattern));
    let wanted_host = wanted_host.to_lowercase();
    if !matches(&wanted_host, name) && !matches(&wanted_host, &host) {
        return Some(false);
    }
    let climbs = path.contains("..") || path.to_lowercase().contains("%2e");
    let fits_path = wanted_path.is_empty()
        || (!climbs).then(|| matches(wanted_path, if path.is_empty() { "/" } else { path }))?;
    Some(fits_path && (wanted_scheme.is_empty() || wanted_scheme.eq_ignore_ascii_case(scheme)))
}

pub fn split_url(url: &str) -> (&str, &str, &str) {
    let (scheme, rest) =
        url.split_once("://").filter(|(scheme, _)| !scheme.contains('/')).unwrap_or(("", url));
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    (scheme, host, path)
}
