//! Reads the two files that say what a session's terminal is doing. Neither is a documented
//! interface, so whatever is missing or unknown in them is passed over.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use aye_core::{Dialog, Local, Observation, SessionId};
use memchr::memmem;
use serde_json::Value;

use crate::payload::{Payload, list, text};
use crate::signal::message;

const MAX_STATUS_FILE: u64 = 64 * 1024;
/// Only the latest records matter, so a transcript that has grown by more is read from here on.
const MAX_TAIL: u64 = 512 * 1024;

pub struct Watcher {
    session: SessionId,
    status_file: Option<PathBuf>,
    status_stamp: Option<(SystemTime, u64)>,
    transcript: Option<PathBuf>,
    /// Where the first unread line starts.
    offset: u64,
    length_seen: u64,
}

impl Watcher {
    pub fn new(session: SessionId, local: &Local) -> Watcher {
        let (status_file, transcript) = (local.status_file.clone(), local.transcript.clone());
        // What a resumed session did earlier is not news.
        let offset = transcript.as_deref().and_then(regular_length).unwrap_or(0);
        Watcher {
            session,
            status_file,
            status_stamp: None,
            transcript,
            offset,
            length_seen: offset,
        }
    }

    /// What has changed since the last call. With no change, this costs two `stat` calls.
    pub fn poll(&mut self) -> Vec<Observation> {
        let mut seen = Vec::new();
        if let Some(lines) = self.new_lines() {
            seen.push(Observation::Progress);
            seen.extend(lines.split(|byte| *byte == b'\n').filter_map(record).flatten());
        }
        seen.extend(self.status().into_iter().flatten());
        seen
    }

    fn status(&mut self) -> Option<[Observation; 2]> {
        let path = self.status_file.as_ref()?;
        let metadata = fs::metadata(path).ok()?;
        let stamp = (metadata.modified().ok()?, metadata.len());
        if self.status_stamp == Some(stamp) {
            return None;
        }
        // A file caught half-written fails here, and is read again next time.
        let status: Value =
            serde_json::from_slice(&aye_os::read_regular_file(path, MAX_STATUS_FILE).ok()?).ok()?;
        self.status_stamp = Some(stamp);
        if status["sessionId"].as_str().is_some_and(|id| id != self.session.as_str()) {
            return None;
        }
        let dialog = match (text(&status["status"]), text(&status["waitingFor"])) {
            ("waiting", "dialog open") => Dialog::Other,
            ("waiting", _) => Dialog::Prompt,
            ("busy" | "idle" | "shell", _) => Dialog::Closed { since: stamp.0.into() },
            _ => return None,
        };
        let at_rest = matches!(text(&status["status"]), "idle" | "shell");
        Some([Observation::Dialog(dialog), Observation::Busy(!at_rest)])
    }

    /// The end of the transcript, whether or not it is new.
    pub(crate) fn tail(mut self) -> Option<Vec<u8>> {
        (self.offset, self.length_seen) = (0, 0);
        self.new_lines()
    }

    fn new_lines(&mut self) -> Option<Vec<u8>> {
        let path = self.transcript.as_ref()?;
        let length = regular_length(path).filter(|length| *length != self.length_seen)?;
        self.length_seen = length;
        let start = self.offset.clamp(length.saturating_sub(MAX_TAIL), length);
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(start)).ok()?;
        let mut lines = Vec::new();
        file.take(length - start).read_to_end(&mut lines).ok()?;
        lines.truncate(memchr::memrchr(b'\n', &lines).map_or(0, |end| end + 1));
        self.offset = start + lines.len() as u64;
        Some(lines)
    }
}

fn regular_length(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
}

fn record(line: &[u8]) -> Option<Vec<Observation>> {
    let kinds = [r#""call-started""#, r#""declined-call""#, r#""assistant""#];
    kinds.iter().find_map(|kind| memmem::find(line, kind.as_bytes()))?;
    let record: Value = serde_json::from_slice(line).ok()?;
    let call = || record["toolUseId"].as_str().map(str::to_owned);
    Some(match text(&record["type"]) {
        "call-started" => vec![Observation::CallStarted(call()?)],
        "declined-call" => vec![Observation::CallDeclined(call()?)],
        "assistant" if record["isApiErrorMessage"] != true => {
            list(&record["message"]["content"]).iter().filter_map(block).collect()
        }
        _ => return None,
    })
}

fn block(block: &Value) -> Option<Observation> {
    match text(&block["type"]) {
        "text" => Some(Observation::Said(message(text(&block["text"])))),
        "tool_use" => {
            let [tool_use_id, tool_name, tool_input] =
                ["id", "name", "input"].map(|field| block[field].clone());
            let payload = Payload { tool_use_id, tool_name, tool_input, ..Payload::default() };
            Some(Observation::Called { call: payload.call(), summary: payload.summary() })
        }
        _ => None,
    }
}
