//! The rules that "always allow" may save.
//!
//! Claude Code also suggests switching the session's mode and opening whole folders. Those are not
//! rules that a person could weigh at a glance, so they are never offered.

use serde_json::{Value, json};

use crate::payload::{Payload, list, text};

const MAX_RULES: usize = 16;
/// A longer rule would have to be cut, and a rule must be shown whole.
const MAX_RULE_LENGTH: usize = 300;

pub(crate) struct Suggestion<'a> {
    rule: &'a Value,
    destination: &'a Value,
}

impl Suggestion<'_> {
    /// As Claude Code's settings spell it.
    pub fn label(&self) -> String {
        match (text(&self.rule["toolName"]), self.rule["ruleContent"].as_str()) {
            (tool, Some(content)) => format!("{tool}({content})"),
            (tool, None) => tool.to_owned(),
        }
    }
}

impl Payload {
    /// Offers these rules of aye's own in place of Claude Code's, which would not stop aye from asking again.
    pub fn offer_instead(&mut self, rules: &[String]) {
        let rules: Vec<Value> = rules.iter().map(|rule| json!({"toolName": rule})).collect();
        self.permission_suggestions = json!([{"type": "addRules", "rules": rules, "behavior": "allow", "destination": "aye"}]);
    }

    pub(crate) fn suggestions(&self) -> Vec<Suggestion<'_>> {
        let updates = list(&self.permission_suggestions).iter();
        let allowing = updates.filter(|it| it["type"] == "addRules" && it["behavior"] == "allow");
        let rules = allowing.flat_map(|update| {
            let destination = &update["destination"];
            list(&update["rules"]).iter().map(move |rule| Suggestion { rule, destination })
        });
        let showable = |it: &Suggestion| (1..=MAX_RULE_LENGTH).contains(&it.label().len());
        rules.filter(showable).take(MAX_RULES).collect()
    }
}

/// The `updatedPermissions` that save these rules.
pub(crate) fn updates<'a>(chosen: impl IntoIterator<Item = &'a Suggestion<'a>>) -> Value {
    let chosen: Vec<&Suggestion> = chosen.into_iter().collect();
    let update = |group: &[&Suggestion]| {
        let rules: Vec<&Value> = group.iter().map(|suggestion| suggestion.rule).collect();
        let destination = group[0].destination;
        json!({"type": "addRules", "rules": rules, "behavior": "allow", "destination": destination})
    };
    chosen.chunk_by(|left, right| left.destination == right.destination).map(update).collect()
}
