use aye_robot_protocol::usb::Language;
use aye_simulator::{Model, SimulatedBoard};
use aye_testkit::{Session, bash, ip, on_another_host, wait_until};
use serde_json::json;

use super::Robot;
use crate::sandbox;
use crate::tcp::{HOME_ROUTER, on_home_wifi};

fn board() -> SimulatedBoard {
    SimulatedBoard { name: "ESP32-C3", ..SimulatedBoard::new(Model::Stackchan) }
}

#[test]
fn pairing_again_replaces_the_key_and_keeps_the_name() {
    let mut sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let robot = Robot::plugged_in();
    let printed = sandbox.aye(&[
        "pair",
        "robot",
        "--usb",
        &robot.port,
        "--name",
        "desk",
        "--language",
        "zh-hant",
    ]);
    let first = robot.settings();
    assert!(printed.contains(&first.id) && !printed.contains(&first.key.to_string()), "{printed}");
    sandbox.env.insert("LANG", "zh_CN.UTF-8".into());
    let id = robot.pair(&sandbox);
    let second = robot.settings();
    assert!(second.key != first.key);
    assert_eq!(
        [first.language, second.language],
        [Language::TraditionalChinese, Language::SimplifiedChinese]
    );
    let devices = sandbox.aye_json(&["devices"]);
    let listed: Vec<_> =
        devices.as_array().unwrap().iter().map(|it| json!([it["id"], it["name"]])).collect();
    assert_eq!(listed, [json!([id, "desk"])]);
    sandbox.aye(&["revoke", &id]);
    assert_eq!(sandbox.status().unwrap()["transports"].get("robot"), None);
}

#[test]
fn a_pairing_that_fails_says_why_and_leaves_nothing() {
    let mut sandbox = sandbox();
    let _daemon = sandbox.start_daemon();
    let robot = Robot::on(board());
    let pair = ["pair", "robot", "--usb", &robot.port, "--wifi", "Home"];
    let long = "x".repeat(33);
    for (arguments, password, complaint) in [
        (&["pair", "robot", "--usb", "/nonexistent"][..], None, "not plugged in"),
        (&pair[..4], None, "--wifi"),
        (&pair, None, "AYE_WIFI_PASSWORD"),
        (&[&pair[..5], &[&long]].concat(), None, "32 bytes"),
        (&pair, Some("short"), "8 to 64 bytes"),
        (&pair, Some("long enough"), "could not reach this machine"),
    ] {
        sandbox.env.extend(password.map(|it| ("AYE_WIFI_PASSWORD", it.into())));
        let message = sandbox.aye_fails(arguments);
        assert!(message.contains(complaint), "{message}");
    }
    let worn =
        Robot::on(SimulatedBoard { flash_works: false, ..SimulatedBoard::new(Model::Buttons) });
    let message = sandbox.aye_fails(&["pair", "robot", "--usb", &worn.port]);
    assert!(message.contains("flash memory could not be written"), "{message}");

    let mute = worn.simulator.machine();
    assert!(sandbox.aye_fails(&["pair", "robot", "--usb", &worn.port]).contains("how to flash it"));
    drop(mute);
    assert_eq!(sandbox.aye_json(&["devices"]), json!([]));
    assert_eq!(sandbox.status().unwrap()["transports"].get("robot"), None);
}

#[test]
#[ignore = "needs a network namespace"]
fn a_robot_on_wifi_finds_a_daemon_that_moved_and_a_simulator_opens_no_port_there() {
    let mut sandbox = on_home_wifi("STACKCHAN_");
    sandbox.env.insert("AYE_WIFI_PASSWORD", "pass \"word\"".into());
    let mut daemon = sandbox.start_daemon();
    let addresses = || sandbox.status().unwrap()["transports"]["robot"]["addresses"].take();
    let local = Robot::plugged_in().pair(&sandbox);
    assert_eq!(addresses(), json!(["127.0.0.1:8787"]));
    sandbox.aye(&["revoke", &local]);

    let robot = on_another_host(77, || {
        ip("route add default dev air0");
        Robot::on(board())
    });
    sandbox.aye(&["pair", "robot", "--usb", &robot.port, "--wifi", "家 2.4"]);
    assert_eq!(
        robot.simulator.machine().network.joined,
        Some(("家 2.4".into(), "pass \"word\"".into()))
    );
    assert_eq!(addresses(), json!(["192.168.1.20:8787"]));

    daemon.kill();
    wait_until("the link to end", || !robot.simulator.machine().firmware.is_linked());
    ip("address flush dev wlan0");
    ip("address add 192.168.1.21/24 broadcast + dev wlan0");
    ip(&format!("neighbour replace 192.168.1.1 lladdr {HOME_ROUTER} dev wlan0"));
    ip("route replace default via 192.168.1.1");
    let _daemon = sandbox.start_daemon();
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    robot.answer(&robot.next_dialog("").0, true);
    assert_eq!(hook.decision()["behavior"], "allow");
}
