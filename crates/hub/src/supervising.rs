//! The supervisor's side of the hub: what devices can ask of it, and where its jobs go.

use std::collections::BTreeSet;

use aye_core::supervisor::{Input, Job, News, Policy};
use aye_core::{
    AlertId, Device, DeviceId, MAX_MESSAGE, Moment, Seat, SessionId, SessionState, Time,
};
use tokio::sync::mpsc;

use crate::{Hub, Setting, State, now};

const MAY_MESSAGE: Setting<BTreeSet<DeviceId>> = Setting::new("may_message");
const MAX_QUEUED: usize = 16;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MessageError {
    #[error("this device may not send messages; allow it with `aye supervise --grant {0}`")]
    NotGranted(DeviceId),
    #[error("that session is not running")]
    NoSession,
    #[error("a run without a terminal cannot be woken")]
    Headless,
    #[error("a message has from 1 to {MAX_MESSAGE} characters")]
    Length,
    #[error("{MAX_QUEUED} messages are waiting for that session already")]
    Backlog,
}

impl Hub {
    /// The receiver gets every job of the supervisor's. Those that save are done by then.
    pub fn start_supervisor(&self, policy: Policy) -> mpsc::UnboundedReceiver<Job> {
        let (sender, jobs) = mpsc::unbounded_channel();
        let mut state = self.lock();
        (state.supervisor.policy, state.jobs) = (policy, Some(sender));
        jobs
    }

    pub fn tell_supervisor(&self, input: Input) {
        let mut state = self.lock();
        self.follow_clock(&mut state);
        self.step_supervisor(&mut state, Some(input));
    }

    pub fn tell_supervisor_of(&self, session: &SessionId, news: News) {
        self.tell_supervisor(Input::Session(session.clone(), news));
    }

    /// Queues `text` to wake any attended session with, outside the nudge budget. It waits while a
    /// dialog is open, outlasts a restart, and raises an alert if it cannot be delivered.
    pub(crate) fn queue_wake(
        &self,
        state: &mut State,
        session: &SessionId,
        text: &str,
    ) -> Result<(), MessageError> {
        let live = state.broker.session(session).filter(|it| it.state != SessionState::Gone);
        if live.ok_or(MessageError::NoSession)?.origin.seat == Seat::Headless {
            return Err(MessageError::Headless);
        }
        if state.supervisor.queued_messages(session) >= MAX_QUEUED {
            return Err(MessageError::Backlog);
        }
        let input = Input::Session(session.clone(), News::Message(text.into()));
        self.step_supervisor(state, Some(input));
        Ok(())
    }

    /// A person's own words. They can make the agent do anything, so a remote device needs a grant.
    pub fn send_message(
        &self,
        device: &Device,
        session: &SessionId,
        text: &str,
    ) -> Result<(), MessageError> {
        if !self.may_message(device) {
            return Err(MessageError::NotGranted(device.id.clone()));
        }
        self.send_message_from_desk(device, session, text)
    }

    /// The same for a device that is known to be on this machine.
    pub fn send_message_from_desk(
        &self,
        device: &Device,
        session: &SessionId,
        text: &str,
    ) -> Result<(), MessageError> {
        if !device.follows(session) {
            return Err(MessageError::NoSession);
        }
        if !(1..=MAX_MESSAGE).contains(&text.trim().chars().count()) {
            return Err(MessageError::Length);
        }
        let text = format!("The user wrote this, on {}: {}", device.name, text.trim());
        self.queue_wake(&mut self.lock(), session, &text)
    }

    pub fn may_message(&self, device: &Device) -> bool {
        self.setting(&MAY_MESSAGE).is_some_and(|granted| granted.contains(&device.id))
    }

    pub fn grant_messages(&self, device: &DeviceId, granted: bool) {
        let paired = self.snapshot();
        let mut devices = self.setting(&MAY_MESSAGE).unwrap_or_default();
        devices.insert(device.clone());
        devices.retain(|id| paired.device(id).is_some() && (granted || id != device));
        self.save_setting(&MAY_MESSAGE, &devices);
        self.0.snapshots.send_modify(|_| {});
    }

    pub fn stop_supervising(&self, session: &SessionId) {
        self.tell_supervisor_of(session, News::Release);
    }

    pub fn dismiss_alert(&self, alert: AlertId) {
        self.tell_supervisor(Input::Dismiss(alert));
    }

    /// Oldest first. A new snapshot follows each addition.
    pub fn timeline(&self, session: &SessionId) -> Vec<Moment> {
        self.lock().supervisor.timeline(session)
    }

    /// Counts every moment that was ever added, so it tells cheaply that the timeline has changed.
    pub fn timeline_length(&self, session: &SessionId) -> u64 {
        self.lock().supervisor.timeline_length(session)
    }

    /// Whether `time` is in the user's quiet hours.
    pub fn is_quiet(&self, time: Time) -> bool {
        self.lock().supervisor.policy.is_quiet(time)
    }

    /// While the result lives, what descends from `pid` is refused as the agent's descendants are.
    pub fn distrust(&self, pid: u32) -> impl Drop + use<> {
        self.lock().checks.push(pid);
        Distrusted(self.clone(), pid)
    }

    pub(crate) fn step_supervisor(&self, state: &mut State, input: Option<Input>) {
        let jobs = input.map(|input| state.supervisor.handle(input, &state.broker, now()));
        for job in jobs.into_iter().flatten() {
            match job.clone() {
                Job::Save(record) => self.write(move |store| store.save_record(&record)),
                Job::SaveLedger(ledger) => self.write(move |store| store.save_ledger(&ledger)),
                Job::Forget(session) => self.write(move |store| store.remove_record(&session)),
                _ => {}
            }
            if let Some(worker) = &state.jobs {
                let _ = worker.send(job);
            }
        }
        self.publish(state);
    }
}

struct Distrusted(Hub, u32);

impl Drop for Distrusted {
    fn drop(&mut self) {
        self.0.lock().checks.retain(|pid| *pid != self.1);
    }
}
