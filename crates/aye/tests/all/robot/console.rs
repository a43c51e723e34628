use aye_testkit::robot::{Build, Robot};
use aye_testkit::{Browser, Session, bash, wait_until};
use serde_json::json;

const TAB: &str = "nav [href='#robot']";

#[test]
#[ignore = "needs Chromium"]
fn the_console_appears_with_a_robot_shows_its_readings_and_drives_it() {
    let sandbox = crate::page::isolated();
    let browser = Browser::signed_in(&sandbox);
    browser.resize(1200, 900, false);
    browser.wait_for_text(".empty", "All clear");
    assert_eq!(browser.texts(TAB), [""; 0]);
    let paired = Robot::new(Build::Stock).pair(&sandbox, &["--factory-token", "--name", "Desk"]);
    let robot = &paired.robot;
    browser.click(TAB);

    for (module, text) in
        [("Power", "64%"), ("IMU", "9.79"), ("Audio", "70%"), ("Network", "<b>home</b>")]
    {
        browser.wait_for_text(&format!("[data-module={module}]"), text);
    }
    browser.wait_for_text(".others", "212.50");
    robot.state().emit(json!({"kind": "touch", "surface": "head", "gesture": "swipeForward"}));
    browser.wait_for_text("[data-module=Touch]", "swipeForward");

    browser.click("[name=emotion][value=love]");
    robot.wait_until("the expression", |it| {
        it.sent("react").iter().any(|it| it["emotion"] == "love")
    });
    browser.type_into("[name=yaw]", "\u{e010}");
    robot.wait_until("the head", |it| it.head == (1280.0, 260.0));
    browser.click("[data-robot='api/rgb'] [name=enabled]");
    robot
        .wait_until("the lights", |it| it.sent("setRgb").iter().any(|it| it["color"] == "#13A371"));
    browser.wait_for_text("#robot-log", "moveHead: done");
    browser.type_into("#robot-log-filter input", "paired");
    wait_until("the log to be filtered", || browser.texts("#robot-log li").len() == 1);

    browser.type_into("[name=yaw]", "\u{e011}");
    robot.wait_until("the head", |it| it.head.0 == -1280.0);
    let mut state = robot.state();
    (state.face, state.firmware.head) = (Some((60.0, 280.0)), (0.0, 260.0));
    drop(state);
    browser.click("[data-robot='api/raw-preview'] input");
    browser.wait_for(".picture canvas");
    browser.click("[data-robot='api/tracking'] input");
    // The picture is grey, so anything green is the box around the face.
    let has_box =
        "return document.querySelector('canvas').getContext('2d').getImageData(0, 0, 320, 240)
        .data.some((red, at, all) => at % 4 == 0 && all[at + 1] > red + 100)";
    wait_until("the overlay", || browser.run(has_box, &[]) == true);
    for (width, height, dark) in [(1200, 1900, false), (360, 740, true)] {
        browser.resize(width, height, dark);
        assert_eq!(browser.accessibility_faults(), [""; 0]);
        assert_eq!(
            browser.run("return document.documentElement.scrollWidth <= innerWidth", &[]),
            true
        );
        browser.run("scrollTo(0, 0)", &[]);
        browser.screenshot(&format!("robot-{width}"));
    }

    let session = Session::new(&sandbox);
    let _hook = session.ask(&bash("make"));
    robot.read(0);
    browser.click("[name=emotion][value=sad]");
    browser.wait_for_text("#robot-problem", "showing a prompt");
    drop(paired.connection);
    browser.wait_for_text("#robot-state", "Not connected");
    assert_eq!(browser.errors(), [""; 0]);
}
