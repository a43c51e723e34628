//! One story for each way a prompt can go.

use super::*;

const HOOK: HookId = HookId(1);
const DENY: Answer = Answer::Deny { reason: None };

impl World {
    fn report(&mut self, signal: Signal) {
        self.send(Event::Report { origin: origin("s"), signal });
    }

    fn observe(&mut self, observation: Observation) {
        self.send(Event::Observed { session: SessionId::new("s"), observation });
    }

    fn close_dialog(&mut self) {
        self.observe(Observation::Dialog(Dialog::Closed { since: self.now }));
    }

    /// Call `number` is proposed, and hook `number` asks about it.
    fn asks(&mut self, number: u64, agent: Option<&str>) {
        self.report(Signal::CallProposed { call: call(number, agent), summary: "make".into() });
        let wait = if agent.is_some() { Wait::HidingDialog } else { Wait::BesideDialog };
        let ask = ask(call(number, agent), wait);
        self.send(Event::Ask { hook: HookId(number), origin: origin("s"), ask });
    }

    fn answers(&mut self, device: &str, prompt: &str, answer: Answer) {
        let (device, prompt) = (DeviceId::new(device), PromptId::new(prompt));
        self.send(Event::Answer { ticket: 0, device, prompt, answer });
    }

    /// The phone answers the first prompt, and the hook gets it.
    fn delivers(&mut self, answer: Answer) {
        self.answers("phone", "p1", answer);
        self.send(Event::Stored { prompt: PromptId::new("p1"), ok: true });
        self.send(Event::Delivered { hook: HOOK });
    }

    fn states(&self) -> Vec<PromptState> {
        self.broker.snapshot().prompts.iter().map(|prompt| prompt.state.clone()).collect()
    }

    fn outcomes(&self) -> Vec<String> {
        self.log.values().map(|entry| entry.outcome.to_string()).collect()
    }

    fn last_reply(&self) -> &HookReply {
        self.replies[&HOOK].last().unwrap()
    }
}

fn asking() -> World {
    let mut world = World::new();
    world.asks(1, None);
    world
}

fn finished(number: u64) -> Signal {
    Signal::CallFinished { call: call(number, None), failed: false, answers: Vec::new() }
}

fn batch(number: u64) -> Signal {
    Signal::BatchFinished { calls: vec![call(number, None)] }
}

fn stop() -> Signal {
    Signal::TurnEnded { text: "Done.".into(), background: false }
}

const TERMINAL_NO: Signal = Signal::Interrupted { agent: None, refused: true };

#[test]
fn an_answer_is_stored_then_sent_and_counts_only_once_delivered() {
    let mut world = asking();
    world.answers("phone", "p1", Answer::Allow);
    world.answers("button", "p1", DENY);
    assert_eq!(world.settled, [Err(Refusal::TooLate("allowed by phone".into()))]);
    assert_eq!(world.last_reply(), &HookReply::Waiting(PromptId::new("p1")));
    world.send(Event::Stored { prompt: PromptId::new("p1"), ok: true });
    assert_eq!(world.last_reply(), &HookReply::Answer(Answer::Allow));
    assert_eq!(world.states(), [PromptState::Sending]);
    world.send(Event::Delivered { hook: HOOK });
    assert_eq!(world.states(), []);
    assert_eq!(world.settled[1], Ok(()));
    assert_eq!(world.outcomes(), ["allowed by phone"]);
}

#[test]
fn an_answer_that_cannot_be_stored_is_not_used() {
    let mut world = asking();
    world.answers("phone", "p1", Answer::Allow);
    world.send(Event::Stored { prompt: PromptId::new("p1"), ok: false });
    assert_eq!(world.settled, [Err(Refusal::NotStored)]);
    assert_eq!(world.replies[&HOOK].len(), 1);
    assert_eq!(world.states(), [PromptState::Open]);
}

#[test]
fn every_sign_withdraws_the_prompt_and_releases_the_hook() {
    let failed = Signal::TurnFailed {
        error: "rate_limit".into(),
        text: "".into(),
        failure: Failure::Passing,
    };
    let report = |signal| Event::Report { origin: origin("s"), signal };
    let observed = |observation| Event::Observed { session: SessionId::new("s"), observation };
    for (sign, outcome) in [
        (Event::HookGone { hook: HOOK }, "withdrawn"),
        (report(finished(1)), "allowed in the terminal"),
        (report(batch(1)), "denied in the terminal"),
        (report(TERMINAL_NO), "denied in the terminal"),
        (report(Signal::Ended { by_user: true }), "withdrawn"),
        (report(stop()), "withdrawn"),
        (report(failed), "withdrawn"),
        (observed(Observation::Died), "withdrawn"),
        (observed(Observation::CallStarted("call1".into())), "allowed in the terminal"),
    ] {
        let mut world = asking();
        world.send(sign.clone());
        assert_eq!((world.states(), world.outcomes()), (vec![], vec![outcome.into()]), "{sign:?}");
        assert_eq!(world.last_reply(), &HookReply::Release);
    }
}

#[test]
fn signs_about_other_calls_and_agents_withdraw_nothing() {
    let mut world = asking();
    world.asks(2, Some("helper"));
    world.report(finished(3));
    world.report(batch(3));
    world.report(Signal::SubagentStopped { agent: "other".into() });
    assert_eq!(world.states().len(), 2);
    world.report(stop());
    assert!(world.broker.snapshot().prompts[0].subagent);
    world.report(Signal::SubagentStopped { agent: "helper".into() });
    assert_eq!(world.states(), []);
}

#[test]
fn a_closing_dialog_ends_the_prompt_and_the_call_then_gives_the_verdict() {
    let mut world = asking();
    world.close_dialog();
    world.pass(2000);
    assert_eq!(world.states(), [PromptState::Open], "the status may lag behind the hook");
    world.observe(Observation::Dialog(Dialog::Prompt));
    world.close_dialog();
    assert_eq!(world.outcomes(), ["answered in the terminal"]);
    world.report(finished(1));
    world.report(batch(1));
    assert_eq!(world.outcomes(), ["allowed in the terminal"]);
}

#[test]
fn the_previous_dialogs_end_does_not_take_the_next_prompt_with_it() {
    let mut world = asking();
    world.observe(Observation::Dialog(Dialog::Prompt));
    world.pass(5000);
    world.delivers(Answer::Allow);
    world.asks(2, None);
    world.pass(20);
    world.close_dialog();
    world.pass(400);
    world.observe(Observation::Dialog(Dialog::Prompt));
    world.pass(1000);
    assert_eq!(world.states(), [PromptState::Open]);
}

#[test]
fn a_prompt_raised_again_ends_if_its_dialog_closed_while_the_daemon_was_down() {
    let mut world = World::new();
    let mut again = ask(call(1, None), Wait::BesideDialog);
    (again.waited_ms, again.earlier) = (60_000, Some(PromptId::new("old")));
    let effects = world.send(Event::Ask { hook: HOOK, origin: origin("s"), ask: again });
    assert!(effects.contains(&Effect::Retract(PromptId::new("old"))));
    world.close_dialog();
    assert_eq!(world.outcomes(), ["answered in the terminal"]);
}

#[test]
fn later_events_correct_an_answer_that_came_too_late() {
    for (late, events, outcome) in [
        (DENY, vec![finished(1), batch(1)], "allowed in the terminal"),
        (Answer::Allow, vec![batch(1)], "denied in the terminal"),
        (Answer::Allow, vec![TERMINAL_NO], "denied in the terminal"),
        (Answer::Allow, vec![finished(1), batch(1), TERMINAL_NO], "allowed by phone"),
        (Answer::Allow, vec![batch(1), finished(1)], "allowed by phone"),
        (DENY, vec![batch(1)], "denied by phone"),
    ] {
        let mut world = asking();
        world.delivers(late);
        events.into_iter().for_each(|signal| world.report(signal));
        assert_eq!(world.outcomes(), [outcome]);
        let card = &world.broker.snapshot().ended[0];
        assert_eq!(card.entry.outcome.to_string(), outcome);
        assert_eq!(card.overturned.is_some(), outcome.ends_with("terminal"));
    }
}

#[test]
fn a_dialog_that_no_hook_reported_says_to_answer_in_the_terminal() {
    let mut world = World::new();
    world.report(Signal::CallProposed { call: call(1, None), summary: "make".into() });
    world.observe(Observation::Dialog(Dialog::Prompt));
    world.pass(300);
    assert_eq!(world.states(), [], "its hook may still be starting");
    world.pass(700);
    assert_eq!(world.states(), [PromptState::Terminal]);
    assert_eq!(world.broker.snapshot().prompts[0].card.summary.as_str(), "make");
    world.answers("phone", "p1", Answer::Allow);
    assert_eq!(world.settled, [Err(Refusal::TerminalOnly)]);
    world.pass(500);
    world.close_dialog();
    assert_eq!(world.outcomes(), ["answered in the terminal"]);
}

#[test]
fn a_menu_that_the_user_opened_is_no_prompt() {
    let mut world = World::new();
    world.report(Signal::Started);
    world.observe(Observation::Dialog(Dialog::Other));
    world.pass(60_000);
    assert_eq!(world.states(), []);
}

#[test]
fn auto_modes_refusals_are_shown_and_logged() {
    let mut world = World::new();
    let (summary, reason) = ("make".into(), "too risky".into());
    world.report(Signal::AutoModeRefused { call: call(1, None), summary, reason });
    assert_eq!(world.outcomes(), ["denied by auto mode"]);
    let shown = &world.broker.snapshot().sessions[0].activity[0];
    assert_eq!(shown.text.as_str(), "auto mode refused Bash make: too risky");
}

/// The last key was three minutes ago, and the phone is connected.
fn left_alone() -> World {
    let mut world = World::new();
    world.report(Signal::Started);
    world.observe(Observation::Input(world.now));
    world.send(Event::LinkUp { link: LinkId(1), device: DeviceId::new("phone") });
    world.pass(180_000);
    world
}

#[test]
fn a_subagent_waits_only_while_the_user_is_away_and_a_device_is_reachable() {
    type Change = fn(&mut World);
    let changes: [(Change, PromptState); 5] = [
        (|_| {}, PromptState::Open),
        (|world| world.observe(Observation::Input(world.now)), PromptState::Terminal),
        (|world| drop(world.send(Event::LinkDown { link: LinkId(1) })), PromptState::Terminal),
        (
            |world| drop(world.send(Event::Paired(device("phone", Some("t"))))),
            PromptState::Terminal,
        ),
        // Another session, whose input cannot be known.
        (
            |world| {
                drop(world.send(Event::Report { origin: origin("t"), signal: Signal::Started }))
            },
            PromptState::Terminal,
        ),
    ];
    for (change, state) in changes {
        let mut world = left_alone();
        change(&mut world);
        world.asks(1, Some("helper"));
        assert_eq!(world.last_reply() == &HookReply::Release, state == PromptState::Terminal);
        assert_eq!(world.states(), [state]);
    }
}

#[test]
fn a_hidden_dialog_is_handed_over_only_in_a_pause_in_typing() {
    let mut world = left_alone();
    world.asks(1, Some("helper"));
    for _ in 0..5 {
        world.observe(Observation::Input(world.now));
        world.pass(8000);
        assert_eq!(world.states(), [PromptState::Open]);
    }
    world.pass(2000);
    assert_eq!(
        (world.states(), world.last_reply()),
        (vec![PromptState::Terminal], &HookReply::Release)
    );
}

#[test]
fn the_main_agents_dialog_does_not_end_a_hidden_one() {
    let mut world = left_alone();
    world.asks(2, Some("helper"));
    world.asks(1, None);
    world.observe(Observation::Dialog(Dialog::Prompt));
    world.pass(1000);
    world.report(finished(1));
    world.pass(50);
    world.close_dialog();
    assert_eq!(world.states(), [PromptState::Open]);
}

#[test]
fn away_holds_until_a_typed_prompt() {
    let mut world = World::new();
    world.send(Event::SetAway(true));
    world.report(Signal::TurnStarted { text: "task finished".into(), typed: false });
    let script = Origin { seat: Seat::Headless, ..origin("script") };
    let signal = Signal::TurnStarted { text: "go".into(), typed: true };
    world.send(Event::Report { origin: script, signal: signal.clone() });
    assert_eq!(world.broker.snapshot().presence, Presence::Away);
    world.report(signal);
    assert_eq!(world.broker.snapshot().presence, Presence::Present);
}

#[test]
fn a_device_answers_only_its_own_session_with_what_was_offered() {
    let mut world = asking();
    world.send(Event::Paired(device("narrow", Some("t"))));
    world.send(Event::Revoked(DeviceId::new("button")));
    world.answers("narrow", "p1", Answer::Allow);
    world.answers("button", "p1", Answer::Allow);
    world.answers("phone", "p1", Answer::Always { rules: Vec::new() });
    let not_offered = Refusal::NotOffered("the card shows no such rule".into());
    assert_eq!(world.settled, [Refusal::UnknownPrompt, Refusal::NotPaired, not_offered].map(Err));
    assert_eq!(world.states(), [PromptState::Open]);
}

fn far(session: &str) -> Origin {
    Origin { host: Some("box".into()), ..origin(session) }
}

#[test]
fn another_machine_crowds_out_neither_a_session_nor_a_prompt() {
    let mut world = asking();
    world.send(Event::Report { origin: origin("idle"), signal: Signal::Started });
    for number in 10..1100 {
        world.now = world.now + Duration::from_millis(1);
        world.send(Event::Report { origin: far(&number.to_string()), signal: Signal::Started });
        let ask = ask(call(number, Some("helper")), Wait::HidingDialog);
        world.send(Event::Ask { hook: HookId(number), origin: far("busy"), ask });
    }
    world.asks(2, None);
    let snapshot = world.broker.snapshot();
    let local = snapshot.prompts.iter().filter(|prompt| prompt.host.is_none());
    assert_eq!((local.count(), snapshot.prompts.len()), (2, 1002));
    assert!(snapshot.session(&SessionId::new("idle")).is_some());
}

#[test]
fn a_silent_sessions_card_goes_after_a_day_unless_its_hook_still_waits() {
    let mut world = asking();
    let ask = ask(call(2, Some("helper")), Wait::HidingDialog);
    world.send(Event::Ask { hook: HookId(2), origin: far("killed"), ask });
    assert_eq!(world.states(), [PromptState::Open, PromptState::Terminal]);
    world.pass(25 * 60 * 60 * 1000);
    assert_eq!(world.states(), [PromptState::Open]);
}

#[test]
fn a_deadline_moves_back_with_the_clock() {
    let mut world = World::new();
    let ask = Box::new(Ask { limit_ms: Some(5000), ..*ask(call(1, None), Wait::Limited) });
    world.send(Event::Ask { hook: HOOK, origin: origin("s"), ask });
    world.broker.set_clock_back(Duration::from_secs(60));
    assert_eq!(world.broker.snapshot().prompts[0].deadline, Some(Time(world.now.0 - 55_000)));
}
