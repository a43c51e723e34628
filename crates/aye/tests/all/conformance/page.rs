//! The page, in a real browser.

use std::rc::Rc;

use aye_testkit::{Browser, Sandbox, isolate_network, wait_for};

use super::{Family, Link, Shown, suite};

suite!(chromium, Page, #[ignore = "needs Chromium"]);

pub struct Page(Rc<Browser>);

pub struct PageLink {
    browser: Rc<Browser>,
    device: String,
    seen: Vec<String>,
}

impl Family for Page {
    type Link = PageLink;

    fn prepare(sandbox: &mut Sandbox) {
        isolate_network();
        sandbox.env.remove("AYE_WEB_PORT");
    }

    fn pair(sandbox: &Sandbox) -> Page {
        Page(Rc::new(Browser::signed_in(sandbox)))
    }

    fn connect(&self, _: &Sandbox) -> PageLink {
        self.0.open("http://127.0.0.1:8788/");
        self.0.wait_for("[data-link=live]");
        let device =
            self.0.run("return document.querySelector('.device:has(.tag)').dataset.key", &[]);
        PageLink {
            browser: self.0.clone(),
            device: device.as_str().unwrap().to_owned(),
            seen: Vec::new(),
        }
    }
}

impl Link for PageLink {
    fn device(&self) -> String {
        self.device.clone()
    }

    fn shown(&mut self) -> Shown {
        let script = "return [...document.querySelectorAll('.card[data-key]')].map((it) => [it.dataset.key, it.innerText])";
        let (id, text) = wait_for("a card", || {
            let cards: Vec<(String, String)> =
                serde_json::from_value(self.browser.run(script, &[])).unwrap();
            cards.into_iter().find(|(id, _)| !self.seen.contains(id))
        });
        self.seen.push(id.clone());
        Shown { id, text }
    }

    /// Presses the button until the card goes. With no such card, it sends what the button would.
    fn answer(&mut self, id: Option<&str>, allow: bool) {
        let script = "const [id, decision] = arguments;
            const button = () => document.querySelector(`[data-link=live] [data-key='${id}'] [data-decision=${decision}]`);
            if (!button()) return import('./link.js').then((it) => it.request('POST', `api/prompts/${id}/answer`, {decision})).then(() => 0, () => 0);
            return (async () => { while (button()) { button().click(); await new Promise((go) => setTimeout(go, 20)); } })();";
        self.browser
            .run(script, &[id.unwrap_or("undefined"), if allow { "allow" } else { "deny" }]);
    }

    fn cleared(&mut self, id: &str) {
        self.browser.wait_until_gone(&format!(".card[data-key='{id}']"));
    }

    fn cut_off(&mut self) {
        self.browser.wait_for("#signed-out");
    }
}
