//! Signing in, and managing devices.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::{Extension, Json};
use aye_core::DeviceId;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::{Owner, Paired, Sent, refuse_agents};
use crate::server::Peer;
use crate::{Error, Web};

const NO_SUCH_DEVICE: Error = Error::NotFound("there is no such device");

#[derive(Deserialize)]
pub(super) struct SignIn {
    code: String,
}

#[derive(Deserialize)]
pub(super) struct Rename {
    name: String,
}

/// A browser that is signed in already stays the device that it is.
pub(super) async fn sign_in(
    State(web): State<Web>,
    Extension(peer): Extension<Arc<Peer>>,
    already: Result<Paired, Error>,
    headers: HeaderMap,
    Sent(SignIn { code }): Sent<SignIn>,
) -> Result<Json<Value>, Error> {
    refuse_agents(&web, &peer).await?;
    let pending = web.0.invitations.redeem(&code, aye_hub::now());
    if let Ok(Paired(device)) = already {
        return Ok(Json(json!({"id": device.id})));
    }
    let mut pending =
        pending.ok_or(Error::NotSignedIn("this link has been used, or has expired"))?;
    let browser = headers.get(header::USER_AGENT).and_then(|agent| agent.to_str().ok());
    pending.device.name = pending.device.name.or_else(|| browser_name(browser?));
    let (id, token) = web.pair(pending.device, pending.on_lan).await?;
    Ok(Json(json!({"id": id, "token": token})))
}

pub(super) async fn list(State(web): State<Web>, _: Paired) -> Json<Vec<Value>> {
    let snapshot = web.0.hub.snapshot();
    let devices = snapshot.devices.iter();
    Json(
        devices
            .map(|device| json!(device.listing(snapshot.connected.contains(&device.id))))
            .collect(),
    )
}

pub(super) async fn rename(
    State(web): State<Web>,
    _: Owner,
    Path(id): Path<DeviceId>,
    Sent(Rename { name }): Sent<Rename>,
) -> Result<StatusCode, Error> {
    web.0.hub.rename(&id, &name).map(|_| StatusCode::NO_CONTENT).ok_or(NO_SUCH_DEVICE)
}

pub(super) async fn revoke(
    State(web): State<Web>,
    _: Owner,
    Path(id): Path<DeviceId>,
) -> Result<StatusCode, Error> {
    web.0.hub.revoke(&id).await?.map(|_| StatusCode::NO_CONTENT).ok_or(NO_SUCH_DEVICE)
}

/// Browsers claim to be each other, so the more particular marks come first.
fn browser_name(user_agent: &str) -> Option<String> {
    const BROWSERS: [(&str, &str); 6] = [
        ("Edg", "Edge"),
        ("Firefox", "Firefox"),
        ("FxiOS", "Firefox"),
        ("CriOS", "Chrome"),
        ("Chrome", "Chrome"),
        ("Safari", "Safari"),
    ];
    const SYSTEMS: [&str; 6] = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];
    let (_, browser) = BROWSERS.into_iter().find(|(mark, _)| user_agent.contains(mark))?;
    let system = SYSTEMS.into_iter().find(|system| user_agent.contains(system))?;
    Some(format!("{system} {browser}"))
}
