use std::fs;

use crate::*;

#[test]
fn recorded_sessions_have_their_known_totals() {
    // The costs are those of Claude Code's own `cost-state` records, less its side requests.
    for (name, output, cost) in
        [("resume-and-fork", 80, 0.0032), ("subagent", 100, 0.004), ("api-error", 0, 0.0)]
    {
        let report = Scratch { projects: fixture(name), ..Scratch::new() }.report();
        assert_eq!(
            (report.total.tokens.output, report.total.cost_usd()),
            (output, Some(cost)),
            "{name}"
        );
        assert_eq!((report.total.tokens.input, report.skipped_lines), (output * 5, 0), "{name}");
        assert!(report.models.iter().all(|model| model.model == "claude-opus-5-6"), "{name}");
    }
}

#[test]
fn a_subagent_counts_towards_its_parent() {
    let report = Scratch { projects: fixture("subagent"), ..Scratch::new() }.report();
    let [session] = &report.sessions[..] else { panic!("{:?}", report.sessions) };
    assert_eq!(
        (&*session.session, &*session.project),
        ("bf356303-9b9a-45d7-8342-15b1912a138e", "/home/dev/project")
    );
}

#[test]
fn a_fork_pays_only_for_what_it_added() {
    let scratch = Scratch::new();
    let (parent, fork) =
        ("08734efb-0cf5-4ab6-a7fd-6f355c30af08", "3f081070-44e0-473b-876c-54033ff93e04");
    for (name, session) in [("z.jsonl", parent), ("a.jsonl", fork)] {
        scratch
            .append(name, fs::read(fixture(&format!("resume-and-fork/{session}.jsonl"))).unwrap());
        // File times are coarse.
        std::thread::sleep(std::time::Duration::from_millis(30));
    }
    let sessions = scratch.report().sessions;
    let shares: Vec<_> =
        sessions.iter().map(|session| (&*session.session, session.sum.tokens.output)).collect();
    assert_eq!(shares, [(parent, 60), (fork, 20)]);
}

#[test]
fn the_final_usage_counts_whenever_and_wherever_the_others_turn_up() {
    let scratch = Scratch::new();
    scratch.append("a.jsonl", reply("m1", 1) + &reply("m1", 1) + &reply("m1", 2));
    assert_eq!(scratch.counts(), (2, 0));
    scratch.append("a.jsonl", reply("m1", 25));
    assert_eq!(scratch.counts(), (25, 0));
    scratch.append("fork.jsonl", reply("m1", 1));
    assert_eq!((scratch.counts(), scratch.report().total.tokens.input), ((25, 0), 100));
}

#[test]
fn messages_with_equal_usage_are_not_taken_for_repeats() {
    let scratch = Scratch::new();
    scratch.append("a.jsonl", reply("m1", 20) + &reply("m11", 20) + &reply("m", 20));
    assert_eq!(scratch.counts(), (60, 0));
}

#[test]
fn history_is_read_once_and_outlives_its_transcripts() {
    let scratch = Scratch::new();
    scratch.append("app/a.jsonl", reply("m1", 20));
    assert_eq!((scratch.counts(), scratch.plan().bytes()), ((20, 0), 0));
    scratch.append("app/a.jsonl", reply("m2", 5));
    assert_eq!((scratch.plan().bytes(), scratch.counts()), (reply("m2", 5).len() as u64, (25, 0)));
    fs::remove_dir_all(&scratch.projects).unwrap();
    assert_eq!(scratch.counts(), (25, 0));
    scratch.append("restored/a.jsonl", reply("m1", 20));
    assert_eq!(scratch.counts(), (25, 0));
}

#[test]
fn scans_at_the_same_time_count_nothing_twice() {
    let scratch = Scratch::new();
    let truth = history::write(&scratch.projects, history::Shape::typical(7, 1_000_000));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope
                .spawn(|| scratch.plan().run_in(50_000, 20, &mut scratch.store(), |_| ()).unwrap());
        }
    });
    assert_eq!(scratch.plan().bytes(), 0);
    assert_eq!(scratch.counts(), (truth.values().map(|counts| counts[1] as i64).sum(), 0));
}

#[test]
fn every_grouping_adds_up_to_the_total() {
    let scratch = Scratch::new();
    history::write(&scratch.projects, history::Shape::typical(8, 2_000_000));
    let report = serde_json::to_value(scratch.report()).unwrap();
    for list in ["days", "months", "projects", "sessions", "models"] {
        for field in ["total_tokens", "cost_usd"] {
            let sum: f64 = report[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row[field].as_f64().unwrap())
                .sum();
            assert!(
                sum > 0.0 && (sum - report["total"][field].as_f64().unwrap()).abs() < 1e-6,
                "{list} {field}"
            );
        }
    }
}
