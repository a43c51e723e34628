//! Searching the log.

use axum::Json;
use axum::extract::{Query, State};
use aye_core::{Entry, LogLine, Verdict};
use aye_store::{Filter, Store};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::Paired;
use crate::{Error, Web};

pub(crate) const PAGE: usize = 50;
const MAX_PAGE: usize = 1000;

/// A form sends its empty fields too, so an empty one is no filter.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Search {
    q: String,
    verdict: String,
    tool: String,
    by: String,
    session: String,
    pub before: Option<i64>,
    limit: Option<usize>,
}

pub(super) async fn list(
    State(web): State<Web>,
    _: Paired,
    Query(search): Query<Search>,
) -> Result<Json<Value>, Error> {
    let entries = search.run(&web).await?;
    Ok(Json(json!(entries.iter().map(LogLine::from).collect::<Vec<_>>())))
}

impl Search {
    /// Newest first. It reads on a connection and a thread of its own, so no answer waits for it.
    pub async fn run(self, web: &Web) -> Result<Vec<Entry>, Error> {
        let given = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let verdict = |name: String| {
            Verdict::from_name(&name).ok_or(Error::Invalid("there is no such verdict".to_owned()))
        };
        let filter = Filter {
            verdict: given(self.verdict).map(verdict).transpose()?,
            tool: given(self.tool),
            by: given(self.by),
            session: given(self.session),
            text: given(self.q),
            before_number: self.before,
            after_revision: None,
            limit: Some(self.limit.unwrap_or(PAGE).min(MAX_PAGE)),
        };
        let read = async || {
            let (database, filter) = (web.0.home.database(), filter.clone());
            let rows =
                tokio::task::spawn_blocking(move || Store::open(&database)?.read_log(&filter));
            rows.await.map_err(|error| Error::Unavailable(error.to_string()))
        };
        let rows = match read().await? {
            Err(error) if error.is_corruption() => {
                web.0.hub.set_store_aside_if_damaged().await?;
                read().await?
            }
            rows => rows,
        }?;
        Ok(rows.into_iter().rev().map(|row| row.entry).collect())
    }
}
