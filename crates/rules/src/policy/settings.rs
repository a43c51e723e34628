//! The `[rules]` table of a settings file.

use std::ops::Range;

use aye_os::line_at;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::rule::Rule;
use crate::part::Effect;

/// Each group's name, and what it allows.
const GROUPS: [(&str, Effect); 2] =
    [("network-reads", Effect::NetworkRead), ("test-runners", Effect::Test)];

/// What is asked about. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guard {
    Off,
    #[default]
    Destructive,
    Risky,
    Writes,
    Strict,
}

impl Guard {
    pub const ALL: [Self; 5] =
        [Self::Off, Self::Destructive, Self::Risky, Self::Writes, Self::Strict];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|guard| guard.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Destructive => "destructive",
            Self::Risky => "risky",
            Self::Writes => "writes",
            Self::Strict => "strict",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Allow,
    Ask,
    Deny,
}

impl List {
    pub const ALL: [Self; 3] = [Self::Deny, Self::Ask, Self::Allow];

    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Debug)]
pub struct UserRule {
    pub list: List,
    pub text: String,
    /// What the model is told to do instead.
    pub advice: Option<String>,
}

/// The settings that hold for one project.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub guard: Option<Guard>,
    pub groups: Vec<(&'static str, Effect)>,
    pub rules: Vec<UserRule>,
}

/// A mistake, and its line.
pub type Mistake = (usize, String);

/// Reads a file. `is_ours` picks among its `[rules.projects."…"]`, and the others are only checked. Compiling
/// regular expressions is slow, so they are checked only on request.
pub fn parse(
    text: &str,
    is_ours: &dyn Fn(&str) -> bool,
    checks_regexes: bool,
) -> Result<Settings, Mistake> {
    let reader = Reader { text, checks_regexes };
    let document = parse_toml(text)?;
    let mut settings = Settings::default();
    for (key, value) in document.iter() {
        match key.get_ref().as_ref() {
            "rules" => {
                reader.section(value, &mut settings, true)?;
                let projects = value
                    .get_ref()
                    .get("projects")
                    .map(|projects| reader.table(projects))
                    .transpose()?;
                for (folder, section) in projects.into_iter().flat_map(|projects| projects.iter()) {
                    let mut others = Settings::default();
                    reader.section(
                        section,
                        if is_ours(folder.get_ref()) { &mut settings } else { &mut others },
                        false,
                    )?;
                }
            }
            "rule" | "Rules" => {
                return Err(reader.mistake(key.span(), "that heading is spelt [rules]"));
            }
            name @ ("guard" | "groups" | "allow" | "ask" | "deny") => {
                return Err(
                    reader.mistake(key.span(), format!("`{name}` belongs under a [rules] heading"))
                );
            }
            // A misspelt heading, or a line added at the end of the file, must not drop rules unseen.
            heading => {
                if let Some(key) = misplaced(value) {
                    let what =
                        format!("`{}` belongs under [rules], not [{heading}]", key.get_ref());
                    return Err(reader.mistake(key.span(), what));
                }
            }
        }
    }
    Ok(settings)
}

/// Whether a file asks for more than the defaults do, in any project.
pub fn restricts(text: &str) -> bool {
    parse(text, &|_| true, false).is_ok_and(|settings| {
        settings.guard > Some(Guard::default())
            || settings.rules.iter().any(|rule| rule.list != List::Allow)
    })
}

/// A key that would tighten the rules, at any depth of a table that is not theirs.
fn misplaced<'i, 't>(item: &'i Item<'t>) -> Option<&'i Spanned<DeString<'t>>> {
    if let Some(list) = item.get_ref().as_array() {
        return list.iter().find_map(misplaced);
    }
    item.get_ref().as_table()?.iter().find_map(|(key, value)| {
        let tightens = matches!(key.get_ref().as_ref(), "guard" | "ask" | "deny");
        if tightens { Some(key) } else { misplaced(value) }
    })
}

pub fn parse_toml(text: &str) -> Result<DeTable<'_>, Mistake> {
    let mistake = |error: toml::de::Error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        (line, aye_os::explain_mistake(text, line, error.message()))
    };
    DeTable::parse(text).map(Spanned::into_inner).map_err(mistake)
}

type Item<'t> = Spanned<DeValue<'t>>;

struct Reader<'t> {
    text: &'t str,
    checks_regexes: bool,
}

impl Reader<'_> {
    fn section(
        &self,
        section: &Item,
        settings: &mut Settings,
        is_top: bool,
    ) -> Result<(), Mistake> {
        for (key, value) in self.table(section)?.iter() {
            let name = key.get_ref().as_ref();
            if let Some(list) = List::ALL.into_iter().find(|list| list.name() == name) {
                for rule in self.list(value)? {
                    settings.rules.push(self.rule(list, rule)?);
                }
            } else if name == "guard" {
                let guard = Guard::named(self.string(value)?);
                let unknown = || {
                    self.mistake(
                        value.span(),
                        "guard must be off, destructive, risky, writes or strict",
                    )
                };
                settings.guard = Some(guard.ok_or_else(unknown)?);
            } else if name == "groups" {
                for group in self.list(value)? {
                    let name = self.string(group)?;
                    let unknown = || {
                        self.mistake(group.span(), "the groups are network-reads and test-runners")
                    };
                    settings.groups.push(
                        GROUPS.into_iter().find(|group| group.0 == name).ok_or_else(unknown)?,
                    );
                }
            } else if !(is_top && name == "projects") {
                let known = "guard, groups, allow, ask, deny and projects";
                return Err(
                    self.mistake(key.span(), format!("unknown key `{name}`; the keys are {known}"))
                );
            }
        }
        Ok(())
    }

    fn rule(&self, list: List, item: &Item) -> Result<UserRule, Mistake> {
        let (text, advice) = match item.get_ref() {
            DeValue::Table(table) => match (table.get("rule"), table.get("advice")) {
                (Some(rule), advice) if table.len() == 1 + usize::from(advice.is_some()) => {
                    (self.string(rule)?, advice.map(|advice| self.string(advice)).transpose()?)
                }
                _ => {
                    return Err(
                        self.mistake(item.span(), r#"expected { rule = "…", advice = "…" }"#)
                    );
                }
            },
            _ => (self.string(item)?, None),
        };
        if let Rule::Regex(pattern) =
            Rule::parse(text).map_err(|why| self.mistake(item.span(), why))?
            && self.checks_regexes
        {
            regex_lite::Regex::new(pattern)
                .map_err(|error| self.mistake(item.span(), error.to_string()))?;
        }
        Ok(UserRule { list, text: text.to_owned(), advice: advice.map(str::to_owned) })
    }

    fn table<'i, 't>(&self, item: &'i Item<'t>) -> Result<&'i DeTable<'t>, Mistake> {
        item.get_ref().as_table().ok_or_else(|| self.mistake(item.span(), "expected a table"))
    }

    fn list<'i, 't>(&self, item: &'i Item<'t>) -> Result<&'i [Item<'t>], Mistake> {
        let list = item.get_ref().as_array().map(|list| &list[..]);
        list.ok_or_else(|| self.mistake(item.span(), "expected a list in square brackets"))
    }

    fn string<'i>(&self, item: &'i Item) -> Result<&'i str, Mistake> {
        item.get_ref().as_str().ok_or_else(|| self.mistake(item.span(), "expected text in quotes"))
    }

    fn mistake(&self, span: Range<usize>, what: impl Into<String>) -> Mistake {
        (line_at(self.text, span.start), what.into())
    }
}
