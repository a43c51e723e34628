//! The control socket's protocol: one [`Request`] a connection, then a JSON line with a
//! `Result<_, String>`. `status` and `stop` must keep their shape, since upgrades depend on them.

use std::collections::BTreeMap;
use std::sync::Arc;

use aye_core::{
    Alert, Answer, DeviceId, Presence, Prompt, PromptId, PromptState, Snapshot, Usage, Visible,
};
use aye_devices::buddy::Command;
use aye_devices::buddy::link::Pin;
use aye_devices::tcp::Endpoint;
use aye_hub::Transport;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// `version` is the caller's.
    Status {
        version: String,
    },
    Stop,
    Glance,
    /// Those of [`Status`], each with its [`Part`].
    Problems,
    /// The caller could not read the database.
    SetAsideIfDamaged,
    Away(bool),
    /// `session` may be the start of an id.
    PairTcp {
        name: Option<String>,
        session: Option<String>,
        endpoint: Endpoint,
    },
    /// A one-use sign-in link for a browser.
    PairBrowser {
        phone: bool,
        name: Option<String>,
    },
    PairApi {
        lan: bool,
        name: Option<String>,
    },
    PairBuddy {
        pin: Pin,
        name: Option<String>,
    },
    Buddies,
    /// The reply is the buddy's ack.
    TellBuddy(DeviceId, Command),
    PairNtfy {
        server: String,
        token: Option<String>,
        name: Option<String>,
    },
    PairTelegram {
        server: String,
        token: String,
        name: Option<String>,
    },
    /// The reply is where robots can connect. A second follows when one has been tapped.
    PairRobot {
        variables: aye_robot::Variables,
        name: Option<String>,
    },
    /// For aye's own firmware. The reply holds the key.
    KeyRobot(aye_robot::KeyRequest),
    Robot {
        which: Option<String>,
        tool: aye_robot::Tool,
    },
    /// How the sessions are doing, for the agent.
    Overview,
    /// The agent has a message for the user.
    Tell {
        from: String,
        text: String,
    },
    Devices,
    Revoke(DeviceId),
    Supervisor(aye_supervisor::Request),
    /// Makes the caller a device until it hangs up. The reply is its id, and [`Update`]s follow.
    Watch,
    Answer {
        device: DeviceId,
        prompt: PromptId,
        answer: Answer,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub pid: u32,
    pub version: String,
    /// A newer aye has been installed since the daemon started.
    pub outdated: bool,
    pub presence: Presence,
    pub sessions: usize,
    pub prompts: usize,
    pub supervised: usize,
    pub alerts: Vec<Arc<Alert>>,
    pub devices: usize,
    pub connected: usize,
    pub transports: BTreeMap<String, Transport>,
    pub problems: Vec<String>,
}

/// What the status line shows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Glance {
    pub prompts: usize,
    /// The tool and project of the prompt that has waited longest.
    pub oldest: Option<(Visible, Visible)>,
    pub devices: usize,
    pub connected: usize,
    /// The emptiest, in percent.
    pub battery: Option<u8>,
    pub usage: Usage,
}

impl Glance {
    pub(crate) fn at(snapshot: &Snapshot) -> Glance {
        Glance {
            prompts: snapshot.prompts.len(),
            oldest: snapshot.prompts.first().map(|it| (it.card.tool.clone(), it.project.clone())),
            devices: snapshot.devices.len(),
            connected: snapshot.connected.len(),
            battery: snapshot.batteries.values().copied().min(),
            usage: snapshot.usage,
        }
    }
}

/// A snapshot whose `prompts` holds only the new ones, since cards can be large.
#[derive(Debug, Serialize, Deserialize)]
pub struct Update {
    pub snapshot: Snapshot,
    pub queue: Vec<(PromptId, PromptState)>,
}

impl Update {
    pub fn between(earlier: &Snapshot, next: &Snapshot) -> Update {
        // Besides its state, only parking changes a prompt.
        let known: std::collections::HashSet<(&PromptId, bool)> =
            earlier.prompts.iter().map(|it| (&it.id, it.parked)).collect();
        let mut snapshot = next.clone();
        snapshot.prompts.retain(|prompt| !known.contains(&(&prompt.id, prompt.parked)));
        Update {
            snapshot,
            queue: next.prompts.iter().map(|it| (it.id.clone(), it.state.clone())).collect(),
        }
    }

    pub fn applied_to(mut self, earlier: &Snapshot) -> Snapshot {
        let known = earlier.prompts.iter().chain(&self.snapshot.prompts);
        let known: BTreeMap<&PromptId, &Arc<Prompt>> = known.map(|it| (&it.id, it)).collect();
        let in_state =
            |(id, state)| Some(Arc::new(Prompt { state, ..Prompt::clone(known.get(&id)?) }));
        self.snapshot.prompts = self.queue.into_iter().filter_map(in_state).collect();
        self.snapshot
    }
}

/// What a problem is with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Config,
    Restart,
    Buddy,
    Robot,
    Usage,
    Disk,
    Damage,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_learns_that_a_prompt_it_shows_was_parked() {
        let snapshot = |parked: bool| {
            let prompt = serde_json::json!({"id": "p", "session": "s", "project": "p", "subagent": false, "asked": 0,
                "card": aye_core::Card::default(), "state": "open", "has_terminal": !parked, "parked": parked});
            Snapshot {
                prompts: vec![serde_json::from_value(prompt).unwrap()],
                ..Snapshot::default()
            }
        };
        let (open, parked) = (snapshot(false), snapshot(true));
        assert_eq!(Update::between(&open, &parked).applied_to(&open).prompts, parked.prompts);
        assert!(Update::between(&parked, &parked).snapshot.prompts.is_empty());
    }
}
