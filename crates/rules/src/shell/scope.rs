//! What a shell remembers from one command to the next.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::value::Value;

/// Beyond these, values are forgotten, so that copying a scope stays cheap.
const MOST_VARIABLES: usize = 100;
const LONGEST_VALUE: usize = 4096;

#[derive(Clone)]
pub(crate) struct Scope {
    pub cwd: Value,
    variables: Rc<BTreeMap<String, Rc<Value>>>,
}

impl Scope {
    pub fn new(cwd: &str) -> Self {
        Self { cwd: Value::literal(cwd), variables: Rc::default() }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.variables.get(name).map(Rc::as_ref)
    }

    /// False if there is no room to remember it.
    pub fn set(&mut self, name: &str, value: Value) -> bool {
        let has_room = self.variables.len() < MOST_VARIABLES || self.variables.contains_key(name);
        if has_room {
            let value = if value.text.len() > LONGEST_VALUE { Value::unknown() } else { value };
            Rc::make_mut(&mut self.variables).insert(name.to_owned(), Rc::new(value));
        }
        has_room
    }

    pub fn move_to(&mut self, folder: Value) {
        self.cwd = if folder.text.len() > LONGEST_VALUE { Value::unknown() } else { folder };
    }

    /// Another shell may or may not inherit each variable.
    pub fn doubt_variables(&mut self) {
        self.doubt_changes_since(&Self { cwd: self.cwd.clone(), variables: Rc::default() });
    }

    /// Whatever changed may also be as it was.
    pub fn doubt_changes_since(&mut self, before: &Self) {
        self.cwd.guessed |= self.cwd != before.cwd;
        if Rc::ptr_eq(&self.variables, &before.variables) {
            return;
        }
        for (name, value) in Rc::make_mut(&mut self.variables) {
            if !value.guessed && before.get(name) != Some(value) {
                Rc::make_mut(value).guessed = true;
            }
        }
    }

    /// Whether something that was certain has changed, so that a loop's next round would differ from its first.
    pub fn unsettles(&self, before: &Self) -> bool {
        let changed = |(name, value): (&String, &Rc<Value>)| {
            value.is_certain() && self.get(name) != Some(value)
        };
        self.cwd != before.cwd || before.variables.iter().any(changed)
    }
}
