//! The pieces of a word: quotes, variables and substitutions.

use std::borrow::Cow;

use brush_parser::Token;

use super::lexer::{Lexer, is_name_char};
use crate::limits::{self, Limit};
use crate::value::UNKNOWN;

pub enum Piece<'s> {
    /// Unquoted text, in which globs, braces and `~` are live.
    Bare(&'s str),
    Quoted(Cow<'s, str>),
    DoubleQuoted(Vec<Piece<'s>>),
    /// `$name`, or `${name…}` with whatever follows the name.
    Variable {
        name: &'s str,
        modifier: Vec<Piece<'s>>,
    },
    Substitution(Vec<Token>),
    Backquoted(String),
    Arithmetic(Vec<Piece<'s>>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Word,
    DoubleQuotes,
    /// Inside `${…}`.
    Braces,
    /// A here-document or arithmetic, where quotes are ordinary characters.
    Text,
}

impl<'s> Lexer<'s, '_> {
    pub(super) fn pieces(&mut self, context: Context) -> Result<Vec<Piece<'s>>, Limit> {
        let special = match context {
            Context::Word => "\\$`'\" \t\n;&|<>()",
            Context::DoubleQuotes => "\\$`\"",
            Context::Braces => "\\$`'\"}",
            Context::Text => "\\$`",
        };
        let mut pieces = Vec::new();
        loop {
            let text = self.take_while(|char| !special.contains(char));
            if !text.is_empty() {
                pieces.push(if context == Context::Word {
                    Piece::Bare(text)
                } else {
                    Piece::Quoted(text.into())
                });
            }
            if self.eat("\\\n") {
                // A continued line leaves nothing behind.
            } else if self.eat("\\") {
                pieces.push(self.escape(context));
            } else if self.eat("$") {
                pieces.push(self.nested(|lexer| lexer.dollar(context))?);
            } else if self.eat("`") {
                pieces.push(self.backquoted());
            } else if context != Context::DoubleQuotes && self.eat("\"") {
                pieces.push(Piece::DoubleQuoted(self.pieces(Context::DoubleQuotes)?));
                self.close("\"");
            } else if self.eat("'") {
                let text = self.take_while(|char| char != '\'');
                // Inside "${…}", whether single quotes protect anything depends on the operator and the shell.
                if context == Context::Braces && text.contains(['$', '`', '}', '"', '\\']) {
                    self.doubt("single quotes inside ${…}");
                }
                pieces.push(Piece::Quoted(text.into()));
                self.close("'");
            } else if text.ends_with(['!', '@', '*', '+', '?']) && self.rest().starts_with('(') {
                // In zsh, the brackets of such a glob can hold code.
                self.doubt("an extended glob");
                self.take_while(|char| char != ')');
                self.close(")");
                pieces.push(Piece::Bare("*"));
            } else {
                return Ok(pieces);
            }
        }
    }

    fn escape(&mut self, context: Context) -> Piece<'s> {
        let escapes = |char: &char| match context {
            Context::Word | Context::Braces => true,
            Context::DoubleQuotes => "$`\\\"".contains(*char),
            Context::Text => "$`\\".contains(*char),
        };
        let rest = self.rest();
        let Some(char) = rest.chars().next().filter(escapes) else {
            return Piece::Quoted("\\".into());
        };
        self.at += char.len_utf8();
        Piece::Quoted(rest[..char.len_utf8()].into())
    }

    fn dollar(&mut self, context: Context) -> Result<Piece<'s>, Limit> {
        if let Some(arithmetic) = self.arithmetic()? {
            return Ok(arithmetic);
        }
        if self.eat("(") {
            return Ok(Piece::Substitution(self.script(true)?));
        }
        if self.eat("{") {
            let start = self.at;
            // `${#name}` is a length.
            self.eat("#");
            self.name(true);
            let name = &self.source[start..self.at];
            let modifier = self.pieces(Context::Braces)?;
            self.close("}");
            return Ok(Piece::Variable { name, modifier });
        }
        if context == Context::Word && self.eat("'") {
            return Ok(self.ansi_quoted());
        }
        let name = self.name(false);
        let rest = self.rest();
        let continues =
            rest.strip_prefix("\\\n").is_some_and(|next| !next.starts_with([' ', '\t']));
        // `$[…]` is arithmetic, and so is `$name[…]` in zsh, where `$~name` and its like are expansions too.
        let is_exotic = rest.starts_with('[')
            || (name.is_empty() && rest.starts_with(['~', '=', '^', '+']))
            || (name.is_empty()
                && matches!(context, Context::Word | Context::Braces)
                && rest.starts_with(['"', '\'']));
        if continues || is_exotic {
            self.doubt("an unusual expansion");
        }
        Ok(if name.is_empty() {
            Piece::Quoted("$".into())
        } else {
            Piece::Variable { name, modifier: Vec::new() }
        })
    }

    fn name(&mut self, braced: bool) -> &'s str {
        let rest = self.rest();
        let is_special = |char: char| {
            "@*#?$-".contains(char) || (!braced && (char == '!' || char.is_ascii_digit()))
        };
        // In `${$(…)}`, which zsh runs, the dollar is no name.
        if rest.starts_with(is_special) && !(braced && rest.starts_with('$')) {
            self.at += 1;
            return &rest[..1];
        }
        self.take_while(is_name_char)
    }

    /// Reads `((…))`, if that is what follows. `((a); (b))` is two subshells instead.
    pub(super) fn arithmetic(&mut self) -> Result<Option<Piece<'s>>, Limit> {
        let Some(inside) = self.rest().strip_prefix("((") else { return Ok(None) };
        let mut open = 1_usize;
        for (length, byte) in inside.bytes().enumerate() {
            open = open + usize::from(byte == b'(') - usize::from(byte == b')');
            if open > limits::DEPTH {
                return Err(Limit::Depth);
            } else if open == 0 && inside[length..].starts_with("))") {
                let start = self.at + 2;
                self.at = start + length + 2;
                return Ok(Some(Piece::Arithmetic(self.stretch(start, start + length)?)));
            } else if open == 0 {
                break;
            }
        }
        // Quotes could have hidden the brackets that make it arithmetic.
        self.doubt("a double bracket that is not plain arithmetic");
        Ok(None)
    }

    fn backquoted(&mut self) -> Piece<'s> {
        let mut script = String::new();
        loop {
            script.push_str(self.take_while(|char| !matches!(char, '`' | '\\')));
            if !self.eat("\\") {
                self.close("`");
                return Piece::Backquoted(script);
            }
            if self.rest().starts_with(['"', '\n']) {
                self.doubt("an escape inside backquotes");
            }
            script.push_str(
                ["`", "$", "\\"].into_iter().find(|escaped| self.eat(escaped)).unwrap_or("\\"),
            );
        }
    }

    fn ansi_quoted(&mut self) -> Piece<'s> {
        let mut text = String::new();
        loop {
            text.push_str(self.take_while(|char| !matches!(char, '\'' | '\\')));
            if !self.eat("\\") {
                self.close("'");
                return Piece::Quoted(text.into());
            }
            let simple = [
                ("n", '\n'),
                ("t", '\t'),
                ("r", '\r'),
                ("e", '\x1b'),
                ("\\", '\\'),
                ("'", '\''),
                ("\"", '"'),
            ];
            if let Some((_, char)) = simple.into_iter().find(|(letter, _)| self.eat(letter)) {
                text.push(char);
                continue;
            }
            let (radix, most) = if self.eat("x") { (16, 2) } else { (8, 3) };
            let digits =
                self.rest().chars().take(most).take_while(|char| char.is_digit(radix)).count();
            let code = u8::from_str_radix(&self.rest()[..digits], radix).ok();
            self.at += digits;
            if code.is_none() {
                self.doubt("an unusual escape");
            }
            text.push(code.filter(|code| (1..128).contains(code)).map_or(UNKNOWN, char::from));
        }
    }

    /// Reads part of the source as text in which only expansions are live.
    pub(super) fn stretch(&mut self, start: usize, end: usize) -> Result<Vec<Piece<'s>>, Limit> {
        Lexer { source: &self.source[..end], at: start, depth: self.depth, lexed: self.lexed }
            .nested(|lexer| lexer.pieces(Context::Text))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Limit>) -> Result<T, Limit> {
        if self.depth >= limits::DEPTH {
            return Err(Limit::Depth);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn close(&mut self, closer: &str) {
        if !self.eat(closer) {
            self.doubt("an unclosed quote or bracket");
        }
    }
}
