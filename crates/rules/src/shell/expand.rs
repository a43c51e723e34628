//! Expands words as far as that can be done without running anything.

use std::mem::take;

use super::word::Piece;
use super::{Output, Script, Shell, lexer};
use crate::limits::Limit;
use crate::value::{UNKNOWN, Value};

/// Stand for `{`, `,` and `}` where they were not quoted, until braces are expanded.
const LIVE: [char; 3] = ['\u{3}', '\u{4}', '\u{5}'];
const MOST_ALTERNATIVES: usize = 64;

/// The words that one word has become so far.
#[derive(Default)]
struct Fields {
    done: Vec<Value>,
    current: Option<Value>,
}

impl Fields {
    fn push(&mut self, text: &str, like: &Value) {
        let current = self.current.get_or_insert_default();
        current.text.push_str(text);
        current.glob |= like.glob;
        current.guessed |= like.guessed;
    }

    fn push_quoted(&mut self, value: &Value) {
        self.push(&value.text.replace(LIVE, &UNKNOWN.to_string()), value);
    }

    /// Adds an unquoted expansion, which the shell splits at spaces and then globs.
    fn push_split(&mut self, value: &Value) {
        // A matched file's name may hold spaces, and zsh does not split variables at all.
        let guessed = value.guessed
            || value.glob
            || value.text.is_empty()
            || value.text.contains([' ', '\t', '\n']);
        for (index, text) in value.text.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.done.extend(self.current.take().filter(|field| !field.text.is_empty()));
            }
            self.push_quoted(&Value { text: text.to_owned(), glob: is_glob(text), guessed });
        }
    }
}

impl Shell<'_, '_> {
    /// The arguments that a word becomes.
    pub(super) fn expand(&mut self, script: &Script, word: &str) -> Result<Vec<Value>, Limit> {
        let mut values = Vec::new();
        for field in self.fields(script, word, false)? {
            if !field.text.contains(LIVE) {
                values.push(field);
                continue;
            }
            for text in alternatives(&field.text) {
                self.spend(text.len())?;
                // `{~,x}` reaches the home folder, and `{,x}` drops a word.
                let guessed = field.guessed || text.is_empty() || text.starts_with('~');
                values.push(Value { text, glob: field.glob, guessed });
            }
        }
        Ok(values)
    }

    /// A word that stays one word, as in an assignment.
    pub(super) fn expand_whole(&mut self, script: &Script, word: &str) -> Output {
        Ok(Value::join(&self.fields(script, word, true)?))
    }

    fn fields(&mut self, script: &Script, word: &str, whole: bool) -> Result<Vec<Value>, Limit> {
        let index = word.rsplit_once('%').and_then(|(_, index)| index.parse::<usize>().ok());
        let Some(pieces) = index.and_then(|index| script.lexed.words.get(index)) else {
            self.spend(word.len())?;
            return Ok(vec![Value::literal(word)]);
        };
        let mut fields = Fields::default();
        self.pieces(script, pieces, whole, &mut fields)?;
        fields.done.extend(fields.current);
        // A bracket's two ends may be in different pieces, as in `.en["v"]`.
        let opens_bracket = !whole
            && pieces.iter().any(|piece| matches!(piece, Piece::Bare(text) if text.contains('[')));
        for field in &mut fields.done {
            field.glob |= opens_bracket && is_glob(&field.text);
        }
        Ok(fields.done)
    }

    /// The text of pieces that are not split into words.
    pub(super) fn text(&mut self, script: &Script, pieces: &[Piece]) -> Output {
        let mut fields = Fields::default();
        self.pieces(script, pieces, true, &mut fields)?;
        Ok(fields.current.unwrap_or_default())
    }

    fn pieces(
        &mut self,
        script: &Script,
        pieces: &[Piece],
        quoted: bool,
        fields: &mut Fields,
    ) -> Result<(), Limit> {
        for (index, piece) in pieces.iter().enumerate() {
            let value = match piece {
                Piece::Bare(text) => {
                    self.spend(text.len())?;
                    self.bare(text, index == 0, quoted, fields);
                    continue;
                }
                Piece::Quoted(text) => Value::literal(text.as_ref()),
                Piece::DoubleQuoted(inner) => self.text(script, inner)?,
                Piece::Variable { name, modifier } => {
                    let value = self.variable(script, name, modifier)?;
                    // To zsh, `$path:h` is the path's folder.
                    let is_modified = match pieces.get(index + 1) {
                        Some(Piece::Bare(next)) => next.starts_with(':'),
                        Some(Piece::Quoted(next)) => next.starts_with(':'),
                        _ => false,
                    };
                    Value { guessed: value.guessed || is_modified, ..value }
                }
                Piece::Substitution(tokens) => {
                    self.substitute(|shell| shell.tokens(script, tokens))?
                }
                Piece::Backquoted(text) => self.substitute(|shell| shell.script(text))?,
                Piece::Arithmetic(inner) => {
                    let expression = self.text(script, inner)?;
                    self.arithmetic(&expression)?;
                    Value::guess("1")
                }
            };
            self.spend(value.text.len())?;
            if quoted || matches!(piece, Piece::Quoted(_) | Piece::DoubleQuoted(_)) {
                fields.push_quoted(&value);
            } else {
                self.spend(
                    value.text.matches([' ', '\t', '\n']).count() * crate::limits::WORD_COST,
                )?;
                let splits_otherwise = self.scope.get("IFS").is_some();
                fields.push_split(&Value { guessed: value.guessed || splits_otherwise, ..value });
            }
        }
        Ok(())
    }

    fn bare(&self, mut text: &str, starts_word: bool, whole: bool, fields: &mut Fields) {
        let mut like = Value::default();
        if starts_word {
            let (assigned, rest) = text.split_at(lexer::assignment_prefix(text).unwrap_or(0));
            fields.push(assigned, &like);
            text = rest;
            if let Some(rest) = text.strip_prefix('~') {
                let (user, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                // Another user's home is elsewhere, but its files are as private. zsh expands fewer `a=~` than bash.
                like.guessed =
                    !user.is_empty() || path.is_empty() || (!whole && !assigned.is_empty());
                fields.push(&self.files.home, &like);
                text = if user.contains(['{', ',', '*']) { rest } else { path };
            }
            // zsh turns `=name` into the path of that program.
            like.guessed |= !whole
                && assigned.is_empty()
                && text.starts_with('=')
                && text.contains(char::is_alphabetic);
        }
        like.glob = !whole && is_glob(text);
        let mark = |char| match "{,}".find(char) {
            Some(index) if !whole => LIVE[index],
            _ if LIVE.contains(&char) => UNKNOWN,
            _ => char,
        };
        fields.push(&text.chars().map(mark).collect::<String>(), &like);
    }

    fn substitute(&mut self, judge: impl FnOnce(&mut Self) -> Output) -> Output {
        let (testing, filtered) = (take(&mut self.testing), take(&mut self.filtered));
        let output = self.subshell(judge)?;
        (self.testing, self.filtered) = (testing, filtered);
        Ok(output.with_text(output.text.trim_end_matches('\n')))
    }
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?']) || text.find('[').is_some_and(|open| text[open..].contains(']'))
}

/// Expands `a{b,c}`, innermost braces first. What is too much to list becomes unknown.
fn alternatives(text: &str) -> Vec<String> {
    let [open, comma, close] = LIVE;
    let revive = |text: &str| text.replace(open, "{").replace(comma, ",").replace(close, "}");
    let (mut pending, mut done) = (vec![text.to_owned()], Vec::new());
    for _ in 0..MOST_ALTERNATIVES * 2 {
        let Some(text) = pending.pop() else { return done };
        let Some((before, rest)) = text.rsplit_once(open) else {
            done.push(revive(&text));
            continue;
        };
        match rest.split_once(close) {
            Some((inside, after)) if inside.contains(comma) => {
                if inside.matches(comma).count() + pending.len() > MOST_ALTERNATIVES {
                    break;
                }
                pending
                    .extend(inside.rsplit(comma).map(|choice| format!("{before}{choice}{after}")));
            }
            // bash reads past the first `}` in `{a},b}`.
            Some((_, after))
                if after.contains(comma) && !before.contains(open) && after.contains(close) =>
            {
                break;
            }
            Some((inside, after)) if inside.contains("..") => {
                pending.push(format!("{before}{UNKNOWN}{after}"))
            }
            Some((inside, after)) => pending.push(format!("{before}{{{inside}}}{after}")),
            None => pending.push(format!("{before}{{{rest}")),
        }
    }
    done.push(UNKNOWN.to_string());
    done
}
