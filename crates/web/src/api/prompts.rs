//! Reading and answering prompts.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use aye_core::{Answer, Ended, LogLine, Prompt, PromptId, Refusal, Session, Snapshot};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::{Paired, Person, Sent};
use crate::{Error, Web};

#[derive(Deserialize)]
pub(super) struct Patience {
    /// Seconds to wait for the prompt to end.
    #[serde(default)]
    wait: u32,
}

pub(super) async fn list(State(web): State<Web>, _: Paired) -> Json<Vec<Value>> {
    Json(web.0.hub.snapshot().prompts.iter().map(|prompt| open(prompt)).collect())
}

pub(super) async fn one(
    State(web): State<Web>,
    _: Paired,
    Path(id): Path<PromptId>,
    Query(Patience { wait }): Query<Patience>,
) -> Result<Json<Value>, Error> {
    let mut snapshots = web.0.hub.snapshots();
    let over =
        async { snapshots.wait_for(|snapshot| snapshot.prompt(&id).is_none()).await.is_ok() };
    let _ = tokio::time::timeout(Duration::from_secs(wait.into()), over).await;
    described(&web.0.hub.snapshot(), &id)
}

/// Returns once the hook has the answer.
pub(super) async fn answer(
    State(web): State<Web>,
    Person(device): Person,
    Path(id): Path<PromptId>,
    Sent(answer): Sent<Answer>,
) -> Result<Json<Value>, Error> {
    web.0.hub.answer(device.id.clone(), id.clone(), answer).await?;
    Ok(described(&web.0.hub.snapshot(), &id)
        .unwrap_or_else(|_| Json(json!({"id": id, "state": "ended"}))))
}

pub(super) async fn sessions(State(web): State<Web>, _: Paired) -> Json<Vec<Value>> {
    Json(web.0.hub.snapshot().sessions.iter().map(|it| session(it)).collect())
}

pub(super) fn described(snapshot: &Snapshot, id: &PromptId) -> Result<Json<Value>, Error> {
    let found = snapshot
        .prompt(id)
        .map(|prompt| open(prompt))
        .or_else(|| Some(ended(snapshot.ending(id)?)));
    found.map(Json).ok_or(Refusal::UnknownPrompt.into())
}

pub(super) fn open(prompt: &Prompt) -> Value {
    let card = &prompt.card;
    json!({
        "id": prompt.id,
        "state": prompt.state,
        "asked": prompt.asked.timestamp(),
        "session": prompt.session,
        "project": prompt.project,
        "branch": prompt.branch,
        "host": prompt.host,
        "subagent": prompt.subagent,
        "parked": prompt.parked,
        "cwd": card.cwd,
        "tool": card.tool,
        "summary": card.summary,
        "description": card.description,
        "detail": card.detail,
        "cut": card.cut,
        "risks": card.risks,
        "always": card.always,
    })
}

pub(super) fn ended(ended: &Ended) -> Value {
    let mut line = json!(LogLine::from(&ended.entry));
    line["id"] = line["prompt"].clone();
    line["state"] = "ended".into();
    line
}

pub(super) fn session(session: &Session) -> Value {
    let origin = &session.origin;
    let activity = session
        .activity
        .iter()
        .map(|it| json!({"time": it.time.timestamp(), "kind": it.kind, "text": it.text}));
    json!({
        "id": origin.session,
        "state": session.state,
        "since": session.since.timestamp(),
        "project": origin.project,
        "branch": origin.branch,
        "host": origin.host,
        "said": session.said,
        "activity": activity.collect::<Vec<_>>(),
    })
}
