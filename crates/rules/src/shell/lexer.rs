//! Cuts a script into tokens for brush-parser's grammar, in one pass and to a bounded depth.
//!
//! brush-parser's own tokenizer and word grammar are not used: they recurse without a limit and backtrack
//! exponentially, and they end a substitution at a `)` inside a here-document or comment, which would hide the
//! commands after it. So the grammar sees each word that is not plain as `%N`, an index into [`Lexed::words`].

use std::sync::Arc;

use brush_parser::{SourcePosition, SourceSpan, Token};

use super::word::{Context, Piece};
use crate::limits::{self, Limit};
use crate::value::UNKNOWN;

/// Longest first, so that the first match is the right one.
const OPERATORS: &str = ";;& <<< <<- &>> && || ;; ;& |& << >> <& >& <> >| &> & | ; < > ( )";
/// The command that `[[ … ]]` is given to the grammar as. No plain word can spell it.
pub const CONDITION: &str = "[[]]";

#[derive(Default)]
pub struct Lexed<'s> {
    pub words: Vec<Vec<Piece<'s>>>,
    /// Something that shells may read in another way than we do.
    pub doubt: Option<&'static str>,
    tokens: usize,
}

pub struct Lexer<'s, 'l> {
    /// The script, up to the end of the stretch being read.
    pub(super) source: &'s str,
    pub(super) at: usize,
    pub(super) depth: usize,
    pub(super) lexed: &'l mut Lexed<'s>,
}

struct HereDocument {
    tag: String,
    expands: bool,
    strips_tabs: bool,
    word: usize,
}

pub fn lex(source: &str, depth: usize) -> Result<(Vec<Token>, Lexed<'_>), Limit> {
    let mut lexed = Lexed::default();
    if source.contains('\0') {
        lexed.doubt = Some("a NUL character");
    }
    let tokens = Lexer { source, at: 0, depth, lexed: &mut lexed }.script(false)?;
    Ok((tokens, lexed))
}

impl<'s> Lexer<'s, '_> {
    /// Reads commands to the end of the text or, in a substitution, to its closing bracket.
    pub(super) fn script(&mut self, in_substitution: bool) -> Result<Vec<Token>, Limit> {
        let mut tokens: Vec<Token> = Vec::new();
        let mut documents = Vec::new();
        let (mut brackets, mut cases, mut starts_command) = (0_usize, 0_usize, true);
        let mut bracket_count = 0;
        loop {
            self.skip_blanks()?;
            let start = self.at;
            let follows = |text: &str| tokens.last().is_some_and(|token| token.to_str() == text);
            if self.rest().is_empty() {
                if in_substitution {
                    self.doubt("an unclosed substitution");
                }
                return Ok(tokens);
            } else if self.eat("\n") {
                tokens.push(self.operator("\n", start));
                for (document, opened_in) in documents.drain(..) {
                    if opened_in != bracket_count {
                        self.doubt("a bracket between a here-document and its text");
                    }
                    self.here_document(&document, in_substitution || brackets > 0)?;
                }
                starts_command = true;
            } else if (starts_command || follows("for"))
                && let Some(arithmetic) = self.arithmetic()?
            {
                let lead: &[&str] = if follows("for") { &["_", "in"] } else { &["let"] };
                tokens.extend(
                    lead.iter().map(|word| Token::Word((*word).to_owned(), self.span(start))),
                );
                tokens.push(self.stand_in("", vec![arithmetic], start));
                starts_command = false;
            } else if let Some(operator) = self.next_operator() {
                match operator {
                    ")" if in_substitution && brackets == 0 && cases == 0 => {
                        if !documents.is_empty() {
                            self.doubt("a here-document that outlives its substitution");
                        }
                        return Ok(tokens);
                    }
                    ")" => brackets = brackets.saturating_sub(1),
                    "(" => {
                        brackets += 1;
                        // The grammar would take `( (` for arithmetic.
                        if follows("(") {
                            tokens.push(self.operator("\n", start));
                        }
                    }
                    _ => {}
                }
                bracket_count += usize::from(matches!(operator, "(" | ")"));
                starts_command = !operator.contains(['<', '>']);
                if matches!(operator, "<<" | "<<-") {
                    tokens.push(self.operator("<<<", start));
                    documents.push((self.here_tag(operator == "<<-")?, bracket_count));
                    tokens.push(self.stand_in("", Vec::new(), start));
                } else {
                    tokens.push(self.operator(operator, start));
                }
            } else {
                let token = self.word()?;
                match &self.source[start..self.at] {
                    "[[" if starts_command => {
                        tokens.push(Token::Word(CONDITION.to_owned(), self.span(start)));
                        self.condition(&mut tokens)?;
                        starts_command = false;
                        continue;
                    }
                    "case" if starts_command => cases += 1,
                    "esac" if starts_command => cases = cases.saturating_sub(1),
                    _ => {}
                }
                starts_command &= opens_command(token.to_str());
                tokens.push(token);
            }
        }
    }

    fn word(&mut self) -> Result<Token, Limit> {
        let start = self.at;
        let pieces = self.pieces(Context::Word)?;
        let text = &self.source[start..self.at];
        if self.rest().starts_with(['<', '>']) && text.starts_with('{') {
            self.doubt("a redirection that sets a variable");
        }
        // The grammar panics on a file descriptor that overflows.
        let is_long_number = text.len() > 4 && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_plain =
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./:@+".contains(&byte));
        let assigned = &text[..assignment_prefix(text).unwrap_or(0)];
        if (is_plain && !is_long_number) || matches!(text, "{" | "}" | "!") || assigned == text {
            return Ok(Token::Word(text.to_owned(), self.span(start)));
        }
        Ok(self.stand_in(assigned, pieces, start))
    }

    /// Reads the inside of `[[ … ]]`, where operators only join tests, as plain words.
    fn condition(&mut self, tokens: &mut Vec<Token>) -> Result<(), Limit> {
        let mut brackets = 0;
        loop {
            self.skip_blanks()?;
            let start = self.at;
            let substitutes = self.rest().starts_with("<(") || self.rest().starts_with(">(");
            match self.next_operator() {
                Some("(") => brackets += 1,
                Some(")") if brackets > 0 => brackets -= 1,
                Some("&&" | "||" | "|" | "<" | ">") if !substitutes => {}
                None if !self.rest().is_empty() && !self.rest().starts_with('\n') => {
                    tokens.push(self.word()?);
                    if &self.source[start..self.at] == "]]" {
                        return Ok(());
                    }
                }
                _ => {
                    self.at = start;
                    self.doubt("an unusual [[ test");
                    return Ok(());
                }
            }
        }
    }

    fn here_tag(&mut self, strips_tabs: bool) -> Result<HereDocument, Limit> {
        self.skip_blanks()?;
        let start = self.at;
        self.pieces(Context::Word)?;
        let written = &self.source[start..self.at];
        let tag = written.replace(['\'', '"', '\\'], "");
        let is_usual =
            ["", "'", "\""].iter().any(|quote| written == format!("{quote}{tag}{quote}"));
        if tag.is_empty()
            || tag.contains(['$', '`', '\n'])
            || !(is_usual || written == format!("\\{tag}"))
        {
            self.doubt("an unusual here-document tag");
        }
        Ok(HereDocument { expands: tag == written, tag, strips_tabs, word: self.lexed.words.len() })
    }

    fn here_document(
        &mut self,
        document: &HereDocument,
        in_substitution: bool,
    ) -> Result<(), Limit> {
        let start = self.at;
        let mut end = self.source.len();
        for line in self.rest().split_inclusive('\n') {
            let text = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            let after_tag = text.strip_prefix(&document.tag);
            let closes_substitution =
                in_substitution && after_tag.is_some_and(|after| after.contains(')'));
            if closes_substitution || (document.expands && line.ends_with("\\\n")) {
                self.doubt("a here-document whose end depends on the shell");
            }
            if let Some(after) =
                after_tag.filter(|after| closes_substitution || matches!(*after, "" | "\n"))
            {
                end = self.at;
                self.at += line.len() - after.len() + usize::from(after == "\n");
                break;
            }
            self.at += line.len();
        }
        self.lexed.words[document.word] = if document.expands {
            self.stretch(start, end)?
        } else {
            vec![Piece::Quoted(self.source[start..end].into())]
        };
        if document.strips_tabs && self.source[start..end].contains('\t') {
            // The tabs are still there, so this is not quite the text that the shell passes on.
            self.lexed.words[document.word].push(Piece::Quoted(format!("#{UNKNOWN}").into()));
        }
        Ok(())
    }

    /// Skips to the next token, and counts it.
    fn skip_blanks(&mut self) -> Result<(), Limit> {
        let (start, follows_bracket) = (self.at, self.source[..self.at].ends_with(')'));
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        // In `<(a)#b`, the word goes on.
        if self.rest().starts_with('#')
            && (!follows_bracket || self.source[start..self.at].contains([' ', '\t']))
        {
            self.take_while(|char| char != '\n');
        }
        self.lexed.tokens += 1;
        if self.lexed.tokens > limits::TOKENS { Err(Limit::Tokens) } else { Ok(()) }
    }

    fn next_operator(&mut self) -> Option<&'static str> {
        if !self.rest().starts_with([';', '<', '>', '&', '|', '(', ')']) {
            return None;
        }
        OPERATORS.split(' ').find(|operator| self.eat(operator))
    }

    fn stand_in(&mut self, prefix: &str, pieces: Vec<Piece<'s>>, start: usize) -> Token {
        self.lexed.words.push(pieces);
        Token::Word(format!("{prefix}%{}", self.lexed.words.len() - 1), self.span(start))
    }

    fn operator(&self, text: &str, start: usize) -> Token {
        Token::Operator(text.to_owned(), self.span(start))
    }

    fn span(&self, start: usize) -> SourceSpan {
        let position = |index| Arc::new(SourcePosition { index, line: 1, column: index + 1 });
        SourceSpan { start: position(start), end: position(self.at) }
    }

    pub(super) fn rest(&self) -> &'s str {
        &self.source[self.at..]
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'s str {
        let rest = self.rest();
        let length = rest.find(|char| !wanted(char)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    pub(super) fn doubt(&mut self, what: &'static str) {
        self.lexed.doubt.get_or_insert(what);
    }
}

/// Whether a command follows this keyword.
pub fn opens_command(word: &str) -> bool {
    matches!(word, "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "{" | "!" | "time")
}

/// The length of a leading `NAME=` or `NAME+=`.
pub fn assignment_prefix(word: &str) -> Option<usize> {
    let (target, _) = word.split_once('=')?;
    is_name(target.strip_suffix('+').unwrap_or(target)).then_some(target.len() + 1)
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|char: char| !char.is_ascii_digit()) && text.chars().all(is_name_char)
}

pub fn is_name_char(char: char) -> bool {
    char.is_ascii_alphanumeric() || char == '_'
}
