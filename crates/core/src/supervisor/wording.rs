//! Reading the agent's words by rule, and writing the supervisor's own.

use std::fmt::Write;

use super::Record;
use crate::{Activity, ActivityKind, Brief, MomentKind, Visible, mask_secrets};

pub const EARLY_STOP: &str = "You stopped before the goal was reached.";

const OUTPUT_LINES: usize = 8;
const OUTPUT_BYTES: usize = 800;
const CONTEXT_MOMENTS: usize = 12;
const CLOSING_REQUESTS: [&str; 4] =
    ["please confirm", "let me know which", "let me know how", "waiting for your"];
const PROMISES: [&str; 8] = [
    "next, i",
    "next i",
    "now i'll",
    "now i will",
    "i'll now",
    "i will now",
    "now let me",
    "i'll continue",
];

pub fn masked(text: &str) -> Visible {
    mask_secrets(text).into()
}

/// Masked first, since a cut could leave a secret unrecognisable.
pub fn masked_line(text: &str, limit: usize) -> Visible {
    Visible::line(&mask_secrets(text), limit)
}

pub fn last_lines(text: &str) -> Visible {
    Visible::block(&crate::last_lines(text, OUTPUT_LINES), OUTPUT_BYTES)
}

pub fn last_paragraph(text: &str) -> &str {
    text.trim_end().rsplit("\n\n").next().unwrap_or_default()
}

/// Whether the text ends in a question, leaving aside a list of options after it.
pub fn asks_a_question(text: &str) -> bool {
    let is_option = |line: &str| {
        let marker = line.split_whitespace().next().unwrap_or("-");
        matches!(marker, "-" | "*" | "•") || (marker.len() <= 3 && marker.ends_with(['.', ')']))
    };
    let asks = |line: &str| {
        let mut words = line.split_whitespace();
        line.contains('？')
            || words.any(|word| word.trim_end_matches(['*', '_', ')', '"']).ends_with('?'))
            || CLOSING_REQUESTS.iter().any(|request| line.to_lowercase().contains(request))
    };
    let mut lines = text.lines().rev();
    lines.find(|line| asks(line) || !is_option(line)).is_some_and(asks)
}

/// Whether the text ends by announcing work that did not follow.
pub fn promises_more(text: &str) -> bool {
    let ending = last_paragraph(text).to_lowercase().replace('’', "'");
    ending.ends_with(':') || PROMISES.iter().any(|promise| ending.contains(promise))
}

pub fn nudge(preface: &str, brief: &Brief) -> Visible {
    let Brief { nudge_message, goal, .. } = brief;
    let mut text = format!("{nudge_message}\n{preface}\nGoal: {goal}");
    if let Some(criteria) = &brief.criteria {
        let _ = write!(text, "\nDone when: {criteria}");
    }
    (text + "\nThis is automatic, and approves nothing. If you need the user, ask.").into()
}

/// What triage is shown. Each part is bounded where it is made.
pub fn context(record: &Record, activity: &[Activity]) -> String {
    let mut context = String::from("Timeline:\n");
    let earlier = record.timeline.len().saturating_sub(CONTEXT_MOMENTS);
    for moment in record.timeline.range(earlier..).filter(|it| it.kind != MomentKind::Supervision) {
        let _ = writeln!(context, "- {:?}: {}", moment.kind, moment.text);
    }
    context.push_str("Latest tool calls:\n");
    for call in activity.iter().filter(|activity| activity.kind == ActivityKind::Tool) {
        let _ = writeln!(context, "- {}", mask_secrets(&call.text));
    }
    context + "Last message:\n" + &record.said
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_and_promises_are_told_from_plain_endings() {
        for (text, question, promise) in [
            ("All tests pass.", false, false),
            ("Shall I delete it?", true, false),
            ("**Which one?**\n\n1. Postgres\n2. SQLite\n", true, false),
            ("Should I push? It would deploy.", true, false),
            ("要继续吗？", true, false),
            ("Please confirm before I drop the table.", true, false),
            ("Why did it fail? A typo.\n\nFixed now.", false, false),
            ("See https://example.org/?a=1 and `x?`.", false, false),
            ("Step 1 is done. Next, I’ll do step 2.", false, true),
            ("Running the tests:", false, true),
            ("", false, false),
        ] {
            assert_eq!((asks_a_question(text), promises_more(text)), (question, promise), "{text}");
        }
    }
}
