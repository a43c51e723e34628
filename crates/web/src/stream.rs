//! Server-sent events that follow the broker. While one is open, its device is connected.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use aye_core::{Device, Snapshot};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::Web;

/// The page counts itself offline when it misses two of these.
const PING_EVERY: Duration = Duration::from_secs(5);
const READ_WITHIN: Duration = Duration::from_secs(15);
/// Changes closer together than this go out as one.
const BATCH: Duration = Duration::from_millis(8);

/// `describe` gets each snapshot, the current one first, and returns what the client should hear.
pub(crate) fn follow(
    web: &Web,
    device: Arc<Device>,
    mut describe: impl FnMut(&Arc<Snapshot>) -> Vec<Event> + Send + 'static,
) -> Response {
    let mut link = web.0.hub.link(device);
    let (sender, mut events) = mpsc::channel(1);
    tokio::spawn(async move {
        loop {
            let next = tokio::select! {
                next = timeout(PING_EVERY, link.next()) => next,
                () = sender.closed() => return,
            };
            let mut events = match next {
                Ok(Some(snapshot)) => describe(&snapshot),
                Ok(None) => return,
                Err(_) => Vec::new(),
            };
            if events.is_empty() {
                events.push(Event::default().comment("ping"));
            }
            for event in events {
                let Ok(Ok(())) = timeout(READ_WITHIN, sender.send(event)).await else { return };
            }
            tokio::time::sleep(BATCH).await;
        }
    });
    let events = futures_util::stream::poll_fn(move |context| {
        events.poll_recv(context).map(|it| it.map(Ok::<_, Infallible>))
    });
    // Without this header, nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(events)).into_response()
}

pub(crate) fn event(name: &str, data: &impl serde::Serialize) -> Event {
    Event::default().event(name).json_data(data).expect("events are plain data")
}
