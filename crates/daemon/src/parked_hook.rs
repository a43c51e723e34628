//! Holds a session's parked hook until there is something to wake the session with.

use std::io;

use aye_core::{Event, Origin, Signal};
use aye_devices::lines::Lines;
use aye_hook::wire::{self, MAX_REQUEST, Park, Reply};
use aye_os::Accepted;
use aye_supervisor::Summons;
use tokio::time::timeout;

use crate::Daemon;
use crate::hook_socket::{PATIENCE, send};

pub(crate) async fn serve(
    daemon: &Daemon,
    lines: &mut Lines<Accepted>,
    origin: Origin,
    park: Park,
) -> io::Result<()> {
    if daemon.hub.snapshot().session(&origin.session).is_none() {
        if park.again {
            return send(lines, &Reply::Release).await;
        }
        // It has overtaken the hook that announces the session.
        daemon.observer.expect(&origin);
        daemon.hub.handle(Event::Report { origin: origin.clone(), signal: Signal::Started });
    }
    let mut berth = daemon.supervisor.park(&origin, park.stays, park.path);
    if park.stays {
        send(lines, &Reply::Ping).await?;
    }
    loop {
        let summons = tokio::select! {
            biased;
            _ = lines.next(0) => return Ok(()),
            summons = berth.next() => summons,
        };
        match summons {
            Some(Summons::Environment) => {
                send(lines, &Reply::SendEnvironment).await?;
                let line = timeout(PATIENCE, lines.next(MAX_REQUEST)).await??;
                berth.keep_environment(serde_json::from_slice(&line)?);
            }
            Some(Summons::Wake(text, taken)) => {
                send(lines, &Reply::Wake(text)).await?;
                if timeout(PATIENCE, lines.next(wire::DELIVERED.len())).await?? == wire::DELIVERED {
                    let _ = taken.send(());
                }
                return Ok(());
            }
            None => return send(lines, &Reply::Release).await,
        }
    }
}
