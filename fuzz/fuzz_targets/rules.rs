//! Judges arbitrary text as a Bash command. Nothing is run.
#![no_main]

use std::path::PathBuf;

use aye_rules::{Class, Places, Policy, Request, Verdict};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let home = PathBuf::from("/nonexistent");
    let project = home.join("project");
    let (config, data, claude) =
        (home.join("aye/config.toml"), home.join("aye"), home.join(".claude"));
    let places = Places { home, cwd: project.clone(), project, config, data, claude };
    let policy = Policy::load(&places);
    let judge = |command: &str| {
        let input = serde_json::json!({"command": command});
        let judgement = policy.judge(Request { tool: "Bash", input: &input, mode: "default" });
        assert!(!judgement.reason.is_empty() && !judgement.reason.contains('\n'));
        assert!(judgement.parts.iter().all(|it| command.contains(it.part.source)));
        assert!(judgement.verdict != Verdict::Allow || judgement.class == Class::ReadOnly);
        judgement.verdict
    };
    let _ = judge(command);
    // Nothing that comes later can hide a command that the shell has already run.
    assert_eq!(judge(&format!("git reset --hard\n{command}")), Verdict::Ask);
});
