//! Every refusal is a status and `{"error": "…"}`.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use aye_core::Refusal;
use serde_json::json;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotSignedIn(&'static str),
    #[error("{0}")]
    Forbidden(&'static str),
    #[error("{0}")]
    NotFound(&'static str),
    #[error("a body is limited to {0} bytes")]
    TooLarge(usize),
    #[error("{0}")]
    TooMany(&'static str),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Store(#[from] aye_store::Error),
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match &self {
            Error::Invalid(_) | Error::Refused(Refusal::NotOffered(_)) => StatusCode::BAD_REQUEST,
            Error::NotSignedIn(_) | Error::Refused(Refusal::NotPaired) => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) | Error::Refused(Refusal::UnknownPrompt) => StatusCode::NOT_FOUND,
            Error::Refused(Refusal::TooLate(_) | Refusal::TerminalOnly) => StatusCode::CONFLICT,
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::TooMany(_) => StatusCode::TOO_MANY_REQUESTS,
            Error::Refused(_) | Error::Unavailable(_) | Error::Store(_) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        };
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, Json(json!({"error": self.to_string()}))).into_response()
    }
}

/// axum's own refusals, of a query, a path or a method, are plain text or empty.
pub(crate) async fn as_json(response: Response) -> Response {
    let kind = response.headers().get(header::CONTENT_TYPE);
    if !response.status().is_client_error() || kind.is_some_and(|kind| kind == "application/json") {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let said = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let error = match String::from_utf8_lossy(&said) {
        said if said.is_empty() => parts.status.to_string(),
        said => said.into_owned(),
    };
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    (parts, Json(json!({"error": error}))).into_response()
}
