//! A daemon with a user's history and a working day's load, at some scale.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use aye_testkit::history::{self, Shape};
use aye_testkit::robot::{Build, Paired, Robot};
use aye_testkit::stick::{Stick, Usb};
use aye_testkit::{Http, Process, Sandbox, Session, TcpClient, bash, wait_until};
use serde_json::{Value, json};

// What is usual.
const LOG_ROWS: usize = 10_000;
const SESSIONS: usize = 20;
const DEVICES: usize = 5;
const OPEN_PROMPTS: usize = 20;
const RULES: usize = 50;
const TRANSCRIPT_BYTES: usize = 5_000_000;

pub struct World<'a> {
    pub sandbox: &'a Sandbox,
    pub scale: usize,
    pub daemon: RefCell<Process>,
    pub api: Http,
    pub browser: Http,
    /// The first is supervised, and has no prompt.
    pub sessions: Vec<Session<'a>>,
    /// Follows the first session.
    pub device: RefCell<TcpClient>,
    _hooks: Vec<Process>,
    _buddy: Usb,
    _robot: Paired,
}

impl<'a> World<'a> {
    pub fn build(sandbox: &'a Sandbox, scale: usize) -> World<'a> {
        let rules = |form: fn(usize) -> String, count| {
            json!((0..count * scale).map(form).collect::<Vec<_>>())
        };
        sandbox.write_config(&format!(
            "[web]\nlan_port = 0\n[supervisor]\ntriage.command = 'echo FINE'\n[rules]\nallow = {:#}\ndeny = {:#}\n",
            rules(|it| format!("make target{it} *"), RULES / 2),
            rules(|it| format!("deploy{it} --force"), RULES / 2),
        ));
        let settings =
            json!({"permissions": {"deny": rules(|it| format!("Bash(tool{it} *)"), RULES)}});
        fs::write(sandbox.settings(), format!("{settings:#}")).unwrap();
        let matchers = format!("always_ask = {:#}", rules(|it| format!("^release{it} "), RULES));
        fs::write(sandbox.project.join("matchers.toml"), matchers).unwrap();
        fs::write(sandbox.project.join(".claude-code-supervisor.yml"), "notify: {command: 'true'}")
            .unwrap();
        sandbox.fill_log((LOG_ROWS * scale) as u32, Duration::ZERO);
        approve_a_tenth(sandbox);
        history::write(&sandbox.projects(), Shape::typical(1, TRANSCRIPT_BYTES * scale));
        sandbox.aye(&["usage"]);

        let daemon = sandbox.start_daemon();
        let sessions: Vec<Session> = (0..SESSIONS * scale).map(|_| Session::new(sandbox)).collect();
        for session in &sessions {
            session.send("UserPromptSubmit", &json!({"prompt": "carry on with the task"}));
        }
        for _ in 0..DEVICES * scale {
            let mut device = TcpClient::paired(sandbox);
            device.0.get_ref().set_read_timeout(None).unwrap();
            std::thread::spawn(move || while device.receive().is_some() {});
        }
        let asking = sessions[1..].iter().cycle().take(OPEN_PROMPTS * scale).enumerate();
        let hooks = asking
            .map(|(number, session)| session.ask(&bash(&format!("make open{number}"))))
            .collect();
        sandbox.wait_for_status("prompts", OPEN_PROMPTS * scale);
        sandbox.aye(&["supervise", &sessions[0].id, "--goal", "ship it"]);
        let device = TcpClient::paired_with(&sandbox.aye_json(&[
            "pair",
            "tcp",
            "--session",
            &sessions[0].id,
        ]));
        let buddy = Usb::paired(sandbox, &Stick::default(), "buddy");
        let (api, browser) = (Http::paired(sandbox), Http::signed_in(sandbox));
        wait_until("the usage", || api.get("/api/usage")["total"]["output_tokens"] != 0);
        World {
            sandbox,
            scale,
            daemon: daemon.into(),
            api,
            browser,
            sessions,
            device: device.into(),
            _hooks: hooks,
            _buddy: buddy,
            _robot: Robot::paired(sandbox, Build::Stock),
        }
    }

    /// A file to give a program as its input.
    pub fn input(&self, content: &str) -> PathBuf {
        let path = self.sandbox.root().join("input");
        fs::write(&path, content).unwrap();
        path
    }

    /// `line` with each `{…}` filled in.
    pub fn fill(&self, line: &str) -> String {
        let mut line = line.replace("{session}", &self.sessions[0].id);
        if line.contains("{prompt}") {
            line = line.replace("{prompt}", text(&self.api.get("/api/prompts")[0]["id"]));
        }
        if line.contains("{device}") {
            line = line.replace("{device}", text(&self.sandbox.aye_json(&["pair", "api"])["id"]));
        }
        line
    }

    /// Revokes the devices that a case has paired since there were `before`.
    pub fn revoke_all_but(&self, before: &Value) {
        let known = |id: &Value| before.as_array().unwrap().iter().any(|it| it["id"] == *id);
        for device in
            self.api.get("/api/devices").as_array().unwrap().iter().filter(|it| !known(&it["id"]))
        {
            self.browser.send(
                "DELETE",
                &format!("/api/devices/{}", text(&device["id"])),
                &Value::Null,
            );
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Gives `aye rules suggest` something to work on.
fn approve_a_tenth(sandbox: &Sandbox) {
    let store = aye_store::Store::open(&sandbox.data().join("aye.db")).unwrap();
    for row in store.read_log(&aye_store::Filter::default()).unwrap().into_iter().step_by(10) {
        let outcome = aye_core::Outcome::new(aye_core::Verdict::Allow, aye_core::By::Terminal);
        let (number, prompt) = (row.entry.number, Some(aye_core::PromptId::new("p")));
        let summary = format!("task{} --shard {number}", number / 1000).into();
        store.record(&aye_core::Entry { outcome, prompt, summary, ..row.entry }).unwrap();
    }
}
