//! Judges each argument of a call by the role that the tables give it.

use super::call::Call;
use super::table::{Clause, Role};
use crate::files::{Mode, Placing};
use crate::limits::Limit;
use crate::part::Effect;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

/// Names that no branch is likely to have.
const SOURCE_FILES: &str = "*.ts *.tsx *.js *.jsx *.json *.py *.go *.rs *.md *.txt *.y*ml *.toml *.lock *.mod *.sum *.css *.html";

impl Shell<'_, '_> {
    /// Returns the output of the command that the call wraps, if it wraps one.
    pub(super) fn arguments(
        &mut self,
        part: usize,
        call: &Call,
        clause: Clause,
    ) -> Result<Option<Value>, Limit> {
        for flag in &call.flags {
            let Some(value) = &flag.value else { continue };
            if !flag.listed {
                self.touch_if_path(part, value, Mode::Load);
            } else if flag.role == Role::Text && flag.late && flag.apart && self.could_leave(value)
            {
                self.parts[part].unconfine(format!(
                    "has {} after an operand, where BSD takes it for a file",
                    flag.name
                ));
            }
            // If this program's version takes no value there, the value is a flag that nobody has checked.
            let is_like_flag =
                value.text.strip_prefix('-').is_some_and(|rest| rest.contains(char::is_alphabetic));
            if is_like_flag && flag.apart && !matches!(flag.name.as_str(), "-e" | "--regexp") {
                self.parts[part]
                    .unconfine(format!("gives {} a value that looks like a flag", flag.name));
            }
            self.argument(part, call, flag.role, value)?;
        }
        let roles = call.roles(clause);
        let is_open = clause.roles.contains('*');
        for (index, (operand, role)) in call.operands.iter().zip(&roles).enumerate() {
            match role {
                Some(Role::Command) => {
                    return self.wrapped(call, &call.operands[index..]).map(Some);
                }
                Some(Role::Line) => {
                    return self
                        .shell_code(part, call, &Value::join(&call.operands[index..]), &[])
                        .map(Some);
                }
                Some(Role::Shell) => {
                    return self
                        .shell_code(part, call, operand, &call.operands[index + 1..])
                        .map(Some);
                }
                Some(role) => self.argument(part, call, *role, operand)?,
                None => {
                    self.parts[part].raise(
                        Effect::Other,
                        format!("runs {} with an operand too many", call.path[0]),
                    );
                    self.pass(part, operand);
                }
            }
            // What a glob matches beyond the first name takes the next operand's role.
            let spills = operand.glob
                && !clause.roles.split(' ').nth(index).is_none_or(|role| role.ends_with('*'));
            if spills && !is_open && clause.roles.contains("out") {
                self.parts[part]
                    .raise(Effect::Other, "has a glob whose second match would be written");
            } else if spills {
                self.parts[part].doubt();
            }
        }
        self.standard_input(part, call, clause)?;
        Ok(None)
    }

    fn argument(
        &mut self,
        part: usize,
        call: &Call,
        role: Role,
        value: &Value,
    ) -> Result<(), Limit> {
        match role {
            Role::Format if sets_variable(&value.text) => {
                self.parts[part].raise(Effect::Other, "sets a variable with %n")
            }
            Role::Filter
                if !value.text.starts_with('!')
                    && !call.has_flag("--files")
                    && self.files.is_secret(&value.text) =>
            {
                self.touch(part, value, Mode::Read)
            }
            Role::Text | Role::Format | Role::Filter if value.glob => {
                self.touch(part, value, Mode::List)
            }
            Role::Text | Role::Format | Role::Filter => {}
            Role::Path(Mode::Read) if value.text == "-" => {}
            // Most programs take an output called `-` for a file of that name.
            Role::Path(Mode::Write) if value.text == "-" && listed("curl wget", &call.path[0]) => {}
            Role::Path(Mode::Pass) => self.pass(part, value),
            Role::Path(Mode::List)
                if call.entry.is_named("tar") && call.has_flag("-x --extract") =>
            {
                self.touch(part, value, Mode::Write)
            }
            Role::Path(mode) => self.touch(part, value, mode),
            Role::Destination(mode) => self.copy_into(part, call, value, mode),
            Role::Folder => self.enter(part, self.files.absolute(&self.scope.cwd, value)),
            Role::Revision => {
                // `:!name` leaves a file out, and `HEAD:name` and `:name` show one.
                let excludes = listed(":!* :^* :(exclude)*", &value.text);
                let path = value.with_text(value.text.rsplit(':').next().unwrap_or_default());
                self.touch(part, &path, if excludes { Mode::List } else { Mode::Read });
            }
            Role::Discarded => {
                let is_file =
                    listed(SOURCE_FILES, &value.text) || self.files.exists(&self.scope.cwd, value);
                if is_file {
                    self.parts[part].raise(
                        Effect::Destructive,
                        format!("discards uncommitted work in {}", value.shown()),
                    );
                }
            }
            Role::Setting => {
                let (name, setting) = value.text.split_once('=').unwrap_or((&value.text, ""));
                let only_formats = listed(
                    "color.* core.quotepath core.abbrev log.date advice.*",
                    &name.to_lowercase(),
                );
                if !(only_formats || (name == "core.pager" && matches!(setting, "" | "cat"))) {
                    self.parts[part].raise(
                        Effect::Other,
                        format!("sets {}, which can name a program", value.shown()),
                    );
                    self.shell_code(
                        part,
                        call,
                        &value.with_text(setting.trim_start_matches('!')),
                        &[],
                    )?;
                }
            }
            Role::ShellOption if listed("pipefail errexit nounset xtrace verbose", &value.text) => {
            }
            Role::ShellOption => {
                self.parts[part].raise(Effect::Other, "changes how the shell reads commands")
            }
            Role::Url => {
                match value.text.strip_prefix("file://") {
                    Some(path) => self.touch(part, &value.with_text(path), Mode::Read),
                    None => self.parts[part].urls.push(value.text.clone()),
                }
                if !value.text.to_lowercase().starts_with("http") && value.text.contains(":/") {
                    self.parts[part].raise(Effect::Other, "uses a protocol other than HTTP");
                }
            }
            Role::Download => {
                self.argument(part, call, Role::Url, value)?;
                let path = value.text.split(['?', '#']).next().unwrap_or_default();
                let name = path.rsplit('/').next().unwrap_or_default();
                self.touch(part, &value.with_text(format!("./{name}")), Mode::Write);
            }
            Role::Data => {
                let field = value.text.split_once("=@").or_else(|| value.text.split_once("=<"));
                if let Some(file) = value.text.strip_prefix('@').or(field.map(|(_, file)| file)) {
                    self.touch(part, &value.with_text(file), Mode::Read);
                    self.parts[part]
                        .raise(Effect::Other, format!("sends {}", value.with_text(file).shown()));
                }
            }
            Role::Variable => self.print_variable(part, value),
            Role::Assigned => drop(self.read_into(value)?),
            Role::Script => {
                if let Some(command) = &mut self.parts[part].command {
                    command.script = command.words.iter().position(|word| *word == value.text);
                }
                self.run_file(part, value)
            }
            Role::Shell | Role::Line | Role::Command => {
                self.parts[part].raise(Effect::Other, "runs another command");
                self.shell_code(part, call, value, &[])?;
            }
            // yq takes its first operand for a file if there is one of that name.
            Role::Jq
                if call.path[0] == "yq"
                    && (value.glob || self.files.exists(&self.scope.cwd, value)) =>
            {
                self.touch(part, value, Mode::Read);
                self.code(part, call, role, value)?
            }
            Role::Sed | Role::Awk | Role::Jq | Role::Sql | Role::Code => {
                self.code(part, call, role, value)?
            }
        }
        Ok(())
    }

    fn copy_into(&mut self, part: usize, call: &Call, target: &Value, mode: Mode) {
        self.touch(part, target, mode);
        // A call can name thousands of folders, each with thousands of sources.
        if self.is_spent() || !self.files.is_folder(&self.scope.cwd, target) {
            return;
        }
        let program = call.path[0].as_str();
        let placing = if program == "ditto" || call.has_flag("-T --no-target-directory") {
            Placing::Merged
        } else if call.has_flag(if program == "rsync" { "-R --relative" } else { "--parents" }) {
            Placing::ByPath
        } else {
            Placing::ByName
        };
        for source in call.operands.iter().filter(|it| !std::ptr::eq(*it, target)) {
            match self.files.landings(&self.scope.cwd, source, target, placing) {
                Some(paths) => paths
                    .into_iter()
                    .for_each(|path| self.touch(part, &target.with_text(path), Mode::Write)),
                None => self.parts[part].doubt(),
            }
        }
    }

    /// Judges an argument of a program that is not known, in case it names a file that needs care.
    pub(super) fn pass(&mut self, part: usize, argument: &Value) {
        match argument.text.split_once('=') {
            Some(("of", value)) => {
                self.touch_if_path(part, &argument.with_text(value), Mode::Write)
            }
            Some((_, value)) => self.touch_if_path(part, &argument.with_text(value), Mode::Load),
            None => self.touch_if_path(part, argument, Mode::Pass),
        }
    }

    pub(super) fn touch_if_path(&mut self, part: usize, word: &Value, mode: Mode) {
        // `process.env` and `item.key` are code, and `credentials` alone is a word.
        let text = word.text.as_str();
        let is_path = text.contains(std::path::is_separator)
            || text.starts_with('.')
            || mode.changes()
            || listed("*.pem *.json id_* aye.db* config.toml *.sock", text);
        if is_path && !text.contains(char::is_whitespace) && !text.contains("://") {
            let path = text
                .strip_prefix("~/")
                .map(|rest| word.with_text(format!("{}/{rest}", self.files.home)));
            self.touch(part, path.as_ref().unwrap_or(word), mode);
        }
    }

    fn could_leave(&self, value: &Value) -> bool {
        crate::files::is_rooted(&value.text)
            || value.text.contains("..")
            || self.files.is_secret(&value.text)
    }
}

fn sets_variable(format: &str) -> bool {
    let is_modifier = |char: char| char.is_ascii_digit() || "#'-+ .*hjlLtz".contains(char);
    format
        .split('%')
        .skip(1)
        .any(|conversion| conversion.trim_start_matches(is_modifier).starts_with('n'))
}
