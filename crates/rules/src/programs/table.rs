//! Reads the tables of programs. They are searched as the text they are written in, so that nothing is built at
//! start-up. `tables/README.md` describes the format.

use crate::files::Mode;
use crate::part::Effect;
use crate::wildcard;

/// The lists of `find`'s harmless tests, which its own module reads.
pub const FIND_FLAGS: [&str; 3] =
    [super::find::SWITCHES, super::find::WITH_TEXT, super::find::WITH_FILE];

/// Roughly in order of use.
const TABLES: [&str; 7] = [
    include_str!("../../tables/text.txt"),
    include_str!("../../tables/git.txt"),
    include_str!("../../tables/files.txt"),
    include_str!("../../tables/system.txt"),
    include_str!("../../tables/languages.txt"),
    include_str!("../../tables/network.txt"),
    include_str!("../../tables/cloud.txt"),
];

/// A program or one of its subcommands.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its names, separated by spaces.
    pub names: &'static str,
    /// 1 for a program, 2 for its subcommands, and so on.
    depth: usize,
    /// Its table, from the line after its heading.
    rest: &'static str,
}

/// What an operand or a flag's value is to its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Text,
    Path(Mode),
    /// A file that is written, or a folder that gets a file for each other operand.
    Destination(Mode),
    /// The folder to work in.
    Folder,
    /// A git revision, path or `revision:path`, whose content is shown.
    Revision,
    /// A branch to check out, or a file whose changes that discards.
    Discarded,
    /// A git setting, as `name=value`.
    Setting,
    /// A shell option, as after `set -o`.
    ShellOption,
    /// The format of `printf`.
    Format,
    /// A glob that picks the files to search.
    Filter,
    Url,
    /// An address that is saved in the current folder, under its last name.
    Download,
    /// Data to send, where `@name` is a file.
    Data,
    /// A variable that is printed.
    Variable,
    /// A variable that is set from the input.
    Assigned,
    Sed,
    Awk,
    Jq,
    Sql,
    /// Code in a language other than the shell's.
    Code,
    /// Shell code, for another shell.
    Shell,
    /// A file of code that is run.
    Script,
    /// This operand and the rest are a command.
    Command,
    /// This operand and the rest are joined into shell code.
    Line,
}

/// One line of an entry that says what a call does.
#[derive(Clone, Copy, Debug)]
pub struct Clause {
    pub conditions: &'static str,
    pub action: &'static str,
    pub roles: &'static str,
    pub reason: &'static str,
}

/// A flag that an entry lists.
#[derive(Clone, Copy, Debug)]
pub struct Listed {
    /// `--name`, `-x`, or `-[xyz]` for several letters.
    pub spelling: &'static str,
    /// Empty for a switch, `?` for a value that can only be attached, `=` and a role for one that is required.
    pub takes: &'static str,
}

impl Entry {
    pub fn programs() -> impl Iterator<Item = Self> {
        TABLES.into_iter().flat_map(Self::all_in)
    }

    pub fn program(name: &str) -> Option<Self> {
        // Finding a name's start is much quicker than reading every heading. No name has a wildcard that early.
        let start = format!(" {}", &name[..name.floor_char_boundary(4)]);
        let tables = TABLES.into_iter().filter(|table| table.contains(&start));
        tables.flat_map(Self::all_in).find(|entry| entry.is_named(name))
    }

    fn all_in(table: &'static str) -> impl Iterator<Item = Self> {
        Self { names: "", depth: 0, rest: table }.children()
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let starts = self.rest.match_indices('@').map(|(start, _)| start);
        let headings =
            starts.filter(move |&start| start == 0 || self.rest.as_bytes()[start - 1] == b'\n');
        let entries = headings.map(move |start| {
            let (heading, rest) =
                self.rest[start..].split_once('\n').unwrap_or((&self.rest[start..], ""));
            let names = heading.trim_start_matches('@');
            Self { names, depth: heading.len() - names.len(), rest }
        });
        entries
            .take_while(move |entry| entry.depth > self.depth)
            .filter(move |entry| entry.depth == self.depth + 1)
    }

    pub fn is_named(self, name: &str) -> bool {
        wildcard::listed(self.names, name)
    }

    /// Its own lines, each as a keyword and the rest.
    fn lines(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let lines = self.rest.lines().take_while(|line| !line.starts_with('@')).map(str::trim);
        lines
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(|line| line.split_once(' ').unwrap_or((line, "")))
    }

    pub fn has(self, keyword: &str) -> bool {
        self.lines().any(|line| line.0 == keyword)
    }

    /// The flags on its lines that start with `keyword`: `flags`, or `shared` for those that subcommands take too.
    pub fn flags(self, keyword: &str) -> Vec<Listed> {
        let mut flags = Vec::new();
        for word in self
            .lines()
            .filter(|line| line.0 == keyword)
            .flat_map(|line| line.1.split_ascii_whitespace())
        {
            if word.starts_with('%') {
                flags.extend(Self::program(word).into_iter().flat_map(|set| set.flags("flags")));
            } else {
                let (spelling, takes) = word.split_at(word.find(['=', '?']).unwrap_or(word.len()));
                flags.push(Listed { spelling, takes });
            }
        }
        flags
    }

    pub fn clauses(self) -> impl Iterator<Item = Clause> {
        let is_clause = |line: &(&str, &str)| {
            !matches!(
                line.0,
                "flags" | "shared" | "ordered" | "dashless" | "unbundled" | "repository"
            )
        };
        self.lines().filter(is_clause).map(|(keyword, rest)| {
            let (conditions, (action, rest)) =
                match rest.split_once(": ").filter(|_| keyword == "when") {
                    Some((conditions, then)) => {
                        (conditions, then.split_once(' ').unwrap_or((then, "")))
                    }
                    None => ("", (keyword, rest)),
                };
            let (roles, reason) = rest.split_once('"').unwrap_or((rest, ""));
            Clause { conditions, action, roles, reason: reason.trim_end_matches('"') }
        })
    }
}

impl Clause {
    pub fn effect(self) -> Option<Effect> {
        Some(match self.action {
            "read" | "machine" | "wrap" => Effect::Read,
            "network" => Effect::NetworkRead,
            "test" => Effect::Test,
            "other" | "runner" => Effect::Other,
            "routine" => Effect::Routine,
            "destructive" | "environment" => Effect::Destructive,
            "control" => Effect::Control,
            _ => return None,
        })
    }
}

impl Listed {
    /// Whether this lists `flag`, given with its dashes.
    pub fn is(self, flag: &str) -> bool {
        match self.spelling.strip_prefix("-[") {
            Some(letters) => flag.len() == 2 && flag != "-]" && letters.contains(&flag[1..]),
            None => self.spelling == flag,
        }
    }

    /// How many of the following arguments it takes, unless a value is attached.
    pub fn values(self) -> usize {
        self.takes.matches('=').count()
    }

    pub fn role(self) -> &'static str {
        self.takes.trim_start_matches(['=', '?'])
    }
}

impl Role {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "" | "text" => Self::Text,
            "name" => Self::Path(Mode::List),
            "file" => Self::Path(Mode::Read),
            "tree" => Self::Path(Mode::Tree),
            "any" => Self::Path(Mode::Pass),
            "key" => Self::Path(Mode::Load),
            "out" => Self::Path(Mode::Write),
            "altered" => Self::Path(Mode::Alter),
            "emptied" => Self::Path(Mode::Empty),
            "deleted" => Self::Path(Mode::Delete),
            "wiped" => Self::Path(Mode::DeleteTree),
            "into" => Self::Destination(Mode::Write),
            "link" => Self::Destination(Mode::Alter),
            "folder" => Self::Folder,
            "revision" => Self::Revision,
            "discarded" => Self::Discarded,
            "setting" => Self::Setting,
            "option" => Self::ShellOption,
            "format" => Self::Format,
            "filter" => Self::Filter,
            "url" => Self::Url,
            "download" => Self::Download,
            "data" => Self::Data,
            "variable" => Self::Variable,
            "assigned" => Self::Assigned,
            "sed" => Self::Sed,
            "awk" => Self::Awk,
            "jq" => Self::Jq,
            "sql" => Self::Sql,
            "code" => Self::Code,
            "shell" => Self::Shell,
            "script" => Self::Script,
            "command" => Self::Command,
            "line" => Self::Line,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(entry: Entry) {
        let lists = entry.lines().filter(|line| matches!(line.0, "flags" | "shared"));
        for set in lists.flat_map(|line| line.1.split(' ')).filter(|word| word.starts_with('%')) {
            assert!(Entry::program(set).is_some(), "{}: no set {set}", entry.names);
        }
        for flag in [entry.flags("flags"), entry.flags("shared")].concat() {
            assert!(
                flag.spelling.starts_with('-') && Role::named(flag.role()).is_some(),
                "{}: {flag:?}",
                entry.names
            );
        }
        for clause in entry.clauses() {
            let effect = clause.effect().unwrap_or_else(|| panic!("{}: {clause:?}", entry.names));
            let roles =
                clause.roles.split_whitespace().map(|role| Role::named(role.trim_end_matches('*')));
            assert!(roles.collect::<Option<Vec<_>>>().is_some(), "{}: {clause:?}", entry.names);
            let needs_reason = effect >= Effect::Routine && clause.action != "environment";
            assert!(
                !needs_reason || !clause.reason.is_empty(),
                "{}: {clause:?} gives no reason",
                entry.names
            );
        }
        check_all(&entry.children().collect::<Vec<_>>());
    }

    fn check_all(entries: &[Entry]) {
        for (index, entry) in entries.iter().enumerate() {
            for name in entry.names.split_whitespace() {
                assert!(
                    !entries[..index].iter().any(|earlier| earlier.is_named(name)),
                    "{name} is never reached"
                );
            }
            check(*entry);
        }
    }

    #[test]
    fn every_line_of_the_tables_is_well_formed() {
        check_all(&Entry::programs().collect::<Vec<_>>());
        for name in Entry::programs().flat_map(|program| program.names.split_whitespace()) {
            assert!(Entry::program(&name.replace('*', "x")).is_some(), "{name} is not found");
        }
    }
}
