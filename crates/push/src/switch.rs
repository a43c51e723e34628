//! The dead man's switch. While a session is supervised, a delayed message waits on the ntfy
//! server and is put off again and again. It arrives only if this machine stops doing that.

use std::collections::BTreeSet;
use std::time::Duration;

use aye_core::{Snapshot, Time};
use aye_hub::{Setting, now};
use serde_json::json;

use crate::channel::Channel;
use crate::ntfy::Ntfy;

/// The channels whose switch may be set, so that a daemon after a crash can take it back.
const SET: Setting<BTreeSet<String>> = Setting::new("push.switches");
const SEQUENCE: &str = "gone-dark";
const PART: &str = "the dead man's switch";
/// ntfy's limits on a delay, in seconds.
const DELAYS: (u32, u32) = (10, 3 * 24 * 60 * 60);
const RETRY: Duration = Duration::from_secs(20);

/// Whether a stopped daemon has left a switch that will go off.
pub fn is_switch_set(store: &aye_store::Store) -> bool {
    store.settings().ok().and_then(|all| SET.read(&all)).is_some_and(|set| !set.is_empty())
}

pub async fn keep(ntfy: &Ntfy, channel: &Channel) {
    follow(ntfy, channel).await;
    cancel(ntfy, channel).await;
}

/// Returns once the channel closes, but never during a request: the server could take an abandoned
/// renewal after the cancellation.
async fn follow(ntfy: &Ntfy, channel: &Channel) {
    let dark_after = channel.push().0.config.dark_after;
    let delay = dark_after.clamp(DELAYS.0, DELAYS.1);
    let wanted = |snapshot: &Snapshot| {
        dark_after > 0 && snapshot.supervised.iter().any(|it| it.is_running())
    };
    let mut snapshots = channel.hub().snapshots();
    let mut renew_at = Time(0);
    loop {
        let is_wanted = wanted(&snapshots.borrow_and_update());
        if !is_wanted {
            renew_at = Time(0);
            cancel(ntfy, channel).await;
        } else if !renew_at.is_ahead(now(), Duration::from_secs(delay.into()) / 2) {
            note(channel, true);
            let _ = channel.hub().with_store(|_| Ok(())).await;
            let text = format!(
                "aye has been silent for {} min while a session was supervised. The machine may be off, asleep or offline.",
                delay.div_ceil(60),
            );
            let title = format!("{} has gone dark", crate::host_name());
            let message = json!({"sequence_id": SEQUENCE, "delay": format!("{delay}s"), "title": title, "message": text, "priority": 4});
            let result = ntfy.publish(message).await;
            channel.report(PART, result.as_ref().err());
            if result.is_ok() {
                renew_at = now() + Duration::from_secs(delay.into()) / 2;
            }
        }
        let change =
            async { snapshots.wait_for(|snapshot| wanted(snapshot) != is_wanted).await.is_ok() };
        let pause = RETRY.min(Duration::from_secs(delay.into()) / 8);
        tokio::select! {
            biased;
            () = channel.closed() => return,
            _ = tokio::time::timeout(pause, change) => {}
        }
    }
}

async fn cancel(ntfy: &Ntfy, channel: &Channel) {
    if channel.hub().setting(&SET).is_some_and(|set| set.contains(channel.name())) {
        let result = ntfy.delete(SEQUENCE).await;
        channel.report(PART, result.as_ref().err());
        note(channel, result.is_err());
    }
}

fn note(channel: &Channel, is_set: bool) {
    let mut set = channel.hub().setting(&SET).unwrap_or_default();
    set.retain(|name| name != channel.name());
    set.extend(is_set.then(|| channel.name().to_owned()));
    channel.hub().save_setting(&SET, &set);
}
