//! Telemetry and the log. Each of these needs a token.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use aye_core::Device;
use aye_robot::journal::Filter;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::Which;
use crate::Web;
use crate::access::Paired;

const EVERY: Duration = Duration::from_millis(100);
const LOGS_IN_SNAPSHOT: usize = 50;

pub(super) async fn overview(State(web): State<Web>, _: Paired, which: Which) -> Json<Value> {
    Json(web.0.robots.overview(which.get()))
}

pub(super) async fn everything(State(web): State<Web>, _: Paired, which: Which) -> Json<Value> {
    let (robots, filter) =
        (&web.0.robots, Filter { limit: Some(LOGS_IN_SNAPSHOT), ..Filter::default() });
    let vision = robots.overview(which.get());
    Json(json!({
        "devices": vision["devices"],
        "completionTts": vision["completionTts"],
        "vision": vision,
        "logs": filter.apply(&robots.journal().borrow()),
    }))
}

pub(super) async fn log(
    State(web): State<Web>,
    _: Paired,
    Query(filter): Query<Filter>,
) -> Json<Value> {
    Json(json!({"logs": filter.apply(&web.0.robots.journal().borrow())}))
}

pub(super) async fn overviews(
    State(web): State<Web>,
    Paired(device): Paired,
    which: Which,
) -> Response {
    let (robots, mut last) = (web.0.robots.clone(), Value::Null);
    poll(web, device, move || {
        let next = robots.overview(which.get());
        Vec::from_iter((std::mem::replace(&mut last, next.clone()) != next).then_some(next))
    })
}

pub(super) async fn log_entries(
    State(web): State<Web>,
    Paired(device): Paired,
    Query(filter): Query<Filter>,
) -> Response {
    let mut journal = web.0.robots.journal();
    let mut last = journal.borrow_and_update().back().map_or(0, |entry| entry.id);
    poll(web, device, move || {
        let entries = journal.borrow_and_update();
        let mut new = if entries.has_changed() { filter.apply(&entries) } else { Vec::new() };
        new.retain(|entry| entry.id > last);
        last = entries.back().map_or(last, |entry| entry.id);
        new.iter().map(|entry| json!(entry)).collect()
    })
}

/// Sends what `news` returns until `device` is revoked. Watching a robot answers no prompt, so this
/// does not make the device count as connected.
fn poll(
    web: Web,
    device: Arc<Device>,
    mut news: impl FnMut() -> Vec<Value> + Send + 'static,
) -> Response {
    let mut ticks = tokio::time::interval(EVERY);
    ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let is_paired = move || web.0.hub.snapshot().device(&device.id).map(drop);
    let events = stream::poll_fn(move |context| ticks.poll_tick(context).map(|_| is_paired()))
        .flat_map(move |()| stream::iter(news()))
        .map(|news| Ok::<_, Infallible>(Event::default().data(news.to_string())));
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}
