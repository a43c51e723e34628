//! A Messages API on loopback that plays a script in place of a model.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::server::{JSON, Response, serve};

/// What the API does with one request.
#[derive(Clone, Debug)]
pub enum Turn {
    /// An assistant message with these content blocks.
    Message(Vec<Value>),
    /// A failure with this status. Each of the CLI's retries takes a turn.
    Error(u16),
}

pub fn say(text: &str) -> Turn {
    Turn::Message(vec![json!({"type": "text", "text": text})])
}

pub fn call(tool: &str, input: Value) -> Turn {
    Turn::Message(vec![json!({"type": "tool_use", "name": tool, "input": input})])
}

pub fn run(command: &str) -> Turn {
    call("Bash", json!({"command": command}))
}

/// Several turns as one message: words before a call, or parallel calls.
pub fn together(turns: impl IntoIterator<Item = Turn>) -> Turn {
    let blocks = |turn| if let Turn::Message(blocks) = turn { blocks } else { Vec::new() };
    Turn::Message(turns.into_iter().flat_map(blocks).collect())
}

#[derive(Clone)]
pub struct Api {
    url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// A conversation follows the last script whose key is in its first message.
    scripts: Vec<(String, VecDeque<Turn>)>,
    /// The reply to a request that offers no tools and holds the key.
    side_reply: Option<(String, String)>,
    requests: Vec<String>,
}

impl Api {
    pub fn start(script: impl IntoIterator<Item = Turn>) -> Api {
        let server = Api { url: String::new(), state: Arc::default() };
        server.extend("", script);
        let state = server.state.clone();
        let url = serve(move |path, body| match path {
            "/v1/messages" => server.respond(body),
            "/v1/messages/count_tokens" => (200, JSON, json!({"input_tokens": 100}).to_string()),
            _ => failure(404),
        });
        Api { url, state }
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Adds turns for the conversation whose first message holds `key`, such as a subagent's. The
    /// main script's key is "".
    pub fn extend(&self, key: &str, turns: impl IntoIterator<Item = Turn>) {
        let scripts = &mut self.state.lock().unwrap().scripts;
        match scripts.iter_mut().find(|(own, _)| own == key) {
            Some((_, script)) => script.extend(turns),
            None => scripts.push((key.to_owned(), turns.into_iter().collect())),
        }
    }

    pub fn reply_without_tools(&self, key: &str, reply: &str) {
        self.state.lock().unwrap().side_reply = Some((key.to_owned(), reply.to_owned()));
    }

    /// The body of every request so far.
    pub fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.clone()
    }

    /// Whether the model was sent `text`, which must need no JSON escaping.
    pub fn model_saw(&self, text: &str) -> bool {
        self.requests().iter().any(|request| request.contains(text))
    }

    fn respond(&self, body: String) -> Response {
        let request: Value = serde_json::from_str(&body).unwrap_or_default();
        let mut state = self.state.lock().unwrap();
        let side_reply = state.side_reply.clone();
        let side_reply =
            side_reply.filter(|(key, _)| body.contains(key) && request["tools"].get(0).is_none());
        state.requests.push(body);
        let id = format!("{:06}", state.requests.len());
        let opening = request["messages"][0].to_string();
        let script = state.scripts.iter_mut().rfind(|(key, _)| opening.contains(key));
        // Requests without tools are the CLI's side jobs, such as naming the session.
        let script = script.filter(|_| request["tools"].get(0).is_some());
        match script.and_then(|(_, turns)| turns.pop_front()).unwrap_or_else(|| {
            say(side_reply.as_ref().map_or("(end of script)", |(_, reply)| reply))
        }) {
            Turn::Error(status) => failure(status),
            Turn::Message(blocks) if request["stream"] == true => {
                (200, "text/event-stream", event_stream(&message(&id, &request["model"], blocks)))
            }
            Turn::Message(blocks) => {
                (200, JSON, message(&id, &request["model"], blocks).to_string())
            }
        }
    }
}

fn failure(status: u16) -> Response {
    let kind = match status {
        401 => "authentication_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    (
        status,
        JSON,
        json!({"type": "error", "error": {"type": kind, "message": "scripted error"}}).to_string(),
    )
}

fn message(id: &str, model: &Value, mut blocks: Vec<Value>) -> Value {
    let mut stop_reason = "end_turn";
    for (index, block) in blocks.iter_mut().enumerate().filter(|(_, it)| it["type"] == "tool_use") {
        block["id"] = format!("toolu_{id}{index:02}").into();
        stop_reason = "tool_use";
    }
    json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": blocks,
        "stop_reason": stop_reason, "stop_sequence": null, "usage": {"input_tokens": 100, "output_tokens": 20},
    })
}

fn event_stream(message: &Value) -> String {
    let mut opening = message.clone();
    (opening["content"], opening["stop_reason"]) = (json!([]), Value::Null);
    let mut events = vec![json!({"type": "message_start", "message": opening})];
    for (index, block) in message["content"].as_array().into_iter().flatten().enumerate() {
        let mut empty = block.clone();
        let delta = if block["type"] == "tool_use" {
            empty["input"] = json!({});
            json!({"type": "input_json_delta", "partial_json": block["input"].to_string()})
        } else {
            empty["text"] = "".into();
            json!({"type": "text_delta", "text": block["text"]})
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": empty}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let ending = json!({"stop_reason": message["stop_reason"], "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": ending, "usage": message["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect()
}
