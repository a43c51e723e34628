use aye_testkit::stick::{Stick, Usb};
use aye_testkit::{Session, wait_until};
use serde_json::json;

use super::{approves, on_usb, status};
use crate::sandbox;

#[test]
fn the_greeting_clears_the_screen_and_sets_the_time_and_the_owner() {
    let (mut sandbox, stick) = (sandbox(), Stick::default());
    sandbox.env.extend([("TZ", "XYZ-5:30".into()), ("USER", "ada".into())]);
    let before = jiff::Timestamp::now().as_second();
    let _usb = Usb::paired(&sandbox, &stick, "desk");
    let time = stick.firmware().time.clone().unwrap();
    assert!((before..=jiff::Timestamp::now().as_second()).contains(&time[0].as_i64().unwrap()));
    assert_eq!(time[1], 19800);
    assert_eq!(stick.firmware().heard[0]["total"], 0, "despite the half line that it held");

    assert_eq!(std::mem::take(&mut stick.firmware().owner), "ada");
    sandbox.aye(&["stop"]);
    let _daemon = sandbox.start_daemon();
    stick.wait_until("the owner, on connecting", |it| it.owner == "ada");
}

#[test]
fn name_owner_species_and_status() {
    let (sandbox, stick, _usb) = on_usb();
    sandbox.aye(&["buddy", "name", "Pip"]);
    assert!(sandbox.aye(&["buddy", "owner", " Zoë "]).contains("owner is Zoe"));
    for (species, number) in [("Owl", 7), ("17", 17), ("pack", 255)] {
        sandbox.aye(&["buddy", "species", species]);
        assert_eq!(stick.firmware().species, number);
    }
    assert!(sandbox.aye_fails(&["buddy", "species", "18"]).contains("capybara"));
    for name in ["x".repeat(24), "a\"b".to_owned(), " ".to_owned()] {
        assert!(sandbox.aye_fails(&["buddy", "name", &name]).contains("1 to 23 letters"));
    }
    let said = status(&sandbox)["status"].take();
    let said = json!([said["name"], said["owner"], said["battery_percent"], said["charging"]]);
    assert_eq!(said, json!(["Pip", "Zoe", 87, true]));

    stick.firmware().name = "\u{1b}[2J".to_owned();
    let table = sandbox.aye(&["buddy", "status"]);
    assert!(table.contains("87%, charging") && table.contains("<ESC>[2J"), "{table}");
}

#[test]
fn it_gets_the_tokens_and_gives_the_status_line_its_battery() {
    let (sandbox, stick) = (sandbox().at_noon(), Stick::default());
    let _usb = Usb::paired(&sandbox, &stick, "desk");
    wait_until("the battery", || sandbox.aye(&["statusline", "--ascii"]).contains("battery 87%"));
    assert!(stick.firmware().heard.iter().all(|heartbeat| heartbeat["tokens"].is_null()));
    Session::new(&sandbox).write_reply("m1", &crate::usage::words("One."));
    stick.wait_until("the tokens", |it| {
        ["tokens", "tokens_today"].map(|name| it.counts.get(name)) == [Some(&20); 2]
    });
}

#[test]
fn a_command_without_an_ack_times_out_and_the_link_goes_on() {
    let (sandbox, stick, _usb) = on_usb();
    stick.firmware().deaf_to = Some("species");
    assert!(sandbox.aye_fails(&["buddy", "species", "cat"]).contains("did not answer `species`"));
    approves(&sandbox, &stick, "make");
}

#[test]
fn among_several_buddies_one_must_be_named() {
    let (sandbox, desk, _usb) = on_usb();
    let shelf = Stick::default();
    let _other = Usb::paired(&sandbox, &shelf, "shelf");
    assert!(sandbox.aye_fails(&["buddy", "name", "Pip"]).contains("--device"));
    sandbox.aye(&["buddy", "name", "Pip", "--device", "shelf"]);
    assert_eq!((&*desk.firmware().name, &*shelf.firmware().name), ("", "Pip"));
    sandbox.aye(&["buddy", "unpair", "--device", "shelf"]);
    assert_eq!(status(&sandbox)["name"], "desk");
    approves(&sandbox, &desk, "make");
}
