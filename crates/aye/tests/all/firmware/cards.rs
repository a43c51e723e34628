use aye_simulator::{Model, SimulatedBoard};
use aye_testkit::api::{run, say};
use aye_testkit::{Browser, Claude, Http, Session, bash, wait_until};
use serde_json::json;

use super::{CANCEL, CONFIRM, READING, Robot};
use crate::sandbox;

#[test]
#[ignore = "needs Claude Code"]
fn the_simulator_answers_the_real_cli() {
    let claude =
        Claude::new(sandbox(), [run("touch refused"), run("touch 允许"), say("All done.")]);
    let robot = Robot::plugged_in();
    robot.pair(&claude.sandbox);
    let terminal = claude.start("default");
    let (first, text) = robot.next_dialog("");
    assert!(text.starts_with("Bash\n") && text.contains("\ntouch refused\n"), "{text}");
    robot.answer(&first, false);
    let (second, text) = robot.next_dialog(&first);
    assert!(text.contains("\ntouch 允许\n"), "{text}");
    robot.answer(&second, true);
    terminal.wait_for("All done.");
    assert!(claude.made("允许") && !claude.made("refused"));
    claude.sandbox.wait_for_log(&["deny by device", "allow by device"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_person_clicks_the_simulators_page() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let (session, browser) = (Session::new(&sandbox), Browser::start(&sandbox));
    browser.resize(900, 760, true);
    // From the middle of the screen, which the page shows at twice its size.
    let [cancel, confirm] = [CANCEL, CONFIRM].map(|[x, y]| ("#screen", 2 * x - 320, 2 * y - 240));
    let buttons = [("button:first-child", 0, 0), ("button:last-child", 0, 0)];
    for (model, targets) in [(Model::Stackchan, [cancel, confirm]), (Model::Buttons, buttons)] {
        let robot = Robot::on(SimulatedBoard::new(model));
        robot.pair(&sandbox);
        browser.open(&aye_simulator::page::serve(robot.simulator.clone()).unwrap());
        for ((selector, x, y), behavior) in targets.into_iter().zip(["deny", "allow"]) {
            let mut hook = session.ask(&bash(&format!("rm -rf ~/{behavior} && echo 完成")));
            browser.wait_for(&format!("#screen[alt*='~/{behavior}']"));
            let origin =
                browser.command("/element", json!({"using": "css selector", "value": selector}));
            let click = json!([{"type": "pointerMove", "origin": origin, "x": x, "y": y},
                               {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]);
            wait_until("a click to answer", || {
                std::thread::sleep(READING);
                let Some(_) = robot.dialog() else { return true };
                browser.screenshot(&format!("simulator-{model:?}"));
                browser.command(
                    "/actions",
                    json!({"actions": [{"type": "pointer", "id": "mouse", "actions": click}]}),
                );
                false
            });
            assert_eq!(hook.decision()["behavior"], behavior);
        }
        assert_eq!(browser.errors(), [""; 0]);
    }
}

#[test]
fn a_card_leads_with_its_risk_and_a_cut_one_can_only_be_denied() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let (robot, session) = (Robot::plugged_in(), Session::new(&sandbox));
    robot.pair(&sandbox);
    let mut hook = session.ask(&bash(&format!("echo {} && rm -rf ~/src", "\\\"".repeat(4000))));
    let (id, text) = robot.next_dialog("");
    let risk = text.lines().nth(2).unwrap();
    assert!(risk.starts_with("! ") && risk.ends_with(": rm -rf ~/src"), "{risk}");
    assert!(text.contains(" bytes cut ...]") && text.contains("&& rm -rf ~/src\n"));
    assert_eq!(robot.simulator.machine().board.lights[0].0, [150, 0, 0]);
    for _ in 0..2 {
        (0..30).for_each(|_| robot.simulator.tap(CONFIRM));
        std::thread::sleep(READING);
    }
    robot.answer(&id, false);
    assert_eq!(hook.decision()["behavior"], "deny");
}

#[test]
fn a_scripts_question_closes_at_its_deadline_and_the_mood_returns() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let robot = Robot::plugged_in();
    robot.pair(&sandbox);
    let mut script = sandbox.start_aye(&["ask", "Deploy?", "--timeout", "8"]);
    assert!(robot.next_dialog("").1.contains("Deploy?"));
    assert_ne!(script.wait(), Some(0));
    wait_until("the dialog to close", || robot.dialog().is_none());
    let session = Session::new(&sandbox);
    session.send("UserPromptSubmit", &json!({"prompt": "go"}));
    wait_until("blue lights", || robot.simulator.machine().board.lights[0].0 == [0, 64, 255]);
}

#[test]
fn routes_reach_it_by_any_of_its_names() {
    let sandbox = sandbox();
    let (api, robot) = (Http::paired(&sandbox), Robot::plugged_in());
    let id = robot.pair(&sandbox);
    for (query, color, lit) in
        [(String::new(), "#010203", [1, 2, 3]), (format!("?deviceId={id}"), "#040506", [4, 5, 6])]
    {
        let lights = json!({"enabled": true, "color": color, "brightness": 1});
        assert_eq!(api.post(&format!("/api/rgb{query}"), lights).1["ok"], true);
        wait_until(color, || robot.simulator.machine().board.lights[0].0 == lit);
    }
}

#[test]
fn no_description_is_shown_for_a_commands_last_line_to_pose_as() {
    let sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let (robot, session) = (Robot::plugged_in(), Session::new(&sandbox));
    robot.pair(&sandbox);
    let input = json!({"command": "make", "description": "Build it"});
    let _hook = session.ask(&json!({"tool_name": "Bash", "tool_input": input}));
    let (_, text) = robot.next_dialog("");
    assert!(text.contains("make") && !text.contains("Build it"), "{text}");
}
