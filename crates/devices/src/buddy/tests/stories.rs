use aye_core::Answer;
use serde_json::json;

use super::*;
use crate::buddy::pages::Pages;

const ALLOWED: Pressed = Pressed::Answer(Answer::Allow);

#[test]
fn pages_put_the_risky_parts_first_and_mark_every_cut() {
    let check = |card: Card, texts: &[&str], required| {
        let pages = Pages::of(&card, Some("/site"));
        assert_eq!(pages.texts, texts);
        assert_eq!(pages.required, Some(required), "{texts:?}");
    };
    let (full, x) = ("x".repeat(42), |count| "x".repeat(count));
    check(card("Bash", &full, &[]), &[&full], 1);
    check(card("Bash", &x(43), &[]), &[&format!("{}...", x(39)), "...xxxx"], 1);
    for (cwd, text) in
        [("/site", "make"), ("/site/docs", "in docs: make"), ("/sites", "in /sites: make")]
    {
        let (cwd, detail) = (Some(cwd.into()), aye_core::Detail::Command("make".into()));
        check(Card { cwd, detail, ..card("Bash", "make", &[]) }, &[text], 1);
    }
    check(card("Bash", "rm -r a", &["rm -r a"]), &["rm -r a [deletes]"], 1);
    check(
        card("Bash", "ls; rm a; rm b; rm a", &["rm a", "rm b", "rm a"]),
        &["rm a [deletes]...", "rm b [deletes]...", "ls; rm a; rm b; rm a"],
        2,
    );
    check(card("Bash", "rm a b", &["rm a..."]), &["rm a... [deletes]...", "rm a b"], 2);
    check(
        card("Bash", "ls; go get ./...", &["go get ./..."]),
        &["go get ./... [deletes]...", "ls; go get ./..."],
        1,
    );
    check(
        card("Bash", "rm a; and more", &["rm a"; aye_core::MAX_RISKS]),
        &["rm a [deletes]...", "rm a; and more"],
        2,
    );
    check(card("Bash", "ls", &[""]), &["deletes...", "ls"], 2);
    check(
        card("Bash", "c\u{430}t é\nls\u{202e}", &[]),
        &["c<U+0430>t <U+00E9> <LF> ls<U+202E>"],
        1,
    );
    check(card("mcp__mail__send", "{}", &[]), &["mcp__mail__send {}"], 1);
}

#[test]
fn an_approval_that_comes_too_soon_is_discarded_and_asked_for_again() {
    let mut bench = Bench::showing(card("Bash", "make", &[]));
    let first = bench.shown("id");
    bench.wait(699);
    assert_eq!(bench.shown("tool"), "Bash wait");
    assert_eq!(bench.press(Button::Allow), Pressed::TooSoon);
    bench.wait(700);
    assert_eq!(bench.shown("tool"), "Bash");
    assert_eq!(bench.press_with(&first, Button::Allow), Pressed::StaleId);
    assert_eq!(bench.press(Button::Allow), ALLOWED);
    assert_eq!(bench.press(Button::Allow), Pressed::StaleId);
}

#[test]
fn a_finger_on_its_way_does_not_approve_the_next_prompt() {
    let mut bench = Bench::showing(card("Bash", "ls", &[]));
    bench.wait(5000);
    let next = prompt("next", card("Bash", "make install", &[]));
    bench.follow(Snapshot { prompts: vec![next], ..Snapshot::default() });
    bench.wait(300);
    assert_eq!(bench.press(Button::Allow), Pressed::TooSoon);
}

#[test]
fn time_on_a_slow_link_is_not_time_on_the_screen() {
    let (mut display, start) = (Display::default(), Instant::now());
    let prompts = vec![prompt("p", card("Bash", "make", &[]))];
    display.follow(Arc::new(Snapshot { prompts, ..Snapshot::default() }), start);
    let lines = vec![display.poll(start).unwrap()];
    let now = start + Duration::from_secs(5);
    display.delivered(now);
    assert_eq!(Bench { display, now, lines }.press(Button::Allow), Pressed::TooSoon);
}

#[test]
fn pages_turn_by_themselves_under_one_id_or_at_a_press_of_a() {
    let risky = || Bench::showing(card("Bash", "ls; rm a; rm b", &["rm a", "rm b"]));
    let mut bench = risky();
    let id = bench.shown("id");
    for title in ["!Bash 1/3 wait", "!Bash 2/3 wait", "!Bash 3/3", "!Bash 1/3"] {
        assert_eq!((bench.shown("tool"), bench.shown("id")), (title.to_owned(), id.clone()));
        bench.wait(2500);
    }
    assert_eq!(bench.press(Button::Allow), ALLOWED);

    let mut bench = risky();
    bench.wait(700);
    assert_eq!(bench.press(Button::Allow), Pressed::TooSoon);
    assert_eq!(bench.shown("hint"), "rm b [deletes]...");
    bench.wait(700);
    assert_eq!(bench.press(Button::Allow), ALLOWED);
}

#[test]
fn a_risky_part_that_cannot_be_shown_whole_can_only_be_denied() {
    let command = format!("rm -r {}", "folder ".repeat(100));
    let mut bench = Bench::showing(card("Bash", &command, &[&command]));
    bench.wait(100_000);
    assert!(bench.shown("tool").ends_with("/16 B only"));
    assert!(bench.lines.iter().any(|line| line.contains("Too long to approve")));
    assert_eq!(bench.press(Button::Allow), Pressed::TooSoon);
    assert_eq!(bench.press(Button::Deny), Pressed::Answer(Answer::Deny { reason: None }));
}

#[test]
fn a_turns_end_is_celebrated_once_and_its_reply_stays_uncovered() {
    let idle = |activity: &[_]| Snapshot {
        sessions: vec![session(0, SessionState::Idle, activity)],
        ..Snapshot::default()
    };
    let (old, new) = ((ActivityKind::Finish, "old"), (ActivityKind::Finish, "new"));
    let mut bench = Bench::new(idle(&[old]));
    bench.wait(1000);
    bench.follow(idle(&[old, new]));
    bench.wait(30_000);
    let brief = |line: &String| {
        let line: Value = serde_json::from_str(line).unwrap();
        json!([line["running"], line["completed"], line["entries"].as_array().map(Vec::len)])
    };
    // On connecting; the end; 3 s later; 13 s, a repeat; 15 s; 25 s, a repeat.
    let expected = json!([
        [0, null, 1],
        [1, true, 2],
        [1, null, null],
        [1, null, null],
        [0, null, null],
        [0, null, null]
    ]);
    assert_eq!(bench.lines.iter().map(brief).collect::<Value>(), expected);
}
