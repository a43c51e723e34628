//! The broker in simulated time.

mod any_order;
mod parking;
mod stories;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::*;

/// A broker, and a record of what it told the world.
struct World {
    broker: Broker,
    now: Time,
    replies: BTreeMap<HookId, Vec<HookReply>>,
    log: BTreeMap<i64, Entry>,
    settled: Vec<Result<(), Refusal>>,
}

impl World {
    /// Starts with the devices "phone" and "button" paired, but not connected.
    fn new() -> World {
        let mut minted = 0;
        let broker = Broker::new(0, move || {
            minted += 1;
            PromptId::new(&format!("p{minted}"))
        });
        let (replies, log, settled) = Default::default();
        let mut world = World { broker, now: Time(1_000_000_000), replies, log, settled };
        world.send(Event::Paired(device("phone", None)));
        world.send(Event::Paired(device("button", None)));
        world
    }

    fn send(&mut self, event: Event) -> Vec<Effect> {
        let effects = self.broker.handle(event, self.now);
        for effect in effects.clone() {
            match effect {
                Effect::Reply { hook, reply } => self.replies.entry(hook).or_default().push(reply),
                Effect::Store(entry) | Effect::Log(entry) => {
                    self.log.insert(entry.number, entry);
                }
                Effect::Settled { result, .. } => self.settled.push(result),
                _ => {}
            }
        }
        effects
    }

    fn pass(&mut self, millis: u64) -> Vec<Effect> {
        self.now = self.now + Duration::from_millis(millis);
        self.send(Event::Tick)
    }
}

fn device(name: &str, session: Option<&str>) -> Device {
    Device {
        id: DeviceId::new(name),
        kind: DeviceKind::Tcp,
        name: name.into(),
        session: session.map(SessionId::new),
        address: None,
        paired: Time(0),
    }
}

fn origin(session: &str) -> Origin {
    Origin {
        session: SessionId::new(session),
        project: "demo".into(),
        folder: "/demo".into(),
        branch: None,
        host: None,
        seat: Seat::Terminal,
        local: None,
    }
}

fn call(number: u64, agent: Option<&str>) -> Call {
    Call {
        id: Some(format!("call{number}")),
        agent: agent.map(str::to_owned),
        tool: "Bash".into(),
        digest: Some(number),
    }
}

fn ask(call: Call, wait: Wait) -> Box<Ask> {
    let card = Card { tool: "Bash".into(), summary: "make".into(), ..Card::default() };
    Box::new(Ask {
        call: Call { id: None, ..call },
        card,
        wait,
        waited_ms: 0,
        limit_ms: None,
        earlier: None,
    })
}
