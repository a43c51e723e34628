//! What may leave the machine. Secrets are masked, files' contents stay behind, and a prompt can be
//! allowed only if nothing that matters was left out.

use aye_core::{
    Alert, Card, Detail, Prompt, PromptState, cut_line, cut_middle, mask_secrets, masks_only_tokens,
};

/// Bytes. With the lines around it, this fits both services' limit of 4,096.
const MAX_DETAIL: usize = 2200;
const MAX_BODY: usize = 3600;
const MAX_TITLE: usize = 100;
const MAX_FIELD: usize = 300;
/// Fields of a tool's input that hold a file's text.
const CONTENT_FIELDS: [&str; 7] =
    ["content", "contents", "edits", "new_source", "new_string", "old_string", "file_text"];

pub struct Telling {
    pub title: String,
    pub body: String,
    /// Whether the message shows enough for a yes.
    pub may_allow: bool,
}

/// `folder` is the project's. `with_rules` adds the rules that "always allow" would save. `carries` says
/// whether the service passes a text on whole.
pub fn prompt(
    prompt: &Prompt,
    folder: Option<&str>,
    with_rules: bool,
    carries: impl Fn(&str) -> bool,
) -> Telling {
    let card = &prompt.card;
    let (detail, whole) = detail(card);
    let masked = without_padding(&mask_secrets(&detail));
    let mut lines: Vec<String> = card
        .risks
        .iter()
        .map(|it| format!("⚠ {}", cut_line(&mask_secrets(&it.reason), 150)))
        .collect();
    lines.push(cut_middle(&masked, MAX_DETAIL));
    lines.extend(card.cwd_outside(folder).map(|cwd| format!("in {cwd}")));
    lines.extend(
        card.always
            .iter()
            .filter(|_| with_rules)
            .map(|rule| format!("Always allow saves {}", mask_secrets(rule))),
    );
    // Masking can take an operand, or code, for a secret.
    let is_intact = |part: &str| mask_secrets(&detail).contains(part);
    let risks_shown = masks_only_tokens(&detail)
        && (is_intact(&detail) || card.risks.iter().all(|risk| is_intact(&risk.part)));
    let (title, body) = (title(prompt), lines.join("\n"));
    let complete = whole && risks_shown && masked.len() <= MAX_DETAIL;
    let mut limit = MAX_BODY;
    loop {
        let may_allow = complete && body.len() <= limit;
        let body = cut_middle(&body, limit) + postscript(prompt, may_allow);
        if limit == 0 || carries(&format!("{title}\n{body}")) {
            return Telling { title, body, may_allow };
        }
        limit = limit * 3 / 4;
    }
}

fn postscript(prompt: &Prompt, may_allow: bool) -> &'static str {
    if prompt.state == PromptState::Terminal {
        "\n\nAnswer in the terminal."
    } else if !may_allow {
        "\n\nNot all of this can be shown here. To allow it, use the page or the terminal."
    } else if prompt.parked {
        "\n\nParked: the session went on with other work. Allowing this wakes it."
    } else {
        ""
    }
}

pub fn title(prompt: &Prompt) -> String {
    let what = match &prompt.card.detail {
        Detail::Plan(_) => "a plan",
        Detail::Questions(_) => "a question",
        _ => &prompt.card.tool,
    };
    cut_line(&format!("{}: {what}", prompt.place()), MAX_TITLE)
}

pub fn alert(alert: &Alert) -> Telling {
    let output = Some(&alert.last_output).filter(|output| !output.is_empty());
    let output = output
        .map(|output| format!("\n\nLast output:\n{}", cut_middle(output, 1000)))
        .unwrap_or_default();
    // An unknown tool's call is summarised as its JSON, which may hold a file.
    let text = alert.text.split_once("{\"").map_or(&*alert.text, |(before, _)| before);
    let body = cut_middle(&format!("{text}\n{}{output}", alert.particulars()), MAX_BODY);
    let title = cut_line(&format!("{}: {}", alert.name, alert.kind.name()), MAX_TITLE);
    Telling { title, body: mask_secrets(&body), may_allow: false }
}

/// The text to send, and whether it leaves out nothing that a yes depends on.
fn detail(card: &Card) -> (String, bool) {
    let edit = |what: String| (format!("{}\n{what}", card.summary), card.risks.is_empty());
    match &card.detail {
        Detail::None => (
            if card.summary.starts_with('{') { String::new() } else { card.summary.to_string() },
            false,
        ),
        Detail::Command(command) => match here_document(command) {
            Some(start) => {
                (format!("{}\n[... a file's text is not sent ...]", &command[..start]), false)
            }
            None => (command.to_string(), !card.cut),
        },
        Detail::Diff(_) if card.cut => edit("A large change; its text is not sent.".to_owned()),
        Detail::Diff(diff) => {
            let [added, removed] = aye_core::changed_lines(diff);
            edit(format!("+{added} -{removed} lines; their text is not sent."))
        }
        Detail::Plan(plan) => (plan.to_string(), !card.cut),
        Detail::Questions(questions) => {
            let options = |question: &aye_core::Question| -> String {
                question
                    .options
                    .iter()
                    .map(|it| format!("\n• {} {}", it.label, it.description))
                    .collect()
            };
            (
                questions
                    .iter()
                    .map(|it| format!("{}{}", it.text, options(it)))
                    .collect::<Vec<_>>()
                    .join("\n\n"),
                true,
            )
        }
        Detail::Text(text) if card.context.is_none() => (text.to_string(), !card.cut),
        Detail::Text(fields) => {
            let (shown, whole) = short_fields(fields);
            (shown, whole && !card.cut)
        }
    }
}

/// A notification shows only its first lines, and blanks must not push the rest out of sight.
fn without_padding(text: &str) -> String {
    const LONGEST_BLANK: usize = 24;
    let characters: Vec<char> = text.chars().collect();
    let runs = characters.chunk_by(|left, right| left.is_whitespace() == right.is_whitespace());
    let shortened = |run: &[char]| match run.iter().filter(|it| **it == '\n').count() {
        breaks @ 3.. => format!("\n<{} blank lines>\n", breaks - 1),
        breaks if run[0].is_whitespace() && run.len() > LONGEST_BLANK => {
            format!("{} <{} spaces> ", "\n".repeat(breaks), run.len() - breaks)
        }
        _ => run.iter().collect(),
    };
    runs.map(shortened).collect()
}

/// Where the text of a here-document that is written to a file starts.
fn here_document(command: &str) -> Option<usize> {
    let writes = |line: &&str| {
        line.contains("<<") && [">", "tee ", "apply", "patch"].iter().any(|it| line.contains(it))
    };
    let line = command.split_inclusive('\n').find(writes)?.strip_suffix('\n')?;
    Some(command.find(line)? + line.len())
}

/// Of a tool that aye does not know, any long or many-lined field could be a file.
fn short_fields(fields: &str) -> (String, bool) {
    let lines: Vec<&str> = fields.lines().collect();
    let mut whole = true;
    let shown = lines.chunk_by(|_, next| next.starts_with("  ")).map(|field| {
        let name = field[0].split(':').next().unwrap_or_default();
        if field.len() == 1 && field[0].len() <= MAX_FIELD && !CONTENT_FIELDS.contains(&name) {
            return field[0].to_owned();
        }
        whole = false;
        format!("{}: [... not sent ...]", cut_line(name, 40))
    });
    (shown.collect::<Vec<_>>().join("\n"), whole)
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::{Value, json};

    pub fn prompt_with(kind: &str, value: &str, risky_part: Option<&str>) -> super::Prompt {
        let risks: Value = risky_part
            .iter()
            .map(|part| json!({"level": "destructive", "reason": "risk", "part": part}))
            .collect();
        let card = json!({"tool": "T", "summary": "/p/file", "cwd": "/other/p", "detail": {"kind": kind, "value": value}, "risks": risks, "context": "{}"});
        let prompt = json!({"id": "p", "session": "s", "project": "p", "subagent": false, "asked": 0, "card": card,
            "state": "open", "has_terminal": true, "parked": false});
        serde_json::from_value(prompt).unwrap()
    }

    fn told(kind: &str, value: &str, risky_part: Option<&str>) -> (String, bool) {
        let telling =
            super::prompt(&prompt_with(kind, value, risky_part), Some("/p"), false, |_| true);
        assert!(telling.body.len() < 4000);
        (telling.body, telling.may_allow)
    }

    #[test]
    fn private_text_stays_and_a_yes_needs_the_risky_part() {
        let long = format!("echo {}; PRIVATE; echo {0}", "a ".repeat(2000));
        for (kind, value, risky_part, shown, may_allow) in [
            ("command", "API_TOKEN=PRIVATE make", None, "API_TOKEN=*** make", true),
            ("command", "rm -rf src", Some("rm -rf src"), "⚠ risk\nrm -rf src", true),
            ("command", "rm -rf --token PRIVATE", Some("rm -rf --token PRIVATE"), "***", false),
            ("command", "login --token 'a; PRIVATE; b'", None, "--token", false),
            (
                "command",
                &format!("ls{}; rm x", "\n".repeat(1500)),
                None,
                "ls\n<1499 blank lines>\n; rm x\nin /other/p",
                true,
            ),
            ("command", "git apply <<E\nPRIVATE\nE", None, "git apply", false),
            ("command", &long, None, "bytes cut", false),
            ("command", "cat > .env <<E\nPRIVATE\nE", None, "cat > .env <<E\n[...", false),
            ("command", "git commit -m \"$(cat <<E\nFix\nE\n)\"", None, "Fix", true),
            ("diff", "+PRIVATE\n-PRIVATE\n", None, "/p/file\n+1 -1 lines", true),
            ("diff", "+PRIVATE\n", Some(""), "⚠ risk", false),
            ("text", "target: staging", None, "target: staging", true),
            ("text", "content: PRIVATE\npath: a\nsql: x\n  PRIVATE", None, "path: a", false),
        ] {
            let (body, allowed) = told(kind, value, risky_part);
            assert!(body.contains(shown) && !body.contains("PRIVATE"), "{body}");
            assert_eq!(allowed, may_allow, "{body}");
        }
    }
}
