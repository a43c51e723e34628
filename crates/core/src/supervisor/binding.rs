//! Starts and ends supervision, and finds the one session that an order means.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Supervisor;
use super::record::{Case, Phase, Recall, Record, Step};
use crate::{
    Alert, AlertId, AlertKind, Brief, Broker, MomentKind, Order, Progress, Seat, SessionId, Stage,
    Supervision, Time, Wanted,
};

/// A harness lists a session as it starts it, so the session has this long to turn up.
const STARTING: Duration = Duration::from_secs(20);
/// After this, a session that `aye run` started is no longer expected.
const EXPECTED_FOR: Duration = Duration::from_hours(24);

/// An order that has no session yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Waiting {
    wanted: Wanted,
    pub since: Time,
    alert: Option<AlertId>,
}

impl Case<'_> {
    pub(super) fn supervise(&mut self, brief: Brief, order: Option<Order>, nudges: u32) {
        // Supervising a session again keeps its tie to the state file, or the entry would be free.
        let started = order.as_ref().and_then(|order| order.started).unwrap_or(self.now);
        let order = order.or_else(|| self.record.supervision.as_ref()?.order.clone());
        self.set_step(Step::None);
        self.clear(|_| true);
        self.note(MomentKind::Supervision, &format!("supervised: {}", brief.goal));
        let record = &mut *self.record;
        let (session, stage) = (record.origin.session.clone(), Stage::Active);
        record.supervision =
            Some(Arc::new(Supervision { session, order, brief, started, nudges, stage }));
        (record.triage_problem, record.live.reported_wait) = (None, None);
        (record.live.last_progress, record.live.reported_silence) = (self.now, false);
        record.live.listed = record.is_from_state_file();
        match record.phase {
            Phase::Fresh => record.live.recall = Recall::Wanted,
            _ => self.judge_stop(),
        }
    }

    /// An edit to the entry, such as a larger budget, holds at once.
    fn follow_entry(&mut self, Wanted { brief, order, .. }: Wanted) {
        let edited = self.record.entry.replace(brief.clone()).is_some_and(|known| known != brief);
        if let Some(earlier) = self.record.running().cloned().filter(|_| edited) {
            self.supervise(brief, Some(order), earlier.nudges);
            self.amend(|supervision| supervision.started = earlier.started);
        }
    }

    pub(super) fn release(&mut self, why: &str) {
        if matches!(self.stage(), Some(Stage::Active | Stage::Overdue | Stage::Lost)) {
            self.set_step(Step::None);
            self.amend(|supervision| supervision.stage = Stage::Released);
            self.clear(|_| true);
            self.note(MomentKind::Supervision, why);
        }
    }
}

impl Supervisor {
    pub(super) fn expect(&mut self, wanted: Wanted, broker: &Broker, now: Time) {
        self.waiting.push(Waiting { wanted, since: now, alert: None });
        self.alerts.changed = true;
        self.bind_waiting(broker, now);
    }

    pub(super) fn dismiss(&mut self, alert: &AlertId) {
        self.alerts.clear(|own| own.id == *alert);
    }

    pub(super) fn list(&mut self, mut entries: Vec<Wanted>, broker: &Broker, now: Time) {
        let listed = self.records.values().filter(|record| record.live.listed);
        for session in listed.map(|it| it.origin.session.clone()).collect::<Vec<_>>() {
            self.with_case(&session, broker, now, |case| {
                let own = case.record.supervision.as_ref().and_then(|it| it.order.as_ref());
                match entries.iter().position(|entry| Some(&entry.order) == own) {
                    // Its harness may start another session in its place.
                    Some(_) if case.stage() == Some(Stage::Lost) => {}
                    Some(index) => case.follow_entry(entries.remove(index)),
                    None => {
                        case.record.live.listed = false;
                        case.release("the state file no longer lists it as running");
                        case.amend(|supervision| supervision.order = None);
                    }
                }
            });
        }
        let (earlier, mut waiting): (Vec<Waiting>, Vec<Waiting>) =
            self.waiting.iter().cloned().partition(|waiting| waiting.wanted.order.listed);
        for wanted in entries {
            let known = earlier.iter().find(|it| it.wanted.order == wanted.order);
            let (since, alert) = known.map_or((now, None), |it| (it.since, it.alert.clone()));
            waiting.push(Waiting { wanted, since, alert });
        }
        self.set_waiting(waiting);
        self.bind_waiting(broker, now);
    }

    pub(super) fn bind_waiting(&mut self, broker: &Broker, now: Time) {
        let mut unbound = Vec::new();
        for waiting in self.waiting.clone() {
            let [session] = &self.candidates(&waiting.wanted)[..] else {
                unbound.push(waiting);
                continue;
            };
            let Wanted { order, brief, mut nudges, .. } = waiting.wanted;
            if let Some(earlier) = self.holder(&order).map(|it| it.origin.session.clone()) {
                self.with_case(&earlier, broker, now, |case| {
                    nudges = case.record.supervision.iter().fold(nudges, |n, it| n.max(it.nudges));
                    case.release("another session has taken its place");
                    case.amend(|supervision| supervision.order = None);
                    case.record.live.listed = false;
                });
            }
            self.with_case(session, broker, now, |case| {
                case.record.entry = order.listed.then(|| brief.clone());
                case.supervise(brief, Some(order), nudges);
            });
        }
        self.set_waiting(unbound);
    }

    /// The sessions in the order's panes, or failing that in its folder.
    fn candidates(&self, wanted: &Wanted) -> Vec<SessionId> {
        let free = self.records.values().filter(|record| {
            record.phase != Phase::Gone && record.running().is_none() && !record.live.listed
        });
        let free =
            free.filter_map(|it| Some((&it.origin, it.origin.local.as_ref()?.pane.as_ref())));
        let mut found: Vec<_> = free
            .clone()
            .filter(|(_, pane)| pane.is_some_and(|it| wanted.panes.contains(it)))
            .collect();
        // A run that the agent itself starts inherits the pane.
        if found.iter().any(|(origin, _)| origin.seat == Seat::Terminal) {
            found.retain(|(origin, _)| origin.seat == Seat::Terminal);
        }
        // Once its own session is lost, the next one in that folder may well be the user's.
        if found.is_empty() && self.holder(&wanted.order).is_none() {
            found.extend(free.filter(|(origin, pane)| {
                let elsewhere = pane.is_some() && !wanted.panes.is_empty();
                !elsewhere && wanted.folder.as_deref() == Some(Path::new(origin.folder.as_str()))
            }));
        }
        found.into_iter().map(|(origin, _)| origin.session.clone()).collect()
    }

    fn holder(&self, order: &Order) -> Option<&Record> {
        let holds = |it: &&Record| it.supervision.iter().any(|it| it.order.as_ref() == Some(order));
        self.records.values().find(holds)
    }

    fn set_waiting(&mut self, waiting: Vec<Waiting>) {
        self.alerts.changed |= self.waiting != waiting;
        self.alerts.clear(|alert| {
            let still_waits = waiting.iter().any(|it| it.alert.as_ref() == Some(&alert.id));
            alert.kind == AlertKind::Unbound && !still_waits
        });
        self.waiting = waiting;
    }

    pub(super) fn report_unbound(&mut self, broker: &Broker, now: Time) {
        if self.waiting.is_empty() {
            return;
        }
        // Of two sessions that fitted, one may have ended.
        self.bind_waiting(broker, now);
        let mut all = self.waiting.clone();
        all.retain(|it| it.wanted.order.listed || now.since(it.since) < EXPECTED_FOR);
        for Waiting { wanted, since, alert } in &mut all {
            let text = match self.candidates(wanted).len() {
                _ if alert.is_some() || self.holder(&wanted.order).is_some() => continue,
                0 if now.since(*since) < STARTING => continue,
                0 => "no session runs there, or it is held up at a start-up dialog".to_owned(),
                count => format!("{count} sessions fit, so none of them is supervised"),
            };
            *alert =
                Some(
                    self.alerts.raise(Alert {
                        folder: wanted
                            .folder
                            .iter()
                            .map(|it| it.to_string_lossy())
                            .collect::<String>()
                            .into(),
                        progress: Some(Progress::before_start(&wanted.brief, wanted.nudges)),
                        ..Alert::new(AlertKind::Unbound, &wanted.order.name, &text, now)
                    }),
                );
        }
        self.set_waiting(all);
    }
}
