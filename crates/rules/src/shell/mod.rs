//! Takes a Bash command apart into the parts that would run, without running any.

mod builtins;
mod expand;
mod lexer;
mod scope;
mod simple;
mod variables;
mod walk;
mod word;

use std::collections::BTreeSet;

use brush_parser::Token;

use self::lexer::Lexed;
pub(crate) use self::lexer::assignment_prefix;
use self::scope::Scope;
pub(crate) use self::variables::is_secret_name;
use crate::files::{Files, Mode};
use crate::limits::{self, Limit};
use crate::part::{Effect, Part};
use crate::value::Value;

/// What a command prints, as far as that can be told.
pub(crate) type Output = Result<Value, Limit>;

/// A script being walked: the command itself, or text inside it that a shell will run.
struct Script<'s> {
    text: &'s str,
    lexed: Lexed<'s>,
}

/// Follows a command as a shell would, collecting parts.
pub(crate) struct Shell<'a, 'f> {
    pub files: &'f Files<'f>,
    pub parts: Vec<Part<'a>>,
    pub scope: Scope,
    /// What the current command is fed, if anything.
    pub input: Option<Value>,
    /// Names of the files that were fetched from the network so far.
    pub downloads: BTreeSet<String>,
    /// The current command's output goes to a search for something harmless.
    pub filtered: bool,
    command: &'a str,
    /// The innermost stretch of `command` that is being judged.
    source: &'a str,
    depth: usize,
    expanded: usize,
    /// How many times the enclosing loops repeat the current command.
    repeats: usize,
    /// Words are being expanded only to be tested, which shows no secret.
    testing: bool,
}

pub(crate) fn analyse<'a>(command: &'a str, files: &Files) -> Result<Vec<Part<'a>>, Limit> {
    if command.len() > limits::BYTES {
        return Err(Limit::Bytes);
    }
    let mut shell = Shell {
        files,
        parts: Vec::new(),
        scope: Scope::new(&files.cwd),
        input: None,
        downloads: BTreeSet::new(),
        filtered: false,
        command,
        source: command,
        depth: 0,
        expanded: 0,
        repeats: 1,
        testing: false,
    };
    shell.script(command)?;
    shell.spend(0)?;
    if shell.parts.is_empty() {
        shell.note(Effect::Other, "runs nothing")?;
    }
    Ok(shell.parts)
}

impl<'a> Shell<'a, '_> {
    /// Judges text as a script in the current shell.
    pub fn script(&mut self, text: &str) -> Output {
        self.spend(text.len())?;
        let (tokens, lexed) = lexer::lex(text, self.depth)?;
        if let Some(what) = lexed.doubt {
            self.not_understood(what)?;
        }
        self.tokens(&Script { text, lexed }, &tokens)
    }

    fn tokens(&mut self, script: &Script, tokens: &[Token]) -> Output {
        self.spend(tokens.len() * limits::WORD_COST)?;
        match walk::parse(tokens)? {
            Some(program) => self.deeper(|shell| shell.lists(script, &program.complete_commands)),
            None => {
                self.not_understood("a syntax error")?;
                self.deeper(|shell| shell.salvage(script, tokens))
            }
        }
    }

    /// Starts a part at the current place, and returns its index.
    pub fn begin(&mut self) -> Result<usize, Limit> {
        if self.parts.len() >= limits::PARTS {
            return Err(Limit::Parts);
        }
        self.parts.push(Part::new(self.source));
        Ok(self.parts.len() - 1)
    }

    /// Adds a part that is no command.
    pub fn note(
        &mut self,
        effect: Effect,
        reason: impl Into<String>,
    ) -> Result<&mut Part<'a>, Limit> {
        let index = self.begin()?;
        self.parts[index].raise(effect, reason);
        Ok(&mut self.parts[index])
    }

    fn not_understood(&mut self, what: &str) -> Result<(), Limit> {
        self.note(Effect::Other, format!("has {what}")).map(Part::doubt)
    }

    /// Records that a part uses a file, named from the current folder.
    pub fn touch(&mut self, part: usize, path: &Value, mode: Mode) {
        // Once the budget is spent, the whole command is refused at the end.
        if self.spend(self.scope.cwd.text.len() + path.text.len() + limits::WORD_COST).is_ok() {
            self.files.touch(&mut self.parts[part], &self.scope.cwd, path, mode);
        }
    }

    pub fn deeper<T>(
        &mut self,
        judge: impl FnOnce(&mut Self) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        if self.depth >= limits::DEPTH {
            return Err(Limit::Depth);
        }
        self.depth += 1;
        let result = judge(self);
        self.depth -= 1;
        result
    }

    /// Judges something whose `cd`s and assignments end with it.
    pub fn subshell<T>(
        &mut self,
        judge: impl FnOnce(&mut Self) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        let outside = self.scope.clone();
        let result = judge(self);
        self.scope = outside;
        result
    }

    /// Judges something that may or may not run.
    pub fn perhaps<T>(
        &mut self,
        judge: impl FnOnce(&mut Self) -> Result<T, Limit>,
    ) -> Result<T, Limit> {
        let before = self.scope.clone();
        let result = judge(self);
        self.scope.doubt_changes_since(&before);
        result
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Limit> {
        self.expanded += bytes.max(limits::WORD_COST);
        if self.is_spent() { Err(Limit::Expansion) } else { Ok(()) }
    }

    pub fn is_spent(&self) -> bool {
        self.expanded > limits::EXPANDED_BYTES
    }
}
