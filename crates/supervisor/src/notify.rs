//! Hands an alert to the user's notify command, in Claude Code Supervisor's format.

use std::time::Duration;

use aye_core::{Alert, AlertKind, Cause, cut_line};
use serde_json::json;

use crate::command::{Run, Variables};

const LIMIT: Duration = Duration::from_secs(30);
const FIELD: usize = 4000;

/// The alert is one more argument, so no shell ever reads it.
pub async fn send(
    mut words: Vec<String>,
    variables: &Variables,
    alert: &Alert,
) -> Result<(), String> {
    words.push(format!("{:#}", json!({"text": text(alert), "mode": "now"})));
    Run::new(&words, variables, LIMIT).output().await.text().map(drop)
}

pub fn label(cause: Cause) -> &'static str {
    match cause {
        Cause::Stop => "stopped:prompt_back",
        Cause::ApiError => "stopped:api_error",
        Cause::ToolError => "error:tool",
        Cause::Prompt => "notification:permission",
        Cause::Idle => "notification:idle",
        Cause::Watchdog => "watchdog",
    }
}

pub fn text(alert: &Alert) -> String {
    // Receivers split on " | ", so the agent's words must not be able to add a field.
    let field = |text: &str| cut_line(text, FIELD).replace('|', "¦");
    let (name, what, output) = (field(&alert.name), field(&alert.text), field(&alert.last_output));
    let goal = alert.progress.as_ref().map_or_else(|| "unknown".to_owned(), |it| field(&it.goal));
    let nudges = alert.progress.as_ref().map_or_else(String::new, |it| {
        format!("; nudges={}/{}; minutes={}", it.nudges, it.max_nudges, it.minutes)
    });
    let needs = format!("{nudges}; needs={}", alert.kind.need());
    let (verdict, lead) = match alert.kind {
        AlertKind::Dead | AlertKind::Stalled | AlertKind::Unbound => {
            return format!(
                "cc-supervisor: WATCHDOG | session={name} | reason={what}{needs} | goal={goal} | last_output={output}"
            );
        }
        AlertKind::Finished => ("DONE", "DONE "),
        AlertKind::NeedsNudge => ("NEEDS_NUDGE", "NEEDS_NUDGE "),
        AlertKind::Stuck => ("STUCK", "STUCK "),
        AlertKind::Unclear if alert.cause == Cause::Stop => ("UNKNOWN", "verdict="),
        _ => ("ESCALATE", "ESCALATE "),
    };
    let label = if alert.kind == AlertKind::Digest { "digest" } else { label(alert.cause) };
    format!(
        "cc-supervisor: {verdict} | {label} | cwd={} | {lead}{what}; session={name}; goal={goal}{needs}; last_output={output}",
        field(&alert.folder),
    )
}
