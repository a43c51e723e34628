//! Programs that start another command.

use super::call::Call;
use crate::limits::Limit;
use crate::shell::{Output, Shell, assignment_prefix};
use crate::value::Value;
use crate::wildcard::listed;

impl Shell<'_, '_> {
    /// Judges the command that a wrapper starts, after any `NAME=value`.
    pub(super) fn wrapped(&mut self, call: &Call, words: &[Value]) -> Output {
        self.perhaps_in_another_process(call, |shell| {
            let assignments =
                words.iter().take_while(|word| assignment_prefix(&word.text).is_some()).count();
            for assignment in &words[..assignments] {
                shell.assignment(assignment, true)?;
            }
            let mut words = words[assignments..].to_vec();
            if words.is_empty() {
                let part = shell.begin()?;
                shell.dump_environment(part);
            } else if call.entry.is_named("xargs") {
                shell.add_input(call, &mut words)?;
            }
            if listed("npx bunx pnpx uvx npm pnpm yarn bun", &call.path[0])
                && let Some((name, _version)) =
                    words.first().and_then(|word| word.text.rsplit_once('@'))
                && !name.is_empty()
            {
                words[0] = Value::guess(name.to_owned());
            }
            shell.run(&words)
        })
    }

    /// `eval` and `command` run in this shell, and other wrappers in a process of their own.
    pub(super) fn perhaps_in_another_process(
        &mut self,
        call: &Call,
        judge: impl FnOnce(&mut Self) -> Output,
    ) -> Output {
        let output = if listed("eval command builtin", &call.path[0]) {
            self.perhaps(judge)
        } else {
            self.subshell(|shell| {
                shell.scope.doubt_variables();
                judge(shell)
            })
        };
        output.map(|output| Value { guessed: true, ..output })
    }

    /// Puts what `xargs` reads among a command's words.
    fn add_input(&mut self, call: &Call, words: &mut Vec<Value>) -> Result<(), Limit> {
        let input = self.input.take().unwrap_or_else(Value::unknown);
        let item = |text: &str| Value { text: text.to_owned(), glob: input.glob, guessed: true };
        let replacing = call.flags.iter().find(|flag| listed("-I -i -J --replace", &flag.name));
        match replacing.map(|flag| flag.value.as_ref().map_or("{}", |marker| &marker.text)) {
            Some(marker) => self.replace_in(words, marker, &item(input.text.trim()))?,
            None => words.extend(
                input
                    .text
                    .split_whitespace()
                    .map(item)
                    .chain(input.text.trim().is_empty().then(Value::unknown)),
            ),
        }
        Ok(())
    }

    pub(super) fn replace_in(
        &mut self,
        words: &mut [Value],
        marker: &str,
        with: &Value,
    ) -> Result<(), Limit> {
        for word in words.iter_mut().filter(|word| word.text.contains(marker)) {
            self.spend(word.text.matches(marker).count() * with.text.len())?;
            // Only a whole word is sure to name a file that was found.
            let guessed = word.guessed || with.guessed || word.text != marker;
            *word = Value {
                text: word.text.replace(marker, &with.text),
                glob: word.glob || with.glob,
                guessed,
            };
        }
        Ok(())
    }
}
