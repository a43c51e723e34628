//! The ladder's last rung: a supervised session's prompt that nobody answers is parked, so that the
//! session can do other work.

use std::time::Duration;

use aye_core::{Event, PromptState};
use aye_hub::{Hub, now};

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub async fn run(hub: Hub, config: aye_config::Push) {
    let [after, grant_for] =
        [config.park_after, config.grant_for].map(|seconds| Duration::from_secs(seconds.into()));
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let snapshot = hub.snapshot();
        for prompt in
            snapshot.prompts.iter().filter(|it| it.state == PromptState::Open && !it.parked)
        {
            let supervised = snapshot.is_supervised(&prompt.session);
            if supervised && now().since(prompt.asked) >= after {
                hub.handle(Event::Park { prompt: prompt.id.clone(), grant_for });
            }
        }
    }
}
