//! What the CLI asks of the supervisor.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use aye_core::supervisor::{Input, News};
use aye_core::{
    Alert, AlertId, Brief, DeviceId, DeviceKind, MAX_MESSAGE, Moment, Order, Pane, Session,
    SessionId, SessionState, Supervision, Wanted,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::settings::{Commands, Original, PROJECT_FILE, TRUSTED};
use crate::{Service, Variables};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Overview,
    /// Does nothing, but is refused to whoever may not supervise.
    Permitted,
    /// The reply to this and the next lists what is wrong with the settings.
    Adopt {
        session: SessionId,
        terms: Box<Terms>,
    },
    /// Supervise the session that is starting in this pane.
    Expect {
        name: String,
        pane: Pane,
        folder: PathBuf,
        terms: Box<Terms>,
    },
    Release(SessionId),
    /// From `aye watch`, which is this device.
    Message {
        device: DeviceId,
        session: SessionId,
        text: String,
    },
    Dismiss(AlertId),
    Grant {
        device: DeviceId,
        granted: bool,
    },
    /// The reply lists the commands that are now trusted.
    Trust {
        folder: PathBuf,
        trusted: bool,
    },
}

/// What the user said on the command line. The settings supply the rest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    pub goal: String,
    pub criteria: Option<String>,
    pub check: Option<String>,
    pub max_nudges: Option<u32>,
    pub deadline: Option<Duration>,
    pub notify_only: bool,
    pub variables: Variables,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Overview {
    pub sessions: Vec<Row>,
    pub alerts: Vec<Arc<Alert>>,
}

type Row = (Arc<Session>, Option<Arc<Supervision>>, Vec<Moment>);

impl Terms {
    pub fn check_lengths(&self) -> anyhow::Result<()> {
        ensure!(!self.goal.trim().is_empty(), "the goal is empty");
        for text in [Some(&self.goal), self.criteria.as_ref()].into_iter().flatten() {
            ensure!(
                text.chars().count() <= MAX_MESSAGE,
                "a goal and its criteria have at most {MAX_MESSAGE} characters each; put the rest in a file that they name"
            );
        }
        Ok(())
    }
}

impl Service {
    pub fn respond(&self, request: Request) -> anyhow::Result<Value> {
        let (hub, snapshot) = (&self.0.hub, self.0.hub.snapshot());
        match request {
            Request::Overview => {
                let row = |session: &Arc<Session>| {
                    let id = &session.origin.session;
                    (session.clone(), snapshot.supervision(id).cloned(), hub.timeline(id))
                };
                let sessions = snapshot.sessions.iter().map(row).collect();
                return Ok(json!(Overview { sessions, alerts: snapshot.alerts.clone() }));
            }
            Request::Adopt { session, terms } => {
                let live = snapshot.session(&session).filter(|it| it.state != SessionState::Gone);
                let origin = &live.context("that session is not running")?.origin;
                let project = origin.local.as_ref().map(|_| origin.folder.as_str());
                ensure!(
                    project.is_some() || terms.check.is_none(),
                    "that session runs on another machine, where aye cannot run a check"
                );
                let brief = self.brief(&terms, project)?;
                self.lock().commanders.insert(session.clone(), terms.variables);
                hub.tell_supervisor_of(&session, News::Supervise(Box::new(brief)));
                return Ok(json!(self.problems()));
            }
            Request::Expect { name, pane, folder, terms } => {
                let brief = self.brief(&terms, folder.to_str())?;
                let order =
                    Order { name: name.into(), listed: false, started: Some(aye_hub::now()) };
                self.lock().expected.insert(order.name.to_string(), terms.variables);
                // No folder, since a session of the user's own may be open there.
                let wanted = Wanted { order, brief, nudges: 0, panes: vec![pane], folder: None };
                hub.tell_supervisor(Input::Expect(Box::new(wanted)));
                return Ok(json!(self.problems()));
            }
            Request::Permitted => {}
            Request::Release(session) => {
                // An `aye run` that failed is released by its name.
                self.lock().expected.remove(session.as_str());
                hub.stop_supervising(&session)
            }
            Request::Message { device, session, text } => {
                let device = snapshot.device(&device).filter(|it| it.kind == DeviceKind::Watch);
                hub.send_message_from_desk(
                    device.ok_or(aye_core::Refusal::NotPaired)?,
                    &session,
                    &text,
                )?;
            }
            Request::Dismiss(alert) => hub.dismiss_alert(alert),
            Request::Grant { device, granted } => {
                let known = snapshot.device(&device);
                known
                    .with_context(|| format!("no device has the id {device}; see `aye devices`"))?;
                hub.grant_messages(&device, granted);
            }
            Request::Trust { folder, trusted } => return self.trust(folder, trusted),
        }
        Ok(Value::Null)
    }

    fn brief(&self, terms: &Terms, project: Option<&str>) -> anyhow::Result<Brief> {
        terms.check_lengths()?;
        let brief = self.settings(project).brief(&terms.goal);
        self.lock().last_commander = Some(terms.variables.clone());
        Ok(Brief {
            criteria: terms.criteria.as_deref().map(Into::into),
            check: terms.check.clone(),
            max_nudges: terms.max_nudges.unwrap_or(brief.max_nudges),
            deadline: terms.deadline.unwrap_or(brief.deadline),
            notify_only: terms.notify_only || brief.notify_only,
            ..brief
        })
    }

    /// It is the commands that are trusted, so an edit to them takes the trust away.
    fn trust(&self, folder: PathBuf, trusted: bool) -> anyhow::Result<Value> {
        let mut all = self.0.hub.setting(&TRUSTED).unwrap_or_default();
        let (file, mut commands) = (folder.join(PROJECT_FILE), Commands::default());
        if trusted {
            commands = Original::read(&file).map_err(|problem| anyhow!(problem))?.commands();
            ensure!(file.exists(), "there is no file {}", file.display());
            ensure!(commands != Commands::default(), "{} names no commands", file.display());
            all.insert(folder, commands.clone());
            self.note_problem(&file.to_string_lossy(), None);
        } else {
            all.remove(&folder);
        }
        self.0.hub.save_setting(&TRUSTED, &all);
        Ok(json!(commands))
    }
}
