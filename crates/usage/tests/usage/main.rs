//! The scanner, the store and the reports together, on real files.

mod any_split;
mod bad_input;
mod counting;
mod days;
mod following;
mod pricing;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use aye_testkit::history;
use aye_usage::{Period, Prices, Report, Scan, Store, Sum};
use jiff::ZonedDateTime;
use serde_json::{Value, json};
use tempfile::TempDir;

const NOON: &str = "2027-01-02T12:00:00Z";

/// A folder of transcripts and a store. The store is opened afresh for each use, as after a restart.
struct Scratch {
    folder: TempDir,
    projects: PathBuf,
}

impl Scratch {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { projects: folder.path().join("claude/projects"), folder }
    }

    fn database(&self) -> PathBuf {
        self.folder.path().join("usage.db")
    }

    fn store(&self) -> Store {
        Store::open(&self.database()).unwrap()
    }

    fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.projects.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    fn plan(&self) -> Scan {
        Scan::plan(&self.store(), [&self.projects]).unwrap()
    }

    fn report_at(&self, now: &str, prices: &Prices, period: Period) -> Report {
        assert!(self.plan().run(&mut self.store(), |_| ()).unwrap().is_empty());
        Report::new(&self.store(), prices, &now.parse::<ZonedDateTime>().unwrap(), period).unwrap()
    }

    fn report(&self) -> Report {
        self.report_at("2027-01-02T23:00[UTC]", &Prices::default(), Period::default())
    }

    /// Output tokens and skipped lines.
    fn counts(&self) -> (i64, u64) {
        let report = self.report();
        (report.total.tokens.output, report.skipped_lines)
    }
}

/// A line of a transcript, with its keys in Claude Code's order.
fn record(id: &str, time: &str, model: &str, usage: &Value) -> String {
    format!(
        r#"{{"message":{{"id":"{id}","model":"{model}","content":[{{"type":"text","text":"Done."}}],"usage":{usage}}},"type":"assistant","timestamp":"{time}","cwd":"/home/dev/app","sessionId":"one"}}"#
    ) + "\n"
}

fn reply(id: &str, output: u32) -> String {
    reply_at(id, NOON, output)
}

fn reply_at(id: &str, time: &str, output: u32) -> String {
    record(id, time, "claude-opus-5-6", &json!({"input_tokens": 100, "output_tokens": output}))
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../claude/fixtures/transcripts").join(name)
}

/// In the order of [`history::Truth`].
fn four_counts(sum: &Sum) -> [u64; 4] {
    [sum.tokens.input, sum.tokens.output, sum.tokens.cache_write(), sum.tokens.cache_read]
        .map(i64::cast_unsigned)
}
