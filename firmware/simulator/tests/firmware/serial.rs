use aye_simulator::{Model, SimulatedBoard};
use serde_json::json;

use crate::desk::{CONFIRM, Desk, card, settings};

fn restarted(desk: Desk) -> Desk {
    let mut desk = Desk::start(desk.board);
    desk.wait(20);
    desk
}

#[test]
fn settings_last_until_they_are_forgotten() {
    let mut desk = restarted(Desk::paired(Model::Buttons, "en"));
    assert_eq!(desk.air.joined, ("Home \"5\" 家".into(), "pass\\word".into()));
    desk.link();
    desk.board.mac = [2, 0, 0, 0, 0, 0xAB];
    let identity = desk.serial("identify\r");
    assert!(
        identity.starts_with(r#"aye identity {"board":"simulator","version":"aye-"#),
        "{identity}"
    );
    assert!(identity.ends_with("\"mac\":\"02:00:00:00:00:ab\"}\r\n"), "{identity}");
    assert_eq!(desk.serial("forget"), "aye saved\r\n");
    assert!(!desk.air.connected && desk.board.flash.iter().all(|it| *it == b' '));
    assert_eq!(restarted(desk).air.calls, []);
}

#[test]
fn bad_settings_are_refused_and_the_old_ones_kept() {
    let mut desk = Desk::linked(Model::Buttons);
    let before = desk.board.flash;
    for (field, value) in [
        ("ssid", json!("")),
        ("ssid", json!("x".repeat(33))),
        ("password", json!("short")),
        ("password", json!("\\".repeat(200))),
        ("id", json!("x".repeat(65))),
        ("key", json!("07")),
        ("key", json!(null)),
        ("host", json!("example")),
        ("port", json!(70_000)),
        ("language", json!("tlh")),
    ] {
        let mut wrong = settings("en");
        wrong[field] = value;
        let reply = desk.serial(&format!("provision {wrong}"));
        assert_eq!(reply, "aye refused: those settings are not valid\r\n", "{field}");
    }
    let padded = format!("provision {}{}", settings("zh-Hans"), " ".repeat(5000));
    assert_eq!(desk.serial(&padded), "aye refused: the line is too long\r\n");
    assert_eq!(desk.serial("confirm"), "aye refused: try identify, selftest or forget\r\n");
    desk.board.flash_works = false;
    assert_eq!(desk.serial("forget"), "aye refused: the flash memory could not be written\r\n");
    assert!(desk.board.flash == before && desk.air.connected);
}

#[test]
fn a_half_written_page_is_no_pairing() {
    let mut desk = Desk::paired(Model::Buttons, "en");
    desk.board.flash[100..].fill(0xFF);
    assert_eq!(restarted(desk).air.calls, []);
}

#[test]
fn the_self_test_names_each_part() {
    let mut board = SimulatedBoard::new(Model::Buttons);
    board.display_works = false;
    let report = Desk::start(board).serial("selftest");
    for line in
        ["screen   FAILED", "buttons  ok      [false, false]", "servos   absent", "Wi-Fi    FAILED"]
    {
        assert!(report.contains(line), "{report}");
    }
}

#[test]
fn a_touch_in_the_self_test_answers_nothing() {
    let mut desk = Desk::linked(Model::Stackchan);
    desk.command(card("make", json!({})));
    desk.wait(600);
    let report = desk.serial("selftest");
    assert_eq!(
        (report.matches(" ok ").count(), report.matches("absent").count()),
        (9, 1),
        "{report}"
    );
    desk.tap(CONFIRM);
    desk.wait(15_000);
    assert_eq!(desk.serial(""), "pressed: Screen(Point { x: 250, y: 215 })\r\nSelf-test over\r\n");
    desk.link();
    assert_eq!(desk.answers(), "");
}
