//! Turns a tool call into the card that a person decides on.

use aye_core::{
    Card, Detail, MAX_DETAIL, MAX_SUMMARY, Question, QuestionOption, Risk, RiskLevel, Visible,
};
use serde_json::Value;

use crate::payload::{MAX_NAME, PLAN_TOOL, Payload, QUESTION_TOOL, list, text};
use crate::{context, diff};

/// Claude Code asks at most four questions, with four options each.
const MAX_QUESTIONS: usize = 8;
const MAX_OPTIONS: usize = 16;
const MAX_DESCRIPTION: usize = 300;

impl Payload {
    /// The call on one line.
    pub fn summary(&self) -> Visible {
        let known = match self.tool() {
            "Bash" | "PowerShell" => self.input("command"),
            "Read" | "Write" | "Edit" | "MultiEdit" => self.input("file_path"),
            "NotebookEdit" => self.input("notebook_path"),
            "WebFetch" => self.input("url"),
            "WebSearch" => self.input("query"),
            "Agent" | "Task" => self.input("description"),
            PLAN_TOOL => self.input("plan").trim_start_matches(['#', ' ', '\n']),
            QUESTION_TOOL => text(&self.tool_input["questions"][0]["question"]),
            _ => "",
        };
        match known {
            "" => Visible::line(&self.tool_input.to_string(), MAX_SUMMARY),
            known => Visible::line(known, MAX_SUMMARY),
        }
    }

    pub fn card(&self) -> Card {
        let (detail, cut) = self.detail();
        let description = Visible::line(self.input("description"), MAX_DESCRIPTION);
        let unconfined = (self.tool_input["dangerouslyDisableSandbox"] == true).then(|| Risk {
            level: RiskLevel::Routine,
            reason: "runs outside the sandbox".into(),
            part: Visible::default(),
        });
        Card {
            tool: Visible::line(self.tool(), MAX_NAME),
            summary: self.summary(),
            cwd: self.cwd.as_str().map(|cwd| Visible::line(cwd, MAX_SUMMARY)),
            description: Some(description).filter(|text| !text.is_empty()),
            detail,
            cut,
            risks: unconfined.into_iter().collect(),
            always: self.suggestions().iter().map(|rule| rule.label().into()).collect(),
            context: Some(context::bounded(self)),
        }
    }

    /// The detail, and whether it was cut.
    fn detail(&self) -> (Detail, bool) {
        let whole = |kind: fn(Visible) -> Detail, text: &str| {
            (kind(Visible::block(text, MAX_DETAIL)), text.len() > MAX_DETAIL)
        };
        let has = |field| self.tool_input[field].is_string();
        match self.tool() {
            "Bash" | "PowerShell" if has("command") => {
                whole(Detail::Command, self.input("command"))
            }
            "Write" if has("content") => whole(Detail::Diff, &diff::of_write(self)),
            "Edit" if has("new_string") => whole(Detail::Diff, &diff::of_edit(self)),
            PLAN_TOOL if has("plan") => whole(Detail::Plan, self.input("plan")),
            QUESTION_TOOL => {
                let asked = list(&self.tool_input["questions"]).iter().take(MAX_QUESTIONS);
                (Detail::Questions(asked.map(question).collect()), false)
            }
            _ => whole(Detail::Text, &fields(&self.tool_input)),
        }
    }
}

fn question(asked: &Value) -> Question {
    let line = |value: &Value| Visible::line(text(value), MAX_SUMMARY);
    let option = |it: &Value| QuestionOption {
        label: line(&it["label"]),
        description: line(&it["description"]),
    };
    Question {
        header: line(&asked["header"]),
        text: line(&asked["question"]),
        options: list(&asked["options"]).iter().take(MAX_OPTIONS).map(option).collect(),
        multiple: asked["multiSelect"] == true,
        closed: false,
    }
}

/// Any other tool's whole input, a field a line. Continuation lines are indented, so that a value
/// cannot pose as another field.
fn fields(input: &Value) -> String {
    let Some(fields) = input.as_object() else { return input.to_string() };
    let line = |(name, value): (&String, &Value)| {
        let value = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
        format!("{name}: {value}").replace('\n', "\n  ")
    };
    fields.iter().map(line).collect::<Vec<_>>().join("\n")
}
