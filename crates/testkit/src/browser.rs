//! Headless Chromium, driven through chromedriver. The thread's network must be isolated.

use std::path::Path;

use serde_json::{Value, json};

use crate::{Http, Process, Sandbox, poll, wait_for};

pub struct Browser {
    session: Http,
    _driver: Process,
}

impl Browser {
    /// It accepts any certificate, as a user does who goes on past the warning.
    #[track_caller]
    pub fn start(sandbox: &Sandbox) -> Browser {
        let driver = Process::start(sandbox.command("chromedriver").arg("--port=0"));
        let port = wait_for("chromedriver", || {
            Some(
                driver
                    .stdout()
                    .split("successfully on port ")
                    .nth(1)?
                    .split_once('.')?
                    .0
                    .to_owned(),
            )
        });
        // The tests are root of their namespace, where Chromium's own sandbox cannot start.
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--window-size=1280,900",
            "--blink-settings=primaryHoverType=2,availableHoverTypes=2",
        ];
        let wanted = json!({"acceptInsecureCerts": true, "goog:loggingPrefs": {"browser": "ALL"}, "goog:chromeOptions": {"args": arguments}});
        let mut session = Http::new(&format!("http://127.0.0.1:{port}/session"));
        let (status, reply) = session.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        assert_eq!(status, 200, "{reply}");
        session.url = format!("{}/{}", session.url, reply["value"]["sessionId"].as_str().unwrap());
        Browser { session, _driver: driver }
    }

    /// A new browser that has followed a link from `aye pair web`.
    #[track_caller]
    pub fn signed_in(sandbox: &Sandbox) -> Browser {
        let browser = Browser::start(sandbox);
        browser.open(sandbox.aye_json(&["pair", "web"])["url"].as_str().unwrap());
        browser.wait_for("[data-link=live]");
        browser
    }

    /// A WebDriver command.
    #[track_caller]
    pub fn command(&self, path: &str, body: Value) -> Value {
        let (status, mut reply) = self.session.post(path, body);
        assert_eq!(status, 200, "{path}: {}", reply["value"]["message"]);
        reply["value"].take()
    }

    /// A DevTools command.
    #[track_caller]
    pub fn devtools(&self, name: &str, parameters: Value) -> Value {
        self.command("/goog/cdp/execute", json!({"cmd": name, "params": parameters}))
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.command("/url", json!({"url": url}));
    }

    /// Runs a function's body with `arguments`, and awaits what it returns.
    #[track_caller]
    pub fn run(&self, script: &str, arguments: &[&str]) -> Value {
        self.command("/execute/sync", json!({"script": script, "args": arguments}))
    }

    /// The text of each visible element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])]
            .filter((it) => it.checkVisibility({visibilityProperty: true})).map((it) => it.innerText ?? '')";
        serde_json::from_value(self.run(script, &[selector])).unwrap()
    }

    /// Waits until a matching element is visible, and returns its text.
    #[track_caller]
    pub fn wait_for(&self, selector: &str) -> String {
        self.wait_for_text(selector, "")
    }

    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, text: &str) -> String {
        let found = poll(|| self.texts(selector).into_iter().find(|it| it.contains(text)));
        found.unwrap_or_else(|| {
            panic!(
                "no {selector} with {text:?} in:\n{}\n{:?}",
                self.texts("body").concat(),
                self.errors()
            )
        })
    }

    #[track_caller]
    pub fn wait_until_gone(&self, selector: &str) {
        let gone = poll(|| self.texts(selector).is_empty().then_some(()));
        assert!(gone.is_some(), "{selector} is still there: {:?}", self.texts(selector));
    }

    /// Clicks with the mouse, once the element is visible and has settled.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        let selector = format!("{selector}:not([aria-disabled=true])");
        self.wait_for(&selector);
        self.run(
            "document.querySelector(arguments[0]).scrollIntoView({block: 'center'})",
            &[&selector],
        );
        self.command(&format!("{}/click", self.element(&selector)), json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, text: &str) {
        self.wait_for(selector);
        self.command(&format!("{}/value", self.element(selector)), json!({"text": text}));
    }

    /// Presses keys wherever the focus is. A tab is Tab, and a newline is Enter.
    pub fn press(&self, keys: &str) {
        let keys = keys.replace('\t', "\u{e004}").replace('\n', "\u{e007}");
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.command("/actions", json!({"actions": [{"type": "key", "id": "keys", "actions": strokes.collect::<Vec<_>>()}]}));
    }

    /// Pretends to be a screen of this size, in CSS pixels.
    pub fn resize(&self, width: u32, height: u32, dark: bool) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": if width < 700 { 2 } else { 1 }, "mobile": width < 700});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        let scheme =
            json!({"name": "prefers-color-scheme", "value": if dark { "dark" } else { "light" }});
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [scheme, {"name": "prefers-reduced-motion", "value": "reduce"}]}),
        );
    }

    /// Saves a picture as `name`.png in the folder that `AYE_SCREENSHOTS` names, if it is set.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = std::env::var_os("AYE_SCREENSHOTS") else { return };
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        let bytes = base64::Engine::decode(
            &base64::prelude::BASE64_STANDARD,
            picture["data"].as_str().unwrap(),
        );
        std::fs::write(Path::new(&folder).join(format!("{name}.png")), bytes.unwrap()).unwrap();
    }

    /// What axe-core finds wrong with the page now: names, contrast, structure and more.
    pub fn accessibility_faults(&self) -> Vec<String> {
        let axe = std::fs::read_to_string(crate::tool("axe.js")).unwrap();
        if self.run("return !window.axe", &[]) == true {
            self.run(&axe, &[]);
        }
        let script = "return axe.run({preload: false, resultTypes: ['violations']})
            .then((it) => it.violations.flatMap((fault) => fault.nodes.map((node) => `${fault.id}: ${node.html} ${node.failureSummary}`)))";
        serde_json::from_value(self.run(script, &[])).unwrap()
    }

    /// Script errors and breaches of the content security policy since the last call.
    pub fn errors(&self) -> Vec<String> {
        let log = self.command("/se/log", json!({"type": "browser"}));
        let severe = log
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["level"] == "SEVERE" && it["source"] != "network");
        severe.map(|entry| entry["message"].to_string()).collect()
    }

    #[track_caller]
    fn element(&self, selector: &str) -> String {
        let found = self.command("/element", json!({"using": "css selector", "value": selector}));
        format!(
            "/element/{}",
            found.as_object().unwrap().values().next().unwrap().as_str().unwrap()
        )
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.session.try_raw("DELETE", "", "");
    }
}
