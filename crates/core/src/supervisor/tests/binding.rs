use super::*;

fn entry(panes: Vec<Pane>) -> Input {
    let order = Order { name: "job".into(), listed: true, started: None };
    let folder = Some("/demo/".into());
    Input::Listed(vec![Wanted { order, brief: brief(), nudges: 2, panes, folder }])
}

fn supervised(world: &World) -> Vec<String> {
    let all = world.snapshot().supervised;
    all.iter().filter(|it| it.is_running()).map(|it| it.session.to_string()).collect()
}

#[test]
fn an_entry_binds_by_pane_else_by_folder_else_to_none() {
    let other = Pane { id: "%2".into(), ..pane() };
    for (sessions, panes, bound) in [
        (&["a", "paned"][..], vec![pane()], Some("paned")),
        (&["a"], vec![pane()], Some("a")),
        (&["paned"], vec![], Some("paned")),
        (&["paned"], vec![other], None),
        (&["a", "b"], vec![], None),
        (&[], vec![], None),
    ] {
        let mut world = World::new();
        sessions.iter().for_each(|session| world.hear(session, typed()));
        for _ in 0..3 {
            world.input(entry(panes.clone()));
            world.pass(30);
        }
        assert_eq!(supervised(&world), Vec::from_iter(bound), "{sessions:?}");
        assert_eq!(world.reported(), Vec::from_iter(bound.is_none().then_some(AlertKind::Unbound)));
        world.input(Input::Listed(Vec::new()));
        assert_eq!((supervised(&world), world.alerts()), (vec![], vec![]));
    }
}

#[test]
fn an_entry_that_the_user_released_is_not_taken_up_again() {
    let mut world = World::new();
    world.input(entry(vec![]));
    world.hear("a", typed());
    assert_eq!(supervised(&world), ["a"]);
    world.tell("a", News::Release);
    world.restart(&["a", "b"]);
    world.input(entry(vec![]));
    world.pass(60);
    assert_eq!((supervised(&world), world.alerts()), (vec![], vec![]));
}

#[test]
fn a_dead_sessions_entry_passes_to_its_pane_only_and_keeps_its_count() {
    let mut world = World::new();
    world.hear("a", typed());
    world.input(entry(vec![]));
    world.hear("a", failure(Failure::Passing));
    world.await_wake("a");
    world.see("a", Observation::Died);
    world.hear("b", typed());
    world.input(entry(vec![pane()]));
    world.pass(60);
    assert_eq!((supervised(&world), world.alerts()), (vec![], vec![AlertKind::Dead]));
    world.hear("paned", typed());
    assert_eq!((supervised(&world), world.alerts()), (vec!["paned".to_owned()], vec![]));
    assert_eq!(world.snapshot().supervision(&SessionId::new("paned")).unwrap().nudges, 3);
}

#[test]
fn a_larger_budget_in_the_entry_sets_the_session_going_again() {
    let with_budget = |max_nudges| {
        let Input::Listed(mut entries) = entry(vec![]) else { unreachable!() };
        entries[0].brief.max_nudges = max_nudges;
        Input::Listed(entries)
    };
    let mut world = World::new();
    world.input(with_budget(2));
    world.hear("a", typed());
    world.hear("a", failure(Failure::Passing));
    world.pass(60);
    world.input(with_budget(2));
    assert_eq!(world.alerts(), [AlertKind::OutOfNudges]);
    world.input(with_budget(3));
    assert_eq!((world.await_wake("a"), world.alerts()), (5, vec![]));
    assert_eq!(world.snapshot().supervised[0].nudges, 3);
}
