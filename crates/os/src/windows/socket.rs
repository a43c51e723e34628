//! The private sockets, as named pipes. Any user may create a pipe of any name, so each gets a
//! random one, and the file at the socket's path holds it.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::traits::tokio::Listener as _;
use interprocess::local_socket::{self, GenericNamespaced, ListenerOptions, ToNsName};

pub fn socket_folder(data: &Path) -> PathBuf {
    data.to_owned()
}

/// A blocking client. A read that times out can be tried again.
pub struct Stream {
    pipe: Arc<local_socket::Stream>,
    write_timeout: Duration,
    read_timeout: Option<Duration>,
    /// A read that has outlasted its timeout, and will get the next bytes.
    reading: Option<Call<Vec<u8>>>,
    unread: VecDeque<u8>,
}

impl Stream {
    /// `timeout` bounds the connecting and each write.
    pub fn connect(path: &Path, timeout: Duration) -> io::Result<Stream> {
        let name = std::fs::read_to_string(path)?.to_ns_name::<GenericNamespaced>()?;
        let connect = move || local_socket::ConnectOptions::new().name(name).connect_sync();
        let pipe = Arc::new(Call::start(connect)?.result(Some(timeout))?);
        Ok(Stream {
            pipe,
            write_timeout: timeout,
            read_timeout: None,
            reading: None,
            unread: VecDeque::new(),
        })
    }

    pub fn set_read_timeout(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        self.read_timeout = timeout;
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            let (pipe, mut bytes) = (self.pipe.clone(), vec![0; buffer.len()]);
            let read = move || (&*pipe).read(&mut bytes).map(|count| bytes[..count].to_vec());
            let call = self.reading.take().map_or_else(|| Call::start(read), Ok)?;
            let result = call.result(self.read_timeout);
            if result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
                self.reading = Some(call);
            }
            self.unread = result?.into();
        }
        self.unread.read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let (pipe, bytes) = (self.pipe.clone(), buffer.to_vec());
        Call::start(move || (&*pipe).write(&bytes))?.result(Some(self.write_timeout))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Pipes have no timeouts, so each call runs on a thread that can be left behind.
struct Call<T>(mpsc::Receiver<io::Result<T>>);

impl<T: Send + 'static> Call<T> {
    fn start(call: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<Call<T>> {
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(call()).is_ok())?;
        Ok(Call(receiver))
    }

    fn result(&self, timeout: Option<Duration>) -> io::Result<T> {
        let result = self.0.recv_timeout(timeout.unwrap_or(Duration::MAX));
        result.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    }
}

pub type Accepted = local_socket::tokio::Stream;

/// A client for a runtime.
pub async fn connect(path: &Path) -> io::Result<Accepted> {
    let name = std::fs::read_to_string(path)?.to_ns_name::<GenericNamespaced>()?;
    local_socket::ConnectOptions::new().name(name).connect_tokio().await
}

/// Removes its file when dropped.
pub struct Listener {
    pipe: local_socket::tokio::Listener,
    path: PathBuf,
}

impl Listener {
    /// Takes the path over, so the caller must hold the daemon's lock.
    pub fn bind(path: &Path) -> io::Result<Listener> {
        let name = format!("aye-{:016x}", getrandom::u64().map_err(io::Error::other)?);
        let options = ListenerOptions::new().name(name.as_str().to_ns_name::<GenericNamespaced>()?);
        let pipe = options.create_tokio()?;
        crate::write_atomically(path, name.as_bytes())?;
        Ok(Listener { pipe, path: path.to_owned() })
    }

    /// A connection, and the pid of the process that made it if the system can tell.
    pub async fn accept(&self) -> io::Result<(Accepted, Option<u32>)> {
        let stream = self.pipe.accept().await?;
        let pid = stream.peer_creds().ok().and_then(|peer| peer.pid());
        Ok((stream, pid))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
