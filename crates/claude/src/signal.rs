//! Turns an event that needs no answer into a [`Signal`].

use aye_core::{Call, MAX_SUMMARY, Signal, Visible};

use crate::ending::failed;
use crate::payload::{Payload, QUESTION_TOOL, list, text};

/// Bytes of a message, the user's or the agent's, that devices get.
const MAX_MESSAGE: usize = 2000;

impl Payload {
    /// `None` for an event that aye does not know or need.
    pub fn signal(&self) -> Option<Signal> {
        let line = |value| Visible::line(text(value), MAX_SUMMARY);
        Some(match self.event() {
            "SessionStart" => Signal::Started,
            "SessionEnd" => Signal::Ended { by_user: self.reason != "other" },
            "UserPromptSubmit" => {
                // A /loop or a schedule starts turns too. Not every version says who did.
                let typed = matches!(text(&self.source), "" | "user" | "sdk")
                    && !text(&self.prompt).trim_start().starts_with("<task-notification>");
                Signal::TurnStarted { text: line(&self.prompt), typed }
            }
            "PreToolUse" => Signal::CallProposed { call: self.call(), summary: self.summary() },
            event @ ("PostToolUse" | "PostToolUseFailure") => Signal::CallFinished {
                call: self.call(),
                failed: event == "PostToolUseFailure",
                answers: self.answers_given(),
            },
            "PostToolBatch" => Signal::BatchFinished { calls: self.batch()? },
            "PermissionDenied" => Signal::AutoModeRefused {
                call: self.call(),
                summary: self.summary(),
                reason: line(&self.reason),
            },
            "Notification" => match text(&self.notification_type) {
                "permission_prompt"
                | "agent_needs_input"
                | "elicitation_dialog"
                | "elicitation_url_dialog" => Signal::DialogOpen { message: line(&self.message) },
                "idle_prompt" => Signal::Idle,
                _ => return None,
            },
            "Stop" => Signal::TurnEnded {
                text: message(text(&self.last_assistant_message)),
                background: !list(&self.background_tasks).is_empty(),
            },
            "StopFailure" => failed(text(&self.error), text(&self.last_assistant_message)),
            "Interrupt" => Signal::Interrupted {
                agent: self.agent(),
                refused: self.source == "user" && self.reason == "permission_denied",
            },
            "SubagentStop" => Signal::SubagentStopped { agent: self.agent()? },
            _ => return None,
        })
    }

    fn batch(&self) -> Option<Vec<Call>> {
        let calls: Vec<Payload> = serde_json::from_str(self.tool_calls.as_ref()?.get()).ok()?;
        Some(calls.iter().map(|call| Call { agent: self.agent(), ..call.call() }).collect())
    }

    fn answers_given(&self) -> Vec<Visible> {
        let answers =
            self.tool_input["answers"].as_object().filter(|_| self.tool() == QUESTION_TOOL);
        let answers = answers.into_iter().flat_map(|answers| answers.values());
        answers.map(|answer| Visible::block(text(answer), aye_core::MAX_DETAIL)).collect()
    }
}

pub(crate) fn message(text: &str) -> Visible {
    Visible::block(text.trim(), MAX_MESSAGE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signal(event: &str, field: &str, value: &str) -> Option<Signal> {
        let payload =
            serde_json::json!({"session_id": "s", "hook_event_name": event, field: value});
        Payload::parse(payload.to_string().as_bytes())?.signal()
    }

    #[test]
    fn a_turn_that_a_timer_starts_is_not_the_user_typing() {
        for (source, expected) in [
            ("", true),
            ("user", true),
            ("loop_wakeup", false),
            ("schedule_wakeup", false),
            ("system", false),
            ("poll_event", false),
        ] {
            let started = signal("UserPromptSubmit", "source", source);
            assert!(
                matches!(started, Some(Signal::TurnStarted { typed, .. }) if typed == expected),
                "{source}"
            );
        }
    }

    #[test]
    fn both_dialogs_of_an_mcp_server_are_reported() {
        for kind in ["elicitation_dialog", "elicitation_url_dialog"] {
            let reported = signal("Notification", "notification_type", kind);
            assert!(matches!(reported, Some(Signal::DialogOpen { .. })), "{kind}");
        }
    }
}
