//! Reads one piece of a transcript: the unit of work that a scan shares between cores.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::files::tail_hash;
use crate::ledger::{Message, Quarter};
use crate::lines::LineReader;
use crate::record::{Damaged, Reply, ReplyReader};
use crate::tokens::{Account, Tariff, Tokens};

#[derive(Default)]
pub(crate) struct Findings {
    /// Each one's `account` is an index into `accounts`.
    pub messages: Vec<Message>,
    pub accounts: Vec<Account>,
    indexes: HashMap<Account, u32>,
    pub skipped_lines: u64,
    /// The offset after the last finished line, with the hash of what precedes it.
    pub end: Option<(u64, i64)>,
}

pub(crate) fn read(lines: &mut LineReader, path: &Path, range: Range<u64>) -> io::Result<Findings> {
    let file = File::open(path)?;
    let file_name = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut findings = Findings::default();
    let mut replies = ReplyReader::default();
    let end = lines.read(&file, range, |line| match replies.read(&line.text) {
        Ok(Some(reply)) => findings.add(&reply, &file_name),
        Ok(None) => {}
        Err(Damaged) => findings.skipped_lines += u64::from(line.finished),
    })?;
    if let Some(end) = end {
        findings.end = Some((end, tail_hash(&file, end)?));
    }
    Ok(findings)
}

impl Findings {
    fn add(&mut self, reply: &Reply, file_name: &str) {
        let session = if reply.session.is_empty() { file_name } else { &reply.session };
        let billed = [(&*reply.model, &reply.usage)].into_iter().chain(reply.usage.advisors());
        for (part, (model, usage)) in (0..).zip(billed) {
            let (tokens, tariff) = (usage.tokens(), usage.tariff());
            if tokens == Tokens::default() {
                // An API error is recorded as a message that used nothing.
                continue;
            }
            let id = xxh3_64_with_seed(reply.id.as_bytes(), part);
            let account = self.account(session, &reply.cwd, model, tariff);
            let counts = tokens.to_array().map(|count| count as u32);
            self.messages.push(Message { id, quarter: Quarter::of(reply.time), account, counts });
        }
    }

    fn account(&mut self, session: &str, project: &str, model: &str, tariff: Tariff) -> u32 {
        let fits = |known: &Account| {
            (&*known.session, &*known.model, known.tariff) == (session, model, tariff)
        };
        if let Some(last) =
            self.messages.last().filter(|last| fits(&self.accounts[last.account as usize]))
        {
            return last.account;
        }
        let account = Account {
            session: session.into(),
            project: project.into(),
            model: model.into(),
            tariff,
        };
        *self.indexes.entry(account).or_insert_with_key(|account| {
            self.accounts.push(account.clone());
            self.accounts.len() as u32 - 1
        })
    }
}
