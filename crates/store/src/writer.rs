//! The one thread that writes, so that a slow disk holds up nothing but other writes. It outlasts
//! a full disk and a damaged file.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aye_core::DeviceId;

use crate::devices::revocation;
use crate::{Error, Result, Store};

/// Past this many waiting writes, new ones fail at once. As many again can wait for room on the disk.
const BACKLOG: usize = 8192;
const RETRY: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce(&mut Worker) + Send>;
type Write = Box<dyn Fn(&Store) -> Result<()> + Send>;
type Listener = Box<dyn Fn(&Path) -> Write + Send>;
type Problem = Arc<Mutex<Option<String>>>;

/// Jobs run in the order in which they were sent.
#[derive(Clone)]
pub struct Writer {
    path: PathBuf,
    jobs: SyncSender<Job>,
    problem: Problem,
}

struct Worker {
    path: PathBuf,
    store: Option<Store>,
    /// Writes that the disk has not taken yet, oldest first.
    owed: VecDeque<Write>,
    tried: Instant,
    problem: Problem,
    on_set_aside: Option<Listener>,
}

impl Writer {
    pub fn start(store: Store) -> Result<Writer> {
        let ((jobs, inbox), problem) = (mpsc::sync_channel(BACKLOG), Problem::default());
        let path = store.path.clone();
        let worker = Worker {
            path: path.clone(),
            store: Some(store),
            owed: VecDeque::new(),
            tried: Instant::now(),
            problem: problem.clone(),
            on_set_aside: None,
        };
        let thread = std::thread::Builder::new().name("store".to_owned());
        thread.spawn(move || worker.run(&inbox)).map_err(Error::Thread)?;
        Ok(Writer { path, jobs, problem })
    }

    /// A write that nothing waits for. If the disk will not take it now, it is kept until it does.
    pub fn write(&self, write: impl Fn(&Store) -> Result<()> + Send + 'static) -> Result<()> {
        self.send(|worker| worker.owe(Box::new(write)))
    }

    /// Returns whether the device stays gone even if the database never gets to know.
    pub fn remove_device(&self, id: &DeviceId) -> bool {
        let is_marked = aye_os::private_file().open(revocation(&self.path, id)).is_ok();
        let id = id.clone();
        let _ = self.write(move |store| store.remove_device(&id).map(drop));
        is_marked
    }

    /// Gives the result of `job` to `then`. A job that meets damage runs again, on the new file.
    pub fn run<T>(
        &self,
        job: impl Fn(&Store) -> Result<T> + Send + 'static,
        then: impl FnOnce(Result<T>) + Send + 'static,
    ) -> Result<()> {
        self.send(move |worker| then(worker.pay().and_then(|()| worker.attempt(&job))))
    }

    /// For damage that a reader has met.
    pub fn set_aside_if_damaged(
        &self,
        then: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<()> {
        self.send(|worker| then(worker.set_aside_if_damaged()))
    }

    /// `listener` gets a damaged file's new name, and returns what to write to the one in its place.
    pub fn on_set_aside(&self, listener: impl Fn(&Path) -> Write + Send + 'static) -> Result<()> {
        self.send(|worker| worker.on_set_aside = Some(Box::new(listener)))
    }

    /// Why the last write failed, until another succeeds.
    pub fn problem(&self) -> Option<String> {
        aye_core::lock(&self.problem).clone()
    }

    fn send(&self, job: impl FnOnce(&mut Worker) + Send + 'static) -> Result<()> {
        self.jobs.try_send(Box::new(job)).map_err(|_| Error::Behind)
    }
}

impl Worker {
    fn run(mut self, inbox: &Receiver<Job>) {
        loop {
            let patience = if self.owed.is_empty() { Duration::MAX } else { RETRY };
            match inbox.recv_timeout(patience) {
                Ok(job) => job(&mut self),
                Err(RecvTimeoutError::Timeout) => drop(self.pay()),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn owe(&mut self, write: Write) {
        let is_due = self.owed.is_empty() || self.tried.elapsed() >= RETRY;
        if self.owed.len() < BACKLOG {
            self.owed.push_back(write);
        }
        if is_due {
            let _ = self.pay();
        }
    }

    fn pay(&mut self) -> Result<()> {
        while let Some(write) = self.owed.pop_front() {
            match self.attempt(&write) {
                Err(error) if error.may_pass() => {
                    self.owed.push_front(write);
                    self.tried = Instant::now();
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn attempt<T>(&mut self, job: &impl Fn(&Store) -> Result<T>) -> Result<T> {
        let result = match self.attempt_once(job) {
            Err(error) if error.is_corruption() => {
                self.set_aside_if_damaged().and_then(|()| self.attempt_once(job))
            }
            result => result,
        };
        result.inspect_err(|error| self.report(Some(error)))
    }

    fn attempt_once<T>(&mut self, job: &impl Fn(&Store) -> Result<T>) -> Result<T> {
        let store = self.store.take().map_or_else(|| Store::open(&self.path), Ok)?;
        let store = self.store.insert(store);
        let before = store.connection.total_changes();
        let done = job(store)?;
        if store.connection.total_changes() != before {
            self.report(None);
        }
        Ok(done)
    }

    fn set_aside_if_damaged(&mut self) -> Result<()> {
        self.store = None;
        let aside = Store::set_aside_if_damaged(&self.path)?;
        if let Some((aside, listener)) = aside.zip(self.on_set_aside.as_ref()) {
            let write = listener(&aside);
            if self.attempt_once(&write).is_err() {
                self.owed.push_front(write);
            }
        }
        Ok(())
    }

    fn report(&self, error: Option<&Error>) {
        let now = error.map(|error| format!("cannot write to {}: {error}", self.path.display()));
        let mut problem = aye_core::lock(&self.problem);
        if let Some(new) = now.as_ref().filter(|_| *problem != now) {
            tracing::error!("{new}");
        }
        *problem = now;
    }
}
