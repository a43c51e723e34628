//! The current alerts: one an incident, held through quiet hours, and retried until delivered.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::judging::back_off;
use super::record::{Phase, Record};
use super::{Job, Policy, wording};
use crate::{Alert, AlertId, AlertKind, Delivery, SessionId, Time};

/// An alert that nothing has cleared by now is no longer news.
const LIFETIME: Duration = Duration::from_hours(24);
const KEPT_MESSAGES: usize = 20;
const MAX_SENDER: usize = 60;
const DIGEST_LINES: usize = 20;
const DIGEST_LINE: usize = 160;

pub(super) struct Alerts {
    /// Oldest first.
    incidents: Vec<Incident>,
    mint: Box<dyn FnMut() -> AlertId + Send>,
    pub changed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Incident {
    alert: Arc<Alert>,
    notified: bool,
    failures: u32,
    retry: Time,
    #[serde(skip)]
    sending: bool,
}

impl Alerts {
    pub fn new(incidents: Vec<Incident>, mint: impl FnMut() -> AlertId + Send + 'static) -> Alerts {
        Alerts { incidents, mint: Box::new(mint), changed: false }
    }

    pub fn saved(&self) -> Vec<Incident> {
        self.incidents.iter().map(|it| Incident { sending: false, ..it.clone() }).collect()
    }

    pub fn current(&self) -> impl Iterator<Item = &Arc<Alert>> {
        self.incidents.iter().map(|incident| &incident.alert)
    }

    pub fn of(&self, session: &SessionId) -> impl Iterator<Item = &Arc<Alert>> {
        self.current().filter(move |alert| alert.session.as_ref() == Some(session))
    }

    /// Takes effect in [`Alerts::deliver`], which knows whether it is quiet.
    pub fn raise(&mut self, alert: Alert) -> AlertId {
        let id = (self.mint)();
        let alert = Arc::new(Alert { id: id.clone(), ..alert });
        let retry = alert.raised;
        self.incidents.push(Incident {
            alert,
            notified: false,
            failures: 0,
            retry,
            sending: false,
        });
        self.changed = true;
        id
    }

    /// Only the latest messages are kept.
    pub fn tell(&mut self, from: &str, text: &str, now: Time) {
        let messages = self.current().filter(|alert| alert.kind == AlertKind::Message);
        let messages: Vec<AlertId> = messages.map(|alert| alert.id.clone()).collect();
        let old = &messages[..messages.len().saturating_sub(KEPT_MESSAGES - 1)];
        self.clear(|alert| old.contains(&alert.id));
        let from = wording::masked_line(from, MAX_SENDER);
        self.raise(Alert::new(AlertKind::Message, &from, &wording::masked(text), now));
    }

    pub fn set_clock_back(&mut self, gap: Duration) {
        for incident in &mut self.incidents {
            incident.retry.move_back(gap);
            Arc::make_mut(&mut incident.alert).raised.move_back(gap);
            self.changed = true;
        }
    }

    pub fn clear(&mut self, recovered: impl Fn(&Alert) -> bool) {
        let before = self.incidents.len();
        self.incidents.retain(|incident| !recovered(&incident.alert));
        if self.incidents.len() != before {
            self.changed = true;
            if !self.current().any(|alert| alert.delivery == Delivery::Digested) {
                self.incidents.retain(|incident| incident.alert.kind != AlertKind::Digest);
            }
        }
    }

    /// Drops the alerts that no recovery will clear.
    pub fn expire(&mut self, records: &BTreeMap<SessionId, Record>, now: Time) {
        use AlertKind::{Damaged, Dead, Digest, Finished, Message};
        self.clear(|alert| {
            let is_news = matches!(alert.kind, Finished | Dead | Digest | Message | Damaged);
            let stale = now.since(alert.raised) > LIFETIME;
            match alert.session.as_ref().map(|session| records.get(session)) {
                // It was only watched, and ended while the daemon was down.
                Some(None) if !is_news => true,
                Some(Some(record)) if record.phase == Phase::Gone => stale,
                _ => is_news && stale,
            }
        });
    }

    pub fn deliver(&mut self, policy: &Policy, now: Time, jobs: &mut Vec<Job>) {
        if self.current().any(|alert| alert.delivery == Delivery::Held) {
            self.release_held(policy, now);
        }
        for incident in &mut self.incidents {
            let due = incident.alert.delivery == Delivery::Due && incident.retry <= now;
            if due && !incident.notified && !incident.sending {
                incident.sending = true;
                jobs.push(Job::Notify(incident.alert.clone()));
            }
        }
    }

    /// A new alert starts out held, and is let through here at once unless it is quiet.
    fn release_held(&mut self, policy: &Policy, now: Time) {
        let quiet = policy.is_quiet(now);
        let mut overnight = Vec::new();
        for Incident { alert, .. } in &mut self.incidents {
            let cannot_wait = alert.urgent || policy.wake_for.contains(&alert.kind);
            if alert.delivery != Delivery::Held || (quiet && !cannot_wait) {
                continue;
            }
            let waited = alert.raised < now && !cannot_wait;
            overnight.extend(waited.then(|| alert.headline(DIGEST_LINE)));
            Arc::make_mut(alert).delivery = if waited { Delivery::Digested } else { Delivery::Due };
            self.changed = true;
        }
        if overnight.is_empty() {
            return;
        }
        let mut text = format!("{} held during quiet hours", overnight.len());
        overnight.truncate(DIGEST_LINES);
        text.extend(overnight.iter().map(|line| format!("\n{line}")));
        self.incidents.retain(|incident| incident.alert.kind != AlertKind::Digest);
        let digest = Alert::new(AlertKind::Digest, "aye", &text, now);
        self.raise(Alert { delivery: Delivery::Due, ..digest });
    }

    pub fn notified(&mut self, id: &AlertId, result: Result<(), String>, now: Time) {
        let Some(incident) = self.incidents.iter_mut().find(|it| it.alert.id == *id) else {
            return;
        };
        (incident.sending, incident.notified) = (false, result.is_ok());
        incident.retry = now + back_off(incident.failures);
        incident.failures += u32::from(result.is_err());
        let undelivered = result.err().map(|problem| wording::masked_line(&problem, DIGEST_LINE));
        // Devices redraw an alert that was replaced, and a tap on it can be lost.
        if incident.alert.undelivered != undelivered {
            Arc::make_mut(&mut incident.alert).undelivered = undelivered;
        }
        self.changed = true;
    }
}
