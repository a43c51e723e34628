//! A session that `aye doctor` plays to the real hook. Its one call is of a tool that does not exist,
//! in no real project, and only the doctor reads the reply. So no answer can allow anything.

use std::process::Command;

use aye_core::Verdict;
use serde_json::{Value, json};

use crate::settings::PROMPT_EVENT;

const PROJECT: &str = "aye doctor";

pub struct Rehearsal {
    pub session: String,
}

impl Rehearsal {
    /// The hook, as a run without a terminal starts it. It waits `seconds` for an answer.
    pub fn hook(&self, program: &str, seconds: u64) -> Command {
        let mut command = Command::new(program);
        // The doctor may be run from inside a real session, which must not be taken for this one.
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(crate::is_session_variable) {
                command.env_remove(name);
            }
        }
        command.env("CLAUDE_CODE_SESSION_ATTENDED", "0").env("AYE_WAIT", seconds.to_string());
        command
    }

    pub fn prompt(&self) -> String {
        let mut event = self.event(PROMPT_EVENT);
        event["tool_name"] = "AyeTest".into();
        event["tool_input"] = json!({"test": "Answer either way. Nothing will run."});
        event.to_string()
    }

    pub fn end(&self) -> String {
        let mut event = self.event("SessionEnd");
        event["reason"] = "prompt_input_exit".into();
        event.to_string()
    }

    /// What Claude Code would make of the hook's output.
    pub fn verdict(output: &[u8]) -> Option<Verdict> {
        let reply: Value = serde_json::from_slice(output).ok()?;
        Verdict::from_name(reply["hookSpecificOutput"]["decision"]["behavior"].as_str()?)
    }

    fn event(&self, name: &str) -> Value {
        json!({"hook_event_name": name, "session_id": self.session, "cwd": PROJECT})
    }
}
