//! Commands that change the shell itself, or whose arguments are not flags and operands.

use super::{Output, Shell, lexer};
use crate::files::{Mode, normalize};
use crate::limits::Limit;
use crate::part::Effect;
use crate::value::Value;

impl Shell<'_, '_> {
    /// Judges `name` if it is one of these commands.
    pub fn builtin(
        &mut self,
        part: usize,
        name: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>, Limit> {
        match name {
            "echo" => return Ok(Some(self.echo(part, arguments))),
            "pwd" => {
                return Ok(Some(Value {
                    guessed: !arguments.is_empty() || self.scope.cwd.guessed,
                    ..self.scope.cwd.clone()
                }));
            }
            ":" | "true" | "false" => return Ok(Some(Value::literal(""))),
            "cd" | "pushd" | "popd" => self.change_folder(part, name, arguments),
            "test" | "[" | lexer::CONDITION => {
                self.test(part, arguments, name == lexer::CONDITION)?
            }
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                self.declare(part, name, arguments)?
            }
            "let" => {
                // A POSIX shell runs the inside of `((…))` as a command.
                self.parts[part].doubt();
                self.arithmetic(&Value::join(arguments))?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::unknown()))
    }

    fn echo(&mut self, part: usize, arguments: &[Value]) -> Value {
        for glob in arguments.iter().filter(|argument| argument.glob) {
            self.touch(part, glob, Mode::List);
        }
        let flags = arguments
            .iter()
            .take_while(|word| matches!(word.text.as_str(), "-n" | "-e" | "-E"))
            .count();
        let mut output = Value::join(&arguments[flags..]);
        // Shells disagree on flags and backslashes.
        output.guessed |=
            flags > 0 || output.glob || output.text.starts_with('-') || output.text.contains('\\');
        output.text.push('\n');
        output
    }

    fn change_folder(&mut self, part: usize, name: &str, arguments: &[Value]) {
        let target = match arguments {
            [] if name == "cd" => Value::literal(&self.files.home),
            [folder] if name != "popd" && !folder.text.starts_with(['-', '+']) => folder.clone(),
            [flag, folder] if flag.text.starts_with('-') => Value::guess(&folder.text),
            _ => Value::unknown(),
        };
        // After a link, where `..` leads depends on how the shell came there.
        let mut folder = self.files.absolute(&self.scope.cwd, &target);
        let plain = normalize(&folder.text);
        folder.guessed |= target.glob
            || (target.text.contains("..")
                && self.files.resolve(&folder.text) != self.files.resolve(&plain));
        folder.text = plain;
        self.enter(part, folder);
    }

    /// Moves to an absolute folder.
    pub fn enter(&mut self, part: usize, mut folder: Value) {
        self.touch(part, &folder, Mode::List);
        // If the move fails, what follows runs where it was.
        folder.guessed |= !std::path::Path::new(&format!("{}/.", folder.text)).is_dir();
        self.scope.move_to(folder);
    }

    fn test(&mut self, part: usize, arguments: &[Value], evaluates: bool) -> Result<(), Limit> {
        for (index, argument) in arguments.iter().enumerate() {
            let neighbours =
                [index.checked_sub(1), Some(index + 1)].map(|index| arguments.get(index?));
            match argument.text.as_str() {
                // `-v 'a[$(…)]'` runs the substitution.
                "-v" | "-R" => self.parts[part].raise(Effect::Other, "tests a variable by name"),
                "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" if evaluates => {
                    neighbours
                        .into_iter()
                        .flatten()
                        .try_for_each(|number| self.arithmetic(number))?;
                }
                "-nt" | "-ot" | "-ef" => {
                    neighbours
                        .into_iter()
                        .flatten()
                        .for_each(|file| self.touch(part, file, Mode::List));
                }
                "-e" | "-f" | "-d" | "-s" | "-r" | "-w" | "-x" | "-L" | "-h" | "-p" | "-S"
                | "-b" | "-c" => {
                    neighbours[1].into_iter().for_each(|file| self.touch(part, file, Mode::List));
                }
                _ if !argument.is_certain() => self.parts[part].doubt(),
                _ if argument.glob && !evaluates => self.touch(part, argument, Mode::List),
                _ => {}
            }
        }
        Ok(())
    }

    fn declare(&mut self, part: usize, name: &str, arguments: &[Value]) -> Result<(), Limit> {
        let (flags, names): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|word| word.text.starts_with(['-', '+']));
        let prints = flags.iter().all(|flag| matches!(flag.text.as_str(), "-p" | "-x"));
        if names.is_empty() && prints {
            self.dump_environment(part);
        } else if !flags.is_empty() {
            self.parts[part].raise(Effect::Other, "changes how a variable behaves");
        }
        for word in names {
            if word.text.contains('=') {
                self.assignment(word, name == "export")?;
            } else if !flags.is_empty() && prints {
                self.print_variable(part, word);
            } else {
                self.assign(&word.text, Value::unknown(), name == "export")?;
            }
        }
        // Outside a function `local` fails, and a read-only variable ignores later assignments.
        if name != "export" {
            self.parts[part].doubt();
        }
        Ok(())
    }

    /// Judges a command that sets a variable from its input, as `read` does.
    pub fn read_into(&mut self, name: &Value) -> Output {
        // A line of `find` output is one of the files found; any other text is only known once it is read.
        let line = self.input.clone().filter(|input| input.glob || input.is_downloaded());
        self.assign(
            &name.text,
            Value { guessed: true, ..line.unwrap_or_else(Value::unknown) },
            false,
        )?;
        Ok(Value::unknown())
    }

    pub fn print_variable(&mut self, part: usize, name: &Value) {
        if super::is_secret_name(&name.text) {
            self.parts[part]
                .raise(Effect::Destructive, format!("prints the secret in ${}", name.shown()));
        }
        self.parts[part].unconfine("reads the environment");
    }

    pub fn dump_environment(&mut self, part: usize) {
        let effect = if self.filtered { Effect::Routine } else { Effect::Destructive };
        self.parts[part].raise(effect, "prints the environment, which can hold secrets");
    }
}
