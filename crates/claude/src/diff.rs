//! What an edit would do to its file, as a unified diff.

use std::path::Path;
use std::time::Duration;

use aye_core::MAX_DETAIL;
use similar::TextDiff;

use crate::payload::Payload;

/// Bytes. Larger texts are shown side by side, not compared.
const MAX_COMPARED: usize = 1024 * 1024;
/// Past this the comparison settles for a longer diff, which is still a correct one.
const PATIENCE: Duration = Duration::from_millis(50);

pub(crate) fn of_write(payload: &Payload) -> String {
    let content = payload.input("content");
    match current_text(payload).filter(|_| content.len() <= MAX_COMPARED) {
        Some(current) => compare(&current, content),
        None if Path::new(payload.input("file_path")).exists() => {
            format!("@@ replaces the whole file @@\n{}", marked('+', content))
        }
        None => format!("@@ new file @@\n{}", marked('+', content)),
    }
}

pub(crate) fn of_edit(payload: &Payload) -> String {
    let (old, new) = (payload.input("old_string"), payload.input("new_string"));
    let everywhere = payload.tool_input["replace_all"] == true;
    let edited = current_text(payload).filter(|_| !old.is_empty()).and_then(|current| {
        let found = current.matches(old).count();
        let count = if everywhere { found } else { found.min(1) };
        (count > 0 && count.saturating_mul(new.len()) <= MAX_COMPARED)
            .then(|| compare(&current, &current.replacen(old, new, count)))
    });
    edited.unwrap_or_else(|| {
        let place = if everywhere { "every occurrence" } else { "one occurrence" };
        format!("@@ {place} @@\n{}{}", marked('-', old), marked('+', new))
    })
}

fn current_text(payload: &Payload) -> Option<String> {
    let path = Path::new(payload.input("file_path"));
    String::from_utf8(aye_os::read_regular_file(path, MAX_COMPARED as u64).ok()?).ok()
}

fn compare(old: &str, new: &str) -> String {
    // Split by hand: the library also ends a line at a lone CR, which would hide the next mark.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff =
        TextDiff::configure().timeout(PATIENCE).newline_terminated(true).diff_slices(&old, &new);
    match diff.unified_diff().to_string() {
        same if same.is_empty() => "@@ no change @@\n".to_owned(),
        changes => changes,
    }
}

fn marked(mark: char, text: &str) -> String {
    let mut lines = String::with_capacity(text.len() + text.len().min(MAX_DETAIL));
    for line in text.split_terminator('\n') {
        lines.push(mark);
        lines.push_str(line);
        lines.push('\n');
    }
    lines
}
