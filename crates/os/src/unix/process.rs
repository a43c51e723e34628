use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use tokio::signal::unix::{SignalKind, signal};

/// Descriptors up to here are closed in a detached child. Inherited ones are low.
const INHERITED_DESCRIPTORS: i32 = 1024;
/// macOS refuses a soft limit above this.
const WANTED_FILES: libc::rlim_t = 10240;

pub fn process_exists(pid: u32) -> bool {
    let Ok(pid @ 1..) = libc::pid_t::try_from(pid) else { return false };
    // SAFETY: signal 0 is not delivered; the call only checks that the process is there.
    let found = unsafe { libc::kill(pid, 0) } == 0;
    found || io::Error::last_os_error().raw_os_error() == Some(libc::EPERM)
}

/// Claude Code ends a hook's descendants along with it, so the child is forked twice, which leaves
/// it no ancestor but init.
pub fn spawn_detached(mut command: Command) -> io::Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: the closure runs between fork and exec, and makes async-signal-safe calls only.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            for descriptor in 3..INHERITED_DESCRIPTORS {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => Ok(()),
                _ => libc::_exit(0),
            }
        });
    }
    command.spawn()?.wait().map(drop)
}

/// Each open prompt holds a socket, and the usual limit is 256 or 1,024 files.
pub fn raise_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a valid pointer to an `rlimit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(WANTED_FILES));
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}

/// Resolves on Ctrl-C, or when the system asks the process to end.
pub async fn stop_requested() -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = terminate.recv() => Ok(()),
        result = tokio::signal::ctrl_c() => result,
    }
}
