//! Serves hooks. Whoever is on this socket can report and ask, and nothing else.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use aye_core::{Ask, Event, HookReply, Origin, Signal, Wait};
use aye_devices::lines::Lines;
use aye_hook::wire::{self, Body, MAX_REQUEST, PING_INTERVAL, Reply, Request};
use aye_os::Accepted;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use crate::Daemon;

/// For a request to arrive, a reply to be taken, or an answer to be confirmed.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) async fn serve(daemon: Arc<Daemon>, stream: Accepted, peer: Option<u32>) {
    if let Err(error) = exchange(&daemon, Lines::new(stream), peer).await {
        tracing::debug!("hook: {error}");
    }
}

async fn exchange(
    daemon: &Daemon,
    mut lines: Lines<Accepted>,
    peer: Option<u32>,
) -> io::Result<()> {
    let request = serde_json::from_slice(&timeout(PATIENCE, lines.next(MAX_REQUEST)).await??);
    let Request { version, pid, mut origin, mut body } = match request {
        Ok(request) => request,
        Err(error) => return send(&mut lines, &Reply::Release).await.and(Err(error.into())),
    };
    // macOS cannot name a peer that has already left, as a hook that only reports has. Linux gives
    // 0 for one outside the daemon's own pid namespace.
    if peer.map_or(origin.host.is_none(), |peer| peer == pid && pid != 0) {
        origin.host = None;
    } else {
        crate::elsewhere::set_apart(&mut origin, &mut body);
    }
    daemon.usage.expect(&origin);
    let hub = &daemon.hub;
    match body {
        Body::Announce => {
            // The agent can read its code, and only a local agent can be told from a device.
            let code = origin.local.as_ref().and_then(|_| daemon.tcp.session_code(&origin.session));
            daemon.observer.expect(&origin);
            hub.handle(Event::Report { origin, signal: Signal::Started });
            send(
                &mut lines,
                &Reply::Welcome { code, outdated: daemon.instance.is_outdated(&version) },
            )
            .await
        }
        Body::Report(signals) => {
            daemon.observer.expect(&origin);
            for signal in signals {
                hub.handle(Event::Report { origin: origin.clone(), signal });
            }
            Ok(())
        }
        Body::Park(park) => {
            crate::parked_hook::serve(daemon, &mut lines.resting(), origin, park).await
        }
        Body::Ask(ask) => wait(daemon, &mut lines, origin, ask).await,
    }
}

async fn wait(
    daemon: &Daemon,
    lines: &mut Lines<Accepted>,
    origin: Origin,
    ask: Box<Ask>,
) -> io::Result<()> {
    daemon.observer.expect(&origin);
    if ask.wait == Wait::HidingDialog {
        // Whether it may wait depends on whether the user is typing now.
        daemon.hub.handle(Event::Report { origin: origin.clone(), signal: Signal::Started });
        daemon.observer.look_at_terminals();
    }
    let mut waiter = daemon.hub.ask(origin, ask);
    let answer = loop {
        let reply = tokio::select! {
            biased;
            reply = waiter.reply() => reply,
            _ = lines.next(0) => return Ok(()),
            () = tokio::time::sleep(PING_INTERVAL) => {
                send(lines, &Reply::Ping).await?;
                continue;
            }
        };
        match reply {
            HookReply::Waiting(prompt) => send(lines, &Reply::Waiting(prompt)).await?,
            HookReply::Release => return send(lines, &Reply::Release).await,
            HookReply::Answer(answer) => break answer,
        }
    };
    send(lines, &Reply::Answer(answer)).await?;
    if timeout(PATIENCE, lines.next(wire::DELIVERED.len())).await?? == wire::DELIVERED {
        waiter.delivered();
    }
    Ok(())
}

pub(crate) async fn send(lines: &mut Lines<Accepted>, reply: &Reply) -> io::Result<()> {
    timeout(PATIENCE, lines.stream().write_all(&wire::encode(reply))).await?
}
