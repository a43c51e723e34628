//! Sorts a program's arguments into subcommands, flags and operands, by its entry in the tables.

use super::table::{Clause, Entry, Listed, Role};
use crate::value::Value;
use crate::wildcard;

pub struct Flag {
    /// With its dashes, and alone even if it came in a bundle.
    pub name: String,
    pub value: Option<Value>,
    pub role: Role,
    pub listed: bool,
    /// It came before a subcommand that gives the same letter another meaning.
    outer: bool,
    /// It came after an operand, where BSD programs take it and its value for more operands.
    pub late: bool,
    /// Its value was a word of its own.
    pub apart: bool,
}

pub struct Call {
    pub entry: Entry,
    /// The program and its subcommands.
    pub path: Vec<String>,
    pub flags: Vec<Flag>,
    pub operands: Vec<Value>,
    /// A word that could turn out to be a flag or a subcommand is not known.
    pub has_unknown: bool,
    has_separator: bool,
}

impl Call {
    pub fn parse(program: Entry, name: &str, arguments: &[Value]) -> Self {
        let (flags, operands) = (Vec::new(), Vec::new());
        let path = vec![name.to_owned()];
        let mut call = Self {
            entry: program,
            path,
            flags,
            operands,
            has_unknown: false,
            has_separator: false,
        };
        let mut shared = program.flags("shared");
        // Many calls have no flags, and some lists are long.
        let mut own = None;
        let mut arguments = arguments.iter();
        let mut flags_ended = false;
        while let Some(argument) = arguments.next() {
            let text = argument.text.as_str();
            call.has_unknown |= !flags_ended && !argument.is_certain();
            let is_first = call.flags.is_empty() && call.operands.is_empty();
            let is_dashless = is_first && !text.starts_with('-') && call.entry.has("dashless");
            if text == "--" && !flags_ended {
                (flags_ended, call.has_separator) = (true, true);
            } else if !flags_ended && (is_dashless || text.len() > 1 && text.starts_with('-')) {
                let listed =
                    own.get_or_insert_with(|| [call.entry.flags("flags"), shared.clone()].concat());
                call.flag(listed, argument, is_dashless, &mut arguments);
            } else if let Some(child) = call.child(text).filter(|_| !flags_ended) {
                for flag in &mut call.flags {
                    flag.outer = flag.listed && !shared.iter().any(|shared| shared.is(&flag.name));
                }
                call.has_unknown |= argument.glob;
                call.path.push(text.to_owned());
                shared.extend(child.flags("shared"));
                (call.entry, own) = (child, None);
            } else if is_first && text.starts_with('+') && call.entry.is_named("cargo") {
                // rustup's `+toolchain` comes before the subcommand, and can name any folder.
                call.has_unknown = true;
            } else if let Some(flag) = call.flag_before_subcommand(arguments.as_slice()) {
                flag.value = Some(argument.clone());
            } else {
                call.operands.push(argument.clone());
                flags_ended |= call.operands.len() == 1 && call.entry.has("ordered");
            }
        }
        call
    }

    fn child(&self, name: &str) -> Option<Entry> {
        self.operands
            .is_empty()
            .then(|| self.entry.children().find(|child| child.is_named(name)))?
    }

    /// An unlisted flag that must have taken a value, since a subcommand is still to come.
    fn flag_before_subcommand(&mut self, rest: &[Value]) -> Option<&mut Flag> {
        const LOOKAHEAD: usize = 8;
        let waits = self.flags.last().is_some_and(|flag| !flag.listed && flag.value.is_none());
        let found = waits
            && self.flags.len() <= LOOKAHEAD
            && rest.iter().take(LOOKAHEAD).any(|word| self.child(&word.text).is_some());
        self.flags.last_mut().filter(|_| found)
    }

    fn flag(
        &mut self,
        list: &[Listed],
        word: &Value,
        is_dashless: bool,
        rest: &mut std::slice::Iter<Value>,
    ) {
        // No program has more letters, and each costs a search of the list.
        let longest_bundle =
            if word.text.len() > 2 && self.entry.has("unbundled") { 1 } else { 64 };
        let find = |name: &str| list.iter().copied().find(|listed| listed.is(name));
        let mut add = |name: &str, listed: Option<Listed>, attached: Option<&str>| {
            let mut value = attached.map(|text| word.with_text(text));
            for taken in rest
                .take(listed.map_or(0, Listed::values).saturating_sub(usize::from(value.is_some())))
            {
                // A glob can turn into more words than the flag takes.
                self.has_unknown |= !taken.is_literal();
                value = Some(taken.clone());
            }
            let role = listed.and_then(|listed| Role::named(listed.role())).unwrap_or(Role::Text);
            let (late, apart) = (!self.operands.is_empty(), attached.is_none());
            self.flags.push(Flag {
                name: name.to_owned(),
                value,
                role,
                listed: listed.is_some(),
                outer: false,
                late,
                apart,
            });
        };

        let text = word.text.as_str();
        let (name, attached) =
            text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let is_number =
            !is_dashless && text[1..].bytes().all(|byte| byte.is_ascii_digit() || byte == 1);
        if let Some(number) = find("-#").filter(|_| is_number) {
            return add(text, Some(number), None);
        }
        if !is_dashless && (text.starts_with("--") || (name.len() > 2 && find(name).is_some())) {
            return add(name, find(name), attached);
        }
        let letters = if is_dashless { text } else { &text[1..] };
        for (count, (start, letter)) in letters.char_indices().enumerate() {
            let name = format!("-{letter}");
            let listed = find(&name).filter(|_| count < longest_bundle);
            let after = &letters[start + letter.len_utf8()..];
            if !is_dashless && listed.is_some_and(|listed| !listed.takes.is_empty()) {
                return add(&name, listed, Some(after).filter(|after| !after.is_empty()));
            }
            add(&name, listed, None);
            if count >= longest_bundle {
                return;
            }
        }
    }

    /// Whether any of these flags is given.
    pub fn has_flag(&self, names: &str) -> bool {
        self.flags.iter().any(|flag| wildcard::listed(names, &flag.name))
    }

    /// The first clause whose conditions all hold.
    pub fn clause(&self) -> Option<Clause> {
        let holds = |condition: &str| match condition.strip_prefix('!') {
            Some(negated) => !negated.split('|').any(|test| self.passes(test)),
            None => condition.split('|').any(|test| self.passes(test)),
        };
        self.entry.clauses().find(|clause| clause.conditions.split_ascii_whitespace().all(holds))
    }

    fn passes(&self, test: &str) -> bool {
        let fits =
            |pattern: &str, value: &Value| wildcard::matches(pattern, &value.text.to_lowercase());
        if test == "--" {
            return self.has_separator;
        } else if let Some(count) = test.strip_prefix('#').and_then(|count| count.parse().ok()) {
            return self.operands.len() >= count;
        } else if let Some(pattern) = test.strip_prefix("#1=") {
            return self.operands.first().is_some_and(|operand| fits(pattern, operand));
        } else if !test.starts_with('-') {
            return self.operands.iter().any(|operand| fits(test, operand));
        }
        let (name, pattern) =
            test.split_once('=').map_or((test, None), |(name, pattern)| (name, Some(pattern)));
        self.flags.iter().filter(|flag| !flag.outer).any(|flag| {
            // Most programs take any unambiguous start of a long flag.
            let abbreviates = !flag.listed && flag.name.len() > 2 && name.starts_with(&flag.name);
            (flag.name == name || abbreviates || name == "-*")
                && pattern.is_none_or(|pattern| {
                    flag.value.as_ref().is_some_and(|value| fits(pattern, value))
                })
        })
    }

    /// Each operand's role. The role marked `*` takes the operands that the others leave.
    pub fn roles(&self, clause: Clause) -> Vec<Option<Role>> {
        let names: Vec<&str> = clause.roles.split_ascii_whitespace().collect();
        let repeated = names.iter().position(|name| name.ends_with('*'));
        let role_of = |index: usize| {
            let from_end = self.operands.len() - index;
            let name = match repeated {
                Some(repeated) if index >= repeated => {
                    names[names.len().saturating_sub(from_end).max(repeated)]
                }
                _ => names.get(index)?,
            };
            Role::named(name.trim_end_matches('*'))
        };
        (0..self.operands.len()).map(role_of).collect()
    }
}
