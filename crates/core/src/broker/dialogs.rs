//! Follows the terminal's dialogs. "Yes" there signals nothing, so a prompt ends when the session's
//! status stops saying that a dialog is open; and a dialog that no hook reported becomes a card.

use std::time::Duration;

use super::Broker;
use super::prompts::{Open, Stage, answered_in_terminal};
use crate::{Call, Card, Dialog, SessionId, SessionState, Time, Visible, Wait};

/// A dialog ignores keys for about this long, so a status that says "closed" any sooner is still
/// about the dialog before it.
const TOO_SOON: Duration = Duration::from_millis(150);
/// How far apart the status and the hooks can be on a busy machine: it runs ahead of a hook that is
/// starting, and behind one that has answered.
pub(super) const STATUS_LAG: Duration = Duration::from_millis(900);

impl Open {
    /// Whether this prompt is certain to have a dialog, on screen or queued.
    fn has_dialog(&self) -> bool {
        self.wait == Wait::BesideDialog || matches!(self.stage, Stage::Terminal)
    }

    fn dialog_closed(&self, since: Time, now: Time) -> bool {
        // An answer on its way closes the dialog too; the hook will say whether it arrived.
        if matches!(self.stage, Stage::Delivering(_)) {
            return false;
        }
        if self.dialog_seen {
            let doubtful = self.follows_another && since.since(self.shown_from) < TOO_SOON;
            return now.since(self.shown_from) >= if doubtful { STATUS_LAG } else { TOO_SOON };
        }
        self.wait == Wait::BesideDialog && since.since(self.shown_from) >= STATUS_LAG
    }
}

impl Broker {
    pub(super) fn dialog_observed(&mut self, session: &SessionId, dialog: Dialog) {
        let Some(tracked) = self.sessions.get_mut(session) else { return };
        if tracked.dialog.is_none_or(|(known, _)| known != dialog) {
            tracked.dialog = Some((dialog, self.now));
        }
        self.follow_dialog(session);
    }

    pub(super) fn follow_dialogs(&mut self) {
        let pending = self.live_sessions().filter(|tracked| match tracked.dialog {
            Some((Dialog::Closed { .. }, _)) | None => false,
            Some(_) => tracked.open_prompts == 0,
        });
        let mut sessions: Vec<SessionId> =
            pending.map(|it| it.view.origin.session.clone()).collect();
        for open in &self.open {
            let dialog = self.sessions.get(&open.view.session).and_then(|tracked| tracked.dialog);
            let unsettled = match dialog {
                Some((Dialog::Closed { since }, _)) => open.dialog_closed(since, self.now),
                Some(_) => !open.dialog_seen,
                None => false,
            };
            if unsettled && !sessions.contains(&open.view.session) {
                sessions.push(open.view.session.clone());
            }
        }
        for session in &sessions {
            self.follow_dialog(session);
        }
    }

    fn follow_dialog(&mut self, session: &SessionId) {
        let now = self.now;
        let Some(tracked) = self.sessions.get(session) else { return };
        let Some((dialog, seen)) = tracked.dialog else { return };
        if let Dialog::Closed { since } = dialog {
            return self
                .withdraw(session, |it| it.dialog_closed(since, now).then(answered_in_terminal));
        }
        if tracked.open_prompts == 0 {
            // Outside a turn, another kind of dialog is a menu that the user opened.
            let blocks = dialog == Dialog::Prompt || tracked.turn == SessionState::Working;
            if blocks && now.since(seen.max(tracked.last_prompt_end)) >= STATUS_LAG {
                self.raise_unreported(session, "a dialog is open".into());
            }
            return;
        }
        // A subagent in the foreground shows its dialog while the hook waits. That is the case
        // when a dialog opened after it asked, and nothing else accounts for it.
        let quiet_since = tracked.last_prompt_end;
        let own = |open: &&mut Open| open.view.session == *session && open.view.has_terminal;
        let explained = self.open.iter_mut().filter(own).any(|open| open.has_dialog());
        for open in self.open.iter_mut().filter(own) {
            let foreground =
                !explained && dialog == Dialog::Prompt && seen >= open.shown_from.max(quiet_since);
            open.dialog_seen |= open.has_dialog() || foreground;
        }
    }

    /// The agent says that a dialog has been open for some seconds.
    pub(super) fn dialog_reported(&mut self, session: &SessionId, message: Visible) {
        let Some(tracked) = self.sessions.get(session) else { return };
        let just_answered = self.now.since(tracked.last_prompt_end) < STATUS_LAG;
        if tracked.open_prompts == 0 && !just_answered {
            self.raise_unreported(session, message);
        }
    }

    fn raise_unreported(&mut self, session: &SessionId, message: Visible) {
        let Some(tracked) = self.sessions.get(session) else { return };
        let dialog_seen = matches!(tracked.dialog, Some((Dialog::Prompt | Dialog::Other, _)));
        // With one call in flight, the dialog is about that call.
        let (call, summary) = match tracked.proposed.front().filter(|_| tracked.proposed.len() == 1)
        {
            Some(proposal) => proposal.clone(),
            None => (Call { tool: "Claude Code".into(), ..Call::default() }, message),
        };
        let card = Card { tool: call.tool.clone(), summary, ..Card::default() };
        if let Some(index) = self.raise(session, call, card, Wait::BesideDialog, self.now) {
            let open = &mut self.open[index];
            (open.unreported, open.dialog_seen) = (true, dialog_seen);
        }
    }
}
