//! The HTTP API. The page answers through it too.

mod asking;
mod devices;
mod events;
pub(crate) mod history;
mod prompts;

use axum::Router;
use axum::routing::{get, patch, post};

use crate::Web;

pub(crate) fn routes() -> Router<Web> {
    Router::new()
        .route("/api/prompts", get(prompts::list).post(asking::ask))
        .route("/api/prompts/{id}", get(prompts::one))
        .route("/api/prompts/{id}/answer", post(prompts::answer))
        .route("/api/sessions", get(prompts::sessions))
        .route("/api/events", get(events::follow))
        .route("/api/log", get(history::list))
        .route("/api/devices", get(devices::list))
        .route("/api/devices/{id}", patch(devices::rename).delete(devices::revoke))
        .route("/api/sign-in", post(devices::sign_in))
}
