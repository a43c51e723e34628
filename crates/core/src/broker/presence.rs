//! Whether the user is at the terminal, and what that means for a hook that hides its dialog.

use std::time::Duration;

use super::prompts::Stage;
use super::{Broker, Effect};
use crate::{Presence, Seat, SessionId, Wait};

const PRESENT_FOR: Duration = Duration::from_secs(2 * 60);
/// Input times are up to 8 s too early, so this is at least 2 s without a key.
const PAUSE_IN_TYPING: Duration = Duration::from_secs(10);

impl Broker {
    pub(super) fn declare_away(&mut self, away: bool) {
        if self.declared_away != away {
            self.declared_away = away;
            self.effects.push(Effect::AwayChanged(away));
        }
        self.follow_presence();
    }

    pub(super) fn note_typing(&mut self, session: &SessionId) {
        let Some(tracked) = self.sessions.get_mut(session) else { return };
        // A script's `claude -p` is not the user coming back.
        if tracked.view.origin.seat == Seat::Terminal {
            tracked.last_input = tracked.last_input.map(|_| self.now);
            self.declare_away(false);
        }
    }

    /// Hands over hidden dialogs that no longer need hiding. A dialog that appears under typing
    /// fingers would take their Enter as a yes, so it waits for a pause.
    pub(super) fn follow_presence(&mut self) {
        let presence = self.current_presence();
        self.changed |= std::mem::replace(&mut self.presence, presence) != presence;
        for index in 0..self.open.len() {
            let open = &self.open[index];
            let hiding = open.wait == Wait::HidingDialog && !open.dialog_seen;
            if !hiding || !matches!(open.stage, Stage::Asking(_)) {
                continue;
            }
            let session = &open.view.session;
            let last_input = self.sessions.get(session).and_then(|tracked| tracked.last_input);
            let typing = last_input.is_some_and(|time| self.now.since(time) < PAUSE_IN_TYPING);
            if !typing && (presence == Presence::Present || !self.reachable(session)) {
                self.hand_over(index);
            }
        }
    }

    pub(super) fn may_hide_dialog(&self, session: &SessionId) -> bool {
        self.current_presence() == Presence::Away && self.reachable(session)
    }

    fn current_presence(&self) -> Presence {
        let seated = self.live_sessions().filter(|it| it.view.origin.seat == Seat::Terminal);
        let mut inputs = seated.map(|tracked| tracked.last_input).peekable();
        let known_quiet = inputs.peek().is_some()
            && inputs.all(|input| input.is_some_and(|time| self.now.since(time) >= PRESENT_FOR));
        if self.declared_away || known_quiet { Presence::Away } else { Presence::Present }
    }

    fn reachable(&self, session: &SessionId) -> bool {
        let mut linked = self.links.values().filter_map(|device| self.devices.get(device));
        linked.any(|device| device.follows(session))
    }
}
