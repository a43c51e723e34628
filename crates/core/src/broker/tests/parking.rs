//! Park and resume.

use super::*;

const HOUR: Duration = Duration::from_hours(1);

impl World {
    /// Hook `hook` asks about call `number`, and every write succeeds. Returns its last reply.
    fn tries(&mut self, hook: u64, session: &str, number: u64, change: fn(&mut Card)) -> HookReply {
        let mut ask = ask(call(number, None), Wait::BesideDialog);
        change(&mut ask.card);
        let effects = self.send(Event::Ask { hook: HookId(hook), origin: origin(session), ask });
        self.store(effects);
        self.send(Event::Delivered { hook: HookId(hook) });
        self.replies[&HookId(hook)].last().unwrap().clone()
    }

    fn store(&mut self, effects: Vec<Effect>) -> Vec<Effect> {
        let stored = effects
            .into_iter()
            .filter_map(|it| if let Effect::Store(entry) = it { entry.prompt } else { None });
        stored.flat_map(|prompt| self.send(Event::Stored { prompt, ok: true })).collect()
    }

    fn answers_parked(&mut self, answer: Answer) -> Vec<Effect> {
        let effects = self.send(Event::Answer {
            ticket: 1,
            device: DeviceId::new("phone"),
            prompt: PromptId::new("p1"),
            answer,
        });
        self.store(effects)
    }
}

fn parked() -> World {
    let mut world = World::new();
    world.tries(1, "s", 7, |_| {});
    world.send(Event::Park { prompt: PromptId::new("p1"), grant_for: HOUR });
    world
}

fn is_allowed(reply: &HookReply) -> bool {
    *reply == HookReply::Answer(Answer::Allow)
}

#[test]
fn a_parked_prompt_frees_its_session_and_stays_on_the_devices() {
    let mut world = parked();
    assert_eq!(world.replies[&HookId(1)].last(), Some(&HookReply::Answer(Answer::Park)));
    world.send(Event::HookGone { hook: HookId(1) });
    world.send(Event::Report {
        origin: origin("s"),
        signal: Signal::TurnEnded { text: "".into(), background: false },
    });
    let snapshot = world.broker.snapshot();
    assert_eq!(
        (snapshot.prompts[0].parked, snapshot.sessions[0].state),
        (true, SessionState::Idle)
    );
    world.send(Event::Report { origin: origin("s"), signal: Signal::Ended { by_user: true } });
    assert!(world.broker.snapshot().prompts.is_empty() && world.log.len() == 1);
}

#[test]
fn approving_it_grants_exactly_that_call_in_that_session_once() {
    let mut world = parked();
    let effects = world.answers_parked(Answer::Allow);
    assert!(effects.iter().any(|it| matches!(it, Effect::Wake { text, .. } if text.contains("approved the call that was parked: Bash make"))));
    assert!(!is_allowed(&world.tries(2, "other", 7, |_| {})));
    assert!(!is_allowed(&world.tries(3, "s", 8, |_| {})));
    assert!(!is_allowed(&world.tries(4, "s", 7, |card| card.cwd = Some("/elsewhere".into()))));
    assert!(!is_allowed(
        &world.tries(5, "s", 7, |card| card.detail = Detail::Command("same digest".into()))
    ));
    assert!(is_allowed(&world.tries(6, "s", 7, |_| {})));
    assert!(!is_allowed(&world.tries(7, "s", 7, |_| {})));
}

#[test]
fn nothing_is_granted_unanswered_denied_late_or_by_a_revoked_device() {
    let stories: [fn(&mut World); 4] = [
        |world| {
            world.answers_parked(Answer::Allow);
            world.send(Event::Revoked(DeviceId::new("phone")));
        },
        |_| {},
        |world| drop(world.answers_parked(Answer::Deny { reason: None })),
        |world| {
            world.answers_parked(Answer::Allow);
            world.pass(HOUR.as_millis() as u64);
        },
    ];
    for story in stories {
        let mut world = parked();
        story(&mut world);
        assert!(!is_allowed(&world.tries(2, "s", 7, |_| {})));
        assert_eq!(world.broker.snapshot().prompts.len(), 1);
    }
}

#[test]
fn questions_are_never_parked_and_no_device_can_park() {
    let mut world = World::new();
    world.tries(1, "s", 7, |card| card.detail = Detail::Questions(Vec::new()));
    world.send(Event::Park { prompt: PromptId::new("p1"), grant_for: HOUR });
    world.answers_parked(Answer::Park);
    assert_eq!(world.replies[&HookId(1)].len(), 1);
    assert!(matches!(world.settled[..], [Err(Refusal::NotOffered(_))]));
}

#[test]
fn setting_the_clock_back_does_not_lengthen_a_grant() {
    for (minutes, allowed) in [(59, true), (61, false)] {
        let mut world = parked();
        world.answers_parked(Answer::Allow);
        world.now.move_back(24 * HOUR);
        world.broker.set_clock_back(24 * HOUR);
        world.pass(minutes * 60_000);
        assert_eq!(is_allowed(&world.tries(2, "s", 7, |_| {})), allowed);
    }
}
