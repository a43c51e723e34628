//! A device that shows one prompt at a time.

use std::sync::Arc;

use aye_core::{Detail, Ended, Prompt, PromptId, PromptState, Snapshot};

/// It shows the oldest prompt, and never swaps it for another while a finger may be on its way.
#[derive(Default)]
pub struct Screen {
    shown: Option<Arc<Prompt>>,
}

/// What a snapshot changed on a [`Screen`].
#[derive(Default)]
pub struct Change {
    /// With how it ended, unless it went to the terminal or is too long ago.
    pub cleared: Option<(PromptId, Option<Arc<Ended>>)>,
    pub shown: Option<Arc<Prompt>>,
}

impl Screen {
    pub fn shown(&self) -> Option<&Arc<Prompt>> {
        self.shown.as_ref()
    }

    /// `fits` says whether the device can answer a prompt of that kind.
    pub fn follow(&mut self, snapshot: &Snapshot, fits: impl Fn(&Prompt) -> bool) -> Change {
        let mut change = Change::default();
        // A parked prompt holds nothing up, so it gives way to one that does.
        let urgent = || {
            snapshot
                .prompts
                .iter()
                .any(|it| it.state == PromptState::Open && !it.parked && fits(it))
        };
        let stays = |id: &PromptId| {
            snapshot
                .prompt(id)
                .is_some_and(|it| it.state != PromptState::Terminal && !(it.parked && urgent()))
        };
        if let Some(over) = self.shown.clone().filter(|shown| !stays(&shown.id)) {
            change.cleared = Some((over.id.clone(), snapshot.ending(&over.id).cloned()));
            self.shown = None;
        }
        if self.shown.is_none() {
            let mut open =
                snapshot.prompts.iter().filter(|prompt| prompt.state == PromptState::Open);
            self.shown = open.find(|prompt| fits(prompt)).cloned();
            change.shown = self.shown.clone();
        }
        change
    }
}

/// A question has more than two answers, and nobody can read a plan on a small screen.
pub fn fits_two_buttons(prompt: &Prompt) -> bool {
    !matches!(prompt.card.detail, Detail::Questions(_) | Detail::Plan(_))
}
