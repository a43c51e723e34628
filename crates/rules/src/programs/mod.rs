//! What a program does with the arguments it is given.

mod call;
mod code;
pub(crate) mod controls;
mod find;
mod languages;
mod roles;
mod sed;
pub mod table;
mod wrappers;

use self::call::Call;
use self::table::{Clause, Entry, Role};
use crate::files::{Mode, normalize};
use crate::part::{Command, Effect};
use crate::shell::{Output, Shell};
use crate::value::{DOWNLOADED, Value};
use crate::wildcard::listed;

/// Where a program named by its path is the one that the tables describe.
const SYSTEM_FOLDERS: &str = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin";
/// What a call does when its entry has no clause for it.
const UNLISTED: Clause = Clause { conditions: "", action: "other", roles: "any*", reason: "" };

impl Shell<'_, '_> {
    /// Judges one command, given as expanded words.
    pub(crate) fn run(&mut self, words: &[Value]) -> Output {
        let Some((program, arguments)) = words.split_first() else { return Ok(Value::unknown()) };
        self.spend(words.iter().map(|word| word.text.len() + 8).sum())?;
        let part = self.begin()?;
        let (folder, file) =
            program.text.rsplit_once(std::path::is_separator).unwrap_or(("", &program.text));
        // On macOS and Windows, `RM` is `rm`.
        let lower = file.to_lowercase();
        let name = lower.strip_suffix(".exe").unwrap_or(&lower);
        self.describe(part, name, words);

        let is_elsewhere = file != program.text && !listed(SYSTEM_FOLDERS, folder);
        if is_elsewhere || program.has_gaps() {
            self.run_file(part, program);
        } else if name != file || !program.is_literal() {
            self.parts[part].raise(Effect::Other, format!("runs {}", program.shown()));
        }
        if file == program.text
            && let Some(output) = self.builtin(part, name, arguments)?
        {
            return Ok(output);
        }
        let output = match (name, Entry::program(name)) {
            ("find" | "gfind", _) => self.deeper(|shell| shell.find(part, arguments))?,
            (_, Some(entry)) => {
                self.deeper(|shell| shell.call(part, &Call::parse(entry, name, arguments)))?
            }
            (_, None) => {
                self.parts[part].raise(
                    Effect::Other,
                    format!("runs {}, which aye does not know", program.shown()),
                );
                arguments.iter().for_each(|argument| self.pass(part, argument));
                self.passed_on()
            }
        };
        if self.parts[part].effect > Effect::Read
            && let Some(reason) = controls::reached_by(name, arguments)
        {
            self.parts[part].raise(Effect::Control, reason);
        }
        Ok(output)
    }

    fn describe(&mut self, part: usize, name: &str, words: &[Value]) {
        let (flags, operands): (Vec<_>, Vec<_>) =
            words[1..].iter().map(|word| word.text.clone()).partition(|word| word.starts_with('-'));
        let cwd = normalize(&self.scope.cwd.text);
        let is_top =
            cwd == self.files.project || cwd == crate::files::text_of(&self.files.places.project);
        let folder =
            (!is_top).then(|| Value::literal(self.files.in_project(&cwd).unwrap_or(&cwd)).quoted());
        let part = &mut self.parts[part];
        part.uncertain = !self.scope.cwd.is_literal() || !words.iter().all(Value::is_certain);
        part.command = Some(Command {
            line: words.iter().map(Value::quoted).collect::<Vec<_>>().join(" "),
            words: [name.to_owned()].into_iter().chain(operands).collect(),
            flags,
            values: Vec::new(),
            script: None,
            named: 1,
            folder,
        });
        if !words[0].is_literal() {
            part.doubt();
        }
    }

    fn call(&mut self, part: usize, call: &Call) -> Output {
        let name = call.path.join(" ");
        let clause = call.clause().unwrap_or(UNLISTED);
        if let Some(command) = &mut self.parts[part].command {
            command.named = call.path.len();
            command.words = call
                .path
                .iter()
                .cloned()
                .chain(call.operands.iter().map(|word| word.text.clone()))
                .collect();
            command.flags.extend(call.flags.iter().map(|flag| flag.name.clone()));
            let values = call.flags.iter().filter_map(|flag| flag.value.as_ref());
            command.values = values.map(|value| value.text.clone()).collect();
        }
        if matches!(&call.flags[..], [flag] if !flag.listed && matches!(flag.name.as_str(), "--version" | "--help"))
            && call.operands.is_empty()
        {
            // A subcommand's help opens a manual, and a project can pin the version that a tool runs as.
            let effect = if call.path.len() > 1 { Effect::Other } else { Effect::Read };
            self.parts[part].raise(effect, format!("shows help for {name}"));
            self.parts[part].unconfine(format!("starts {name}"));
            return Ok(Value::unknown());
        }

        self.state_effect(part, call, clause, &name);
        let cwd = self.scope.cwd.clone();
        let inner = self.parts.len();
        let output = self.arguments(part, call, clause)?;
        if clause.effect() == Some(Effect::Read) {
            self.check_folder(part, call, clause);
        }
        // `eval` and `command` can move the shell, and nothing else here can.
        if call.flags.iter().any(|flag| flag.role == Role::Folder) {
            self.scope.cwd = cwd;
        }

        if clause.action == "runner" {
            self.parts[inner..].iter_mut().for_each(|started| started.runner = Some(part));
            let runs_tests =
                self.parts.get(inner).is_some_and(|started| started.effect == Effect::Test);
            if runs_tests
                && self.parts[part].effect == Effect::Other
                && call.flags.iter().all(|flag| flag.listed)
            {
                self.parts[part].effect = Effect::Test;
            }
        }
        if self.parts[part].effect > Effect::Read && !self.parts[part].urls.is_empty() {
            self.record_downloads(call);
            return Ok(Value::guess(DOWNLOADED));
        }
        Ok(output.or_else(|| self.known_output(call)).unwrap_or_else(|| self.passed_on()))
    }

    fn state_effect(&mut self, part: usize, call: &Call, clause: Clause, name: &str) {
        if clause.action == "environment" {
            return self.dump_environment(part);
        }
        let part = &mut self.parts[part];
        let effect = clause.effect().unwrap_or(Effect::Other);
        if effect > Effect::Read && clause.reason.is_empty() {
            let verb = match effect {
                Effect::NetworkRead => "reads from the network with",
                Effect::Test => "runs tests with",
                _ => "runs",
            };
            part.raise(effect, format!("{verb} {}", Value::literal(name).shown()));
        } else if effect > Effect::Read {
            part.raise(
                effect,
                clause.reason.replace("{}", &Value::join(&call.operands).shown()).trim_end(),
            );
        }
        if let Some(flag) = call.flags.iter().find(|flag| !flag.listed) {
            let flag = Value::literal(&flag.name).shown();
            part.raise(
                Effect::Other,
                format!("passes {flag} to {name}, which is not known to be harmless"),
            );
        }
        if call.has_unknown {
            part.unconfine("has an argument that is not known yet, and could be a flag");
        }
        if clause.action == "machine" {
            part.unconfine("reads the state of this machine");
        }
    }

    /// A program that is given no file may read the folder it runs in.
    fn check_folder(&mut self, part: usize, call: &Call, clause: Clause) {
        let in_repository =
            Entry::program(&call.path[0]).is_some_and(|program| program.has("repository"));
        let last = clause.roles.split_ascii_whitespace().enumerate().last();
        // With a pipe for input, `rg` searches that, unless its patterns may come from it. `grep -r` does not.
        let searches_input =
            self.input.is_some() && call.entry.is_named("rg") && !call.has_flag("-f --file");
        // With no repository, it compares folders whole.
        if call.path == ["git", "diff"] && !self.files.is_in_repository(&self.scope.cwd.text) {
            call.operands.iter().for_each(|operand| self.touch(part, operand, Mode::Tree));
        }
        let mode = match last {
            Some((_, "revision*")) => Mode::Search,
            Some((before, "tree*")) if call.operands.len() <= before && !searches_input => {
                Mode::Tree
            }
            Some((before, "name*")) if call.operands.len() <= before => Mode::List,
            _ if in_repository => Mode::List,
            _ => return,
        };
        self.touch(part, &Value::literal("."), mode);
        if in_repository && self.files.has_own_repository(&self.scope.cwd.text) {
            self.parts[part]
                .unconfine("runs in another repository, whose settings can name programs");
        }
    }

    /// The output of the few programs whose output later commands depend on.
    fn known_output(&self, call: &Call) -> Option<Value> {
        match (call.path[0].as_str(), &call.operands[..]) {
            ("cat", []) if call.flags.is_empty() => self.input.clone(),
            ("cat", [file]) if file.text == "/dev/null" => Some(Value::literal("")),
            ("cat", files) if files.iter().any(|file| self.was_downloaded(file)) => {
                Some(Value::guess(DOWNLOADED))
            }
            ("printf", [text] | [_, text]) => Some(Value::guess(text.text.replace("\\n", "\n"))),
            ("which" | "command" | "pgrep" | "pidof", [name]) => Some(Value::guess(&name.text)),
            ("mktemp", _) => Some(Value::guess("/tmp/tmp.mktemp")),
            ("git", []) if call.has_flag("--show-toplevel") => {
                Some(Value::guess(&self.files.project))
            }
            ("sort" | "uniq" | "head" | "tail" | "grep", _) => {
                self.input.clone().filter(|input| input.glob)
            }
            _ => None,
        }
    }

    /// What comes out of a filter is still a download if what went in was.
    fn passed_on(&self) -> Value {
        if self.input.as_ref().is_some_and(Value::is_downloaded) {
            Value::guess(DOWNLOADED)
        } else {
            Value::unknown()
        }
    }
}
