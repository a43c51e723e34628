//! The private sockets, as Unix domain sockets.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};

use super::{create_private_dir, user_id};

/// A socket's whole path must fit in 104 bytes on macOS.
const MAX_FOLDER_LENGTH: usize = 90;

pub fn socket_folder(data: &Path) -> PathBuf {
    if data.as_os_str().len() <= MAX_FOLDER_LENGTH {
        return data.to_owned();
    }
    format!("/tmp/aye-{}-{}", user_id(), crate::name_for(data)).into()
}

/// A blocking client. A read that times out can be tried again.
pub struct Stream(UnixStream);

impl Stream {
    /// `timeout` bounds the connecting and each write.
    pub fn connect(path: &Path, timeout: Duration) -> io::Result<Stream> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.set_write_timeout(Some(timeout))?;
        socket.connect(&SockAddr::unix(path)?)?;
        // Root is let through because sshd may listen on a forwarded socket as root.
        match peer_user(&socket)? {
            owner if owner == 0 || owner == user_id() => Ok(Stream(socket.into())),
            _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user's socket")),
        }
    }

    pub fn set_read_timeout(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.set_read_timeout(timeout)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.0.write(buffer)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn peer_user(socket: &Socket) -> io::Result<u32> {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: 0 };
    let mut size = size_of::<libc::ucred>() as libc::socklen_t;
    let (level, name) = (libc::SOL_SOCKET, libc::SO_PEERCRED);
    // SAFETY: `peer` and `size` are valid, and `size` is that of `peer`.
    let result = unsafe {
        libc::getsockopt(socket.as_raw_fd(), level, name, (&raw mut peer).cast(), &mut size)
    };
    if result == 0 { Ok(peer.uid) } else { Err(io::Error::last_os_error()) }
}

#[cfg(not(target_os = "linux"))]
fn peer_user(socket: &Socket) -> io::Result<u32> {
    let (mut user, mut group) = (u32::MAX, 0);
    // SAFETY: both pointers are valid.
    let result = unsafe { libc::getpeereid(socket.as_raw_fd(), &mut user, &mut group) };
    if result == 0 { Ok(user) } else { Err(io::Error::last_os_error()) }
}

pub type Accepted = tokio::net::UnixStream;

/// A client for a runtime. It does not ask who listens, so the socket must be in a private folder.
pub async fn connect(path: &Path) -> io::Result<Accepted> {
    Accepted::connect(path).await
}

/// Removes its socket file when dropped.
pub struct Listener {
    socket: tokio::net::UnixListener,
    path: PathBuf,
}

impl Listener {
    /// Takes the path over, so the caller must hold the daemon's lock.
    pub fn bind(path: &Path) -> io::Result<Listener> {
        create_private_dir(path.parent().unwrap_or(path))?;
        let _ = std::fs::remove_file(path);
        let socket = tokio::net::UnixListener::bind(path)?;
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o600))?;
        Ok(Listener { socket, path: path.to_owned() })
    }

    /// A connection, and the pid of the process that made it if the system can tell.
    pub async fn accept(&self) -> io::Result<(Accepted, Option<u32>)> {
        let (stream, _) = self.socket.accept().await?;
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid()?.try_into().ok());
        Ok((stream, pid))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
