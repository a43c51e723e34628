//! One simple command: its assignments, words and redirections.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind as Kind,
    IoFileRedirectTarget as Target, IoRedirect,
};

use super::{Output, Script, Shell, lexer};
use crate::files::Mode;
use crate::limits::Limit;
use crate::part::Effect;
use crate::value::{DOWNLOADED, Value};

/// What a process substitution is passed as.
const PIPE: &str = "/dev/fd/63";

impl Shell<'_, '_> {
    pub(super) fn simple(&mut self, script: &Script, command: &ast::SimpleCommand) -> Output {
        let (source, input, testing) = (self.source, self.input.clone(), self.testing);
        self.narrow_to(script, text_of(script, command));
        // An earlier command may have taken some of an inherited input.
        self.input.iter_mut().for_each(|input| input.guessed = true);
        let name = command.word_or_name.as_ref();
        self.testing = name
            .is_some_and(|name| is_test(text_at(script, name)) || name.value == lexer::CONDITION);

        let mut words = match name {
            Some(name) => self.expand(script, &name.value)?,
            None => Vec::new(),
        };
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::AssignmentWord(assignment, word) if is_declaration(&words, assignment) => {
                    words.push(self.assigned(script, assignment, word)?);
                }
                // The lexer took it for a test, and dropped the operators after it.
                Item::Word(word) if word.value == lexer::CONDITION => {
                    self.not_understood("a misplaced [[")?
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.expand(script, &word.value)?)
                }
                Item::ProcessSubstitution(_, inner) => {
                    words.push(self.process_substitution(script, inner)?)
                }
                Item::IoRedirect(_) => {}
            }
        }
        self.testing = testing;

        let mut written = Vec::new();
        for item in items(command) {
            if let Item::IoRedirect(redirect) = item {
                written.extend(self.redirect(script, redirect)?);
            }
        }
        // Writing a here-document out is how an agent edits, and is judged as the Write tool is.
        let is_edit = |item: &Item| {
            matches!(
                item,
                Item::IoRedirect(IoRedirect::HereDocument(..) | IoRedirect::HereString(..))
            )
        };
        let is_edit = !written.is_empty() && items(command).any(is_edit);
        for (part, file) in written.iter().filter(|_| !is_edit) {
            self.files.overwrite(&mut self.parts[*part], &self.scope.cwd, file);
        }
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            if let Item::AssignmentWord(assignment, word) = item {
                let value = self.assigned(script, assignment, word)?;
                self.assignment(&value, !words.is_empty())?;
            }
        }

        let before = self.scope.clone();
        let mut output = if words.is_empty() { Value::literal("") } else { self.run(&words)? };
        // With no command at all, emptying the file is the point.
        let bare = words.iter().all(|word| word.text == ":");
        for (part, file) in &written {
            if output.is_downloaded() {
                self.downloaded(file);
            } else if output == Value::literal("")
                && (self.files.exists(&self.scope.cwd, file) || bare)
            {
                self.touch(*part, file, Mode::Empty);
            }
        }
        let redirects = |item: &Item| matches!(item, Item::IoRedirect(redirect) if !matches!(redirect, IoRedirect::HereString(None, _)));
        if items(command).any(redirects) {
            // The output may have gone elsewhere, and a `cd` whose redirection fails does not run.
            output.guessed = true;
            self.scope.doubt_changes_since(&before);
        }
        (self.source, self.input) = (source, input);
        Ok(output)
    }

    /// Points new parts at `text`, or at the nearest thing to it that the command spells out.
    fn narrow_to(&mut self, script: &Script, text: &str) {
        const LONGEST_SEARCH: usize = 4096;
        if std::ptr::eq(script.text, self.command) {
            let start = (text.as_ptr() as usize).wrapping_sub(script.text.as_ptr() as usize);
            self.source =
                self.command.get(start..start.wrapping_add(text.len())).unwrap_or(self.source);
        } else if self.source.len() <= LONGEST_SEARCH
            && let Some(start) = self.source.find(text)
        {
            self.source = &self.source[start..start + text.len()];
        }
    }

    /// `NAME=value`, expanded.
    fn assigned(
        &mut self,
        script: &Script,
        assignment: &ast::Assignment,
        word: &ast::Word,
    ) -> Output {
        let ast::AssignmentValue::Array(elements) = &assignment.value else {
            return self.expand_whole(script, &word.value);
        };
        let mut values = Vec::new();
        for (_, element) in elements {
            values.extend(self.expand(script, &element.value)?);
        }
        // `a=([i]=x)` evaluates its index.
        if values.iter().any(|value| value.text.starts_with('[')) {
            self.not_understood("an array index")?;
        }
        Ok(Value::guess(format!("{}={}", assignment.name, Value::join(&values).text)))
    }

    fn process_substitution(&mut self, script: &Script, inner: &ast::SubshellCommand) -> Output {
        let output =
            self.deeper(|shell| shell.subshell(|shell| shell.lists(script, [&inner.list])))?;
        Ok(if output.is_downloaded() { Value::guess(DOWNLOADED) } else { Value::literal(PIPE) })
    }

    /// Judges a redirection. If it replaces a file with the command's output, returns its part and the file.
    pub(super) fn redirect(
        &mut self,
        script: &Script,
        redirect: &IoRedirect,
    ) -> Result<Option<(usize, Value)>, Limit> {
        // What a program reads would then differ from `self.input`, and `rg` would search the folder.
        if matches!(
            redirect,
            IoRedirect::HereString(Some(1..), _)
                | IoRedirect::File(Some(1..), Kind::Read, Target::ProcessSubstitution(..))
                | IoRedirect::File(_, Kind::DuplicateInput, _)
                | IoRedirect::File(
                    Some(0),
                    Kind::DuplicateOutput | Kind::Write | Kind::Append | Kind::Clobber,
                    _
                )
        ) {
            self.note(Effect::Read, "")?.unconfine("has an unusual input");
        }
        let (descriptor, kind, word) = match redirect {
            IoRedirect::HereString(descriptor, word) => {
                let text = self.expand_whole(script, &word.value)?;
                self.input = Some(Value {
                    glob: false,
                    guessed: !text.is_literal() || descriptor.is_some(),
                    ..text
                });
                return Ok(None);
            }
            IoRedirect::File(_, kind, Target::ProcessSubstitution(_, inner)) => {
                let pipe = self.process_substitution(script, inner)?;
                if matches!(kind, Kind::Read) {
                    self.input = Some(if pipe.is_downloaded() { pipe } else { Value::unknown() });
                }
                return Ok(None);
            }
            IoRedirect::File(
                descriptor,
                kind,
                Target::Filename(word) | Target::Duplicate(word),
            ) => (*descriptor, kind, word),
            IoRedirect::OutputAndError(word, appends) => {
                (None, if *appends { &Kind::Append } else { &Kind::Write }, word)
            }
            IoRedirect::File(_, _, Target::Fd(_)) | IoRedirect::HereDocument(..) => {
                return self.not_understood("an unusual redirection").map(|()| None);
            }
        };
        let mut replaced = None;
        for file in self.expand(script, &word.value)? {
            let is_duplicate = matches!(kind, Kind::DuplicateInput | Kind::DuplicateOutput)
                && file.is_literal()
                && (file.text == "-" || file.text.parse::<u8>().is_ok());
            // Writing to /dev/stdout opens again whatever that is, even a file that was opened for reading.
            let is_output = descriptor.map_or(matches!(kind, Kind::DuplicateOutput), |number| {
                matches!(number, 1 | 2 | 10..)
            });
            if is_output
                && (matches!(kind, Kind::Read)
                    || (is_duplicate && !matches!(file.text.as_str(), "1" | "2" | "-")))
            {
                self.not_understood("an output that may lead to a file")?;
            }
            if is_duplicate {
                continue;
            }
            let part = self.begin()?;
            if matches!(kind, Kind::Read | Kind::DuplicateInput) {
                self.touch(part, &file, Mode::Read);
                self.input = self.was_downloaded(&file).then(|| Value::guess(DOWNLOADED));
            } else {
                self.touch(part, &file, Mode::Write);
            }
            if self.parts[part].effect == Effect::Read
                && self.parts[part].accesses.is_empty()
                && file.is_literal()
            {
                // `2>/dev/null` is not worth a line of its own.
                self.parts.pop();
            } else if matches!(kind, Kind::Write | Kind::Clobber)
                && matches!(descriptor, None | Some(1))
            {
                replaced = Some((part, file));
            }
        }
        Ok(replaced)
    }
}

fn is_test(name: &str) -> bool {
    matches!(name, "[" | "test")
}

/// Whether `NAME=value` is one word here however many spaces it expands to.
fn is_declaration(words: &[Value], assignment: &ast::Assignment) -> bool {
    let declares = |word: &Value| {
        matches!(word.text.as_str(), "export" | "local" | "declare" | "readonly" | "typeset")
    };
    words.first().is_some_and(declares)
        || matches!(assignment.value, ast::AssignmentValue::Array(_))
}

fn items(command: &ast::SimpleCommand) -> impl Iterator<Item = &Item> {
    command
        .prefix
        .iter()
        .flat_map(|prefix| &prefix.0)
        .chain(command.suffix.iter().flat_map(|suffix| &suffix.0))
}

fn text_at<'s>(script: &Script<'s>, word: &ast::Word) -> &'s str {
    word.loc.as_ref().map_or("", |span| &script.text[span.start.index..span.end.index])
}

/// The command as it was written.
pub(super) fn text_of<'s>(script: &Script<'s>, command: &ast::SimpleCommand) -> &'s str {
    let spans = items(command).filter_map(|item| match item {
        Item::Word(word)
        | Item::AssignmentWord(_, word)
        | Item::IoRedirect(
            IoRedirect::HereString(_, word)
            | IoRedirect::OutputAndError(word, _)
            | IoRedirect::File(_, _, Target::Filename(word) | Target::Duplicate(word)),
        ) => word.loc.as_ref(),
        Item::ProcessSubstitution(_, inner)
        | Item::IoRedirect(IoRedirect::File(_, _, Target::ProcessSubstitution(_, inner))) => {
            Some(&inner.loc)
        }
        Item::IoRedirect(_) => None,
    });
    let spans = spans.chain(command.word_or_name.iter().filter_map(|name| name.loc.as_ref()));
    let bounds = spans
        .map(|span| (span.start.index, span.end.index))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    bounds.map_or(script.text, |(start, end)| &script.text[start..end])
}
