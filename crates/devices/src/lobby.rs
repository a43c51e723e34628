//! Caps the connections, without letting a crowd of strangers keep a paired device out.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

const MAX_UNPAIRED: usize = 128;
const MAX_PAIRED: usize = 256;

pub struct Lobby {
    /// Oldest first. Dropping a sender turns its connection away.
    unpaired: Mutex<Vec<(IpAddr, oneshot::Sender<()>)>>,
    paired: Arc<Semaphore>,
}

impl Default for Lobby {
    fn default() -> Lobby {
        Lobby { unpaired: Mutex::default(), paired: Arc::new(Semaphore::new(MAX_PAIRED)) }
    }
}

impl Lobby {
    /// A newcomer always gets in. If the lobby is full, the oldest connection of the address with
    /// the most makes room, and its receiver resolves. Dropping the receiver leaves the lobby.
    pub fn enter(&self, address: IpAddr) -> oneshot::Receiver<()> {
        let mut unpaired = aye_core::lock(&self.unpaired);
        unpaired.retain(|(_, place)| !place.is_closed());
        if unpaired.len() >= MAX_UNPAIRED {
            let mut counts = HashMap::<IpAddr, usize>::new();
            unpaired.iter().for_each(|(address, _)| *counts.entry(*address).or_default() += 1);
            let most = counts.values().max();
            let crowding = unpaired.iter().position(|(address, _)| counts.get(address) == most);
            unpaired.remove(crowding.unwrap_or(0));
        }
        let (place, turned_away) = oneshot::channel();
        unpaired.push((address, place));
        turned_away
    }

    pub fn seat(&self) -> Option<OwnedSemaphorePermit> {
        self.paired.clone().try_acquire_owned().ok()
    }
}
