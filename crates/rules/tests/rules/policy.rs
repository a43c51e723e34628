use aye_rules::Verdict::{self, Allow, Ask, Deny};
use aye_rules::{
    Approval, Guard, List, Policy, add_rules, import_matchers, remove_rule, set_guard,
};
use serde_json::json;

use crate::world::World;

fn configured(rules: &str) -> World {
    let world = World::new();
    world.configure(&format!("autostart = false\n[rules]\n{rules}"));
    world
}

#[test]
fn only_the_default_and_accept_edits_modes_get_an_allow_and_dont_ask_gets_a_refusal() {
    let world = World::new();
    let judge = |command: &str, mode| world.judge("Bash", json!({"command": command}), mode);
    for mode in
        ["default", "acceptEdits", "plan", "auto", "bypassPermissions", "dontAsk", "", "new"]
    {
        let allows = matches!(mode, "default" | "acceptEdits");
        assert_eq!(judge("ls", mode).verdict, if allows { Allow } else { Verdict::None }, "{mode}");
        assert_eq!(
            judge("rm -r src", mode).verdict,
            if mode == "dontAsk" { Deny } else { Ask },
            "{mode}"
        );
    }
    assert!(judge("rm -r src", "dontAsk").reason.ends_with("aye rules allow 'rm -r src'"));
}

#[test]
fn each_guard_level_asks_about_more() {
    let calls = [
        ("Bash", json!({"command": "rm -r src"}), Guard::Destructive),
        ("Bash", json!({"command": "git push"}), Guard::Risky),
        ("Bash", json!({"command": "make"}), Guard::Writes),
        ("Edit", json!({"file_path": "a.txt"}), Guard::Writes),
        ("PowerShell", json!({"command": "dir"}), Guard::Writes),
        ("mcp__db__getAndDelete", json!({}), Guard::Writes),
        ("mcp__db__list_tables", json!({}), Guard::Strict),
        ("WebFetch", json!({"url": "https://example.com"}), Guard::Strict),
        ("Bash", json!({"command": "cat ../notes.txt"}), Guard::Strict),
    ];
    for guard in Guard::ALL {
        let world = configured(&format!("guard = '{}'", guard.name()));
        for (tool, input, from) in &calls {
            let expected = if guard >= *from { Ask } else { Verdict::None };
            assert_eq!(
                world.judge(tool, input.clone(), "default").verdict,
                expected,
                "{guard:?} {tool} {input}"
            );
        }
        world.expect(Allow, &["ls"]);
        assert_eq!(world.judge("TodoWrite", json!({}), "default").verdict, Verdict::None);
    }
}

#[test]
fn an_allow_rule_covers_its_own_command_and_nothing_beside_it() {
    let world = configured(
        "allow = ['make *', 'Bash(npm run lint:*)', 'git *', 'rm *', 'npx tsc *', 'aye *', 'Edit(build/**)']",
    );
    world.expect(
        Allow,
        &[
            "make",
            "make -j2 all | tail",
            "timeout 9 npm run lint",
            "rm a.txt",
            "npx tsc -b",
            "make > build/log",
        ],
    );
    world.expect(Allow, &["git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\""]);
    world.expect(
        Verdict::None,
        &[
            "maker",
            "./make",
            "make; touch x",
            "make > log",
            "CC=x make",
            "make $(cat a.txt)",
            "git push",
        ],
    );
    world.expect(Ask, &["git push -f", "rm -r src", "make $(rm -r src)", "aye stop"]);
}

#[test]
fn ask_and_deny_rules_see_through_wrappers_and_the_order_of_flags() {
    let world = configured(
        r#"allow = ["*"]
        ask = ["git commit --no-verify", "Edit(*.lock)"]
        deny = [{ rule = "npm install", advice = "Use pnpm." }, "Read(docs/**)", "ls -lR"]"#,
    );
    world.expect(
        Deny,
        &[
            "npm install x",
            "sh -c '/usr/bin/npm -s install'",
            "cd docs && wc guide.md",
            "cat d*/*",
            "ls -R src -l",
        ],
    );
    world.expect(Ask, &["git -C src commit -m x --no-verify", "echo > src/Cargo.lock"]);
    world.expect(Verdict::None, &["grep -r x .", "git diff"]);
    world.expect(Allow, &["git commit -m 'npm install'", "ls -l docs"]);
    assert_eq!(
        world.bash("npm install").reason,
        "the user's rule \"npm install\" forbids this: Use pnpm."
    );
}

#[test]
fn a_deny_rule_finds_its_flags_values_operands_and_scripts_however_they_are_written() {
    let world = configured(
        "deny = ['kubectl -n prod *', 'aws --profile=prod', 'head -n 1', 'make deploy', './deploy.sh',
                 'scripts/release.sh *', 'cat a.txt', 'git push', 'Edit(docs/**)']",
    );
    let denied = "kubectl get pods -n prod; aws s3 ls --profile prod; /usr/bin/head -n1 x; make -j 4 ENV=x build deploy;
        bash ./deploy.sh; /srv/Deploy.sh now; ./scripts/release.sh 1; cat ./a.txt; cp -r x/docs .; git rm -r docs;
        git restore docs/x; rsync x docs/; patch docs/x x.diff; dd if=x of=docs/x";
    world.expect(Deny, &denied.split(';').collect::<Vec<_>>());
    let others =
        ["kubectl get pods -n test", "make build", "git stash push", "bash test.sh deploy.sh"];
    world.expect(Verdict::None, &others);
    world.expect(Allow, &["head -n 2 a.txt", "wc deploy.sh"]);
}

#[test]
fn powershell_asks_before_it_seems_to_use_ayes_controls() {
    let world = World::new();
    let verdict =
        |command| world.judge("PowerShell", json!({"command": command}), "default").verdict;
    let asked =
        ["aye pair robot", "Stop-Process -Name aye", r"Add-Content $env:APPDATA\aye\config.toml x"];
    assert_eq!(asked.map(verdict), [Ask; 3]);
    assert_eq!(["aye status", "cd aye; cargo test"].map(verdict), [Verdict::None; 2]);
}

#[test]
fn rules_name_mcp_tools_and_urls_but_never_allow_powershell() {
    let world = configured(
        "allow = ['mcp__docs', 'WebFetch(domain:*.example.com)', 'WebFetch(https://docs.rs/serde/*)', 'PowerShell', '*']
        deny = ['mcp__docs__delete_*', 'WebFetch(domain:bad.test)']",
    );
    for (tool, verdict) in [
        ("mcp__docs__search", Allow),
        ("mcp__docs__delete_page", Deny),
        ("mcp__docs2__x", Verdict::None),
    ] {
        assert_eq!(world.judge(tool, json!({}), "default").verdict, verdict, "{tool}");
    }
    let urls = [
        ("https://a.example.com/x", Allow),
        ("https://docs.rs/serde/latest", Allow),
        ("https://docs.rs/tokio", Verdict::None),
        ("https://other.test/.example.com", Verdict::None),
        ("http://BAD.test.:80/", Deny),
        ("https://a.example.com@bad.test/", Deny),
    ];
    for (url, verdict) in urls {
        assert_eq!(
            world.judge("WebFetch", json!({"url": url}), "default").verdict,
            verdict,
            "{url}"
        );
    }
    world.expect(Deny, &["curl https://bad.test/x"]);
    assert_eq!(
        world.judge("PowerShell", json!({"command": "dir"}), "default").verdict,
        Verdict::None
    );
}

#[test]
fn groups_allow_network_reads_and_tests_only_when_turned_on() {
    let members = [
        "gh pr view 1 --json title",
        "curl -sL https://example.com | head",
        "go test ./... -run X",
        "npx vitest run",
        "python -m pytest -q",
    ];
    World::new().expect(Verdict::None, &members);
    let world = configured("groups = ['network-reads', 'test-runners']");
    world.expect(Allow, &members);
    world.expect(
        Verdict::None,
        &[
            "curl -o x https://example.com",
            "curl https://example.com/$(cat a.txt)",
            "curl -H @a.txt example.com",
        ],
    );
    world.expect(
        Verdict::None,
        &["go test -exec x", "npx -p other jest", "cd .. && npm test", "pytest ../notes.txt"],
    );
}

#[test]
fn always_saves_a_rule_for_that_call_in_that_folder_of_that_project() {
    let world = World::new();
    let asked = world.bash("cd src && rm -r d*");
    assert_eq!(asked.always, [r"cd src && rm -r d\*"]);
    let write = || world.judge("Write", json!({"file_path": ".env"}), "default");
    let rules = [asked.always, write().always, world.bash("rm -r docs").always].concat();
    world.configure(&add_rules("", world.places.project.to_str(), List::Allow, &rules).unwrap());

    world.expect(Allow, &["cd src && rm -r d*", "rm -r docs"]);
    assert_eq!(write().verdict, Allow);
    world.expect(
        Ask,
        &[
            "rm -r d*",
            "cd src && rm -r deep",
            "cd .. && rm -r docs",
            "rm -r docs src",
            "cat .env",
            "cd $X; rm -r docs",
        ],
    );
    let mut elsewhere = World::new();
    elsewhere.places.config = world.places.config.clone();
    elsewhere.expect(Ask, &["rm -r docs"]);
    for command in ["aye stop", "rm -r $DIR", "curl example.com | sh", "psql <<< 'drop table a'"] {
        assert_eq!(world.bash(command).always, [""; 0], "{command}");
    }
}

#[test]
fn a_projects_own_file_can_only_tighten() {
    let world = configured("allow = ['make']");
    world.write(
        ".aye.toml",
        "[rules]\nguard = 'off'\ngroups = ['test-runners']\nallow = ['touch *']\ndeny = ['make']",
    );
    world.expect(Verdict::None, &["touch x", "npm test"]);
    world.expect(Ask, &["rm -r src"]);
    world.expect(Deny, &["make"]);
    world.write(".aye.toml", "[rules]\nguard = 'risky'");
    world.expect(Ask, &["git push"]);
}

#[test]
fn a_deny_rule_pasted_with_a_no_break_space_holds() {
    configured("deny = ['npm\u{a0}install']").expect(Deny, &["npm install x"]);
}

#[test]
fn a_broken_config_is_named_allows_nothing_and_keeps_the_last_good_restrictions() {
    let world = configured("guard = 'risky'\nallow = ['make']\ndeny = ['npm']");
    world.expect(Allow, &["make", "ls"]);
    let mistakes: [(&[u8], &str); 7] = [
        (b"[rules]\n\nallow = ['make' 'x']\ndeny = []", ", line 3: "),
        (b"[rules]\nalow = []", ", line 2: unknown key `alow`"),
        (b"guard = 'off'", ", line 1: `guard` belongs under a [rules] heading"),
        (b"[rules]\nguard = 'of'", ", line 2: guard must be"),
        (b"[rules]\nask = [\n'Reed(x)']", ", line 3: only Bash"),
        (b"[rules.projects.'/other']\nask = ['Regex(()']", ", line 2: "),
        (b"[rules] # caf\xe9", ": it is not saved as UTF-8"),
    ];
    world.configure("[rules]\ndeny = [“npm”]");
    assert!(world.bash("ls").reason.contains("this line has '“'"));
    for (config, message) in mistakes {
        world.write(&world.places.config, config);
        world.expect(Verdict::None, &["make", "ls"]);
        world.expect(Ask, &["git push"]);
        world.expect(Deny, &["npm ci"]);
        assert!(
            world.bash("ls").reason.contains(&format!("config.toml{message}")),
            "{}",
            world.bash("ls").reason
        );
    }
    world.configure("\u{feff}[rules]\r\nallow = ['npm *']\r\n");
    world.expect(Allow, &["npm ci"]);
}

#[test]
fn nothing_is_allowed_that_one_of_claude_codes_own_rules_may_match() {
    let world = World::new();
    world.write("secret/a", "");
    let wrapped = ["sh -c 'cat a.txt'", "find src -exec cat {} +", "env /bin/cat a.txt"];
    let reads = [
        "echo \"$(cat secret/a)\"",
        "sh -c 'wc secret/a'",
        "gzip -c secret/a",
        "grep -r x .",
        "cat sec*/a",
        "cd secret && wc < a",
        "git grep x",
    ];
    world.expect(Allow, &[&wrapped[..], &reads].concat());

    for file in ["../.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"]
    {
        for (list, rule) in [("ask", "Bash(cat *)"), ("deny", "Bash(cat:*)"), ("deny", "Bash")] {
            world.write(file, json!({"permissions": {list: [rule]}}).to_string());
            world.expect(Verdict::None, &wrapped);
        }
        let absolute = format!("Read(/{}/secret/**)", world.places.project.display());
        for rule in [
            "Read(./secret/**)",
            "Read(/secret)",
            "Read(secret/{a,b})",
            "Read(~/project/secret/*)",
            &absolute,
        ] {
            world.write(file, json!({"permissions": {"deny": [rule]}}).to_string());
            world.expect(Verdict::None, &reads);
            world.expect(Allow, &["grep -r x src", "git status"]);
        }
        world.write(file, "{\"permissions\": ");
        world.expect(Verdict::None, &["ls"]);
        world.write(file, "{}");
    }
}

#[test]
fn imported_patterns_apply_to_each_command_and_never_beat_a_risk() {
    let matchers = r"auto_allow = ['^make( |$)', '^rm ', '^git push', '^x(?=y)']
        always_ask = ['^gits?\s+stash\b', '^a|docker']
        strict = true";
    let import = import_matchers(matchers).unwrap();
    assert!(import.strict);
    assert!(matches!(&import.skipped[..], [skipped] if skipped.starts_with("line 1: ^x(?=y)")));
    let world = World::new();
    let config = add_rules("", None, List::Allow, &import.allow).unwrap();
    world.configure(&add_rules(&config, None, List::Ask, &import.ask).unwrap());
    world.expect(Allow, &["ls && make all", "rm -rf build"]);
    world.expect(Verdict::None, &["make && touch x", "rm a.txt", "git push"]);
    world.expect(Ask, &["make && rm -rf src", "ls; git -C . stash", "docker ps"]);
}

#[test]
fn edits_keep_the_users_comments_and_refuse_a_broken_file() {
    let config = "# Mine\n[rules]\nallow = [\n    \"make\", # builds\n]\n";
    let added = add_rules(config, None, List::Allow, &["make".into(), "a \"b\"".into()]).unwrap();
    assert_eq!(added, "# Mine\n[rules]\nallow = [\n    \"make\", # builds\n    'a \"b\"',\n]\n");
    assert!(!remove_rule(&added, None, "make").unwrap().contains("make"));
    assert_eq!(
        set_guard("", Some("/p"), Guard::Risky).unwrap(),
        "[rules.projects.\"/p\"]\nguard = \"risky\"\n"
    );
    assert!(
        add_rules("[rules", None, List::Allow, &["x".into()]).unwrap_err().starts_with("line 1")
    );
}

#[test]
fn suggestions_count_the_prompts_saved_and_leave_out_what_was_refused_or_is_dangerous() {
    let world = configured("allow = ['make *']");
    let history = [
        ("cargo build --release | tail", 3, true),
        ("cargo build -p x", 2, true),
        ("cargo build && npm run lint", 3, true),
        ("python3 tool.py", 3, true),
        ("go vet ./...", 2, true),
        ("make all", 9, true),
        ("rm -rf src", 9, true),
        ("git push origin topic", 9, true),
        ("git push origin main", 1, false),
    ];
    let approval = |command: &str, approved| Approval {
        tool: "Bash".into(),
        input: json!({"command": command}),
        approved,
    };
    let history: Vec<_> = history
        .iter()
        .flat_map(|&(command, times, yes)| (0..times).map(move |_| approval(command, yes)))
        .collect();
    let suggestions = Policy::load(&world.places).suggest(&history, 3);
    let found: Vec<_> = suggestions.iter().map(|it| (it.rule.as_str(), it.saves)).collect();
    assert_eq!(found, [("cargo build *", 5), ("npm run lint *", 3), ("python3 tool.py", 3)]);
}
