//! What the agent's own tools may read and say, through `aye mcp`.

use std::time::Duration;

use anyhow::ensure;
use aye_core::supervisor::Input;
use aye_core::{AlertKind, Session, SessionState, Snapshot};
use aye_hub::Hub;
use serde_json::{Value, json};

const MAX_TEXT: usize = 1000;
/// An agent in a loop must not keep a phone ringing.
const GAP: Duration = Duration::from_secs(30);

/// It names no prompt's id and no device, so it helps with answering nothing.
pub(crate) fn overview(snapshot: &Snapshot) -> Value {
    let running = snapshot.sessions.iter().filter(|session| session.state != SessionState::Gone);
    let describe = |it: &Session| {
        let supervised = snapshot.is_supervised(&it.origin.session);
        let since = it.since.timestamp();
        json!({"project": it.origin.project, "state": it.state, "since": since, "supervised": supervised})
    };
    json!({
        "user": snapshot.presence,
        "devices_connected": snapshot.connected.len(),
        "prompts_open": snapshot.prompts.len(),
        "alerts": snapshot.alerts.len(),
        "sessions": Vec::from_iter(running.map(|session| describe(session))),
        "usage": snapshot.usage,
    })
}

pub(crate) fn tell(hub: &Hub, from: String, text: String) -> anyhow::Result<Value> {
    let length = text.trim().chars().count();
    ensure!((1..=MAX_TEXT).contains(&length), "a message has from 1 to {MAX_TEXT} characters");
    let snapshot = hub.snapshot();
    let mut earlier = snapshot.alerts.iter().filter(|alert| alert.kind == AlertKind::Message);
    ensure!(
        earlier.all(|alert| aye_hub::now().since(alert.raised) >= GAP),
        "the user was sent a message in the last {} seconds; wait, then send this again",
        GAP.as_secs()
    );
    hub.tell_supervisor(Input::Tell { from, text });
    let held = hub.is_quiet(aye_hub::now());
    Ok(json!({"devices_connected": snapshot.connected.len(), "held_for_quiet_hours": held}))
}
