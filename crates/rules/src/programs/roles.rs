//! Judges each argument of a call by the role that the tables give it.

use super::call::Call;
use super::table::{Clause, Role};
use super::{languages, sed};
use crate::files::Mode;
use crate::limits::Limit;
use crate::part::Effect;
use crate::shell::{Output, Shell};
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
                    && !call.flags.iter().any(|flag| flag.name == "--files")
                    && self.files.is_secret(&value.text) =>
            {
                self.touch(part, value, Mode::Read)
            }
            Role::Text | Role::Format | Role::Filter if value.glob => {
                self.touch(part, value, Mode::List)
            }
            Role::Text | Role::Format | Role::Filter => {}
            Role::Path(Mode::Read | Mode::Write) if value.text == "-" => {}
            Role::Path(Mode::Pass) => self.pass(part, value),
            Role::Path(mode) => self.touch(part, value, mode),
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
            Role::Script => self.run_file(part, value),
            Role::Shell | Role::Line | Role::Command => {
                self.parts[part].raise(Effect::Other, "runs another command");
                self.shell_code(part, call, value, &[])?;
            }
            Role::Sed | Role::Awk | Role::Jq | Role::Sql | Role::Code => {
                self.code(part, call, role, value)?
            }
        }
        Ok(())
    }

    fn code(
        &mut self,
        part: usize,
        call: &Call,
        language: Role,
        code: &Value,
    ) -> Result<(), Limit> {
        self.spend(code.text.len())?;
        if !code.is_literal() {
            self.parts[part].doubt();
        }
        if language == Role::Code && code.is_downloaded() {
            self.parts[part].raise(Effect::Destructive, "runs downloaded code");
        }
        let findings = match language {
            Role::Sed => sed::findings(&code.text),
            Role::Awk => languages::awk(&code.text),
            Role::Jq => languages::jq(&code.text),
            Role::Sql => languages::sql(&code.text),
            _ => languages::code(&code.text),
        };
        for finding in findings {
            match finding {
                Finding::Does(effect, reason) => self.parts[part].raise(effect, reason),
                Finding::Uses(path, mode) => self.touch_if_path(part, &Value::guess(path), mode),
                Finding::Runs(script) => {
                    drop(self.shell_code(part, call, &Value::guess(script), &[])?)
                }
            }
        }
        Ok(())
    }

    /// Judges text that a shell will run, with `parameters` as `$0`, `$1` and so on.
    fn shell_code(
        &mut self,
        part: usize,
        call: &Call,
        code: &Value,
        parameters: &[Value],
    ) -> Output {
        if code.is_downloaded() {
            self.parts[part].raise(Effect::Destructive, "runs downloaded code");
        } else if code.has_gaps() {
            self.parts[part].raise(Effect::Other, "runs code that is not known yet");
        }
        if !code.is_literal() {
            self.parts[part].doubt();
        }
        // To a POSIX shell these are other syntax: `a &> file b` runs `b`.
        if !call.path[0].ends_with("bash")
            && ["$'", "&>", "[[", "(("].iter().any(|syntax| code.text.contains(syntax))
        {
            self.parts[part].raise(Effect::Other, "runs code that shells read in different ways");
        }
        self.perhaps_in_another_process(call, |shell| {
            for (index, parameter) in parameters.iter().enumerate().take(10) {
                shell.scope.set(&index.to_string(), Value { guessed: true, ..parameter.clone() });
            }
            if let Some(first) = parameters.get(1) {
                shell.scope.set("@", Value { guessed: true, ..first.clone() });
            }
            shell.script(&code.text)
        })
    }

    /// An interpreter that is given no code runs its input.
    fn standard_input(&mut self, part: usize, call: &Call, clause: Clause) -> Result<(), Limit> {
        let Some(input) = self.input.clone() else { return Ok(()) };
        let has_code = call.flags.iter().any(|flag| matches!(flag.role, Role::Code | Role::Shell));
        let names_input = call
            .operands
            .first()
            .is_none_or(|first| matches!(first.text.as_str(), "-" | "/dev/stdin"));
        let runs_input = clause.roles.starts_with("script")
            && !has_code
            && (names_input || call.flags.iter().any(|flag| flag.name == "-s"));
        if call.entry.flags("flags").iter().any(|flag| flag.role() == "sql") {
            // The command's words do not show its input, so no rule can name it.
            self.code(part, call, Role::Sql, &Value::guess(input.text))?;
        } else if runs_input && (call.path[0].ends_with("sh") || call.entry.is_named("source")) {
            if input.text.trim() == Value::unknown().text {
                self.parts[part]
                    .raise(Effect::Destructive, "pipes code that cannot be seen into a shell");
            }
            self.input = None;
            self.shell_code(part, call, &input, &[])?;
        } else if runs_input {
            self.parts[part].doubt();
            if input.is_downloaded() {
                self.parts[part].raise(Effect::Destructive, "runs downloaded code");
            }
        }
        Ok(())
    }

    /// Judges running a file, as a program or through an interpreter.
    pub(super) fn run_file(&mut self, part: usize, file: &Value) {
        if self.was_downloaded(file) || listed("http://* https://*", &file.text) {
            self.parts[part].raise(Effect::Destructive, "runs downloaded code");
        }
        self.parts[part].raise(Effect::Other, format!("runs {}", file.shown()));
        if !listed("aye aye-hook", file_name(&file.text)) {
            self.touch_if_path(part, file, Mode::Read);
        }
    }

    /// Judges an argument of a program that is not known, in case it names a file that needs care.
    pub(super) fn pass(&mut self, part: usize, argument: &Value) {
        match argument.text.split_once('=') {
            Some((_, value)) => self.touch_if_path(part, &argument.with_text(value), Mode::Load),
            None => self.touch_if_path(part, argument, Mode::Pass),
        }
    }

    fn touch_if_path(&mut self, part: usize, word: &Value, mode: Mode) {
        // `process.env` and `item.key` are code, and `credentials` alone is a word.
        let text = word.text.as_str();
        let is_path = text.contains('/')
            || text.starts_with('.')
            || mode.changes()
            || listed("*.pem *.json id_*", text);
        if is_path && !text.contains(char::is_whitespace) && !text.contains("://") {
            let path = text
                .strip_prefix("~/")
                .map(|rest| word.with_text(format!("{}/{rest}", self.files.home)));
            self.touch(part, path.as_ref().unwrap_or(word), mode);
        }
    }

    fn could_leave(&self, value: &Value) -> bool {
        value.text.starts_with('/')
            || value.text.contains("..")
            || self.files.is_secret(&value.text)
    }

    pub(super) fn record_downloads(&mut self, call: &Call) {
        let saved = call.flags.iter().filter(|flag| flag.role == Role::Path(Mode::Write));
        let files: Vec<_> = saved.filter_map(|flag| flag.value.as_ref()).collect();
        // Without a name to save under, `wget` and `curl -O` take the last part of the URL.
        let by_url = files.is_empty()
            && (call.entry.is_named("wget") || call.flags.iter().any(|flag| flag.name == "-O"));
        files
            .into_iter()
            .chain(call.operands.iter().filter(|_| by_url))
            .for_each(|file| self.downloaded(file));
    }

    pub(crate) fn downloaded(&mut self, file: &Value) {
        self.downloads.insert(file_name(&file.text).to_owned());
    }

    pub(crate) fn was_downloaded(&self, file: &Value) -> bool {
        file.is_downloaded() || self.downloads.contains(file_name(&file.text))
    }
}

/// Something that code in another language does.
pub(super) enum Finding {
    Does(Effect, &'static str),
    Uses(String, Mode),
    /// Shell code.
    Runs(String),
}

fn sets_variable(format: &str) -> bool {
    let is_modifier = |char: char| char.is_ascii_digit() || "#'-+ .*hjlLtz".contains(char);
    format
        .split('%')
        .skip(1)
        .any(|conversion| conversion.trim_start_matches(is_modifier).starts_with('n'))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
