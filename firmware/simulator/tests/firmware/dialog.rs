use aye_firmware_services::{Pose, Trouble};
use aye_robot_protocol::Color;
use aye_simulator::Model;
use serde_json::{Value, json};

use crate::desk::{CANCEL, CONFIRM, Desk, card};

const LEFT: [bool; 2] = [true, false];
const RIGHT: [bool; 2] = [false, true];

fn asked(model: Model, text: &str, changes: Value) -> Desk {
    let mut desk = Desk::linked(model);
    assert_eq!(desk.command(card(text, changes)), "accepted");
    desk.wait(600);
    desk
}

fn twenty_lines() -> String {
    (1..=20).map(|number| format!("line {number}\n")).collect()
}

fn poses(desk: &mut Desk) -> Vec<(i32, i32)> {
    let mut poses: Vec<Pose> = (0..100).map(|_| (desk.board.head, desk.wait(10)).0).collect();
    poses.dedup();
    poses.iter().map(|it| (it.yaw, it.pitch)).collect()
}

#[test]
fn confirm_answers_once_and_nods() {
    let mut desk = asked(Model::Stackchan, "make", json!({}));
    assert_eq!(desk.board.lights, [Color([150, 80, 0]); 2]);
    desk.tap(CONFIRM);
    assert_eq!(poses(&mut desk), [(0, 170), (0, 310), (0, 170), (0, 260)]);
    assert_eq!(desk.take("touch"), [] as [Value; 0]);
    desk.tap(CONFIRM);
    assert_eq!((desk.answers().as_str(), desk.firmware.dialog()), ("r1 confirmed", None));
    assert_eq!(desk.take("touch").len(), 2, "touches between prompts are reported");
}

#[test]
fn cancel_answers_and_shakes_the_head() {
    let mut desk = asked(Model::Stackchan, &twenty_lines(), json!({}));
    desk.tap(CANCEL);
    assert_eq!(poses(&mut desk), [(-130, 260), (130, 260), (-130, 260), (0, 260)]);
    assert_eq!(desk.answers(), "r1 cancelled");
}

#[test]
fn show_confirm_is_answered_or_times_out() {
    let mut desk = Desk::linked(Model::Stackchan);
    let confirm = |id| json!({"kind": "showConfirm", "requestId": id, "title": "Bash", "message": "a\n\"b\"", "timeoutMs": 2000});
    desk.command(confirm("first"));
    assert_eq!(desk.firmware.dialog(), Some(("first", "Bash\na\n\"b\"\n")));
    desk.wait(1900);
    desk.touch(Some(CONFIRM), 200);
    desk.touch(None, 20);
    desk.command(confirm("second"));
    desk.wait(600);
    desk.tap(CONFIRM);
    assert_eq!(desk.answers(), "first timeout, second confirmed");
}

#[test]
fn a_press_that_began_too_early_does_not_count() {
    for model in [Model::Stackchan, Model::Buttons] {
        for (before, place, buttons) in [
            (true, CONFIRM, RIGHT),
            (false, CONFIRM, RIGHT),
            (true, CANCEL, LEFT),
            (false, CANCEL, LEFT),
        ] {
            let mut desk = Desk::linked(model);
            let press = |desk: &mut Desk| {
                desk.board.buttons = buttons;
                desk.touch(Some(place), 50);
            };
            if before {
                press(&mut desk);
            }
            desk.command(card("make", json!({})));
            desk.wait(300);
            press(&mut desk);
            desk.wait(300);
            desk.board.buttons = [false; 2];
            desk.touch(None, 100);
            assert_eq!(desk.answers(), "", "{model:?} {before} {place:?}");
            assert!(desk.firmware.dialog().is_some());
        }
    }
}

#[test]
fn a_press_on_one_card_does_not_answer_the_next() {
    let mut desk = asked(Model::Stackchan, "ls", json!({}));
    desk.touch(Some(CONFIRM), 50);
    desk.command(card("rm -rf ~", json!({"requestId": "r2"})));
    desk.wait(600);
    desk.touch(None, 20);
    assert_eq!(desk.answers(), "");
}

#[test]
fn an_unclear_press_does_not_count() {
    let spoilers: [fn(&mut Desk); 5] = [
        |desk| desk.touch(Some([250, 100]), 20),
        |desk| desk.touch(Some(CANCEL), 20),
        |desk| desk.wait(2100),
        |desk| desk.board.touch = Ok(Some((CONFIRM, 2))),
        |desk| desk.board.touch = Err(Trouble::Failed),
    ];
    let mut desk = asked(Model::Stackchan, "make", json!({}));
    for spoil in spoilers {
        desk.touch(Some(CONFIRM), 50);
        spoil(&mut desk);
        desk.wait(20);
        desk.tap(CONFIRM);
        desk.wait(600);
        assert_eq!(desk.answers(), "");
    }
    let mut desk = asked(Model::Buttons, "make", json!({}));
    desk.push([true, true], 100);
    desk.wait(600);
    desk.push(RIGHT, 20);
    assert_eq!(desk.answers(), "", "both buttons, and then a glitch");
}

#[test]
fn nothing_counts_until_the_screen_shows_it() {
    let mut desk = Desk::linked(Model::Stackchan);
    desk.board.display_works = false;
    desk.command(card("make", json!({})));
    desk.wait(1000);
    desk.tap(CONFIRM);
    desk.board.display_works = true;
    desk.wait(100);
    desk.tap(CONFIRM);
    assert_eq!(desk.answers(), "");
}

#[test]
fn paging_quickly_never_confirms() {
    let mut desk = asked(Model::Buttons, &twenty_lines(), json!({}));
    for _ in 0..10 {
        desk.push(RIGHT, 100);
        desk.wait(250);
    }
    assert_eq!(desk.answers(), "");
    let end = (desk.wait(600), desk.board.picture.bytes.clone()).1;
    desk.push(LEFT, 700);
    assert!(desk.board.picture.bytes != end, "holding the left button pages back");
    for answers in ["", "r1 confirmed"] {
        desk.wait(600);
        desk.push(RIGHT, 100);
        assert_eq!(desk.answers(), answers);
    }
}

#[test]
fn dragging_to_the_end_allows_confirm() {
    let mut desk = asked(Model::Stackchan, &twenty_lines(), json!({}));
    for _ in 0..2 {
        desk.touch(Some([100, 180]), 20);
        desk.touch(Some([100, 40]), 20);
        desk.touch(None, 600);
    }
    desk.tap(CONFIRM);
    assert_eq!(desk.answers(), "r1 confirmed");
}

#[test]
fn a_card_that_cannot_be_confirmed_can_only_be_cancelled() {
    let mut desk = asked(Model::Stackchan, "make", json!({"canConfirm": false}));
    desk.tap(CONFIRM);
    desk.tap(CANCEL);
    assert_eq!(desk.answers(), "r1 cancelled");
}

#[test]
fn only_its_own_id_dismisses_it_and_nothing_else_repaints_it() {
    let mut desk = asked(Model::Stackchan, "make", json!({}));
    let before = (desk.board.picture.revision, desk.board.lights, desk.board.head);
    for command in [
        json!({"kind": "dismiss", "requestId": "r"}),
        json!({"kind": "updateCard", "requestId": "r", "waiting": 5}),
        json!({"kind": "say", "text": "It is safe"}),
        json!({"kind": "react", "emotion": "happy"}),
        json!({"kind": "setRgb", "enabled": true, "color": "#00FF00"}),
        json!({"kind": "moveHead", "yaw": 300, "pitch": 400}),
    ] {
        assert_eq!(desk.command(command), "accepted");
    }
    assert_eq!((desk.board.picture.revision, desk.board.lights, desk.board.head), before);
    desk.command(json!({"kind": "dismiss", "requestId": "r1"}));
    assert_eq!((desk.answers().as_str(), desk.firmware.dialog()), ("", None));
    assert_eq!(desk.board.lights, [Color([0, 255, 0]); 2]);
    assert_eq!(desk.board.head, Pose { yaw: 300, pitch: 400 });
}

#[test]
fn a_mood_stays_but_the_head_faces_the_reader() {
    let mut desk = Desk::linked(Model::Stackchan);
    let neutral = desk.board.picture.bytes.clone();
    let parts = json!({"leftEye": {}, "rightEye": {}, "mouth": {}});
    desk.command(json!({"kind": "react", "emotion": "sad", "avatarJson": parts}));
    desk.command(json!({"kind": "moveHead", "yaw": 0, "pitch": 60}));
    let sad = (desk.board.picture.bytes.clone(), desk.board.head);
    desk.command(card("make", json!({})));
    assert_eq!(desk.board.head, Pose { yaw: 0, pitch: 260 });
    desk.wait(5_000);
    desk.command(json!({"kind": "dismiss", "requestId": "r1"}));
    assert!((desk.board.picture.bytes.clone(), desk.board.head) == sad && sad.0 != neutral);
}
