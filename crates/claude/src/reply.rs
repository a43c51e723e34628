//! What a hook prints. It is built from the hook's own payload and a typed answer, so neither a
//! device nor the daemon can change the command or add a rule.

use aye_core::{Answer, Choice, Verdict};
use serde_json::{Map, Value, json};

use crate::payload::{PLAN_TOOL, Payload, QUESTION_TOOL, list, text};
use crate::suggestions;

const PARKED: &str = "The user has not answered yet, so this call is parked; do other work that does not \
    depend on it. Do not retry it, and do not try another way to do the same thing. You will be told if it is approved.";

impl Payload {
    /// The reply to a PermissionRequest. `None` leaves it to the terminal.
    pub fn permission_reply(&self, answer: &Answer) -> Option<String> {
        let mut decision = match answer {
            Answer::Terminal => return None,
            Answer::Park => json!({"behavior": "deny", "message": PARKED}),
            Answer::Deny { reason } => {
                json!({"behavior": "deny", "message": self.refusal(reason.as_deref())})
            }
            Answer::Choose { answers } => {
                json!({"behavior": "allow", "updatedInput": self.answered(answers)?})
            }
            // Claude Code ignores a bare allow for a plan.
            Answer::Allow | Answer::Always { .. } if self.tool() == PLAN_TOOL => {
                json!({"behavior": "allow", "updatedInput": self.tool_input})
            }
            Answer::Allow | Answer::Always { .. } => json!({"behavior": "allow"}),
        };
        let offered = self.suggestions();
        if answer.saved(&offered).next().is_some() {
            decision["updatedPermissions"] = suggestions::updates(answer.saved(&offered));
        }
        let output = json!({"hookEventName": "PermissionRequest", "decision": decision});
        Some(json!({"hookSpecificOutput": output}).to_string())
    }

    /// What the model is told. Unlike a "No" in the terminal, a hook's refusal does not end the
    /// turn, so the model must hear that this was a person's decision and not an obstacle.
    pub fn refusal(&self, reason: Option<&str>) -> String {
        let (what, next) = match self.tool() {
            PLAN_TOOL => ("read the plan and sent it back", "Revise the plan; do not start on it."),
            QUESTION_TOOL => {
                ("declined to answer", "Do not ask again, and do not assume an answer.")
            }
            _ => (
                "saw this request and refused it",
                "Do not retry it, and do not try another way to do the same thing.",
            ),
        };
        match reason.map(str::trim).filter(|reason| !reason.is_empty()) {
            Some(reason) => format!("The user, a person, {what}. {next} They said: {reason}"),
            None => format!("The user, a person, {what}. {next}"),
        }
    }

    fn answered(&self, choices: &[Choice]) -> Option<Value> {
        let spell = |(question, choice): (&Value, &Choice)| {
            let words = choice.spell(|index| question["options"][index]["label"].as_str())?;
            Some((text(&question["question"]).to_owned(), Value::from(words)))
        };
        let questions = list(&self.tool_input["questions"]).iter();
        let answers: Map<String, Value> = questions.zip(choices).filter_map(spell).collect();
        let mut input = self.tool_input.as_object()?.clone();
        input.insert("answers".to_owned(), answers.into());
        Some(input.into())
    }
}

/// Output that Claude Code shows to the user and does not send to the model.
pub fn message_for_user(message: &str) -> String {
    json!({"systemMessage": message}).to_string()
}

/// The reply to a PreToolUse, with an optional message for the user. `None` if there is nothing to say.
pub fn verdict_reply(verdict: Verdict, reason: &str, message: Option<&str>) -> Option<String> {
    if verdict == Verdict::None {
        return message.map(message_for_user);
    }
    let mut reply = json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": verdict.name(),
        "permissionDecisionReason": reason,
    }});
    if let Some(message) = message {
        reply["systemMessage"] = message.into();
    }
    Some(reply.to_string())
}
