//! Keeps the page's lists up to date. Each message names a changed list's items in order, with the
//! HTML of those that are new or different.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Response;
use aye_core::{DeviceId, DeviceKind, PromptState, Snapshot};
use maud::Markup;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::language::Language;
use super::{card, devices, history, robot, sessions, supervision};
use crate::Web;
use crate::access::Paired;
use crate::stream::{self, event};

const CARDS: usize = 20;
const RECENT: usize = 5;

#[derive(Deserialize)]
pub(super) struct Wanted {
    /// How many pages of cards. A long queue would bury the browser.
    pages: Option<u8>,
}

#[derive(Serialize)]
struct Patch {
    keys: Vec<String>,
    html: BTreeMap<String, String>,
}

/// What a browser has of one list. An item is drawn again only if what it was drawn from differs.
struct List<Source> {
    keys: Vec<String>,
    sources: HashMap<String, Source>,
}

impl<Source> Default for List<Source> {
    fn default() -> Self {
        List { keys: Vec::new(), sources: HashMap::new() }
    }
}

impl<Source: PartialEq> List<Source> {
    fn update(
        &mut self,
        items: impl Iterator<Item = (String, Source)>,
        draw: impl Fn(&Source) -> Markup,
    ) -> Option<Patch> {
        let mut patch = Patch { keys: Vec::new(), html: BTreeMap::new() };
        let earlier = std::mem::take(&mut self.sources);
        for (key, source) in items {
            if earlier.get(&key) != Some(&source) {
                patch.html.insert(key.clone(), draw(&source).into_string());
            }
            patch.keys.push(key.clone());
            self.sources.insert(key, source);
        }
        let reordered = std::mem::replace(&mut self.keys, patch.keys.clone()) != patch.keys;
        (reordered || !patch.html.is_empty()).then_some(patch)
    }
}

/// Snapshots share what has not changed, so two of these are equal if they are the same one.
struct Same<T>(Arc<T>);

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Same<T>) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

pub(super) async fn follow(
    State(web): State<Web>,
    Paired(device): Paired,
    language: Language,
    Query(wanted): Query<Wanted>,
) -> Response {
    let own: DeviceId = device.id.clone();
    let shown = CARDS * usize::from(wanted.pages.unwrap_or(1));
    let (mut queue, mut recent, mut running, mut paired) = Default::default();
    let (mut alerts, mut robots) = (List::default(), List::default());
    let (server, viewer) = (web.clone(), device.clone());
    let mut counted = None;
    stream::follow(&web, device, move |snapshot: &Arc<Snapshot>| {
        let hub = &server.0.hub;
        let cards = snapshot.prompts.iter().take(shown).map(|prompt| {
            let session = snapshot.session(&prompt.session);
            let said = session.and_then(|it| it.said.clone()).filter(|_| !prompt.subagent);
            let folder = session.map(|it| it.origin.folder.clone());
            (prompt.id.to_string(), (Same(prompt.clone()), said, folder))
        });
        let endings = snapshot
            .ended
            .iter()
            .rev()
            .take(RECENT)
            .map(|it| (it.entry.number.to_string(), Same(it.clone())));
        let mut by_urgency: Vec<_> = snapshot.sessions.iter().collect();
        by_urgency.sort_by_key(|it| (it.state.urgency(), it.origin.project.as_str()));
        let by_urgency = by_urgency.into_iter().map(|it| {
            let id = &it.origin.session;
            let supervised = snapshot.supervision(id).cloned().map(Same);
            (id.to_string(), (Same(it.clone()), supervised, hub.timeline_length(id)))
        });
        let raised = snapshot.alerts.iter().rev().map(|it| (it.id.to_string(), Same(it.clone())));
        let mut by_age: Vec<_> = snapshot.devices.iter().collect();
        by_age.sort_by_key(|device| device.paired);
        let of_robots = by_age.iter().filter(|it| it.kind == DeviceKind::Robot);
        let of_robots = of_robots.map(|it| (it.id.to_string(), Same(Arc::clone(it))));
        let of_robots = robots.update(of_robots, |it| robot::choice(&it.0));
        let by_age = by_age.into_iter().map(|it| {
            let grantable = server.is_at_desk(&viewer)
                && matches!(it.kind, DeviceKind::Api | DeviceKind::Phone);
            let grant = grantable.then(|| hub.may_message(it));
            (it.id.to_string(), (Same(it.clone()), snapshot.connected.contains(&it.id), grant))
        });

        let patches = [
            (
                "queue",
                List::update(&mut queue, cards, |(it, said, folder)| {
                    card::card(&it.0, said.as_deref(), folder.as_deref(), language)
                }),
            ),
            (
                "recent",
                List::update(&mut recent, endings, |it| history::row(&it.0.entry, &own, language)),
            ),
            (
                "sessions",
                List::update(&mut running, by_urgency, |(it, supervised, _)| {
                    let moments = hub.timeline(&it.0.origin.session);
                    sessions::row(&it.0, supervised.as_ref().map(|it| &*it.0), &moments, language)
                }),
            ),
            ("robots", of_robots),
            ("alerts", alerts.update(raised, |it| supervision::alert(&it.0, language))),
            (
                "devices",
                List::update(&mut paired, by_age, |(it, connected, grant)| {
                    devices::row(&it.0, *connected, *grant, &own, language)
                }),
            ),
        ];
        let lists: BTreeMap<_, _> =
            patches.into_iter().filter_map(|(name, patch)| Some((name, patch?))).collect();
        let waiting =
            snapshot.prompts.iter().filter(|prompt| prompt.state != PromptState::Sending).count();
        let counts = (waiting, snapshot.prompts.len() > shown);
        if counted.replace(counts) == Some(counts) && lists.is_empty() {
            return Vec::new();
        }
        vec![event(
            "change",
            &json!({"now": aye_hub::now(), "waiting": counts.0, "more": counts.1, "lists": lists}),
        )]
    })
}
