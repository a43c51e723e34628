use super::*;

#[test]
fn pages_go_round_with_a_legend_and_every_cut_marked() {
    let mut desk = Desk::asked(false, "cargo publish --registry internal");
    desk.wait(9300);
    let (first, second) = ("(site) Bash: cargo publis...", "...h --registry internal");
    assert_eq!(
        desk.said(),
        [(0, first), (3100, second), (6200, "<NO tap | tap tap YES>"), (9300, first)]
    );
}

#[test]
fn a_yes_counts_only_after_the_last_page_and_a_no_after_the_first() {
    let mut desk = Desk::asked(false, "cargo publish --registry internal");
    desk.wait(400);
    desk.tap(NO);
    desk.wait(2000);
    desk.double_tap();
    desk.wait(500);
    desk.tap(YES);
    desk.wait(200);
    desk.tap(YES);
    assert_eq!(desk.answered(), [], "the first of those two began too soon");
    desk.tap(YES);
    assert_eq!(desk.answered(), [Answer::Allow]);

    let mut desk = Desk::asked(false, "cargo publish --registry internal");
    desk.wait(700);
    desk.tap(NO);
    assert_eq!(desk.answered(), [DENY]);
}

#[test]
fn anything_but_two_quick_taps_on_the_right_is_no_yes() {
    let between: [fn(&mut Desk); 7] = [
        |desk| desk.wait(1400),
        |desk| desk.tap(160),
        |desk| desk.screen(Some(YES), 2),
        |desk| desk.screen(Some(160), 1),
        |desk| desk.screen(None, 0),
        |desk| {
            desk.screen(Some(YES), 1);
            desk.wait(350);
        },
        |desk| {
            let moment = desk.moment();
            desk.touch(Touch { surface: Surface::Head, ..on_screen(Some(YES), 1) }, moment);
        },
    ];
    for (number, interrupt) in between.into_iter().enumerate() {
        let mut desk = Desk::asked(false, "make");
        desk.wait(800);
        desk.tap(YES);
        interrupt(&mut desk);
        desk.tap(YES);
        assert_eq!(desk.answered(), [], "case {number}");
    }
}

#[test]
fn touches_that_were_held_up_in_the_robots_queue_do_not_count() {
    // Made before the page was shown, and made just after it.
    for (seq, clock) in [(0, 5000), (1000, 100)] {
        let mut desk = Desk::asked(false, "make");
        desk.wait(2000);
        for (index, x) in (0..).zip([Some(YES), None, Some(YES), None]) {
            let moment = Moment {
                seq: Some(seq + index),
                clock: Some(clock + 100 * index as i64),
                arrived: desk.now(),
            };
            desk.touch(on_screen(x, 1), moment);
        }
        assert_eq!(desk.answered(), []);
    }
}

#[test]
fn a_call_that_does_not_fit_can_only_be_denied() {
    for has_dialog in [false, true] {
        let mut desk = Desk::asked(has_dialog, &format!("echo {}; rm x", "a".repeat(160)));
        desk.wait(14_000);
        desk.double_tap();
        desk.respond(&desk.dialogs()[0].1, Response::Confirmed);
        assert_eq!(desk.answered(), []);
        desk.wait(1000);
        desk.tap(NO);
        desk.respond(&desk.dialogs().pop().unwrap().1, Response::Cancelled);
        assert_eq!(desk.answered(), [DENY]);
        assert!(format!("{:?}", desk.sent).to_lowercase().contains("too long"));
    }
}

#[test]
fn the_risk_comes_first_and_the_host_is_never_dropped() {
    let mut prompt = Prompt::clone(&prompt("1", "rm -r 源", Some("deletes a folder")));
    prompt.host = Some("box".into());
    let worded = |room| {
        let wording = wording::Wording::of(&prompt, None, "Bash: ", room);
        (wording.text, wording.whole)
    };
    assert_eq!(
        worded(72),
        ("[deletes a folder] (site) On box: Bash: rm -r <U+6E90>".to_owned(), true)
    );
    assert_eq!(worded(40), ("[RISKY] On box: Bash: rm -r <U+6E90>".to_owned(), true));
    assert_eq!(worded(28), ("[RISKY] On box: Bash: rm ...".to_owned(), false));
}

#[test]
fn a_command_says_where_it_runs_and_any_other_call_what_it_leaves_out() {
    use aye_core::Detail::{Command, Diff, Text};
    let long = format!("prompt: {}", "x".repeat(60));
    for (summary, detail, room, text, whole) in [
        ("git clean -fd", Command("".into()), 72, "(site) in /other: git clean -fd", true),
        ("git clean -fd", Command("".into()), 20, "in /other: git cl...", false),
        ("a.rs", Diff("-a\n+b\n+c".into()), 72, "(site) a.rs [+2 -1]", true),
        ("Deploy?", Text("Deploy?".into()), 72, "(site) Deploy?", true),
        ("Look around", Text("prompt: go".into()), 72, "(site) prompt: go", true),
        ("Look around", Text(long.into()), 40, "(site) Look around [+more]", true),
    ] {
        let card =
            Card { summary: summary.into(), cwd: Some("/other".into()), detail, ..Card::default() };
        let prompt = Prompt { card: card.into(), ..Prompt::clone(&prompt("1", "", None)) };
        let wording = wording::Wording::of(&prompt, Some("/site"), "", room);
        assert_eq!((wording.text.as_str(), wording.whole), (text, whole));
    }
}

#[test]
fn an_animation_is_ended_before_a_prompt_shows() {
    let mut desk = Desk::new(false);
    let minute = vec![Keyframe::default(); 200];
    desk.performer.obey(Command::PlayAnimation { sequence: minute }, desk.now()).unwrap();
    desk.settle();
    desk.wait(1000);
    desk.ask("first", "make");
    desk.wait(2000);
    let animations = desk.sent.iter().filter_map(|(at, it)| match it {
        Command::PlayAnimation { sequence } => Some((*at, sequence.len())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(animations), [(0, 200), (1000, 1)]);
    assert_eq!(desk.said(), [(1400, "(site) Bash: make")]);
}

#[test]
fn a_page_waits_for_a_timer_that_would_wipe_it() {
    let mut desk = Desk::new(false);
    desk.performer.obey(Command::say("hello"), desk.now()).unwrap();
    desk.wait(5000);
    desk.ask("first", "make");
    desk.wait(2000);
    assert_eq!(desk.said().last(), Some(&(6100, "(site) Bash: make")));
}

#[test]
fn a_dialog_takes_only_its_own_id_once_it_has_been_seen_and_never_a_raw_touch() {
    let mut desk = Desk::asked(true, "make");
    desk.wait(600);
    desk.respond(&desk.dialogs()[0].1, Response::Confirmed);
    desk.wait(1000);
    desk.double_tap();
    desk.respond(&desk.dialogs()[0].1, Response::Confirmed);
    // A dialog that a stray tap closed has not been seen, when it comes back.
    desk.respond(&desk.dialogs()[1].1, Response::Confirmed);
    desk.wait(2000);
    desk.respond(&desk.dialogs()[2].1, Response::Timeout);
    assert_eq!((desk.answered(), desk.dialogs().len()), (vec![], 4));
    desk.respond(&desk.dialogs()[3].1, Response::Confirmed);
    assert_eq!(desk.answered(), [Answer::Allow]);
}

#[test]
fn no_dialog_is_stacked_on_one_that_lingers() {
    let mut desk = Desk::asked(true, "make");
    desk.wait(1000);
    desk.ask("second", "make install");
    desk.wait(5000);
    assert_eq!(desk.dialogs().len(), 1);
    desk.respond(&desk.dialogs()[0].1, Response::Confirmed);
    desk.wait(1000);
    desk.ask("third", "make clean");
    desk.wait(20_000);
    let shown: Vec<u64> = desk.dialogs().iter().map(|(at, _)| *at).collect();
    assert_eq!((desk.answered(), shown), (vec![], vec![0, 7000, 23_000]));
}

#[test]
fn the_nearest_face_is_kept_a_jump_needs_two_frames_and_a_lost_face_frees_the_head() {
    let mut desk = Desk::new(false);
    desk.preferences.tracking.enabled = true;
    desk.settle();
    assert_eq!(desk.see(&[0.25]), Some(0.25));
    assert_eq!(desk.see(&[0.5, 0.125]), Some(0.125));
    assert_eq!(
        [desk.see(&[0.75]), desk.see(&[]), desk.see(&[0.75]), desk.see(&[0.75])],
        [None, None, None, Some(0.75)]
    );
    desk.wait(3000);
    assert_eq!(desk.sent.last(), Some(&(1000, Command::track(None))));

    desk.see(&[0.25]);
    desk.performer.obey(Command::look(300), desk.now());
    assert_eq!(desk.see(&[0.25]), None, "a script has the head");
    desk.wait(2500);
    desk.preferences.tracking.mirror_x = true;
    assert_eq!(desk.see(&[0.25]), Some(0.75));
}

#[test]
fn a_stalled_stream_is_started_again_and_one_that_never_acks_needs_a_new_connection() {
    let mut desk = Desk::new(false);
    desk.preferences.tracking.enabled = true;
    desk.settle();
    desk.wait(40_000);
    let starts = desk.sent.iter().filter(|(_, it)| matches!(it, Command::CameraStream { .. }));
    assert_eq!(Vec::from_iter(starts.map(|(at, _)| *at)), [0, 8000, 23_000, 38_000]);
    let stuck = [53, 68, 83, 98].map(|seconds| {
        let (snapshot, preferences) = (&desk.snapshot, &desk.preferences);
        let scene = Scene { snapshot, preferences, quiet: false, time: Time(0), preview: None };
        desk.performer.advance(&scene, desk.start + Duration::from_secs(seconds));
        desk.performer.camera_is_stuck()
    });
    assert_eq!(stuck, [false, false, false, true]);
}

#[test]
fn a_burst_of_prompts_gets_one_chime() {
    let mut desk = Desk::new(false);
    for (id, pause) in [("1", 3000), ("2", 6000), ("3", 30_000)] {
        desk.ask(id, "make");
        desk.wait(pause);
    }
    let chimes = desk.sent.iter().filter(|(_, it)| matches!(it, Command::PlayAudioEnd { .. }));
    assert_eq!(Vec::from_iter(chimes.map(|(at, _)| *at)), [0, 9000]);
}

#[test]
fn an_alert_is_not_announced_again_after_a_stall() {
    let mut desk = Desk::new(false);
    desk.settle();
    let alert = aye_core::Alert::new(aye_core::AlertKind::Damaged, "site", "broken", Time(0));
    let alerts = vec![Arc::new(aye_core::Alert { delivery: aye_core::Delivery::Due, ..alert })];
    for seen in [&alerts, &Vec::new(), &alerts] {
        desk.snapshot.alerts = seen.clone();
        desk.settle();
        desk.wait(10_000);
    }
    let chimes = desk.sent.iter().filter(|(_, it)| matches!(it, Command::PlayAudioEnd { .. }));
    assert_eq!(chimes.count(), 1);
}
