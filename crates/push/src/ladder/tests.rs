//! The ladder in simulated time.

use std::sync::Arc;

use aye_config::{Push, Route, RouteRisk};
use aye_core::{Card, PromptId, Risk, RiskLevel, SessionId};
use serde_json::json;

use super::*;

const START: i64 = 1_000_000;
const RATE: Rate = Rate { burst: 20, refill: Duration::from_secs(5) };

struct World {
    ladder: Ladder,
    snapshot: Snapshot,
    second: i64,
    quiet: bool,
    failure: Option<Failure>,
}

impl World {
    fn new(config: &Push) -> World {
        let ladder =
            Ladder::new(Routing::new(config, &["ntfy"], true), RATE, true, BTreeMap::new());
        World { ladder, snapshot: Snapshot::default(), second: 0, quiet: false, failure: None }
    }

    fn away() -> World {
        let mut world = World::new(&Push::default());
        world.snapshot.presence = Presence::Away;
        world
    }

    fn now(&self) -> Time {
        Time((START + self.second) * 1000)
    }

    fn ask(&mut self, id: &str, project: &str, risk: Option<RiskLevel>) {
        let risks = risk
            .map(|level| Risk { level, reason: "why".into(), part: "".into() })
            .into_iter()
            .collect();
        self.snapshot.prompts.push(Arc::new(Prompt {
            id: PromptId::new(id),
            session: SessionId::new("s"),
            project: project.into(),
            branch: None,
            host: None,
            subagent: false,
            asked: self.now(),
            card: Arc::new(Card { risks, ..Card::default() }),
            state: PromptState::Open,
            has_terminal: true,
            deadline: None,
            parked: false,
        }));
    }

    fn alert(&mut self, id: &str, kind: &str, delivery: &str) {
        let alert = json!({"id": id, "kind": kind, "session": "s", "name": "", "folder": "/demo", "raised": 0, "text": "",
            "cause": if kind == "unanswered" { "prompt" } else { "stop" }, "last_output": "", "urgent": false, "delivery": delivery});
        self.snapshot.alerts.push(serde_json::from_value(alert).unwrap());
    }

    /// Runs up to this second, sleeping exactly as the ladder asks, and lists what it did when.
    fn until(&mut self, last: i64) -> Vec<String> {
        let mut done = Vec::new();
        loop {
            let moment = Moment { snapshot: &self.snapshot, now: self.now(), quiet: self.quiet };
            let step = self.ladder.next(&moment);
            let told = match &step {
                Step::Wait(time) => {
                    let wake = time.map_or(i64::MAX, |time| time.0 / 1000 - START);
                    assert!(wake > self.second, "it would spin");
                    self.second = wake.min(last);
                    if wake > last {
                        return done;
                    }
                    continue;
                }
                Step::Show(subject, loudness) => format!("{loudness:?} {}", subject.name()),
                Step::ShowRest(rest, loudness) => format!("{loudness:?} {} more", rest.len()),
                Step::Retire(subject) => format!("Retire {}", subject.name()),
            };
            done.push(format!("{} {told}", self.second));
            self.ladder.done(&step, self.failure.as_ref().map_or(Ok(Handle::new()), Err), &moment);
        }
    }
}

const DAY: i64 = 86_400;

#[test]
fn a_user_who_is_present_is_pushed_after_30_s_and_then_reminded_a_few_times() {
    let mut world = World::new(&Push::default());
    world.ask("a", "demo", None);
    assert_eq!(
        world.until(DAY),
        ["30 Ring prompt-a", "330 Ring prompt-a", "1830 Ring prompt-a", "7230 Ring prompt-a"]
    );
    world.snapshot.prompts.clear();
    assert_eq!(world.until(2 * DAY), ["86400 Retire prompt-a"]);
}

#[test]
fn what_is_settled_in_time_is_never_sent_and_leaving_sends_the_rest_at_once() {
    let mut world = World::new(&Push::default());
    world.ask("a", "demo", None);
    world.ask("b", "demo", None);
    assert_eq!(world.until(20), [""; 0]);
    world.snapshot.prompts.remove(0);
    world.snapshot.presence = Presence::Away;
    assert_eq!(world.until(100), ["20 Ring prompt-b"]);
}

#[test]
fn a_burst_is_merged_and_answering_brings_up_the_next() {
    let mut world = World::away();
    (0..100).for_each(|number| world.ask(&number.to_string(), "demo", None));
    let first = [
        "0 Ring prompt-0",
        "0 Ring prompt-1",
        "0 Ring prompt-2",
        "0 Ring prompt-3",
        "0 Ring 96 more",
    ];
    assert_eq!(world.until(10), first);
    world.snapshot.prompts.remove(0);
    assert_eq!(world.until(20), ["10 Ring prompt-4", "10 Retire prompt-0"]);
    assert!(world.until(DAY).len() < 50, "a day's allowance would be spent");
}

#[test]
fn the_services_rate_is_never_exceeded() {
    let mut world = World::away();
    let mut requests = 0;
    for second in 1..=600 {
        world.snapshot.prompts.clear();
        world.ask(&second.to_string(), "demo", None);
        requests += world.until(second).len() as i64;
        assert!(
            requests <= i64::from(RATE.burst) + second / 5,
            "{requests} requests in {second} s"
        );
    }
    assert!(requests > 130);
}

#[test]
fn a_failure_is_retried_as_the_service_asks_and_only_while_it_matters() {
    let mut world = World::away();
    world.ask("a", "demo", None);
    world.failure = Some(Failure::passing("down"));
    assert_eq!(world.until(6), ["0 Ring prompt-a", "1 Ring prompt-a", "3 Ring prompt-a"]);
    world.failure =
        Some(Failure { retry: Retry::After(Duration::from_secs(90)), ..Failure::passing("429") });
    assert_eq!(world.until(96), ["7 Ring prompt-a"]);
    world.failure = None;
    world.snapshot.prompts.clear();
    world.ask("b", "demo", None);
    assert_eq!(world.until(200), ["97 Ring prompt-b"]);
}

#[test]
fn quiet_hours_silence_prompts_until_morning_and_hold_what_the_supervisor_holds() {
    let mut world = World::away();
    world.quiet = true;
    world.ask("a", "demo", None);
    world.alert("held", "finished", "held");
    world.alert("urgent", "escalated", "due");
    world.alert("twin", "unanswered", "due");
    assert_eq!(world.until(30_000), ["0 Ring alert-urgent", "0 Silent prompt-a"]);
    world.quiet = false;
    world.snapshot.alerts.clear();
    assert_eq!(
        world.until(30_300),
        ["30000 Retire alert-urgent", "30000 Ring prompt-a", "30300 Ring prompt-a"]
    );
}

#[test]
fn routes_pick_by_project_and_risk() {
    let route = |to: &str| Route {
        to: to.into(),
        projects: vec![],
        risk: RouteRisk::Any,
        prompts: true,
        alerts: false,
        delay: None,
    };
    let route = vec![
        Route { projects: vec!["shop".into()], ..route("ntfy") },
        Route { risk: RouteRisk::Destructive, delay: Some(0), ..route("ntfy") },
        route("telegram"),
    ];
    let mut world = World::new(&Push { route, ..Push::default() });
    world.ask("shop", "shop", None);
    world.ask("routine", "blog", Some(RiskLevel::Routine));
    world.ask("destructive", "blog", Some(RiskLevel::Destructive));
    world.alert("dead", "dead", "due");
    assert_eq!(world.until(100), ["0 Ring prompt-destructive", "30 Ring prompt-shop"]);
}
