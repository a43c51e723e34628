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

pub fn with_low_priority(command: &mut Command) -> &mut Command {
    // SAFETY: the closure runs between fork and exec, and makes one plain system call.
    unsafe {
        command.pre_exec(|| {
            libc::setpriority(libc::PRIO_PROCESS, 0, 10);
            Ok(())
        })
    }
}

/// glibc keeps what a burst of work has freed, unless it is asked to give it back.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and locks the allocator itself.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Linux maps a program's code in large chunks, so most of what is resident is code
/// that ran once or never: the CLI, TLS, Bluetooth. This unmaps the program's read-only pages; those
/// still in use come back from the page cache.
#[cfg(target_os = "linux")]
pub fn release_unused_code() {
    /// A multiple of every page size, so that no page shared with writable data is touched.
    const ALIGNMENT: usize = 64 * 1024;

    unsafe extern "C" fn release(
        program: *mut libc::dl_phdr_info,
        _: usize,
        _: *mut libc::c_void,
    ) -> i32 {
        // SAFETY: the loader passes a valid description of the program and its segments. One that is
        // not writable is identical to the file, so dropping its pages loses nothing.
        unsafe {
            let segments =
                std::slice::from_raw_parts((*program).dlpi_phdr, (*program).dlpi_phnum.into());
            for segment in segments
                .iter()
                .filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0)
            {
                let address = ((*program).dlpi_addr + segment.p_vaddr) as usize;
                let start = address.next_multiple_of(ALIGNMENT);
                let length = (address + segment.p_memsz as usize).saturating_sub(start) / ALIGNMENT
                    * ALIGNMENT;
                libc::madvise(start as *mut _, length, libc::MADV_DONTNEED);
            }
        }
        // The program comes first, and the libraries after it are left alone.
        1
    }

    // SAFETY: the callback has the required signature, and uses no data pointer.
    unsafe { libc::dl_iterate_phdr(Some(release), std::ptr::null_mut()) };
}

#[cfg(not(target_os = "linux"))]
pub fn release_unused_code() {}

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

/// Resolves when the process exits, even if its parent never reaps it. `None` where the system
/// cannot tell, and the caller must poll.
#[cfg(target_os = "linux")]
pub fn process_exit(pid: u32) -> Option<impl Future<Output = ()>> {
    use std::os::fd::{FromRawFd, OwnedFd};

    use tokio::io::Interest;
    use tokio::io::unix::AsyncFd;

    // SAFETY: the call takes two numbers, and its result is a new descriptor that nothing else owns.
    // It stays open for as long as it is registered.
    let process = unsafe {
        let descriptor = libc::syscall(libc::SYS_pidfd_open, pid, 0);
        let owned = (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32))?;
        AsyncFd::register_with_interest(owned, Interest::READABLE).ok()?
    };
    Some(async move {
        if process.readable().await.is_err() {
            std::future::pending().await
        }
    })
}

#[cfg(not(target_os = "linux"))]
pub fn process_exit(_pid: u32) -> Option<std::future::Pending<()>> {
    None
}

/// The program and arguments that run a command line as the user typed it.
pub fn shell_command(line: &str) -> Vec<String> {
    ["/bin/sh", "-c", line].map(str::to_owned).into()
}

/// Unlike `Command::args`, this gets the words of [`shell_command`] to every system's shell intact.
pub fn command_of(program: &str, arguments: &[String]) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments);
    command
}

/// Ends a child and all that it started, when dropped.
pub struct ProcessGroup(libc::pid_t);

impl ProcessGroup {
    pub fn spawn(
        command: &mut tokio::process::Command,
    ) -> io::Result<(tokio::process::Child, ProcessGroup)> {
        let child = command.process_group(0).spawn()?;
        let leader = child.id().and_then(|pid| pid.try_into().ok());
        Ok((child, ProcessGroup(leader.ok_or_else(|| io::Error::other("it has no pid"))?)))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // SAFETY: the call takes two numbers. A group's id is not reused while it has members.
        unsafe { libc::killpg(self.0, libc::SIGKILL) };
    }
}

/// Only Windows would open a window for a child.
pub fn hide_console(_command: &mut Command) {}
