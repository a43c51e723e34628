//! ntfy against a real server, and Telegram against a stand-in. A prompt's id, as far as these
//! devices know one, is its buttons' tokens: "deny allow".

use std::rc::Rc;

use aye_testkit::telegram::{self, OWNER, Telegram};
use aye_testkit::{Http, NtfyServer, Sandbox, isolate_network, wait_for, wait_until};
use serde_json::Value;

use super::{Family, Link, Shown, suite};

suite!(ntfy, Ntfy, #[ignore = "needs ntfy"]);
suite!(telegram_stand_in, Bot);

const AT_ONCE: &str = "[push]\ndelay = 0\n";

fn token(id: Option<&str>, allow: bool) -> &str {
    id.and_then(|id| id.split(' ').nth(usize::from(allow))).unwrap_or_default()
}

#[derive(Clone)]
pub struct Ntfy {
    server: Rc<NtfyServer>,
    pairing: Value,
    seen: Vec<(String, Value)>,
}

impl Family for Ntfy {
    type Link = Ntfy;

    fn prepare(sandbox: &mut Sandbox) {
        isolate_network();
        sandbox.write_config(AT_ONCE);
    }

    fn pair(sandbox: &Sandbox) -> Ntfy {
        let server = Rc::new(NtfyServer::start(sandbox, &[]));
        Ntfy {
            pairing: sandbox.aye_json(&["pair", "ntfy", "--server", &server.http.url]),
            server,
            seen: Vec::new(),
        }
    }

    fn connect(&self, _: &Sandbox) -> Ntfy {
        self.clone()
    }
}

impl Link for Ntfy {
    fn device(&self) -> String {
        self.pairing["id"].as_str().unwrap().to_owned()
    }

    fn shown(&mut self) -> Shown {
        let is_new = |it: &Value| {
            it["actions"].is_array()
                && self.seen.iter().all(|(_, seen)| seen["sequence_id"] != it["sequence_id"])
        };
        let message = self.server.wait_for(&self.pairing["topic"], is_new);
        let tokens: Vec<&str> = message["actions"]
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .map(|it| it["body"].as_str().unwrap())
            .collect();
        let shown =
            Shown { id: tokens.join(" "), text: message["message"].as_str().unwrap().to_owned() };
        self.seen.push((shown.id.clone(), message));
        shown
    }

    fn answer(&mut self, id: Option<&str>, allow: bool) {
        let url = self.seen[0].1["actions"][0]["url"].as_str().unwrap();
        Http::new(url).try_raw("POST", "", token(id, allow)).unwrap();
    }

    fn cleared(&mut self, id: &str) {
        let (_, message) = self.seen.iter().find(|(own, _)| own == id).unwrap();
        self.server.wait_for(&self.pairing["topic"], |it| {
            it["event"] == "message_clear" && it["sequence_id"] == message["sequence_id"]
        });
    }

    fn cut_off(&mut self) {
        self.cleared(&self.seen[0].0.clone());
    }
}

#[derive(Clone)]
pub struct Bot {
    server: Telegram,
    device: String,
    seen: Vec<(String, i64)>,
}

impl Family for Bot {
    type Link = Bot;

    fn prepare(sandbox: &mut Sandbox) {
        sandbox.write_config(AT_ONCE);
    }

    fn pair(sandbox: &Sandbox) -> Bot {
        let server = Telegram::start();
        Bot { device: server.pair(sandbox), server, seen: Vec::new() }
    }

    fn connect(&self, _: &Sandbox) -> Bot {
        self.clone()
    }
}

impl Link for Bot {
    fn device(&self) -> String {
        self.device.clone()
    }

    fn shown(&mut self) -> Shown {
        let is_new = |id: i64, it: &Value| {
            it["reply_markup"].is_object() && self.seen.iter().all(|(_, seen)| *seen != id)
        };
        let (number, message) = wait_for("a prompt", || {
            self.server.chat().messages.clone().into_iter().find(|(id, it)| is_new(*id, it))
        });
        let buttons = telegram::buttons(&message);
        let tokens = ["Deny", "Allow"]
            .iter()
            .filter_map(|label| Some(buttons.iter().find(|(own, _)| own == label)?.1.as_str()));
        let id = tokens.collect::<Vec<_>>().join(" ");
        self.seen.push((id.clone(), number));
        Shown { id, text: message["text"].as_str().unwrap().to_owned() }
    }

    fn answer(&mut self, id: Option<&str>, allow: bool) {
        self.server.tap(OWNER, token(id, allow));
    }

    fn cleared(&mut self, id: &str) {
        let (_, number) = self.seen.iter().find(|(own, _)| own == id).unwrap();
        wait_until("the buttons to go", || {
            self.server.chat().messages[number]["reply_markup"].is_null()
        });
        assert_eq!(self.server.chat().faults, [""; 0]);
    }

    fn cut_off(&mut self) {
        self.cleared(&self.seen[0].0.clone());
    }
}
