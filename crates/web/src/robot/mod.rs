//! StackChan Local's HTTP routes, which the console uses too. None of them can answer a prompt, and
//! a robot that shows one takes no command.

mod camera;
pub(crate) mod confirm;
mod display;
mod status;

use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Error, Web, access};

pub(crate) fn routes() -> Router<Web> {
    Router::new()
        .route(confirm::PATH, post(confirm::confirm))
        .route("/api/rgb", post(display::lights))
        .route("/api/expression", post(display::expression))
        .route("/api/hardware/move-head", post(display::move_head))
        .route("/api/completion-tts", get(display::announcer).post(display::set_announcer))
        .route("/api/completion-tts-test", post(display::test_announcer))
        .route("/api/hardware/camera-stream", post(camera::stream))
        .route("/api/hardware/capture-image", post(camera::capture))
        .route("/api/raw-preview", post(camera::preview))
        .route("/api/tracking", post(camera::tracking))
        .route("/frame.jpg", get(camera::frame::<false>))
        .route("/processed-frame.jpg", get(camera::frame::<true>))
        .route("/face-frame.jpg", get(camera::frame::<true>))
        .route("/stream.mjpg", get(camera::movie::<false>))
        .route("/processed-stream.mjpg", get(camera::movie::<true>))
        .route("/face-stream.mjpg", get(camera::movie::<true>))
        .route("/status", get(status::overview))
        .route("/events", get(status::overviews))
        .route("/debug/snapshot", get(status::everything))
        .route("/debug/logs", get(status::log))
        .route("/debug/log-events", get(status::log_entries))
}

/// `?deviceId=`, which picks one of several robots.
#[derive(Clone, Deserialize)]
pub(crate) struct Which {
    #[serde(rename = "deviceId")]
    robot: Option<String>,
}

impl Which {
    pub fn get(&self) -> Option<&str> {
        self.robot.as_deref()
    }
}

impl FromRequestParts<Web> for Which {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &Web) -> Result<Which, Error> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(which)| which).map_err(|error| Error::Invalid(error.body_text()))
    }
}

/// StackChan Local answers a bad value with 200, and its scripts look only at `ok`.
struct NotOk(String);

type Reply = Result<Json<Value>, NotOk>;

impl<E: ToString> From<E> for NotOk {
    fn from(error: E) -> NotOk {
        NotOk(error.to_string())
    }
}

impl IntoResponse for NotOk {
    fn into_response(self) -> Response {
        Json(json!({"ok": false, "error": self.0})).into_response()
    }
}

/// A JSON object, which may be left out.
struct Fields(Value);

impl Fields {
    fn read<T: DeserializeOwned>(&self) -> Result<T, NotOk> {
        Ok(T::deserialize(&self.0)?)
    }
}

impl FromRequest<Web> for Fields {
    type Rejection = Response;

    async fn from_request(request: Request, _: &Web) -> Result<Fields, Response> {
        let body = access::body(request).await.map_err(IntoResponse::into_response)?;
        match serde_json::from_slice(if body.is_empty() { b"{}" } else { &body }) {
            Ok(fields @ Value::Object(_)) => Ok(Fields(fields)),
            _ => {
                Err((StatusCode::BAD_REQUEST, Json(json!({"error": "bad_request"})))
                    .into_response())
            }
        }
    }
}
