//! The files that a copy or a move writes, which its command does not spell out.

use std::path::Path;

use super::{Files, disk};
use crate::value::Value;

/// Where a program puts a source, in the folder that it is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placing {
    ByName,
    /// Under its whole path, as `cp --parents` does.
    ByPath,
    /// A folder's contents go straight into the target, as with `cp -T`.
    Merged,
}

impl Files<'_> {
    /// Whether a copy to `target` goes into it, and does not replace it.
    pub fn is_folder(&self, cwd: &Value, target: &Value) -> bool {
        let path = self.absolute(cwd, target).text;
        path.ends_with('/') || Path::new(&path).is_dir()
    }

    /// The paths below the folder `target` that `source` is written to, or nothing if they are too many to list.
    pub fn landings(
        &self,
        cwd: &Value,
        source: &Value,
        target: &Value,
        placing: Placing,
    ) -> Option<Vec<String>> {
        let (full, folder) = (self.absolute(cwd, source), self.absolute(cwd, target).text);
        let mut sources =
            if full.glob { disk::expand(&full.text, &self.budget)? } else { Vec::new() };
        if sources.is_empty() {
            sources.push(full.text);
        }
        let mut pending = Vec::new();
        for path in sources {
            // A remote source is `host:name`.
            let name = path.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
            let is_nameless = matches!(name, "." | "..");
            // For rsync and BSD's cp, `folder/` means its contents.
            if is_nameless || path.ends_with('/') || placing == Placing::Merged {
                pending.push((path.clone(), String::new()));
            }
            if placing == Placing::ByPath {
                let written = path.strip_prefix(&cwd.text).unwrap_or(&path);
                pending.push((path.clone(), format!("/{}", written.trim_matches('/'))));
            } else if !is_nameless {
                pending.push((path.clone(), format!("/{name}")));
            }
        }
        let mut landed = Vec::new();
        while let Some((path, below)) = pending.pop() {
            // A new folder replaces nothing, so its own name is enough to judge it by.
            if Path::new(&path).is_dir() && Path::new(&format!("{folder}{below}")).is_dir() {
                for (name, _) in disk::entries(&path, &self.budget)? {
                    pending.push((format!("{path}/{name}"), format!("{below}/{name}")));
                }
            }
            landed.push(format!("{}{below}", target.text.trim_end_matches('/')));
        }
        Some(landed)
    }
}
