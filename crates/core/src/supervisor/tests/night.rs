//! From 20:00 to the morning, with quiet hours from 23:00 to 08:00.

use AlertKind::*;

use super::*;

impl World {
    /// `hours` counts on past midnight.
    fn until(&mut self, hours: i64) {
        self.pass(Time(hours * HOUR).since(self.now).as_secs());
    }
}

#[test]
fn a_night_with_a_restart_makes_one_urgent_alert_and_one_digest() {
    let mut world = World::new();
    world.supervisor.policy.quiet_hours = Some("23:00-08:00".parse().unwrap());
    // The sessions are silent between this story's events, and that is not its subject.
    world.supervisor.policy.hang = Duration::from_hours(24);
    world.supervisor.policy.long_job = Duration::from_hours(24);
    for session in ["early", "flaky", "asks", "dies", "recovers", "risky"] {
        world
            .adopt(session, Brief { max_nudges: 3, deadline: Duration::from_hours(14), ..brief() });
    }

    world.until(22);
    world.hear("early", stop("Done."));
    world.judge(Some(Judgement::Done));
    assert_eq!(world.reported(), [Finished]);

    world.until(24);
    for _ in 0..2 {
        world.hear("flaky", failure(Failure::Passing));
        world.await_wake("flaky");
    }
    world.hear("recovers", failure(Failure::NeedsPerson));
    world.hear("asks", stop("Which database?"));
    let ids =
        |world: &World| world.snapshot().alerts.iter().map(|it| it.id.clone()).collect::<Vec<_>>();
    let before = ids(&world);

    world.until(26);
    world.call("flaky", "ls", false);
    world.hear("flaky", stop("Half done."));
    world.restart(&["early", "flaky", "asks", "recovers", "risky"]);
    assert_eq!(ids(&world), before);
    world.judge(Some(Judgement::NeedsNudge));
    world.await_wake("flaky");
    world.hear("flaky", stop("Two thirds done."));
    world.judge(Some(Judgement::NeedsNudge));

    world.until(28);
    world.call("recovers", "ls", false);
    let risk =
        Risk { level: RiskLevel::Destructive, reason: "deletes src/".into(), part: "rm".into() };
    world.ask("risky", vec![risk]);
    world.until(31);
    assert_eq!((world.wakes.len(), world.reported()), (3, vec![Finished, Unanswered]));
    let held = |it: &&Arc<Alert>| it.delivery == Delivery::Held;
    assert_eq!(world.snapshot().alerts.iter().filter(held).count(), 3);

    world.until(33);
    assert_eq!(world.reported(), [Finished, Unanswered, Digest]);
    let (time, digest) = world.notified.last().unwrap();
    assert_eq!(time.0 / 1000, 32 * HOUR / 1000);
    assert_eq!(
        digest.text.lines().collect::<Vec<_>>(),
        [
            "3 held during quiet hours",
            "asks: question: Which database?",
            "flaky: out of nudges: its nudges are used up, and it stopped again: why",
            "dies: dead: it is no longer running",
        ]
    );

    for session in ["asks", "flaky", "dies", "early"] {
        world.hear(session, typed());
    }
    assert_eq!((world.alerts(), world.stage("dies")), (vec![Unanswered], Some(Stage::Active)));
}

#[test]
fn a_daemon_that_is_down_at_dawn_sends_the_digest_when_it_is_back() {
    let mut world = World::new();
    world.supervisor.policy.quiet_hours = Some("19:00-08:00".parse().unwrap());
    world.supervisor.policy.wake_for = vec![Dead];
    world.hear("a", failure(Failure::NeedsPerson));
    world.hear("b", typed());
    world.see("b", Observation::Died);
    world.now = Time(33 * HOUR);
    for _ in 0..2 {
        world.restart(&["a"]);
        world.pass(60);
    }
    assert_eq!(world.reported(), [Dead, Digest]);
}
