//! Keeps a server listening on exactly the addresses that it should, as networks come and go.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use aye_hub::Transport;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::AbortHandle;

/// How a problem ends if it is that the port is in use.
pub const TAKEN: &str = "is taken by another program";
const BACKLOG: u32 = 1024;
/// After a failed accept, which usually means that no file descriptor is left.
pub const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A task that ends when this is dropped.
pub struct Task(AbortHandle);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Task {
        Task(tokio::spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[derive(Default)]
pub struct Listeners(BTreeMap<SocketAddr, Task>);

impl Listeners {
    /// Closes what is no longer wanted, and starts `serve` on each new address. An address that
    /// fails is tried again at the next call.
    pub fn update<Serving>(
        &mut self,
        wanted: &[SocketAddr],
        serve: impl Fn(TcpListener) -> Serving,
    ) -> Transport
    where
        Serving: Future<Output = ()> + Send + 'static,
    {
        self.0.retain(|address, _| wanted.contains(address));
        let mut problem = None;
        for address in wanted {
            if self.0.contains_key(address) {
                continue;
            }
            match listen(*address) {
                Ok(listener) => drop(self.0.insert(*address, Task::spawn(serve(listener)))),
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {
                    problem = Some(format!("port {} {TAKEN}", address.port()));
                }
                Err(error) => problem = Some(format!("cannot listen on {address}: {error}")),
            }
        }
        Transport { addresses: self.0.keys().map(SocketAddr::to_string).collect(), problem }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let the port be shared, not just reused after a restart.
    socket.set_reuseaddr(!cfg!(windows))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// A port that is free now, for a user who asked for port 0.
pub fn free_port() -> io::Result<u16> {
    Ok(std::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}
