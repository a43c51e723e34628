//! The broker: many sessions, parallel prompts, many devices, and the first answer wins.
//!
//! A prompt is allowed in one place only, [`Broker::stored`], and ends in one place only,
//! [`Broker::end`].

mod clock;
mod corrections;
mod dialogs;
mod parking;
mod presence;
mod prompts;
mod sessions;
mod signals;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use self::parking::{Grant, Parked};
use self::prompts::Open;
use self::sessions::Tracked;
use crate::{
    Answer, Ask, Device, DeviceId, Ended, Entry, HookId, LinkId, Observation, Origin, PromptId,
    Refusal, SessionId, Signal, Snapshot, Time,
};

/// Past this many, a new prompt is left to its terminal.
pub const MAX_OPEN_PROMPTS: usize = 4000;
/// Past this many, the session that has been quiet longest is forgotten.
pub const MAX_SESSIONS: usize = 1000;

#[derive(Clone, Debug)]
pub enum Event {
    Report {
        origin: Origin,
        signal: Signal,
    },
    Ask {
        hook: HookId,
        origin: Origin,
        ask: Box<Ask>,
    },
    /// The hook has passed its answer on to the agent.
    Delivered {
        hook: HookId,
    },
    HookGone {
        hook: HookId,
    },
    Observed {
        session: SessionId,
        observation: Observation,
    },
    /// `ticket` comes back in [`Effect::Settled`].
    Answer {
        ticket: u64,
        device: DeviceId,
        prompt: PromptId,
        answer: Answer,
    },
    /// The result of [`Effect::Store`].
    Stored {
        prompt: PromptId,
        ok: bool,
    },
    /// Declines the prompt for now. If it is allowed later, the grant lasts `grant_for`.
    Park {
        prompt: PromptId,
        grant_for: std::time::Duration,
    },
    /// Adds a device, or replaces the one with its id.
    Paired(Device),
    Revoked(DeviceId),
    LinkUp {
        link: LinkId,
        device: DeviceId,
    },
    LinkDown {
        link: LinkId,
    },
    SetAway(bool),
    Battery {
        link: LinkId,
        percent: u8,
    },
    Usage(crate::Usage),
    /// Time has passed; see [`Broker::watched`] for how soon this is needed.
    Tick,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Reply {
        hook: HookId,
        reply: HookReply,
    },
    /// Write a person's answer to the log, then report [`Event::Stored`].
    Store(Entry),
    Log(Entry),
    /// If the log has an answer to this earlier daemon's prompt, the hook never got it.
    Retract(PromptId),
    /// Exactly one for each [`Event::Answer`]. `Ok` means that the hook has the answer.
    Settled {
        ticket: u64,
        result: Result<(), Refusal>,
    },
    /// A session is new, or now has another process.
    SessionSeen(Origin),
    SessionOver(SessionId),
    AwayChanged(bool),
    /// Tell the session how a parked prompt was answered.
    Wake {
        session: SessionId,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum HookReply {
    Waiting(PromptId),
    Answer(Answer),
    /// Exit with no opinion.
    Release,
}

/// How closely a session's process and files need to be looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watch {
    /// A dialog is open or has just closed, and devices must follow it at once.
    Closely,
    Working,
    Idle,
}

pub struct Broker {
    sessions: BTreeMap<SessionId, Tracked>,
    /// Oldest first.
    open: Vec<Open>,
    parked: Vec<Parked>,
    grants: Vec<Grant>,
    ended: VecDeque<Arc<Ended>>,
    devices: BTreeMap<DeviceId, Arc<Device>>,
    links: BTreeMap<LinkId, DeviceId>,
    batteries: BTreeMap<LinkId, u8>,
    usage: crate::Usage,
    /// Set by `aye away`.
    declared_away: bool,
    presence: crate::Presence,
    last_entry: i64,
    last_activity: u64,
    mint: Box<dyn FnMut() -> PromptId + Send>,
    now: Time,
    effects: Vec<Effect>,
    changed: bool,
}

impl Broker {
    /// `last_entry` is the highest number in the log. `mint` must never repeat an id.
    pub fn new(last_entry: i64, mint: impl FnMut() -> PromptId + Send + 'static) -> Broker {
        Broker {
            sessions: BTreeMap::new(),
            open: Vec::new(),
            parked: Vec::new(),
            grants: Vec::new(),
            ended: VecDeque::new(),
            devices: BTreeMap::new(),
            links: BTreeMap::new(),
            batteries: BTreeMap::new(),
            usage: crate::Usage::default(),
            declared_away: false,
            presence: crate::Presence::Present,
            last_entry,
            last_activity: 0,
            mint: Box::new(mint),
            now: Time::default(),
            effects: Vec::new(),
            changed: false,
        }
    }

    #[must_use]
    pub fn handle(&mut self, event: Event, now: Time) -> Vec<Effect> {
        self.now = now;
        self.changed |= !matches!(
            event,
            Event::Tick | Event::Observed { .. } | Event::HookGone { .. } | Event::Answer { .. }
        );
        match event {
            Event::Report { origin, signal } => self.report(origin, signal),
            Event::Ask { hook, origin, ask } => self.ask(hook, origin, *ask),
            Event::Delivered { hook } => self.delivered(hook),
            Event::HookGone { hook } => self.hook_gone(hook),
            Event::Observed { session, observation } => self.observed(&session, observation),
            Event::Answer { ticket, device, prompt, answer } => {
                match self.answer(ticket, &device, &prompt, answer) {
                    Ok(()) => self.changed = true,
                    Err(refusal) => {
                        self.effects.push(Effect::Settled { ticket, result: Err(refusal) })
                    }
                }
            }
            Event::Stored { prompt, ok } => self.stored(&prompt, ok),
            Event::Park { prompt, grant_for } => self.park(&prompt, grant_for),
            Event::Paired(device) => {
                self.devices.insert(device.id.clone(), Arc::new(device));
            }
            Event::Revoked(device) => {
                self.devices.remove(&device);
                self.grants.retain(|grant| grant.outcome.by.device() != Some(&device));
                self.links.retain(|_, owner| *owner != device);
            }
            Event::LinkUp { link, device } => {
                if self.devices.contains_key(&device) {
                    self.links.insert(link, device);
                }
            }
            Event::LinkDown { link } => {
                self.links.remove(&link);
                self.batteries.remove(&link);
            }
            Event::Battery { link, percent } => {
                self.batteries.insert(link, percent);
            }
            Event::Usage(usage) => self.usage = usage,
            Event::SetAway(away) => self.declare_away(away),
            Event::Tick => {
                self.follow_dialogs();
                self.follow_presence();
                self.forget_old_sessions();
            }
        }
        std::mem::take(&mut self.effects)
    }

    /// A new snapshot, if anything that devices see may have changed since the last call.
    pub fn take_change(&mut self) -> Option<Snapshot> {
        std::mem::take(&mut self.changed).then(|| self.snapshot())
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut connected: Vec<DeviceId> = self.links.values().cloned().collect();
        connected.sort();
        connected.dedup();
        Snapshot {
            sessions: self
                .sessions
                .values()
                .filter(|it| it.is_agent())
                .map(|it| it.view.clone())
                .collect(),
            prompts: self
                .open
                .iter()
                .map(|open| &open.view)
                .chain(self.parked.iter().map(|it| &it.view))
                .cloned()
                .collect(),
            ended: self.ended.iter().cloned().collect(),
            devices: self.devices.values().cloned().collect(),
            connected,
            presence: self.presence,
            batteries: (self.batteries.iter())
                .filter_map(|(link, percent)| Some((self.links.get(link)?.clone(), *percent)))
                .collect(),
            usage: self.usage,
            ..Snapshot::default()
        }
    }

    pub fn session(&self, id: &SessionId) -> Option<&Arc<crate::Session>> {
        self.sessions.get(id).map(|tracked| &tracked.view)
    }

    /// The session's oldest open prompt.
    pub fn first_prompt(&self, session: &SessionId) -> Option<&Arc<crate::Prompt>> {
        self.open.iter().map(|open| &open.view).find(|prompt| prompt.session == *session)
    }

    pub fn presence(&self) -> crate::Presence {
        self.presence
    }

    pub fn device(&self, id: &DeviceId) -> Option<&Arc<Device>> {
        self.devices.get(id)
    }
}
