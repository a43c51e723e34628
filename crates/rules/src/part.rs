//! The unit of judgement: one command, redirection, assignment or tool call, and what it does.

use crate::files::Access;

/// What a part does, from harmless to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Changes nothing, runs no project code, sends nothing and reads no secret.
    Read,
    NetworkRead,
    /// Runs the project's tests.
    Test,
    Other,
    /// Risky, but part of ordinary work.
    Routine,
    Destructive,
    /// Touches aye's own controls. No rule allows it.
    Control,
}

#[derive(Clone, Debug)]
pub struct Part<'a> {
    /// Where it stands in the tool call's input.
    pub source: &'a str,
    pub effect: Effect,
    pub reason: String,
    pub(crate) command: Option<Command>,
    pub(crate) accesses: Vec<Access>,
    pub(crate) urls: Vec<String>,
    /// Why it may reach beyond the project, whatever its paths say.
    pub(crate) unconfined: Option<String>,
    /// It depends on text that only running it would tell, so no rule can vouch for it.
    pub(crate) uncertain: bool,
    /// The package runner that starts it, as an index among the parts.
    pub(crate) runner: Option<usize>,
}

/// A command in the forms that rules are matched against.
#[derive(Clone, Debug, Default)]
pub(crate) struct Command {
    /// The expanded words, quoted where needed.
    pub line: String,
    /// The program without its folder, its subcommands and its operands.
    pub words: Vec<String>,
    /// The flags, with bundles taken apart.
    pub flags: Vec<String>,
    /// The values that they were given.
    pub values: Vec<String>,
    /// Which of `words` is a file that the program runs.
    pub script: Option<usize>,
    /// How many of `words` name the program and its subcommands.
    pub named: usize,
    /// Where it runs, if not at the top of the project.
    pub folder: Option<String>,
}

impl<'a> Part<'a> {
    pub(crate) fn new(source: &'a str) -> Self {
        Self {
            source,
            effect: Effect::Read,
            reason: "only reads".to_owned(),
            command: None,
            accesses: Vec::new(),
            urls: Vec::new(),
            unconfined: None,
            uncertain: false,
            runner: None,
        }
    }

    /// Records something that the part does. The worst finding gives the reason.
    pub(crate) fn raise(&mut self, effect: Effect, reason: impl Into<String>) {
        if effect > self.effect {
            (self.effect, self.reason) = (effect, reason.into());
        }
    }

    pub(crate) fn unconfine(&mut self, why: impl Into<String>) {
        self.unconfined.get_or_insert_with(|| why.into());
    }

    pub(crate) fn doubt(&mut self) {
        self.uncertain = true;
        self.unconfine("depends on a value that is not known yet");
    }
}

impl Command {
    /// The line together with its folder: `rm -r src` means something else after a `cd`.
    pub fn placed(&self) -> String {
        self.folder
            .as_ref()
            .map_or_else(|| self.line.clone(), |folder| format!("cd {folder} && {}", self.line))
    }
}
