//! Every `aye …` command line in the manual and in the help must parse.

#[path = "../tests/all/docs/pages.rs"]
mod pages;

use clap::CommandFactory;
use clap::error::{ContextKind, ErrorKind};

use crate::Cli;

/// What a command's name can follow.
const LEADS: [&str; 6] = ["$ ", "$(", "| ", "&& ", "; ", "or: "];
/// What a command's words can be followed by.
const ENDS: [&str; 9] = ["|", "&", "&&", "||", ";", ">", ">>", "<", "2>"];

/// The arguments of each `aye` command in a line of shell.
fn commands(line: &str) -> Vec<Vec<String>> {
    let starts = line.match_indices("aye ").map(|(start, _)| line.split_at(start));
    let starts = starts.filter(|(before, _)| {
        let only_variables =
            before.split_whitespace().all(|word| word.contains('=') && !word.contains(['"', '\'']));
        only_variables || LEADS.iter().any(|lead| before.ends_with(lead))
    });
    let words = |(before, command): (&str, &str)| {
        let command =
            if before.ends_with("$(") { command.split(')').next().unwrap() } else { command };
        // The help sets a remark off by spaces.
        let command = command.split("   ").next().unwrap();
        let words = shlex::split(command).unwrap_or_else(|| panic!("a quote is open in {line}"));
        let words = words.into_iter().take_while(|word| !ENDS.contains(&word.as_str()));
        words
            .map(|word| word.trim_matches(['[', ']']).to_owned())
            .filter(|word| word != "…")
            .collect()
    };
    starts.map(words).collect()
}

/// A `mention` in a sentence may leave out what is required. Words in capitals stand for any value.
fn mistake(words: &[String], mention: bool) -> Option<String> {
    use ErrorKind::*;
    let error = Cli::command().try_get_matches_from(words).err()?;
    let culprit =
        error.get(ContextKind::InvalidValue).or(error.get(ContextKind::InvalidSubcommand));
    let culprit = culprit.map(ToString::to_string).unwrap_or_default();
    let excused = match error.kind() {
        DisplayHelp | DisplayVersion => true,
        MissingRequiredArgument | MissingSubcommand | DisplayHelpOnMissingArgumentOrSubcommand => {
            mention
        }
        InvalidValue if culprit.is_empty() => mention,
        InvalidValue | ValueValidation | InvalidSubcommand => {
            culprit.chars().all(|it| it.is_ascii_uppercase() || "_…".contains(it))
        }
        _ => false,
    };
    (!excused).then(|| format!("{}: {}", words.join(" "), error.kind()))
}

fn help_examples(command: &clap::Command) -> String {
    let own = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let own = own.split_once("Example").map_or("", |(_, examples)| examples);
    command.get_subcommands().map(help_examples).fold(format!("{own}\n"), |all, next| all + &next)
}

#[test]
fn every_command_line_parses() {
    let mut sources = vec![("--help".to_owned(), help_examples(&Cli::command()), false)];
    for page in pages::pages() {
        for pages::Snippet { language, code } in page.snippets() {
            let code = match language.as_deref() {
                None | Some("sh" | "powershell") => code.replace("\\\n", " "),
                Some("console") => {
                    code.lines().filter(|it| it.starts_with("$ ")).collect::<Vec<_>>().join("\n")
                }
                Some(_) => continue,
            };
            sources.push((page.path.display().to_string(), code, language.is_none()));
        }
    }
    let (mut count, mut mistakes) = (0, Vec::new());
    for (place, code, mention) in sources {
        for words in code.lines().flat_map(commands) {
            count += 1;
            mistakes.extend(mistake(&words, mention).map(|it| format!("{place}: {it}")));
        }
    }
    assert!(count > 200 && mistakes.is_empty(), "of {count}: {mistakes:#?}");
}

#[test]
fn a_wrong_command_line_is_noticed() {
    for (line, mention) in [
        ("aye pare phone", true),
        ("x=$(aye ask 'Go?' --wait 5)", false),
        ("true && aye log --verdict maybe | less", true),
        ("AYE_HOME=/tmp aye revoke    # which?", false),
    ] {
        assert!(mistake(&commands(line)[0], mention).is_some(), "{line}");
    }
}
