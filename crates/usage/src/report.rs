//! Totals by local day, month, project, session and model, priced.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use aye_store::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::prices::{PRICES_DATE, Prices};
use crate::store::Store;
use crate::sum::Sum;
use crate::tokens::Account;

/// The days to report, both included.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Period {
    pub since: Option<Date>,
    pub until: Option<Date>,
}

/// Days and months are oldest first; the other lists, dearest first.
#[derive(Debug, Serialize)]
pub struct Report {
    pub total: Sum,
    pub today: Day,
    pub days: Vec<Day>,
    pub months: Vec<Month>,
    pub projects: Vec<Project>,
    pub sessions: Vec<Session>,
    pub models: Vec<Model>,
    pub prices_date: Date,
    pub skipped_lines: u64,
    /// How many lines were skipped in which transcript.
    pub damaged_files: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Day {
    pub date: Date,
    #[serde(flatten)]
    pub sum: Sum,
    pub models: Vec<Model>,
}

#[derive(Debug, Serialize)]
pub struct Month {
    pub month: String,
    #[serde(flatten)]
    pub sum: Sum,
}

#[derive(Debug, Serialize)]
pub struct Project {
    pub project: String,
    #[serde(flatten)]
    pub sum: Sum,
}

#[derive(Debug, Serialize)]
pub struct Session {
    pub session: String,
    pub project: String,
    pub last_day: Date,
    #[serde(flatten)]
    pub sum: Sum,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Model {
    pub model: String,
    #[serde(flatten)]
    pub sum: Sum,
}

impl Report {
    /// Days are those of `now`'s time zone.
    pub fn new(
        store: &Store,
        prices: &Prices,
        now: &ZonedDateTime,
        period: Period,
    ) -> Result<Self> {
        let (days, sessions) = tally(store, prices, now.time_zone(), period)?;
        let months =
            group(days.iter().map(|day| (day.date.strftime("%Y-%m").to_string(), &day.sum)));
        let projects = group(sessions.iter().map(|session| (&*session.project, &session.sum)));
        let projects = projects.into_iter().map(|(project, sum)| Project { project, sum });
        let models =
            group(days.iter().flat_map(|day| &day.models).map(|model| (&*model.model, &model.sum)));
        let Day { sum: total, models, .. } = Day::new(now.date(), models);
        let damaged_files: BTreeMap<_, _> = store.skipped_lines()?.into_iter().collect();
        let today = days.iter().find(|day| day.date == now.date()).cloned();
        Ok(Self {
            total,
            today: today.unwrap_or_else(|| Day::new(now.date(), BTreeMap::new())),
            days,
            months: months.into_iter().map(|(month, sum)| Month { month, sum }).collect(),
            projects: dearest_first(projects, |project| &project.sum),
            sessions,
            models,
            prices_date: PRICES_DATE,
            skipped_lines: damaged_files.values().sum(),
            damaged_files,
        })
    }
}

fn tally(
    store: &Store,
    prices: &Prices,
    zone: &TimeZone,
    period: Period,
) -> Result<(Vec<Day>, Vec<Session>)> {
    let since = period.since.and_then(|day| day.to_zoned_datetime(zone.clone()).ok());
    // Each account is looked up and each model named once, however many totals there are.
    let mut accounts = HashMap::new();
    let mut models = Vec::<String>::new();
    let mut days = BTreeMap::<(Date, usize), Sum>::new();
    let mut local = None;
    store.totals(since.map_or(Timestamp::MIN, |since| since.timestamp()), |total| {
        local.take_if(|(quarter, _)| *quarter != total.quarter);
        let (_, date) = *local
            .get_or_insert_with(|| (total.quarter, zone.to_datetime(total.quarter.start()).date()));
        if period.until.is_some_and(|until| date > until) {
            return Ok(());
        }
        let (share, model, price, tariff) = match accounts.entry(total.account) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let Account { session, project, model, tariff } = store.account(total.account)?;
                let price = prices.of(&model);
                let model = models.iter().position(|known| *known == model).unwrap_or_else(|| {
                    models.push(model);
                    models.len() - 1
                });
                new.insert((
                    Session { session, project, last_day: date, sum: Sum::default() },
                    model,
                    price,
                    tariff,
                ))
            }
        };
        let sum = Sum::new(total.tokens, price.map(|price| price.cost(*tariff, &total.tokens)));
        days.entry((date, *model)).or_default().add(&sum);
        share.sum.add(&sum);
        share.last_day = date;
        Ok(())
    })?;

    let days: Vec<_> = days.into_iter().collect();
    let days = days.chunk_by(|a, b| a.0.0 == b.0.0).map(|day| {
        Day::new(day[0].0.0, group(day.iter().map(|((_, model), sum)| (&*models[*model], sum))))
    });
    let mut sessions: Vec<_> = accounts.into_values().map(|(share, ..)| share).collect();
    sessions.sort_by(|a, b| (&a.session, b.last_day).cmp(&(&b.session, a.last_day)));
    sessions.dedup_by(|share, whole| {
        (share.session == whole.session).then(|| whole.sum.add(&share.sum)).is_some()
    });
    Ok((days.collect(), dearest_first(sessions.into_iter(), |session| &session.sum)))
}

impl Day {
    fn new(date: Date, models: BTreeMap<String, Sum>) -> Self {
        let mut sum = Sum::default();
        models.values().for_each(|model| sum.add(model));
        let models = models.into_iter().map(|(model, sum)| Model { model, sum });
        Self { date, sum, models: dearest_first(models, |model| &model.sum) }
    }
}

fn group<'a>(sums: impl Iterator<Item = (impl Into<String>, &'a Sum)>) -> BTreeMap<String, Sum> {
    let mut groups = BTreeMap::<_, Sum>::new();
    sums.for_each(|(name, sum)| groups.entry(name.into()).or_default().add(sum));
    groups
}

fn dearest_first<T>(items: impl Iterator<Item = T>, sum: impl Fn(&T) -> &Sum) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_by(|a, b| {
        let (a, b) = (sum(a), sum(b));
        b.priced_usd.total_cmp(&a.priced_usd).then(b.tokens.total().cmp(&a.tokens.total()))
    });
    items
}
