//! The desk's end. It trusts nothing that arrives: each request is marked as the host's, and goes to
//! the hook socket, which has no way to answer or pair.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use aye_core::Visible;
use aye_devices::lines::Lines;
use aye_hook::wire::{self, Body, Request};
use aye_os::{Accepted, Home};
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};

use crate::tunnel::{Frame, GREETING, GREETING_START, Tunnel, pings};
use crate::{Ssh, far};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Bytes that the far shell may print before aye starts, and in one line of complaint.
const MAX_NOISE: u64 = 64 * 1024;
/// For ssh to exit by itself, with its last complaint printed.
const LAST_WORDS: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);
const DAEMON_START: Duration = Duration::from_secs(3);
const COMMAND_NOT_FOUND: i32 = 127;

pub enum News {
    Connected,
    /// The next try comes after this pause.
    Lost(Duration),
    /// A line from ssh, or from the far side.
    Said(Visible),
}

enum End {
    NeverGreeted,
    Lost,
    Replaced,
}

/// Ends ssh when dropped.
struct Login {
    ssh: Child,
    complaints: std::thread::JoinHandle<()>,
}

/// Runs until it is told to stop. Only a first try that fails is an error, since a mistake in the
/// host's name or keys is then the likely cause.
pub fn keep_connected(home: &Home, ssh: &Ssh, host: &str, tell: fn(News)) -> anyhow::Result<()> {
    let keep = async {
        let mut pause = None;
        loop {
            let served_by = far::server_of(home);
            let (mut login, started) = (Login::start(ssh, tell)?, Instant::now());
            let end = login.serve(home, host, served_by, tell).await?;
            let code = login.finish().await;
            let next = match (end, pause) {
                (End::Replaced, _) => bail!("another `aye remote` has taken {host} over"),
                (End::NeverGreeted, None) if code == Some(COMMAND_NOT_FOUND) => {
                    bail!(
                        "aye was not found on {host}; install it there, or give its path with --aye"
                    )
                }
                (End::NeverGreeted, None) => {
                    bail!(
                        "cannot start aye on {host}; check that ssh gets there, and that aye is up to date there"
                    )
                }
                (End::Lost, _) if started.elapsed() > LONGEST_PAUSE => FIRST_PAUSE,
                (_, pause) => pause.map_or(FIRST_PAUSE, |last| LONGEST_PAUSE.min(last * 2)),
            };
            tell(News::Lost(*pause.insert(next)));
            sleep(next).await;
        }
    };
    let runtime = crate::runtime()?;
    let result = runtime.block_on(async {
        tokio::select! {
            // Ctrl-C ends ssh too, which is then no news.
            biased;
            stop = aye_os::stop_requested() => Ok(stop?),
            failure = keep => failure,
        }
    });
    runtime.shutdown_background();
    result
}

impl Login {
    fn start(ssh: &Ssh, tell: fn(News)) -> anyhow::Result<Login> {
        let mut command = ssh.command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot run ssh; install OpenSSH's client")?;
        // The far side writes here too, so it must not reach the terminal as it is.
        let mut complaints = BufReader::new(child.stderr.take().context("ssh has no output")?);
        let complaints = std::thread::spawn(move || {
            while let Some(line) = read_line(complaints.by_ref().take(MAX_NOISE)) {
                tell(News::Said(line.trim_end().into()));
            }
        });
        Ok(Login { ssh: child, complaints })
    }

    /// `served_by` is what served this machine as a host before the login.
    async fn serve(
        &mut self,
        home: &Home,
        host: &str,
        served_by: Option<String>,
        tell: fn(News),
    ) -> anyhow::Result<End> {
        let (input, output) =
            self.ssh.stdin.take().zip(self.ssh.stdout.take()).context("ssh has no pipes")?;
        // With no limit of time, since ssh may be asking for a password.
        let greeted = tokio::task::spawn_blocking(|| await_greeting(output)).await?;
        let Some((greeting, output)) = greeted else { return Ok(End::NeverGreeted) };
        if greeting != GREETING {
            bail!("aye on {host} is too far from this version; install the same one on both");
        }
        // Its sessions would lose their pids, by which the daemon knows the agent.
        if far::server_of(home) != served_by && aye_os::connect(&home.remote_socket()).await.is_ok()
        {
            bail!("{host} is this very account, whose prompts reach your devices already");
        }
        tell(News::Connected);
        let (mut tunnel, mut pings) = (Tunnel::over(output, input).0, pings());
        loop {
            let frame = tokio::select! {
                frame = tunnel.incoming.recv() => frame,
                _ = pings.tick() => if tunnel.ping() { continue } else { None },
            };
            match frame {
                None => return Ok(End::Lost),
                Some(Frame::Replaced) => return Ok(End::Replaced),
                Some(Frame::Open(id, request)) => {
                    let Some(connection) = tunnel.open(id) else { continue };
                    let (home, request) = (home.clone(), marked(&request, host));
                    tokio::spawn(
                        async move { connection.carry(submit(&home, request).await).await },
                    );
                }
                // After its request, a hook has only one thing to say.
                Some(Frame::Line(id, line)) if line.as_bytes() != wire::DELIVERED => {
                    tunnel.deliver(Frame::Close(id));
                }
                Some(frame) => tunnel.deliver(frame),
            }
        }
    }

    async fn finish(mut self) -> Option<i32> {
        // A master that ssh leaves behind keeps the pipe open, so the time can run out.
        let exit = async {
            while !self.complaints.is_finished() || matches!(self.ssh.try_wait(), Ok(None)) {
                sleep(POLL).await;
            }
        };
        let _ = timeout(LAST_WORDS, exit).await;
        self.ssh.try_wait().ok()??.code()
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        let _ = self.ssh.kill();
        let _ = self.ssh.wait();
    }
}

fn await_greeting(output: ChildStdout) -> Option<(String, BufReader<ChildStdout>)> {
    let mut output = BufReader::new(output);
    let mut noise = output.by_ref().take(MAX_NOISE);
    let greeting =
        std::iter::from_fn(|| read_line(&mut noise)).find(|it| it.starts_with(GREETING_START))?;
    Some((greeting.trim_end().to_owned(), output))
}

fn read_line(mut reader: impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    (reader.read_until(b'\n', &mut line).ok()? > 0).then(|| String::from_utf8_lossy(&line).into())
}

/// The request as the daemon is to hear it: from `host`, and from no process that could be local.
fn marked(request: &str, host: &str) -> Option<Request> {
    let mut request: Request = serde_json::from_str(request).ok()?;
    (request.pid, request.origin.local, request.origin.host) = (0, None, Some(host.into()));
    Some(request)
}

async fn submit(home: &Home, request: Option<Request>) -> Option<Lines<Accepted>> {
    let (request, socket) = (request?, home.hook_socket());
    let mut daemon = aye_os::connect(&socket).await;
    // As a session's start on this machine would.
    if daemon.is_err()
        && matches!(request.body, Body::Announce)
        && aye_hook::autostart(home).is_some()
    {
        let deadline = Instant::now() + DAEMON_START;
        while daemon.is_err() && Instant::now() < deadline {
            sleep(POLL).await;
            daemon = aye_os::connect(&socket).await;
        }
    }
    let Ok(mut daemon) = daemon else {
        return aye_hook::Daemon::at(home.clone()).keep_verdicts(request).and(None);
    };
    daemon.write_all(&wire::encode(&request)).await.ok()?;
    Some(Lines::new(daemon))
}
