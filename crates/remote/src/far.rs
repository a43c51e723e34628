//! The far machine's end: a socket that hooks prefer to their own daemon's while it is there.

use std::fs;
use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use aye_devices::lines::Lines;
use aye_devices::listeners::ACCEPT_PAUSE;
use aye_hook::wire::MAX_REQUEST;
use aye_os::{Accepted, Home, Listener};
use tokio::time::timeout;

use crate::tunnel::{Connection, Frame, GREETING, Tunnel, pings};

const REQUEST_PATIENCE: Duration = Duration::from_secs(5);

/// Serves the desk on the standard streams until it goes.
///
/// After a lost network, the last connection's process lingers here. So the newest one always takes
/// the socket, and writes its pid beside it, by which the others know to leave.
pub fn serve(home: &Home) -> anyhow::Result<()> {
    let runtime = crate::runtime()?;
    let (mut tunnel, writing) = Tunnel::over(BufReader::new(io::stdin()), io::stdout());
    let (socket, pid) = (home.remote_socket(), std::process::id().to_string());
    let owner = pid_file(home);
    let is_replaced = || server_of(home).is_some_and(|newest| newest != pid);

    let replaced = runtime.block_on(async {
        aye_os::create_private_dir(socket.parent().unwrap_or(&home.data))?;
        aye_os::write_atomically(&owner, pid.as_bytes())?;
        let listener = Listener::bind(&socket)
            .with_context(|| format!("cannot listen on {}", socket.display()))?;
        // A start-up file of the shell may have left a line unfinished.
        writeln!(io::stdout(), "\n{GREETING}")?;
        tokio::select! {
            () = relay(&mut tunnel, &listener, || socket.exists() && !is_replaced()) => {}
            _ = aye_os::stop_requested() => {}
        }
        let replaced = is_replaced();
        if replaced {
            // Dropping it would remove the successor's socket.
            std::mem::forget(listener);
            let _ = tunnel.outgoing.try_send(Frame::Replaced);
        } else {
            let _ = fs::remove_file(&owner);
        }
        anyhow::Ok(replaced)
    })?;
    // This hangs up on the hooks, and lets the writer finish.
    drop((runtime, tunnel));
    if replaced {
        let _ = writing.join();
    }
    Ok(())
}

/// The pid of the newest process that serves a desk from this home.
pub(crate) fn server_of(home: &Home) -> Option<String> {
    fs::read_to_string(pid_file(home)).ok()
}

fn pid_file(home: &Home) -> PathBuf {
    home.remote_socket().with_extension("pid")
}

async fn relay(tunnel: &mut Tunnel, listener: &Listener, has_socket: impl Fn() -> bool) {
    let (mut pings, mut hooks) = (pings(), 0);
    loop {
        tokio::select! {
            frame = tunnel.incoming.recv() => match frame {
                Some(frame) => tunnel.deliver(frame),
                None => return,
            },
            accepted = listener.accept() => match accepted {
                Ok((hook, _)) => {
                    hooks += 1;
                    if let Some(connection) = tunnel.open(hooks) {
                        tokio::spawn(forward(hook, connection));
                    }
                }
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            _ = pings.tick() => if !has_socket() || !tunnel.ping() {
                return;
            },
        }
    }
}

/// A hook that only looks whether the socket is alive sends nothing, and the desk never hears of it.
async fn forward(hook: Accepted, connection: Connection) -> Option<()> {
    let mut hook = Lines::new(hook);
    let request = timeout(REQUEST_PATIENCE, hook.next(MAX_REQUEST)).await.ok()?.ok()?;
    let opening = Frame::Open(connection.id, String::from_utf8(request).ok()?);
    connection.outgoing.send(opening).await.ok()?;
    connection.carry(Some(hook)).await;
    Some(())
}
