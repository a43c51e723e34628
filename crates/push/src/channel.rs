//! One channel at work: it takes the ladder's steps, and turns button presses into answers.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aye_core::{Device, Snapshot};
use aye_hub::{Hub, Setting, Transport, now};
use tokio::sync::Notify;

use crate::http::Retry;
use crate::ladder::{Ladder, Moment, Routing, Standing, Step};
use crate::message::{Handle, Loudness, Message, Service, Subject};
use crate::offers::{Offers, Pressed};
use crate::wording::{self, Telling};
use crate::{Failure, Push, lock};

/// Each channel's standing messages, so that the next daemon retires them and repeats no alert.
const STANDING: Setting<BTreeMap<String, Vec<(Subject, Standing)>>> = Setting::new("push.standing");
/// Timers stand still while the machine sleeps, so none is trusted for longer than this.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const REST_LISTED: usize = 8;

#[derive(Clone)]
pub struct Channel(Arc<Shared>);

struct Shared {
    push: Push,
    /// The device's id, or what a channel that is no device is called.
    name: String,
    device: Option<Arc<Device>>,
    offers: Mutex<Offers>,
    /// Each standing message's subject and text.
    shown: Mutex<HashMap<Handle, (Subject, String)>>,
    to_redraw: Mutex<Vec<Subject>>,
    redraw: Notify,
    /// By the part of the channel that has it.
    problems: Mutex<BTreeMap<&'static str, String>>,
}

impl Channel {
    pub fn for_device(push: &Push, device: Arc<Device>) -> Channel {
        Channel::new(push, device.id.to_string(), Some(device))
    }

    pub fn for_alerts(push: &Push, name: &str) -> Channel {
        Channel::new(push, name.to_owned(), None)
    }

    fn new(push: &Push, name: String, device: Option<Arc<Device>>) -> Channel {
        let (offers, shown, to_redraw, redraw, problems) = Default::default();
        Channel(Arc::new(Shared {
            push: push.clone(),
            name,
            device,
            offers,
            shown,
            to_redraw,
            redraw,
            problems,
        }))
    }

    pub fn push(&self) -> &Push {
        &self.0.push
    }

    pub fn hub(&self) -> &Hub {
        &self.0.push.0.hub
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Resolves when the daemon stops, or the device is revoked.
    pub async fn closed(&self) {
        let (mut stopping, mut snapshots) =
            (self.0.push.0.stopping.subscribe(), self.hub().snapshots());
        tokio::select! {
            _ = async { stopping.wait_for(|stopping| *stopping).await.is_ok() } => {}
            _ = async { snapshots.wait_for(|snapshot| self.is_revoked(snapshot)).await.is_ok() } => {}
        }
    }

    /// Shows what the ladder says until the channel closes, then takes back the buttons.
    pub async fn run<S: Service>(self, service: Arc<S>) {
        let device = self.0.device.as_ref();
        // A paired channel counts as reachable, whether or not its service is up just now.
        let link = device.map(|device| self.hub().link(device.clone()));
        let names =
            device.map_or(vec![self.name()], |it| vec![self.name(), it.kind.name(), &it.name]);
        let routing = Routing::new(&self.push().0.config, &names, device.is_some());
        let saved = self.hub().setting(&STANDING).unwrap_or_default().remove(self.name());
        let mut ladder =
            Ladder::new(routing, S::RATE, S::MERGES, saved.into_iter().flatten().collect());
        tokio::select! {
            () = self.climb(&mut ladder, &*service) => {}
            () = self.closed() => {}
        }
        drop(link);
        let revoked = self.is_revoked(&self.hub().snapshot());
        for (subject, standing) in ladder.standing.clone() {
            if let Some(handle) =
                standing.handle.filter(|_| revoked || !matches!(subject, Subject::Alert(_)))
                && (self.retire(&*service, &handle, "No longer open here.").await.is_ok()
                    || revoked)
            {
                ladder.standing.remove(&subject);
                self.save(&ladder);
            }
        }
        self.hub().remove_transport(self.name());
    }

    async fn climb<S: Service>(&self, ladder: &mut Ladder, service: &S) {
        let (mut snapshots, mut clock) = (self.hub().snapshots(), aye_hub::Clock::start());
        loop {
            clock.set_back().into_iter().for_each(|gap| ladder.set_clock_back(gap));
            std::mem::take(&mut *lock(&self.0.to_redraw))
                .iter()
                .for_each(|subject| ladder.redraw(subject));
            let snapshot = snapshots.borrow_and_update().clone();
            let mut moment =
                Moment { snapshot: &snapshot, now: now(), quiet: self.hub().is_quiet(now()) };
            let step = ladder.next(&moment);
            let handle_of = |subject| ladder.standing.get(subject).and_then(|it| it.handle.clone());
            let result = match &step {
                Step::Wait(until) => {
                    let sleep = until.map(|until| until.since(moment.now).min(LONGEST_SLEEP));
                    tokio::select! {
                        _ = snapshots.changed() => {}
                        () = self.0.redraw.notified() => {}
                        () = tokio::time::sleep(sleep.unwrap_or_default()), if sleep.is_some() => {}
                    }
                    continue;
                }
                Step::Show(subject, loudness) => {
                    let message = self.message(service, &snapshot, subject, *loudness);
                    self.show(service, &message, handle_of(subject)).await
                }
                Step::ShowRest(rest, loudness) => {
                    self.show(
                        service,
                        &rest_message(&snapshot, rest, *loudness),
                        handle_of(&Subject::Rest),
                    )
                    .await
                }
                Step::Retire(subject) => {
                    let mut ending = "Over.".to_owned();
                    if let Subject::Prompt(id) = subject {
                        lock(&self.0.offers).withdraw(id);
                        ending = snapshot
                            .ending(id)
                            .map_or(ending, |it| format!("→ {}", it.entry.outcome));
                    }
                    match handle_of(subject) {
                        Some(handle) => {
                            self.retire(service, &handle, &ending).await.map(|()| handle)
                        }
                        None => Ok(Handle::new()),
                    }
                }
            };
            // A message that was deleted on the phone cannot be retired, and need not be.
            let harmless = |failure: &&Failure| {
                matches!(step, Step::Retire(_)) && failure.retry == Retry::Never
            };
            self.report("sending", result.as_ref().err().filter(|failure| !harmless(failure)));
            moment.now = now();
            ladder.done(&step, result.as_ref().cloned(), &moment);
            self.save(ladder);
        }
    }

    fn message<S: Service>(
        &self,
        service: &S,
        snapshot: &Snapshot,
        subject: &Subject,
        loudness: Loudness,
    ) -> Message {
        let mut message = Message {
            subject: subject.clone(),
            title: String::new(),
            body: String::new(),
            loudness,
            buttons: Vec::new(),
            alert: None,
        };
        if let Some(alert) =
            snapshot.alerts.iter().find(|alert| *subject == Subject::Alert(alert.id.clone()))
        {
            let Telling { title, body, .. } = wording::alert(alert);
            message = Message { title, body, alert: Some(Clone::clone(alert)), ..message };
        } else if let Some(prompt) =
            snapshot.prompts.iter().find(|it| *subject == Subject::Prompt(it.id.clone()))
        {
            let Telling { title, body, may_allow } =
                wording::prompt(prompt, snapshot.folder_of(prompt), S::ROOMY, |text| {
                    service.carries(text)
                });
            message = Message {
                title,
                body,
                buttons: lock(&self.0.offers).buttons(prompt, may_allow, S::ROOMY),
                ..message
            };
        }
        message
    }

    async fn show(
        &self,
        service: &impl Service,
        message: &Message,
        earlier: Option<Handle>,
    ) -> Result<Handle, Failure> {
        let handle = service.show(message, earlier.as_ref()).await?;
        let mut shown = lock(&self.0.shown);
        earlier.and_then(|earlier| shown.remove(&earlier));
        shown.insert(
            handle.clone(),
            (message.subject.clone(), format!("{}\n{}", message.title, message.body)),
        );
        Ok(handle)
    }

    async fn retire(
        &self,
        service: &impl Service,
        handle: &Handle,
        ending: &str,
    ) -> Result<(), Failure> {
        let text = lock(&self.0.shown)
            .get(handle)
            .map(|(_, text)| format!("{text}\n\n"))
            .unwrap_or_default();
        service.retire(handle, &format!("{text}{ending}")).await?;
        lock(&self.0.shown).remove(handle);
        Ok(())
    }

    /// Returns what to tell the person who pressed.
    pub async fn pressed(&self, token: &str) -> String {
        let pressed = lock(&self.0.offers).press(token);
        self.conclude(pressed).await
    }

    /// `handle` is the message that `words` reply to.
    pub async fn replied(&self, handle: &Handle, words: &str) -> String {
        let pressed = match lock(&self.0.shown).get(handle) {
            Some((Subject::Prompt(prompt), _)) => lock(&self.0.offers).reply(prompt, words),
            _ => Pressed::Stale,
        };
        self.conclude(pressed).await
    }

    async fn conclude(&self, pressed: Pressed) -> String {
        let (prompt, told) = match (pressed, &self.0.device) {
            (Pressed::Drafted(prompt), _) => (prompt, String::new()),
            (Pressed::Answer(prompt, answer), Some(device)) => {
                match self.hub().answer(device.id.clone(), prompt.clone(), answer).await {
                    Ok(()) => return String::new(),
                    // Its tokens are spent, so a prompt that still stands needs new buttons.
                    Err(refusal) => (prompt, refusal.to_string()),
                }
            }
            _ => return "That prompt is no longer open.".to_owned(),
        };
        lock(&self.0.to_redraw).push(Subject::Prompt(prompt));
        self.0.redraw.notify_one();
        told
    }

    /// Shows in `aye status` until the same `part` reports success.
    pub fn report(&self, part: &'static str, failure: Option<&Failure>) {
        let mut problems = lock(&self.0.problems);
        let earlier = match failure {
            Some(failure) => problems.insert(part, failure.reason.clone()),
            None => problems.remove(part),
        };
        let problem =
            problems.iter().next().map(|(part, reason)| format!("{part} failed: {reason}"));
        match problem {
            Some(problem) => self.hub().set_transport(
                self.name(),
                Transport { addresses: Vec::new(), problem: Some(problem) },
            ),
            None if earlier.is_some() => self.hub().remove_transport(self.name()),
            None => {}
        }
    }

    fn is_revoked(&self, snapshot: &Snapshot) -> bool {
        self.0.device.as_ref().is_some_and(|device| snapshot.device(&device.id).is_none())
    }

    fn save(&self, ladder: &Ladder) {
        let mut all = self.hub().setting(&STANDING).unwrap_or_default();
        all.insert(self.name().to_owned(), ladder.standing.clone().into_iter().collect());
        all.retain(|_, standing| !standing.is_empty());
        self.hub().save_setting(&STANDING, &all);
    }
}

fn rest_message(snapshot: &Snapshot, rest: &[Subject], loudness: Loudness) -> Message {
    let title = |subject: &Subject| match subject {
        Subject::Prompt(id) => snapshot.prompt(id).map(|prompt| wording::title(prompt)),
        Subject::Alert(id) => {
            snapshot.alerts.iter().find(|it| it.id == *id).map(|it| wording::alert(it).title)
        }
        Subject::Rest => None,
    };
    let mut lines: Vec<String> = rest.iter().take(REST_LISTED).filter_map(title).collect();
    lines.extend((rest.len() > REST_LISTED).then(|| "...".to_owned()));
    lines.push("Each gets its own message as you answer the others.".to_owned());
    let title = format!("{} more waiting", rest.len());
    Message {
        subject: Subject::Rest,
        title,
        body: lines.join("\n"),
        loudness,
        buttons: Vec::new(),
        alert: None,
    }
}
