//! The HTTP API. The page answers through it too.

pub(crate) mod asking;
mod devices;
mod events;
pub(crate) mod history;
mod prompts;
mod supervision;
pub(crate) mod usage;

use axum::Router;
use axum::routing::{delete, get, patch, post, put};

use crate::Web;

pub(crate) fn routes() -> Router<Web> {
    Router::new()
        .route("/api/prompts", get(prompts::list).post(asking::ask))
        .route("/api/prompts/{id}", get(prompts::one))
        .route("/api/prompts/{id}/answer", post(prompts::answer))
        .route("/api/sessions", get(prompts::sessions))
        .route("/api/sessions/{id}/timeline", get(supervision::timeline))
        .route("/api/sessions/{id}/messages", post(supervision::message))
        .route("/api/sessions/{id}/supervision", delete(supervision::release))
        .route("/api/alerts", get(supervision::alerts))
        .route("/api/alerts/{id}", delete(supervision::dismiss))
        .route("/api/devices/{id}/messages", put(supervision::grant).delete(supervision::grant))
        .route("/api/events", get(events::follow))
        .route("/api/log", get(history::list))
        .route("/api/usage", get(usage::report))
        .route("/api/devices", get(devices::list))
        .route("/api/devices/{id}", patch(devices::rename).delete(devices::revoke))
        .route("/api/sign-in", post(devices::sign_in))
}
