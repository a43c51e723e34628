//! A blocking HTTP client for JSON on loopback.

use std::io::{BufRead, BufReader, Lines};

use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::{Agent, Body, BodyReader};

use crate::{PATIENCE, Sandbox};

#[derive(Clone)]
pub struct Http {
    agent: Agent,
    pub url: String,
    /// Sent with every request.
    pub headers: Vec<(&'static str, String)>,
}

/// A stream of server-sent events.
pub struct Events(Lines<BufReader<BodyReader<'static>>>);

impl Http {
    pub fn new(url: &str) -> Http {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(3 * PATIENCE));
        Http { agent: config.build().into(), url: url.to_owned(), headers: Vec::new() }
    }

    pub fn with_token(url: &str, token: &str) -> Http {
        Http::new(url).with_header("authorization", &format!("Bearer {token}"))
    }

    /// A new API device. This starts the daemon if need be.
    #[track_caller]
    pub fn paired(sandbox: &Sandbox) -> Http {
        let pairing = sandbox.aye_json(&["pair", "api"]);
        Http::with_token(pairing["url"].as_str().unwrap(), pairing["token"].as_str().unwrap())
    }

    /// A new browser, as far as the server can tell.
    #[track_caller]
    pub fn signed_in(sandbox: &Sandbox) -> Http {
        let link = sandbox.aye_json(&["pair", "web"]);
        let (url, code) = link["url"].as_str().unwrap().split_once("/#code=").unwrap();
        let (_, device) = Http::new(url).post("/api/sign-in", serde_json::json!({"code": code}));
        Http::with_token(url, device["token"].as_str().unwrap())
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Http {
        self.headers.push((name, value.to_owned()));
        self
    }

    pub fn try_raw(
        &self,
        method: &str,
        path: &str,
        body: &str,
    ) -> Result<Response<Body>, ureq::Error> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self
            .headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, value));
        if body.is_empty() {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.body(body)?)
        }
    }

    /// The status and the body: parsed if it is JSON, else as a string.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut response = self.try_raw(method, path, &body).unwrap();
        let text = response.body_mut().with_config().limit(u64::MAX).read_to_string().unwrap();
        (response.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    /// The body of a request that must succeed.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let (status, body) = self.send("GET", path, &Value::Null);
        assert_eq!(status, 200, "{body}");
        body
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> (u16, Value) {
        self.send("POST", path, &body)
    }

    /// The data of server-sent events that have no names.
    #[track_caller]
    pub fn data(&self, path: &str) -> impl Iterator<Item = Value> + use<> {
        let lines = self.events(path).0.map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
    }

    #[track_caller]
    pub fn events(&self, path: &str) -> Events {
        let response = self.try_raw("GET", path, "").unwrap();
        assert_eq!(response.status(), 200);
        Events(BufReader::new(response.into_body().into_reader()).lines())
    }
}

impl Iterator for Events {
    /// An event's name and data.
    type Item = (String, Value);

    fn next(&mut self) -> Option<(String, Value)> {
        let mut field = |name: &str| {
            self.0
                .by_ref()
                .map_while(Result::ok)
                .find_map(|line| Some(line.strip_prefix(name)?.to_owned()))
        };
        Some((field("event: ")?, serde_json::from_str(&field("data: ")?).unwrap()))
    }
}
