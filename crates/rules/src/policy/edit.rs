//! Changes to the text of `config.toml` that keep its comments and layout.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::rule::Rule;
use super::{Guard, List, settings};

/// Adds rules that are not there yet, for one project's folder or for all. The error is fit to show.
pub fn add_rules(
    text: &str,
    project: Option<&str>,
    list: List,
    rules: &[String],
) -> Result<String, String> {
    for rule in rules {
        Rule::parse(rule).map_err(|why| format!("{rule}: {why}"))?;
    }
    edit(text, project, |section| {
        let array =
            section.entry(list.name()).or_insert(toml_edit::value(Array::new())).as_array_mut()?;
        for rule in rules {
            if !array.iter().any(|item| text_of(item) == Some(rule)) {
                // A comment after the last rule belongs to that rule.
                let after_last =
                    array.trailing().as_str().unwrap_or_default().trim_end().to_owned();
                array
                    .push_formatted(Value::from(rule).decorated(format!("{after_last}\n    "), ""));
                array.set_trailing("\n");
                array.set_trailing_comma(true);
            }
        }
        Some(())
    })
}

/// Removes a rule from every list.
pub fn remove_rule(text: &str, project: Option<&str>, rule: &str) -> Result<String, String> {
    let mut found = false;
    let edited = edit(text, project, |section| {
        for list in List::ALL {
            if let Some(array) = section.get_mut(list.name()).and_then(Item::as_array_mut) {
                let before = array.len();
                array.retain(|item| text_of(item) != Some(rule));
                found |= array.len() < before;
            }
        }
        Some(())
    })?;
    let scope = if project.is_some() {
        "this project; if it is for all, add --global"
    } else {
        "every project"
    };
    if found { Ok(edited) } else { Err(format!("there is no rule \"{rule}\" for {scope}")) }
}

pub fn set_guard(text: &str, project: Option<&str>, guard: Guard) -> Result<String, String> {
    edit(text, project, |section| {
        section.insert("guard", toml_edit::value(guard.name()));
        Some(())
    })
}

fn text_of(item: &Value) -> Option<&str> {
    item.as_inline_table().and_then(|table| table.get("rule")).unwrap_or(item).as_str()
}

fn edit(
    text: &str,
    project: Option<&str>,
    change: impl FnOnce(&mut dyn TableLike) -> Option<()>,
) -> Result<String, String> {
    let check = |text: &str| {
        settings::parse(text, &|_| false, true)
            .map_err(|(line, what)| format!("line {line}: {what}"))
    };
    check(text)?;
    let mut document: DocumentMut =
        text.parse().map_err(|error: toml_edit::TomlError| error.message().to_owned())?;
    let mut path =
        ["rules"].into_iter().chain(project.into_iter().flat_map(|folder| ["projects", folder]));
    let section = path.try_fold(document.as_table_mut() as &mut dyn TableLike, |table, key| {
        let mut new = Table::new();
        new.set_implicit(true);
        table.entry(key).or_insert(Item::Table(new)).as_table_like_mut()
    });
    section
        .and_then(change)
        .ok_or("aye can only edit rules that are written as lists, such as allow = [\"…\"]")?;
    // The editor drops a byte order mark and carriage returns.
    let mut edited = document.to_string();
    if text.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    edited.insert_str(0, &text[..text.len() - aye_os::without_mark(text).len()]);
    check(&edited).map(|_| edited)
}
