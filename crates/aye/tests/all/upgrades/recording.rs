//! Uses the real programs until they have stored something of every kind, and keeps their files.

use std::fs;
use std::path::Path;
use std::process::Command;

use aye_testkit::robot::{Build, Robot};
use aye_testkit::server::{JSON, serve};
use aye_testkit::stick::{Advert, Bus, Stick, Usb};
use aye_testkit::telegram::Telegram;
use aye_testkit::{
    Http, Sandbox, Session, TcpClient, bash, isolate_network, join_wifi, on_another_host,
    rename_host, wait_until,
};
use serde_json::{Value, json};

use super::{FOLDERS, HOME, LISTINGS, copy_folder, listing};
use crate::fixture;

pub const SETTINGS: &str = "{\n  \"model\": \"opus\",\n  \"hooks\": {}\n}\n";
pub const ROUTER: &str = "02:00:00:00:00:01";
/// The last number of its address.
pub const ROBOT: u8 = 60;
pub const GOAL: &str = "port the parser";
pub const SPOOLED: &str = "git log --oneline";
/// Every key that there is.
const CONFIG: &str = include_str!("config.toml");

pub fn record(release: &Path) {
    isolate_network();
    join_wifi(20, ROUTER);
    let sandbox = nameless_sandbox();
    sandbox.write_config(CONFIG);
    fs::write(sandbox.settings(), SETTINGS).unwrap();
    sandbox.aye(&["install"]);
    sandbox.aye(&["statusline", "--install"]);
    let mut daemon = sandbox.start_daemon();
    let (asking, supervised) = (Session::new(&sandbox), Session::new(&sandbox));
    let mut told = pair_every_kind(&sandbox);
    let own = crate::firmware::Robot::plugged_in();
    told["firmware"] = own.pair(&sandbox).into();
    let memory = own.simulator.machine().board.memory();
    drop(own);
    decide_in_every_way(&sandbox, &asking, &told["tcp"]);
    supervise(&sandbox, &supervised, &told["api"]["id"]);
    sandbox.aye(&["away"]);
    sandbox.aye(&["stop"]);
    daemon.wait();
    asking.send("PreToolUse", &bash(SPOOLED));
    sandbox.start_aye(&["watchdog"]).wait();
    for command in LISTINGS {
        told[command] = listing(&sandbox, command);
    }

    // Usage must outlast its transcripts.
    fs::remove_dir_all(sandbox.projects()).unwrap();
    let home = (sandbox.home.to_str().unwrap(), HOME);
    for (kept, place) in FOLDERS {
        copy_folder(&sandbox.home.join(place), &release.join(kept), home);
    }
    fs::write(release.join("robot.bin"), memory).unwrap();
    fs::write(release.join("told.json"), format!("{told:#}\n").replace(home.0, home.1)).unwrap();
}

/// Stored files name the programs' folder and the host, so both are replaced.
fn nameless_sandbox() -> Sandbox {
    rename_host("desk");
    let mut sandbox = crate::sandbox();
    let installed = sandbox.home.join("bin");
    fs::create_dir(&installed).unwrap();
    // By another process: a file that this one had open could not be run by its other threads.
    let programs = ["aye", "aye-hook"].map(|name| sandbox.program(name));
    assert!(Command::new("cp").args(programs).arg(&installed).status().unwrap().success());
    sandbox.programs = installed;
    sandbox.env.retain(|name, _| !name.contains("_PORT") && !name.contains("_HOST"));
    sandbox.env.insert("TZ", "UTC".into());
    sandbox
}

/// Returns the codes and tokens, which open nothing but these files.
fn pair_every_kind(sandbox: &Sandbox) -> Value {
    let mut told = json!({
        "tcp": sandbox.aye_json(&["pair", "tcp", "--name", "桌面 button"]),
        "api": sandbox.aye_json(&["pair", "api", "--name", "stream deck"]),
    });
    let page = Http::new(told["api"]["url"].as_str().unwrap());
    for kind in ["web", "phone"] {
        let link = sandbox.aye_json(&["pair", kind, "--name", kind])["url"].take();
        let code = link.as_str().unwrap().rsplit(['#', '=']).next();
        let (status, device) = page.post("/api/sign-in", json!({"code": code}));
        assert_eq!(status, 200, "{device}");
        told[kind] = device;
    }
    sandbox.aye(&["pair", "api", "--lan"]);
    let ntfy = serve(|_, _| (200, JSON, json!({"id": "m1", "healthy": true}).to_string()));
    sandbox.aye(&["pair", "ntfy", "--server", &ntfy]);
    Telegram::start().pair(sandbox);
    drop(Usb::paired(sandbox, &Stick::default(), "usb-stick"));
    Bus::start(sandbox).start_bluez().pair(sandbox, &Stick::default(), Advert::STOCK);
    let paired = on_another_host(ROBOT, || Robot::paired(sandbox, Build::Stock));
    told["robot"] =
        json!({"id": paired.id, "device_id": paired.robot.device_id, "address": paired.address});
    let api = Http::with_token(&page.url, told["api"]["token"].as_str().unwrap());
    assert_eq!(api.post("/api/completion-tts", json!({"volume": 33})).0, 200);
    told
}

fn decide_in_every_way(sandbox: &Sandbox, session: &Session, pairing: &Value) {
    session.send("SessionStart", &json!({}));
    sandbox.aye(&["pair", "tcp", "--session", &session.id]);
    session.write_reply("m1", &json!({"type": "text", "text": "On it."}));
    for command in ["ls", "git push --force", "npm install"] {
        session.send("PreToolUse", &bash(command));
    }
    let mut device = TcpClient::paired_with(pairing);
    let mut answer = |call: &Value, decision: &dyn Fn(&Value) -> Value| {
        let mut hook = session.ask(call);
        let request = device.expect("request");
        device.decide(&request, decision(&request));
        assert!(hook.decision().is_object());
    };
    answer(&bash("API_KEY=dummy make 部署"), &|_| json!({"behavior": "allow"}));
    answer(
        &fixture("hooks/PermissionRequest.Write"),
        &|_| json!({"behavior": "deny", "message": "not there"}),
    );
    answer(
        &bash("git push origin main"),
        &|it| json!({"behavior": "allow", "updatedPermissions": it["permission_suggestions"]}),
    );
    let mut withdrawn = session.ask(&bash("make withdrawn"));
    sandbox.wait_for_status("prompts", 1);
    withdrawn.kill();
    sandbox.wait_for_status("prompts", 0);
    let mut in_terminal = session.ask(&bash("make typed"));
    sandbox.wait_for_status("prompts", 1);
    session.send("PostToolUse", &bash("make typed"));
    in_terminal.reply();
    wait_until("eight rows", || sandbox.log().len() == 8);
}

fn supervise(sandbox: &Sandbox, session: &Session, device: &Value) {
    fs::write(sandbox.project.join(".claude-code-supervisor.yml"), "notify:\n  command: 'true'\n")
        .unwrap();
    sandbox.aye(&["trust"]);
    sandbox.aye(&["supervise", "--grant", device.as_str().unwrap()]);
    session.send("SessionStart", &json!({}));
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    sandbox.wait_for_overview(&session.id);
    sandbox.aye(&[
        "supervise",
        &session.id,
        "--goal",
        GOAL,
        "--criteria",
        "tests pass",
        "--check",
        "true",
    ]);
    session.send("Stop", &json!({"last_assistant_message": "Which database?"}));
    sandbox.wait_for_overview("\"question\"");
}
