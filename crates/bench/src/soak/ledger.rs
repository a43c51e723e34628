//! What devices said and hooks heard, kept outside the daemon and compared with its log at the end.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use aye_core::Verdict;
use aye_store::{Filter, Row, Store};

const COMPLAINTS_SHOWN: usize = 20;

#[derive(Default)]
pub struct Ledger(Mutex<Book>);

#[derive(Default)]
struct Book {
    /// By number, which each prompt carries in its command.
    prompts: Vec<Prompt>,
    answered: usize,
    /// The rows that were on a page when it was destroyed.
    destroyed: Vec<Row>,
    broken: Vec<String>,
}

#[derive(Debug, Default)]
struct Prompt {
    is_process: bool,
    sent: Vec<Verdict>,
    /// What devices were told had counted.
    acknowledged: Vec<Verdict>,
    heard: Option<Verdict>,
}

pub fn command(number: usize) -> String {
    format!("make job{number}")
}

pub fn number_in(summary: &str) -> Option<usize> {
    summary.strip_prefix("make job")?.parse().ok()
}

impl Ledger {
    /// Returns the new prompt's number.
    pub fn raise(&self, is_process: bool) -> usize {
        let prompts = &mut self.lock().prompts;
        prompts.push(Prompt { is_process, ..Prompt::default() });
        prompts.len() - 1
    }

    /// Called before the answer leaves its device.
    pub fn send(&self, number: usize, verdict: Verdict) {
        self.lock().prompts[number].sent.push(verdict);
    }

    pub fn acknowledge(&self, number: usize, verdict: Verdict) {
        self.lock().prompts[number].acknowledged.push(verdict);
    }

    pub fn hear(&self, number: usize, verdict: Verdict) {
        let mut book = self.lock();
        book.answered += 1;
        book.prompts[number].heard = Some(verdict);
        if !book.prompts[number].sent.contains(&verdict) {
            book.broken.push(format!("prompt {number} got {verdict:?}, which no device had said"));
        }
    }

    pub fn answered(&self) -> usize {
        self.lock().answered
    }

    pub fn excuse(&self, destroyed: Vec<Row>) {
        self.lock().destroyed.extend(destroyed);
    }

    pub fn require(&self, holds: bool, complaint: impl FnOnce() -> String) {
        if !holds {
            self.lock().broken.push(complaint());
        }
    }

    /// Prints the totals, and returns what was broken.
    pub fn settle(&self, store: &Store) -> Vec<String> {
        let Book { prompts, destroyed, mut broken, .. } = std::mem::take(&mut *self.lock());
        let rows = store.read_log(&Filter::default()).unwrap();
        let mut logged: HashMap<usize, Vec<Verdict>> = HashMap::new();
        for Row { entry, .. } in rows.iter().chain(&destroyed) {
            if let Some(number) =
                number_in(&entry.summary).filter(|_| entry.outcome.verdict != Verdict::None)
            {
                logged.entry(number).or_default().push(entry.outcome.verdict);
            }
        }
        let mut unheard = 0;
        for (number, prompt) in prompts.iter().enumerate() {
            let logged = logged.get(&number).map_or(&[][..], Vec::as_slice);
            let heard = prompt.heard.as_slice();
            // The daemon can die between storing an answer and passing it on.
            unheard += usize::from(heard.is_empty() && !logged.is_empty());
            let faults = [
                (
                    !heard.is_empty() && logged != heard,
                    "the log does not have the hook's answer, once",
                ),
                (
                    !prompt.acknowledged.is_empty() && prompt.acknowledged != heard,
                    "a device was misled",
                ),
                (
                    logged.iter().any(|it| !prompt.sent.contains(it)),
                    "the log has an answer that nobody gave",
                ),
            ];
            let faults = faults.into_iter().filter(|(found, _)| *found);
            broken.extend(
                faults.map(|(_, what)| format!("{what}: {number}, {prompt:?}, logged {logged:?}")),
            );
        }
        let count = |counted: fn(&Prompt) -> bool| prompts.iter().filter(|it| counted(it)).count();
        println!(
            "{} prompts raised, {} by real hook processes; {} allowed, {} denied, {} left to the terminal or withdrawn",
            prompts.len(),
            count(|it| it.is_process),
            count(|it| it.heard == Some(Verdict::Allow)),
            count(|it| it.heard == Some(Verdict::Deny)),
            count(|it| it.heard.is_none()),
        );
        println!(
            "{} answers acknowledged, {} prompts raced for; {} log rows, {} destroyed with their page, {unheard} stored but never heard",
            count(|it| !it.acknowledged.is_empty()),
            count(|it| it.sent.len() > 1),
            rows.len(),
            destroyed.len(),
        );
        if broken.len() > COMPLAINTS_SHOWN {
            let more = broken.split_off(COMPLAINTS_SHOWN).len();
            broken.push(format!("and {more} more"));
        }
        broken
    }

    fn lock(&self) -> MutexGuard<'_, Book> {
        self.0.lock().unwrap()
    }
}
