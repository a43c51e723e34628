//! Whole processes: the CLI, and the hook.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use aye_testkit::{TcpClient, Terminal, bash};
use serde_json::{Value, json};

use super::world::World;
use super::{Case, case, timed};
use crate::measure::time_process;

/// The arguments, and something that the command must print. Whatever it changes is put back.
const COMMANDS: [(&str, &str); 38] = [
    ("help", "Usage"),
    ("completions bash", "aye"),
    ("status", "is running"),
    ("doctor --wait 0", "hooks"),
    ("statusline", "waiting"),
    ("devices", "tcp-"),
    ("log", "project"),
    ("log -n 0", "webshop"),
    ("log -n 0 --json", "webshop"),
    ("log --search terraform", ""),
    ("log --verdict deny", ""),
    ("usage", "total"),
    ("usage --by session", "total"),
    ("usage --json", "total"),
    ("check ls", "allow"),
    ("rules", "deploy1"),
    ("rules allow make", "Saved"),
    ("rules remove --global make%target1%*", "Saved"),
    ("rules guard risky", "Saved"),
    ("rules import matchers.toml", "Imported"),
    ("rules suggest --json", "saves"),
    ("install", "settings.json"),
    ("statusline --install", "settings.json"),
    ("supervise", "ship it"),
    ("supervise {session}", "ship it"),
    ("supervise {session} --goal ship%it", ""),
    ("watchdog", ""),
    ("trust", "Trusted"),
    ("away", "away"),
    ("back", "back"),
    ("pair tcp", "tcp-"),
    ("pair api", "Token"),
    ("pair web --no-open", "http"),
    ("pair phone", "https"),
    ("revoke {device}", "Revoked"),
    ("setup --no-open", "http"),
    ("buddy status", "buddy"),
    ("buddy name Pip", ""),
];

/// A name, and a call of about so many bytes.
type Call = (&'static str, usize, fn(usize) -> Value);

/// Ten times the largest commands is just under the rules' limits, and then past them.
const CALLS: [Call; 9] = [
    ("a pipeline, 200 B", 200, |size| bash(&format!("ls{}", " | grep -v x".repeat(size / 12)))),
    ("a list of commands, 2 kB", 2000, |size| bash(&"git status; ".repeat(size / 12))),
    ("many arguments, 20 kB", 20_000, |size| {
        bash(&format!("touch{}", " src/module.rs".repeat(size / 14)))
    }),
    ("one long word, 25 kB", 25_000, |size| {
        bash(&format!("echo '{}'", "token=ab ".repeat(size / 9)))
    }),
    ("a here-document, 25 kB", 25_000, |size| {
        bash(&format!("cat > notes <<E\n{}E", "$HOME is here\n".repeat(size / 14)))
    }),
    ("inline Python, 25 kB", 25_000, |size| {
        bash(&format!("python3 -c '{}'", "print(1 + 2)\n".repeat(size / 13)))
    }),
    ("a command past the limit, 500 kB", 500_000, |size| bash(&"make all; ".repeat(size / 10))),
    ("a Write, 20 kB", 20_000, write),
    ("a Write, 500 kB", 500_000, write),
];

fn write(size: usize) -> Value {
    json!({"tool_name": "Write", "tool_input": {"file_path": "notes.txt", "content": "a line of text\n".repeat(size / 15)}})
}

pub fn cases() -> Vec<Case> {
    let plain = |(line, expected): (&'static str, &'static str)| {
        case(&format!("aye {}", line.replace('%', " ")), move |world| {
            undone(world, || aye(world, line, "", expected))
        })
    };
    let mut cases: Vec<Case> = COMMANDS.map(plain).into();
    cases.extend([
        case("aye uninstall --project .", |world| {
            // The user's own hooks stay, or it would stop the daemon.
            undone(world, || {
                world.sandbox.aye(&["install"]);
                world.sandbox.aye(&["install", "--project", "."]);
                aye(world, "uninstall --project .", "", "settings.local.json")
            })
        }),
        case("aye check --jsonl, 100 lines", |world| {
            aye(
                world,
                "check --jsonl",
                &"{\"command\": \"git status | head\"}\n".repeat(100 * world.scale),
                "allow",
            )
        }),
        case("aye ask (until its prompt shows)", |world| {
            let mut events = world.api.events("/api/events");
            events.find(|(name, _)| name == "session");
            let start = Instant::now();
            let _ask = world.sandbox.start_aye(&["ask", "Deploy?"]);
            events.find(|(name, it)| name == "prompt" && it["summary"] == "Deploy?");
            start.elapsed()
        }),
        case("aye watch (until its first screen)", |world| {
            let (program, start) = (world.sandbox.program("aye"), Instant::now());
            let terminal = Terminal::start(world.sandbox, &[program.to_str().unwrap(), "watch"]);
            terminal.wait_for("make open");
            start.elapsed()
        }),
        case("aye mcp (until it lists its tools)", |world| {
            let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
            let requests = [
                json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
                json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
                json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
            ];
            aye(world, "mcp", &requests.map(|request| format!("{request}\n")).concat(), "inputSchema")
        }),
        case("a TCP device connects and pairs", |world| {
            undone(world, || {
                let pairing = world.sandbox.aye_json(&["pair", "tcp"]);
                timed(|| TcpClient::paired_with(&pairing).expect("request"))
            })
        }),
        case("hook: SessionStart", |world| hook(world, "SessionStart", &json!({}))),
        case("hook: UserPromptSubmit, 2 kB", |world| {
            hook(world, "UserPromptSubmit", &json!({"prompt": "go on ".repeat(333 * world.scale)}))
        }),
        case("hook: PostToolUse, 20 kB", |world| {
            let mut call = bash("make");
            call["tool_response"] =
                json!({"stdout": "a line of text\n".repeat(1333 * world.scale)});
            hook(world, "PostToolUse", &call)
        }),
    ]);
    for (name, size, call) in CALLS {
        cases.push(case(&format!("hook: PreToolUse, {name}"), move |world| {
            hook(world, "PreToolUse", &call(size * world.scale))
        }));
        cases.push(case(&format!("hook: approval, {name}"), move |world| {
            approval(world, &call(size * world.scale))
        }));
    }
    // Last, since the devices do not come back.
    cases.push(case("aye daemon (until it answers)", |world| {
        world.sandbox.aye(&["stop"]);
        timed(|| world.daemon.replace(world.sandbox.start_daemon()))
    }));
    cases.push(case("aye stop", |world| {
        let took = aye(world, "stop", "", "Stopped");
        world.daemon.replace(world.sandbox.start_daemon());
        took
    }));
    cases
}

/// In `line`, a `%` is a space inside an argument.
fn aye(world: &World, line: &str, input: &str, expected: &str) -> Duration {
    let mut command = world.sandbox.command(world.sandbox.program("aye"));
    command.args(world.fill(line).split(' ').map(|argument| argument.replace('%', " ")));
    time_process(&mut command, &world.input(input), expected)
}

fn undone(world: &World, time: impl FnOnce() -> Duration) -> Duration {
    let files = [world.sandbox.settings(), world.sandbox.home.join(".config/aye/config.toml")];
    let (before, devices) =
        (files.each_ref().map(|file| fs::read(file).unwrap()), world.api.get("/api/devices"));
    let took = time();
    files.iter().zip(before).for_each(|(file, content)| fs::write(file, content).unwrap());
    world.revoke_all_but(&devices);
    took
}

fn hook(world: &World, event: &str, fields: &Value) -> Duration {
    let session = &world.sessions[0];
    time_process(
        &mut session.hook_command(),
        &world.input(&session.payload(event, fields).to_string()),
        "",
    )
}

/// From the hook's start, through a TCP device's yes, to its exit.
fn approval(world: &World, call: &Value) -> Duration {
    let session = &world.sessions[0];
    let input = world.input(&session.payload("PermissionRequest", call).to_string());
    let mut hook = session.hook_command();
    hook.stdin(fs::File::open(input).unwrap()).stdout(Stdio::piped());
    timed(|| {
        let hook = hook.spawn().unwrap();
        world.device.borrow_mut().allow_next();
        assert!(
            String::from_utf8_lossy(&hook.wait_with_output().unwrap().stdout).contains("allow")
        );
    })
}
