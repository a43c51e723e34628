//! A connected device's view of the broker.

use std::sync::Arc;

use aye_core::{Answer, Device, Event, LinkId, PromptId, Refusal, Snapshot};
use tokio::sync::watch;

use crate::Hub;

/// While a link lives, its device counts as reachable.
pub struct Link {
    hub: Hub,
    id: LinkId,
    device: Arc<Device>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
}

impl Hub {
    pub fn link(&self, device: Arc<Device>) -> Link {
        let mut state = self.lock();
        let id = LinkId(state.next_number());
        self.step(&mut state, Event::LinkUp { link: id, device: device.id.clone() });
        let mut snapshots = self.snapshots();
        snapshots.mark_changed();
        Link { hub: self.clone(), id, device, snapshots }
    }
}

impl Link {
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// What the device may see: at once the first time, then after each change. `None` means that
    /// the device has been revoked. Safe to cancel.
    pub async fn next(&mut self) -> Option<Arc<Snapshot>> {
        self.snapshots.changed().await.ok()?;
        let snapshot = self.snapshots.borrow_and_update().clone();
        self.device = snapshot.device(&self.device.id)?.clone();
        Some(self.visible(snapshot))
    }

    /// What the device may see now, without waiting.
    pub fn current(&self) -> Arc<Snapshot> {
        self.visible(self.hub.snapshot())
    }

    fn visible(&self, snapshot: Arc<Snapshot>) -> Arc<Snapshot> {
        match &self.device.session {
            Some(session) => Arc::new(snapshot.narrowed(session)),
            None => snapshot,
        }
    }

    pub fn report_battery(&self, percent: u8) {
        self.hub.handle(Event::Battery { link: self.id, percent });
    }

    /// See [`Hub::answer`].
    pub fn answer(
        &self,
        prompt: PromptId,
        answer: Answer,
    ) -> impl Future<Output = Result<(), Refusal>> + use<> {
        self.hub.answer(self.device.id.clone(), prompt, answer)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.hub.handle(Event::LinkDown { link: self.id });
    }
}
