//! The user's rules, and the verdict that they and the guard give on a call's parts.

mod claude;
mod edit;
mod import;
mod judgement;
mod rule;
mod settings;
mod suggest;
mod verdict;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use aye_os::read_text;

pub use self::claude::settings_files as claude_settings_files;
pub use self::edit::{add_rules, remove_rule, set_guard};
pub use self::import::{Import, import_matchers};
pub use self::judgement::{Class, Explained, Judgement, Verdict};
use self::settings::Settings;
pub use self::settings::{Guard, List};
pub use self::suggest::{Approval, Suggestion};
pub use self::verdict::Request;
use crate::Places;

/// A project's own file, at its top. It can only tighten the rules.
pub const PROJECT_FILE: &str = ".aye.toml";
/// An editor that crashes, or meets a full disk, leaves an empty file.
const EMPTIED: &str =
    "it is empty, but had rules; put them back, or delete the file if you meant to drop them";

/// Everything that decides calls in one project.
pub struct Policy<'p> {
    places: &'p Places,
    real_project: OnceCell<Option<PathBuf>>,
    /// Read when an allow first depends on them.
    claudes_rules: OnceCell<Result<Vec<String>, String>>,
    settings: Settings,
    /// While there is one, no rule allows anything.
    pub problems: Vec<Problem>,
    /// Files to write, with their text, so that these rules outlast a mistake in their source.
    pub unsaved: Vec<(PathBuf, String)>,
}

/// A settings file that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub what: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.file.display(), self.what)
    }
}

impl<'p> Policy<'p> {
    /// Reads the user's settings and the project's. In place of a broken file, its last good copy is read.
    pub fn load(places: &'p Places) -> Self {
        let mut policy = Self {
            places,
            real_project: OnceCell::new(),
            claudes_rules: OnceCell::new(),
            settings: Settings::default(),
            problems: Vec::new(),
            unsaved: Vec::new(),
        };
        policy.settings = policy.read(&places.config);
        let project = policy.read(&places.project.join(PROJECT_FILE));
        policy.settings.guard = project.guard.max(Some(policy.guard()));
        policy
            .settings
            .rules
            .extend(project.rules.into_iter().filter(|rule| rule.list != List::Allow));
        if !policy.problems.is_empty() {
            policy.settings.groups.clear();
            policy.settings.rules.retain(|rule| rule.list != List::Allow);
        }
        policy
    }

    pub fn guard(&self) -> Guard {
        self.settings.guard.unwrap_or_default()
    }

    /// The groups that are turned on.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.settings.groups.iter().map(|group| group.0)
    }

    /// The rules in force, each with its advice.
    pub fn rules(&self, list: List) -> impl Iterator<Item = (&str, Option<&str>)> {
        let rules = self.settings.rules.iter().filter(move |rule| rule.list == list);
        rules.map(|rule| (rule.text.as_str(), rule.advice.as_deref()))
    }

    fn read(&mut self, file: &Path) -> Settings {
        let text = read_text(file);
        if matches!(text, Ok(None)) {
            return Settings::default();
        }
        let copy = self.places.data.join("last-good").join(aye_os::name_for(file) + ".toml");
        let last_good = read_text(&copy).ok().flatten();
        let is_ours = |folder: &str| self.is_project(folder);

        let parsed = text.map_err(|error| (None, error.to_string())).and_then(|text| {
            let is_new = text != last_good;
            let text = text.unwrap_or_default();
            let is_blank = aye_os::without_mark(&text).trim().is_empty();
            if is_blank && last_good.as_deref().is_some_and(settings::restricts) {
                return Err((None, EMPTIED.to_owned()));
            }
            let settings = settings::parse(&text, &is_ours, is_new)
                .map_err(|(line, what)| (Some(line), what))?;
            Ok((settings, is_new.then_some(text)))
        });
        match parsed {
            Ok((settings, new)) => {
                self.unsaved.extend(new.map(|text| (copy, text)));
                settings
            }
            Err((line, what)) => {
                let settings =
                    last_good.and_then(|text| settings::parse(&text, &is_ours, false).ok());
                self.problems.push(Problem { file: file.to_owned(), line, what });
                settings.unwrap_or_default()
            }
        }
    }

    /// Whether `folder`, as a user wrote it, is this project or holds it.
    fn is_project(&self, folder: &str) -> bool {
        let folder = folder
            .strip_prefix("~/")
            .map_or_else(|| PathBuf::from(folder), |rest| self.places.home.join(rest));
        let holds = |project: &Path| folder.is_absolute() && project.starts_with(&folder);
        holds(&self.places.project)
            || self
                .real_project
                .get_or_init(|| fs::canonicalize(&self.places.project).ok())
                .as_deref()
                .is_some_and(holds)
    }
}
