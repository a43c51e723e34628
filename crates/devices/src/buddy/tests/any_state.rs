use aye_core::Answer;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::ascii;
use crate::buddy::codec::{Decoder, Incoming};

/// Runs of what grows most when it is escaped, among any other characters.
fn text(longest_run: usize) -> impl Strategy<Value = String> {
    let awkward = select(vec!['"', '\\', '\n', ' ', '\u{1b}', '删', '😀', '\u{202e}', 'x', '½']);
    let run = (prop_oneof![3 => awkward, 1 => any::<char>()], 1..longest_run);
    vec(run, 0..5).prop_map(|runs| runs.iter().map(|(it, n)| it.to_string().repeat(*n)).collect())
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn fits(value: &Value, limit: usize) -> bool {
    let text = value.as_str().unwrap();
    text.len() <= limit && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn no_state_makes_a_line_too_long_or_drops_the_prompt(
        (tool, command, project) in (text(20), text(300), text(20)),
        parts in vec(text(30), 0..4),
        changes in vec((0..300usize, vec(text(120), 0..12), 0..4000u64), 1..4),
    ) {
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        let asked = prompt("p", card(&tool, &command, &parts));
        let asked = Prompt { project: project.into(), ..Prompt::clone(&asked) };
        let elsewhere = Prompt { id: "q".to_owned().into(), state: PromptState::Terminal, ..asked.clone() };
        let quiet = Snapshot { prompts: vec![asked.into(), elsewhere.into()], ..Snapshot::default() };
        let mut bench = Bench::new(quiet.clone());
        for (count, said, pause) in &changes {
            let said: Vec<_> = said.iter().map(|text| (ActivityKind::Finish, text.as_str())).collect();
            let mut sessions = vec![session(1, SessionState::Working, &[]); *count];
            sessions.push(session(0, SessionState::Waiting, &said));
            bench.follow(Snapshot { sessions, ..quiet.clone() });
            bench.wait(*pause);
        }
        let id = bench.shown("id");
        for line in &bench.lines {
            prop_assert!(line.len() <= 1023 && line.starts_with('{') && !line.contains('\n'), "{line}");
            let line: Value = serde_json::from_str(line).unwrap();
            let shown = &line["prompt"];
            prop_assert_eq!(&shown["id"], &id);
            prop_assert!(fits(&shown["id"], 39) && fits(&shown["tool"], 19), "{shown}");
            prop_assert!(fits(&shown["hint"], 42) && fits(&line["msg"], 23), "{line}");
            let entries = line["entries"].as_array().cloned().unwrap_or_default();
            prop_assert!(entries.len() <= 8 && entries.iter().all(|entry| fits(entry, 91)), "{line}");
        }
    }

    #[test]
    fn however_a_is_pressed_it_approves_only_what_has_been_shown(
        parts in vec(text(8), 1..4),
        pauses in vec(0..4000u64, 1..30),
    ) {
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        let mut bench = Bench::showing(card("Bash", "ls", &parts));
        for pause in pauses {
            bench.wait(pause);
            if bench.press(Button::Allow) != Pressed::Answer(Answer::Allow) {
                continue;
            }
            prop_assert!(pause >= 700);
            let hint = |line: &String| serde_json::from_str::<Value>(line).unwrap()["prompt"].take();
            let mut pages: Vec<Value> = bench.lines.iter().map(hint).collect();
            pages.dedup_by_key(|it| it["tool"].as_str().unwrap().split(' ').nth(1).map(str::to_owned));
            let read: String = pages.iter().map(|page| page["hint"].as_str().unwrap()).collect();
            for part in &parts {
                let part = ascii::exact(&Visible::new(part)).replace('.', "");
                prop_assert!(read.replace('.', "").contains(&part), "{part} is not in {read}");
            }
            break;
        }
    }

    #[test]
    fn a_press_is_found_after_any_bytes_however_they_are_split(
        noise in vec(any::<u8>(), 0..3000),
        piece in 1..200usize,
    ) {
        let press = b"\n{\"cmd\":\"permission\",\"id\":\"a1\",\"decision\":\"once\"}\r\n";
        let mut decoder = Decoder::default();
        let bytes = [&noise[..], press].concat();
        let mut messages: Vec<_> = bytes.chunks(piece).flat_map(|it| decoder.feed(it)).collect();
        prop_assert_eq!(messages.pop(), Some(Incoming::Press { id: "a1".into(), button: Button::Allow }));
        prop_assert!(messages.iter().all(|message| *message == Incoming::Noise));
    }
}
