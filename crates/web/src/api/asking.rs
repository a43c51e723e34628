//! A script raises a prompt of its own.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use aye_core::{Answer, Ask, HookReply, Origin, PromptId, ScriptPrompt};
use aye_hub::{Hub, Waiter};
use serde::Deserialize;
use serde_json::Value;

use super::prompts::described;
use crate::access::{Paired, Sent};
use crate::{Error, Web};

const DEFAULT_TIMEOUT: Duration = Duration::from_hours(1);
/// Scripts may add prompts only up to here, which leaves the rest of the room to sessions.
const MAX_QUEUE: usize = aye_core::MAX_OPEN_PROMPTS / 2;

#[derive(Deserialize)]
pub(super) struct Request {
    #[serde(flatten)]
    prompt: ScriptPrompt,
    /// Seconds.
    timeout: Option<u32>,
    wait: Option<bool>,
}

/// If the caller waits and then hangs up, the prompt is withdrawn.
pub(super) async fn ask(
    State(web): State<Web>,
    Paired(device): Paired,
    Sent(mut request): Sent<Request>,
) -> Result<(StatusCode, Json<Value>), Error> {
    let hub = &web.0.hub;
    request.prompt.from.get_or_insert_with(|| device.name.to_string());
    let (origin, ask) = request.prompt.to_ask(&aye_hub::random_hex(6)).map_err(Error::Invalid)?;
    let timeout =
        request.timeout.map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.into()));
    let (waiter, id) = raise(hub, origin, ask, timeout).await?;
    let status = if request.wait == Some(false) {
        tokio::spawn(await_answer(waiter, timeout));
        StatusCode::ACCEPTED
    } else {
        await_answer(waiter, timeout).await;
        StatusCode::OK
    };
    Ok((status, described(&hub.snapshot(), &id)?))
}

pub(crate) async fn raise(
    hub: &Hub,
    origin: Origin,
    ask: Ask,
    timeout: Duration,
) -> Result<(Waiter, PromptId), Error> {
    const FULL: Error = Error::TooMany("too many prompts are open");
    if hub.snapshot().prompts.len() >= MAX_QUEUE {
        return Err(FULL);
    }
    let limit_ms = timeout.as_millis().try_into().ok();
    let mut waiter = hub.ask(origin, Box::new(Ask { limit_ms, ..ask }));
    let HookReply::Waiting(id) = waiter.reply().await else { return Err(FULL) };
    Ok((waiter, id))
}

pub(crate) async fn await_answer(mut waiter: Waiter, timeout: Duration) -> Option<Answer> {
    let Ok(HookReply::Answer(answer)) = tokio::time::timeout(timeout, waiter.reply()).await else {
        return None;
    };
    waiter.delivered();
    Some(answer)
}
