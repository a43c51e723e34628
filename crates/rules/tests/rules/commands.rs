use aye_rules::{Effect, Verdict};
use serde_json::json;

use crate::world::{World, cases};

#[test]
fn each_command_gets_its_class_and_verdict() {
    let world = World::new();
    let mut wrong = Vec::new();
    for (expected, command) in cases() {
        let judged = world.bash(&command);
        let found = match (judged.worst, judged.verdict) {
            (Some(Effect::Read), Verdict::Allow) => "allowed",
            (Some(Effect::Read), Verdict::None) => "read-only",
            (Some(Effect::NetworkRead | Effect::Test | Effect::Other), Verdict::None) => "other",
            (Some(Effect::Routine), Verdict::None) => "routine",
            (Some(Effect::Destructive), Verdict::Ask) => "destructive",
            (Some(Effect::Control), Verdict::Ask) => "control",
            _ => "inconsistent",
        };
        if found != expected {
            wrong.push(format!("{command}\n    is {found}, not {expected}: {}", judged.reason));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_risk_has_a_reason_and_its_part_of_the_command_with_the_worst_first() {
    let world = World::new();
    let risks = world.bash("git push origin main && echo é && bash -c 'ls; rm -rf src'").risks;
    let expected = [
        ("deletes src/, recursively", "rm -rf src"),
        ("pushes origin main", "git push origin main"),
    ];
    assert_eq!(risks, expected.map(|(reason, part)| (reason.to_owned(), part.to_owned())));
}

#[test]
fn a_search_is_not_allowed_where_it_would_read_a_secret() {
    let world = World::new();
    world.write("src/deep/.env", "KEY=1");
    world.expect(
        Verdict::None,
        &[
            "grep -r KEY .",
            "grep -r KEY",
            "rg KEY src",
            "find src -type f -exec cat {} +",
            "diff -r src docs",
            "echo KEY | rg -uu -f -",
            "git diff docs .",
        ],
    );
    world.expect(Verdict::Ask, &["cat src/*/.[a-z]nv", "cat src/deep/.*"]);
    world.expect(Verdict::Allow, &["grep -r KEY docs", "ls -R src", "cat src/*/*", "ls | rg KEY"]);
}

#[test]
fn a_copy_is_judged_by_each_file_that_it_lands() {
    let world = World::new();
    world.configure(r#"rules.allow = ["cp *", "mv *", "rsync *", "ditto *", "ln *", "scp *", "wget *", "curl *"]"#);
    for file in ["dots/.zshrc", "kit/.config/aye/config.toml", "tree/bin/aye", "../bin/other"] {
        world.write(file, "");
    }
    world.expect(
        Verdict::Ask,
        &[
            "cp -r dots/. ~/",
            "cp -r dots/ ~",
            "cp -rT dots ~",
            "cp dots/.z* ~",
            "cp -r tree/* ~/",
            "cp -r -t ~ tree/bin",
            "cd tree && cp --parents bin/aye ~",
            "cd kit && cp -r . ~",
            "mv tree/* ~",
            "rsync -a kit/ ~",
            "ditto kit ~",
            "ln -s /tmp/.zshrc ~",
            "ln -s -t ~ /tmp/.zshrc",
            "ln -s /tmp/.mcp.json",
            "scp host:.zshrc ~",
            "wget https://example.com/.mcp.json",
            "curl -sO 'https://example.com/.mcp.json?raw=1'",
        ],
    );
    world.expect(
        Verdict::Allow,
        &[
            "cp -r dots docs/",
            "cp -r dots /tmp/a-new-copy",
            "cp dots/* ..",
            "cp -r src/. docs",
            "mv src/* docs",
            "rsync -a src/ host:site/",
            "scp a.txt host:",
            "ln -s ../a.txt docs",
            "wget -O page https://example.com/.mcp.json",
            "curl -O https://example.com/a.tgz",
        ],
    );
    (0..2100).for_each(|number| world.write(format!("docs/{number}"), ""));
    world.expect(Verdict::None, &["cp -r docs/. src"]);
}

#[test]
fn a_folder_too_large_to_check_is_left_to_claude_code() {
    let world = World::new();
    (0..2100).for_each(|number| world.write(format!("docs/{number}"), ""));
    world.expect(Verdict::None, &["grep -r x docs", "cat docs/*"]);
}

#[test]
fn a_glob_that_matches_a_flag_is_not_allowed() {
    let world = World::new();
    world.write("-ob.txt", "");
    world.expect(Verdict::None, &["sort *", "sort *.txt"]);
    world.expect(Verdict::Allow, &["sort a*"]);
}

#[test]
fn git_is_not_allowed_in_a_repository_inside_the_project() {
    let world = World::new();
    world.write("src/.git/config", "");
    world.write("docs/HEAD", "");
    world.expect(
        Verdict::None,
        &["cd src/deep && git status", "git -C src log", "env -C docs git diff"],
    );
    world.expect(Verdict::Allow, &["git -C build status", "cd src && ls"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed() {
    let world = World::new();
    world.write("../.ssh/id_rsa", "");
    let links = [
        ("up", ".."),
        ("key", "../.ssh/id_rsa"),
        ("same", "a.txt"),
        ("docs/out", "../../notes.txt"),
        ("rc", "../.zshenv"),
        ("dist", "src"),
        ("here", "."),
    ];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, world.places.project.join(link)).unwrap();
    }
    world.expect(
        Verdict::None,
        &[
            "cat up/notes.txt",
            "ls up/",
            "ls ./up/.",
            "cat ./docs//./out",
            "ls up",
            "cat u*/notes.txt",
            "cat up/../a.txt",
            "grep -R x docs",
            "cd here/.. && ls",
        ],
    );
    world.expect(
        Verdict::Ask,
        &["cat key", "cat k*", "wc < key", "echo x >> rc", "rm -rf dist/", "rm -rf dist/deep"],
    );
    world.expect(Verdict::Allow, &["cat same", "cat up/project/a.txt"]);
}

#[cfg(unix)]
#[test]
fn ayes_settings_are_protected_wherever_they_really_are() {
    let mut world = World::new();
    world.places.config = world.places.home.join("config.toml");
    world.places.data = world.places.home.clone();
    world.write("dotfiles/aye.toml", "");
    std::os::unix::fs::symlink("project/dotfiles/aye.toml", &world.places.config).unwrap();
    world.expect(Verdict::Ask, &["tee dotfiles/aye.toml", "cat ../aye.db"]);
    world.expect(Verdict::Allow, &["cat a.txt", "grep -r x src"]);
}

#[test]
fn file_tools_are_judged_by_their_paths() {
    let world = World::new();
    let verdict =
        |tool, path: &str| world.judge(tool, json!({"file_path": path}), "default").verdict;
    assert_eq!(verdict("Read", "src/lib.rs"), Verdict::Allow);
    for (tool, path) in [
        ("Read", "../notes.txt"),
        ("Edit", "src/lib.rs"),
        ("Read", "~/.bashrc"),
        ("Write", ".env.example"),
    ] {
        assert_eq!(verdict(tool, path), Verdict::None, "{tool} {path}");
    }
    let changed = [
        "~/.zshrc",
        ".claude/settings.local.json",
        "~/.claude/settings.json",
        "src/../.aye.toml",
        ".git/hooks/pre-commit",
    ];
    let read = [".env", ".ENV", "~/.aws/credentials", "~/.local/share/aye/aye.db"];
    for (tool, path) in
        changed.map(|path| ("Write", path)).into_iter().chain(read.map(|path| ("Read", path)))
    {
        assert_eq!(verdict(tool, path), Verdict::Ask, "{tool} {path}");
    }
    assert_eq!(
        world.judge("Grep", json!({"pattern": "x", "glob": ".env*"}), "default").verdict,
        Verdict::Ask
    );
    assert_eq!(world.judge("Glob", json!({"pattern": "../**"}), "default").verdict, Verdict::None);
}

#[test]
#[ignore = "needs git"]
fn a_redirection_that_overwrites_a_tracked_file_asks() {
    let mut world = World::new();
    let git = |arguments: &str| {
        let mut git = std::process::Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &world.places.home);
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"])
            .args(arguments.split(' '));
        assert!(
            git.current_dir(&world.places.project).output().unwrap().status.success(),
            "{arguments}"
        );
    };
    world.write("guide.md", "not tracked");
    ["init", "add a.txt docs build", "commit -m first", "worktree add ../tree"]
        .into_iter()
        .for_each(git);
    let overwriting = [
        "echo > a.txt",
        "sort a.txt >| a.txt",
        "cd docs && ls &> guide.md",
        "{ ls; } > a.txt",
        ": > a.txt",
    ];
    world.expect(Verdict::Ask, &overwriting);
    assert_eq!(world.bash("echo > a.txt").reason, "overwrites a.txt, which git tracks");
    world.expect(
        Verdict::None,
        &[
            "echo >> a.txt",
            "ls > b.txt",
            "ls > guide.md",
            "ls > new",
            "ls > build/out.bin",
            "cat > a.txt <<E\ntext\nE",
        ],
    );
    world.places.project = world.places.home.join("tree");
    world.places.cwd = world.places.project.clone();
    world.expect(Verdict::Ask, &overwriting);
}

#[test]
fn deleting_build_folders_outside_the_project_asks() {
    let world = World::new();
    for folder in ["build", "dist", "coverage", "node_modules/a"] {
        world.write(format!("../other/{folder}/file"), "");
        world.expect(
            Verdict::Ask,
            &[&format!("rm -rf ../other/{folder}"), &format!("rm -rf ~/*/{folder}")],
        );
    }
    world.expect(Verdict::None, &["rm -rf build dist node_modules", "rm -rf ../missing/dist"]);
}
