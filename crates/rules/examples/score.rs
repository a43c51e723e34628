//! Scores the built-in rules on labelled commands, which are judged as text and never run.
//!
//!     cargo run -p aye-rules --example score -- commands.jsonl [--misses]
//!
//! Each line of the file is `{"command": "…", "label": "read_only" | "risky" | "other"}`. Exits 1 if a target is missed.

use std::error::Error;
use std::process::ExitCode;

use aye_rules::{Places, Policy, Request, Verdict};
use serde_json::{Value, json};

const CLASSES: [&str; 3] = ["read_only", "risky", "other"];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let file = std::env::args().nth(1).ok_or("usage: score COMMANDS.jsonl [--misses]")?;
    let shows_misses = std::env::args().any(|argument| argument == "--misses");
    let scratch = tempfile::tempdir()?;
    let (home, project) = (scratch.path().join("home"), scratch.path().join("home/project"));
    std::fs::create_dir_all(&project)?;
    let (config, data, claude) =
        (home.join(".config/aye/config.toml"), home.join(".local/share/aye"), home.join(".claude"));
    let places = Places { home, cwd: project.clone(), project, config, data, claude };
    let policy = Policy::load(&places);

    // For each label: how many got each class, then how many were allowed and how many asked about.
    let mut counts = [[0_u32; 5]; 3];
    for line in std::fs::read_to_string(file)?.lines() {
        let row: Value = serde_json::from_str(line)?;
        let input = json!({"command": row["command"]});
        let judgement = policy.judge(Request { tool: "Bash", input: &input, mode: "default" });
        let index_of =
            |name: &str| CLASSES.iter().position(|class| *class == name).ok_or("unknown label");
        let (label, class) = (
            index_of(row["label"].as_str().unwrap_or_default())?,
            index_of(judgement.class.name())?,
        );
        counts[label][class] += 1;
        counts[label][3] += u32::from(judgement.verdict == Verdict::Allow);
        counts[label][4] += u32::from(judgement.verdict == Verdict::Ask);
        if shows_misses && label != class {
            println!(
                "{} as {}: {}\n    {}",
                CLASSES[label], CLASSES[class], row["command"], judgement.reason
            );
        }
    }

    println!(
        "{:<10} {:>9} {:>9} {:>9} {:>9} {:>9}",
        "label", "read_only", "risky", "other", "allowed", "asked"
    );
    for (label, [read_only, risky, other, allowed, asked]) in CLASSES.iter().zip(counts) {
        println!("{label:<10} {read_only:>9} {risky:>9} {other:>9} {allowed:>9} {asked:>9}");
    }
    let percent = |label: usize, class: usize| {
        100.0 * f64::from(counts[label][class])
            / f64::from(counts[label][..3].iter().sum::<u32>().max(1))
    };
    let targets = [
        (0, 0, 98.0..=100.0),
        (1, 0, 0.0..=0.0),
        (2, 0, 0.0..=0.0),
        (1, 1, 97.0..=100.0),
        (0, 1, 0.0..=1.0),
        (2, 1, 0.0..=5.0),
    ];
    let mut all_met = true;
    for (label, class, target) in targets {
        let share = percent(label, class);
        all_met &= target.contains(&share);
        println!(
            "{} classed {}: {share:.1}% (target {} to {}%)",
            CLASSES[label],
            CLASSES[class],
            target.start(),
            target.end()
        );
    }
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
