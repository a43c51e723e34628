//! The sessions that the broker knows, and the state that each is in.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::corrections::Unconfirmed;
use super::prompts::Open;
use super::{Broker, Effect, MAX_SESSIONS, Watch};
use crate::{
    Activity, ActivityKind, Call, Dialog, Origin, Outcome, Seat, Session, SessionId, SessionState,
    Time, Visible,
};

const KEPT_ACTIVITY: usize = 8;
const ACTIVITY_LENGTH: usize = 200;
const NOTED_CALLS: usize = 64;
/// More calls than this in flight means that their ends were missed.
const KEPT_CALLS: usize = 256;
/// How long an ended session stays on devices.
const GONE_SHOWN: Duration = Duration::from_secs(10 * 60);
/// A session whose process cannot be watched is dropped after this much silence.
const SILENCE_KEPT: Duration = Duration::from_secs(24 * 60 * 60);
/// How long after a prompt's end the terminal's verdict may still turn up in the transcript.
const AFTERMATH: Duration = Duration::from_secs(2);
/// The transcript is written a little after the hook runs.
const TRANSCRIPT_LAG: Duration = Duration::from_millis(300);

pub(super) struct Tracked {
    pub view: Arc<Session>,
    /// The state, leaving open prompts aside.
    pub turn: SessionState,
    pub open_prompts: usize,
    /// Calls that have been proposed, and neither asked about nor finished.
    pub proposed: VecDeque<(Call, Visible)>,
    pub unconfirmed: Unconfirmed,
    /// The ids of the latest calls in the activity.
    noted_calls: VecDeque<String>,
    /// The status file's word on dialogs, and when it was first seen to say so.
    pub dialog: Option<(Dialog, Time)>,
    pub last_input: Option<Time>,
    pub last_prompt_end: Time,
    pub last_heard: Time,
}

impl Broker {
    /// The live sessions, and how closely each needs watching. An [`Event::Tick`](super::Event)
    /// should follow each round of observations.
    pub fn watched(&self, now: Time) -> impl Iterator<Item = (&Origin, Watch)> {
        self.live_sessions().map(move |tracked| {
            let recent = now.since(tracked.last_prompt_end) < AFTERMATH
                || now.since(tracked.last_heard) < TRANSCRIPT_LAG;
            let watch = if tracked.open_prompts > 0 || recent {
                Watch::Closely
            } else if tracked.turn == SessionState::Working {
                Watch::Working
            } else {
                Watch::Idle
            };
            (&tracked.view.origin, watch)
        })
    }

    pub(super) fn live_sessions(&self) -> impl Iterator<Item = &Tracked> {
        self.sessions.values().filter(|tracked| tracked.turn != SessionState::Gone)
    }

    /// Notes that a session was heard from. Any report registers it, since the daemon may have
    /// started after the session did.
    pub(super) fn track(&mut self, mut origin: Origin) -> SessionId {
        let id = origin.session.clone();
        let Some(tracked) = self.sessions.get_mut(&id) else {
            self.make_room(&origin);
            if origin.seat != Seat::Script {
                self.effects.push(Effect::SessionSeen(origin.clone()));
            }
            self.sessions.insert(id.clone(), Tracked::new(origin, self.now));
            return id;
        };
        tracked.last_heard = self.now;
        let known = &tracked.view.origin;
        origin.branch = origin.branch.or_else(|| known.branch.clone());
        if tracked.turn == SessionState::Gone || known.local != origin.local {
            self.effects.push(Effect::SessionSeen(origin.clone()));
            (tracked.dialog, tracked.last_input) = (None, None);
        }
        if *known != origin {
            Arc::make_mut(&mut tracked.view).origin = origin;
        }
        if tracked.turn == SessionState::Gone {
            self.set_turn(&id, SessionState::Idle);
        }
        id
    }

    pub(super) fn close_session(&mut self, session: &SessionId, why: &str) {
        if self.sessions.get(session).is_some_and(|tracked| tracked.turn != SessionState::Gone) {
            self.withdraw(session, |_| Some(Outcome::undecided(why)));
            self.forget_parked(session, why);
            self.set_turn(session, SessionState::Gone);
            self.effects.push(Effect::SessionOver(session.clone()));
        }
    }

    pub(super) fn forget_old_sessions(&mut self) {
        let now = self.now;
        let silent = self.live_sessions().filter(|tracked| {
            let watchable = tracked.view.origin.local.as_ref().is_some_and(|it| it.pid.is_some());
            let is_waited_for = |open: &Open| {
                open.view.session == tracked.view.origin.session && open.hook().is_some()
            };
            !watchable
                && now.since(tracked.last_heard) > SILENCE_KEPT
                && !self.open.iter().any(is_waited_for)
        });
        for session in silent.map(|it| it.view.origin.session.clone()).collect::<Vec<_>>() {
            self.close_session(&session, "the session went silent");
        }
        let before = self.sessions.len();
        self.sessions.retain(|_, tracked| {
            let over =
                tracked.turn == SessionState::Gone && now.since(tracked.view.since) >= GONE_SHOWN;
            !over && (tracked.is_agent() || tracked.open_prompts > 0)
        });
        self.changed |= self.sessions.len() != before;
    }

    /// Another machine's sessions make room for each other, so that it cannot push this one's out.
    fn make_room(&mut self, newcomer: &Origin) {
        if self.sessions.len() < MAX_SESSIONS {
            return;
        }
        let least_missed = self.sessions.values().min_by_key(|tracked| {
            let host = &tracked.view.origin.host;
            (
                tracked.turn != SessionState::Gone,
                host.is_none(),
                *host != newcomer.host,
                tracked.is_agent(),
                tracked.open_prompts > 0,
                tracked.last_heard,
            )
        });
        if let Some(session) = least_missed.map(|tracked| tracked.view.origin.session.clone()) {
            self.close_session(&session, "there are too many sessions");
            self.sessions.remove(&session);
        }
    }

    pub(super) fn set_turn(&mut self, session: &SessionId, turn: SessionState) {
        if let Some(tracked) = self.sessions.get_mut(session) {
            tracked.turn = turn;
        }
        self.refresh_state(session);
    }

    pub(super) fn refresh_state(&mut self, session: &SessionId) {
        let Some(tracked) = self.sessions.get_mut(session) else { return };
        let state = if tracked.open_prompts > 0 { SessionState::Waiting } else { tracked.turn };
        if tracked.view.state != state {
            let view = Arc::make_mut(&mut tracked.view);
            (view.state, view.since) = (state, self.now);
        }
        self.changed = true;
    }

    pub(super) fn note_activity(&mut self, session: &SessionId, kind: ActivityKind, text: &str) {
        let Some(tracked) = self.sessions.get_mut(session) else { return };
        let view = Arc::make_mut(&mut tracked.view);
        let mut line = text;
        match kind {
            ActivityKind::Request => view.said = None,
            // The transcript and the end of the turn both report the last reply.
            ActivityKind::Reply if text.is_empty() || view.said.as_deref() == Some(text) => return,
            ActivityKind::Reply | ActivityKind::Finish => {
                if view.said.as_deref() == Some(text) {
                    view.activity.pop_if(|last| last.kind == ActivityKind::Reply);
                }
                view.said = Some(text.into());
                line = text.trim_start().lines().next().unwrap_or_default();
            }
            _ => {}
        }
        if view.activity.len() == KEPT_ACTIVITY {
            view.activity.remove(0);
        }
        self.last_activity += 1;
        let text = Visible::line(line, ACTIVITY_LENGTH);
        view.activity.push(Activity { serial: self.last_activity, time: self.now, kind, text });
        self.changed = true;
    }

    /// Shows a call once, whether the hook or the transcript tells of it first.
    pub(super) fn note_call(&mut self, session: &SessionId, call: &Call, summary: &str) {
        let Some(Tracked { noted_calls, .. }) = self.sessions.get_mut(session) else { return };
        if call.id.as_ref().is_some_and(|id| noted_calls.contains(id)) {
            return;
        }
        noted_calls.truncate(NOTED_CALLS - 1);
        call.id.iter().for_each(|id| noted_calls.push_front(id.clone()));
        self.note_activity(session, ActivityKind::Tool, &format!("{} {summary}", call.tool));
    }

    pub(super) fn propose_call(&mut self, session: &SessionId, call: Call, summary: Visible) {
        let Some(tracked) = self.sessions.get_mut(session) else { return };
        tracked.unconfirmed.forget_twins_of(&call);
        if tracked.proposed.len() == KEPT_CALLS {
            tracked.proposed.pop_front();
        }
        tracked.proposed.push_back((call, summary));
    }

    /// A request for permission has no call id, so it borrows that of the matching proposal.
    pub(super) fn claim_call(&mut self, session: &SessionId, mut call: Call) -> Call {
        let Some(tracked) = self.sessions.get_mut(session) else { return call };
        tracked.unconfirmed.forget_twins_of(&call);
        let proposed = &mut tracked.proposed;
        // Another hook may have rewritten the input in between; a lone call of the tool is it.
        let index = proposed.iter().position(|(other, _)| other.is(&call)).or_else(|| {
            let mut alike = proposed.iter().enumerate().filter(|(_, (it, _))| it.is_like(&call));
            alike.next().filter(|_| alike.next().is_none()).map(|(index, _)| index)
        });
        if let Some((proposal, _)) = index.and_then(|index| proposed.remove(index)) {
            call.id = call.id.or(proposal.id);
        }
        call
    }
}

impl Tracked {
    pub fn is_agent(&self) -> bool {
        self.view.origin.seat != Seat::Script
    }

    fn new(origin: Origin, now: Time) -> Tracked {
        let state = SessionState::Idle;
        Tracked {
            view: Arc::new(Session { origin, state, since: now, activity: Vec::new(), said: None }),
            turn: state,
            open_prompts: 0,
            proposed: VecDeque::new(),
            unconfirmed: Unconfirmed::default(),
            noted_calls: VecDeque::new(),
            dialog: None,
            last_input: None,
            last_prompt_end: Time::default(),
            last_heard: now,
        }
    }
}
