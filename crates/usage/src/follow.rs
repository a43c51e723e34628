//! Keeps today's usage up to date, on a thread of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use aye_store::Result;
use jiff::{SignedDuration, ZonedDateTime};

use crate::files::is_transcript;
use crate::folders::Folders;
use crate::prices::Prices;
use crate::report::{Day, Period, Report};
use crate::scan::Scan;
use crate::store::Store;

/// A turn writes several records at once.
const SETTLE: Duration = Duration::from_millis(50);
/// Timers stand still while the machine sleeps, so the date is looked at this often.
const CLOCK_CHECK: Duration = Duration::from_secs(5);
/// Notifications are only hints: network drives send none.
const RESCAN: SignedDuration = SignedDuration::from_mins(5);
const BACKLOG_BYTES: u64 = 16 << 20;

/// The program that a [`Follower`] works for.
pub trait Host: Send + Sync + 'static {
    fn now(&self) -> ZonedDateTime;
    fn prices(&self) -> Prices;
    /// Called as soon as a transcript is written to, even during a long scan.
    fn transcript_changed(&self, path: &Path);
    fn changed(&self, tally: &Tally);
    /// There is much to read. The host may have another process read it, to keep its own memory small; the
    /// follower reads whatever is left.
    fn read_backlog(&self);
    fn complain(&self, problem: String);
    /// The database was damaged, and some process has moved it here.
    fn set_aside(&self, aside: &Path);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    pub today: Day,
    pub output_tokens_ever: i64,
}

/// Follows transcripts until it is dropped.
pub struct Follower(Sender<Message>);

enum Message {
    Folder(PathBuf),
    Changed(PathBuf),
    MissedChanges,
    Stop,
}

impl Follower {
    /// Follows `folders`, which need not exist yet, and those that the database remembers.
    pub fn start(database: PathBuf, folders: Vec<PathBuf>, host: impl Host) -> Self {
        let (sender, inbox) = mpsc::channel();
        let host = Arc::new(host);
        let mut watched = Folders::new({
            let (sender, host) = (sender.clone(), Arc::clone(&host));
            move |event: notify::Result<notify::Event>| match event {
                Ok(event) if !event.need_rescan() => {
                    for path in event.paths {
                        if is_transcript(&path) {
                            host.transcript_changed(&path);
                        }
                        let _ = sender.send(Message::Changed(path));
                    }
                }
                _ => drop(sender.send(Message::MissedChanges)),
            }
        });
        folders.into_iter().for_each(|folder| watched.want(folder));
        let worker = Worker {
            damaged_copies: aye_store::damaged_copies(&database),
            database,
            store: None,
            folders: watched,
            host,
            stale: BTreeSet::new(),
            shown: None,
        };
        thread::spawn(move || worker.run(&inbox));
        Self(sender)
    }

    pub fn add_folder(&self, folder: PathBuf) {
        let _ = self.0.send(Message::Folder(folder));
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Stop);
    }
}

struct Worker<H> {
    database: PathBuf,
    damaged_copies: Vec<PathBuf>,
    store: Option<Store>,
    folders: Folders,
    host: Arc<H>,
    /// Files and folders that may hold something new.
    stale: BTreeSet<PathBuf>,
    shown: Option<Tally>,
}

impl<H: Host> Worker<H> {
    fn run(mut self, inbox: &Receiver<Message>) {
        let mut rescanned = self.host.now().timestamp();
        loop {
            if let Err(error) = self.update_despite_damage() {
                self.host.complain(format!("cannot update {}: {error}", self.database.display()));
            }
            let first = inbox.recv_timeout(until_midnight(&self.host.now()).min(CLOCK_CHECK)).ok();
            if first.is_some() {
                thread::sleep(SETTLE);
            }
            let now = self.host.now().timestamp();
            let mut rescan = now.duration_since(rescanned).abs() >= RESCAN;
            for message in first.into_iter().chain(inbox.try_iter()) {
                match message {
                    Message::Folder(folder) => self.folders.want(folder),
                    Message::Changed(path) => {
                        self.stale.extend(self.folders.changed(&path).then_some(path))
                    }
                    Message::MissedChanges => rescan = true,
                    Message::Stop => return,
                }
            }
            if rescan {
                rescanned = now;
                self.stale = self.folders.existing().cloned().collect();
            }
        }
    }

    fn update_despite_damage(&mut self) -> Result<()> {
        match self.update() {
            Err(error) if error.is_corruption() => {
                self.store = None;
                Store::set_aside_if_damaged(&self.database)?;
                self.update()
            }
            result => result,
        }
    }

    /// Lets go of a file that has been set aside, by whichever process met the damage.
    fn leave_damaged_copy(&mut self) {
        let copies = aye_store::damaged_copies(&self.database);
        if let Some(aside) = copies.iter().find(|copy| !self.damaged_copies.contains(copy)) {
            self.store = None;
            self.host.set_aside(aside);
            self.damaged_copies.push(aside.clone());
        }
    }

    fn update(&mut self) -> Result<()> {
        self.leave_damaged_copy();
        // Opened here, so that a slow or damaged file holds up nothing else and is tried again.
        let store = match &mut self.store {
            Some(store) => store,
            None => {
                let store = Store::open(&self.database)?;
                let remembered = store.folders()?.into_iter().filter(|folder| folder.is_dir());
                remembered.for_each(|folder| self.folders.want(folder));
                for folder in self.folders.existing() {
                    store.add_folder(folder)?;
                    self.stale.insert(folder.clone());
                }
                self.store.insert(store)
            }
        };
        let appeared = self.folders.refresh(|problem| self.host.complain(problem));
        self.stale.extend(appeared.iter().cloned());
        appeared.iter().try_for_each(|folder| store.add_folder(folder))?;
        let stale = std::mem::take(&mut self.stale);
        if !stale.is_empty() {
            let mut scan = Scan::plan(store, &stale)?;
            if scan.bytes() > BACKLOG_BYTES {
                drop(scan);
                self.host.read_backlog();
                scan = Scan::plan(store, &stale)?;
            }
            let unreadable = scan.run(store, |_| ())?;
            unreadable.iter().for_each(|it| self.host.complain(it.to_string()));
        }

        let now = self.host.now();
        if !stale.is_empty()
            || self.shown.as_ref().is_none_or(|shown| shown.today.date != now.date())
        {
            let period = Period { since: Some(now.date()), until: None };
            let today = Report::new(store, &self.host.prices(), &now, period)?.today;
            let tally = Tally { today, output_tokens_ever: store.output_tokens()? };
            if self.shown.as_ref() != Some(&tally) {
                self.host.changed(self.shown.insert(tally));
            }
        }
        Ok(())
    }
}

fn until_midnight(now: &ZonedDateTime) -> Duration {
    let midnight = now.tomorrow().and_then(|tomorrow| tomorrow.start_of_day());
    midnight.map_or(Duration::MAX, |midnight| now.duration_until(&midnight).unsigned_abs())
}
