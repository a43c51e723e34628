//! Linux and macOS.
#![allow(unsafe_code)]

mod inspect;
mod process;
mod socket;

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

pub use inspect::{connection_belongs_to, terminal_input_time};
pub use process::{
    ProcessGroup, command_of, hide_console, process_exists, process_exit, raise_file_limit,
    release_free_memory, release_unused_code, shell_command, spawn_detached, stop_requested,
    with_low_priority,
};
pub use socket::{Accepted, Listener, Stream, connect, socket_folder};

/// What starts programs at login.
pub const SERVICE_MANAGER: &str = if cfg!(target_os = "macos") { "launchd" } else { "systemd" };

/// Makes a folder that only the user can enter, or makes sure that an existing one is so.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let metadata = path.metadata()?;
    if metadata.uid() != user_id() {
        return Err(io::Error::other(format!("{} belongs to another user", path.display())));
    }
    if metadata.mode() & 0o077 != 0 {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o700))?;
    }
    Ok(())
}

/// Options that append to a file, and create it so that only the user can read it.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).append(true).mode(0o600);
    options
}

/// Whether a window could open, as it cannot over SSH.
pub fn has_desktop() -> bool {
    let is_set = |name| std::env::var_os(name).is_some();
    is_set("DISPLAY")
        || is_set("WAYLAND_DISPLAY")
        || (cfg!(target_os = "macos") && !is_set("SSH_CONNECTION"))
}

/// Shows a desktop notification. The texts are arguments, never part of a script.
pub fn notification_command(title: &str, body: &str) -> std::process::Command {
    let mut command;
    if cfg!(target_os = "macos") {
        command = std::process::Command::new("osascript");
        let script = [
            "on run argv",
            "display notification (item 2 of argv) with title (item 1 of argv)",
            "end run",
        ];
        command.args(script.iter().flat_map(|line| ["-e", line])).args(["--", title, body]);
    } else {
        // The body is markup, with C's escapes.
        let body = body
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('\\', r"\\");
        command = std::process::Command::new("notify-send");
        command.args(["--app-name=aye", "--", title, &body]);
    }
    command
}

pub fn user_id() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}
