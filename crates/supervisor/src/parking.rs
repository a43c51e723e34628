//! The parked hooks, one a session. They also bring a supervised session's environment.

use aye_core::supervisor::{News, Unsent};
use aye_core::{Origin, SessionId, Visible};
use tokio::sync::{mpsc, oneshot};

use crate::{Service, Variables};

pub(crate) type Line = mpsc::UnboundedSender<Summons>;

pub enum Summons {
    /// Fetch the session's variables for [`Berth::keep_environment`].
    Environment,
    /// Wake the session with this, and confirm once the hook has printed it.
    Wake(Visible, oneshot::Sender<()>),
}

/// A hook's place. Dropping it says that the hook has gone.
pub struct Berth {
    service: Service,
    session: SessionId,
    is_local: bool,
    summonses: mpsc::UnboundedReceiver<Summons>,
}

impl Service {
    /// A hook that `stays` takes the place of the session's earlier one, which is let go.
    pub fn park(&self, origin: &Origin, stays: bool, path: Option<String>) -> Berth {
        let (line, summonses) = mpsc::unbounded_channel();
        let (session, is_local) = (origin.session.clone(), origin.local.is_some());
        if is_local {
            self.lock().path = path;
            if self.0.hub.snapshot().is_supervised(&session) {
                let _ = line.send(Summons::Environment);
            }
        }
        if stays {
            self.lock().parked.insert(session.clone(), line);
            self.0.hub.tell_supervisor_of(&session, News::Parked(true));
        }
        Berth { service: self.clone(), session, is_local, summonses }
    }

    pub(crate) fn fetch_environment(&self, origin: &Origin) {
        let state = self.lock();
        if origin.local.is_some()
            && !state.environments.contains_key(&origin.session)
            && let Some(line) = state.parked.get(&origin.session)
        {
            let _ = line.send(Summons::Environment);
        }
    }

    pub(crate) async fn wake_by_hook(
        &self,
        session: &SessionId,
        text: Visible,
    ) -> Result<(), Unsent> {
        let (confirm, taken) = oneshot::channel();
        let line = self.lock().parked.remove(session);
        drop(line.map(|line| line.send(Summons::Wake(text, confirm))));
        taken.await.or(Err("its parked hook has gone"))
    }
}

impl Berth {
    /// `None` lets the hook go. Safe to cancel.
    pub async fn next(&mut self) -> Option<Summons> {
        self.summonses.recv().await
    }

    pub fn keep_environment(&self, variables: Variables) {
        if self.is_local {
            self.service.lock().environments.insert(self.session.clone(), variables);
        }
    }
}

impl Drop for Berth {
    fn drop(&mut self) {
        self.summonses.close();
        let mut state = self.service.lock();
        if state.parked.get(&self.session).is_some_and(Line::is_closed) {
            state.parked.remove(&self.session);
            drop(state);
            self.service.0.hub.tell_supervisor_of(&self.session, News::Parked(false));
        }
    }
}
