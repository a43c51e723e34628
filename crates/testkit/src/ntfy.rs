//! A real ntfy server on loopback, and a phone's view of it.

use std::net::TcpListener;

use serde_json::Value;

use crate::{Http, Process, Sandbox, tool, wait_for, wait_until};

pub struct NtfyServer {
    pub process: Process,
    pub http: Http,
}

impl NtfyServer {
    /// The thread's network must be isolated, so that the port stays free for a restart.
    pub fn start(sandbox: &Sandbox, arguments: &[&str]) -> NtfyServer {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        NtfyServer::start_at(sandbox, &format!("http://{address}"), arguments)
    }

    pub fn start_at(sandbox: &Sandbox, url: &str, arguments: &[&str]) -> NtfyServer {
        let address = url.trim_start_matches("http://");
        let mut command = sandbox.command(tool("ntfy/bin/ntfy"));
        // Polling for messages must not use up the allowance that aye and the buttons share.
        command.args([
            "serve",
            "--listen-http",
            address,
            "--visitor-request-limit-burst",
            "100000",
        ]);
        let cache = sandbox.root().join(address.replace(':', "-"));
        let process = Process::start(command.arg("--cache-file").arg(cache).args(arguments));
        let http = Http::new(url);
        wait_until("ntfy", || http.try_raw("GET", "/v1/health", "").is_ok());
        NtfyServer { process, http }
    }

    /// Every event that the topic has had, oldest first. `query` may add "&scheduled=1".
    pub fn events(&self, topic: &Value, query: &str) -> Vec<Value> {
        let path = format!("/{}/json?poll=1{query}", topic.as_str().unwrap());
        let text =
            self.http.try_raw("GET", &path, "").unwrap().body_mut().read_to_string().unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn wait_for(&self, topic: &Value, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for("a message on ntfy", || self.events(topic, "").into_iter().rfind(&wanted))
    }
}

/// Does what the app does when this button of a message is pressed.
#[track_caller]
pub fn press_ntfy_button(message: &Value, label: &str) {
    let actions = message["actions"].as_array().expect("the message has no buttons");
    let action = actions.iter().find(|action| action["label"] == label).expect("no such button");
    let mut phone = Http::new(action["url"].as_str().unwrap());
    phone.headers.extend(
        action["headers"]["Authorization"].as_str().map(|it| ("authorization", it.to_owned())),
    );
    let response =
        phone.try_raw(action["method"].as_str().unwrap(), "", action["body"].as_str().unwrap());
    assert_eq!(response.unwrap().status(), 200);
}
