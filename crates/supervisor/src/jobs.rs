//! Does each of the supervisor's jobs in a task of its own, and reports back.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use aye_core::supervisor::{Input, Job, News, Route, Triage};
use aye_core::{Alert, AlertKind, Cause, Origin, SessionId, Stage, Supervision, mask_secrets};

use crate::command::Run;
use crate::{Service, Variables, notify, tmux, triage};

/// The hook that brings a session's variables runs beside the one that reports its stop.
const ENVIRONMENT_WAIT: (u32, Duration) = (60, Duration::from_millis(25));
const CHECK_LINES: usize = 30;
const CHECK_BYTES: usize = 2000;

impl Service {
    pub(crate) fn begin(&self, job: Job) {
        let service = self.clone();
        match job {
            Job::Triage { ticket, origin, supervision, cause, context } => {
                self.judge(origin.session.clone(), async move {
                    let result = service.triage(&origin, &supervision, cause, &context).await;
                    News::Triaged { ticket, result }
                });
            }
            Job::Check { ticket, origin, command } => self
                .judge(origin.session.clone(), async move {
                    News::Checked { ticket, result: service.check(&origin, &command).await }
                }),
            Job::Cancel(session) => {
                self.lock().judging.remove(&session).iter().for_each(|it| it.abort())
            }
            Job::Recall(origin) => {
                let news = News::Recalled(aye_claude::last_ending(&origin));
                self.0.hub.tell_supervisor_of(&origin.session, news);
            }
            Job::Wake { origin, route, text } => drop(tokio::spawn(async move {
                // The prefix also keeps a pasted text from being read as a "!" or "/" command.
                let (session, text) = (&origin.session, format!("[aye] {text}"));
                let result = match route {
                    Route::Hook => service.wake_by_hook(session, text.into()).await,
                    Route::Paste => {
                        tmux::paste(&origin, &text, &service.variables(Some(session))).await
                    }
                };
                service.0.hub.tell_supervisor_of(session, News::Sent(result));
            })),
            Job::Notify(alert) => drop(tokio::spawn(service.notify(alert))),
            Job::Unpark(session) => drop(self.lock().parked.remove(&session)),
            Job::Save(record) if record.running().is_some() => {
                let order = record.running().and_then(|it| it.order.as_ref());
                if let Some(order) = order.filter(|order| !order.listed) {
                    let mut state = self.lock();
                    if let Some(variables) = state.expected.remove(order.name.as_str()) {
                        state.commanders.insert(record.origin.session.clone(), variables);
                    }
                }
                self.fetch_environment(&record.origin)
            }
            Job::Save(record)
                if record.supervision.iter().any(|it| it.stage == Stage::Released) =>
            {
                self.forget_variables(&record.origin.session)
            }
            Job::Forget(session) => self.forget_variables(&session),
            Job::Save(_) | Job::SaveLedger(_) => {}
        }
    }

    fn judge(&self, session: SessionId, work: impl Future<Output = News> + Send + 'static) {
        let (hub, own) = (self.0.hub.clone(), session.clone());
        let task = tokio::spawn(async move { hub.tell_supervisor_of(&own, work.await) });
        self.lock().judging.insert(session, task.abort_handle());
    }

    async fn triage(
        &self,
        origin: &Origin,
        supervision: &Supervision,
        cause: Cause,
        context: &str,
    ) -> Result<Triage, String> {
        let settings = self.settings(origin.local.as_ref().map(|_| origin.folder.as_str()));
        let mut variables = self.awaited_variables(origin).await;
        // If the user's own command runs `claude` with its hooks, they find no daemon to report to.
        let nowhere = self.0.home.data.join("no-daemon.sock");
        variables.insert("AYE_SOCKET".to_owned(), nowhere.to_string_lossy().into());
        let input =
            &triage::prompt(origin, supervision, cause, &settings.environment_hints, context);
        let words = settings.triage_command();
        // Away from the project, whose settings and instructions the agent can write.
        let folder = Some(self.0.home.data.as_path());
        let run = Run { input, folder, ..Run::new(&words, &variables, settings.triage_limit()) };
        triage::read_reply(&run.output().await.text()?)
    }

    async fn check(&self, origin: &Origin, command: &str) -> Result<(), String> {
        let (words, variables) =
            (aye_os::shell_command(command), self.awaited_variables(origin).await);
        let run = Run {
            folder: Some(Path::new(origin.folder.as_str())),
            distrusted_by: Some(&self.0.hub),
            ..Run::new(&words, &variables, self.settings(None).check_limit())
        };
        let output = run.output().await;
        let Some(failure) = output.failure else { return Ok(()) };
        let ending = |text: &str| {
            let last = aye_core::last_lines(&mask_secrets(text), CHECK_LINES);
            last[last.ceil_char_boundary(last.len().saturating_sub(CHECK_BYTES))..].to_owned()
        };
        let (stdout, stderr) = (ending(&output.stdout), ending(&output.stderr));
        Err(format!("`{command}` gave {failure}. Its output ends:\n{stdout}\n{stderr}")
            .trim()
            .into())
    }

    async fn notify(self, alert: Arc<Alert>) {
        let snapshot = self.0.hub.snapshot();
        let session = alert.session.as_ref();
        let is_remote =
            session.and_then(|it| snapshot.session(it)).is_some_and(|it| it.origin.local.is_none());
        let project = Some(alert.folder.as_str()).filter(|folder| !folder.is_empty() && !is_remote);
        let settings = self.settings(project);
        let listed = match session {
            Some(session) => {
                snapshot.supervision(session).iter().flat_map(|it| &it.order).any(|it| it.listed)
            }
            None => {
                matches!(alert.kind, AlertKind::Digest | AlertKind::Unbound)
                    && settings.state_file().exists()
            }
        };
        tracing::info!("alert: {}", alert.headline(CHECK_BYTES));
        let result = match settings.notify_command(listed) {
            Some(words) => notify::send(words, &self.variables(session), &alert).await,
            None => Ok(()),
        };
        self.0.hub.tell_supervisor(Input::Notified { alert: alert.id.clone(), result });
    }

    /// What a command for this session gets on top of the daemon's own few variables.
    pub(crate) fn variables(&self, session: Option<&SessionId>) -> Variables {
        let state = self.lock();
        let known = match session {
            Some(session) => state.environments.get(session).or(state.commanders.get(session)),
            None => state.last_commander.as_ref(),
        };
        let path_alone = || state.path.iter().map(|it| ("PATH".into(), it.clone())).collect();
        known.cloned().unwrap_or_else(path_alone)
    }

    fn forget_variables(&self, session: &SessionId) {
        let mut state = self.lock();
        state.environments.remove(session);
        state.commanders.remove(session);
    }

    async fn awaited_variables(&self, origin: &Origin) -> Variables {
        let (looks, pause) = ENVIRONMENT_WAIT;
        for _ in 0..looks {
            if origin.local.is_none() || self.lock().environments.contains_key(&origin.session) {
                break;
            }
            tokio::time::sleep(pause).await;
        }
        self.variables(Some(&origin.session))
    }
}
