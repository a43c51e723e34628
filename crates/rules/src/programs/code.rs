//! Code that a call runs: from an argument, its input, a file or the network.

use super::call::Call;
use super::table::{Clause, Role};
use super::{languages, sed};
use crate::files::Mode;
use crate::limits::Limit;
use crate::part::Effect;
use crate::shell::{Output, Shell};
use crate::value::Value;
use crate::wildcard::listed;

impl Shell<'_, '_> {
    pub(super) fn code(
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
    pub(super) fn shell_code(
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
    pub(super) fn standard_input(
        &mut self,
        part: usize,
        call: &Call,
        clause: Clause,
    ) -> Result<(), Limit> {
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
            self.code(part, call, Role::Code, &Value::guess(input.text))?;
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

    pub(super) fn record_downloads(&mut self, call: &Call) {
        let saved = call.flags.iter().filter(|flag| flag.role == Role::Path(Mode::Write));
        let files: Vec<_> = saved.filter_map(|flag| flag.value.as_ref()).collect();
        // Without a name to save under, `wget` and `curl -O` take the last part of the URL.
        let by_url = files.is_empty() && (call.entry.is_named("wget") || call.has_flag("-O"));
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

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
