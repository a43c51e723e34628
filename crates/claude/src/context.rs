//! The request as Claude Code sent it, made small and visible, for devices that show it raw.

use aye_core::Visible;
use serde_json::{Value, json};

use crate::payload::{Payload, text};
use crate::suggestions;

/// Bytes of JSON.
const MAX_CONTEXT: usize = 16 * 1024;
/// Tried in turn until the context fits: bytes in a string, and items in a list or an object.
const LIMITS: [(usize, usize); 3] = [(4000, 64), (1000, 16), (200, 8)];

pub(crate) fn bounded(payload: &Payload) -> String {
    let mut context = json!({
        "hook_event_name": "PermissionRequest",
        "tool_input": "[... too large to show ...]",
    });
    for (name, value) in [
        ("session_id", &payload.session_id),
        ("cwd", &payload.cwd),
        ("permission_mode", &payload.permission_mode),
        ("agent_id", &payload.agent_id),
        ("agent_type", &payload.agent_type),
        ("tool_name", &payload.tool_name),
    ] {
        if value.is_string() {
            context[name] = Visible::line(text(value), 300).as_str().into();
        }
    }
    let offered = payload.suggestions();
    if !offered.is_empty() {
        context["permission_suggestions"] = shrunk(&suggestions::updates(&offered), LIMITS[0]);
    }
    let mut attempts = LIMITS.into_iter().map(|limits| {
        let mut attempt = context.clone();
        attempt["tool_input"] = shrunk(&payload.tool_input, limits);
        attempt.to_string()
    });
    attempts.find(|json| json.len() <= MAX_CONTEXT).unwrap_or_else(|| context.to_string())
}

fn shrunk(value: &Value, limits @ (bytes, items): (usize, usize)) -> Value {
    let cut = |count: usize| {
        (count > items).then(|| json!(format!("[... {} more cut ...]", count - items)))
    };
    match value {
        Value::String(text) => Visible::block(text, bytes).as_str().into(),
        Value::Array(all) => {
            all.iter().take(items).map(|item| shrunk(item, limits)).chain(cut(all.len())).collect()
        }
        Value::Object(all) => {
            let field = |(name, value): (&String, _)| {
                (aye_core::cut_line(name, 100), shrunk(value, limits))
            };
            all.iter()
                .take(items)
                .map(field)
                .chain(cut(all.len()).map(|it| ("...".into(), it)))
                .collect()
        }
        other => other.clone(),
    }
}
