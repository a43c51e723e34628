//! Windows.
#![allow(unsafe_code)]

mod process_group;
mod socket;

use std::fs::OpenOptions;
use std::io;
use std::net::SocketAddr;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

pub use process_group::{ProcessGroup, command_of, shell_command};
pub use socket::{Accepted, Listener, Stream, connect, socket_folder};
use windows_sys::Win32::Foundation::{
    CloseHandle, ERROR_ACCESS_DENIED, HANDLE_FLAG_INHERIT, STILL_ACTIVE, SetHandleInformation,
};
use windows_sys::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
};
use windows_sys::Win32::System::Threading::{
    BELOW_NORMAL_PRIORITY_CLASS, CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP,
    CREATE_NO_WINDOW, DETACHED_PROCESS, GetExitCodeProcess, OpenProcess,
    PROCESS_QUERY_LIMITED_INFORMATION,
};

/// What starts programs at login.
pub const SERVICE_MANAGER: &str = "windows";

/// Windows does not number its users.
pub fn user_id() -> u32 {
    0
}

/// Folders in the user's profile are private already.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// Options that append to a file. Locking one needs the right to read it.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).append(true).read(true);
    options
}

pub fn process_exists(pid: u32) -> bool {
    let mut code = 0;
    // SAFETY: the handle is checked before use and closed after it; `code` is a valid pointer.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        if process.is_null() {
            return io::Error::last_os_error().raw_os_error() == Some(ERROR_ACCESS_DENIED as i32);
        }
        let known = GetExitCodeProcess(process, &mut code) != 0;
        CloseHandle(process);
        known && code == STILL_ACTIVE as u32
    }
}

pub fn spawn_detached(mut command: Command) -> io::Result<()> {
    // A child that inherited the hook's pipes would keep Claude Code waiting for their end.
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: both calls accept any handle value, and fail cleanly on a bad one.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let detached = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    // A job may forbid breaking away from it.
    let child = command.creation_flags(detached | CREATE_BREAKAWAY_FROM_JOB).spawn();
    child.or_else(|_| command.creation_flags(detached).spawn()).map(drop)
}

pub fn has_desktop() -> bool {
    std::env::var_os("SSH_CONNECTION").is_none()
}

/// The daemon has no console, so a child would get a window of its own. It gets a hidden console,
/// which its own children share.
pub fn hide_console(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// Shows a desktop notification. The texts are variables, never part of the script.
pub fn notification_command(title: &str, body: &str) -> Command {
    let script = "Add-Type -AssemblyName System.Windows.Forms; \
        $icon = New-Object System.Windows.Forms.NotifyIcon; \
        $icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true; \
        $icon.ShowBalloonTip(5000, $env:AYE_TITLE, $env:AYE_BODY, 'None'); Start-Sleep 5; $icon.Dispose()";
    let system = std::env::var_os("SystemRoot").unwrap_or_default();
    let mut command =
        Command::new(Path::new(&system).join(r"System32\WindowsPowerShell\v1.0\powershell.exe"));
    command
        .args(["-NoProfile", "-WindowStyle", "Hidden", "-Command", script])
        .env("AYE_TITLE", title)
        .env("AYE_BODY", body);
    command
}

pub fn with_low_priority(command: &mut Command) -> &mut Command {
    command.creation_flags(BELOW_NORMAL_PRIORITY_CLASS | DETACHED_PROCESS)
}

pub fn release_free_memory() {}

pub fn release_unused_code() {}

/// Windows has no such limit.
pub fn raise_file_limit() {}

pub async fn stop_requested() -> io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// A console keeps no time of its last input.
pub fn terminal_input_time(_pid: u32) -> Option<SystemTime> {
    None
}

/// Only Linux can tell.
pub fn connection_belongs_to(_pids: &[u32], _client: SocketAddr, _server: SocketAddr) -> bool {
    false
}

/// [`process_exists`] already tells a process that has exited.
pub fn process_exit(_pid: u32) -> Option<std::future::Pending<()>> {
    None
}
