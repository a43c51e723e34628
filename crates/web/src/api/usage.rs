//! Tokens and cost.

use axum::Json;
use axum::extract::{Query, State};
use aye_usage::{Period, Prices, Report, Store};
use jiff::ZonedDateTime;

use crate::access::Paired;
use crate::{Error, Web};

pub(super) async fn report(
    State(web): State<Web>,
    _: Paired,
    Query(period): Query<Period>,
) -> Result<Json<Report>, Error> {
    Ok(Json(read(&web, ZonedDateTime::now(), period).await?))
}

/// The daemon keeps the database up to date, so this only reads, and on a thread of its own.
pub(crate) async fn read(web: &Web, now: ZonedDateTime, period: Period) -> Result<Report, Error> {
    let home = web.0.home.clone();
    let report = tokio::task::spawn_blocking(move || {
        let prices = Prices::load(&home.config_file()).unwrap_or_default();
        let database = home.usage_database();
        let report = || Report::new(&Store::open(&database)?, &prices, &now, period);
        match report() {
            Err(error) if error.is_corruption() => {
                Store::set_aside_if_damaged(&database).and_then(|_| report())
            }
            report => report,
        }
    });
    Ok(report.await.map_err(|error| Error::Unavailable(error.to_string()))??)
}
