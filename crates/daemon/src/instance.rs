//! One daemon at a time. The lock dies with its process, so a crash leaves nothing to clean up.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail};
use aye_hook::retry_until;
use aye_hook::wire::VERSION;
use aye_os::Home;

use crate::{Client, Request};

const HANDOVER: Duration = Duration::from_secs(3);

pub struct Instance {
    _lock: File,
    program: PathBuf,
    program_stamp: Option<(SystemTime, u64)>,
}

impl Instance {
    /// Takes over from a daemon that has been upgraded or is stopping, but from no other.
    pub fn claim(home: &Home) -> anyhow::Result<Instance> {
        let lock =
            open_lock(home).with_context(|| format!("cannot write to {}", home.data.display()))?;
        let try_claim = || match lock.try_lock() {
            Ok(()) => Some(Ok(())),
            Err(TryLockError::Error(error)) => Some(Err(error.into())),
            Err(TryLockError::WouldBlock) => ask_to_make_way(home).err().map(Err),
        };
        let claimed = try_claim().or_else(|| {
            retry_until(Instant::now() + HANDOVER, Duration::from_millis(10), try_claim)
        });
        claimed.context(
            "another daemon holds the lock and does not answer; end it with `aye stop`",
        )??;
        let program = std::env::current_exe()?;
        fs::write(home.data.join("daemon.pid"), std::process::id().to_string())?;
        Ok(Instance { _lock: lock, program_stamp: stamp(&program), program })
    }

    /// Whether this daemon should give way to one that goes with a hook or CLI of `version`.
    pub fn is_outdated(&self, version: &str) -> bool {
        let numbers = |version: &str| {
            version.split(['.', '-']).map_while(|it| it.parse().ok()).collect::<Vec<u64>>()
        };
        numbers(version) > numbers(VERSION) || stamp(&self.program) != self.program_stamp
    }
}

/// The pid of the daemon that holds the lock, whether or not it answers.
pub fn lock_holder(home: &Home) -> Option<u32> {
    let lock = File::open(home.data.join("daemon.lock")).ok()?;
    matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)).then_some(())?;
    fs::read_to_string(home.data.join("daemon.pid")).ok()?.parse().ok()
}

fn open_lock(home: &Home) -> std::io::Result<File> {
    aye_os::create_private_dir(&home.data)?;
    aye_os::private_file().open(home.data.join("daemon.lock"))
}

fn ask_to_make_way(home: &Home) -> anyhow::Result<()> {
    let client = Client::new(home);
    match client.status() {
        Ok(status) if status.outdated => drop(client.call::<()>(&Request::Stop)),
        Ok(status) => bail!("the daemon is already running, as process {}", status.pid),
        Err(_) => {}
    }
    Ok(())
}

fn stamp(program: &std::path::Path) -> Option<(SystemTime, u64)> {
    let metadata = fs::metadata(program).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
