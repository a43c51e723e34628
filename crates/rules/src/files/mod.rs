//! What touching a file means: where it really is, and whether it is secret, protected or disposable.
//!
//! Paths are absolute text with `/` between names, on every system.

mod copies;
mod disk;
mod kinds;
mod tracked;
mod windows;

use std::cell::Cell;
use std::path::Path;

pub(crate) use self::copies::Placing;
pub(crate) use self::disk::normalize;
pub(crate) use self::windows::{as_in_bash, is_rooted, respelled};
use crate::Places;
use crate::part::{Effect, Part};
use crate::value::{UNKNOWN, Value};
use crate::wildcard;

/// How a file is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Its name and metadata, or a folder's listing.
    List,
    Read,
    /// Read with everything below it.
    Tree,
    /// Read with those files below it that another program picks, as git does.
    Search,
    /// Handed to a program that is not known.
    Pass,
    /// Loaded by a program that does not show it, as a key or a file of variables is.
    Load,
    Write,
    /// Moved, linked to, or given other permissions.
    Alter,
    Empty,
    Delete,
    DeleteTree,
}

impl Mode {
    pub fn changes(self) -> bool {
        matches!(self, Self::Write | Self::Alter | Self::Empty | Self::Delete | Self::DeleteTree)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub mode: Mode,
    /// As it was named, with `..` removed.
    pub named: String,
    /// With links followed too.
    pub real: String,
    /// It is one of many that a glob matched, so a rule for this one file says nothing of the call.
    pub matched: bool,
}

/// The folders that give paths their meaning during one call.
pub(crate) struct Files<'p> {
    pub places: &'p Places,
    pub home: String,
    /// With links followed.
    pub project: String,
    pub cwd: String,
    pub claude: String,
    pub aye_config: String,
    pub aye_data: String,
    /// How many more folder entries may be looked at.
    budget: Cell<usize>,
}

impl<'p> Files<'p> {
    pub fn new(places: &'p Places) -> Self {
        Self {
            places,
            home: text_of(&places.home),
            project: disk::resolve(&text_of(&places.project)),
            cwd: text_of(&places.cwd),
            claude: text_of(&places.claude),
            aye_config: text_of(places.config.parent().unwrap_or(&places.config)),
            aye_data: text_of(&places.data),
            budget: Cell::new(disk::MOST_ENTRIES),
        }
    }

    pub fn absolute(&self, cwd: &Value, path: &Value) -> Value {
        let text = respelled(&path.text);
        if text.starts_with(UNKNOWN) || is_rooted(&text) {
            return Value {
                guessed: path.guessed || windows::lacks_drive(&text),
                glob: path.glob,
                text,
            };
        }
        Value {
            text: format!("{}/{text}", cwd.text),
            glob: path.glob || cwd.glob,
            guessed: path.guessed || cwd.guessed,
        }
    }

    /// Records that `part` uses `path`, and raises its effect to match.
    pub fn touch(&self, part: &mut Part, cwd: &Value, path: &Value, mut mode: Mode) {
        if path.is_literal() && kinds::is_stream(&path.text, mode) {
            return;
        }
        let mut full = self.absolute(cwd, path);
        if !full.is_certain() || full.text.len() > disk::LONGEST_PATH {
            part.doubt();
        }
        let named = normalize(&full.text);
        self.assess(part, &named, path, mode);
        if full.has_gaps() || full.text.len() > disk::LONGEST_PATH {
            part.accesses.push(Access { mode, real: named.clone(), named, matched: true });
            return;
        }
        if let Some((above, _)) = full.text.split_once("**").filter(|_| full.glob) {
            // zsh and `find` both mean every file below.
            if full.text[above.len()..].contains("..") {
                part.doubt();
            }
            full.text.truncate(above.rfind('/').map_or(0, |slash| slash + 1));
            mode = if mode.changes() { Mode::Alter } else { Mode::Tree };
        }
        let mut found = Vec::new();
        if full.glob && full.text.contains(['*', '?', '[']) {
            match disk::expand(&full.text, &self.budget) {
                Some(matches) => found = matches,
                None => part.doubt(),
            }
        }
        // A glob that matches nothing is passed as it is.
        for (index, file) in [full.text].into_iter().chain(found).enumerate() {
            let access = Access {
                mode,
                named: normalize(&file),
                real: self.resolve(&file),
                matched: full.glob,
            };
            if index > 0 && access.named.contains("/-") {
                part.unconfine("has a glob that matches a name like a flag");
            }
            if (index > 0 && !matches!(mode, Mode::Delete | Mode::DeleteTree))
                || access.real != access.named
            {
                self.assess_kind(part, &access.real, &self.shown(&access.real), mode);
            }
            part.accesses.push(access);
        }
    }

    fn assess(&self, part: &mut Part, named: &str, path: &Value, mode: Mode) {
        let shown = path.shown();
        self.assess_kind(part, named, &shown, mode);
        let verb = match mode {
            Mode::Write => return part.raise(Effect::Other, format!("writes {shown}")),
            Mode::Alter => return part.raise(Effect::Other, format!("changes {shown}")),
            Mode::Empty => "empties",
            Mode::Delete | Mode::DeleteTree => "deletes",
            _ => return,
        };
        // `link/` and `link/file` reach through a link, but `link` alone is only the link.
        let (folder, name) = named.rsplit_once('/').unwrap_or(("", named));
        let real = if path.text.ends_with('/') {
            self.resolve(named)
        } else {
            format!("{}/{name}", self.resolve(folder))
        };
        if self.is_disposable(&real) {
            part.raise(
                Effect::Other,
                format!("{verb} {shown}, which is temporary or build output"),
            );
        } else if mode == Mode::DeleteTree {
            let slash = if Path::new(&real).is_dir() && !shown.ends_with('/') { "/" } else { "" };
            part.raise(Effect::Destructive, format!("{verb} {shown}{slash}, recursively"));
        } else if path.glob || named.contains(UNKNOWN) {
            part.raise(Effect::Destructive, format!("{verb} every file that matches {shown}"));
        } else if self.in_project(&real).is_some() {
            part.raise(Effect::Routine, format!("{verb} {shown}"));
        } else {
            part.raise(Effect::Destructive, format!("{verb} {shown}, outside the project"));
        }
    }

    /// Follows links, as far as the path exists.
    pub fn resolve(&self, path: &str) -> String {
        // The project's own path has no links, so only the names below it need a look. `~` marks Windows's short names.
        let rest = self.in_project(path).filter(|rest| !rest.contains("..") && !rest.contains('~'));
        let is_plain = rest.is_some_and(|rest| {
            let mut folders = Path::new(path)
                .ancestors()
                .take(Path::new(rest).components().filter(|name| name.as_os_str() != ".").count());
            folders.all(|folder| !folder.components().as_path().is_symlink())
        });
        if is_plain { normalize(path) } else { disk::resolve(path) }
    }

    /// The path from the top of the project, if it is inside.
    pub fn in_project<'t>(&self, real: &'t str) -> Option<&'t str> {
        below(&self.project, real)
    }

    pub fn shown(&self, path: &str) -> String {
        let short = match (self.in_project(path), below(&self.home, path)) {
            (Some(""), _) => ".".to_owned(),
            (Some(inside), _) => inside.to_owned(),
            (None, Some(at_home)) => format!("~/{at_home}"),
            (None, None) => path.to_owned(),
        };
        Value::literal(short).shown()
    }

    pub fn exists(&self, cwd: &Value, path: &Value) -> bool {
        Path::new(&self.absolute(cwd, path).text).exists()
    }

    /// Every file below a folder that is read whole, or why they cannot all be vouched for.
    pub fn contents(&self, access: &Access) -> Result<Vec<String>, String> {
        let too_many =
            || format!("reads {}, which holds too many files to check", self.shown(&access.real));
        let files = disk::walk(&access.real, &self.budget).ok_or_else(too_many)?;
        for file in &files {
            if self.in_project(file).is_none() && below(&access.real, file).is_none() {
                return Err(format!("can follow a link to {}", self.shown(file)));
            } else if self.may_be_secret(file) {
                return Err(format!("can read {}, which may hold secrets", self.shown(file)));
            }
        }
        Ok(files)
    }

    pub fn is_in_repository(&self, folder: &str) -> bool {
        Path::new(&self.resolve(folder)).ancestors().any(|folder| folder.join(".git").exists())
    }

    /// Whether git, started here, would use a repository inside the project, whose settings can name programs.
    pub fn has_own_repository(&self, folder: &str) -> bool {
        let real = self.resolve(folder);
        let top = Path::new(&self.project);
        let mut inner = Path::new(&real).ancestors().take_while(|folder| folder.starts_with(top));
        inner.any(|folder| {
            folder.join("HEAD").exists() || (folder != top && folder.join(".git").exists())
        })
    }
}

/// The rest of `path` after `folder`, if it is that folder or below it.
pub(crate) fn below<'t>(folder: &str, path: &'t str) -> Option<&'t str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether a path or glob can name `folder` or something above it.
fn can_hold(path: &str, folder: &str) -> bool {
    wildcard::matches_path(&format!("{}/**", wildcard::widen(path.trim_end_matches('/'))), folder)
}

pub(crate) fn text_of(path: &Path) -> String {
    respelled(&path.to_string_lossy())
}
