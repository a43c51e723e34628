//! Asks the system to say when anything changes in the folders of transcripts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use notify::{Config, EventHandler, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

pub(crate) struct Folders {
    /// Missing if the system has no watches to spare; the follower's periodic scan then finds the changes.
    watcher: notify::Result<RecommendedWatcher>,
    /// Each wanted folder, with its real path once it exists.
    wanted: BTreeMap<PathBuf, Option<PathBuf>>,
    /// Ancestors that are watched until a wanted folder appears below them.
    ancestors: Vec<PathBuf>,
}

impl Folders {
    pub fn new(handler: impl EventHandler) -> Self {
        // Without the mask, our own reading would wake us.
        let watcher = RecommendedWatcher::new(
            handler,
            Config::default().with_event_kinds(EventKindMask::CORE),
        );
        Self { watcher, wanted: BTreeMap::new(), ancestors: Vec::new() }
    }

    pub fn want(&mut self, folder: PathBuf) {
        self.wanted.entry(folder).or_default();
    }

    pub fn existing(&self) -> impl Iterator<Item = &PathBuf> {
        self.wanted.values().flatten()
    }

    /// Notes a change at `path`, and returns whether it lies among the transcripts.
    pub fn changed(&mut self, path: &Path) -> bool {
        let inside = self.existing().any(|folder| path.starts_with(folder));
        // A folder that was deleted or moved took its watch with it.
        self.wanted.values_mut().for_each(|real| drop(real.take_if(|real| real == path)));
        inside
    }

    /// Starts watching the folders that have appeared, and returns them.
    pub fn refresh(&mut self, mut complain: impl FnMut(String)) -> Vec<PathBuf> {
        let mut appeared = Vec::new();
        for (folder, real) in self.wanted.iter_mut().filter(|(_, real)| real.is_none()) {
            // The ancestor's watch comes first, so that no folder can appear unseen in between.
            while let Some(ancestor) = folder.ancestors().find(|path| path.is_dir())
                && ancestor != folder
                && !self.ancestors.iter().any(|watched| watched == ancestor)
            {
                let _ = watch(&mut self.watcher, ancestor, RecursiveMode::NonRecursive);
                self.ancestors.push(ancestor.to_owned());
            }
            *real = folder.canonicalize().ok();
            if let Some(real) = real {
                if let Err(error) = watch(&mut self.watcher, real, RecursiveMode::Recursive) {
                    complain(format!(
                        "cannot watch {}, so usage will lag by minutes: {error}",
                        real.display()
                    ));
                }
                appeared.push(real.clone());
            }
        }
        if let (Ok(watcher), true) = (&mut self.watcher, self.wanted.values().all(Option::is_some))
        {
            self.ancestors.drain(..).for_each(|ancestor| drop(watcher.unwatch(&ancestor)));
        }
        appeared
    }
}

fn watch(
    watcher: &mut notify::Result<RecommendedWatcher>,
    path: &Path,
    mode: RecursiveMode,
) -> Result<(), String> {
    watcher
        .as_mut()
        .map_err(|error| error.to_string())?
        .watch(path, mode)
        .map_err(|error| error.to_string())
}
