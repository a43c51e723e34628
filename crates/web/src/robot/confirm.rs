//! `POST /api/claude/confirm`: an ordinary prompt, for hooks written for a fork of StackChan Local.
//! Those block a tool only on the word `cancelled`, so everything but a yes must say it.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use aye_core::{Answer, ScriptPrompt, Verdict, Visible};
use aye_robot_protocol::Ranged;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::{Program, Sent};
use crate::api::asking::{await_answer, raise};
use crate::{Error, Web};

pub(crate) const PATH: &str = "/api/claude/confirm";
const DEFAULT_TIMEOUT_MS: i32 = 60_000;
const HOUR_MS: i32 = 3_600_000;
const MAX_TITLE: usize = 60;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    /// Only ever echoed.
    request_id: Option<Value>,
    #[serde(default)]
    title: String,
    #[serde(default)]
    message: String,
    wait_for_response: Option<bool>,
    timeout_ms: Option<Ranged<1, HOUR_MS>>,
}

pub(super) async fn confirm(
    State(web): State<Web>,
    _: Program,
    Sent(request): Sent<Request>,
) -> Result<Json<Value>, Error> {
    let id = request.request_id.unwrap_or_else(|| aye_hub::random_hex(8).into());
    let cancelled = |ok: bool, reason| {
        Ok(Json(json!({"ok": ok, "requestId": id, "response": "cancelled", "reason": reason})))
    };
    if web.0.hub.snapshot().connected.is_empty() {
        return cancelled(false, "no_device");
    }
    let Request { title, message, .. } = request;
    let question = if message.trim().is_empty() { title.clone() } else { message };
    let prompt = ScriptPrompt { question, ..ScriptPrompt::default() };
    let (origin, mut ask) = prompt.to_ask(&aye_hub::random_hex(6)).map_err(Error::Invalid)?;
    if !title.trim().is_empty() {
        ask.card.tool = Visible::line(&title, MAX_TITLE);
    }
    let timeout =
        Duration::from_millis(request.timeout_ms.map_or(DEFAULT_TIMEOUT_MS, Ranged::get) as u64);
    let (waiter, _) = raise(&web.0.hub, origin, ask, timeout).await?;
    if request.wait_for_response == Some(false) {
        tokio::spawn(await_answer(waiter, timeout));
        return cancelled(true, "not_waiting");
    }
    match await_answer(waiter, timeout).await.as_ref().map(Answer::verdict) {
        Some(Verdict::Allow) => {
            Ok(Json(json!({"ok": true, "requestId": id, "response": "confirmed"})))
        }
        Some(_) => cancelled(true, "user"),
        None => cancelled(false, "timeout"),
    }
}

/// Puts every refusal on this route, whoever made it, in the same words.
pub(crate) fn failing_closed(response: Response) -> Response {
    let reason = match response.status() {
        StatusCode::OK => return response,
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "unauthorized",
        StatusCode::TOO_MANY_REQUESTS => "busy",
        _ => "bad_request",
    };
    let body = json!({"ok": false, "response": "cancelled", "reason": reason});
    (response.status(), Json(body)).into_response()
}
