use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, ensure};
use aye_core::{SessionId, Visible};
use aye_os::Home;
use aye_usage::{Period, Prices, Report, Scan, Store, Sum, dollars};
use comfy_table::{CellAlignment, ColumnConstraint};
use jiff::ZonedDateTime;
use jiff::civil::Date;

use crate::output::{self, DIM, Format, WARNING, count, say};

/// Less than this is read before anyone could look.
const PROGRESS_FROM_BYTES: u64 = 8 << 20;
const DAMAGED_FILES_NAMED: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    /// What each row of the table is; the JSON has them all
    #[arg(long, value_enum, default_value_t = By::Day)]
    by: By,
    /// The first day to count
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<Date>,
    /// The last day to count
    #[arg(long, value_name = "YYYY-MM-DD")]
    until: Option<Date>,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Day,
    Month,
    Project,
    Session,
    Model,
}

pub fn run(home: &Home, options: &Options) -> anyhow::Result<()> {
    let period = Period { since: options.since, until: options.until };
    ensure!(
        period.since.zip(period.until).is_none_or(|(since, until)| since <= until),
        "--since is after --until"
    );
    let prices = Prices::load(&home.config_file())?;
    let path = home.usage_database();
    let report = match read(home, &prices, period) {
        Err(error) if error.downcast_ref().is_some_and(aye_store::Error::is_corruption) => {
            if let Some(aside) = Store::set_aside_if_damaged(&path)? {
                output::warn(&Store::damage_notice(&aside))?;
            }
            read(home, &prices, period)
        }
        report => report,
    };
    let report = report.with_context(|| format!("cannot use {}", path.display()))?;
    if options.format.json {
        return Ok(output::json(&report)?);
    }
    if report.days.is_empty() {
        say!("No usage was found in {}.", aye_claude::transcripts_dir()?.display())?;
    } else {
        print_table(&report, options.by)?;
    }
    Ok(print_gaps(home, &report)?)
}

fn read(home: &Home, prices: &Prices, period: Period) -> anyhow::Result<Report> {
    let mut store = Store::open(&home.usage_database())?;
    store.add_folder(&aye_claude::transcripts_dir()?)?;
    let scan = Scan::plan(&store, &store.folders()?)?;
    let bytes = scan.bytes();
    let watched = bytes >= PROGRESS_FROM_BYTES && io::stderr().is_terminal();
    let shown = AtomicU64::new(0);
    let unreadable = scan.run(&mut store, |done| {
        let percent = done * 100 / bytes.max(1);
        if watched && shown.fetch_max(percent, Ordering::Relaxed) < percent {
            let _ = write!(
                anstream::stderr(),
                "\rReading {} MB of transcripts: {percent}%",
                bytes / 1_000_000
            );
        }
    });
    if watched {
        writeln!(io::stderr())?;
    }
    for problem in unreadable? {
        output::warn(&problem.to_string())?;
    }
    Ok(Report::new(&store, prices, &ZonedDateTime::now(), period)?)
}

fn print_table(report: &Report, by: By) -> io::Result<()> {
    let (title, rows): (_, Vec<(String, &Sum)>) = match by {
        By::Day => ("DAY", report.days.iter().map(|it| (it.date.to_string(), &it.sum)).collect()),
        By::Month => {
            ("MONTH", report.months.iter().map(|it| (it.month.clone(), &it.sum)).collect())
        }
        By::Project => {
            ("PROJECT", report.projects.iter().map(|it| (it.project.clone(), &it.sum)).collect())
        }
        By::Model => {
            ("MODEL", report.models.iter().map(|it| (it.model.clone(), &it.sum)).collect())
        }
        By::Session => {
            let name = |it: &aye_usage::Session| {
                let project = aye_core::last_name(&it.project);
                format!("{} {} {project}", SessionId::new(&it.session).short(), it.last_day)
            };
            ("SESSION", report.sessions.iter().map(|it| (name(it), &it.sum)).collect())
        }
    };
    let mut table = output::table([title, "INPUT", "OUTPUT", "CACHE WRITE", "CACHE READ", "COST"]);
    for (name, sum) in rows.into_iter().chain([("total".to_owned(), &report.total)]) {
        let tokens = sum.tokens;
        let counts = [tokens.input, tokens.output, tokens.cache_write(), tokens.cache_read]
            .map(in_thousands);
        let cost = dollars(sum.cost_usd(), sum.unpriced_tokens > 0, "unpriced");
        table.add_row([one_line(&name).to_string()].into_iter().chain(counts).chain([cost]));
    }
    for column in table.column_iter_mut().skip(1) {
        column
            .set_constraint(ColumnConstraint::ContentWidth)
            .set_cell_alignment(CellAlignment::Right);
    }
    say!("{table}\n{DIM}Cost is an estimate, at the API prices of {}.{DIM:#}", report.prices_date)
}

/// Says what the figures leave out.
fn print_gaps(home: &Home, report: &Report) -> io::Result<()> {
    for model in report.models.iter().filter(|model| model.sum.unpriced_tokens > 0) {
        say!(
            "{WARNING}warning:{WARNING:#} {} has no price; give it one under [usage.prices] in {}",
            one_line(&model.model),
            home.config_file().display()
        )?;
    }
    if report.skipped_lines > 0 {
        let (lines, files) = (report.skipped_lines as usize, report.damaged_files.len());
        say!(
            "{WARNING}warning:{WARNING:#} skipped {} in {}",
            count(lines, "damaged line"),
            count(files, "transcript")
        )?;
        for path in report.damaged_files.keys().take(DAMAGED_FILES_NAMED) {
            say!("  {}", one_line(path))?;
        }
    }
    Ok(())
}

fn one_line(text: &str) -> Visible {
    Visible::line(text, 400)
}

fn in_thousands(number: i64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", in_thousands(number / 1000), number % 1000),
    }
}
