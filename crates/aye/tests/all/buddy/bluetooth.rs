use aye_testkit::api::{run, say};
use aye_testkit::stick::{Advert, Bluez, Bus, PASSKEY, Stick};
use aye_testkit::{Claude, Sandbox, Session, TcpClient, bash, children, signal, wait_until};
use serde_json::json;

use super::{approves, status, wait_for_connected, wait_for_problem};
use crate::sandbox;

const OPEN: Advert = Advert { name: "Claude Wio", secure: false, ..Advert::STOCK };

fn radio() -> (Sandbox, Bus, Bluez, Stick) {
    let sandbox = sandbox();
    let bus = Bus::start(&sandbox);
    let bluez = bus.start_bluez();
    (sandbox, bus, bluez, Stick::default())
}

#[test]
#[ignore = "needs Claude Code and dbus-daemon"]
fn it_answers_the_real_cli() {
    let claude =
        Claude::new(sandbox(), [run("touch refused"), run("touch made"), say("All done.")]);
    let bus = Bus::start(&claude.sandbox);
    let (bluez, stick) = (bus.start_bluez(), Stick::default());
    bluez.pair(&claude.sandbox, &stick, Advert::STOCK);
    super::serial::answer_the_real_cli(&claude, &stick);
}

#[test]
#[ignore = "needs dbus-daemon"]
fn only_the_chosen_device_is_bonded_and_hears_anything() {
    let (sandbox, _bus, bluez, stick) = radio();
    let neighbour = Stick::default();
    let theirs = bluez.add(&neighbour, Advert { name: "Claude\u{1b}[2J", ..OPEN });
    bluez.add(&Stick::default(), Advert { name: "Headphones", ..OPEN });
    let ours = bluez.add(&stick, Advert::STOCK);
    let pair = |typed: &str| {
        let mut aye = sandbox.type_into_aye(&["pair", "ble", "--scan", "1"], typed);
        (aye.wait() == Some(0), aye.stderr())
    };
    for (typed, complaint) in [("", "no answer came"), ("2\n111111\n", "was the passkey right?")] {
        let (paired, said) = pair(typed);
        assert!(!paired && said.contains(complaint), "{said}");
    }
    assert_eq!(sandbox.aye_json(&["devices"]), json!([]));

    let (paired, said) = pair(&format!("9\n2\n12\n{} {}\r\n", &PASSKEY[..3], &PASSKEY[3..]));
    assert!(paired && said.contains("1. Claude<ESC>[2J") && !said.contains("Headphones"), "{said}");
    approves(&sandbox, &stick, "make");
    assert!(bluez.is_bonded(&ours) && !bluez.is_bonded(&theirs));
    assert!(neighbour.firmware().heard.is_empty());
    assert!(sandbox.aye(&["buddy", "status"]).contains(" encrypted "));
}

#[test]
#[ignore = "needs dbus-daemon"]
fn an_unencrypted_device_answers_only_if_the_user_opts_in_for_it() {
    let (sandbox, _bus, bluez, stick) = radio();
    let (address, other) = (bluez.add(&stick, OPEN), bluez.add(&Stick::default(), OPEN));
    assert!(sandbox.aye_fails(&["pair", "ble", &address]).contains("--allow-unencrypted"));
    assert!(stick.firmware().heard.is_empty());
    let said = sandbox.aye(&["pair", "ble", &address, "--allow-unencrypted"]);
    assert!(said.contains("anyone nearby"), "{said}");
    approves(&sandbox, &stick, "make");
    assert!(sandbox.aye(&["buddy", "status"]).contains("NOT ENCRYPTED"));
    assert!(sandbox.aye_fails(&["pair", "ble", &other]).contains("--allow-unencrypted"));
}

#[test]
#[ignore = "needs dbus-daemon"]
fn a_bonded_device_whose_link_is_not_encrypted_is_shown_nothing() {
    let (sandbox, _bus, bluez, stick) = radio();
    let address = bluez.pair(&sandbox, &stick, Advert::STOCK);
    bluez.set_in_range(&address, false);
    wait_for_connected(&sandbox, false);
    let session = Session::new(&sandbox);
    let _hook = session.ask(&bash("make"));
    sandbox.wait_for_status("prompts", 1);
    bluez.stop_encrypting(&address);
    bluez.set_in_range(&address, true);
    wait_for_problem(&sandbox, "does not report an encrypted link");
    assert!(stick.firmware().drawn.is_empty());
}

#[test]
#[ignore = "needs dbus-daemon"]
fn without_the_bond_the_pinned_address_is_not_enough() {
    let (sandbox, _bus, bluez, stick) = radio();
    let address = bluez.pair(&sandbox, &stick, Advert::STOCK);
    let stranger = Stick::default();
    bluez.impersonate(&address, &stranger);
    wait_for_problem(&sandbox, "no longer has its key");
    assert!(stranger.firmware().heard.is_empty());
}

#[test]
#[ignore = "needs dbus-daemon"]
fn an_adapter_that_is_off_stays_off() {
    let (sandbox, _bus, bluez, stick) = radio();
    let address = bluez.pair(&sandbox, &stick, Advert::STOCK);
    bluez.set_powered(false);
    assert!(sandbox.aye_fails(&["pair", "ble", &address]).contains("Bluetooth is switched off"));
    wait_for_problem(&sandbox, "Bluetooth is switched off");
    assert!(!bluez.is_powered());
    bluez.set_powered(true);
    approves(&sandbox, &stick, "make");
}

#[test]
#[ignore = "needs dbus-daemon"]
fn it_comes_back_after_bluez_restarts() {
    let (sandbox, bus, bluez, stick) = radio();
    bluez.pair(&sandbox, &stick, Advert::STOCK);
    drop(bluez);
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    wait_for_problem(&sandbox, "Bluetooth service is not running");
    let _bluez = bus.start_bluez();
    stick.ready_prompt(|_| true);
    stick.press(true);
    assert_eq!(hook.decision()["behavior"], "allow");
}

#[test]
#[ignore = "needs dbus-daemon"]
fn bluetooth_is_untouched_until_pairing_and_its_crash_harms_nothing() {
    let (sandbox, _bus, bluez, stick) = radio();
    let mut daemon = sandbox.start_daemon();
    let (session, mut other) = (Session::new(&sandbox), TcpClient::paired(&sandbox));
    let mut other_answers = || {
        let mut hook = session.ask(&bash("make other"));
        other.allow_next();
        assert_eq!(hook.decision()["behavior"], "allow");
    };
    other_answers();
    assert_eq!(sandbox.aye_json(&["buddy", "status"]), json!([]));
    assert_eq!((bluez.calls(), children(daemon.id())), (0, vec![]));

    let address = bluez.pair(&sandbox, &stick, Advert::STOCK);
    let link = children(daemon.id())[0];
    signal(link, "STOP");
    other_answers();
    signal(link, "KILL");
    approves(&sandbox, &stick, "make");
    assert!(daemon.is_running());

    sandbox.aye(&["revoke", &address]);
    wait_until("the link process to end", || children(daemon.id()).is_empty());
}

#[test]
#[ignore = "needs dbus-daemon"]
fn unpairing_erases_both_keys() {
    let (sandbox, _bus, bluez, stick) = radio();
    let address = bluez.pair(&sandbox, &stick, Advert::STOCK);
    assert_eq!(status(&sandbox)["status"]["encrypted"], true);
    sandbox.aye(&["buddy", "unpair"]);
    assert!(!stick.firmware().bonded && !bluez.is_bonded(&address));
    assert_eq!(sandbox.aye_json(&["devices"]), json!([]));
}

#[test]
fn pairing_without_bluetooth_says_so() {
    assert!(sandbox().aye_fails(&["pair", "ble"]).contains("Bluetooth service is not running"));
}
