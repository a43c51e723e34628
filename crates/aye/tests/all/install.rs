//! `aye install` and `aye uninstall`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use aye_testkit::api::{call, run, say};
use aye_testkit::{Claude, Sandbox, TcpClient, tool};
use serde_json::{Value, json};

use crate::real_cli::claude;
use crate::sandbox;

const OTHER_HOOK: &str = r#"{"hooks": [{"type": "command", "command": "notify-send done"}]}"#;

fn read(path: &Path) -> Value {
    serde_json::from_str(fs::read_to_string(path).unwrap().trim_start_matches('\u{feff}')).unwrap()
}

fn backups(sandbox: &Sandbox) -> Vec<PathBuf> {
    let files =
        fs::read_dir(sandbox.home.join(".claude")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.to_string_lossy().contains("aye-backup-20")).collect()
}

/// Settings with some of the user's own in them, as people save them.
fn saved_forms() -> Vec<String> {
    let pretty = format!(
        "{{\n  \"model\": \"opus\",\n  \"hooks\": {{\n    \"Stop\": [\n      {OTHER_HOOK}\n    ]\n  }},\n  \"n\": 1.50\n}}\n"
    );
    vec![
        pretty.replace('\n', "\r\n"),
        format!("\u{feff}{pretty}"),
        pretty.replace("  ", "\t"),
        pretty.replace(['\n', ' '], ""),
        "{ \"z\" : \"中\\u6587\" ,\n\n   \"a\":[ ]   }".to_owned(),
        pretty,
    ]
}

#[test]
fn install_twice_and_uninstall_gives_back_the_same_bytes() {
    let bare = ["", "{}", "{ }\n", r#"{"hooks": {}}"#, "{\n \"hooks\": {\"Stop\": [ ]}\n}"]
        .map(str::to_owned);
    for original in saved_forms().into_iter().chain(bare) {
        let sandbox = sandbox();
        fs::write(sandbox.settings(), &original).unwrap();
        sandbox.aye(&["install"]);
        let installed = fs::read(sandbox.settings()).unwrap();
        assert!(sandbox.aye(&["install"]).contains("already"));
        assert_eq!(fs::read(sandbox.settings()).unwrap(), installed);
        assert_eq!(fs::read_to_string(&backups(&sandbox)[0]).unwrap(), original);
        sandbox.aye(&["install", "--tools", "Bash"]);
        sandbox.aye(&["uninstall"]);
        assert_eq!(fs::read_to_string(sandbox.settings()).unwrap(), original);
    }
}

#[test]
fn edits_made_after_installing_survive_uninstalling() {
    for original in saved_forms() {
        let sandbox = sandbox();
        let edit = |text: &str| text.replacen('{', "{\"theme\": \"dark\",", 1);
        fs::write(sandbox.settings(), &original).unwrap();
        sandbox.aye(&["install"]);
        fs::write(sandbox.settings(), edit(&fs::read_to_string(sandbox.settings()).unwrap()))
            .unwrap();
        sandbox.aye(&["uninstall"]);
        assert_eq!(fs::read_to_string(sandbox.settings()).unwrap(), edit(&original));
    }
}

#[test]
fn hooks_are_added_beside_others_in_the_files_own_style() {
    let sandbox = sandbox();
    fs::write(sandbox.settings(), saved_forms()[2].replace('\n', "\r\n")).unwrap();
    sandbox.aye(&["install", "--tools", "Bash", "Write"]);
    let hooks = read(&sandbox.settings())["hooks"].take();
    let handler = json!({"type": "command", "command": sandbox.program("aye-hook"), "args": []});
    assert_eq!(
        hooks["Stop"],
        json!([serde_json::from_str::<Value>(OTHER_HOOK).unwrap(), {"hooks": [handler]}])
    );
    assert_eq!(hooks["PermissionRequest"][0]["matcher"], "Bash|Write");
    assert!(
        hooks["PermissionRequest"][0]["hooks"][0]["timeout"].as_u64().unwrap() >= 7 * 24 * 60 * 60
    );
    let text = fs::read_to_string(sandbox.settings()).unwrap();
    assert!(
        text.contains("\r\n\t\t\"SessionEnd\": [\r\n\t\t\t{\r\n") && !text.contains("\n "),
        "{text}"
    );
    assert_eq!(sandbox.status(), None, "installing started the daemon");
}

#[test]
fn a_file_that_does_not_parse_is_left_alone() {
    for (broken, cause) in [
        ("{\n  \"model\": \"opus\",\n}\n", "line 3: trailing comma"),
        ("{\n  // mine\n}", "line 2"),
        ("[]", "line 1: the settings must be an object"),
        ("{\n\"hooks\": []}", "line 2: expected an object"),
        ("{\"hooks\":\n\n{\"Stop\": 3}}", "line 3"),
    ] {
        let sandbox = sandbox();
        fs::write(sandbox.settings(), broken).unwrap();
        let complaint = sandbox.aye_fails(&["install"]);
        assert!(complaint.contains(cause) && complaint.contains("settings.json"), "{complaint}");
        assert_eq!(fs::read_to_string(sandbox.settings()).unwrap(), broken);
    }
}

#[test]
#[cfg(unix)]
fn symlinks_and_modes_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = sandbox();
    let real = sandbox.home.join("dotfiles.json");
    fs::write(&real, "{}").unwrap();
    symlink("../dotfiles.json", sandbox.settings()).unwrap();
    fs::set_permissions(&real, PermissionsExt::from_mode(0o440)).unwrap();
    assert!(sandbox.aye_fails(&["install"]).contains("read-only"));
    fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    sandbox.aye(&["install"]);
    assert!(sandbox.settings().is_symlink() && read(&real)["hooks"].is_object());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn removing_the_last_hooks_stops_the_daemon() {
    let mut sandbox = sandbox();
    let config_dir = sandbox.home.join("other claude");
    sandbox.env.insert("CLAUDE_CONFIG_DIR", config_dir.clone().into());
    sandbox.aye(&["setup", "--no-open"]);
    sandbox.aye(&["install", "--project", "."]);
    let files =
        [config_dir.join("settings.json"), sandbox.project.join(".claude/settings.local.json")];
    assert!(
        files.iter().all(|file| read(file)["hooks"].is_object()) && !sandbox.settings().exists()
    );
    assert!(sandbox.aye(&["uninstall"]).contains("Hooks remain in"));
    assert!(sandbox.status().is_some());
    sandbox.aye(&["uninstall", "--project", "."]);
    assert!(sandbox.status().is_none() && !files.iter().any(|file| file.exists()));
}

#[test]
#[cfg(unix)]
fn only_events_that_the_installed_cli_knows_are_used() {
    let mut sandbox = sandbox();
    sandbox.env.insert("PATH", format!("{}:/usr/bin:/bin", sandbox.project.display()).into());
    let pretend = |version: &str| {
        let script = format!(
            "printf '#!/bin/sh\\necho \"{version} (Claude Code)\"' > claude && chmod +x claude"
        );
        assert!(sandbox.command("sh").args(["-c", &script]).status().unwrap().success());
    };
    for (version, has_failures, has_interrupt) in
        [("2.1.358", true, true), ("2.1.300", true, false), ("2.1.0", false, false)]
    {
        pretend(version);
        sandbox.aye(&["install"]);
        let hooks = read(&sandbox.settings())["hooks"].take();
        assert_eq!(
            (hooks["StopFailure"].is_array(), hooks["Interrupt"].is_array()),
            (has_failures, has_interrupt)
        );
    }
    pretend("1.0.90");
    assert!(sandbox.aye_fails(&["install"]).contains("too old"));
}

#[test]
#[cfg(unix)]
fn an_edit_made_while_claude_code_is_asked_for_its_version_is_kept() {
    let sandbox = sandbox();
    let script = r#"printf '#!/bin/sh\ncp mine ~/.claude/settings.json; echo 2.1.358' > claude && chmod +x claude"#;
    assert!(sandbox.command("sh").args(["-c", script]).status().unwrap().success());
    fs::write(sandbox.project.join("mine"), r#"{"model": "opus"}"#).unwrap();
    sandbox.aye(&["install", "--claude", "./claude"]);
    assert_eq!(read(&sandbox.settings())["model"], "opus");
}

#[test]
fn other_bridges_are_named() {
    let sandbox = sandbox();
    let group = |command| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({"Stop": group("/usr/bin/ccbb-hook"), "PreToolUse": group("python -m cc_buddy_bridge.hooks.pretooluse")});
    fs::write(sandbox.settings(), json!({"hooks": hooks}).to_string()).unwrap();
    let said = sandbox.aye(&["install"]);
    assert!(
        said.contains("`ccbb uninstall`") && said.contains("`cc-buddy-bridge uninstall`"),
        "{said}"
    );
}

#[test]
#[ignore = "needs Claude Code"]
fn with_tools_only_their_prompts_reach_a_device() {
    let write = call("Write", json!({"file_path": "written", "content": "text"}));
    let (claude, mut device) = claude([run("touch made"), write, say("All done.")]);
    let program = tool("claude");
    claude.sandbox.aye(&[
        "install",
        "--tools",
        "Edit,Write",
        "--claude",
        program.to_str().unwrap(),
    ]);
    let mut print = claude.print("default", &[("AYE_WAIT", "120")]);
    assert_eq!(device.allow_next()["tool_name"], "Write");
    assert_eq!(print.wait(), Some(0));
    assert!(claude.made("written") && !claude.made("made"));
    claude.sandbox.wait_for_log(&["allow by device"]);
}

#[test]
fn tools_limit_only_the_tools_events_until_the_next_install() {
    let sandbox = sandbox();
    let limited = |arguments: &[&str]| {
        sandbox.aye(&[&["install"], arguments].concat());
        let hooks = read(&sandbox.settings())["hooks"].take();
        let events = hooks.as_object().unwrap().iter().filter_map(|(event, groups)| {
            assert_eq!(groups.as_array().unwrap().len(), 1);
            Some(format!("{event} {}", groups[0]["matcher"].as_str()?))
        });
        events.collect::<BTreeSet<String>>()
    };
    let events = [
        "PermissionDenied",
        "PermissionRequest",
        "PostToolUse",
        "PostToolUseFailure",
        "PreToolUse",
    ];
    for (tools, matcher) in [("Bash,Write", "Bash|Write"), ("Edit", "Edit")] {
        assert_eq!(limited(&["--tools", tools]), events.map(|it| format!("{it} {matcher}")).into());
    }
    assert_eq!(limited(&[]), BTreeSet::new());
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_config_dir_gets_the_hooks_that_claude_code_then_runs() {
    let mut claude = Claude::new(sandbox(), [run("touch made"), say("All done.")]);
    claude.sandbox.aye(&["uninstall"]);
    let (usual, folder) =
        (fs::read(claude.sandbox.settings()).unwrap(), claude.sandbox.home.join("工作 profile"));
    claude.sandbox.env.insert("CLAUDE_CONFIG_DIR", folder.clone().into());
    claude.sandbox.aye(&["install", "--claude", tool("claude").to_str().unwrap()]);
    assert_eq!(fs::read(claude.sandbox.settings()).unwrap(), usual);
    let mut device = TcpClient::paired(&claude.sandbox);
    let mut print = claude.print("default", &[("AYE_WAIT", "120")]);
    device.allow_next();
    assert!(print.wait() == Some(0) && claude.made("made"));
    claude.sandbox.aye(&["uninstall"]);
    assert!(!folder.join("settings.json").exists());
}
