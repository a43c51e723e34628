//! The real Claude Code CLI, with a dummy key, a scripted API and no network.

use std::fs;

use serde_json::json;

use crate::api::{Api, Turn};
use crate::{Process, Sandbox, Terminal, isolate_network, tool};

const DUMMY_KEY: &str = "dummy-key-for-the-scripted-api";

pub struct Claude {
    pub sandbox: Sandbox,
    pub api: Api,
    program: String,
}

impl Claude {
    /// Isolates this thread's network, answers the first-run dialogs and installs aye's hooks.
    pub fn new(mut sandbox: Sandbox, script: impl IntoIterator<Item = Turn>) -> Claude {
        isolate_network();
        let api = Api::start(script);
        sandbox.env.insert("ANTHROPIC_API_KEY", DUMMY_KEY.into());
        sandbox.env.insert("ANTHROPIC_BASE_URL", api.url().into());
        sandbox.env.insert("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into());
        let state = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [&DUMMY_KEY[DUMMY_KEY.len() - 20..]], "rejected": []},
            "projects": {sandbox.project.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
        });
        fs::write(sandbox.home.join(".claude.json"), state.to_string()).unwrap();
        fs::write(sandbox.settings(), r#"{"skipDangerousModePermissionPrompt": true}"#).unwrap();
        let program = tool("claude").to_str().unwrap().to_owned();
        sandbox.aye(&["install", "--claude", &program]);
        Claude { sandbox, api, program }
    }

    /// Starts `claude -p` in a permission mode, with more variables.
    pub fn print(&self, mode: &str, env: &[(&str, &str)]) -> Process {
        let line = self.command_line(mode);
        let mut command = self.sandbox.command(line[0]);
        Process::with_input(
            command.args(&line[1..]).args(["-p", "go"]).envs(env.iter().copied()),
            b"",
        )
    }

    /// Starts the interactive CLI, and waits for its prompt.
    #[track_caller]
    pub fn open(&self, mode: &str) -> Terminal<'_> {
        let terminal = Terminal::start(&self.sandbox, &self.command_line(mode));
        terminal.wait_for("❯");
        terminal
    }

    /// Starts the interactive CLI, and sets it to work.
    #[track_caller]
    pub fn start(&self, mode: &str) -> Terminal<'_> {
        let terminal = self.open(mode);
        terminal.submit("please go ahead");
        terminal
    }

    /// Whether this file is in the project.
    pub fn made(&self, name: &str) -> bool {
        self.sandbox.project.join(name).exists()
    }

    pub fn command_line<'a>(&'a self, mode: &'a str) -> Vec<&'a str> {
        // Tests run as root of their namespace, and the CLI refuses to bypass permissions as root.
        let as_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"];
        let wrapper = if mode == "bypassPermissions" { &as_user[..] } else { &[] };
        [wrapper, &[&self.program, "--permission-mode", mode]].concat()
    }
}
