//! `find`, whose arguments are an expression that can delete, write and run commands.

use crate::files::Mode;
use crate::part::Effect;
use crate::shell::{Output, Shell};
use crate::value::Value;
use crate::wildcard::listed;

/// Options before the folders, on GNU and BSD.
const OPTIONS: &str = "-H -L -P -E -X -d -s -x -O? --";
pub const SWITCHES: &str =
    "( ) ! , -a -and -o -or -not -print -print0 -ls -prune -quit -empty -true -false -depth -xdev
    -mount -daystart -follow -noleaf -nouser -nogroup -readable -writable -executable -nowarn -warn
    -ignore_readdir_race -xattr -acl -help --help -version --version";
pub const WITH_TEXT: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -ilname
    -type -xtype -fstype -maxdepth -mindepth -size -perm -user -group -uid -gid -inum -links -used -flags -printf
    -atime -ctime -mtime -Btime -amin -cmin -mmin -Bmin -newerat -newerct -newermt -newerBt -context";
pub const WITH_FILE: &str = "-newer -anewer -cnewer -mnewer -Bnewer -samefile -newer??";
const WITH_OUTPUT: &str = "-fprint -fprint0 -fprintf -fls";

impl Shell<'_, '_> {
    pub(super) fn find(&mut self, part: usize, arguments: &[Value]) -> Output {
        let options = arguments.iter().take_while(|word| listed(OPTIONS, &word.text)).count();
        let is_folder =
            |word: &&Value| !word.text.starts_with('-') && !matches!(word.text.as_str(), "(" | "!");
        let count = arguments[options..].iter().take_while(is_folder).count();
        let (folders, expression) = arguments[options..].split_at(count);
        let here = [Value::literal(".")];
        let folders = if folders.is_empty() { &here } else { folders };
        let follows_links =
            arguments.iter().any(|word| matches!(word.text.as_str(), "-L" | "-follow"));
        folders.iter().for_each(|folder| self.touch(part, folder, Mode::List));
        if follows_links {
            self.parts[part].unconfine("follows links, which can lead anywhere");
        }

        let found = found(folders, expression);
        let mut words = expression.iter();
        while let Some(word) = words.next() {
            match word.text.as_str() {
                "-delete" => {
                    found.iter().for_each(|files| self.touch(part, files, Mode::Delete));
                    self.spend(0)?;
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let rest = words.as_slice();
                    let ends = |index: &usize| {
                        rest[*index].text == ";"
                            || (*index > 0
                                && rest[*index].text == "+"
                                && rest[index - 1].text == "{}")
                    };
                    let length = (0..rest.len()).find(ends).unwrap_or(rest.len());
                    words.nth(length);
                    // Such a word could turn out to end the command, and the rest would be find's own.
                    if word.text.ends_with("dir") || !rest[..length].iter().all(Value::is_literal) {
                        self.parts[part].doubt();
                    }
                    for files in &found {
                        let mut command = rest[..length].to_vec();
                        self.replace_in(&mut command, "{}", files)?;
                        self.subshell(|shell| shell.run(&command))?;
                    }
                }
                test if listed(SWITCHES, test) => {}
                test if listed(WITH_TEXT, test) => match words.next() {
                    Some(value) if !value.is_certain() => self.parts[part].doubt(),
                    Some(value) if value.glob => self.touch(part, value, Mode::List),
                    _ => {}
                },
                test if listed(WITH_FILE, test) => {
                    words.next().into_iter().for_each(|file| self.touch(part, file, Mode::List))
                }
                action if listed(WITH_OUTPUT, action) => {
                    self.parts[part].raise(Effect::Other, "writes what it finds to a file");
                    words.next().into_iter().for_each(|file| self.touch(part, file, Mode::Write));
                }
                // BSD's `-depth` can take a number.
                number if number.parse::<i32>().is_ok() => {}
                _ => self.parts[part].raise(
                    Effect::Other,
                    format!("passes {} to find, which is not known to be harmless", word.shown()),
                ),
            }
            if !word.is_literal() {
                self.parts[part].doubt();
            }
        }
        Ok(Value { guessed: true, ..Value::join(&found) })
    }
}

/// Globs for the files that the expression picks. They name each `-name` only if nothing else can be picked.
fn found(folders: &[Value], expression: &[Value]) -> Vec<Value> {
    const MOST: usize = 8;
    let tests =
        expression.iter().take_while(|word| !listed("-exec* -ok* -delete", &word.text)).count();
    let tests = &expression[..tests];
    let mut names = Vec::new();
    for branch in tests.split(|word| matches!(word.text.as_str(), "-o" | "-or" | ",")) {
        let is_name = |index: &usize| {
            let negated = || {
                branch[..*index]
                    .iter()
                    .rev()
                    .find(|word| word.text != "(")
                    .is_some_and(|word| listed("! -not", &word.text))
            };
            listed("-name -iname", &branch[*index].text) && !negated()
        };
        let name = (0..branch.len()).find(is_name).and_then(|index| branch.get(index + 1));
        let is_pruned =
            branch.len() < tests.len() && branch.last().is_some_and(|word| word.text == "-prune");
        if !is_pruned {
            names.push(name.map_or("*", |name| name.text.as_str()));
        }
    }
    if names.is_empty() || names.contains(&"*") || names.len() * folders.len() > MOST {
        names = vec!["*"];
    }
    let glob = |folder: &Value, name| Value {
        glob: true,
        ..folder.with_text(format!("{}/**/{name}", folder.text.trim_end_matches('/')))
    };
    folders.iter().flat_map(|folder| names.iter().map(move |name| glob(folder, name))).collect()
}
