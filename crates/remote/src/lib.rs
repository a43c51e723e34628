//! `aye remote`. The *desk* has the daemon and the devices, and runs `ssh` to start aye on the *far*
//! machine. That listens for hooks there, and all their connections share ssh's standard streams.
//!
//! SSH could forward the socket itself, but then the far side would reach the daemon directly and
//! say who it is. This way the desk does, no server setting is needed, and one login is enough.
#![forbid(unsafe_code)]

mod desk;
mod far;
mod ssh;
mod tunnel;

pub use self::desk::{News, keep_connected};
pub use self::far::serve;
pub use self::ssh::Ssh;

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    aye_os::raise_file_limit();
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
