//! Claude Code as a program that aye starts, or types into.

/// What an empty input box may show.
const PLACEHOLDERS: [&str; 2] = ["", "Send a message to try again"];
/// Lines of status that can stand below the input box.
const FOOTER_LINES: usize = 6;

/// A run that can only answer: no tools, no MCP servers, no hooks and no saved session.
pub fn triage_command(model: &str) -> Vec<String> {
    let words = [
        "claude",
        "-p",
        "--model",
        model,
        "--no-session-persistence",
        "--strict-mcp-config",
        "--settings",
        r#"{"disableAllHooks":true}"#,
        "--tools",
        "",
    ];
    words.map(str::to_owned).into()
}

/// Whether a variable ties a process to one session, so that another program must not inherit it.
pub fn is_session_variable(name: &str) -> bool {
    let names = ["CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_ENTRYPOINT"];
    let families = ["CLAUDE_CODE_SESSION_", "CLAUDE_CODE_MESSAGING_", "CLAUDE_CODE_CHILD_"];
    names.contains(&name) || families.iter().any(|family| name.starts_with(family))
}

/// Whether a terminal's `screen` ends in the input box of an idle session, with nothing typed.
/// Anything unfamiliar is a no.
pub fn input_box_is_empty(screen: &str) -> bool {
    let is_rule = |line: &str| line.starts_with("────");
    let lines: Vec<&str> = screen.trim_end().lines().collect();
    let Some(bottom) = lines.iter().rposition(|line| is_rule(line)) else { return false };
    let ([.., top, input], footer) = lines.split_at(bottom) else { return false };
    is_rule(top)
        && input.strip_prefix('❯').is_some_and(|typed| PLACEHOLDERS.contains(&typed.trim()))
        && footer.len() <= FOOTER_LINES
        && !footer.iter().any(|line| line.contains("esc to"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_idle_screen_with_nothing_typed_takes_a_paste() {
        let screen =
            |name| std::fs::read_to_string(format!("fixtures/screens/{name}.txt")).unwrap();
        for name in ["idle-fresh", "api-error-500"] {
            assert!(input_box_is_empty(&screen(name)), "{name}");
        }
        for name in ["working", "permission-bash", "ask-user-question", "killed", "exited"] {
            assert!(!input_box_is_empty(&screen(name)), "{name}");
        }
        for draft in ["❯ half a thou", "❯\n  a second line"] {
            assert!(!input_box_is_empty(&screen("idle-fresh").replace('❯', draft)), "{draft}");
        }
    }
}
