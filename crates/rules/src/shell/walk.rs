//! Walks the syntax tree: lists, pipelines and blocks.

use brush_parser::ast::{self, AndOr, Command, CompoundCommand, CompoundList, SeparatorOperator};
use brush_parser::{ParserOptions, Token};

use super::{Output, Script, Shell, is_secret_name, lexer};
use crate::limits::{self, Limit};
use crate::part::Effect;
use crate::value::{DOWNLOADED, Value};

/// Loops are judged once for each value, up to this many rounds in all.
const MOST_ROUNDS: usize = 32;

/// The syntax tree, or nothing if the tokens have a syntax error.
pub fn parse(tokens: &[Token]) -> Result<Option<ast::Program>, Limit> {
    const STACK_PER_BLOCK: usize = 64 * 1024;
    const BLOCKS_ON_ANY_STACK: usize = 8;
    let opens_block = |token: &&Token| {
        matches!(
            token.to_str(),
            "(" | "{" | "if" | "for" | "while" | "until" | "case" | "coproc" | "function"
        )
    };
    let is_case =
        |run: &&[Token]| run[0].to_str() == "case" && matches!(run[2].to_str(), "in" | "\n");
    let blocks = tokens.iter().filter(opens_block).count();
    if blocks > limits::BLOCKS || tokens.windows(3).filter(is_case).count() > limits::CASES {
        return Err(Limit::Blocks);
    }
    let parse = || brush_parser::parse_tokens(tokens, &ParserOptions::default()).ok();
    Ok(if blocks <= BLOCKS_ON_ANY_STACK {
        parse()
    } else {
        stacker::grow(blocks * STACK_PER_BLOCK, parse)
    })
}

impl Shell<'_, '_> {
    pub(super) fn lists<'l>(
        &mut self,
        script: &Script,
        lists: impl IntoIterator<Item = &'l CompoundList>,
    ) -> Output {
        let mut outputs = Vec::new();
        for ast::CompoundListItem(chain, separator) in lists.into_iter().flat_map(|list| &list.0) {
            outputs.push(match separator {
                SeparatorOperator::Sequence => self.chain(script, chain)?,
                SeparatorOperator::Async => self.subshell(|shell| shell.chain(script, chain))?,
            });
        }
        Ok(merge(outputs))
    }

    /// A shell runs the lines before a syntax error, and may accept what the grammar does not. So every run of
    /// words is still searched for risks.
    pub(super) fn salvage(&mut self, script: &Script, tokens: &[Token]) -> Output {
        let separates =
            |token: &Token| matches!(token, Token::Operator(text, _) if !text.contains(['<', '>']));
        for run in tokens.split(separates) {
            let keywords =
                run.iter().take_while(|token| lexer::opens_command(token.to_str())).count();
            if let Some(program) = parse(&run[keywords..])? {
                self.lists(script, &program.complete_commands)?;
            }
        }
        Ok(Value::unknown())
    }

    fn chain(&mut self, script: &Script, chain: &ast::AndOrList) -> Output {
        let mut outputs = vec![self.pipeline(script, &chain.first)?];
        let certain = self.scope.clone();
        for link in &chain.additional {
            outputs.push(match link {
                AndOr::And(pipeline) => self.pipeline(script, pipeline)?,
                AndOr::Or(pipeline) => {
                    self.scope.doubt_changes_since(&certain);
                    self.perhaps(|shell| shell.pipeline(script, pipeline))?
                }
            });
        }
        self.scope.doubt_changes_since(&certain);
        Ok(merge(outputs))
    }

    fn pipeline(&mut self, script: &Script, pipeline: &ast::Pipeline) -> Output {
        let Some((last, leading)) = pipeline.seq.split_last() else { return Ok(Value::unknown()) };
        if leading.is_empty() {
            return self.command(script, last);
        }
        let (input, filtered) = (self.input.clone(), self.filtered);
        for (command, next) in leading.iter().zip(&pipeline.seq[1..]) {
            self.filtered = is_harmless_search(script, next);
            self.input = Some(self.subshell(|shell| shell.command(script, command))?);
        }
        self.filtered = filtered;
        // zsh runs the last command in the current shell, and bash in a subshell.
        let output = self.perhaps(|shell| shell.command(script, last));
        self.input = input;
        output
    }

    fn command(&mut self, script: &Script, command: &Command) -> Output {
        match command {
            Command::Simple(simple) => self.simple(script, simple),
            Command::Compound(block, redirects) => {
                self.redirected(script, block, redirects.as_ref())
            }
            Command::Function(ast::FunctionDefinition {
                fname,
                body: ast::FunctionBody(block, redirects),
            }) => {
                self.note(Effect::Other, "defines a function")?.doubt();
                let first = self.parts.len();
                self.perhaps(|shell| shell.redirected(script, block, redirects.as_ref()))?;
                let calls = self.parts[first..].iter().filter_map(|part| part.command.as_ref());
                if calls.filter(|call| call.line == fname.value).count() > 1 {
                    self.note(Effect::Destructive, "starts processes without end")?;
                }
                Ok(Value::unknown())
            }
            // The lexer hands `[[` over as a simple command wherever it expects one.
            Command::ExtendedTest(..) => {
                self.not_understood("an unusual test").map(|()| Value::unknown())
            }
        }
    }

    fn redirected(
        &mut self,
        script: &Script,
        block: &CompoundCommand,
        list: Option<&ast::RedirectList>,
    ) -> Output {
        let input = self.input.clone();
        for redirect in list.iter().flat_map(|list| &list.0) {
            if let Some((part, file)) = self.redirect(script, redirect)? {
                self.files.overwrite(&mut self.parts[part], &self.scope.cwd, &file);
            }
        }
        let output = self.deeper(|shell| shell.block(script, block));
        self.input = input;
        output.map(|output| Value { guessed: true, ..output })
    }

    fn block(&mut self, script: &Script, block: &CompoundCommand) -> Output {
        match block {
            CompoundCommand::BraceGroup(group) => return self.lists(script, [&group.list]),
            CompoundCommand::Subshell(group) => {
                return self.subshell(|shell| shell.lists(script, [&group.list]));
            }
            CompoundCommand::IfClause(clause) => {
                self.lists(script, [&clause.condition])?;
                let others = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                for list in [&clause.then].into_iter().chain(others) {
                    self.perhaps(|shell| shell.lists(script, [list]))?;
                }
            }
            CompoundCommand::CaseClause(clause) => {
                self.expand_whole(script, &clause.value.value)?;
                for case in &clause.cases {
                    for pattern in &case.patterns {
                        self.expand_whole(script, &pattern.value)?;
                    }
                    self.perhaps(|shell| shell.lists(script, &case.cmd))?;
                }
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.perhaps(|shell| shell.round(script, &[&clause.0, &clause.1.list]))?;
            }
            CompoundCommand::ForClause(clause) => {
                self.perhaps(|shell| shell.for_loop(script, clause))?
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.not_understood("a coprocess")?;
                self.subshell(|shell| shell.command(script, &coprocess.body))?;
            }
            CompoundCommand::Arithmetic(_) | CompoundCommand::ArithmeticForClause(_) => {
                self.not_understood("unusual arithmetic")?;
            }
        }
        Ok(Value::unknown())
    }

    fn for_loop(&mut self, script: &Script, clause: &ast::ForClauseCommand) -> Result<(), Limit> {
        let mut values = Vec::new();
        for word in clause.values.iter().flatten() {
            values.extend(self.expand(script, &word.value)?);
        }
        if values.is_empty() || values.len() * self.repeats > MOST_ROUNDS {
            let secret = values.iter().find(|value| self.files.is_secret(&value.text));
            values = vec![secret.map_or_else(Value::unknown, |secret| Value::guess(&secret.text))];
        }
        let repeats = self.repeats;
        self.repeats *= values.len();
        for value in values {
            self.assign(&clause.variable_name, value, false)?;
            self.round(script, &[&clause.body.list])?;
        }
        self.repeats = repeats;
        Ok(())
    }

    /// Judges one round of a loop, which stands for all of them unless it moves what they start from.
    fn round(&mut self, script: &Script, lists: &[&CompoundList]) -> Result<(), Limit> {
        let (before, first) = (self.scope.clone(), self.parts.len());
        self.lists(script, lists.iter().copied())?;
        // `break` and `continue` can leave a round at any point, even one that later puts things back.
        let leaves_early = self.parts[first..]
            .iter()
            .filter_map(|part| part.command.as_ref())
            .any(|command| matches!(command.words[0].as_str(), "break" | "continue"));
        if self.scope.unsettles(&before) || leaves_early {
            self.parts[first..].iter_mut().for_each(|part| part.doubt());
        }
        Ok(())
    }
}

/// The output of several commands in a row.
fn merge(mut outputs: Vec<Value>) -> Value {
    match outputs.len() {
        1 => outputs.remove(0),
        _ if outputs.iter().any(Value::is_downloaded) => Value::guess(DOWNLOADED),
        _ => Value::unknown(),
    }
}

/// Whether a command is a search that would not pick secrets out of a list of variables.
fn is_harmless_search(script: &Script, command: &Command) -> bool {
    let Command::Simple(simple) = command else { return false };
    let text = super::simple::text_of(script, simple);
    let searches = text.starts_with("grep ") || text.starts_with("rg ");
    searches
        && !text
            .split(|char| !lexer::is_name_char(char))
            .any(|word| is_secret_name(&word.to_uppercase()))
}
