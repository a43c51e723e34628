//! HTTP requests, from the first byte sent to the last one read.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use aye_testkit::{Http, bash, wait_for};
use serde_json::{Value, json};

use super::world::{World, text};
use super::{Case, case, timed};

/// These need nothing but what [`World::fill`] puts in.
const PLAIN: [&str; 28] = [
    "GET /",
    "GET /app.js",
    "GET /page/history",
    "GET /page/history?q=terraform",
    "GET /page/usage?days=30&measure=cost",
    "POST /page/invitation",
    "GET /api/prompts",
    "GET /api/prompts/{prompt}",
    "GET /api/sessions",
    "GET /api/sessions/{session}/timeline",
    "GET /api/alerts",
    "GET /api/log",
    "GET /api/log?limit=1000",
    "GET /api/log?q=terraform",
    "GET /api/log?verdict=deny",
    "GET /api/log?session=none",
    "GET /api/usage",
    "GET /api/usage?since=2030-01-01",
    "GET /api/devices",
    "GET /status",
    "GET /debug/snapshot",
    "GET /debug/logs",
    "GET /api/completion-tts",
    "POST /api/completion-tts",
    "PATCH /api/devices/{device}",
    "PUT /api/devices/{device}/messages",
    "DELETE /api/devices/{device}/messages",
    "DELETE /api/devices/{device}",
];

pub fn cases() -> Vec<Case> {
    let plain = |line: &'static str| {
        case(line, move |world| {
            let devices = world.api.get("/api/devices");
            let body = match line {
                "PATCH /api/devices/{device}" => json!({"name": "desk"}),
                "POST /api/completion-tts" => json!({"volume": 50}),
                _ => Value::Null,
            };
            let took = request(&world.browser, &world.fill(line), &body);
            world.revoke_all_but(&devices);
            took
        })
    };
    let mut cases: Vec<Case> = PLAIN.map(plain).into();
    cases.extend([
        case("GET /api/events, to its last session", |world| first_events(world, "/api/events", "event: session", world.sessions.len())),
        case("GET /page/events, to its first change", |world| first_events(world, "/page/events", "data: ", 1)),
        case("POST /api/prompts, 5 kB", |world| {
            let question = json!({"question": "Deploy?", "detail": "a line\n".repeat(700 * world.scale), "wait": false});
            let took = request(&world.api, "POST /api/prompts", &question);
            answer_newest(world, &world.api, "Deploy?");
            took
        }),
        case("POST /api/prompts/{prompt}/answer", |world| answer_a_hook(world, &world.api)),
        case("POST /api/prompts/{prompt}/answer, on a new connection", |world| {
            answer_a_hook(world, &Http::new(&world.api.url).with_header("authorization", &world.api.headers[0].1))
        }),
        case("POST /api/sign-in", |world| {
            let devices = world.api.get("/api/devices");
            let link = world.sandbox.aye_json(&["pair", "web"]);
            let code = json!({"code": text(&link["url"]).rsplit('=').next()});
            let took = request(&Http::new(&world.api.url), "POST /api/sign-in", &code);
            world.revoke_all_but(&devices);
            took
        }),
        case("POST /api/sessions/{session}/messages", |world| {
            let session = &world.sessions[0];
            let mut hook = session.park("Stop");
            session.send("Stop", &json!({"last_assistant_message": "Which one?"}));
            let took = request(&world.browser, &world.fill("POST /api/sessions/{session}/messages"), &json!({"text": "the first"}));
            hook.wait();
            session.send("UserPromptSubmit", &json!({"prompt": hook.stderr()}));
            took
        }),
        case("DELETE /api/alerts/{alert}", |world| {
            let session = &world.sessions[0];
            session.send("Stop", &json!({"last_assistant_message": "Which one?"}));
            let alert = wait_for("an alert", || Some(world.api.get("/api/alerts")[0]["id"].as_str()?.to_owned()));
            let took = request(&world.browser, &format!("DELETE /api/alerts/{alert}"), &Value::Null);
            session.send("UserPromptSubmit", &json!({"prompt": "the first"}));
            took
        }),
        case("DELETE /api/sessions/{session}/supervision", |world| {
            let took = request(&world.browser, &world.fill("DELETE /api/sessions/{session}/supervision"), &Value::Null);
            world.sandbox.aye(&["supervise", &world.sessions[0].id, "--goal", "ship it"]);
            took
        }),
    ]);
    cases
}

fn request(http: &Http, line: &str, body: &Value) -> Duration {
    let (method, path) = line.split_once(' ').unwrap();
    let body = if body.is_null() { String::new() } else { body.to_string() };
    timed(|| {
        let mut response = http.try_raw(method, path, &body).unwrap();
        let content = response.body_mut().with_config().limit(u64::MAX).read_to_string().unwrap();
        assert!(response.status().is_success(), "{line}: {content}");
    })
}

fn first_events(world: &World, path: &str, start: &str, count: usize) -> Duration {
    timed(|| {
        let stream = world.browser.try_raw("GET", path, "").unwrap().into_body().into_reader();
        let lines = BufReader::new(stream).lines().map(Result::unwrap);
        assert_eq!(lines.filter(|line| line.starts_with(start)).take(count).count(), count);
    })
}

fn answer_a_hook(world: &World, http: &Http) -> Duration {
    let mut hook = world.sessions[1].ask(&bash("make timed"));
    let took = answer_newest(world, http, "make timed");
    assert_eq!(hook.decision()["behavior"], "allow");
    took
}

fn answer_newest(world: &World, http: &Http, summary: &str) -> Duration {
    let id = wait_for("the prompt", || {
        let newest = world.api.get("/api/prompts").as_array_mut()?.pop()?;
        (newest["summary"] == summary).then(|| text(&newest["id"]).to_owned())
    });
    request(http, &format!("POST /api/prompts/{id}/answer"), &json!({"decision": "allow"}))
}
