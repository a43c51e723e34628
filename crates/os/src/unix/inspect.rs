//! Facts about other processes that no portable library offers.

use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::time::SystemTime;

/// When the terminal of process `pid` last had input. Linux moves this at most once in 8 s.
pub fn terminal_input_time(pid: u32) -> Option<SystemTime> {
    let terminal = fs::metadata(terminal_of(pid)?).ok()?;
    terminal.file_type().is_char_device().then(|| terminal.accessed().ok())?
}

#[cfg(not(target_os = "macos"))]
fn terminal_of(pid: u32) -> Option<PathBuf> {
    let input = PathBuf::from(format!("/proc/{pid}/fd/0"));
    let name = fs::read_link(&input).ok()?;
    let name = name.to_str()?;
    (name.starts_with("/dev/pts/") || name.starts_with("/dev/tty")).then_some(input)
}

#[cfg(target_os = "macos")]
fn terminal_of(pid: u32) -> Option<PathBuf> {
    const PSEUDO_TERMINAL_NUMBER: u32 = 0xff_ffff;
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: all zeros is a valid `proc_bsdinfo`, and the call is given its true size.
    let (filled, info) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let buffer = (&raw mut info).cast();
        (libc::proc_pidinfo(pid.try_into().ok()?, libc::PROC_PIDTBSDINFO, 0, buffer, size), info)
    };
    (filled == size && info.e_tdev != u32::MAX)
        .then(|| format!("/dev/ttys{:03}", info.e_tdev & PSEUDO_TERMINAL_NUMBER).into())
}

/// Whether one of `pids` holds the end at `client` of a TCP connection to `server` on this
/// machine. Only Linux can tell; where there is no /proc the answer is no.
pub fn connection_belongs_to(pids: &[u32], client: SocketAddr, server: SocketAddr) -> bool {
    let inodes: Vec<String> = pids
        .iter()
        .filter_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).ok())
        .flatten()
        .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok())
        .filter_map(|link| Some(link.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.into()))
        .collect();
    if inodes.is_empty() {
        return false;
    }
    let (from, to) = (format!(":{:04X}", client.port()), format!(":{:04X}", server.port()));
    let is_theirs = |row: &str| {
        let fields: Vec<&str> = row.split_whitespace().collect();
        matches!(fields[..], [_, local, remote, _, _, _, _, _, _, inode, ..]
            if local.ends_with(&from) && remote.ends_with(&to) && inodes.iter().any(|it| it == inode))
    };
    let mut tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(fs::read_to_string);
    tables.any(|table| table.lines().any(is_theirs))
}
