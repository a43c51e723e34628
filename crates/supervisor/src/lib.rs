//! Carries out the jobs of `aye_core::supervisor`: runs the user's commands, wakes sessions, and
//! keeps in step with the state file. Nothing here decides anything about a session.
#![forbid(unsafe_code)]

mod command;
mod jobs;
mod listing;
mod notify;
mod parking;
mod requests;
mod settings;
mod state_file;
mod tmux;
mod triage;
pub mod watchdog;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use aye_core::SessionId;
use aye_hub::Hub;
use aye_os::Home;
use tokio::task::AbortHandle;

pub use self::command::Variables;
pub use self::parking::{Berth, Summons};
pub use self::requests::{Overview, Request, Terms};
pub use self::settings::PROJECT_FILE;
use self::settings::Settings;

#[derive(Clone)]
pub struct Service(Arc<Shared>);

struct Shared {
    hub: Hub,
    home: Home,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    parked: HashMap<SessionId, parking::Line>,
    /// Supervised sessions' variables. They hold keys, so they are never written down.
    environments: HashMap<SessionId, Variables>,
    /// Those of each session's `aye run` or `aye supervise`, in case it has no parked hook.
    commanders: HashMap<SessionId, Variables>,
    /// The same, by the name of an `aye run` whose session has not started yet.
    expected: HashMap<String, Variables>,
    /// The latest of them, for commands that concern no session.
    last_commander: Option<Variables>,
    /// The `PATH` of the session that parked last.
    path: Option<String>,
    /// Each session's running triage or check.
    judging: HashMap<SessionId, AbortHandle>,
    /// What is wrong with each of the user's files.
    problems: BTreeMap<String, String>,
}

impl Service {
    pub fn start(hub: &Hub, home: &Home) -> Service {
        let shared = Shared { hub: hub.clone(), home: home.clone(), state: Mutex::default() };
        let service = Service(Arc::new(shared));
        let settings = service.settings(None);
        let mut jobs = hub.start_supervisor(settings.policy());
        let worker = service.clone();
        tokio::spawn(async move {
            while let Some(job) = jobs.recv().await {
                worker.begin(job);
            }
        });
        tokio::spawn(service.clone().follow_state_file(settings.state_file()));
        service
    }

    /// For `aye status`.
    pub fn problems(&self) -> Vec<String> {
        self.settings(None);
        self.lock().problems.values().cloned().collect()
    }

    /// Read afresh each time, so that an edit needs no restart.
    fn settings(&self, project: Option<&str>) -> Settings {
        let trusted = self.0.hub.setting(&settings::TRUSTED).unwrap_or_default();
        let (settings, problems) =
            Settings::load(&self.0.home, project.map(AsRef::as_ref), &trusted);
        for (file, problem) in problems {
            self.note_problem(&file.to_string_lossy(), problem);
        }
        settings
    }

    fn note_problem(&self, subject: &str, problem: Option<String>) {
        let problems = &mut self.lock().problems;
        let Some(problem) = problem else { return drop(problems.remove(subject)) };
        if problems.insert(subject.to_owned(), problem.clone()).as_ref() != Some(&problem) {
            tracing::warn!("{problem}");
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        aye_core::lock(&self.0.state)
    }
}
