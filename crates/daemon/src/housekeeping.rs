//! Slow chores: the hook's spooled decisions go into the log, and old rows leave it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use aye_core::{Event, Signal, Time};
use aye_hook::wire::{Body, Request};
use aye_hub::{Hub, Setting};

use crate::Daemon;

const START_UP: Duration = Duration::from_millis(300);
const IDLE_AFTER: Duration = Duration::from_secs(20);
const SPOOL_INTERVAL: Duration = Duration::from_secs(30);
const PRUNE_EVERY_ROUNDS: u32 = 120;
/// Spooled lines between two waits for the store, so that its queue does not fill.
const SPOOL_BATCH: usize = 256;
const STORE_RETRY: Duration = Duration::from_secs(1);
/// When the log was last pruned, and how many prunings have been put off since.
const PRUNED: Setting<(Time, u32)> = Setting::new("log.pruned");
const DOUBTFUL_GAP: Duration = Duration::from_hours(4 * 24);
/// A day of running.
const MAX_DOUBTS: u32 = 24;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) fn start(daemon: &Arc<Daemon>) {
    tokio::spawn(shrink_when_idle(daemon.hub.clone()));
    let daemon = daemon.clone();
    tokio::spawn(async move {
        for round in 0.. {
            if let Err(error) = read_spool(&daemon).await {
                tracing::warn!("cannot read the hook's spool: {error}");
            }
            // The default limit may be shorter than the one in a file that cannot be read.
            let keep_days = daemon.config.log.keep_days;
            if round % PRUNE_EVERY_ROUNDS == 0 && keep_days > 0 && daemon.config_problem.is_none() {
                prune_log(&daemon.hub, keep_days).await;
            }
            aye_os::release_free_memory();
            tokio::time::sleep(SPOOL_INTERVAL).await;
        }
    });
}

/// After start-up, and once after each spell of work.
async fn shrink_when_idle(hub: Hub) {
    let mut snapshots = hub.snapshots();
    tokio::time::sleep(START_UP).await;
    loop {
        aye_os::release_free_memory();
        aye_os::release_unused_code();
        let _ = snapshots.changed().await;
        snapshots.mark_changed();
        while snapshots.has_changed().unwrap_or(false) {
            snapshots.mark_unchanged();
            tokio::time::sleep(IDLE_AFTER).await;
        }
    }
}

/// A clock that has jumped years ahead must not empty the log, so a long gap since the last pruning
/// is believed only once it has lasted.
async fn prune_log(hub: &Hub, keep_days: u32) {
    let now = aye_hub::now();
    let (last, doubts) = hub.setting(&PRUNED).unwrap_or((now, 0));
    if now.since(last) > DOUBTFUL_GAP && doubts < MAX_DOUBTS {
        return hub.save_setting(&PRUNED, &(last, doubts + 1));
    }
    hub.save_setting(&PRUNED, &(now, 0));
    let before = now.minus(DAY * keep_days);
    if let Err(error) = hub.with_store(move |store| store.prune_log(before, now)).await {
        tracing::warn!("cannot prune the log: {error}");
    }
}

/// Returns once everything has been written, which a full disk puts off.
async fn catch_up(hub: &Hub) {
    while hub.with_store(|_| Ok(())).await.is_err() {
        tokio::time::sleep(STORE_RETRY).await;
    }
}

async fn read_spool(daemon: &Daemon) -> anyhow::Result<()> {
    let spool = daemon.home.spool();
    // Moved aside first, so that hooks start a new one. One left by a crash is read before that.
    let taken = spool.with_extension("reading");
    while taken.exists() || fs::rename(&spool, &taken).is_ok() {
        for (index, line) in BufReader::new(File::open(&taken)?).split(b'\n').enumerate() {
            let Ok(Request { mut origin, mut body, .. }) = serde_json::from_slice(&line?) else {
                continue;
            };
            if origin.host.is_some() {
                crate::elsewhere::set_apart(&mut origin, &mut body);
            }
            let Body::Report(signals) = body else { continue };
            for signal in signals.into_iter().filter(|it| matches!(it, Signal::Judged { .. })) {
                daemon.hub.handle(Event::Report { origin: origin.clone(), signal });
            }
            if index % SPOOL_BATCH == SPOOL_BATCH - 1 {
                catch_up(&daemon.hub).await;
            }
        }
        catch_up(&daemon.hub).await;
        fs::remove_file(&taken)?;
    }
    Ok(())
}
