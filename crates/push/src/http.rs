//! Requests to a service. Addresses hold secrets (a topic, a bot's token), so no failure names one.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect};
use serde_json::Value;

pub const PATIENCE: Duration = Duration::from_secs(10);
const MAX_REPLY: usize = 1024 * 1024;
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const LONGEST_ASKED_WAIT: Duration = Duration::from_hours(1);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}")]
pub struct Failure {
    pub reason: String,
    pub retry: Retry,
    pub status: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    /// The service will never take this very request.
    Never,
    Later,
    After(Duration),
}

impl Failure {
    pub fn passing(reason: impl Into<String>) -> Failure {
        Failure { reason: reason.into(), retry: Retry::Later, status: None }
    }

    pub fn final_if_not_found(self) -> Failure {
        if self.status == Some(404) { Failure { retry: Retry::Never, ..self } } else { self }
    }

    /// How long to wait after this many failures in a row.
    pub fn pause(&self, failures: u32) -> Duration {
        let doubling =
            Duration::from_secs(1 << failures.saturating_sub(1).min(6)).min(LONGEST_BACKOFF);
        match self.retry {
            Retry::Never => Duration::ZERO,
            Retry::Later => doubling,
            Retry::After(asked) => asked.min(LONGEST_ASKED_WAIT),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Failure {
        let error = error.without_url();
        let cause =
            std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last();
        Failure::passing(format!("cannot reach the server: {}", cause.unwrap_or(&error)))
    }
}

/// The client is made on first use, so that a daemon with no channel loads no certificates.
pub fn request(method: Method, url: &str) -> Result<RequestBuilder, Failure> {
    static CLIENT: OnceLock<Result<Client, Failure>> = OnceLock::new();
    // A redirect would carry the message somewhere that the user did not name.
    let build = || {
        Ok(Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(PATIENCE)
            .build()?)
    };
    Ok(CLIENT.get_or_init(build).clone()?.request(method, url))
}

pub fn with_json(request: RequestBuilder, body: &Value) -> RequestBuilder {
    request.header("content-type", "application/json").body(body.to_string())
}

/// The reply's JSON, or `Null` if it is none.
pub async fn exchange(request: RequestBuilder, patience: Duration) -> Result<Value, Failure> {
    body(accepted(request.timeout(patience).send().await?).await?).await
}

/// The response, if its status says success.
pub async fn accepted(response: Response) -> Result<Response, Failure> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let asked = response
        .headers()
        .get("retry-after")
        .and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let reply = tokio::time::timeout(PATIENCE, body(response))
        .await
        .unwrap_or(Ok(Value::Null))
        .unwrap_or_default();
    let retry = match asked.or(reply["parameters"]["retry_after"].as_u64()) {
        Some(seconds) => Retry::After(Duration::from_secs(seconds.max(1))),
        None if matches!(status, StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE) => {
            Retry::Never
        }
        None => Retry::Later,
    };
    let explanation = reply["error"].as_str().or(reply["description"].as_str()).unwrap_or_default();
    let explanation = explanation.trim_start_matches(&status.to_string());
    let reason = format!("the server answered {status} {}", aye_core::mask_secrets(explanation));
    Err(Failure { reason: aye_core::cut_line(&reason, 200), retry, status: Some(status.as_u16()) })
}

async fn body(mut response: Response) -> Result<Value, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend(chunk);
        if bytes.len() > MAX_REPLY {
            return Err(Failure::passing("the server's reply is too large"));
        }
    }
    Ok(serde_json::from_slice(&bytes).unwrap_or_default())
}

/// A server's address as people type it: `https://` may be missing, and a `/` may end it.
pub fn server_url(typed: &str) -> String {
    let typed = typed.trim().trim_end_matches('/');
    if typed.contains("://") { typed.to_owned() } else { format!("https://{typed}") }
}
