//! Alerts, timelines, messages to sessions, and who may send them.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use aye_core::{Alert, AlertId, Device, DeviceId, DeviceKind, SessionId};
use aye_hub::MessageError;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::{Paired, Person, Sent};
use crate::{Error, Web};

const NO_SUCH_SESSION: Error = Error::NotFound("there is no such session");

#[derive(Deserialize)]
pub(super) struct Message {
    text: String,
}

impl Web {
    /// Behind a proxy, a browser that seems to be on this machine may be anywhere.
    pub(crate) fn is_at_desk(&self, device: &Device) -> bool {
        device.kind == DeviceKind::Web && self.0.config.public_url.is_none()
    }
}

pub(super) fn alert(alert: &Alert) -> Value {
    let mut described = json!(alert);
    described["raised"] = json!(alert.raised.timestamp());
    described["need"] = alert.kind.need().into();
    described
}

pub(super) async fn alerts(State(web): State<Web>, _: Paired) -> Json<Vec<Value>> {
    Json(web.0.hub.snapshot().alerts.iter().map(|it| alert(it)).collect())
}

pub(super) async fn dismiss(
    State(web): State<Web>,
    _: Person,
    Path(id): Path<AlertId>,
) -> StatusCode {
    web.0.hub.dismiss_alert(id);
    StatusCode::NO_CONTENT
}

pub(super) async fn timeline(
    State(web): State<Web>,
    _: Paired,
    Path(id): Path<SessionId>,
) -> Result<Json<Vec<Value>>, Error> {
    web.0.hub.snapshot().session(&id).ok_or(NO_SUCH_SESSION)?;
    let moments = web.0.hub.timeline(&id).into_iter();
    Ok(Json(
        moments
            .map(|it| json!({"time": it.time.timestamp(), "kind": it.kind, "text": it.text}))
            .collect(),
    ))
}

pub(super) async fn message(
    State(web): State<Web>,
    Person(device): Person,
    Path(id): Path<SessionId>,
    Sent(Message { text }): Sent<Message>,
) -> Result<StatusCode, Error> {
    let hub = &web.0.hub;
    let sent = if web.is_at_desk(&device) {
        hub.send_message_from_desk(&device, &id, &text)
    } else {
        hub.send_message(&device, &id, &text)
    };
    sent.map(|()| StatusCode::ACCEPTED).map_err(|error| match error {
        MessageError::NotGranted(_) => Error::Forbidden(
            "this device may not send messages; allow it on the computer, with `aye supervise --grant DEVICE`",
        ),
        MessageError::NoSession => NO_SUCH_SESSION,
        MessageError::Backlog => Error::TooMany("too many messages are waiting for that session"),
        MessageError::Headless | MessageError::Length => Error::Invalid(error.to_string()),
    })
}

pub(super) async fn release(
    State(web): State<Web>,
    _: Person,
    Path(id): Path<SessionId>,
) -> Result<StatusCode, Error> {
    web.0
        .hub
        .snapshot()
        .supervision(&id)
        .ok_or(Error::NotFound("that session is not supervised"))?;
    web.0.hub.stop_supervising(&id);
    Ok(StatusCode::NO_CONTENT)
}

/// PUT grants, and DELETE takes the grant back. A remote device must not grant itself anything.
pub(super) async fn grant(
    State(web): State<Web>,
    method: axum::http::Method,
    Person(device): Person,
    Path(id): Path<DeviceId>,
) -> Result<StatusCode, Error> {
    if !web.is_at_desk(&device) {
        return Err(Error::Forbidden("only a browser on the computer itself can change this"));
    }
    web.0.hub.snapshot().device(&id).ok_or(Error::NotFound("there is no such device"))?;
    web.0.hub.grant_messages(&id, method == axum::http::Method::PUT);
    Ok(StatusCode::NO_CONTENT)
}
