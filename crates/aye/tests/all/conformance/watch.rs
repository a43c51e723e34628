//! The link that `aye watch` uses. Its screen and keys are tested in `crate::watch`.

use aye_core::{Answer, PromptId};
use aye_daemon::{Client, Request, Subscription};
use aye_os::Home;
use aye_testkit::Sandbox;

use super::tcp::strings_in;
use super::{Family, Link, Shown, suite};

suite!(control_socket, Watch);

pub struct Watch;

pub struct WatchLink {
    client: Client,
    subscription: Subscription,
    seen: Vec<PromptId>,
}

impl Family for Watch {
    type Link = WatchLink;

    fn pair(_: &Sandbox) -> Watch {
        Watch
    }

    fn connect(&self, sandbox: &Sandbox) -> WatchLink {
        let client = Client::new(&Home::at(&sandbox.data()));
        WatchLink { subscription: client.subscribe().unwrap(), client, seen: Vec::new() }
    }
}

impl Link for WatchLink {
    fn device(&self) -> String {
        self.subscription.device.to_string()
    }

    fn shown(&mut self) -> Shown {
        loop {
            let prompts = &self.subscription.next_snapshot().unwrap().prompts;
            if let Some(prompt) = prompts.iter().find(|prompt| !self.seen.contains(&prompt.id)) {
                self.seen.push(prompt.id.clone());
                return Shown {
                    id: prompt.id.to_string(),
                    text: strings_in(&serde_json::json!(prompt.card.detail)),
                };
            }
        }
    }

    fn answer(&mut self, id: Option<&str>, allow: bool) {
        let answer = if allow { Answer::Allow } else { Answer::Deny { reason: None } };
        let (device, prompt) =
            (self.subscription.device.clone(), PromptId::new(id.unwrap_or_default()));
        let _ = self.client.call::<()>(&Request::Answer { device, prompt, answer });
    }

    fn cleared(&mut self, id: &str) {
        while self.subscription.next_snapshot().unwrap().prompt(&PromptId::new(id)).is_some() {}
    }

    fn cut_off(&mut self) {
        while self.subscription.next_snapshot().is_ok() {}
    }
}
