//! `/api/events`: what is so now, then each change.

use std::collections::HashSet;
use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use axum::response::sse::Event;
use aye_core::Snapshot;
use serde_json::json;

use super::{prompts, supervision};
use crate::Web;
use crate::access::Paired;
use crate::stream::{self, event};

pub(super) async fn follow(State(web): State<Web>, Paired(device): Paired) -> Response {
    // What ended before the client came is not news.
    let mut earlier =
        Arc::new(Snapshot { ended: web.0.hub.snapshot().ended.clone(), ..Snapshot::default() });
    stream::follow(&web, device, move |next| {
        let events = changes(&earlier, next);
        earlier = next.clone();
        events
    })
}

fn changes(earlier: &Snapshot, next: &Snapshot) -> Vec<Event> {
    let mut events = Vec::new();
    let endings: Vec<_> = changed(&earlier.ended, &next.ended).collect();
    for ended in &endings {
        let name = if ended.entry.prompt.is_some() { "ended" } else { "refused" };
        events.push(event(name, &prompts::ended(ended)));
    }
    // A client that fell far behind has missed how some prompts ended, but not that they did.
    let open: HashSet<_> = next.prompts.iter().map(|prompt| &prompt.id).collect();
    for prompt in
        earlier.prompts.iter().filter(|it| !open.contains(&it.id) && next.ending(&it.id).is_none())
    {
        events.push(event("ended", &json!({"id": prompt.id, "state": "ended"})));
    }
    events.extend(
        changed(&earlier.prompts, &next.prompts).map(|it| event("prompt", &prompts::open(it))),
    );
    events.extend(
        changed(&earlier.sessions, &next.sessions)
            .map(|it| event("session", &prompts::session(it))),
    );
    let raised = changed(&earlier.alerts, &next.alerts);
    events.extend(raised.map(|it| event("alert", &supervision::alert(it))));
    let cleared = earlier.alerts.iter().filter(|it| next.alerts.iter().all(|own| own.id != it.id));
    events.extend(cleared.map(|it| event("cleared", &json!({"id": it.id}))));
    events
}

/// Snapshots share whatever has not changed, so comparing addresses is enough.
fn changed<'a, T>(earlier: &[Arc<T>], next: &'a [Arc<T>]) -> impl Iterator<Item = &'a Arc<T>> {
    let known: HashSet<*const T> = earlier.iter().map(Arc::as_ptr).collect();
    next.iter().filter(move |item| !known.contains(&Arc::as_ptr(item)))
}
