//! Claude Code runs one status line command, so aye's goes in front of the user's own:
//! `/path/aye statusline --before; theirs`. Theirs keeps its shell, its input and its text, and
//! still works if aye is deleted.

use serde_json::{Value, json};

use super::{Document, Step, SyntaxError};
use crate::payload::text;

const KEY: &str = "statusLine";
const PLACE: &[Step] = &[Step::Key(KEY)];
/// Otherwise a quiet session's line never hears of another session's prompt.
const REFRESH_SECONDS: u32 = 5;

impl Document {
    /// `program` is the absolute path of `aye`.
    pub fn install_status_line(&mut self, program: &str, ascii: bool) -> Result<(), SyntaxError> {
        let program = shlex::try_quote(program).expect("a path holds no NUL");
        let ours = format!("{program} statusline{}", if ascii { " --ascii" } else { "" });
        let settings = self.value()?;
        let command = text(&settings[KEY]["command"]);
        let theirs = after_ours(command).unwrap_or(command);
        let alone = json!({"type": "command", "command": ours, "refreshInterval": REFRESH_SECONDS});
        match settings.get(KEY) {
            None => self.append(&[], Some(KEY), &alone),
            Some(Value::Null) => self.replace(&[], KEY, &alone),
            _ if theirs.trim().is_empty() => self.replace(PLACE, "command", &ours.into()),
            _ => self.replace(PLACE, "command", &format!("{ours} --before; {theirs}").into()),
        }
    }

    pub fn remove_status_line(&mut self) -> Result<(), SyntaxError> {
        match after_ours(text(&self.value()?[KEY]["command"])) {
            None => Ok(()),
            Some("") => self.remove(PLACE),
            Some(theirs) => self.replace(PLACE, "command", &theirs.into()),
        }
    }
}

/// The rest of a command that begins with aye's.
fn after_ours(command: &str) -> Option<&str> {
    let (ours, theirs) = command.split_once(" --before; ").unwrap_or((command, ""));
    match &shlex::split(ours)?[..] {
        [program, verb, flags @ ..] if verb == "statusline" => {
            let is_aye = matches!(program.rsplit(['/', '\\']).next(), Some("aye" | "aye.exe"));
            (is_aye && flags.iter().all(|flag| flag == "--ascii")).then_some(theirs)
        }
        _ => None,
    }
}
