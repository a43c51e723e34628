//! What a channel should do next, given what is waiting and what it has already shown. No I/O.
//!
//! There is no queue of messages. Each step is derived from the latest snapshot, so whatever has
//! been settled meanwhile is never sent, and whatever failed is tried again while it still matters.

mod routing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use aye_core::{Cause, Delivery, Presence, Prompt, PromptState, Snapshot, Time};
use serde::{Deserialize, Serialize};

pub use self::routing::Routing;
use crate::http::{Failure, Retry};
use crate::message::{Handle, Loudness, Rate, Subject};

/// Unanswered messages that may arrive within `BURST`, and that may stand at all. The rest are
/// told of in one message, and get their own as room is made.
const MAX_IN_BURST: usize = 4;
const BURST: Duration = Duration::from_secs(60);
const MAX_STANDING: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Show(Subject, Loudness),
    /// With the subjects that it stands for.
    ShowRest(Vec<Subject>, Loudness),
    Retire(Subject),
    /// Until then, or until something changes.
    Wait(Option<Time>),
}

/// A message that a service has been given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// `None` if the service refused it for good.
    pub handle: Option<Handle>,
    first_sent: Time,
    last_sent: Time,
    /// How many times it has made a sound.
    rings: usize,
    /// Changes when the message would read differently.
    version: usize,
}

pub struct Ladder {
    routing: Routing,
    rate: Rate,
    merges: bool,
    pub standing: BTreeMap<Subject, Standing>,
    /// When the service's allowance will be whole again.
    refilled_at: Time,
    paused_until: Time,
    failures: u32,
}

/// What the ladder needs to know of the world.
pub struct Moment<'a> {
    pub snapshot: &'a Snapshot,
    pub now: Time,
    pub quiet: bool,
}

struct Item {
    subject: Subject,
    due: Time,
    version: usize,
}

impl Ladder {
    pub fn new(
        routing: Routing,
        rate: Rate,
        merges: bool,
        standing: BTreeMap<Subject, Standing>,
    ) -> Ladder {
        Ladder {
            routing,
            rate,
            merges,
            standing,
            refilled_at: Time(0),
            paused_until: Time(0),
            failures: 0,
        }
    }

    pub fn next(&self, moment: &Moment) -> Step {
        let step = self.wanted(moment);
        let allowed_at =
            self.paused_until.max(self.refilled_at.minus(self.rate.refill * (self.rate.burst - 1)));
        if allowed_at > moment.now && !matches!(step, Step::Wait(_)) {
            Step::Wait(Some(allowed_at))
        } else {
            step
        }
    }

    /// Records how a step went. A retirement's handle is ignored.
    pub fn done(&mut self, step: &Step, result: Result<Handle, &Failure>, moment: &Moment) {
        let now = moment.now;
        self.refilled_at = self.refilled_at.max(now) + self.rate.refill;
        if let Some(failure) = result.as_ref().err().filter(|failure| failure.retry != Retry::Never)
        {
            self.failures += 1;
            self.paused_until = now + failure.pause(self.failures);
            return;
        }
        self.failures = 0;
        let (subject, loudness, version) = match step {
            Step::Show(subject, loudness) => {
                let prompt = if let Subject::Prompt(id) = subject {
                    moment.snapshot.prompt(id)
                } else {
                    None
                };
                (subject.clone(), loudness, prompt.map_or(0, |prompt| version(prompt)))
            }
            Step::ShowRest(rest, loudness) => (Subject::Rest, loudness, rest.len()),
            Step::Retire(subject) => return drop(self.standing.remove(subject)),
            Step::Wait(_) => return,
        };
        let fresh = Standing { handle: None, first_sent: now, last_sent: now, rings: 0, version };
        let standing = self.standing.entry(subject).or_insert(fresh);
        standing.handle = result.ok().or(standing.handle.take());
        (standing.last_sent, standing.version) = (now, version);
        if *loudness == Loudness::Ring {
            // Reminders count from the first sound, which quiet hours may have put off.
            if standing.rings == 0 {
                standing.first_sent = now;
            }
            let passed =
                self.routing.reminders().filter(|after| standing.first_sent + *after <= now);
            standing.rings = 1 + passed.count();
        }
    }

    /// Or the next message would wait for the clock to catch up.
    pub fn set_clock_back(&mut self, gap: Duration) {
        let sent =
            self.standing.values_mut().flat_map(|it| [&mut it.first_sent, &mut it.last_sent]);
        sent.chain([&mut self.refilled_at, &mut self.paused_until])
            .for_each(|it| it.move_back(gap));
    }

    /// Has the next step show this message again, as when its buttons have changed.
    pub fn redraw(&mut self, subject: &Subject) {
        self.standing.entry(subject.clone()).and_modify(|standing| standing.version = usize::MAX);
    }

    /// New things first, since those are what someone is waiting on; then tidying up.
    fn wanted(&self, moment: &Moment) -> Step {
        let now = moment.now;
        let items = self.items(moment);
        let loudness = |subject: &Subject| match subject {
            Subject::Alert(_) => Loudness::Ring,
            _ if moment.quiet => Loudness::Silent,
            _ => Loudness::Ring,
        };
        let live: BTreeSet<&Subject> = items.iter().map(|item| &item.subject).collect();
        let own =
            || self.standing.iter().filter(|(subject, _)| live.contains(subject)).map(|(_, it)| it);
        let burst_ends: Vec<Time> =
            own().map(|it| it.first_sent + BURST).filter(|end| *end > now).collect();
        let unsent = || items.iter().filter(|item| !self.standing.contains_key(&item.subject));
        let due: Vec<Subject> =
            unsent().filter(|item| item.due <= now).map(|item| item.subject.clone()).collect();
        let has_room =
            !self.merges || (burst_ends.len() < MAX_IN_BURST && own().count() < MAX_STANDING);
        if let Some(first) = due.first().filter(|_| has_room) {
            return Step::Show(first.clone(), loudness(first));
        }
        let is_over = |subject: &&Subject| {
            if **subject == Subject::Rest { due.is_empty() } else { !live.contains(subject) }
        };
        if let Some(over) = self.standing.keys().find(is_over) {
            return Step::Retire(over.clone());
        }
        let mut times: Vec<Time> = unsent().map(|item| item.due).filter(|due| *due > now).collect();
        if !due.is_empty() {
            times.extend(burst_ends);
            match self.standing.get(&Subject::Rest) {
                None => return Step::ShowRest(due, loudness(&Subject::Rest)),
                Some(rest) if rest.version == due.len() => {}
                Some(rest) if rest.last_sent + BURST > now => times.push(rest.last_sent + BURST),
                Some(rest) if rest.version < due.len() => {
                    return Step::ShowRest(due, loudness(&Subject::Rest));
                }
                Some(_) => return Step::ShowRest(due, Loudness::Edit),
            }
        }
        // One reminder at a time is enough to bring someone to a whole pile.
        let last_sound = own().filter(|it| it.rings > 1).map(|it| it.last_sent + BURST).max();
        for item in items.iter().filter(|item| matches!(item.subject, Subject::Prompt(_))) {
            let Some(standing) = self.standing.get(&item.subject) else { continue };
            if standing.version != item.version {
                return Step::Show(item.subject.clone(), Loudness::Edit);
            }
            let reminder = match standing.rings.checked_sub(1) {
                None => Some(standing.first_sent),
                Some(given) => {
                    self.routing.reminders().nth(given).map(|after| standing.first_sent + after)
                }
            };
            match reminder.map(|at| at.max(last_sound.unwrap_or(at))) {
                Some(_) if moment.quiet => times.push(now + BURST),
                Some(at) if at <= now => return Step::Show(item.subject.clone(), Loudness::Ring),
                at => times.extend(at),
            }
        }
        Step::Wait(times.into_iter().min())
    }

    /// Everything that this channel should show now or later, alerts first.
    fn items(&self, moment: &Moment) -> Vec<Item> {
        let snapshot = moment.snapshot;
        let prompts: Vec<(&Prompt, Duration)> = snapshot
            .prompts
            .iter()
            .filter_map(|prompt| Some((&**prompt, self.routing.delay(prompt)?)))
            .collect();
        let alerts = snapshot.alerts.iter().filter(|alert| {
            // The prompt's own message says the same, unless that had to be silent.
            let about_prompt = alert.cause == Cause::Prompt && !(alert.urgent && moment.quiet);
            let told = about_prompt
                && prompts.iter().any(|(it, _)| Some(&it.session) == alert.session.as_ref());
            let shown = self.standing.contains_key(&Subject::Alert(alert.id.clone()));
            (shown || alert.delivery == Delivery::Due) && !told && self.routing.takes(alert)
        });
        let mut items: Vec<Item> = alerts
            .map(|alert| Item {
                subject: Subject::Alert(alert.id.clone()),
                due: Time(0),
                version: 0,
            })
            .collect();
        for (prompt, delay) in prompts {
            let subject = Subject::Prompt(prompt.id.clone());
            let due =
                if snapshot.presence == Presence::Away { Time(0) } else { prompt.asked + delay };
            if prompt.state != PromptState::Sending || self.standing.contains_key(&subject) {
                items.push(Item { subject, due, version: version(prompt) });
            }
        }
        items
    }
}

fn version(prompt: &Prompt) -> usize {
    usize::from(prompt.state == PromptState::Terminal) + 2 * usize::from(prompt.parked)
}
