use aye_testkit::api::{run, say};
use aye_testkit::robot::{Build, Robot};
use aye_testkit::{Claude, Http, Session, bash};
use serde_json::json;

use super::desk;
use crate::sandbox;

#[test]
#[ignore = "needs Claude Code"]
fn a_tap_answers_the_real_cli() {
    for build in [Build::Stock, Build::Dialog] {
        let claude = Claude::new(sandbox(), [run("touch no"), run("touch made"), say("All done.")]);
        let paired = Robot::paired(&claude.sandbox, build);
        let terminal = claude.start("default");
        let (showing, text) = paired.robot.read(0);
        assert!(text.contains("Bash") && text.contains("touch no"), "{text}");
        paired.robot.answer(false);
        assert!(paired.robot.read(showing).1.contains("touch made"));
        paired.robot.answer(true);
        terminal.wait_for("All done.");
        assert!(claude.made("made") && !claude.made("no"));
        claude.sandbox.wait_for_log(&["deny by device", "allow by device"]);
    }
}

#[test]
fn a_silent_robot_takes_no_prompt_until_it_is_heard_again() {
    let sandbox = sandbox();
    let (paired, _) = desk(&sandbox);
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    let (showing, _) = paired.robot.read(0);
    paired.robot.state().silent = true;
    sandbox.wait_for_status("connected", 0);
    // These bring it back, but were meant for a showing that is over.
    paired.robot.state().respond(true);
    paired.robot.state().silent = false;
    paired.robot.read(showing);
    paired.robot.answer(false);
    assert_eq!(hook.decision()["behavior"], "deny");
}

#[test]
fn confirm_is_cancelled_by_anything_but_a_yes() {
    const PATH: &str = "/api/claude/confirm";
    let sandbox = sandbox();
    let api = Http::paired(&sandbox);
    let script = Http::new(&api.url);
    let request = json!({"requestId": "7", "title": "Write", "message": "src/a.rs", "waitForResponse": true, "timeoutMs": 60_000});
    let outcome = |client: &Http, request| {
        let (_, reply) = client.post(PATH, request);
        format!(
            "{} {}",
            reply["response"].as_str().unwrap(),
            reply["reason"].as_str().unwrap_or("")
        )
    };
    assert_eq!(outcome(&script, request.clone()), "cancelled no_device");

    let paired = Robot::paired(&sandbox, Build::Dialog);
    let mut seen = 0;
    for (allow, expected) in [(true, "confirmed "), (false, "cancelled user")] {
        std::thread::scope(|scope| {
            let caller = scope.spawn(|| outcome(&script, request.clone()));
            let (showing, text) = paired.robot.read(seen);
            assert_eq!(text, "Write\n(script) src/a.rs");
            assert_eq!(api.get("/api/prompts").as_array().unwrap().len(), 1, "every device has it");
            paired.robot.answer(allow);
            assert_eq!(caller.join().unwrap(), expected);
            seen = showing;
        });
    }
    assert_eq!(outcome(&script, json!({"message": "a", "timeoutMs": 50})), "cancelled timeout");
    assert_eq!(
        outcome(&script, json!({"message": "b", "waitForResponse": false})),
        "cancelled not_waiting"
    );
    assert_eq!(api.get("/api/prompts")[0]["summary"], "b");
    for wrong in
        [json!({}), json!({"message": 5}), json!("text"), json!({"message": "x".repeat(200_000)})]
    {
        assert_eq!(outcome(&script, wrong), "cancelled bad_request");
    }
    let page = script.clone().with_header("origin", "https://example.com");
    assert_eq!(outcome(&page, request), "cancelled unauthorized");
    assert_eq!(script.send("GET", PATH, &json!(null)).1["response"], "cancelled");
}
