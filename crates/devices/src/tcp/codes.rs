//! The two kinds of pairing code: a device's eight characters, and a session's six digits.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;

use aye_core::{Device, DeviceKind, GuessBudget, Guesser, MAX_SESSIONS, SessionId, SessionState};
use aye_hub::{Hub, NewDevice, Setting, now, random_text};
use tokio::time::Instant;

/// 32 characters, without those that look alike.
const ALPHABET: &[u8] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";
const DEVICE_CODE_LENGTH: usize = 8;
const SESSION_CODE_LENGTH: usize = 6;

/// The newest last. Codes outlive their sessions, so that a resumed one keeps its code.
const SESSION_CODES: Setting<VecDeque<(SessionId, String)>> = Setting::new("tcp.session_codes");
/// Stored, so that restarting the daemon does not refill it.
const GUESSES: Setting<GuessBudget> = Setting::new("tcp.guesses");

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("wrong pairing code")]
    Wrong,
    #[error("too many wrong session codes today; use a device code from `aye pair tcp`")]
    Exhausted,
    #[error(transparent)]
    Store(#[from] aye_store::Error),
}

pub struct Codes {
    hub: Hub,
    /// When the next attempt may be made, by any connection. Hanging up does not skip the pause
    /// after a wrong code, and leaves nothing in the queue.
    turn: tokio::sync::Mutex<Instant>,
}

pub fn new_device_code() -> String {
    random_text(ALPHABET, DEVICE_CODE_LENGTH)
}

impl Codes {
    pub fn new(hub: Hub) -> Codes {
        Codes { hub, turn: tokio::sync::Mutex::new(Instant::now()) }
    }

    pub fn for_session(&self, session: &SessionId) -> String {
        let mut codes = self.hub.setting(&SESSION_CODES).unwrap_or_default();
        if let Some((_, code)) = codes.iter().find(|(owner, _)| owner == session) {
            return code.clone();
        }
        if codes.len() >= MAX_SESSIONS {
            let ended = codes.iter().position(|(owner, _)| !self.is_live(owner));
            codes.remove(ended.unwrap_or(0));
        }
        let mut fresh = std::iter::repeat_with(|| random_text(b"0123456789", SESSION_CODE_LENGTH));
        let code =
            fresh.find(|code| codes.iter().all(|(_, taken)| taken != code)).unwrap_or_default();
        codes.push_back((session.clone(), code.clone()));
        self.hub.save_setting(&SESSION_CODES, &codes);
        code
    }

    /// Withdraws a session's code. It gets a new one when it next starts.
    pub fn replace(&self, session: &SessionId) {
        let mut codes = self.hub.setting(&SESSION_CODES).unwrap_or_default();
        codes.retain(|(owner, _)| owner != session);
        self.hub.save_setting(&SESSION_CODES, &codes);
    }

    pub async fn redeem(&self, code: &str, address: IpAddr) -> Result<Arc<Device>, Failure> {
        let code = code.trim().to_ascii_uppercase();
        let mut turn = self.turn.lock().await;
        tokio::time::sleep_until(*turn).await;
        if code.len() == SESSION_CODE_LENGTH && code.bytes().all(|byte| byte.is_ascii_digit()) {
            return self.redeem_session_code(&code, address).await;
        }
        if let Some(device) = self.hub.authenticate(DeviceKind::Tcp, &code) {
            return Ok(device);
        }
        *turn = Instant::now() + GuessBudget::device_code_pause(self.hub.snapshot().devices.len());
        Err(Failure::Wrong)
    }

    async fn redeem_session_code(
        &self,
        code: &str,
        address: IpAddr,
    ) -> Result<Arc<Device>, Failure> {
        let snapshot = self.hub.snapshot();
        let paired_here = |session: &SessionId| {
            snapshot.devices.iter().find(|it| it.address == Some(address) && it.follows(session))
        };
        let mut budget = self.hub.setting(&GUESSES).unwrap_or_default();
        let mut codes = self.hub.setting(&SESSION_CODES).unwrap_or_default();
        codes.retain(|(session, _)| self.is_live(session));
        let mut guesser = Guesser::Stranger;
        if !budget.allows(guesser, codes.len(), now()) {
            guesser = Guesser::Returning;
            codes.retain(|(session, _)| paired_here(session).is_some());
            if codes.is_empty() || !budget.allows(guesser, codes.len(), now()) {
                return Err(Failure::Exhausted);
            }
        }
        // Timing is no help to a guesser who gets only a few hundred tries.
        let Some((session, _)) = codes.iter().find(|(_, own)| own == code) else {
            budget.charge(guesser, codes.len(), now());
            self.hub.save_setting(&GUESSES, &budget);
            return Err(Failure::Wrong);
        };
        if let Some(device) = paired_here(session) {
            return Ok(device.clone());
        }
        let (session, address) = (Some(session.clone()), Some(address));
        Ok(self
            .hub
            .pair(NewDevice { session, address, ..NewDevice::of_kind(DeviceKind::Tcp) }, None)
            .await?)
    }

    fn is_live(&self, session: &SessionId) -> bool {
        self.hub.snapshot().session(session).is_some_and(|it| it.state != SessionState::Gone)
    }
}
