//! Small pieces of the agent's text, and of time, as HTML.

use aye_core::{Risk, RiskLevel, Time};
use maud::{Markup, html};

use super::icons::{self, icon};

pub(super) fn place(project: &str, branch: Option<&str>, host: Option<&str>) -> Markup {
    html! {
        b.project { (project) }
        @if let Some(host) = host { span.tag { "@" (host) } }
        @if let Some(branch) = branch { span.branch { (icon(icons::BRANCH)) (branch) } }
    }
}

/// The script keeps this counting, in the reader's language.
pub(super) fn elapsed(since: Time) -> Markup {
    html! { time data-since=(since.0) datetime=(since.timestamp()) {} }
}

/// The script fills this in, in the reader's time zone.
pub(super) fn clock(time: Time) -> Markup {
    html! { time data-at=(time.0) datetime=(time.timestamp()) {} }
}

/// A command with its risky parts marked.
pub(super) fn marked(command: &str, risks: &[Risk]) -> Markup {
    let mut levels: Vec<Option<RiskLevel>> = vec![None; command.len()];
    for risk in risks.iter().filter(|risk| !risk.part.is_empty()) {
        for (start, part) in command.match_indices(risk.part.as_str()) {
            levels[start..start + part.len()]
                .iter_mut()
                .for_each(|level| *level = Some(risk.level).max(*level));
        }
    }
    let mut rest = command;
    let runs = levels.chunk_by(PartialEq::eq).map(|run| {
        let text;
        (text, rest) = rest.split_at(run.len());
        (run[0], text)
    });
    html! {
        @for (level, text) in runs {
            @match level {
                Some(level) => mark.destructive[level == RiskLevel::Destructive] { (text) },
                None => (text),
            }
        }
    }
}

/// A file's path, from the project's folder if it is in there.
pub(super) fn path(path: &str, folder: Option<&str>) -> Markup {
    let inside = folder
        .filter(|it| !it.is_empty())
        .and_then(|it| path.strip_prefix(it)?.strip_prefix(['/', '\\']));
    html! { code title=(path) { (inside.filter(|it| !it.contains("..")).unwrap_or(path)) } }
}

/// Nothing for a cut diff, whose counts would be too low.
pub(super) fn diff_counts(diff: &str, cut: bool) -> Markup {
    let [added, removed] = aye_core::changed_lines(diff);
    html! { @if !cut { span { ins { "+" (added) } " " del { "−" (removed) } } } }
}

/// Lines of one kind share an element, which keeps a long diff cheap to lay out.
pub(super) fn diff(diff: &str) -> Markup {
    let lines: Vec<&str> = diff.split_inclusive('\n').collect();
    html! {
        @for run in lines.chunk_by(|above, below| above.bytes().next() == below.bytes().next()) {
            @match run[0].bytes().next() {
                Some(b'+') => ins { (run.concat()) },
                Some(b'-') => del { (run.concat()) },
                Some(b' ') => span { (run.concat()) },
                _ => i { (run.concat()) },
            }
        }
    }
}

/// An id as one segment of an address. The agent's ids need no escaping, but any hook can name one.
pub(super) fn in_path(id: &str) -> String {
    percent_encoding::utf8_percent_encode(id, percent_encoding::NON_ALPHANUMERIC).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn risky_parts_are_marked_and_all_of_it_is_escaped() {
        let risk = |level, part: &str| Risk { level, reason: "why".into(), part: part.into() };
        let risks = [risk(RiskLevel::Destructive, "rm -rf 源"), risk(RiskLevel::Routine, "源 <b>")];
        assert_eq!(
            marked("ls && rm -rf 源 <b>", &risks).into_string(),
            r#"ls &amp;&amp; <mark class="destructive">rm -rf 源</mark><mark class=""> &lt;b&gt;</mark>"#,
        );
    }
}
