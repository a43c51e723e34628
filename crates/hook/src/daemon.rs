//! The hook's side of the hook socket.

use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use aye_config::Config;
use aye_core::{Origin, Signal, Visible};
use aye_os::{Home, Stream};

use crate::wire::{self, Body, Reply, Request};

/// The most that a hung daemon can cost an event that needs no answer.
const REPORT_PATIENCE: Duration = Duration::from_millis(200);
/// How long a session's start waits for a daemon that it has just started.
const START_PATIENCE: Duration = Duration::from_millis(600);
const MAX_REPLY: u64 = 256 * 1024;
/// Bytes. A daemon that stays down for months must not fill the disk.
const MAX_SPOOL: u64 = 32 * 1024 * 1024;

pub struct Daemon {
    pub home: Home,
    /// `AYE_SOCKET`, or the socket of `aye remote`. Either leads to a daemon that is not ours to start.
    forwarded: Option<PathBuf>,
}

pub(crate) struct Connection(BufReader<Stream>);

impl Daemon {
    pub fn from_env() -> io::Result<Daemon> {
        let home = Home::from_env()?;
        let named = std::env::var_os("AYE_SOCKET").filter(|path| !path.is_empty());
        // A tunnel that was killed leaves its socket behind, which must not count.
        let is_alive = |it: &PathBuf| it.exists() && Stream::connect(it, REPORT_PATIENCE).is_ok();
        let forwarded =
            named.map(PathBuf::from).or_else(|| Some(home.remote_socket()).filter(is_alive));
        Ok(Daemon { home, forwarded })
    }

    pub fn forwarded_socket(&self) -> Option<&Path> {
        self.forwarded.as_deref()
    }

    pub fn at(home: Home) -> Daemon {
        Daemon { home, forwarded: None }
    }

    pub fn is_forwarded(&self) -> bool {
        self.forwarded.is_some()
    }

    /// Sends signals and awaits no reply. Rules' verdicts that cannot be sent are kept for later.
    pub fn report(&self, origin: Origin, signals: Vec<Signal>) -> Option<()> {
        let request = self.request(origin, Body::Report(signals));
        self.send(&request, REPORT_PATIENCE).map(drop).ok().or_else(|| self.keep_verdicts(request))
    }

    /// Spools the rules' verdicts in a request that no daemon took.
    pub fn keep_verdicts(&self, mut request: Request) -> Option<()> {
        let Body::Report(signals) = &mut request.body else { return None };
        signals.retain_mut(|signal| {
            let Signal::Judged { summary, reason, .. } = signal else { return false };
            for text in [summary, reason] {
                *text = aye_core::mask_secrets(text).into();
            }
            true
        });
        (!signals.is_empty()).then_some(())?;
        self.spool(&request).ok()
    }

    /// Reports a session's start, starting the daemon if need be. Returns its pairing code.
    pub(crate) fn announce(&self, origin: Origin) -> Option<String> {
        let request = self.request(origin, Body::Announce);
        let mut connection = self.send(&request, REPORT_PATIENCE).ok().or_else(|| {
            self.start()?;
            retry_until(Instant::now() + START_PATIENCE, Duration::from_millis(2), || {
                self.send(&request, REPORT_PATIENCE).ok()
            })
        })?;
        match connection.receive(START_PATIENCE) {
            Ok(Reply::Welcome { code, outdated }) => {
                if outdated {
                    self.start();
                }
                code.filter(|code| code.bytes().all(|byte| byte.is_ascii_digit()))
            }
            Err(error) if is_timeout(&error) => None,
            // A daemon that does not understand this hook is an older one.
            _ => self.start().and(None),
        }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.forwarded.is_none()
    }

    fn start(&self) -> Option<()> {
        self.is_local().then(|| autostart(&self.home))?
    }

    pub(crate) fn request(&self, mut origin: Origin, body: Body) -> Request {
        if self.forwarded.is_some() {
            origin.host = Some(Visible::line(&gethostname::gethostname().to_string_lossy(), 64));
        }
        Request { version: wire::VERSION.to_owned(), pid: std::process::id(), origin, body }
    }

    pub(crate) fn send(&self, request: &Request, patience: Duration) -> io::Result<Connection> {
        let socket = self.forwarded.clone().unwrap_or_else(|| self.home.hook_socket());
        // Encoded first, so that the daemon finds the request there when it accepts.
        let line = wire::encode(request);
        let mut stream = Stream::connect(&socket, patience)?;
        stream.write_all(&line)?;
        Ok(Connection(BufReader::with_capacity(1024, stream)))
    }

    fn spool(&self, request: &Request) -> io::Result<()> {
        aye_os::create_private_dir(&self.home.data)?;
        let mut spool = aye_os::private_file().open(self.home.spool())?;
        if spool.metadata()?.len() < MAX_SPOOL {
            // A full disk may have cut the last line short, and this one must not join it.
            spool.write_all(&[b"\n", &wire::encode(request)[..]].concat())?;
        }
        Ok(())
    }
}

impl Connection {
    pub fn receive(&mut self, patience: Duration) -> io::Result<Reply> {
        self.0.get_mut().set_read_timeout(Some(patience.max(Duration::from_millis(1))))?;
        wire::receive(&mut self.0, MAX_REPLY)
    }

    pub fn send(&mut self, line: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(line)
    }
}

/// Starts the daemon, unless the user has said not to.
pub fn autostart(home: &Home) -> Option<()> {
    may_autostart(home).then(|| home.start_daemon().ok())?
}

pub fn may_autostart(home: &Home) -> bool {
    aye_config::load_or_last_good::<Config>(home, "daemon").0.autostart
}

pub(crate) fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock)
}

/// Tries `attempt` after each `pause` until it succeeds or `deadline` has passed.
pub fn retry_until<T>(
    deadline: Instant,
    pause: Duration,
    mut attempt: impl FnMut() -> Option<T>,
) -> Option<T> {
    while Instant::now() < deadline {
        std::thread::sleep(pause);
        if let Some(result) = attempt() {
            return Some(result);
        }
    }
    None
}
