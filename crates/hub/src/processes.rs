//! The agent must not approve itself, so whatever descends from a session can neither answer nor
//! pair. Code that runs as the user can shed its ancestry; this stops an agent that simply tries.

use std::io;
use std::net::SocketAddr;

use aye_core::{SessionState, Time};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use crate::Hub;

pub const AGENT_REFUSAL: &str =
    "refused, because this comes from inside a Claude Code session; use a terminal of your own";

/// Guards against a loop among reused pids.
const MAX_ANCESTORS: usize = 256;

impl Hub {
    /// If the system cannot be asked, the answer is yes.
    pub fn is_agents_process(&self, pid: u32) -> bool {
        let sessions = self.session_pids();
        if sessions.is_empty() {
            return false;
        }
        let Ok(mut processes) = Processes::new() else { return true };
        is_blind()
            || descends(Pid::from_u32(pid), &sessions, |pid| processes.find(pid.as_u32())?.parent())
    }

    /// Whether a session's descendant made this TCP connection.
    pub async fn is_agents_connection(&self, client: SocketAddr, server: SocketAddr) -> bool {
        let sessions = self.session_pids();
        let local = client.ip().to_canonical().is_loopback() || client.ip() == server.ip();
        if !local || sessions.is_empty() {
            return false;
        }
        let search = move || {
            let Ok(mut processes) = Processes::new() else { return true };
            processes.refresh(ProcessesToUpdate::All);
            let all = processes.0.processes();
            let parent = |pid: &Pid| all.get(pid)?.parent();
            let descendants = all.keys().filter(|pid| descends(**pid, &sessions, parent));
            let descendants: Vec<u32> = descendants.map(|pid| pid.as_u32()).collect();
            is_blind() || aye_os::connection_belongs_to(&descendants, client, server)
        };
        tokio::task::spawn_blocking(search).await.unwrap_or(true)
    }

    fn session_pids(&self) -> Vec<Pid> {
        let snapshot = self.snapshot();
        let live = snapshot.sessions.iter().filter(|session| session.state != SessionState::Gone);
        let sessions = live.filter_map(|session| session.origin.local.as_ref()?.pid);
        sessions.chain(self.lock().checks.clone()).map(Pid::from_u32).collect()
    }
}

/// With no file descriptor to spare, the process table looks empty.
fn is_blind() -> bool {
    const NEEDED: usize = 4;
    (0..NEEDED).map(|_| io::pipe()).collect::<io::Result<Vec<_>>>().is_err()
}

fn descends(pid: Pid, sessions: &[Pid], parent: impl FnMut(&Pid) -> Option<Pid>) -> bool {
    let mut ancestors = std::iter::successors(Some(pid), parent).skip(1).take(MAX_ANCESTORS);
    ancestors.any(|ancestor| sessions.contains(&ancestor))
}

/// The system's process table.
pub struct Processes(System);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Life {
    /// One [`Processes`] gives the same time for a process however the clock is changed, so a
    /// different time means that the pid has been reused.
    Since(Time),
    Over,
    /// It exists, but cannot be read just now.
    Unknown,
}

impl Processes {
    pub fn new() -> io::Result<Processes> {
        System::new().map(Processes).map_err(io::Error::other)
    }

    pub fn life(&mut self, pid: u32) -> Life {
        match self.find(pid) {
            Some(process) if process.status() == ProcessStatus::Zombie => Life::Over,
            Some(process) => Life::Since(Time(process.start_time() as i64 * 1000)),
            None if aye_os::process_exists(pid) => Life::Unknown,
            None => Life::Over,
        }
    }

    /// Whether `pid` is `ancestor` or descends from it, and is neither suspended nor dead.
    pub fn runs_under(&mut self, pid: u32, ancestor: u32) -> bool {
        let halted = [ProcessStatus::Stop, ProcessStatus::Zombie];
        let parent = |processes: &mut Processes, pid: &Pid| processes.find(pid.as_u32())?.parent();
        self.find(pid).is_some_and(|process| !halted.contains(&process.status()))
            && (pid == ancestor
                || descends(Pid::from_u32(pid), &[Pid::from_u32(ancestor)], |pid| {
                    parent(self, pid)
                }))
    }

    /// Whether `pid` or a descendant of it is a live process that `wanted` picks by its name.
    pub fn any_under(&mut self, pid: u32, wanted: impl Fn(u32, &str) -> bool) -> bool {
        self.refresh(ProcessesToUpdate::All);
        let (all, root) = (self.0.processes(), Pid::from_u32(pid));
        all.iter().any(|(pid, process)| {
            process.status() != ProcessStatus::Zombie
                && wanted(pid.as_u32(), &process.name().to_string_lossy())
                && (*pid == root || descends(*pid, &[root], |pid| all.get(pid)?.parent()))
        })
    }

    pub fn kill(&mut self, pid: u32) {
        self.find(pid).map(Process::kill);
    }

    fn find(&mut self, pid: u32) -> Option<&Process> {
        let pid = Pid::from_u32(pid);
        self.refresh(ProcessesToUpdate::Some(&[pid]));
        self.0.process(pid)
    }

    fn refresh(&mut self, which: ProcessesToUpdate) {
        self.0.refresh_processes_specifics(
            which,
            true,
            ProcessRefreshKind::nothing().without_tasks(),
        );
    }
}
