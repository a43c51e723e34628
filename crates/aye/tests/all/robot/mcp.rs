use aye_testkit::api::{call, say};
use aye_testkit::{Claude, Process, Sandbox, wait_for};
use serde_json::{Value, json};

use super::desk;
use crate::sandbox;

struct Mcp(Process, u32);

impl Mcp {
    fn start(sandbox: &Sandbox) -> Mcp {
        let mut mcp = Mcp(Process::start(sandbox.command(sandbox.program("aye")).arg("mcp")), 0);
        let client = json!({"name": "test", "version": "1"});
        mcp.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        mcp.0.write(b"{\"jsonrpc\": \"2.0\", \"method\": \"notifications/initialized\"}\n");
        mcp
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.1 += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.1, "method": method, "params": params});
        self.0.write(format!("{request}\n").as_bytes());
        wait_for("a reply", || {
            let printed = self.0.stdout();
            let mut replies =
                printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            replies.find(|reply| reply["id"] == self.1).map(|mut reply| reply["result"].take())
        })
    }

    fn tools(&mut self) -> Vec<Value> {
        self.ask("tools/list", json!({}))["tools"].as_array().unwrap().clone()
    }

    /// What the tool returned, or why it failed.
    fn call(&mut self, name: &str, arguments: Value) -> Result<Value, String> {
        let mut result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        let content = result["content"][0].take();
        if result["isError"] == true { Err(content["text"].to_string()) } else { Ok(content) }
    }
}

#[test]
fn the_tools_drive_the_robot_and_the_camera_is_closed_until_the_user_opens_it() {
    let sandbox = sandbox();
    let (paired, _) = desk(&sandbox);
    let (mut mcp, robot) = (Mcp::start(&sandbox), &paired.robot);
    let tools = mcp.tools();
    let names = Vec::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap())).join(" ");
    assert_eq!(
        names,
        "aye_status aye_notify stackchan_status stackchan_say stackchan_react stackchan_move_head \
         stackchan_play_animation stackchan_set_mode"
    );
    for (tool, argument) in [(&tools[4], "emotion"), (&tools[7], "mode")] {
        for value in tool["inputSchema"]["properties"][argument]["enum"].as_array().unwrap() {
            mcp.call(tool["name"].as_str().unwrap(), json!({argument: value, "durationMs": 100}))
                .unwrap();
        }
    }
    assert!(
        mcp.call("stackchan_set_mode", json!({"mode": "pairing"})).unwrap_err().contains("idle")
    );
    mcp.call("stackchan_move_head", json!({"yaw": -45.5, "pitch": 90})).unwrap();
    assert_eq!(robot.state().firmware.head, (-455.0, 870.0));
    mcp.call(
        "stackchan_play_animation",
        json!({"sequence": [{"durationMs": 200.0}], "loop": true}),
    )
    .unwrap();
    assert_eq!(
        robot.state().firmware.sent("playAnimation")[0]["sequence"][0]["pitchServo"]["angle"],
        260
    );
    let status = mcp.call("stackchan_status", json!({})).unwrap();
    assert!(status["text"].as_str().unwrap().contains(&robot.device_id));
    for tool in ["stackchan_capture_image", "stackchan_face_tracking"] {
        assert!(mcp.call(tool, json!({"enabled": true})).unwrap_err().contains("mcp_camera"));
    }

    sandbox.write_config("[robot]\nmcp_camera = true");
    sandbox.aye(&["stop"]);
    assert!(mcp.call("aye_status", json!({})).unwrap_err().contains("not running"));
    let _daemon = sandbox.start_daemon();
    let _connection = robot.connect(&paired.address);
    sandbox.wait_for_status("connected", 1);
    let mut mcp = Mcp::start(&sandbox);
    assert_eq!(mcp.tools().len(), 10);
    let picture = mcp.call("stackchan_capture_image", json!({})).unwrap();
    assert!(picture["type"] == "image" && picture["data"].as_str().unwrap().starts_with("/9j/"));
    robot.wait_until("the camera to stop", |it| it.stream.is_none());
    mcp.call("stackchan_face_tracking", json!({"enabled": true})).unwrap();
    robot.wait_until("tracking", |it| it.stream.is_some());
}

#[test]
fn a_message_becomes_an_alert_with_secrets_masked_and_cannot_be_repeated_at_once() {
    let sandbox = sandbox();
    let (paired, api) = desk(&sandbox);
    let mut mcp = Mcp::start(&sandbox);
    assert!(mcp.call("aye_notify", json!({"message": " "})).is_err());
    mcp.call("aye_notify", json!({"message": "Deployed with password=hunter2"})).unwrap();
    assert!(mcp.call("aye_notify", json!({"message": "Again"})).unwrap_err().contains("wait"));
    let alerts = api.get("/api/alerts").to_string();
    assert!(alerts.contains("Deployed with") && !alerts.contains("hunter2"), "{alerts}");
    paired.robot.wait_until("a chime", |it| it.clips.len() == 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_real_cli_uses_the_tools_once_the_robot_has_allowed_it() {
    let script = [
        call("ToolSearch", json!({"query": "select:mcp__aye__stackchan_say,mcp__aye__aye_status"})),
        call("mcp__aye__stackchan_say", json!({"text": "Hello, desk"})),
        call("mcp__aye__aye_status", json!({})),
        say("All done."),
    ];
    let claude = Claude::new(sandbox(), script);
    let (sandbox, program) = (&claude.sandbox, aye_testkit::tool("claude"));
    let mut add = sandbox.command(program);
    add.args(["mcp", "add", "--scope", "user", "aye", "--"]).arg(sandbox.program("aye")).arg("mcp");
    assert!(add.output().unwrap().status.success());
    let paired = aye_testkit::robot::Robot::paired(sandbox, aye_testkit::robot::Build::Dialog);
    let mut run = claude.print("default", &[("AYE_WAIT", "120")]);
    let (showing, text) = paired.robot.read(0);
    assert!(text.contains("stackchan_say") && text.contains("Hello, desk"), "{text}");
    paired.robot.answer(true);
    paired.robot.read(showing);
    paired.robot.answer(true);
    assert_eq!(run.wait(), Some(0));
    assert_eq!(paired.robot.state().firmware.sent("say").pop().unwrap()["text"], "Hello, desk");
    assert!(claude.api.model_saw("devices_connected"));
}
