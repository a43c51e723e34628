//! Finds the usage in one line of a transcript.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use memchr::{memchr, memchr2_iter};
use serde::Deserialize;

use crate::lines::Text;
use crate::tokens::{Tariff, Tokens};

/// Inside a JSON string this would be written with backslashes, so quoted records rarely get as far as the parser.
pub(crate) static USAGE_KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""usage""#));
static MESSAGE_ID: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""message":{"id":""#));

/// Whether the start of a line shows that it is the user's record, as a tool's output is. Those hold
/// most of the bytes, and need no search.
pub(crate) fn is_users(start: &[u8]) -> bool {
    static TYPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""type":"user""#));
    let fields = start.get(1..start.len().min(512)).unwrap_or_default();
    // Before the next brace, a key is the record's own.
    TYPE.find(&fields[..memchr(b'{', fields).unwrap_or(fields.len())]).is_some()
}

/// A line that is not a record, or an assistant's record whose usage cannot be read.
pub(crate) struct Damaged;

/// One record of an assistant's message.
pub(crate) struct Reply<'a> {
    pub id: Cow<'a, str>,
    pub model: Cow<'a, str>,
    pub time: Timestamp,
    pub session: Cow<'a, str>,
    pub cwd: Cow<'a, str>,
    pub usage: Usage,
}

/// Reads the lines of one transcript in order. Searching is many times cheaper than parsing, so it parses only the
/// lines that mention usage and do not repeat the one before.
#[derive(Default)]
pub(crate) struct ReplyReader {
    last_id: Vec<u8>,
    last_usage: Vec<u8>,
}

impl ReplyReader {
    pub fn read<'a>(&mut self, text: &Text<'a>) -> Result<Option<Reply<'a>>, Damaged> {
        let Text::Buffered(line) = *text else { return parse(text) };
        if !matches!(line.trim_ascii(), [] | [b'{', .., b'}']) {
            return Err(Damaged);
        }
        let found = (!is_users(line)).then(|| USAGE_KEY.find(line));
        let Some(start) = found.flatten() else { return Ok(None) };
        let usage = &line[start..];
        if USAGE_KEY.find(&usage[1..]).is_some() {
            // Only the parser can tell which of them is the message's own.
            return parse(text);
        }
        if self.repeats(line, usage) {
            return Ok(None);
        }
        let reply = parse(text)?;
        if let Some(reply) = &reply {
            reply.id.as_bytes().clone_into(&mut self.last_id);
            through_closing_brace(usage).clone_into(&mut self.last_usage);
        }
        Ok(reply)
    }

    /// Each content block of a message is a record with the same id and, mostly, the same usage.
    fn repeats(&self, line: &[u8], usage: &[u8]) -> bool {
        let id = || {
            line[MESSAGE_ID.find(line)? + MESSAGE_ID.needle().len()..]
                .split(|&byte| byte == b'"')
                .next()
        };
        !self.last_id.is_empty()
            && usage.starts_with(&self.last_usage)
            && id() == Some(&self.last_id)
    }
}

fn through_closing_brace(text: &[u8]) -> &[u8] {
    let mut depth = 0;
    let end = memchr2_iter(b'{', b'}', text).find(|&index| {
        depth += if text[index] == b'{' { 1 } else { -1 };
        depth == 0
    });
    end.map_or(text, |end| &text[..=end])
}

fn parse<'a>(text: &Text<'a>) -> Result<Option<Reply<'a>>, Damaged> {
    let record = match text.parse::<Record>() {
        Ok(record) => record,
        // Records of other kinds are free to use the same field names for other things.
        Err(_) if text.parse::<AnyRecord>().is_ok_and(|record| record.kind != Kind::Assistant) => {
            return Ok(None);
        }
        Err(_) => return Err(Damaged),
    };
    let (Kind::Assistant, Some(Message { id, model, usage: Some(usage) })) =
        (record.kind, record.message)
    else {
        return Ok(None);
    };
    if id.is_empty() {
        return Err(Damaged);
    }
    let time = record.timestamp.parse().map_err(|_| Damaged)?;
    Ok(Some(Reply { id, model, time, session: record.session, cwd: record.cwd, usage }))
}

#[derive(Deserialize, Default, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    User,
    Assistant,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct AnyRecord {
    #[serde(rename = "type", default)]
    kind: Kind,
}

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(rename = "type", default)]
    kind: Kind,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(borrow, default)]
    timestamp: Cow<'a, str>,
    #[serde(borrow, default, rename = "sessionId")]
    session: Cow<'a, str>,
    #[serde(borrow, default)]
    cwd: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow, default)]
    id: Cow<'a, str>,
    #[serde(borrow, default)]
    model: Cow<'a, str>,
    usage: Option<Usage>,
}

/// Counts are 32 bits wide, so no sum of them can overflow and an absurd one is damage.
#[derive(Deserialize)]
pub(crate) struct Usage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerTools>,
    speed: Option<Word>,
    inference_geo: Option<Word>,
    iterations: Option<Vec<Usage>>,
    // An iteration is a usage with these two more.
    #[serde(rename = "type")]
    kind: Option<Word>,
    model: Option<String>,
}

#[derive(Deserialize)]
struct CacheCreation {
    ephemeral_5m_input_tokens: Option<u32>,
    ephemeral_1h_input_tokens: Option<u32>,
}

#[derive(Deserialize)]
struct ServerTools {
    web_search_requests: Option<u32>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Word {
    Fast,
    Us,
    AdvisorMessage,
    #[serde(other)]
    Other,
}

impl Usage {
    pub fn tokens(&self) -> Tokens {
        let count = |value: Option<u32>| i64::from(value.unwrap_or(0));
        let (minutes, hour) = self.cache_creation.as_ref().map_or((0, 0), |written| {
            (count(written.ephemeral_5m_input_tokens), count(written.ephemeral_1h_input_tokens))
        });
        Tokens {
            input: count(self.input_tokens),
            output: count(self.output_tokens),
            cache_read: count(self.cache_read_input_tokens),
            // Older records give only the sum, and the default lifetime is five minutes.
            cache_write_5m: minutes.max(count(self.cache_creation_input_tokens) - hour),
            cache_write_1h: hour,
            web_searches: count(
                self.server_tool_use.as_ref().and_then(|tools| tools.web_search_requests),
            ),
        }
    }

    pub fn tariff(&self) -> Tariff {
        Tariff::new(
            self.speed == Some(Word::Fast),
            self.inference_geo == Some(Word::Us),
            self.tokens().prompt(),
        )
    }

    /// Another model that this one consulted is billed on top; other iterations are already in the counts.
    pub fn advisors(&self) -> impl Iterator<Item = (&str, &Usage)> {
        let advisors =
            self.iterations.iter().flatten().filter(|step| step.kind == Some(Word::AdvisorMessage));
        advisors.map(|step| (step.model.as_deref().unwrap_or_default(), step))
    }
}
