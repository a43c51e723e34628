//! Waiting for a person's answer, for days if need be, without ever hanging on a sick daemon.

use std::io;
use std::time::{Duration, Instant};

use aye_core::{Answer, Ask, Origin};

use crate::daemon::{Connection, Daemon, is_timeout, retry_until};
use crate::wire::{self, Body, Reply, Request};

/// A daemon that has not taken the prompt by now is hung.
const FIRST_REPLY: Duration = Duration::from_secs(1);
/// Nor has one that misses its pings for this long.
const SILENCE: Duration = wire::PING_INTERVAL.saturating_mul(3);
/// Three seconds for a restart, and a little for the new daemon to come up.
const RESTART: Duration = Duration::from_millis(3300);
const RECONNECT_PAUSE: Duration = Duration::from_millis(50);

/// Devices show an answer as final only once this is confirmed.
pub struct Delivery(Connection);

impl Delivery {
    pub fn confirm(mut self) {
        let _ = self.0.send(wire::DELIVERED);
    }
}

impl Daemon {
    /// Raises a prompt and waits, at most for `limit`. `None` is no opinion.
    pub fn ask(
        &self,
        origin: Origin,
        ask: Ask,
        limit: Option<Duration>,
    ) -> Option<(Answer, Delivery)> {
        let started = Instant::now();
        let deadline = limit.and_then(|limit| started.checked_add(limit));
        let limit_ms = limit.and_then(|limit| limit.as_millis().try_into().ok());
        let mut request = self.request(origin, Body::Ask(Box::new(Ask { limit_ms, ..ask })));
        let mut connection = self.send(&request, FIRST_REPLY).ok()?;
        let mut give_up = None;
        loop {
            match await_answer(&mut connection, &mut request, deadline, &mut give_up) {
                Ok(answer) => return Some((answer?, Delivery(connection))),
                Err(error) if is_timeout(&error) || error.kind() == io::ErrorKind::InvalidData => {
                    return None;
                }
                Err(_) => {}
            }
            let give_up = *give_up.get_or_insert_with(|| Instant::now() + RESTART);
            let until = deadline.map_or(give_up, |deadline| deadline.min(give_up));
            connection = retry_until(until, RECONNECT_PAUSE, || {
                ask_of(&mut request).waited_ms = started.elapsed().as_millis() as u64;
                self.send(&request, FIRST_REPLY).ok()
            })?;
        }
    }
}

/// `give_up` is cleared once a daemon has taken the prompt, so that each restart gets its full time
/// and a daemon that only crashes does not.
fn await_answer(
    connection: &mut Connection,
    request: &mut Request,
    deadline: Option<Instant>,
    give_up: &mut Option<Instant>,
) -> io::Result<Option<Answer>> {
    let session_pid = request.origin.local.as_ref().and_then(|local| local.pid);
    let mut patience = FIRST_REPLY;
    loop {
        let left = deadline
            .map_or(patience, |deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_zero() {
            return Ok(None);
        }
        match connection.receive(patience.min(left))? {
            Reply::Waiting(prompt) => (ask_of(request).earlier, *give_up) = (Some(prompt), None),
            // A killed session leaves its hook behind, and a remote daemon cannot see that.
            Reply::Ping if session_pid.is_none_or(aye_os::process_exists) => {}
            Reply::Answer(answer) => {
                return Ok(answer.check(&ask_of(request).card).is_ok().then_some(answer));
            }
            _ => return Ok(None),
        }
        patience = SILENCE;
    }
}

fn ask_of(request: &mut Request) -> &mut Ask {
    match &mut request.body {
        Body::Ask(ask) => ask,
        _ => unreachable!("only a request that asks waits"),
    }
}
