//! The seam between aye and the operating system. `unix` and `windows` offer the same names, and
//! no other crate of the product asks which system it runs on, but for `aye-buddy-link`: the hook
//! is built on this crate, and must not take in D-Bus.

mod advice;
mod bluetooth_permission;
mod files;
mod home;
mod network;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod text;

pub use advice::{BLUETOOTH_PERMISSION_FIX, firewall_fix};
pub use bluetooth_permission::{BLUETOOTH_APP_ID, claim_bluetooth_permission, make_bluetooth_app};
pub use files::{name_for, read_regular_file, write_atomically, write_atomically_if};
pub use home::{Home, sibling_program, user_config, user_home};
pub use network::tune_device_socket;
pub use system::{
    Accepted, Listener, ProcessGroup, SERVICE_MANAGER, Stream, command_of, connect,
    connection_belongs_to, create_private_dir, has_desktop, hide_console, notification_command,
    private_file, process_exists, process_exit, raise_file_limit, release_free_memory,
    release_unused_code, shell_command, spawn_detached, stop_requested, terminal_input_time,
    user_id, with_low_priority,
};
pub use text::{decode_text, explain_mistake, line_at, read_text, without_mark};
