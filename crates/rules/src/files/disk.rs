//! The only looks at the disk: links, globs and the files below a folder, each at a bounded cost.

use std::cell::Cell;
use std::fs;
use std::path::Path;

use super::text_of;
use super::windows::is_drive;
use crate::wildcard;

/// Folder entries looked at for one tool call. Past this, aye has no opinion.
pub const MOST_ENTRIES: usize = 2_000;
/// No system opens a longer path.
pub const LONGEST_PATH: usize = 4096;

/// Removes `.` and `..` by the text alone.
pub(crate) fn normalize(path: &str) -> String {
    let mut names: Vec<&str> = Vec::new();
    for (index, name) in path.split('/').enumerate() {
        match name {
            ".." if names.len() > 1 => drop(names.pop()),
            "" | "." | ".." if index > 0 => {}
            _ => names.push(name),
        }
    }
    if names == [""] { "/".to_owned() } else { names.join("/") }
}

/// Follows links as far as the path exists, and a last one that points at nothing yet.
pub fn resolve(path: &str) -> String {
    const MOST_MISSING: usize = 32;
    if path.len() > LONGEST_PATH {
        return normalize(path);
    }
    let ends = path.rmatch_indices('/').map(|(slash, _)| slash);
    for end in [path.len()].into_iter().chain(ends).take(MOST_MISSING) {
        let (known, rest) = path.split_at(end);
        if is_drive(known) {
            break;
        }
        if let Ok(real) = fs::canonicalize(known) {
            return normalize(&format!("{}{rest}", text_of(&real)));
        }
        if let (Ok(target), Some(folder)) = (fs::read_link(known), Path::new(known).parent()) {
            return normalize(&format!("{}{rest}", text_of(&folder.join(target))));
        }
    }
    normalize(path)
}

/// At least the files that a shell would match, or nothing if the budget runs out.
pub fn expand(glob: &str, budget: &Cell<usize>) -> Option<Vec<String>> {
    let mut steps = glob.split('/');
    let mut paths = vec![steps.next()?.to_owned()];
    for step in steps {
        if !step.contains(['*', '?', '[']) {
            paths.iter_mut().for_each(|path| *path = format!("{path}/{step}"));
            continue;
        }
        // In the C locale, `?` is a byte and not a character.
        let pattern = wildcard::widen(step).replace('?', "*");
        let mut matches = Vec::new();
        for folder in &paths {
            let names = entries(&format!("{folder}/"), budget)?.into_iter().map(|(name, _)| name);
            // Before bash 5.2, `.*` matches `..` too.
            for name in names.chain(["..".to_owned()]) {
                if (step.starts_with('.') || !name.starts_with('.'))
                    && wildcard::matches(&pattern, &name)
                {
                    matches.push(format!("{folder}/{name}"));
                }
            }
        }
        paths = matches;
    }
    Some(paths)
}

/// The files below a folder, with links followed, or nothing if the budget runs out.
pub fn walk(top: &str, budget: &Cell<usize>) -> Option<Vec<String>> {
    let (mut files, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for (name, kind) in entries(&folder, budget)? {
            let path = format!("{folder}/{name}");
            if kind.is_symlink() {
                let target = resolve(&path);
                if super::below(top, &target).is_none() && Path::new(&target).is_dir() {
                    folders.push(target.clone());
                }
                files.extend([path, target]);
            } else if !kind.is_dir() {
                files.push(path);
            } else if name == "node_modules" {
                // It is always past the budget, so spend nothing on finding that out.
                return None;
            } else if name != ".git" {
                folders.push(path);
            }
        }
    }
    Some(files)
}

pub fn entries(folder: &str, budget: &Cell<usize>) -> Option<Vec<(String, fs::FileType)>> {
    let spend = || budget.get().checked_sub(1).map(|left| budget.set(left));
    spend()?;
    let read = |entry: std::io::Result<fs::DirEntry>| {
        spend()?;
        let entry = entry.ok()?;
        Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?))
    };
    fs::read_dir(folder).into_iter().flatten().map(read).collect()
}
