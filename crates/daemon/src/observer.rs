//! Looks at each local session's process, status file, transcript and terminal.
//!
//! It polls, as often as the broker says is needed. That is two `stat` calls a look, works on every
//! file system, and cannot miss an event.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aye_claude::Watcher;
use aye_core::{Event, Local, Observation, Origin, SessionId, Signal, Time, Watch};
use aye_devices::listeners::Task;
use aye_hub::{Hub, Life, Processes};
use tokio::sync::Notify;

/// Three of these, and the status file's own lag, fit in the 200 ms in which devices must clear.
const CLOSE_INTERVAL: Duration = Duration::from_millis(40);
const WORKING_INTERVAL: Duration = Duration::from_millis(500);
const IDLE_INTERVAL: Duration = Duration::from_secs(3);
/// How often an idle session's files and terminal are looked at. Its hooks say when it wakes.
const IDLE_FILES_INTERVAL: Duration = Duration::from_secs(14);
/// How often a busy session's process is examined, and an idle one's.
const PROCESS_INTERVALS: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(120)];
/// The report of an orderly end may still be on its way when the process exits.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// Start times are in whole seconds, and drift with the clock.
const START_SLACK: Duration = Duration::from_secs(5);
/// A remembered session with no process to check is believed for this long.
const REMEMBERED_FOR: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone)]
pub struct Observer(Arc<Shared>);

struct Shared {
    hub: Hub,
    state: Mutex<State>,
    wake: Notify,
}

struct State {
    sessions: HashMap<SessionId, Watched>,
    processes: Processes,
    /// Whether the loop is already at its quickest.
    close: bool,
}

struct Watched {
    local: Local,
    files: Watcher,
    /// Set where the system reports the process's exit, so that it need not be polled.
    exit: Option<Task>,
    started: Option<Time>,
    last_look: Option<Instant>,
    last_idle_look: Option<Instant>,
    last_process_look: Option<Instant>,
}

impl Observer {
    /// `remembered` holds the last daemon's sessions, and when each was first seen.
    pub fn start(hub: &Hub, remembered: Vec<(Origin, Time)>) -> std::io::Result<Observer> {
        let state = Mutex::new(State {
            sessions: HashMap::new(),
            processes: Processes::new()?,
            close: false,
        });
        let observer = Observer(Arc::new(Shared { hub: hub.clone(), state, wake: Notify::new() }));
        let mut processes = Processes::new()?;
        for (origin, seen) in remembered {
            let alive = match origin.local.as_ref().and_then(|local| local.pid) {
                Some(pid) => {
                    matches!(processes.life(pid), Life::Since(started) if started <= seen + START_SLACK)
                }
                None => aye_hub::now().since(seen) < REMEMBERED_FOR,
            };
            if alive {
                observer.expect(&origin);
                hub.handle(Event::Report { origin, signal: Signal::Started });
            } else {
                hub.forget_session(origin.session);
            }
        }
        tokio::spawn(observer.clone().run());
        Ok(observer)
    }

    /// A session has been heard from, so it may need a closer look.
    pub fn expect(&self, origin: &Origin) {
        let mut state = aye_core::lock(&self.0.state);
        if let Some(local) = &origin.local
            && state.sessions.get(&origin.session).is_none_or(|watched| watched.local != *local)
        {
            let files = Watcher::new(origin.session.clone(), local);
            let watched = Watched {
                local: local.clone(),
                files,
                exit: local.pid.and_then(|pid| self.await_exit(pid, origin.session.clone())),
                started: None,
                last_look: None,
                last_idle_look: None,
                last_process_look: None,
            };
            state.sessions.insert(origin.session.clone(), watched);
        }
        self.wake(&mut state);
    }

    /// What the agent has just written should not wait for a working session's next look.
    pub fn hurry(&self, session: &SessionId) {
        let mut state = aye_core::lock(&self.0.state);
        if let Some(watched) = state.sessions.get_mut(session) {
            (watched.last_look, watched.last_idle_look) = (None, None);
            self.wake(&mut state);
        }
    }

    fn wake(&self, state: &mut State) {
        if !std::mem::replace(&mut state.close, true) {
            self.0.wake.notify_one();
        }
    }

    fn await_exit(&self, pid: u32, session: SessionId) -> Option<Task> {
        let (exit, hub) = (aye_os::process_exit(pid)?, self.0.hub.clone());
        Some(Task::spawn(async move {
            exit.await;
            tokio::time::sleep(LAST_WORDS).await;
            hub.handle(Event::Observed { session, observation: Observation::Died });
        }))
    }

    pub fn look_at_terminals(&self) {
        let state = aye_core::lock(&self.0.state);
        for (session, watched) in &state.sessions {
            if let Some(observation) = watched.input() {
                self.0.hub.handle(Event::Observed { session: session.clone(), observation });
            }
        }
    }

    async fn run(self) {
        loop {
            let interval = self.look();
            if tokio::time::timeout(interval, self.0.wake.notified()).await.is_ok() {
                // Nothing has reached the files yet, and the hook that woke us is in a hurry.
                tokio::time::sleep(CLOSE_INTERVAL).await;
            }
        }
    }

    /// Returns how long until the next look.
    fn look(&self) -> Duration {
        let hub = &self.0.hub;
        let mut watches = HashMap::new();
        hub.for_each_watched(|origin, watch| {
            watches.insert(origin.session.clone(), watch);
        });
        let mut state = aye_core::lock(&self.0.state);
        let State { sessions, processes, close } = &mut *state;
        let now = Instant::now();
        sessions.retain(|session, watched| {
            let Some(watch) = watches.get(session) else { return false };
            for observation in watched.look(*watch, now, processes) {
                hub.handle(Event::Observed { session: session.clone(), observation });
            }
            true
        });
        hub.handle(Event::Tick);
        let closest = watches.into_values().min().unwrap_or(Watch::Idle);
        *close = closest == Watch::Closely;
        interval(closest)
    }
}

impl Watched {
    fn look(&mut self, watch: Watch, now: Instant, processes: &mut Processes) -> Vec<Observation> {
        if !is_due(&mut self.last_look, interval(watch), now) {
            return Vec::new();
        }
        let thorough =
            watch != Watch::Idle || is_due(&mut self.last_idle_look, IDLE_FILES_INTERVAL, now);
        let mut seen = if thorough { self.files.poll() } else { Vec::new() };
        let Some(pid) = self.local.pid else { return seen };
        // Asking whether the pid exists is cheap. Whether it is a zombie or a stranger is not.
        let polled = self.exit.is_none();
        let mut alive = !polled || aye_os::process_exists(pid);
        let process_interval = PROCESS_INTERVALS[usize::from(watch == Watch::Idle)];
        if polled && alive && is_due(&mut self.last_process_look, process_interval, now) {
            alive = match processes.life(pid) {
                Life::Since(started) => started == *self.started.get_or_insert(started),
                life => life == Life::Unknown,
            };
        }
        if !alive {
            seen.push(Observation::Died);
        } else if thorough {
            seen.extend(self.input());
        }
        seen
    }

    fn input(&self) -> Option<Observation> {
        Some(Observation::Input(aye_os::terminal_input_time(self.local.pid?)?.into()))
    }
}

fn interval(watch: Watch) -> Duration {
    match watch {
        Watch::Closely => CLOSE_INTERVAL,
        Watch::Working => WORKING_INTERVAL,
        Watch::Idle => IDLE_INTERVAL,
    }
}

fn is_due(last: &mut Option<Instant>, interval: Duration, now: Instant) -> bool {
    let due = last.is_none_or(|last| now - last >= interval);
    if due {
        *last = Some(now);
    }
    due
}
