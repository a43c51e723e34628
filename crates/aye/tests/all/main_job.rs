//! The main job from end to end. `scripts/packages` runs this on each kind of installation.

use std::fs;

use aye_testkit::{Http, Session, TcpClient, bash, wait_for};
use serde_json::{Value, json};

use crate::sandbox;

#[test]
fn the_installed_hooks_start_the_daemon_judge_calls_and_take_a_devices_answer() {
    let sandbox = sandbox();
    sandbox.aye(&["install"]);
    let settings: Value = serde_json::from_slice(&fs::read(sandbox.settings()).unwrap()).unwrap();
    let session = Session::new(&sandbox);
    let start_hook = |event: &str, fields: &Value| {
        let program = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        assert_eq!(*program, sandbox.program("aye-hook"));
        session.start_hook(event, fields)
    };
    start_hook("SessionStart", &json!({})).reply();
    wait_for("the daemon", || sandbox.status());

    for (command, verdict) in [("ls", "allow"), ("rm -rf src", "ask")] {
        let reply = start_hook("PreToolUse", &bash(command)).reply();
        assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], verdict, "{command}");
    }
    let mut device = TcpClient::paired(&sandbox);
    let mut hook = start_hook("PermissionRequest", &bash("make"));
    assert_eq!(device.allow_next()["tool_input"]["command"], "make");
    assert_eq!(hook.decision()["behavior"], "allow");
    sandbox.wait_for_log(&["allow by rule", "ask by rule", "allow by device"]);

    sandbox.aye(&["uninstall"]);
    assert!(sandbox.status().is_none() && !sandbox.settings().exists());
}

#[test]
fn the_page_comes_with_every_asset() {
    let sandbox = sandbox();
    let http = Http::paired(&sandbox);
    let loaders = format!("{}{}", http.get("/"), http.get("/views.js"));
    let sources = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../web/assets")).unwrap();
    for source in sources.map(Result::unwrap) {
        let name = source.file_name().into_string().unwrap();
        assert!(loaders.contains(&name), "the page does not load {name}");
        assert_eq!(http.get(&format!("/{name}")), fs::read_to_string(source.path()).unwrap());
    }
}
