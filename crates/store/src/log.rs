//! The decision log.

use aye_core::{By, Entry, Outcome, PromptId, Time, Verdict, mask_secrets};
use rusqlite::{named_params, params};

use crate::{Result, Store};

/// A retracted answer is at most this many rows from the end.
const RETRACT_REACH: i64 = 2000;

const NEXT_REVISION: &str = "(SELECT coalesce(max(revision), 0) + 1 FROM log)";

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub entry: Entry,
    /// Grows with every write, a correction included.
    pub revision: i64,
}

/// Which rows to read. Every field that is set must match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub verdict: Option<Verdict>,
    pub tool: Option<String>,
    /// A device's id or name, or "device" for any, or "terminal", "rule" and so on.
    pub by: Option<String>,
    /// The start of a session's id.
    pub session: Option<String>,
    /// Found anywhere in the summary, note, tool or project.
    pub text: Option<String>,
    pub before_number: Option<i64>,
    pub after_revision: Option<i64>,
    /// Only the newest so many.
    pub limit: Option<usize>,
}

impl Store {
    /// Adds an entry, or corrects the one with its number. Secrets are masked here, on the only
    /// way in.
    pub fn record(&self, entry: &Entry) -> Result<()> {
        let sql = format!(
            "INSERT OR REPLACE INTO log VALUES (?, {NEXT_REVISION}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        );
        let Outcome { verdict, by, note } = &entry.outcome;
        self.connection.prepare_cached(&sql)?.execute(params![
            entry.number,
            entry.time.0,
            entry.prompt.as_ref().map(PromptId::as_str),
            entry.session.as_str(),
            entry.project.as_str(),
            entry.folder.as_str(),
            entry.tool.as_str(),
            verdict.name(),
            by.name(),
            by.device().map(|id| id.as_str()),
            entry.waited_ms,
            mask_secrets(&entry.summary),
            note.as_deref().map(mask_secrets),
        ])?;
        Ok(())
    }

    /// Notes that an answer, though stored, never reached its hook.
    pub fn retract(&self, prompt: &PromptId) -> Result<()> {
        let sql = format!(
            "UPDATE log SET revision = {NEXT_REVISION}, verdict = 'none', device = NULL, decider = ?1,
                 note = verdict || ' from ' || decider || ' was lost in a restart; asked again'
             WHERE prompt = ?2 AND device IS NOT NULL AND number > (SELECT max(number) FROM log) - ?3"
        );
        self.connection.prepare_cached(&sql)?.execute(params![
            By::Nobody.name(),
            prompt.as_str(),
            RETRACT_REACH
        ])?;
        Ok(())
    }

    /// The highest number and the highest revision in the log.
    pub fn log_end(&self) -> Result<(i64, i64)> {
        let sql = "SELECT coalesce((SELECT max(number) FROM log), 0), coalesce((SELECT max(revision) FROM log), 0)";
        Ok(self.connection.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?)
    }

    /// Removes what is older than `before`, up to the first row that is recent: one that follows
    /// such a row only looks old, because the clock was behind. The newest row always stays, so
    /// that numbers and revisions never start again.
    pub fn prune_log(&self, before: Time, now: Time) -> Result<usize> {
        let sql = "DELETE FROM log WHERE time < ?1 AND revision < (SELECT max(revision) FROM log)
                   AND number < coalesce(
                       (SELECT number FROM log WHERE time BETWEEN ?1 AND ?2 ORDER BY number LIMIT 1),
                       (SELECT max(number) FROM log))";
        Ok(self.connection.execute(sql, [before.0, now.0])?)
    }

    /// Oldest first; with `after_revision`, in the order of writing.
    pub fn read_log(&self, filter: &Filter) -> Result<Vec<Row>> {
        // The plus keeps SQLite from picking the index of the column that it does not sort by.
        let (order, number, revision) = match filter.after_revision {
            Some(_) => ("revision", "+number", "revision"),
            None => ("number", "number", "+revision"),
        };
        let sql = format!(
            r"SELECT * FROM log
              WHERE {number} < :before AND {revision} > :after
                AND (:verdict IS NULL OR verdict = :verdict)
                AND (:tool IS NULL OR tool = :tool COLLATE NOCASE)
                AND (:by IS NULL OR device = :by OR (:by = 'device' AND device IS NOT NULL) OR decider = :by COLLATE NOCASE)
                AND (:session IS NULL OR session LIKE :session ESCAPE '\')
                AND (:text IS NULL OR summary LIKE :text ESCAPE '\' OR note LIKE :text ESCAPE '\'
                     OR project LIKE :text ESCAPE '\' OR tool LIKE :text ESCAPE '\')
              ORDER BY {order} DESC LIMIT :limit"
        );
        let mut statement = self.connection.prepare_cached(&sql)?;
        let values = named_params! {
            ":before": filter.before_number.unwrap_or(i64::MAX),
            ":after": filter.after_revision.unwrap_or(0),
            ":verdict": filter.verdict.map(Verdict::name),
            ":tool": filter.tool,
            ":by": filter.by,
            ":session": filter.session.as_deref().map(|start| format!("{}%", literal(start))),
            ":text": filter.text.as_deref().map(|text| format!("%{}%", literal(text))),
            ":limit": filter.limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1),
        };
        let mut rows = statement.query_map(values, row)?.collect::<rusqlite::Result<Vec<Row>>>()?;
        rows.reverse();
        Ok(rows)
    }
}

/// `text` as a LIKE pattern that matches only itself.
fn literal(text: &str) -> String {
    text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_")
}

fn row(row: &rusqlite::Row) -> rusqlite::Result<Row> {
    let text = |index: usize| row.get::<_, String>(index);
    let optional = |index: usize| row.get::<_, Option<String>>(index);
    let entry = Entry {
        number: row.get(0)?,
        time: Time(row.get(2)?),
        prompt: optional(3)?.map(Into::into),
        session: text(4)?.into(),
        project: text(5)?.into(),
        folder: text(6)?.into(),
        tool: text(7)?.into(),
        outcome: Outcome {
            verdict: Verdict::from_name(&text(8)?).unwrap_or(Verdict::None),
            by: By::from_parts(&text(9)?, optional(10)?.map(Into::into)),
            note: optional(13)?.map(Into::into),
        },
        waited_ms: row.get(11)?,
        summary: text(12)?.into(),
    };
    Ok(Row { entry, revision: row.get(1)? })
}

#[cfg(test)]
mod tests {
    use aye_core::{DeviceId, SessionId};

    use super::*;

    fn entry(number: i64, summary: &str, verdict: Verdict) -> Entry {
        Entry {
            number,
            time: Time(number * 1000),
            prompt: Some(PromptId::new(&format!("p{number}"))),
            session: SessionId::new("abc-123"),
            project: "demo".into(),
            folder: "/demo".into(),
            tool: "Bash".into(),
            summary: summary.into(),
            outcome: Outcome::new(
                verdict,
                By::Device { id: DeviceId::new("tcp-1"), name: "Desk".into() },
            ),
            waited_ms: 5,
        }
    }

    fn filled() -> (tempfile::TempDir, Store) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("aye.db")).unwrap();
        store.record(&entry(1, "echo 100%", Verdict::Allow)).unwrap();
        store.record(&entry(2, "API_KEY=abc make", Verdict::Deny)).unwrap();
        store.record(&entry(3, "ls", Verdict::Allow)).unwrap();
        (folder, store)
    }

    fn numbers(store: &Store, filter: Filter) -> Vec<i64> {
        store.read_log(&filter).unwrap().iter().map(|row| row.entry.number).collect()
    }

    #[test]
    fn rows_come_back_whole_but_for_their_secrets() {
        let (_folder, store) = filled();
        let rows = store.read_log(&Filter::default()).unwrap();
        assert_eq!(rows[0].entry, entry(1, "echo 100%", Verdict::Allow));
        assert_eq!(rows[1].entry.summary.as_str(), "API_KEY=*** make");
    }

    #[test]
    fn filters_match_text_literally() {
        let (_folder, store) = filled();
        let all = Filter::default;
        assert_eq!(numbers(&store, Filter { text: Some("%".into()), ..all() }), [1]);
        assert_eq!(
            numbers(&store, Filter { verdict: Some(Verdict::Allow), limit: Some(1), ..all() }),
            [3]
        );
        assert_eq!(
            numbers(&store, Filter { by: Some("desk".into()), before_number: Some(3), ..all() }),
            [1, 2]
        );
        assert_eq!(numbers(&store, Filter { session: Some("a_c".into()), ..all() }), [0; 0]);
    }

    #[test]
    fn a_correction_rewrites_its_row_and_shows_up_as_new() {
        let (_folder, store) = filled();
        let (_, end) = store.log_end().unwrap();
        store.record(&entry(2, "make", Verdict::Allow)).unwrap();
        store.retract(&PromptId::new("p1")).unwrap();
        assert_eq!(
            numbers(&store, Filter { after_revision: Some(end), ..Filter::default() }),
            [2, 1]
        );
        let rows = store.read_log(&Filter::default()).unwrap();
        let verdicts: Vec<Verdict> = rows.iter().map(|row| row.entry.outcome.verdict).collect();
        assert_eq!(verdicts, [Verdict::None, Verdict::Allow, Verdict::Allow]);
    }

    #[test]
    fn pruning_removes_old_rows_only() {
        let (_folder, store) = filled();
        let write = |number, time| {
            store
                .record(&Entry { time: Time(time), ..entry(number, "ls", Verdict::Allow) })
                .unwrap()
        };
        // The clock was ahead for the second row, and behind for the fifth.
        for (number, time) in [(2, 99_000), (4, 4000), (5, 0), (6, 6000)] {
            write(number, time);
        }
        assert_eq!(store.prune_log(Time(4000), Time(6000)).unwrap(), 2);
        assert_eq!(numbers(&store, Filter::default()), [2, 4, 5, 6]);
    }
}
