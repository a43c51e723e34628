//! Supervision, through the real programs. The triage and notify commands are shell scripts.

mod claude_code;
mod devices;
mod existing_setups;
mod sessions;

use aye_testkit::{Sandbox, Session};
use serde_json::json;

/// `replies` and `settings` are as for [`Sandbox::script_supervisor`].
fn scripted(replies: &[&str], settings: &str) -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.script_supervisor(replies, settings);
    sandbox
}

fn working(sandbox: &Sandbox) -> Session<'_> {
    let session = Session::new(sandbox);
    session.send("SessionStart", &json!({}));
    aye_testkit::wait_for("the daemon", || sandbox.status());
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    sandbox.wait_for_overview(&session.id);
    session
}

fn stop(session: &Session, words: &str) {
    session.send("Stop", &json!({"last_assistant_message": words}));
}

/// Waits for a parked hook to wake its session, and starts the turn as Claude Code would.
#[track_caller]
fn woken(session: &Session, mut hook: aye_testkit::Process) -> String {
    assert_eq!(hook.wait(), Some(2));
    session.send("UserPromptSubmit", &crate::fixture("hooks/UserPromptSubmit.rewake"));
    hook.stderr()
}
