//! The CLI's side of the control socket.

use std::io::{self, BufReader, Write};
use std::time::{Duration, Instant};

use aye_core::{DeviceId, Snapshot};
use aye_hook::{retry_until, wire};
use aye_os::{Home, Stream};
use serde::de::DeserializeOwned;

use crate::control::{Glance, Request, Status, Update};
use crate::instance::lock_holder;

const STATUS_PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(30);
/// Claude Code redraws its status line all the time.
const GLANCE_PATIENCE: Duration = Duration::from_secs(1);
const START_PATIENCE: Duration = Duration::from_secs(10);
const STOP_PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(5);
const MAX_REPLY: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("the daemon is not running; start it with `aye setup` or `aye daemon`")]
    NotRunning,
    #[error("the daemon does not answer ({0}); run `aye stop`, then try again")]
    Unresponsive(#[from] io::Error),
    #[error("the daemon did not start; run `aye daemon` to see why")]
    DidNotStart,
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone)]
pub struct Client {
    home: Home,
}

/// The broker's state as it changes. While this lives, the caller is a device.
pub struct Subscription {
    pub device: DeviceId,
    reader: BufReader<Stream>,
    latest: Snapshot,
}

/// A request whose second reply is still to come. Dropping it withdraws the request.
pub struct Pending(BufReader<Stream>);

impl Client {
    pub fn new(home: &Home) -> Client {
        Client { home: home.clone() }
    }

    /// A client of an up-to-date daemon, which is started if need be.
    pub fn started(home: &Home) -> Result<Client, ClientError> {
        let client = Client::new(home);
        let ready = || client.status().ok().filter(|status| !status.outdated);
        if ready().is_none() {
            home.start_daemon().map_err(|_| ClientError::DidNotStart)?;
            retry_until(Instant::now() + START_PATIENCE, POLL, ready)
                .ok_or(ClientError::DidNotStart)?;
        }
        Ok(client)
    }

    pub fn status(&self) -> Result<Status, ClientError> {
        let request = Request::Status { version: wire::VERSION.to_owned() };
        Ok(self.exchange(&request, STATUS_PATIENCE)?.0)
    }

    pub fn glance(&self) -> Result<Glance, ClientError> {
        Ok(self.exchange(&Request::Glance, GLANCE_PATIENCE)?.0)
    }

    pub fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T, ClientError> {
        Ok(self.exchange(request, PATIENCE)?.0)
    }

    /// For a request that itself waits up to `wait` for a device.
    pub fn call_waiting<T: DeserializeOwned>(
        &self,
        request: &Request,
        wait: Duration,
    ) -> Result<T, ClientError> {
        Ok(self.exchange(request, wait + PATIENCE)?.0)
    }

    pub fn begin<T: DeserializeOwned>(
        &self,
        request: &Request,
    ) -> Result<(T, Pending), ClientError> {
        self.exchange(request, PATIENCE).map(|(reply, reader)| (reply, Pending(reader)))
    }

    /// Returns once the daemon is gone, and says whether there was one. A hung one is killed.
    pub fn stop(&self) -> Result<bool, ClientError> {
        let Some(pid) = lock_holder(&self.home) else { return Ok(false) };
        let gone = || {
            let is_gone = || (lock_holder(&self.home) != Some(pid)).then_some(true);
            retry_until(Instant::now() + STOP_PATIENCE, POLL, is_gone)
        };
        let asked = self.exchange::<()>(&Request::Stop, STATUS_PATIENCE);
        let stopped = asked.ok().and_then(|_| gone()).or_else(|| {
            if lock_holder(&self.home) == Some(pid) {
                aye_hub::Processes::new().ok()?.kill(pid);
            }
            gone()
        });
        stopped.ok_or_else(|| {
            ClientError::Refused(format!("process {pid} would not stop; end it by hand"))
        })
    }

    pub fn subscribe(&self) -> Result<Subscription, ClientError> {
        let (device, mut reader) = self.exchange(&Request::Watch, PATIENCE)?;
        reader.get_mut().set_read_timeout(None)?;
        Ok(Subscription { device, reader, latest: Snapshot::default() })
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        request: &Request,
        patience: Duration,
    ) -> Result<(T, BufReader<Stream>), ClientError> {
        let mut stream =
            Stream::connect(&self.home.control_socket(), patience).map_err(|error| match error
                .kind()
            {
                io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
                    ClientError::NotRunning
                }
                _ => error.into(),
            })?;
        stream.set_read_timeout(Some(patience))?;
        stream.write_all(&wire::encode(request))?;
        let mut reader = BufReader::new(stream);
        let reply: Result<T, String> = wire::receive(&mut reader, MAX_REPLY)?;
        Ok((reply.map_err(ClientError::Refused)?, reader))
    }
}

impl Pending {
    /// The request itself waits up to `wait`.
    pub fn finish<T: DeserializeOwned>(mut self, wait: Duration) -> Result<T, ClientError> {
        self.0.get_mut().set_read_timeout(Some(wait + PATIENCE))?;
        wire::receive::<Result<T, String>>(&mut self.0, MAX_REPLY)?.map_err(ClientError::Refused)
    }
}

impl Subscription {
    /// Blocks until the next change.
    pub fn next_snapshot(&mut self) -> Result<&Snapshot, ClientError> {
        let update: Result<Update, String> = wire::receive(&mut self.reader, MAX_REPLY)?;
        self.latest = update.map_err(ClientError::Refused)?.applied_to(&self.latest);
        Ok(&self.latest)
    }
}
