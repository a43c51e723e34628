//! Carries out what the broker asks for.

use std::sync::Arc;

use aye_core::supervisor::Input;
use aye_core::{Effect, Entry, Event, SessionId};

use crate::storing::complain;
use crate::{AWAY, Hub, State, now};

impl Hub {
    pub(crate) fn step(&self, state: &mut State, event: Event) {
        self.follow_clock(state);
        let Some(event) = state.supervisor.without_own_paste(event) else { return };
        let input = Input::from_event(&event);
        for effect in state.broker.handle(event, now()) {
            self.carry_out(state, effect);
        }
        self.step_supervisor(state, input);
    }

    pub(crate) fn follow_clock(&self, state: &mut State) {
        if let Some(gap) = state.clock.set_back() {
            tracing::info!("the clock was set back by {} s", gap.as_secs());
            state.broker.set_clock_back(gap);
            state.supervisor.set_clock_back(gap);
        }
    }

    pub(crate) fn publish(&self, state: &mut State) {
        let supervisor_changed = state.supervisor.take_change();
        let snapshot = state.broker.take_change();
        if let Some(mut snapshot) =
            snapshot.or_else(|| supervisor_changed.then(|| state.broker.snapshot()))
        {
            state.supervisor.describe(&mut snapshot);
            self.0.snapshots.send_replace(Arc::new(snapshot));
        }
    }

    fn carry_out(&self, state: &mut State, effect: Effect) {
        match effect {
            Effect::Reply { hook, reply } => {
                if let Some(waiter) = state.hooks.get(&hook) {
                    let _ = waiter.send(reply);
                }
            }
            Effect::Settled { ticket, result } => {
                if let Some(device) = state.tickets.remove(&ticket) {
                    let _ = device.send(result);
                }
            }
            Effect::Store(entry) => self.store_answer(state, entry),
            Effect::Log(entry) => {
                tracing::debug!("{} in {}: {}", entry.tool, entry.project, entry.outcome);
                self.write(move |store| store.record(&entry));
            }
            Effect::Retract(prompt) => self.write(move |store| store.retract(&prompt)),
            Effect::SessionSeen(origin) => {
                self.write(move |store| store.save_session(&origin, now()))
            }
            Effect::SessionOver(session) => self.session_over(state, session),
            Effect::Wake { session, text } => drop(self.queue_wake(state, &session, &text)),
            Effect::AwayChanged(away) => self.put_setting(state, &AWAY, away.then_some(&true)),
        }
    }

    fn store_answer(&self, state: &mut State, entry: Entry) {
        let Some(prompt) = entry.prompt.clone() else { return };
        tracing::debug!("{} in {}: {}", entry.tool, entry.project, entry.outcome);
        let (hub, stored) = (self.clone(), prompt.clone());
        let queued = self.0.writer.run(
            move |store| store.record(&entry),
            move |result| hub.handle(Event::Stored { prompt: stored, ok: result.is_ok() }),
        );
        if queued.inspect_err(complain).is_err() {
            self.step(state, Event::Stored { prompt, ok: false });
        }
    }

    /// For a session that ended while no daemon ran.
    pub fn forget_session(&self, session: SessionId) {
        self.session_over(&mut self.lock(), session);
    }

    fn session_over(&self, state: &mut State, session: SessionId) {
        for device in &self.snapshot().devices {
            if device.address.is_some() && device.follows(&session) {
                self.forget_device(state, &device.id);
                let id = device.id.clone();
                self.write(move |store| store.remove_device(&id).map(drop));
            }
        }
        self.write(move |store| store.remove_session(&session));
    }
}
