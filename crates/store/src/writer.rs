//! The one thread that writes, so that a slow disk holds up nothing but other writes.

use std::io;
use std::sync::mpsc::{self, SyncSender};

use crate::Store;

/// Past this many waiting writes, new ones fail at once.
const BACKLOG: usize = 8192;

type Job = Box<dyn FnOnce(&Store) + Send>;

/// Jobs run in the order in which they were sent.
#[derive(Clone)]
pub struct Writer(SyncSender<Job>);

impl Writer {
    pub fn start(store: Store) -> io::Result<Writer> {
        let (sender, jobs) = mpsc::sync_channel::<Job>(BACKLOG);
        let work = move || jobs.into_iter().for_each(|job| job(&store));
        std::thread::Builder::new().name("store".to_owned()).spawn(work)?;
        Ok(Writer(sender))
    }

    pub fn send(&self, job: impl FnOnce(&Store) + Send + 'static) -> crate::Result<()> {
        self.0.try_send(Box::new(job)).map_err(|_| crate::Error::Behind)
    }
}
