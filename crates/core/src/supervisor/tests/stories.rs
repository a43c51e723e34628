use AlertKind::*;

use super::*;

#[test]
fn the_obvious_is_settled_without_a_model() {
    let refusal =
        || Signal::AutoModeRefused { call: call("x"), summary: "x".into(), reason: "".into() };
    for (signals, expected) in [
        (vec![Signal::TurnEnded { text: "Started.".into(), background: true }], &[][..]),
        (vec![Signal::Interrupted { agent: None, refused: false }], &[]),
        (vec![stop("Postgres or SQLite?"), Signal::Idle], &[Question]),
        (vec![failure(Failure::NeedsPerson), Signal::Idle], &[Failed]),
        (vec![failure(Failure::UsageLimit { resets: None })], &[]),
        (vec![refusal(), refusal()], &[]),
        (vec![refusal(), refusal(), refusal(), refusal()], &[Escalated]),
        (vec![Signal::DialogOpen { message: "choose".into() }], &[NeedsTerminal]),
    ] {
        let mut world = World::supervised(brief());
        signals.iter().for_each(|signal| world.hear("a", signal.clone()));
        world.pass(600);
        assert_eq!(world.reported(), expected, "{signals:?}");
        assert_eq!((world.triage_calls, world.wakes.len()), (0, 0), "{signals:?}");
    }
}

#[test]
fn a_watched_session_gets_alerts_but_no_model_and_no_nudge() {
    let mut world = World::new();
    world.hear("a", stop("Half done."));
    world.hear("b", failure(Failure::Passing));
    world.hear("c", typed());
    world.hear("script", failure(Failure::Passing));
    world.pass(1000);
    world.send(Event::SetAway(true));
    world.hear("d", stop("Done."));
    world.see("a", Observation::Died);
    assert_eq!(world.alerts(), [Failed, Stalled, Finished, Dead]);
    assert_eq!((world.triage_calls, world.wakes.len()), (0, 0));
    for session in ["a", "b", "c", "d"] {
        world.call(session, "ls", false);
    }
    assert_eq!(world.alerts(), []);
}

#[test]
fn errors_back_off_until_the_budget_runs_out_into_one_alert() {
    let mut world = World::supervised(Brief { max_nudges: 4, ..brief() });
    for wait in [5, 15, 45, 135] {
        world.hear("a", failure(Failure::Passing));
        assert_eq!(world.await_wake("a"), wait);
    }
    world.hear("a", failure(Failure::Passing));
    world.pass(10 * 3600);
    assert_eq!((world.wakes.len(), world.reported()), (4, vec![OutOfNudges]));
    let particulars = world.notified[0].1.particulars();
    assert!(
        particulars.starts_with("Goal: ship it\nNudges: 4/4 in 10 min\nNeeded: "),
        "{particulars}"
    );
}

#[test]
fn a_long_outage_is_reported_once_and_cleared_when_it_ends() {
    let mut world = World::supervised(Brief { max_nudges: 20, ..brief() });
    for _ in 0..8 {
        world.hear("a", failure(Failure::Passing));
        world.await_wake("a");
    }
    assert_eq!((world.alerts(), world.reported()), (vec![Failed], vec![Failed]));
    world.call("a", "ls", false);
    assert_eq!(world.alerts(), []);
    world.hear("a", failure(Failure::Passing));
    assert_eq!(world.await_wake("a"), 5);
}

#[test]
fn a_usage_limit_is_left_to_resume_by_itself() {
    let mut world = World::supervised(brief());
    let limit =
        |world: &World| failure(Failure::UsageLimit { resets: Some(Time(world.now.0 + HOUR)) });
    world.hear("a", limit(&world));
    world.pass(3660);
    world.hear("a", woken());
    world.pass(700);
    assert!(world.wakes.is_empty());
    world.hear("a", limit(&world));
    assert_eq!((world.await_wake("a"), world.reported()), (4200, vec![]));
}

#[test]
fn each_verdict_has_its_outcome() {
    for (said, judgement, wakes, expected) in [
        ("Hm.", Some(Judgement::Fine), 0, &[][..]),
        ("Hm.", Some(Judgement::NeedsNudge), 1, &[]),
        ("Hm.", Some(Judgement::Stuck), 0, &[Stuck]),
        ("Hm.", Some(Judgement::Done), 0, &[Finished]),
        ("Hm.", Some(Judgement::Escalate), 0, &[Escalated]),
        ("Hm.", None, 0, &[Unclear]),
        ("Next, I will test it.", None, 1, &[]),
    ] {
        let mut world = World::supervised(brief());
        world.hear("a", stop(said));
        world.judge(judgement);
        assert_eq!((world.wakes.len(), &world.alerts()[..]), (wakes, expected), "{judgement:?}");
        let says_so = |(_, alert): &(Time, Arc<Alert>)| alert.text.contains("triage failed");
        assert!(world.notified.iter().all(|it| says_so(it) == judgement.is_none()));
    }
}

#[test]
fn a_stop_judged_fine_is_reported_if_nothing_follows() {
    let mut world = World::supervised(brief());
    world.hear("a", stop("Waiting for CI."));
    world.judge(Some(Judgement::Fine));
    world.pass(119);
    assert_eq!(world.reported(), []);
    world.pass(3600);
    assert_eq!(world.reported(), [Unclear]);
}

#[test]
fn done_counts_only_once_the_check_passes() {
    let mut world = World::supervised(Brief { check: Some("make test".into()), ..brief() });
    for check in [None, Some(Judgement::Done)] {
        assert_eq!((world.stage("a"), world.alerts()), (Some(Stage::Active), vec![]));
        world.hear("a", woken());
        world.hear("a", stop("Done."));
        world.judge(Some(Judgement::Done));
        world.judge(check);
    }
    assert!(matches!(&world.wakes[..], [(_, _, text)] if text.contains("2 tests failed")));
    assert_eq!((world.stage("a"), world.alerts()), (Some(Stage::Done), vec![Finished]));
}

#[test]
fn a_verdict_on_an_earlier_stop_is_dropped() {
    let mut world = World::supervised(brief());
    world.hear("a", stop("One."));
    world.hear("a", typed());
    world.hear("a", stop("Two."));
    world.pending.pop();
    world.judge(Some(Judgement::Done));
    assert_eq!(world.stage("a"), Some(Stage::Active));
}

#[test]
fn the_same_failure_is_stuck_only_with_nothing_new_between() {
    let mut world = World::supervised(brief());
    for edit in ["fix 1", "fix 2", "fix 3", "fix 4"] {
        world.call("a", "make test", true);
        world.call("a", edit, false);
    }
    assert_eq!(world.reported(), []);
    for _ in 0..9 {
        world.call("a", "make test", true);
        world.call("a", "cat log", false);
    }
    assert_eq!(world.reported(), [Stuck]);
    world.call("a", "fix 5", false);
    assert_eq!((world.alerts(), world.triage_calls), (vec![], 0));
}

#[test]
fn a_long_build_and_a_sleeping_laptop_are_no_hang() {
    let mut world = World::supervised(brief());
    world.hear("a", Signal::CallProposed { call: call("make"), summary: "make".into() });
    world.pass(3600);
    world.hear("a", Signal::BatchFinished { calls: vec![call("make")] });
    world.pass(600);
    world.now = Time(world.now.0 + 3 * HOUR);
    world.pass(290);
    assert_eq!(world.reported(), []);
    world.pass(3600);
    assert_eq!(world.reported(), [Stalled]);
    world.see("a", Observation::Progress);
    assert_eq!(world.alerts(), []);
}

#[test]
fn a_hang_is_reported_on_time_though_the_clock_is_set_back() {
    let (mut world, gap) = (World::supervised(brief()), Duration::from_hours(5));
    world.pass(600);
    world.now.move_back(gap);
    world.broker.set_clock_back(gap);
    world.supervisor.set_clock_back(gap);
    world.pass(290);
    assert_eq!(world.reported(), []);
    world.pass(20);
    assert_eq!(world.reported(), [Stalled]);
}

#[test]
fn the_deadline_ends_the_nudging_with_one_alert() {
    let mut world = World::supervised(Brief { deadline: Duration::from_mins(5), ..brief() });
    world.pass(301);
    world.hear("a", failure(Failure::Passing));
    world.pass(3600);
    assert_eq!((world.wakes.len(), world.reported()), (0, vec![Overdue]));
}

#[test]
fn where_aye_may_not_or_cannot_nudge_it_says_that_one_is_due() {
    for (session, notify_only) in [("a", true), ("script", false)] {
        let mut world = World::new();
        world.adopt(session, Brief { notify_only, ..brief() });
        world.hear(session, failure(Failure::Passing));
        if session == "script" {
            world.hear(session, Signal::Ended { by_user: false });
        }
        world.pass(3600);
        assert_eq!((world.wakes.len(), world.reported()), (0, vec![NeedsNudge]), "{session}");
    }
}

#[test]
fn a_nudge_waits_for_a_dialog_to_close() {
    let mut world = World::supervised(brief());
    world.hear("a", failure(Failure::Passing));
    world.see("a", Observation::Dialog(Dialog::Other));
    world.pass(60);
    assert!(world.wakes.is_empty());
    world.see("a", Observation::Dialog(Dialog::Closed { since: world.now }));
    assert_eq!(world.await_wake("a"), 0);
}

#[test]
fn a_nudge_that_does_not_arrive_is_pasted_and_then_reported() {
    let mut world = World::new();
    world.adopt("paned", brief());
    world.hear("paned", failure(Failure::Passing));
    world.tell("paned", News::Parked(true));
    world.pass(3600);
    let routes: Vec<Route> = world.wakes.iter().map(|wake| wake.1).collect();
    assert_eq!((routes, world.reported()), (vec![Route::Hook, Route::Paste], vec![NeedsNudge]));
    assert_eq!(world.snapshot().supervised[0].nudges, 1);
}

#[test]
fn a_refused_paste_costs_no_nudge_and_a_paste_is_not_the_user_coming_back() {
    let mut world = World::new();
    world.adopt("paned", brief());
    world.send(Event::SetAway(true));
    world.hear("paned", failure(Failure::Passing));
    world.pass(8);
    world.tell("paned", News::Sent(Err("text is half typed")));
    assert_eq!((world.wakes.len(), world.snapshot().supervised[0].nudges), (1, 0));
    world.pass(5);
    world.hear("paned", typed());
    let snapshot = world.snapshot();
    assert_eq!((snapshot.supervised[0].nudges, snapshot.presence), (1, Presence::Away));
}

#[test]
fn a_message_is_outside_the_budget_and_outlasts_a_restart() {
    let mut world = World::new();
    world.hear("a", stop("Done."));
    world.ask("a", Vec::new());
    world.tell("a", News::Message("one more thing".into()));
    world.pass(100);
    assert!(world.wakes.is_empty());
    world.restart(&["a"]);
    world.await_wake("a");
    world.hear("a", stop("Done again."));
    world.pass(100);
    assert!(matches!(&world.wakes[..], [(_, Route::Hook, text)] if **text == *"one more thing"));
}

#[test]
fn a_failed_delivery_is_retried_until_it_works_or_no_longer_matters() {
    let mut world = World::supervised(brief());
    world.notify_fails = true;
    world.hear("a", stop("Which one?"));
    world.pass(30);
    assert_eq!(world.snapshot().alerts[0].undelivered.as_deref(), Some("exit 1"));
    world.notify_fails = false;
    world.pass(3600);
    let times: Vec<i64> =
        world.notified.iter().map(|(time, _)| (time.0 - 20 * HOUR) / 1000).collect();
    assert_eq!((times, &world.snapshot().alerts[0].undelivered), (vec![0, 5, 20, 65], &None));
}

#[test]
fn secrets_reach_neither_triage_nor_alerts() {
    let mut world = World::supervised(brief());
    world.call("a", "curl -H 'Authorization: Bearer hunter2'", false);
    world.hear("a", stop("I set API_KEY=hunter2."));
    assert!(
        matches!(&world.pending[0], Job::Triage { context, .. } if context.contains("API_KEY=***") && !context.contains("hunter2"))
    );
    world.judge(None);
    assert!(!format!("{:?}{:?}", world.notified, world.saved).contains("hunter2"));
}

#[test]
fn nothing_is_kept_for_ever_of_sessions_that_are_gone() {
    let mut world = World::new();
    world.hear("watched", failure(Failure::NeedsPerson));
    world.adopt("script", brief());
    world.hear("script", stop("Which one?"));
    world.hear("script", Signal::Ended { by_user: false });
    world.restart(&[]);
    world.pass(1);
    assert_eq!(world.alerts(), [Question]);
    world.now = Time(world.now.0 + 25 * HOUR);
    world.pass(2);
    assert_eq!((world.alerts(), world.saved.1.len()), (vec![], 0));
}

#[test]
fn a_nudge_waits_without_an_alert_while_subagents_keep_the_session_busy() {
    let mut world = World::supervised(brief());
    world.see("a", Observation::Busy(true));
    world.hear("a", failure(Failure::Passing));
    world.pass(3600);
    assert_eq!((world.wakes.len(), world.reported()), (0, vec![]));
    world.see("a", Observation::Busy(false));
    assert_eq!(world.await_wake("a"), 0);
}
