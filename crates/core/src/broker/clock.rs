//! When the clock is set back, every remembered moment moves with it. Otherwise each wait, and each
//! grant, would last that much longer.

use std::sync::Arc;
use std::time::Duration;

use super::Broker;
use crate::Dialog;

impl Broker {
    pub fn set_clock_back(&mut self, gap: Duration) {
        self.changed = true;
        self.grants.iter_mut().for_each(|grant| grant.until.move_back(gap));
        for parked in &mut self.parked {
            Arc::make_mut(&mut parked.view).asked.move_back(gap);
        }
        for open in &mut self.open {
            open.shown_from.move_back(gap);
            let view = Arc::make_mut(&mut open.view);
            view.deadline.iter_mut().chain([&mut view.asked]).for_each(|time| time.move_back(gap));
        }
        for tracked in self.sessions.values_mut() {
            Arc::make_mut(&mut tracked.view).since.move_back(gap);
            tracked.last_heard.move_back(gap);
            tracked.last_prompt_end.move_back(gap);
            tracked.last_input.iter_mut().for_each(|time| time.move_back(gap));
            if let Some((dialog, seen)) = &mut tracked.dialog {
                seen.move_back(gap);
                if let Dialog::Closed { since } = dialog {
                    since.move_back(gap);
                }
            }
        }
    }
}
