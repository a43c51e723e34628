//! What a hook reads on standard input.

use std::hash::{DefaultHasher, Hash, Hasher};

use aye_core::{Call, Visible};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// Bytes. Past this, the hook has no opinion.
pub const MAX_PAYLOAD: usize = 32 * 1024 * 1024;

pub(crate) const QUESTION_TOOL: &str = "AskUserQuestion";
/// The built-in tools that can ask for permission.
pub const TOOLS: [&str; 16] = [
    "Bash",
    "PowerShell",
    "Read",
    "Glob",
    "Grep",
    "Write",
    "Edit",
    "MultiEdit",
    "NotebookEdit",
    "WebFetch",
    "WebSearch",
    "Agent",
    "Task",
    "Skill",
    PLAN_TOOL,
    QUESTION_TOOL,
];
pub(crate) const PLAN_TOOL: &str = "ExitPlanMode";

/// Every field is a loose [`Value`], so that one whose type changes costs that field and not the
/// whole event. Fields that are not named here, such as a tool's output, are skipped unparsed.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub(crate) hook_event_name: Value,
    pub(crate) session_id: Value,
    pub(crate) transcript_path: Value,
    pub(crate) cwd: Value,
    pub(crate) permission_mode: Value,
    pub(crate) agent_id: Value,
    pub(crate) agent_type: Value,
    pub(crate) tool_name: Value,
    pub(crate) tool_input: Value,
    pub(crate) tool_use_id: Value,
    pub(crate) tool_calls: Option<Box<RawValue>>,
    pub(crate) permission_suggestions: Value,
    pub(crate) prompt: Value,
    pub(crate) reason: Value,
    pub(crate) source: Value,
    pub(crate) error: Value,
    pub(crate) message: Value,
    pub(crate) notification_type: Value,
    pub(crate) last_assistant_message: Value,
    pub(crate) background_tasks: Value,
}

impl Payload {
    /// `None` unless `bytes` is an event of some session.
    pub fn parse(bytes: &[u8]) -> Option<Payload> {
        let payload: Payload =
            serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&mend(bytes))).ok()?;
        (!text(&payload.session_id).is_empty()).then_some(payload)
    }

    pub fn event(&self) -> &str {
        text(&self.hook_event_name)
    }

    pub fn tool(&self) -> &str {
        text(&self.tool_name)
    }

    pub fn tool_input(&self) -> &Value {
        &self.tool_input
    }

    pub fn cwd(&self) -> &str {
        text(&self.cwd)
    }

    pub fn permission_mode(&self) -> &str {
        text(&self.permission_mode)
    }

    pub fn agent(&self) -> Option<String> {
        identifier(&self.agent_id)
    }

    pub fn call(&self) -> Call {
        // Answering changes the input of a question or a plan, so it cannot identify them.
        let mut digest = DefaultHasher::new();
        if ![QUESTION_TOOL, PLAN_TOOL].contains(&self.tool()) {
            self.tool_input.hash(&mut digest);
        }
        Call {
            id: identifier(&self.tool_use_id),
            agent: self.agent(),
            tool: Visible::line(self.tool(), MAX_NAME),
            digest: Some(digest.finish()),
        }
    }

    pub(crate) fn input(&self, field: &str) -> &str {
        text(&self.tool_input[field])
    }
}

pub(crate) const MAX_NAME: usize = 128;

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn identifier(value: &Value) -> Option<String> {
    value.as_str().filter(|id| !id.is_empty()).map(|id| aye_core::cut_line(id, MAX_NAME))
}

/// JavaScript writes half of a surrogate pair as an escape that strict JSON readers refuse. One in
/// a command must not blind the hook, so it becomes U+FFFD, which is what the shell gets too.
fn mend(bytes: &[u8]) -> String {
    let json = String::from_utf8_lossy(bytes);
    let unit = |escape: &str| u16::from_str_radix(escape.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = &*json;
    while let Some(backslash) = rest.find('\\') {
        let (before, escape) = rest.split_at(backslash);
        let (length, lone) = match unit(escape) {
            Some(0xd800..=0xdbff) if matches!(unit(&escape[6..]), Some(0xdc00..=0xdfff)) => {
                (12, false)
            }
            Some(0xd800..=0xdfff) => (6, true),
            _ => (escape.ceil_char_boundary(2), false),
        };
        mended.push_str(before);
        mended.push_str(if lone { "\u{fffd}" } else { &escape[..length] });
        rest = &escape[length..];
    }
    mended + rest
}
