//! Usage by day and model, and each session's share.

use axum::extract::{Query, State};
use aye_core::{SessionId, Visible};
use aye_usage::{Period, Report, Session, Sum, dollars, short_number};
use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};
use maud::{Markup, html};
use serde::Deserialize;

use super::chart::{self, Bar, Part};
use super::language::Language;
use crate::access::Paired;
use crate::{Error, Web, api};

const SESSIONS_SHOWN: usize = 20;
const NAME_LENGTH: usize = 80;

#[derive(Deserialize)]
pub(super) struct Choice {
    days: std::num::NonZeroU8,
    measure: Measure,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Measure {
    Cost,
    Output,
    Tokens,
}

impl Measure {
    fn of(self, sum: &Sum) -> f64 {
        match self {
            Measure::Cost => sum.cost_usd().unwrap_or(0.0),
            Measure::Output => sum.tokens.output as f64,
            Measure::Tokens => sum.tokens.total() as f64,
        }
    }

    fn show(self, sum: &Sum, language: Language) -> String {
        match self {
            Measure::Cost => dollars(
                sum.cost_usd(),
                sum.unpriced_tokens > 0,
                language.pick("unpriced", "未定价"),
            ),
            _ => self.tick(self.of(sum)),
        }
    }

    fn tick(self, value: f64) -> String {
        match self {
            Measure::Cost => format!("${value:.*}", if value.fract() == 0.0 { 0 } else { 2 }),
            _ => short_number(value as u64),
        }
    }
}

pub(super) fn view(language: Language) -> Markup {
    html! {
        form.filters data-source="page/usage" data-target="usage-figures" {
            select name="days" aria-label=(language.pick("Period", "时段")) {
                option value="1" { (language.pick("Today", "今天")) }
                @for days in [7, 30, 90] {
                    option value=(days) selected[days == 30] { (days) (language.pick(" days", " 天")) }
                }
            }
            select name="measure" aria-label=(language.pick("Measure", "指标")) {
                option value="cost" { (language.pick("Cost", "费用")) }
                option value="output" { (language.pick("Output tokens", "输出 token")) }
                option value="tokens" { (language.pick("All tokens", "全部 token")) }
            }
        }
        div #usage-figures {}
    }
}

pub(super) async fn figures(
    State(web): State<Web>,
    _: Paired,
    language: Language,
    Query(Choice { days, measure }): Query<Choice>,
) -> Result<Markup, Error> {
    let now = ZonedDateTime::now();
    let mut dates: Vec<Date> = now.date().series(-1.day()).take(days.get().into()).collect();
    dates.reverse();
    let period = Period { since: dates.first().copied(), until: dates.last().copied() };
    let mut report = match api::usage::read(&web, now, period).await {
        Ok(report) if report.days.is_empty() => {
            return Ok(
                html! { p.nothing { (language.pick("Nothing was used in this period.", "此时段没有用量。")) } },
            );
        }
        Ok(report) => report,
        Err(error) => return Ok(html! { p.problem { (error) } }),
    };
    report.sessions.sort_by(|a, b| measure.of(&b.sum).total_cmp(&measure.of(&a.sum)));
    let show = |sum: &Sum| measure.show(sum, language);
    let more = report.sessions.len().saturating_sub(SESSIONS_SHOWN);
    Ok(html! {
        div.panel {
            dl.totals {
                div { dt.faint { (language.pick("Today", "今天")) } dd { (show(&report.today.sum)) } }
                @if days.get() > 1 {
                    div { dt.faint { (days) (language.pick(" days", " 天")) } dd { (show(&report.total)) } }
                }
            }
            (by_day(&report, &dates, measure, language))
            ul.legend {
                @for (series, it) in report.models.iter().enumerate() {
                    li.line.(chart::colour(series)) { span.clipped { (name(&it.model)) } b { (show(&it.sum)) } }
                }
            }
        }
        h2 { (language.pick("Sessions", "会话")) }
        ul.rows.shares {
            @for session in report.sessions.iter().take(SESSIONS_SHOWN) { (share(session, &report.total, measure, language)) }
            @if more > 0 { li.faint { (language.pick(format!("And {more} more"), format!("另有 {more} 个"))) } }
        }
        p.faint {
            (language.pick("Cost is an estimate, at the API prices of ", "费用为估算值，API 价格日期：")) (report.prices_date)
            @if report.skipped_lines > 0 {
                " · " (language.pick("Damaged lines skipped: ", "已跳过的损坏行：")) (report.skipped_lines)
            }
        }
    })
}

fn by_day(report: &Report, dates: &[Date], measure: Measure, language: Language) -> Markup {
    let bar = |date: &Date| {
        let day = report.days.iter().find(|day| day.date == *date);
        let parts = report.models.iter().enumerate().filter_map(|(series, model)| {
            let sum = &day?.models.iter().find(|it| it.model == model.model)?.sum;
            let tip = format!("{} · {}", name(&model.model), measure.show(sum, language));
            Some(Part { series, value: measure.of(sum), tip })
        });
        Bar { label: day_name(*date, language), parts: parts.collect() }
    };
    let description = language.pick("Usage by day and model", "按日期和模型统计的用量");
    chart::bars(&dates.iter().map(bar).collect::<Vec<_>>(), description, |value| {
        measure.tick(value)
    })
}

fn share(session: &Session, total: &Sum, measure: Measure, language: Language) -> Markup {
    let (part, whole) = (measure.of(&session.sum), measure.of(total));
    let percent = (part > 0.0).then(|| 100.0 * part / whole);
    let project = aye_core::last_name(&session.project);
    html! {
        li {
            div.line {
                b.clipped { (name(project)) }
                span.faint.clipped { code { (SessionId::new(&session.session).short()) } " " (day_name(session.last_day, language)) }
                span.amount { (measure.show(&session.sum, language)) }
            }
            @if let Some(percent) = percent {
                div.line {
                    svg aria-hidden="true" { rect width=(format!("{percent:.1}%")) height="100%" {} }
                    span.faint { (format!("{percent:.0}%")) }
                }
            }
        }
    }
}

fn name(text: &str) -> Visible {
    Visible::line(text, NAME_LENGTH)
}

fn day_name(date: Date, language: Language) -> String {
    date.strftime(language.pick("%-d %b", "%-m月%-d日")).to_string()
}
