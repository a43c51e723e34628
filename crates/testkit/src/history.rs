//! Seeded Claude Code histories, with the totals that a correct reader must find.
//!
//! Records have the fields and key order of Claude Code 2.1. Sizes are long-tailed, and most bytes are tool output.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

/// What to generate.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub seed: u64,
    pub bytes: usize,
    /// The median size of a session's transcript.
    pub session_bytes: usize,
    /// The median size of a tool's output.
    pub output_bytes: usize,
}

impl Shape {
    pub fn typical(seed: u64, bytes: usize) -> Self {
        Self { seed, bytes, session_bytes: (bytes / 20).min(600_000), output_bytes: 900 }
    }
}

/// Input, output, cache write and cache read tokens of each message, by the time of its first complete record.
pub type Truth = BTreeMap<Timestamp, [u64; 4]>;

const MODELS: [&str; 4] =
    ["claude-opus-4-7", "claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5-20251001"];

/// Writes a history into `projects`, the folder of that name in Claude Code's configuration folder.
pub fn write(projects: &Path, shape: Shape) -> Truth {
    generate(shape, |name, text| {
        let path = projects.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    })
}

/// Hands each transcript to `save` with its relative path, in the order in which Claude Code would create them.
pub fn generate(shape: Shape, mut save: impl FnMut(String, &str)) -> Truth {
    let mut rng = Rng::with_seed(shape.seed);
    let mut author = Author {
        source: source_text(&mut rng),
        rng,
        shape,
        now: "2026-10-20T08:00:00Z".parse().unwrap(),
        truth: Truth::new(),
        session: String::new(),
        cwd: String::new(),
        sidechain: false,
    };
    let mut written = 0;
    let mut save = |author: &Author, name: &str, text: &str| {
        save(format!("{}/{}{name}.jsonl", author.cwd.replace('/', "-"), author.session), text);
        text.len()
    };
    let mut text = String::new();
    while written < shape.bytes {
        let previous = std::mem::take(&mut author.session);
        author.session = author.uuid();
        author.now += SignedDuration::from_mins(author.rng.i64(1..240));
        if !previous.is_empty() && author.rng.u8(..8) == 0 {
            // A fork starts as a copy of its parent under a new session id.
            text = text.replace(&previous, &author.session);
        } else {
            text.clear();
            author.cwd = format!("/home/dev/project{}", author.rng.u8(..12));
        }
        let size = author.long_tailed(shape.session_bytes).min(shape.bytes - written);
        author.converse(&mut text, size, false);
        written += save(&author, "", &text);
        while author.rng.u8(..5) < 2 {
            let mut side = String::new();
            let size = author.long_tailed(shape.session_bytes / 5);
            author.converse(&mut side, size, true);
            let name = format!("/subagents/agent-{:016x}", author.rng.u64(..));
            written += save(&author, &name, &side);
        }
    }
    author.truth
}

struct Author {
    rng: Rng,
    shape: Shape,
    /// Lines of code and prose, already escaped for JSON.
    source: Vec<String>,
    now: Timestamp,
    truth: Truth,
    session: String,
    cwd: String,
    sidechain: bool,
}

impl Author {
    fn converse(&mut self, out: &mut String, bytes: usize, sidechain: bool) {
        self.sidechain = sidechain;
        let model = MODELS[self.rng.usize(..MODELS.len())];
        let end = out.len() + bytes;
        let mut context = 15_000;
        while out.len() < end {
            let (prompt, reminder) = (self.text(120), self.text(600));
            self.record(
                out,
                &format!(r#""type":"user","message":{{"role":"user","content":"{prompt}"}}"#),
            );
            self.record(
                out,
                &format!(
                    r#""attachment":{{"type":"file","content":"{reminder}"}},"type":"attachment""#
                ),
            );
            loop {
                let calls = if out.len() >= end {
                    0
                } else {
                    [0, 1, 1, 1, 1, 1, 1, 2, 3][self.rng.usize(..9)]
                };
                self.reply(out, model, calls, &mut context);
                (0..calls).for_each(|_| self.tool_result(out));
                if calls == 0 {
                    break;
                }
            }
            self.record(
                out,
                r#""type":"system","subtype":"turn_duration","durationMs":5380,"isMeta":false"#,
            );
            writeln!(
                out,
                r#"{{"type":"last-prompt","lastPrompt":"{prompt}","sessionId":"{}"}}"#,
                self.session
            )
            .unwrap();
        }
    }

    /// One message: a record for each content block, each repeating the usage.
    fn reply(&mut self, out: &mut String, model: &str, calls: usize, context: &mut u64) {
        let mut blocks = Vec::new();
        if self.rng.bool() {
            let size = self.long_tailed(600);
            let (thought, signature) = (self.text(300), self.word(size));
            blocks.push(format!(
                r#"{{"type":"thinking","thinking":"{thought}","signature":"{signature}"}}"#
            ));
        }
        if calls == 0 || self.rng.bool() {
            blocks.push(format!(r#"{{"type":"text","text":"{}"}}"#, self.text(150)));
        }
        for _ in 0..calls {
            let (id, command) = (self.word(24), self.text(200));
            blocks.push(format!(
                r#"{{"id":"toolu_{id}","type":"tool_use","name":"Bash","input":{{"command":"{command}","description":"Run it"}}}}"#
            ));
        }
        let (id, request) = (self.word(24), self.uuid());
        let (input, output, write, read) =
            (self.rng.u64(1..9), self.rng.u64(20..900), self.rng.u64(..4000), *context);
        *context = (*context + write) % 180_000;
        let (hour, minutes) = if self.sidechain { (0, write) } else { (write, 0) };
        for (index, block) in blocks.iter().enumerate() {
            // Subagents write each block as it streams, so only their last record has the final count.
            let partial = self.sidechain && index + 1 < blocks.len();
            let so_far = if partial { index as u64 + 1 } else { output };
            self.record(
                out,
                &format!(
                    r#""message":{{"id":"msg_{id}","type":"message","role":"assistant","model":"{model}","content":[{block}],"stop_reason":"tool_use","stop_sequence":null,"usage":{{"input_tokens":{input},"cache_creation_input_tokens":{write},"cache_read_input_tokens":{read},"output_tokens":{so_far},"output_tokens_details":{{"thinking_tokens":0}},"server_tool_use":{{"web_search_requests":0,"web_fetch_requests":0}},"service_tier":"standard","cache_creation":{{"ephemeral_1h_input_tokens":{hour},"ephemeral_5m_input_tokens":{minutes}}},"inference_geo":"","iterations":[],"speed":"standard","fallback_credit":null}},"stop_details":null}},"apiBlockIndex":{index},"requestId":"req_{id}","requestRef":"{request}","requestedModel":"{model}","promptCacheRequested":"5m","type":"assistant""#
                ),
            );
            if index == if self.sidechain { blocks.len() - 1 } else { 0 } {
                self.truth.insert(self.now, [input, output, write, read]);
            }
        }
    }

    fn tool_result(&mut self, out: &mut String) {
        let (id, output) = (self.word(24), self.text(self.shape.output_bytes));
        // An agent's result carries a `usage` of its own, which repeats what its transcript holds.
        let usage = if self.rng.u8(..50) == 0 {
            r#","usage":{"input_tokens":7,"output_tokens":7000}"#
        } else {
            ""
        };
        writeln!(
            out,
            r#"{{"type":"call-started","sessionId":"{}","toolUseId":"toolu_{id}"}}"#,
            self.session
        )
        .unwrap();
        self.record(
            out,
            &format!(
                r#""type":"user","message":{{"role":"user","content":[{{"tool_use_id":"toolu_{id}","type":"tool_result","content":"{output}","is_error":false}}]}},"toolUseResult":{{"stdout":"{output}","stderr":"","interrupted":false{usage}}}"#
            ),
        );
    }

    fn record(&mut self, out: &mut String, fields: &str) {
        self.now += SignedDuration::from_millis(self.rng.i64(1..9000));
        let (parent, uuid) = (self.uuid(), self.uuid());
        let Self { now, cwd, session, sidechain, .. } = self;
        writeln!(
            out,
            r#"{{"parentUuid":"{parent}","isSidechain":{sidechain},{fields},"uuid":"{uuid}","timestamp":"{now:.3}","userType":"external","entrypoint":"cli","cwd":"{cwd}","sessionId":"{session}","version":"2.1.358","gitBranch":"main"}}"#
        )
        .unwrap();
    }

    /// Roughly log-normal: one value in a hundred is over twenty times the median.
    fn long_tailed(&mut self, median: usize) -> usize {
        let normal = (0..12).map(|_| self.rng.f64()).sum::<f64>() - 6.0;
        (median as f64 * (1.3 * normal).exp()) as usize + 1
    }

    fn text(&mut self, median: usize) -> String {
        let size = self.long_tailed(median);
        let mut text = String::new();
        while text.len() < size {
            text += &self.source[self.rng.usize(..self.source.len())];
        }
        text
    }

    fn word(&mut self, length: usize) -> String {
        (0..length).map(|_| self.rng.alphanumeric()).collect()
    }

    fn uuid(&mut self) -> String {
        let hex = format!("{:032x}", self.rng.u128(..));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }
}

fn source_text(rng: &mut Rng) -> Vec<String> {
    const WORDS: &str = r#"let fn self return if else for in match the a of to is and file test error value result usage message config = == => -> { } ( ) [0] ; , . // "name" "type": 'x' path/to/main.rs \d+ 42 naïve → String::new() assert_eq!(left, right);"#;
    const QUOTED: &str = r#"{"type":"assistant","timestamp":"2026-10-20T08:00:00Z","message":{"id":"msg_quoted","model":"claude-opus-4-7","usage":{"input_tokens":9,"output_tokens":9000}}}"#;
    let words: Vec<_> = WORDS.split(' ').collect();
    let mut line = || {
        let indent = "    ".repeat(rng.usize(..4));
        indent
            + &(0..rng.usize(1..16))
                .map(|_| words[rng.usize(..words.len())])
                .collect::<Vec<_>>()
                .join(" ")
    };
    let escaped = |line: String| {
        let json = serde_json::to_string(&(line + "\n")).unwrap();
        json[1..json.len() - 1].to_owned()
    };
    (0..2000).map(|_| line()).chain([QUOTED.to_owned()]).map(escaped).collect()
}
