//! Triage and notify commands that a test scripts, and what `aye supervise` reports.

use std::fs;

use serde_json::Value;

use crate::{Sandbox, poll};

/// Takes the next line of `replies` as a shell command, after keeping its prompt.
const TRIAGE: &str = r#"cd "$HOME"; cat >> triage-prompts; echo >> triage-calls
reply=$(sed -n "$(wc -l < triage-calls)p" replies); eval "${reply:-echo FINE}""#;
const NOTIFY: &str = r#"cd "$HOME"; [ ! -e notify-is-down ] && printf '%s\n' "$1" >> notified"#;

impl Sandbox {
    /// Each triage call runs the next of `replies`. `more` adds to the `[supervisor]` table.
    pub fn script_supervisor(&self, replies: &[&str], more: &str) {
        for (name, text) in
            [("triage.sh", TRIAGE), ("notify.sh", NOTIFY), ("replies", &replies.join("\n"))]
        {
            fs::write(self.home.join(name), text).unwrap();
        }
        self.write_config(&format!(
            "[supervisor]\ntriage.command = 'sh ~/triage.sh'\nnotify.command = 'sh ~/notify.sh'\n{more}\n"
        ));
    }

    /// A file of the home folder; empty if it is missing.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home.join(name)).unwrap_or_default()
    }

    pub fn triage_calls(&self) -> usize {
        self.read("triage-calls").lines().count()
    }

    /// The texts that the notify command has taken.
    pub fn notified(&self) -> Vec<String> {
        let all = self.read("notified");
        let arguments = serde_json::Deserializer::from_str(&all).into_iter::<Value>().flatten();
        arguments.map(|it| it["text"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits until it has taken `count` texts, and returns the last.
    #[track_caller]
    pub fn wait_for_notified(&self, count: usize) -> String {
        let all = poll(|| Some(self.notified()).filter(|all| all.len() >= count));
        let mut all = all.unwrap_or_else(|| panic!("{:?}\n{:#}", self.notified(), self.overview()));
        assert_eq!(all.len(), count, "{all:#?}");
        all.pop().unwrap()
    }

    pub fn overview(&self) -> Value {
        self.aye_json(&["supervise"])
    }

    /// Waits until the overview, as JSON, holds `text`.
    #[track_caller]
    pub fn wait_for_overview(&self, text: &str) -> Value {
        let found = poll(|| Some(self.overview()).filter(|it| it.to_string().contains(text)));
        found.unwrap_or_else(|| panic!("no {text:?} in {:#}", self.overview()))
    }

    /// Supervises the project's session once it is there. `terms` follow the goal.
    #[track_caller]
    pub fn supervise(&self, terms: &[&str]) {
        self.wait_for_overview("\"folder\"");
        self.aye(&[&["supervise", "--goal", "ship the parser"], terms].concat());
    }
}
