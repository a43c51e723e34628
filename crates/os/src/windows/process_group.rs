//! Running the user's own commands.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr;

use tokio::process::{Child, Command};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};

/// With `/S`, cmd takes off one pair of quotes and leaves the rest.
const SHELL: [&str; 3] = ["cmd", "/S", "/C"];

pub fn shell_command(line: &str) -> Vec<String> {
    SHELL.into_iter().chain([line]).map(str::to_owned).collect()
}

/// cmd does not understand the escapes that other programs' arguments need.
pub fn command_of(program: &str, arguments: &[String]) -> Command {
    let mut command = Command::new(program);
    match arguments.split_last() {
        Some((line, flags)) if program == SHELL[0] && *flags == SHELL[1..] => {
            command.args(flags).raw_arg(format!("\"{line}\""))
        }
        _ => command.args(arguments),
    };
    command
}

/// Ends a child and all that it started, when dropped.
pub struct ProcessGroup {
    _job: OwnedHandle,
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, ProcessGroup)> {
        let job = new_job()?;
        super::hide_console(command.as_std_mut());
        let child = command.kill_on_drop(true).spawn()?;
        if let Some(process) = child.raw_handle() {
            // SAFETY: both handles are open. The call fails for a child that has ended already.
            unsafe { AssignProcessToJobObject(job.as_raw_handle(), process) };
        }
        Ok((child, ProcessGroup { _job: job }))
    }
}

fn new_job() -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the new handle is checked, and nothing else owns it. `size` is that of `limits`.
    unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        if job.is_null() {
            return Err(io::Error::last_os_error());
        }
        let job = OwnedHandle::from_raw_handle(job);
        match SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size)
        {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(job),
        }
    }
}
