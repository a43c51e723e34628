//! What aye's tests and benchmarks share. Every program that they run gets a scratch home and an
//! environment built from nothing, so none can touch the developer's own set-up.

pub mod api;
mod browser;
mod claude;
#[cfg(target_os = "linux")]
pub mod faults;
pub mod history;
mod http;
mod network;
mod ntfy;
mod process;
pub mod robot;
mod sandbox;
pub mod server;
mod session;
mod sshd;
#[cfg(target_os = "linux")]
pub mod stick;
mod supervisor;
mod tcp;
pub mod telegram;
mod terminal;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use self::browser::Browser;
pub use self::claude::Claude;
pub use self::http::{Events, Http};
#[cfg(target_os = "linux")]
pub use self::network::rename_host;
pub use self::network::{ip, isolate_network, join_wifi, on_another_host};
pub use self::ntfy::{NtfyServer, press_ntfy_button};
pub use self::process::{Process, children, signal};
pub use self::sandbox::Sandbox;
pub use self::session::{Session, bash};
pub use self::sshd::Sshd;
pub use self::tcp::TcpClient;
pub use self::terminal::Terminal;

/// Long enough for a busy machine. Tests wait for conditions, and never assert on time.
pub const PATIENCE: Duration = Duration::from_secs(40);

/// Polls until `probe` finds something.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll(probe).unwrap_or_else(|| panic!("waited in vain for {what}"))
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Like [`wait_for`], for callers with more to say about a failure.
pub fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(2);
    while Instant::now() < deadline {
        if let Some(found) = probe() {
            return Some(found);
        }
        std::thread::sleep(pause);
        pause = Duration::from_millis(50).min(pause * 2);
    }
    None
}

/// A file that `scripts/tools` has installed.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let folder = std::env::var_os("AYE_TOOLS")
        .expect("AYE_TOOLS is not set; use scripts/test or scripts/bench");
    let path = PathBuf::from(folder).join(name);
    assert!(path.exists(), "{} is missing; use scripts/test or scripts/bench", path.display());
    path
}
