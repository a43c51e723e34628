//! The supervisor: watches every session, and keeps the supervised ones going.
//!
//! It reads the broker and never changes it, so nothing here can answer a prompt.

mod alerts;
mod binding;
mod judging;
mod record;
#[cfg(test)]
mod tests;
mod turns;
mod vocabulary;
mod waking;
mod watchdog;
mod wording;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::alerts::Alerts;
use self::binding::Waiting;
pub use self::record::Record;
use self::record::{Case, Phase};
pub use self::vocabulary::{Input, Job, Judgement, News, Policy, Route, Triage, Unsent};
use crate::{Alert, AlertId, Broker, Moment, Origin, SessionId, Snapshot, Supervision, Time};

/// Ticks come every few seconds, so a longer gap means that the machine slept.
const SLEEP: Duration = Duration::from_secs(30);

pub struct Supervisor {
    pub policy: Policy,
    records: BTreeMap<SessionId, Record>,
    alerts: Alerts,
    waiting: Vec<Waiting>,
    /// Numbers each judgement, so that a late result is not taken for a newer one's.
    tickets: u64,
    last_tick: Option<Time>,
    jobs: Vec<Job>,
    changed: bool,
}

/// What outlives the daemon, besides the sessions' records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    alerts: Vec<alerts::Incident>,
    waiting: Vec<Waiting>,
}

impl Supervisor {
    /// Takes up where the last daemon left off. `mint` must never repeat an id.
    pub fn new(
        (ledger, records): (Ledger, Vec<Record>),
        mint: impl FnMut() -> AlertId + Send + 'static,
        now: Time,
    ) -> Supervisor {
        let restored = |record: Record| (record.origin.session.clone(), record.restored(now));
        Supervisor {
            policy: Policy::default(),
            records: records.into_iter().map(restored).collect(),
            alerts: Alerts::new(ledger.alerts, mint),
            waiting: ledger.waiting,
            tickets: 0,
            last_tick: None,
            jobs: Vec::new(),
            changed: true,
        }
    }

    /// `broker` must already have handled the event that `input` came from.
    #[must_use]
    pub fn handle(&mut self, input: Input, broker: &Broker, now: Time) -> Vec<Job> {
        match input {
            Input::Tick => self.tick(broker, now),
            Input::Listed(entries) => self.list(entries, broker, now),
            Input::Expect(wanted) => self.expect(*wanted, broker, now),
            Input::Notified { alert, result } => self.alerts.notified(&alert, result, now),
            Input::Raise(alert) => drop(self.alerts.raise(Alert { raised: now, ..*alert })),
            Input::Dismiss(alert) => self.dismiss(&alert),
            Input::Tell { from, text } => self.alerts.tell(&from, &text, now),
            Input::Session(session, news) => {
                let arrived = self.follow(&session, broker, now);
                self.with_case(&session, broker, now, |case| case.take(news));
                if arrived {
                    self.bind_waiting(broker, now);
                }
            }
        }
        self.alerts.deliver(&self.policy, now, &mut self.jobs);
        if std::mem::take(&mut self.alerts.changed) {
            self.changed = true;
            self.jobs.push(Job::SaveLedger(self.ledger()));
        }
        std::mem::take(&mut self.jobs)
    }

    /// All that it has asked to have saved.
    pub fn saved(&self) -> (Ledger, Vec<Record>) {
        (self.ledger(), self.records.values().filter(|it| it.live.stored).cloned().collect())
    }

    fn ledger(&self) -> Ledger {
        Ledger { alerts: self.alerts.saved(), waiting: self.waiting.clone() }
    }

    /// Otherwise every nudge, alert and deadline would come that much later.
    pub fn set_clock_back(&mut self, gap: Duration) {
        self.last_tick.iter_mut().for_each(|time| time.move_back(gap));
        self.waiting.iter_mut().for_each(|waiting| waiting.since.move_back(gap));
        self.records.values_mut().for_each(|record| record.set_clock_back(gap));
        self.alerts.set_clock_back(gap);
    }

    /// Whether what [`Supervisor::describe`] adds may have changed since the last call.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    pub fn describe(&self, snapshot: &mut Snapshot) {
        snapshot.supervised =
            self.records.values().filter_map(|record| record.supervision.clone()).collect();
        snapshot.alerts = self.alerts.current().cloned().collect();
    }

    /// Oldest first.
    pub fn timeline(&self, session: &SessionId) -> Vec<Moment> {
        self.records.get(session).map_or_else(Vec::new, |it| it.timeline.iter().cloned().collect())
    }

    pub fn timeline_length(&self, session: &SessionId) -> u64 {
        self.records.get(session).map_or(0, |record| record.live.moments_added)
    }

    pub fn running(&self, session: &SessionId) -> Option<&Arc<Supervision>> {
        self.records.get(session)?.running()
    }

    /// Whether the session has a step under way, which needs ticks more often than an idle one.
    pub fn is_busy_with(&self, session: &SessionId) -> bool {
        self.records.get(session).is_some_and(Record::is_busy)
    }

    /// Keeps the session's record in step with the broker. Says whether the session is new.
    fn follow(&mut self, session: &SessionId, broker: &Broker, now: Time) -> bool {
        let Some(origin): Option<&Origin> = broker.session(session).map(|it| &it.origin) else {
            return false;
        };
        let Some(record) = self.records.get_mut(session) else {
            self.records.insert(session.clone(), Record::new(origin.clone(), now));
            return true;
        };
        if record.origin != *origin {
            record.live.unsaved |= record.origin.local != origin.local;
            record.origin = origin.clone();
        }
        false
    }

    fn with_case(
        &mut self,
        session: &SessionId,
        broker: &Broker,
        now: Time,
        work: impl FnOnce(&mut Case),
    ) {
        let Some(record) = self.records.get_mut(session) else { return };
        let Supervisor { policy, alerts, tickets, jobs, .. } = self;
        let mut case = Case { record, policy, alerts, tickets, jobs, broker, now };
        work(&mut case);
        self.changed |= case.settle();
    }

    fn tick(&mut self, broker: &Broker, now: Time) {
        let gap = now.since(self.last_tick.replace(now).unwrap_or(now));
        let Supervisor { records, policy, alerts, tickets, jobs, changed, .. } = self;
        records.retain(|session, record| {
            if gap > SLEEP {
                record.slept(gap);
            }
            let mut case = Case { record, policy, alerts, tickets, jobs, broker, now };
            case.tick();
            *changed |= case.settle();
            let needed = case.record.phase != Phase::Gone || case.is_remembered();
            if !needed {
                *changed = true;
                jobs.push(Job::Forget(session.clone()));
            }
            needed
        });
        self.report_unbound(broker, now);
        self.alerts.expire(&self.records, now);
    }
}
