//! Faults that a daemon must outlast. Each touches only the sandbox and its processes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::{Process, Sandbox};

/// A tmpfs in place of the sandbox's data folder. Only this thread, and what it starts from now on,
/// sees it.
pub struct SmallDisk(PathBuf);

impl SmallDisk {
    #[allow(unsafe_code)]
    pub fn mount(sandbox: &Sandbox, megabytes: usize) -> SmallDisk {
        // SAFETY: only the mounts are unshared; the file table, which is the unsafe part, is not.
        let unshared = unsafe { unshare_unsafe(UnshareFlags::NEWNS) };
        unshared.expect("cannot make a mount namespace; use scripts/test or scripts/bench");
        run(Command::new("mount").args(["--make-rprivate", "/"]));
        fs::create_dir_all(sandbox.data()).unwrap();
        let options = format!("size={megabytes}m,mode=700");
        run(Command::new("mount").args(["-t", "tmpfs", "-o", &options, "aye"]).arg(sandbox.data()));
        SmallDisk(sandbox.data())
    }

    /// Leaves no free block until the result is dropped.
    pub fn fill(&self) -> tempfile::NamedTempFile {
        let mut ballast = tempfile::NamedTempFile::new_in(&self.0).unwrap();
        // SQLite would go on writing into the room that its write-ahead log has already.
        checkpoint(&rusqlite::Connection::open(self.0.join("aye.db")).unwrap());
        let block = vec![0; 1 << 20];
        let full = std::iter::repeat_with(|| ballast.write_all(&block)).find_map(Result::err);
        assert_eq!(full.unwrap().kind(), io::ErrorKind::StorageFull);
        ballast
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

/// The time of day as one daemon sees it, through libfaketime. The machine's clock is not touched.
pub struct FakeClock(PathBuf);

impl FakeClock {
    pub fn new(sandbox: &Sandbox) -> FakeClock {
        let clock = FakeClock(sandbox.root().join("clock"));
        clock.set(0);
        clock
    }

    /// To this many hours from the true time.
    pub fn set(&self, hours: i64) {
        let draft = self.0.with_extension("draft");
        fs::write(&draft, format!("{hours:+}h")).and_then(|()| fs::rename(draft, &self.0)).unwrap();
    }

    pub fn start_daemon(&self, sandbox: &Sandbox) -> Process {
        let library =
            format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
        assert!(
            Path::new(&library).exists(),
            "{library} is missing; use scripts/test or scripts/bench"
        );
        let mut daemon = sandbox.command(sandbox.program("aye"));
        daemon.arg("daemon").env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", &self.0);
        for switch in ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"] {
            daemon.env(switch, "1");
        }
        sandbox.await_daemon(Process::start(&mut daemon))
    }
}

/// Lets a process open only `spare` more files, until the result is dropped.
pub fn exhaust_descriptors(pid: u32, spare: usize) -> impl Drop {
    struct Restore(u32, String);
    impl Drop for Restore {
        fn drop(&mut self) {
            let _ = limit_files(self.0, &self.1).output();
        }
    }
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap();
    let usual = limits.split("Max open files").nth(1).and_then(|it| it.split_whitespace().next());
    // The limit is on a descriptor's number, and the lowest free one is always given.
    let mut free =
        (0..).filter(|number| !Path::new(&format!("/proc/{pid}/fd/{number}")).is_symlink());
    // A descriptor that is open only for the moment would be one to spare.
    let limit: u32 = if spare == 0 { 3 } else { free.nth(spare).unwrap() };
    run(&mut limit_files(pid, &limit.to_string()));
    Restore(pid, usual.unwrap().to_owned())
}

fn limit_files(pid: u32, limit: &str) -> Command {
    let mut command = Command::new("prlimit");
    command.arg(format!("--pid={pid}")).arg(format!("--nofile={limit}:"));
    command
}

/// Overwrites the page with the first rows of a table or an index, and returns how many it held.
pub fn damage_first_page(database: &Path, table: &str) -> usize {
    let connection = rusqlite::Connection::open(database).unwrap();
    checkpoint(&connection);
    let first = "SELECT pgoffset, pgsize, ncell FROM dbstat WHERE name = ? AND pagetype = 'leaf' ORDER BY path";
    let (offset, size, rows): (u32, u32, u32) =
        connection.query_row(first, [table], |row| row.try_into()).unwrap();
    drop(connection);
    let file = File::options().write(true).open(database).unwrap();
    file.write_all_at(&vec![0xa5; size as usize], offset.into()).unwrap();
    rows as usize
}

/// The files in the data folder that were set aside.
pub fn damaged_copies(sandbox: &Sandbox) -> Vec<PathBuf> {
    let files = sandbox.data().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_copy = |name: &str| name.contains(".damaged-") && name.ends_with(".db");
    files.filter(|path| is_copy(&path.to_string_lossy())).collect()
}

/// Moves all that has been written into the file itself, and empties the write-ahead log.
fn checkpoint(connection: &rusqlite::Connection) {
    connection.busy_timeout(crate::PATIENCE).unwrap();
    crate::wait_until("a checkpoint", || {
        connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)) == Ok(0)
    });
}

#[track_caller]
fn run(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?}");
}
