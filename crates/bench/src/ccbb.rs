//! The peer: ccbb 0.5.0, in a scratch home of its own.

use std::net::TcpStream;
use std::process::Command;

use aye_testkit::{Process, Sandbox, TcpClient, tool, wait_until};
use serde_json::json;

const PORT: u16 = 19876;

pub struct Ccbb {
    pub daemon: Process,
    sandbox: Sandbox,
}

impl Ccbb {
    pub fn start() -> Ccbb {
        let mut sandbox = crate::sandbox();
        sandbox.env.insert("CCBB_TCP_PORT", PORT.to_string().into());
        let daemon = Process::start(sandbox.command(tool("venv/bin/ccbb")).arg("daemon"));
        wait_until("ccbb", || TcpStream::connect(("127.0.0.1", PORT)).is_ok());
        Ccbb { daemon, sandbox }
    }

    /// The command that its installer writes, without the shell that Claude Code would add.
    pub fn hook(&self) -> Command {
        let mut python = self.sandbox.command(tool("venv/bin/python"));
        let script = python
            .args(["-c", "import ccbb.hook; print(ccbb.hook.__file__, end='')"])
            .output()
            .unwrap()
            .stdout;
        let mut hook = self.sandbox.command(python.get_program());
        hook.arg(String::from_utf8(script).unwrap());
        hook
    }

    /// Starts a session, and pairs a device with it.
    pub fn device(&self, session: &str) -> TcpClient {
        let start =
            json!({"session_id": session, "cwd": "/demo", "hook_event_name": "SessionStart"});
        Process::with_input(&mut self.hook(), start.to_string().as_bytes()).wait();
        TcpClient::paired_with(&json!({"port": PORT, "code": &session[..8]}))
    }
}
