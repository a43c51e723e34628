//! The broker with a clock, a store and channels around it. Hooks and every family of devices talk
//! to a [`Hub`], and to nothing else.
//!
//! Its lock is held only to step the broker. Devices read snapshots at their own pace, so a slow
//! one falls behind alone, and skips to the present when it catches up.
#![forbid(unsafe_code)]

mod clock;
mod effects;
mod link;
mod pairing;
mod processes;
mod settings;
mod storing;
mod supervising;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use aye_core::supervisor::{Job, Supervisor};
use aye_core::{
    Answer, Ask, Broker, DeviceId, Event, HookId, HookReply, Origin, PromptId, Refusal, Snapshot,
    Wait, Watch,
};
use aye_store::{SecretDigest, Store, Writer};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

pub use self::clock::{Clock, now};
pub use self::link::Link;
pub use self::pairing::{NewDevice, random_hex, random_text};
pub use self::processes::{AGENT_REFUSAL, Life, Processes};
pub use self::settings::Setting;
pub use self::supervising::MessageError;

const AWAY: Setting<bool> = Setting::new("away");

#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    snapshots: watch::Sender<Arc<Snapshot>>,
    writer: Writer,
    on_revoke: Mutex<Vec<RevokeListener>>,
}

type RevokeListener = Box<dyn Fn(&aye_core::Device) + Send>;

struct State {
    broker: Broker,
    supervisor: Supervisor,
    clock: Clock,
    /// Whoever carries out the supervisor's jobs.
    jobs: Option<mpsc::UnboundedSender<Job>>,
    /// The processes of running checks, whose code the agent wrote.
    checks: Vec<u32>,
    hooks: HashMap<HookId, mpsc::UnboundedSender<HookReply>>,
    tickets: HashMap<u64, oneshot::Sender<Result<(), Refusal>>>,
    secrets: HashMap<SecretDigest, DeviceId>,
    settings: HashMap<String, String>,
    transports: BTreeMap<String, Transport>,
    /// The source of hook, link and ticket numbers.
    counter: u64,
    stopping: bool,
}

/// How one way of reaching devices is doing, for `aye status`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transport {
    pub addresses: Vec<String>,
    pub problem: Option<String>,
}

/// A waiting hook's end of its prompt. Dropping it withdraws the prompt.
pub struct Waiter {
    hub: Hub,
    hook: HookId,
    replies: mpsc::UnboundedReceiver<HookReply>,
}

impl Hub {
    /// Loads the devices and settings, and takes the store over for writing.
    pub fn open(store: Store) -> aye_store::Result<Hub> {
        let (last_entry, _) = store.log_end()?;
        let devices = store.devices()?;
        let state = State {
            broker: Broker::new(last_entry, || random_hex(6).into()),
            supervisor: Supervisor::new(store.supervisor()?, || random_hex(6).into(), now()),
            clock: Clock::start(),
            jobs: None,
            checks: Vec::new(),
            hooks: HashMap::new(),
            tickets: HashMap::new(),
            secrets: devices
                .iter()
                .filter_map(|(it, secret)| Some(((*secret)?, it.id.clone())))
                .collect(),
            settings: store.settings()?,
            transports: BTreeMap::new(),
            counter: 0,
            stopping: false,
        };
        let (snapshots, writer) = (watch::Sender::default(), Writer::start(store)?);
        let hub = Hub(Arc::new(Shared {
            state: Mutex::new(state),
            snapshots,
            writer,
            on_revoke: Mutex::default(),
        }));
        hub.restore_after_damage()?;
        devices.into_iter().for_each(|(device, _)| hub.handle(Event::Paired(device)));
        hub.handle(Event::SetAway(hub.setting(&AWAY).unwrap_or(false)));
        Ok(hub)
    }

    pub fn handle(&self, event: Event) {
        self.step(&mut self.lock(), event);
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.0.snapshots.borrow().clone()
    }

    pub fn snapshots(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.0.snapshots.subscribe()
    }

    /// Calls `visit` for each live session, under the lock.
    pub fn for_each_watched(&self, mut visit: impl FnMut(&Origin, Watch)) {
        let state = self.lock();
        for (origin, watch) in state.broker.watched(now()) {
            let busy = watch == Watch::Idle && state.supervisor.is_busy_with(&origin.session);
            visit(origin, if busy { Watch::Working } else { watch });
        }
    }

    /// Raises a prompt.
    pub fn ask(&self, origin: Origin, mut ask: Box<Ask>) -> Waiter {
        let mut state = self.lock();
        if ask.wait == Wait::Never && state.supervisor.running(&origin.session).is_some() {
            ask.wait = Wait::Limited;
        }
        let hook = HookId(state.next_number());
        let (sender, replies) = mpsc::unbounded_channel();
        state.hooks.insert(hook, sender);
        self.step(&mut state, Event::Ask { hook, origin, ask });
        Waiter { hub: self.clone(), hook, replies }
    }

    /// Answers at once. The future resolves when the hook has the answer, or it is refused.
    pub fn answer(
        &self,
        device: DeviceId,
        prompt: PromptId,
        answer: Answer,
    ) -> impl Future<Output = Result<(), Refusal>> + use<> {
        let mut state = self.lock();
        let ticket = state.next_number();
        let (sender, settled) = oneshot::channel();
        state.tickets.insert(ticket, sender);
        self.step(&mut state, Event::Answer { ticket, device, prompt, answer });
        async { settled.await.unwrap_or(Err(Refusal::Stopping)) }
    }

    pub fn set_transport(&self, name: &str, transport: Transport) {
        let earlier = self.lock().transports.insert(name.to_owned(), transport.clone());
        match &transport.problem {
            _ if earlier.as_ref() == Some(&transport) => {}
            Some(problem) => tracing::warn!("{name}: {problem}"),
            None => tracing::info!("{name}: listening on [{}]", transport.addresses.join(", ")),
        }
    }

    pub fn remove_transport(&self, name: &str) {
        self.lock().transports.remove(name);
    }

    pub fn has_transport(&self, name: &str) -> bool {
        self.lock().transports.contains_key(name)
    }

    pub fn has_transport_problem(&self) -> bool {
        self.lock().transports.values().any(|transport| transport.problem.is_some())
    }

    pub fn transports(&self) -> BTreeMap<String, Transport> {
        self.lock().transports.clone()
    }

    /// From now on, closing a hook's socket withdraws nothing: the hook will raise its prompt again
    /// with the next daemon. Resolves once everything has been written.
    pub async fn stop(&self) {
        self.lock().stopping = true;
        let _ = self.with_store(|_| Ok(())).await;
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        aye_core::lock(&self.0.state)
    }
}

impl State {
    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }
}

impl Waiter {
    pub async fn reply(&mut self) -> HookReply {
        self.replies.recv().await.unwrap_or(HookReply::Release)
    }

    /// The answer has been passed on.
    pub fn delivered(self) {
        self.hub.handle(Event::Delivered { hook: self.hook });
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut state = self.hub.lock();
        state.hooks.remove(&self.hook);
        if !state.stopping {
            self.hub.step(&mut state, Event::HookGone { hook: self.hook });
        }
    }
}
