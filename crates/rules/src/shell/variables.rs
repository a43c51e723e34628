//! Reading and setting variables, and arithmetic, which does both.

use std::collections::BTreeSet;

use super::word::Piece;
use super::{Output, Script, Shell, lexer};
use crate::limits::Limit;
use crate::part::{Command, Effect};
use crate::value::{UNKNOWN, Value};
use crate::wildcard::listed;

/// Inherited variables that are safe to print.
const PUBLIC: &str = r"PATH SHELL USER LOGNAME LANG LC_* TERM HOSTNAME OSTYPE UID EUID RANDOM SECONDS OLDPWD PPID
    BASH_VERSION ZSH_VERSION EDITOR GOPATH GOROOT VIRTUAL_ENV NODE_ENV PIPESTATUS \? # $ ! - 0";
/// Variables that change only how programs format their output.
const FORMATTING: &str = "LC_ALL LC_COLLATE LC_CTYPE LC_NUMERIC LC_TIME LC_MESSAGES LANG LANGUAGE TZ NO_COLOR FORCE_COLOR
    CLICOLOR CLICOLOR_FORCE COLUMNS LINES TERM CI GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT GREP_COLOR GREP_COLORS";
/// Variables whose value is a command.
const COMMANDS: &str =
    "*PAGER *EDITOR VISUAL GIT_SSH* GIT_EXTERNAL_DIFF *ASKPASS PROMPT_COMMAND LESSOPEN BROWSER";
/// Variables that steer the shell or the programs it starts, even with no `export`. zsh ties the lower-case ones.
const STEERING: &str = "*PATH IFS HOME PWD ENV BASH* SHELL* GLOBIGNORE PS? LD_* DYLD_* GIT_* *_OPTIONS *_OPTS *OPT XDG_*
    LESS* POSIXLY_CORRECT *NULLCMD RANDOM SRANDOM OPTIND HISTCMD SECONDS *_PROXY *_proxy cdpath fpath module_path";

/// Whether a variable's name says that it holds a secret.
pub(crate) fn is_secret_name(name: &str) -> bool {
    const SECRET: &str = "*TOKEN *SECRET SECRETS *PASSWORD *PASSWD PASS PASSPHRASE KEY APIKEY CREDENTIAL CREDENTIALS PAT DSN";
    const ABOUT_A_SECRET: &str =
        "*_FILE *_PATH *_DIR *_NAME *_URL *_COUNT *_LIMIT *PUBLIC* *CACHE_KEY SORT_KEY";
    // Lower-case names are a script's own.
    let names_secret =
        name.split('_').any(|word| listed(SECRET, word)) && !listed(ABOUT_A_SECRET, name);
    names_secret || listed("*DATABASE_URL *DB_URL REDIS_URL MONGO*_UR? *_PWD", name)
}

impl Shell<'_, '_> {
    pub(super) fn variable(&mut self, script: &Script, name: &str, modifier: &[Piece]) -> Output {
        let modifier = self.text(script, modifier)?;
        let operation = modifier.text.as_str();
        let is_length = name.len() > 1 && name.starts_with('#');
        let hides_value =
            is_length || self.testing || operation.starts_with(":+") || operation.starts_with('+');
        let value =
            self.lookup(name.strip_prefix('#').filter(|_| is_length).unwrap_or(name), hides_value)?;

        let after_colon = operation.strip_prefix(':').unwrap_or(operation);
        if name.is_empty() || after_colon.starts_with('=') || operation.starts_with('@') {
            self.not_understood("an expansion that can set or run something")?;
        } else if operation.is_empty() || matches!(operation, "[@]" | "[*]") {
            return Ok(if is_length { Value::guess("1") } else { value });
        } else if let Some(default) = after_colon.strip_prefix('-') {
            return Ok(Value::guess(if value.has_gaps() { default } else { &value.text }));
        } else if !after_colon.starts_with(['+', '?'])
            && !operation.starts_with(['#', '%', '/', '^', ','])
        {
            // Indexes and offsets are arithmetic.
            self.arithmetic(
                &modifier.with_text(operation.trim_start_matches('[').trim_end_matches(']')),
            )?;
        }
        Ok(Value::unknown())
    }

    fn lookup(&mut self, name: &str, hides_value: bool) -> Output {
        if let Some(value) = self.scope.get(name) {
            // An assignment that may not have run leaves the inherited value in place.
            if !(value.guessed && is_secret_name(name)) {
                return Ok(value.clone());
            }
            self.note(Effect::Other, format!("uses ${name}"))?;
            return Ok(Value::unknown());
        }
        match name {
            "HOME" => return Ok(Value::literal(&self.files.home)),
            "PWD" => return Ok(self.scope.cwd.clone()),
            "TMPDIR" => return Ok(Value::guess("/tmp")),
            "CLAUDE_PROJECT_DIR" => return Ok(Value::guess(&self.files.project)),
            "AYE_HOME" | "AYE_SOCKET" => return Ok(Value::guess(&self.files.aye_data)),
            "XDG_CONFIG_HOME" => return Ok(Value::guess(format!("{}/.config", self.files.home))),
            "XDG_DATA_HOME" => {
                return Ok(Value::guess(format!("{}/.local/share", self.files.home)));
            }
            "APPDATA" => return Ok(Value::guess(format!("{}/..", self.files.aye_config))),
            "LOCALAPPDATA" => return Ok(Value::guess(format!("{}/..", self.files.aye_data))),
            "CLAUDE_CONFIG_DIR" => return Ok(Value::guess(&self.files.claude)),
            _ if is_secret_name(name) && !hides_value => {
                self.note(Effect::Destructive, format!("reads the secret in ${name}"))?;
            }
            _ if listed(PUBLIC, name) => {}
            _ => self
                .note(Effect::Read, "")?
                .unconfine(format!("reads ${name} from the environment")),
        }
        Ok(Value::unknown())
    }

    /// Judges `NAME=value`. An exported one reaches the programs that are started.
    pub fn assignment(&mut self, word: &Value, exported: bool) -> Result<(), Limit> {
        let (name, value) = word.text.split_once('=').unwrap_or((&word.text, ""));
        match name.strip_suffix('+') {
            Some(name) => self.assign(name, Value::guess(format!("{UNKNOWN}{value}")), exported),
            None => self.assign(name, word.with_text(value), exported),
        }
    }

    pub(super) fn assign(
        &mut self,
        name: &str,
        mut value: Value,
        exported: bool,
    ) -> Result<(), Limit> {
        let index = self.begin()?;
        let part = &mut self.parts[index];
        let line = format!("{name}={}", value.quoted());
        part.command =
            Some(Command { words: vec![line.clone()], line, named: 1, ..Command::default() });
        part.reason = format!("sets {}", Value::literal(name).shown());

        let is_command = listed(COMMANDS, name);
        let only_formats = listed(FORMATTING, name)
            && !value.text.starts_with(['/', '.', ':'])
            && value.is_literal();
        let is_inert =
            (is_command && matches!(value.text.as_str(), "" | "cat") && value.is_literal())
                || (name == "IFS" && exported);
        if only_formats || is_inert {
        } else if exported || is_command || listed(STEERING, name) || !lexer::is_name(name) {
            part.raise(
                Effect::Other,
                format!("{}, which can change what programs do", part.reason),
            );
            part.uncertain = !value.is_certain();
        } else if name == "path"
            || !name.contains(|char: char| char.is_ascii_lowercase()) && name != "_"
        {
            part.unconfine(format!("sets {name}, which programs may inherit"));
        }
        if is_command && !is_inert {
            self.subshell(|shell| shell.script(&value.text))?;
        }
        // `A=1 command` sets A for that command alone.
        value.guessed |= exported || name == "_";
        if !self.scope.set(name, value) {
            self.parts[index].doubt();
        }
        Ok(())
    }

    /// Arithmetic evaluates the variables it names, and an index inside one can run a command.
    pub(super) fn arithmetic(&mut self, expression: &Value) -> Result<(), Limit> {
        let words = expression.text.split(|char| !lexer::is_name_char(char));
        let names: BTreeSet<&str> = words.filter(|word| lexer::is_name(word)).collect();
        let values = names.iter().filter_map(|name| self.scope.get(name)).chain([expression]);
        if values
            .into_iter()
            .any(|value| value.text.contains(['[', '$', '`', '\'', '"', '\\', '#']))
        {
            self.not_understood("arithmetic that can run a command")?;
        } else if !names.is_empty() || !expression.is_literal() {
            self.note(Effect::Read, "")?.doubt();
        }
        Ok(())
    }
}
