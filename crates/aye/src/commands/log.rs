use std::io::{self, BufWriter, Write};
use std::time::{Duration, SystemTime};

use aye_core::{Entry, LogLine, Time, Verdict, cut_line};
use aye_os::Home;
use aye_store::{Filter, Row, Store};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::output::{self, DIM, Format, verdict_style};

const POLL: Duration = Duration::from_millis(100);
/// An answer in the terminal is logged before its verdict is known. Following waits this long for
/// the verdict, so that the decision takes one line.
const VERDICT_LAG: Duration = Duration::from_secs(1);
const SUMMARY_SHOWN: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    /// How many of the latest decisions to show; 0 is all
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 20)]
    last: usize,
    /// Keep printing new decisions, and corrections of earlier ones
    #[arg(short, long)]
    follow: bool,
    /// Only this verdict
    #[arg(long, value_parser = PossibleValuesParser::new(Verdict::ALL.map(Verdict::name))
        .try_map(|name| Verdict::from_name(&name).ok_or("no such verdict")))]
    verdict: Option<Verdict>,
    /// Only this tool, such as Bash
    #[arg(long)]
    tool: Option<String>,
    /// Only what this device decided; also "terminal", "rule" or "auto mode"
    #[arg(long, visible_alias = "by", value_name = "ID_OR_NAME")]
    device: Option<String>,
    /// Only the session whose id starts so
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only decisions that mention this
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(home: &Home, options: Options) -> anyhow::Result<()> {
    let Options { last, follow, verdict, tool, device: by, session, search: text, format } =
        options;
    let mut store = Store::open(&home.database())?;
    let mut damaged_copies = aye_store::damaged_copies(&home.database());
    let limit = (last > 0).then_some(last);
    let mut filter = Filter { verdict, tool, by, session, text, limit, ..Filter::default() };
    let (_, mut printed) = store.log_end()?;
    let mut rows = store.read_log(&filter)?;
    if rows.is_empty() && !follow && !format.json {
        writeln!(io::stderr(), "No decisions to show.")?;
    }
    loop {
        print(&rows, format)?;
        if !follow {
            return Ok(());
        }
        std::thread::sleep(POLL);
        printed = rows.iter().map(|row| row.revision).fold(printed, i64::max);
        let copies = aye_store::damaged_copies(&home.database());
        if copies != damaged_copies {
            // The file that is open has been set aside, and nothing more will be written to it.
            (store, damaged_copies) = (Store::open(&home.database())?, copies);
            printed = printed.min(store.log_end()?.1);
        }
        (filter.after_revision, filter.limit) = (Some(printed), None);
        let now = Time::from(SystemTime::now());
        let settled = |row: &Row| {
            row.entry.outcome.verdict != Verdict::None || now.since(row.entry.time) > VERDICT_LAG
        };
        rows = store.read_log(&filter)?.into_iter().take_while(settled).collect();
    }
}

fn print(rows: &[Row], format: Format) -> io::Result<()> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    for Row { entry, .. } in rows {
        let line = if format.json {
            serde_json::to_string(&LogLine::from(entry))?
        } else {
            for_people(entry)
        };
        writeln!(out, "{line}")?;
    }
    out.flush()
}

fn for_people(entry: &Entry) -> String {
    let time = output::local(entry.time).strftime("%m-%d %H:%M:%S").to_string();
    let (verdict, style) = (entry.outcome.verdict.name(), verdict_style(entry.outcome.verdict));
    let note = entry.outcome.note.as_ref().map(|note| format!("  {DIM}({note}){DIM:#}"));
    format!(
        "{DIM}{time}{DIM:#}  {style}{verdict:<5}{style:#}  {:<10}  {}  {}  {}{}",
        entry.outcome.by.name(),
        entry.project,
        entry.tool,
        cut_line(&entry.summary, SUMMARY_SHOWN),
        note.unwrap_or_default(),
    )
}
