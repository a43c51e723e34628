//! Edits JSON as text, so that every byte outside an edit stays as the user saved it. Removing an
//! item is the exact reverse of appending it.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct SyntaxError {
    pub line: usize,
    pub problem: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// A strict JSON object and its exact text.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    marked: bool,
    json: String,
}

/// An object or an array: where it is, brackets included, and where each of its items is.
struct Container {
    range: Range<usize>,
    items: Vec<(Option<String>, Range<usize>)>,
    is_object: bool,
}

impl Document {
    /// An empty text counts as an empty object.
    pub fn parse(text: &str) -> Result<Document, SyntaxError> {
        let json = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let document = Document {
            marked: json.len() != text.len(),
            json: if json.trim().is_empty() { "{\n}\n" } else { json }.to_owned(),
        };
        if document.value()?.is_object() {
            Ok(document)
        } else {
            Err(document.error_at(0, "the settings must be an object, in { }"))
        }
    }

    pub fn text(&self) -> String {
        self.marked.then_some(BYTE_ORDER_MARK).into_iter().chain(self.json.chars()).collect()
    }

    pub fn value(&self) -> Result<Value, SyntaxError> {
        serde_json::from_str(&self.json).map_err(|error| {
            let message = error.to_string();
            let problem = message.split(" at line ").next().unwrap_or_default().to_owned();
            SyntaxError { line: error.line(), problem }
        })
    }

    /// Adds `value` at the end of the object (with a `key`) or array at `path`.
    pub fn append(
        &mut self,
        path: &[Step],
        key: Option<&str>,
        value: &impl Serialize,
    ) -> Result<(), SyntaxError> {
        let container = self.container(path)?;
        if container.is_object != key.is_some() {
            let expected = if key.is_some() { "expected an object" } else { "expected a list" };
            return Err(self.error_at(container.range.start, expected));
        }
        let inside = container.range.start + 1..container.range.end - 1;
        let (replaced, text) = match container.items.last() {
            Some((_, last)) => {
                let before = &self.json[..last.start];
                let gap = &before[before.trim_end().len()..];
                (last.end..last.end, format!(",{gap}{}", self.rendered(key, value, gap)))
            }
            None if self.is_one_line() => (inside, self.rendered(key, value, "")),
            None => {
                let outer = format!("{}{}", self.newline(), self.indent_at(container.range.start));
                let gap = format!("{outer}{}", self.indent_unit());
                (inside, format!("{gap}{}{outer}", self.rendered(key, value, &gap)))
            }
        };
        self.json.replace_range(replaced, &text);
        Ok(())
    }

    /// Puts `value` in place of the one that `key` has in the object at `path`.
    pub fn replace(&mut self, path: &[Step], key: &str, value: &Value) -> Result<(), SyntaxError> {
        let items = self.container(path)?.items;
        let item = items.into_iter().rfind(|(name, _)| name.as_deref() == Some(key));
        let (_, item) = item.ok_or_else(|| self.error_at(0, "the item to replace is not there"))?;
        let space = if self.json[item.clone()].contains("\": ") { " " } else { "" };
        self.json.replace_range(item, &format!("{}:{space}{value}", Value::from(key)));
        Ok(())
    }

    pub fn remove(&mut self, path: &[Step]) -> Result<(), SyntaxError> {
        let missing = || self.error_at(0, "the item to remove is not there");
        let (step, parent) = path.split_last().ok_or_else(missing)?;
        let Container { range, items, .. } = self.container(parent)?;
        let index = match *step {
            Step::Key(key) => items.iter().rposition(|(name, _)| name.as_deref() == Some(key)),
            Step::Index(index) => (index < items.len()).then_some(index),
        };
        let removed = match index.ok_or_else(missing)? {
            0 if items.len() == 1 => range.start + 1..range.end - 1,
            0 => items[0].1.start..items[1].1.start,
            index => items[index - 1].1.end..items[index].1.end,
        };
        self.json.replace_range(removed, "");
        Ok(())
    }

    fn container(&self, path: &[Step]) -> Result<Container, SyntaxError> {
        let tree = jsonc_parser::parse_to_ast(&self.json, &Default::default(), &Default::default())
            .map_err(|error| SyntaxError {
                line: error.line_display(),
                problem: error.kind().to_string(),
            })?;
        let mut node = tree.value.as_ref().ok_or_else(|| self.error_at(0, "expected an object"))?;
        for step in path {
            let child = match (node, *step) {
                // Of two equal keys, JSON readers take the last.
                (ast::Value::Object(object), Step::Key(key)) => {
                    object.properties.iter().rfind(|it| it.name.as_str() == key).map(|it| &it.value)
                }
                (ast::Value::Array(array), Step::Index(index)) => array.elements.get(index),
                _ => None,
            };
            node =
                child.ok_or_else(|| self.error_at(node.start(), "this is not the usual shape"))?;
        }
        let items = match node {
            ast::Value::Object(object) => {
                let fields = object.properties.iter();
                fields.map(|it| (Some(it.name.as_str().to_owned()), it.start()..it.end())).collect()
            }
            ast::Value::Array(array) => {
                array.elements.iter().map(|it| (None, it.start()..it.end())).collect()
            }
            _ => return Err(self.error_at(node.start(), "expected an object or a list")),
        };
        let is_object = matches!(node, ast::Value::Object(_));
        Ok(Container { range: node.start()..node.end(), items, is_object })
    }

    /// `gap` is the white space before the item. With a line break in it, the item spans lines.
    fn rendered(&self, key: Option<&str>, value: &impl Serialize, gap: &str) -> String {
        let mut json = Vec::new();
        let indent = gap.rsplit_once('\n').map(|(_, indent)| indent);
        let formatter = PrettyFormatter::with_indent(self.indent_unit().as_bytes());
        let written = match indent {
            Some(_) => value.serialize(&mut Serializer::with_formatter(&mut json, formatter)),
            None => serde_json::to_writer(&mut json, value),
        };
        written.expect("settings are plain data");
        let json = String::from_utf8_lossy(&json)
            .replace('\n', &format!("{}{}", self.newline(), indent.unwrap_or_default()));
        let space = if gap.is_empty() { "" } else { " " };
        key.map_or_else(|| json.clone(), |key| format!("{}:{space}{json}", Value::from(key)))
    }

    /// A bare `{}` says nothing of the user's style.
    fn is_one_line(&self) -> bool {
        let json = self.json.trim();
        !json.contains('\n') && json.contains('"')
    }

    fn newline(&self) -> &'static str {
        if self.json.contains("\r\n") { "\r\n" } else { "\n" }
    }

    fn indent_unit(&self) -> &str {
        self.json.lines().map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    fn indent_at(&self, offset: usize) -> &str {
        indent_of(self.json[..offset].rsplit('\n').next().unwrap_or_default())
    }

    fn error_at(&self, offset: usize, problem: &str) -> SyntaxError {
        SyntaxError {
            line: 1 + self.json[..offset].matches('\n').count(),
            problem: problem.to_owned(),
        }
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
