//! A stand-in for a Claude Code session, for tests that need no real one. It runs the real hook.

use std::fs;
use std::io::Write;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::{Process, Sandbox};

pub struct Session<'a> {
    sandbox: &'a Sandbox,
    pub id: String,
    /// Its pid is the session's.
    pub process: Process,
    /// Where its transcript goes.
    pub config_dir: std::path::PathBuf,
    /// More variables for its hooks.
    pub env: Vec<(&'static str, String)>,
}

/// The fields of a shell call.
pub fn bash(command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}})
}

impl<'a> Session<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Session<'a> {
        static COUNT: AtomicU32 = AtomicU32::new(1);
        let id =
            format!("{:08x}-0000-4000-8000-000000000000", COUNT.fetch_add(1, Ordering::Relaxed));
        // A hook that never gets its input is a process that idles on every system.
        let process = Process::start(&mut sandbox.command(sandbox.program("aye-hook")));
        Session { sandbox, id, process, config_dir: sandbox.home.join(".claude"), env: Vec::new() }
    }

    /// `fields`, as an event of this session.
    pub fn payload(&self, event: &str, fields: &Value) -> Value {
        let mut payload = json!({"permission_mode": "default"});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.id.as_str().into();
        payload["cwd"] = json!(self.sandbox.project);
        payload["transcript_path"] = json!(self.transcript());
        payload
    }

    pub fn transcript(&self) -> std::path::PathBuf {
        self.config_dir.join(format!("projects/project/{}.jsonl", self.id))
    }

    pub fn hook_command(&self) -> Command {
        let mut command = self.sandbox.command(self.sandbox.program("aye-hook"));
        command
            .env("CLAUDE_PID", self.process.id().to_string())
            .env("CLAUDE_PROJECT_DIR", &self.sandbox.project);
        command.env("CLAUDE_CODE_SESSION_ATTENDED", "1").envs(self.env.clone());
        command
    }

    pub fn start_hook(&self, event: &str, fields: &Value) -> Process {
        Process::with_input(
            &mut self.hook_command(),
            self.payload(event, fields).to_string().as_bytes(),
        )
    }

    /// Runs the hook to its end, and returns its reply.
    #[track_caller]
    pub fn send(&self, event: &str, fields: &Value) -> Value {
        self.start_hook(event, fields).reply()
    }

    /// Parks a hook, as Claude Code does beside the other one for `event`.
    pub fn park(&self, event: &str) -> Process {
        let payload = self.payload(event, &json!({})).to_string();
        Process::with_input(self.hook_command().arg("park"), payload.as_bytes())
    }

    /// Raises a prompt.
    pub fn ask(&self, call: &Value) -> Process {
        self.start_hook("PermissionRequest", call)
    }

    /// Appends a message of 20 output tokens, with this content block, to the transcript.
    pub fn write_reply(&self, id: &str, block: &Value) {
        let usage = json!({"input_tokens": 100, "output_tokens": 20});
        let message =
            json!({"id": id, "model": "claude-opus-5-6", "content": [block], "usage": usage});
        let record = json!({
            "type": "assistant", "message": message, "timestamp": jiff::Timestamp::now(),
            "sessionId": self.id, "cwd": self.sandbox.project,
        });
        fs::create_dir_all(self.transcript().parent().unwrap()).unwrap();
        let mut file =
            fs::File::options().create(true).append(true).open(self.transcript()).unwrap();
        file.write_all(format!("{record}\n").as_bytes()).unwrap();
    }

    /// Writes the session file: `status` is "waiting", "busy" or "idle".
    pub fn set_status(&self, status: &str) {
        let folder = self.sandbox.home.join(".claude/sessions");
        fs::create_dir_all(&folder).unwrap();
        let waiting_for = (status == "waiting").then_some("permission prompt");
        let file = json!({"sessionId": self.id, "status": status, "waitingFor": waiting_for});
        fs::write(folder.join(format!("{}.json", self.process.id())), file.to_string()).unwrap();
    }
}
