//! One connection: who may stay, and as what.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use aye_core::lock;
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::journal::{Level, Subject};
use crate::message::Handshake;
use crate::performer::Outbox;
use crate::session::Session;
use crate::wire::{Parting, Wire};
use crate::{Robots, guest, member};

const HANDSHAKE_WITHIN: Duration = Duration::from_secs(5);
const MAX_ID: usize = 64;

pub(crate) async fn serve(robots: Robots, stream: TcpStream, peer: SocketAddr) {
    let Ok(local) = stream.local_addr() else { return };
    let mut turned_away = robots.0.lobby.enter(peer.ip());
    let greet = async {
        let mut wire = Wire::accept(stream).await.ok()?;
        let handshake = wire.handshake(|| robots.keys()).await;
        Some((wire, handshake))
    };
    let greeted = tokio::select! {
        greeted = timeout(HANDSHAKE_WITHIN, greet) => greeted,
        _ = &mut turned_away => return,
    };
    let Ok(Some((mut wire, handshake))) = greeted else { return };
    let Err(parting) = match handshake {
        Ok(handshake) => attend(&robots, &mut wire, handshake, [peer, local], turned_away).await,
        Err(parting) => Err(parting),
    };
    let news = format!("dropped {}: {parting}", peer.ip());
    let level = if parting == Parting::Lost { Level::Info } else { Level::Warn };
    robots.note(level, Subject::Device, &news);
    *lock(&robots.0.last_refusal) = Some(news);
    wire.close(parting).await;
}

async fn attend(
    robots: &Robots,
    wire: &mut Wire,
    handshake: Handshake,
    [peer, local]: [SocketAddr; 2],
    turned_away: oneshot::Receiver<()>,
) -> Result<Infallible, Parting> {
    let id = &handshake.device_id;
    if id.is_empty() || id.len() > MAX_ID || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Parting::BadHandshake);
    }
    let is_proven = handshake.proven.is_some();
    if !is_proven && !robots.knows_token(&handshake.pairing_token) {
        return Err(Parting::WrongToken);
    }
    if robots.is_from_this_machine(peer, local, is_proven).await {
        return Err(Parting::NotARobot);
    }
    let (session, orders) = Session::open(robots.clone(), wire, handshake, peer.ip()).await?;
    let stay = async {
        let mut out = Outbox::new(Instant::now());
        let known = async {
            match robots.device_of(&session) {
                Some(device) => Ok(device),
                None if is_proven => Err(Parting::WrongKey),
                None => guest::wait_for_pairing(&session, wire, &mut out).await,
            }
        };
        // A guest stays in the lobby, where a crowd of them takes no paired robot's place.
        let device = tokio::select! {
            biased;
            device = known => device?,
            _ = turned_away => return Err(Parting::Flood),
        };
        let _seat = robots.0.lobby.seat().ok_or(Parting::Flood)?;
        member::serve(&session, wire, out, device, orders).await
    };
    tokio::select! {
        parting = stay => parting,
        () = session.robot.replaced.notified() => Err(Parting::Twin),
    }
}
