//! Looks through code in awk, jq, SQL and general languages. Only awk and jq can be found harmless.

use super::code::Finding;
use crate::files::Mode;
use crate::part::Effect;
use crate::shell::is_secret_name;
use crate::wildcard::listed;

/// Nothing, if the program only prints. The checks err towards finding too much.
pub fn awk(program: &str) -> Vec<Finding> {
    let reaches_out = |code: &str| {
        ["system", "ENVIRON", "ARGV", "SYMTAB", "extension", "@", "\\\n"]
            .iter()
            .any(|name| code.contains(name))
    };
    let is_suspect = reaches_out(program) || program.contains(['|', '>', '<']);
    if !is_suspect
        || awk_code(program).is_some_and(|code| !reaches_out(&code) && !awk_redirects(&code))
    {
        return Vec::new();
    }
    let mut findings = code(program);
    findings.push(Finding::Does(Effect::Other, "has an awk program that may do more than print"));
    findings
}

/// The program without its strings, regular expressions and comments, unless awks could disagree on where they end.
fn awk_code(program: &str) -> Option<String> {
    const LONGEST: usize = 8 * 1024;
    if program.len() > LONGEST {
        return None;
    }
    let mut code = String::new();
    let mut chars = program.chars();
    while let Some(char) = chars.next() {
        let before = if char == '/' { code.trim_end_matches([' ', '\t']) } else { "" };
        let starts_regex = char == '/'
            && (before.is_empty()
                || before
                    .ends_with(['(', ',', '~', '!', '&', '|', '{', '}', ';', '\n', '=', '?', ':']));
        if char == '"' || starts_regex {
            let mut brackets = 0;
            loop {
                match chars.next()? {
                    '\\' => drop(chars.next()),
                    // A `]` that comes first is a member, and `[:alpha:]` nests.
                    '[' if starts_regex
                        && (chars.as_str().starts_with(']')
                            || chars.as_str().starts_with("^]")) =>
                    {
                        return None;
                    }
                    '[' if starts_regex => brackets += 1,
                    ']' if brackets > 0 => brackets -= 1,
                    end if end == char && brackets > 0 => return None,
                    end if end == char => break,
                    _ => {}
                }
            }
            code.push('0');
        } else if char == '#' {
            chars.find(|&char| char == '\n');
            code.push('\n');
        } else if char == '/' && may_start_regex(before) && chars.as_str().contains('/') {
            // Read as a division, a regular expression could hide a quote.
            return None;
        } else {
            code.push(char);
        }
    }
    Some(code)
}

/// Whether a `/` after this code could be anything but a division.
fn may_start_regex(before: &str) -> bool {
    let word = before
        .rsplit(|char: char| !char.is_ascii_alphanumeric() && char != '_')
        .next()
        .unwrap_or_default();
    let is_keyword =
        listed("*print *printf *return *else *do *in *case *getline *length *exit", word);
    let follows_condition = before.ends_with(')')
        && ["if", "while", "for"].iter().any(|keyword| before.contains(keyword));
    is_keyword || follows_condition || (word.is_empty() && !before.ends_with([')', ']']))
}

fn awk_redirects(code: &str) -> bool {
    let redirects_print = |statement: &str| {
        let mut depth = 0;
        let printed = statement.split_once("print").map_or("", |(_, printed)| printed);
        printed.chars().any(|char| {
            depth += i32::from(char == '(') - i32::from(char == ')');
            char == '>' && depth <= 0
        })
    };
    code.replace("||", "").contains('|')
        || (code.contains("getline") && code.contains('<'))
        || code.split([';', '{', '}']).any(redirects_print)
}

/// jq and yq can read the environment and load files.
pub fn jq(filter: &str) -> Vec<Finding> {
    let is_call = |(start, name): (usize, &str)| {
        let (before, after) = (&filter[..start], &filter[start + name.len()..]);
        let is_field = before.ends_with(|char: char| char.is_alphanumeric() || "._".contains(char));
        let is_string = (before.ends_with('"') && after.starts_with('"'))
            || (after.starts_with(':') && !before.ends_with('$') && name != "env");
        !is_field
            && !is_string
            && (name == "load" || !after.starts_with(|char: char| char.is_alphanumeric()))
    };
    let calls = |names: &[&str]| names.iter().any(|name| filter.match_indices(name).any(is_call));
    if calls(&["env", "ENV", "strenv", "envsubst"]) {
        let prints_secret =
            matches!(filter.trim(), "env" | "$ENV") || words(filter).any(is_secret_name);
        vec![Finding::Does(
            if prints_secret { Effect::Destructive } else { Effect::Other },
            "reads the environment",
        )]
    } else if calls(&["import", "include", "load", "eval", "system", "modulemeta"]) {
        vec![Finding::Does(Effect::Other, "has a filter that loads other files")]
    } else {
        Vec::new()
    }
}

/// Statements for SQL databases, Redis and MongoDB.
pub fn sql(statements: &str) -> Vec<Finding> {
    let lower = statements.to_lowercase();
    // Every other stretch between single quotes is a string.
    let code: String =
        if lower.contains("db.") { lower } else { lower.split('\'').step_by(2).collect() };
    let destroys = |statement: &str| {
        let words: Vec<&str> = words(statement).collect();
        let has = |patterns| words.iter().any(|word| listed(patterns, word));
        has("drop truncate flushall flushdb dropdatabase deletemany deleteone")
            || (has("delete") && has("from") && !has("on"))
            || listed("delete del unlink shutdown", words.first().unwrap_or(&""))
            || (words.first() == Some(&"update") && !has("where"))
    };
    let destructive = code
        .split(';')
        .any(destroys)
        .then_some(Finding::Does(Effect::Destructive, "deletes or overwrites data in a database"));
    destructive.into_iter().collect()
}

/// Risks that are plain to see in a one-liner of Python, JavaScript, Perl or Ruby. Such code is never read-only.
pub fn code(code: &str) -> Vec<Finding> {
    let calls = |names: &str| names.split(' ').any(|name| code.contains(name));
    let deletes = if calls("rmtree( rm_rf rm_r( remove_tree( removedirs( rmSync( .rm(") {
        Some(Mode::DeleteTree)
    } else {
        (calls("os.remove( unlinkSync( File.delete") || words(code).any(|word| word == "unlink"))
            .then_some(Mode::Delete)
    };
    let runs = calls("system( popen( execSync( exec( subprocess.");
    let mut findings = Vec::new();
    if calls("exec( eval(") && calls("urlopen( requests.get( fetch(") {
        findings.push(Finding::Does(Effect::Destructive, "runs downloaded code"));
    }
    let dumps_environment =
        calls("print(os.environ) dict(os.environ) log(process.env) stringify(process.env)");
    if dumps_environment
        || (calls("environ getenv process.env ENV")
            && calls("print log( puts")
            && words(code).any(is_secret_name))
    {
        findings.push(Finding::Does(Effect::Destructive, "prints secrets from the environment"));
    }
    const MOST_STRINGS: usize = 50;
    let strings: Vec<&str> = strings(code).take(MOST_STRINGS).collect();
    for string in &strings {
        findings.push(Finding::Uses((*string).to_owned(), Mode::Pass));
        if runs && string.contains(' ') {
            findings.push(Finding::Runs((*string).to_owned()));
        }
    }
    // A command can also be a list of its words.
    for list in code.split("([").skip(1).take(if runs { MOST_STRINGS } else { 0 }) {
        let words = self::strings(list.split(']').next().unwrap_or(list));
        let words = words.map(|word| crate::value::Value::literal(word).quoted());
        findings.push(Finding::Runs(words.collect::<Vec<_>>().join(" ")));
    }
    if let Some(mode) = deletes {
        let target = strings.iter().rfind(|string| !matches!(**string, "fs" | "node:fs"));
        findings.push(Finding::Uses(
            target.map_or(crate::value::UNKNOWN.to_string(), |path| (*path).to_owned()),
            mode,
        ));
    }
    findings
}

fn strings(mut code: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let open = code.find(['\'', '"'])?;
        let (string, rest) = code[open + 1..].split_once(&code[open..=open])?;
        code = rest;
        Some(string)
    })
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|char: char| !char.is_ascii_alphanumeric() && char != '_')
        .filter(|word| !word.is_empty())
}
