//! Push channels. One [`ladder`] decides what each channel should show and when; a service only
//! carries that out. docs/push.md describes them.
#![forbid(unsafe_code)]

mod channel;
mod desktop;
mod http;
mod ladder;
mod message;
mod ntfy;
mod offers;
mod parking;
mod switch;
mod telegram;
mod webhook;
mod wording;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aye_core::{DeviceId, DeviceKind, lock};
use aye_hub::{Hub, NewDevice, Setting};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::channel::Channel;
pub use self::http::Failure;
use self::ntfy::Ntfy;
pub use self::ntfy::{NtfyPairing, PUBLIC_NTFY};
pub use self::switch::is_switch_set;
use self::telegram::Telegram;
pub use self::telegram::{PUBLIC_TELEGRAM, TelegramPairing};

/// These hold the services' tokens in the clear, since they have to be sent.
const ACCOUNTS: Setting<BTreeMap<DeviceId, Account>> = Setting::new("push.accounts");
/// How long a stopping daemon waits for its channels' last requests. Hooks wait 3 s for a restart.
const FAREWELL: Duration = Duration::from_millis(1200);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Account {
    Ntfy(ntfy::Account),
    Telegram(telegram::Account),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}; nothing was paired")]
    Service(#[from] Failure),
    #[error(transparent)]
    Store(#[from] aye_store::Error),
}

#[derive(Clone)]
pub struct Push(Arc<Shared>);

struct Shared {
    hub: Hub,
    config: aye_config::Push,
    stopping: watch::Sender<bool>,
    tasks: Mutex<JoinSet<()>>,
}

impl Push {
    /// With nothing paired or configured, this starts nothing.
    pub fn start(hub: &Hub, config: aye_config::Push) -> Push {
        let push = Push(Arc::new(Shared {
            hub: hub.clone(),
            config,
            stopping: watch::Sender::new(false),
            tasks: Mutex::default(),
        }));
        push.forget_revoked();
        for (device, account) in hub.setting(&ACCOUNTS).unwrap_or_default() {
            push.open(device, account);
        }
        let (config, listener) = (&push.0.config, push.clone());
        hub.on_revoke(move |_| listener.forget_revoked());
        if let Some(url) = &config.webhook {
            push.spawn(
                Channel::for_alerts(&push, "webhook").run(Arc::new(webhook::Webhook::new(url))),
            );
        }
        if config.desktop {
            push.spawn(Channel::for_alerts(&push, "desktop").run(Arc::new(desktop::Desktop)));
        }
        if config.park_after > 0 {
            tokio::spawn(parking::run(hub.clone(), config.clone()));
        }
        push
    }

    /// A misspelt route holds nothing back from the channel that was meant.
    pub fn idle_routes(&self) -> Vec<String> {
        let snapshot = self.0.hub.snapshot();
        let devices = snapshot.devices.iter().flat_map(|it| [it.id.as_str(), it.name.as_str()]);
        let names: Vec<_> = devices.chain(["ntfy", "telegram", "webhook", "desktop"]).collect();
        let targets = self.0.config.route.iter().map(|route| &route.to);
        targets
            .filter(|to| !names.iter().any(|name| name.eq_ignore_ascii_case(to)))
            .map(|to| format!("the route to \"{to}\" names no kind of channel and no device"))
            .collect()
    }

    /// Sends a test message first, so that a wrong address or token pairs nothing.
    pub async fn pair_ntfy(
        &self,
        server: &str,
        token: Option<String>,
        name: Option<String>,
    ) -> Result<NtfyPairing, Error> {
        let account = ntfy::Account::create(server, token).await?;
        let id = self.add(DeviceKind::Ntfy, name, Account::Ntfy(account.clone())).await?;
        Ok(account.pairing(id))
    }

    /// The device does nothing until someone has sent the bot the code.
    pub async fn pair_telegram(
        &self,
        server: &str,
        token: &str,
        name: Option<String>,
    ) -> Result<TelegramPairing, Error> {
        let (account, bot) = telegram::Account::create(server, token).await?;
        // A bot's updates go to one poller only.
        for (device, other) in self.0.hub.setting(&ACCOUNTS).unwrap_or_default() {
            if matches!(other, Account::Telegram(other) if other.is_same_bot(&account)) {
                self.0.hub.revoke(&device).await?;
            }
        }
        let id = self.add(DeviceKind::Telegram, name, Account::Telegram(account.clone())).await?;
        Ok(account.pairing(id, &bot))
    }

    /// Lets each channel take back what would mislead once no daemon is behind it.
    pub async fn stop(&self) {
        self.0.stopping.send_replace(true);
        let tasks = std::mem::take(&mut *lock(&self.0.tasks));
        let _ = tokio::time::timeout(FAREWELL, tasks.join_all()).await;
    }

    async fn add(
        &self,
        kind: DeviceKind,
        name: Option<String>,
        account: Account,
    ) -> Result<DeviceId, Error> {
        let id =
            self.0.hub.pair(NewDevice { name, ..NewDevice::of_kind(kind) }, None).await?.id.clone();
        self.save_account(&id, account.clone());
        self.0.hub.with_store(|_| Ok(())).await?;
        self.open(id.clone(), account);
        Ok(id)
    }

    fn save_account(&self, device: &DeviceId, account: Account) {
        let mut accounts = self.0.hub.setting(&ACCOUNTS).unwrap_or_default();
        accounts.insert(device.clone(), account);
        self.0.hub.save_setting(&ACCOUNTS, &accounts);
    }

    fn forget_revoked(&self) {
        if let Some(mut accounts) = self.0.hub.setting(&ACCOUNTS) {
            let snapshot = self.0.hub.snapshot();
            accounts.retain(|device, _| snapshot.device(device).is_some());
            self.0.hub.save_setting(&ACCOUNTS, &accounts);
        }
    }

    fn open(&self, device: DeviceId, account: Account) {
        let Some(device) = self.0.hub.snapshot().device(&device).cloned() else { return };
        let channel = Channel::for_device(self, device);
        match account {
            Account::Ntfy(account) => self.spawn(Ntfy::new(account).serve(channel)),
            Account::Telegram(account) => self.spawn(Telegram::new(account).serve(channel)),
        }
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        lock(&self.0.tasks).spawn(task);
    }
}

fn host_name() -> String {
    aye_core::cut_line(&gethostname::gethostname().to_string_lossy(), 64)
}
