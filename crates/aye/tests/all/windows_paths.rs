//! The rules see through each of Windows's spellings of a path.

use std::fs;

use aye_testkit::Sandbox;
use serde_json::{Value, json};

/// A sandbox whose project has a file and a folder.
fn furnished() -> Sandbox {
    let sandbox = crate::sandbox();
    fs::create_dir(sandbox.project.join("private")).unwrap();
    for file in ["a.txt", "private/b.txt"] {
        fs::write(sandbox.project.join(file), "text").unwrap();
    }
    sandbox
}

/// Fills in the project's path: NATIVE is `C:\x`, LOWER is `c:/x`, BASH is `/c/x` and DRIVELESS is `/x`.
fn spelled(sandbox: &Sandbox, text: &str) -> String {
    let native = sandbox.project.to_str().unwrap();
    let (drive, rest) = (native[..1].to_lowercase(), native[2..].replace('\\', "/"));
    text.replace("NATIVE", native)
        .replace("LOWER", &format!("{drive}:{rest}"))
        .replace("DRIVELESS", &rest)
        .replace("BASH", &format!("/{drive}{rest}"))
}

#[track_caller]
fn expect(sandbox: &Sandbox, cases: &[(&str, &str)]) {
    let line =
        |(command, _): &(&str, _)| format!("{}\n", json!({"command": spelled(sandbox, command)}));
    let mut aye =
        sandbox.type_into_aye(&["check", "--jsonl"], &cases.iter().map(line).collect::<String>());
    assert_eq!(aye.wait(), Some(0));
    let judged: Vec<Value> =
        aye.stdout().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(judged.len(), cases.len());
    let wrong = cases.iter().zip(judged).filter(|(case, judged)| judged["verdict"] != case.1);
    let wrong: Vec<String> = wrong.map(|(case, judged)| format!("{case:?}: {judged}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn only_what_is_surely_in_the_project_is_allowed() {
    let cases = [
        ("cat a.txt", "allow"),
        (r"cat 'NATIVE\a.txt' 'private\b.txt'", "allow"),
        ("cat 'LOWER/a.txt' 'BASH/a.txt'", "allow"),
        (r"cat '\\?\NATIVE\a.txt'", "allow"),
        (r"cat '..\other.txt'", "none"),
        ("cat C:/missing.txt", "none"),
        ("cat /c/missing.txt", "none"),
        ("cat DRIVELESS/a.txt", "none"),
        ("cat D:a.txt", "none"),
        ("cat C:../a.txt", "none"),
        (r"cat '\\?\Volume{1}\a.txt'", "none"),
        (r"cat '\\.\PhysicalDrive9'", "none"),
    ];
    expect(&furnished(), &cases);
}

#[test]
fn the_guard_knows_each_spelling() {
    let commands = [
        "cat 'server.key::$DATA'",
        "cat 'server.key. '",
        "rm C:/missing.txt",
        "rm -rf /c",
        "cat 'BASH/../.local/share/aye/aye.db'",
        "echo x > /c/Windows/x.ini",
        "cp a.txt ~/.cargo/bin/aye-hook.exe",
        r"'C:\bin\aye.exe' pair tcp",
    ];
    expect(&furnished(), &commands.map(|command| (command, "ask")));
}

#[test]
fn rules_may_name_a_path_in_any_spelling() {
    let sandbox = furnished();
    for pattern in ["/BASH/private/**", "LOWER/private", r"NATIVE\private\**", r"private\b.txt"] {
        let rule = format!("Read({})", spelled(&sandbox, pattern));
        fs::write(sandbox.settings(), json!({"permissions": {"deny": [rule]}}).to_string())
            .unwrap();
        expect(&sandbox, &[("cat private/b.txt", "none"), ("cat a.txt", "allow")]);
    }
    let rules = "[rules]\ndeny = ['Read(BASH/private)']\nallow = ['Read(BASH/../notes)']";
    sandbox.write_config(&spelled(&sandbox, rules).replace("/project/..", ""));
    let cases =
        [("cat private/b.txt", "deny"), ("cat ../notes", "allow"), ("cat ../other", "none")];
    expect(&sandbox, &cases);
}

#[test]
fn a_search_of_another_drive_is_not_allowed() {
    let sandbox = furnished();
    let verdict = |pattern| {
        let input = json!({"pattern": pattern}).to_string();
        sandbox.aye_json(&["check", "--tool", "Glob", &input])["verdict"].take()
    };
    assert_eq!(["*.txt", "D:/*.txt", r"\*.txt"].map(verdict), ["allow", "none", "none"]);
}
