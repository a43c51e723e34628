use aye_testkit::{Events, Http, Sandbox};
use serde_json::{Value, json};

use super::tcp::strings_in;
use super::{Family, Link, Shown, suite};

suite!(event_stream, Api);

pub struct Api(Value);

pub struct ApiLink {
    http: Http,
    events: Events,
    device: String,
}

impl Family for Api {
    type Link = ApiLink;

    fn pair(sandbox: &Sandbox) -> Api {
        Api(sandbox.aye_json(&["pair", "api"]))
    }

    fn connect(&self, sandbox: &Sandbox) -> ApiLink {
        let address = sandbox.status().unwrap()["transports"]["page"]["addresses"][0].take();
        let http = Http::with_token(
            &format!("http://{}", address.as_str().unwrap()),
            self.0["token"].as_str().unwrap(),
        );
        ApiLink {
            events: http.events("/api/events"),
            http,
            device: self.0["id"].as_str().unwrap().to_owned(),
        }
    }
}

impl Link for ApiLink {
    fn device(&self) -> String {
        self.device.clone()
    }

    fn shown(&mut self) -> Shown {
        let (_, prompt) =
            self.events.find(|(name, data)| name == "prompt" && data["state"] == "open").unwrap();
        Shown { id: prompt["id"].as_str().unwrap().to_owned(), text: strings_in(&prompt) }
    }

    fn answer(&mut self, id: Option<&str>, allow: bool) {
        let path =
            id.map_or("/api/prompts/answer".to_owned(), |id| format!("/api/prompts/{id}/answer"));
        self.http.post(&path, json!({"decision": if allow { "allow" } else { "deny" }}));
    }

    fn cleared(&mut self, id: &str) {
        assert!(self.events.any(|(name, data)| name == "ended" && data["id"] == id));
    }

    fn cut_off(&mut self) {
        self.events.by_ref().count();
        assert_eq!(self.http.send("GET", "/api/prompts", &Value::Null).0, 401);
    }
}
