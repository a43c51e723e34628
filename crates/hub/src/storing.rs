//! The hub's side of the store: writes, and what follows when the file turns out to be damaged.

use std::collections::HashMap;
use std::path::Path;

use aye_core::supervisor::Input;
use aye_core::{Alert, AlertKind, DeviceKind};
use aye_store::{Error, Result, Store};
use tokio::sync::oneshot;

use crate::{Hub, now};

impl Hub {
    /// Runs `job` after every write that came before it, and fails if one of those is still owed.
    pub async fn with_store<T: Send + 'static>(
        &self,
        job: impl Fn(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = oneshot::channel();
        self.0.writer.run(job, |done| drop(sender.send(done)))?;
        result.await.unwrap_or(Err(Error::Behind))
    }

    /// Queues a write that nothing waits for.
    pub(crate) fn write(&self, job: impl Fn(&Store) -> Result<()> + Send + 'static) {
        drop(self.0.writer.write(job).inspect_err(complain));
    }

    /// Why nothing can be written just now.
    pub fn store_problem(&self) -> Option<String> {
        self.0.writer.problem()
    }

    /// For damage that a reader has met.
    pub async fn set_store_aside_if_damaged(&self) -> Result<()> {
        let (sender, result) = oneshot::channel();
        self.0.writer.set_aside_if_damaged(|done| drop(sender.send(done)))?;
        result.await.unwrap_or(Err(Error::Behind))
    }

    pub fn report_damage(&self, notice: &str) {
        tracing::error!("{notice}");
        let alert = Alert::new(AlertKind::Damaged, "aye", notice, now());
        self.tell_supervisor(Input::Raise(Box::new(alert)));
    }

    /// Memory still has all but the log, whatever the damaged file has lost.
    pub(crate) fn restore_after_damage(&self) -> Result<()> {
        let hub = self.clone();
        self.0.writer.on_set_aside(move |aside: &Path| {
            hub.report_damage(&Store::damage_notice(aside));
            let hub = hub.clone();
            Box::new(move |store| hub.write_everything(store))
        })
    }

    fn write_everything(&self, store: &Store) -> Result<()> {
        let state = self.lock();
        let secrets: HashMap<_, _> =
            state.secrets.iter().map(|(it, id)| (id.clone(), *it)).collect();
        let (snapshot, settings) = (state.broker.snapshot(), state.settings.clone());
        let (ledger, records) = state.supervisor.saved();
        drop(state);
        for device in snapshot.devices.iter().filter(|device| device.kind != DeviceKind::Watch) {
            store.save_device(device, secrets.get(&device.id))?;
        }
        for session in
            snapshot.sessions.iter().filter(|it| it.state != aye_core::SessionState::Gone)
        {
            store.save_session(&session.origin, now())?;
        }
        settings.iter().try_for_each(|(name, json)| store.save_setting(name, Some(json)))?;
        records.iter().try_for_each(|record| store.save_record(record))?;
        store.save_ledger(&ledger)
    }
}

pub(crate) fn complain(error: &Error) {
    tracing::error!("{error}");
}
