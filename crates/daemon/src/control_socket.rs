//! Serves the CLI. This socket can answer and pair, so it checks who is calling.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use aye_core::{DeviceKind, Event, SessionId, SessionState, Snapshot};
use aye_devices::lines::Lines;
use aye_hook::wire;
use aye_hub::{AGENT_REFUSAL, NewDevice};
use aye_os::Accepted;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use crate::control::{Glance, Request, Status, Update};
use crate::problems::problems;
use crate::{Daemon, tools};

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_REQUEST: usize = 256 * 1024;
/// A terminal needs no more updates than it can draw.
const UPDATE_GAP: Duration = Duration::from_millis(25);

pub(crate) async fn serve(daemon: Arc<Daemon>, stream: Accepted, pid: Option<u32>) {
    let mut lines = Lines::new(stream);
    let Ok(Ok(line)) = timeout(PATIENCE, lines.next(MAX_REQUEST)).await else { return };
    let request = serde_json::from_slice(&line)
        .context("the daemon does not know this request; run `aye stop`, then try again")
        .and_then(|request| permitted(&daemon, request, pid));
    let stopping = matches!(request, Ok(Request::Stop));
    let result = match request {
        Ok(Request::Watch) => return watch(&daemon, lines).await,
        Ok(Request::PairRobot { variables, name }) => {
            pair_robot(&daemon, &mut lines, &variables, name).await.map_err(anyhow::Error::msg)
        }
        Ok(request) => respond(&daemon, request).await,
        Err(error) => Err(error),
    };
    let _ = send(&mut lines, result.map_err(|error| error.to_string())).await;
    if stopping {
        daemon.stop.notify_one();
    }
}

fn permitted(daemon: &Daemon, request: Request, pid: Option<u32>) -> anyhow::Result<Request> {
    // Listed the other way round, so that a new request is guarded until someone decides otherwise.
    let harmless = matches!(
        request,
        Request::Status { .. }
            | Request::Stop
            | Request::Glance
            | Request::SetAsideIfDamaged
            | Request::Away(_)
            | Request::Problems
            | Request::Buddies
            | Request::Robot { .. }
            | Request::Overview
            | Request::Tell { .. }
            | Request::Devices
            | Request::Revoke(_)
            | Request::Supervisor(aye_supervisor::Request::Overview)
    );
    if !harmless && pid.is_none_or(|pid| daemon.hub.is_agents_process(pid)) {
        bail!(AGENT_REFUSAL);
    }
    Ok(request)
}

async fn respond(daemon: &Daemon, request: Request) -> anyhow::Result<Value> {
    let hub = &daemon.hub;
    Ok(match request {
        Request::Status { version } => json!(status(daemon, &version)),
        Request::Glance => json!(Glance::at(&hub.snapshot())),
        Request::SetAsideIfDamaged => json!(hub.set_store_aside_if_damaged().await?),
        Request::Stop | Request::Watch | Request::PairRobot { .. } => Value::Null,
        Request::Away(away) => {
            hub.handle(Event::SetAway(away));
            Value::Null
        }
        Request::PairTcp { name, session, endpoint } => {
            let session = session.map(|start| find_session(&hub.snapshot(), &start)).transpose()?;
            let device = NewDevice { name, session, ..NewDevice::of_kind(DeviceKind::Tcp) };
            json!(daemon.tcp.pair(device, endpoint).await?)
        }
        Request::PairBrowser { phone, name } => json!(daemon.web.invite(phone, name)?),
        Request::PairApi { lan, name } => json!(daemon.web.pair_api(lan, name).await?),
        Request::PairBuddy { pin, name } => json!(daemon.buddies.pair(pin, name).await?),
        Request::Problems => json!(problems(daemon)),
        Request::Buddies => json!(daemon.buddies.list()),
        Request::TellBuddy(id, command) => json!(daemon.buddies.command(&id, command).await?),
        Request::PairNtfy { server, token, name } => {
            json!(daemon.push.pair_ntfy(&server, token, name).await?)
        }
        Request::PairTelegram { server, token, name } => {
            json!(daemon.push.pair_telegram(&server, &token, name).await?)
        }
        Request::KeyRobot(request) => {
            json!(daemon.robots.grant_key(request).await.map_err(anyhow::Error::msg)?)
        }
        Request::Robot { which, tool } => daemon.robots.use_tool(which.as_deref(), tool).await?,
        Request::Overview => tools::overview(&hub.snapshot()),
        Request::Tell { from, text } => tools::tell(hub, from, text)?,
        Request::Devices => {
            let snapshot = hub.snapshot();
            json!((&snapshot.devices, &snapshot.connected))
        }
        Request::Revoke(id) => json!(hub.revoke(&id).await?.is_some()),
        Request::Supervisor(request) => daemon.supervisor.respond(request)?,
        Request::Answer { device, prompt, answer } => {
            // Otherwise the log could name a device that took no part.
            if hub.snapshot().device(&device).is_none_or(|device| device.kind != DeviceKind::Watch)
            {
                bail!(aye_core::Refusal::NotPaired);
            }
            json!(hub.answer(device, prompt, answer).await?)
        }
    })
}

fn status(daemon: &Daemon, callers_version: &str) -> Status {
    daemon.observer.look_at_terminals();
    daemon.hub.handle(Event::Tick);
    let snapshot = daemon.hub.snapshot();
    Status {
        pid: std::process::id(),
        version: wire::VERSION.to_owned(),
        outdated: daemon.instance.is_outdated(callers_version),
        presence: snapshot.presence,
        sessions: snapshot.sessions.iter().filter(|it| it.state != SessionState::Gone).count(),
        prompts: snapshot.prompts.len(),
        supervised: snapshot.supervised.iter().filter(|it| it.is_running()).count(),
        alerts: snapshot.alerts.clone(),
        devices: snapshot.devices.len(),
        connected: snapshot.connected.len(),
        transports: daemon.hub.transports(),
        problems: problems(daemon).into_iter().map(|(_, problem)| problem).collect(),
    }
}

/// The running session whose id starts with `start`. A whole id needs no running session.
fn find_session(snapshot: &Snapshot, start: &str) -> anyhow::Result<SessionId> {
    const UUID_LENGTH: usize = 36;
    let whole = SessionId::new(start);
    let ids = snapshot.sessions.iter().map(|session| &session.origin.session);
    match ids.filter(|id| id.as_str().starts_with(start)).collect::<Vec<_>>()[..] {
        _ if start.len() == UUID_LENGTH || snapshot.session(&whole).is_some() => Ok(whole),
        [only] => Ok(only.clone()),
        [] => bail!("no session's id starts with {whole}; `aye watch` lists them"),
        _ => bail!("several sessions' ids start with {whole}; give more of it"),
    }
}

/// A tap pairs a robot only while the caller waits for one.
async fn pair_robot(
    daemon: &Daemon,
    lines: &mut Lines<Accepted>,
    variables: &aye_robot::Variables,
    name: Option<String>,
) -> Result<Value, String> {
    let mut invitation = daemon.robots.invite(variables, name)?;
    let _ = send(lines, Ok(&invitation.addresses)).await;
    tokio::select! {
        pairing = invitation.accepted() => Ok(json!(pairing?)),
        _ = lines.next(0) => Ok(Value::Null),
    }
}

async fn watch(daemon: &Daemon, mut lines: Lines<Accepted>) {
    let device = daemon.hub.pair_for_now(NewDevice::of_kind(DeviceKind::Watch));
    let mut link = daemon.hub.link(device.clone());
    let mut sent = Arc::new(Snapshot::default());
    let mut result = send(&mut lines, Ok(&device.id)).await;
    while result.is_ok() {
        let next = tokio::select! {
            next = link.next() => next,
            _ = lines.next(0) => break,
        };
        let Some(next) = next else {
            let _ = send::<()>(&mut lines, Err("this terminal was revoked".to_owned())).await;
            break;
        };
        result = send(&mut lines, Ok(Update::between(&sent, &next))).await;
        sent = next;
        tokio::time::sleep(UPDATE_GAP).await;
    }
    daemon.hub.handle(Event::Revoked(device.id.clone()));
}

async fn send<T: Serialize>(
    lines: &mut Lines<Accepted>,
    reply: Result<T, String>,
) -> io::Result<()> {
    timeout(PATIENCE, lines.stream().write_all(&wire::encode(&reply))).await?
}
