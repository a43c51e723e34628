use std::net::TcpStream;

use aye_testkit::robot::{Build, Robot, YES};
use aye_testkit::{Http, Session, bash, join_wifi, on_another_host, wait_for, wait_until};
use serde_json::{Value, json};

use super::{desk, reported};
use crate::sandbox;
use crate::tcp::{HOME_ROUTER, on_home_wifi};

#[test]
fn the_factory_token_needs_a_yes_and_nothing_listens_unless_a_robot_is_paired() {
    let sandbox = sandbox();
    assert!(sandbox.aye_fails(&["pair", "robot"]).contains("--factory-token"));
    let mut pairing = sandbox.start_aye(&["pair", "robot", "--factory-token"]);
    let address =
        || sandbox.status()?["transports"]["robot"]["addresses"][0].as_str().map(str::to_owned);
    let offered = wait_for("the port", address);
    assert!(sandbox.aye_fails(&["pair", "robot", "--factory-token"]).contains("another"));
    pairing.kill();
    wait_until("the port to close", || {
        address().is_none() && TcpStream::connect(&offered).is_err()
    });

    let (paired, _) = desk(&sandbox);
    assert_eq!(sandbox.aye_json(&["devices"])[0]["kind"], "robot");
    sandbox.aye(&["revoke", &paired.id]);
    wait_until("the port to close", || TcpStream::connect(&paired.address).is_err());
}

#[test]
fn connecting_gives_no_right_to_see_or_answer() {
    let sandbox = sandbox();
    let (mut paired, api) = desk(&sandbox);
    paired.connection = None;
    let mut stranger = Robot::new(Build::Dialog);
    stranger.token = "guess".to_owned();
    assert_eq!(stranger.try_connect(&paired.address).err(), Some(Some(1008)));

    let guest = Robot::new(Build::Dialog);
    let _connection = guest.connect(&paired.address);
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make secret"));
    sandbox.wait_for_status("prompts", 1);
    guest.wait_until("advice", |it| it.pages.iter().any(|it| it.1 == "Run: aye pair robot"));
    [YES, YES].into_iter().for_each(|x| guest.state().tap(x));
    reported(&api, "/devices/0/sensors/touch/gesture", |it| it == "release");
    assert_eq!(api.post("/api/rgb", json!({"enabled": false})).1["sent"], false);
    assert!(sandbox.status().unwrap()["problems"].to_string().contains("is not paired"));
    session.send("SessionEnd", &json!({}));
    assert_eq!(hook.reply(), Value::Null);
    assert!(!json!(guest.state().firmware.commands).to_string().contains("secret"));
}

#[test]
fn a_robot_that_is_still_talking_keeps_its_place() {
    let sandbox = sandbox();
    let (paired, _) = desk(&sandbox);
    let mut twin = Robot::new(Build::Stock);
    twin.device_id = paired.robot.device_id.clone();
    assert_eq!(twin.try_connect(&paired.address).err(), Some(Some(4000)));
    paired.robot.state().silent = true;
    let _connection = twin.connect(&paired.address);
    wait_until("the silent one to be dropped", || !paired.robot.is_connected());
}

#[test]
fn stackchan_locals_variables_are_honoured_and_outlive_the_daemon() {
    let sandbox = sandbox();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let variables = format!(
        "\u{feff}STACKCHAN_PAIRING_TOKEN=\"open sesame\"\r\n# faster\r\nSTACKCHAN_HEARTBEAT_INTERVAL_MS=2000\r\n\
         STACKCHAN_PREVIEW_PORT={port}\r\nSTACKCHAN_FACE_TRACKING=on\r\nSTACKCHAN_FACE_TRACKING_CAMERA_PRESET=debug\r\n"
    );
    std::fs::write(sandbox.project.join(".env"), variables).unwrap();
    let mut robot = Robot::new(Build::Stock);
    robot.token = "open sesame".to_owned();
    let paired = robot.pair(&sandbox, &["--env-file", ".env"]);
    sandbox.aye(&["stop"]);
    let _daemon = sandbox.start_daemon();
    let _connection = paired.robot.connect(&paired.address);
    assert_eq!(paired.robot.state().firmware.hello.as_ref().unwrap()["heartbeatIntervalMs"], 2000);
    paired.robot.wait_until("the camera", |it| it.stream == Some((2, 35)));
    let script = Http::new(&format!("http://127.0.0.1:{port}"));
    wait_until("a command", || script.post("/api/rgb", json!({"enabled": false})).1["ok"] == true);
    assert_eq!(Robot::new(Build::Stock).try_connect(&paired.address).err(), Some(Some(1008)));
}

#[test]
#[ignore = "needs a network namespace"]
fn on_a_lan_a_robot_finds_the_daemon_by_mdns_and_is_pinned_to_its_address() {
    let sandbox = on_home_wifi("STACKCHAN_");
    aye_testkit::ip("link add docker0 type veth peer name inside");
    aye_testkit::ip("address add 172.17.0.1/16 dev docker0");
    ["docker0", "inside"].iter().for_each(|link| aye_testkit::ip(&format!("link set {link} up")));
    let _daemon = sandbox.start_daemon();
    let session = Session::new(&sandbox);
    let paired = on_another_host(60, || {
        let mut paired = Robot::paired(&sandbox, Build::Dialog);
        assert_eq!(Robot::discover(), ["192.168.1.20:8787"]);
        let mut hook = session.ask(&bash("make"));
        paired.robot.answer(true);
        assert_eq!(hook.decision()["behavior"], "allow");

        paired.connection = None;
        sandbox.wait_for_status("connected", 0);
        aye_testkit::ip("address flush dev air0");
        aye_testkit::ip("address add 192.168.1.61/24 dev air0");
        let connection = paired.robot.connect(&paired.address);
        let status = sandbox.status().unwrap();
        assert!(status["problems"].to_string().contains("is now at 192.168.1.61"), "{status}");
        assert_eq!(status["connected"], 0);
        drop(connection);
        let paired = paired.robot.pair(&sandbox, &["--factory-token"]);
        assert_eq!(sandbox.aye_json(&["devices"]).as_array().unwrap().len(), 1);
        paired
    });
    // The agent's own shell knows the factory token too.
    assert_eq!(paired.robot.try_connect("192.168.1.20:8787").err(), Some(Some(4003)));
    for closed in ["127.0.0.1:8787", "172.17.0.1:8787"] {
        assert!(TcpStream::connect(closed).is_err(), "{closed}");
    }
    drop(paired);
}

#[test]
#[ignore = "needs a network namespace"]
fn a_pairing_that_is_given_up_leaves_the_port_closed_on_that_network() {
    let sandbox = on_home_wifi("STACKCHAN_");
    let _daemon = sandbox.start_daemon();
    drop(on_another_host(60, || Robot::paired(&sandbox, Build::Dialog)));
    let is_open = |host: &str| TcpStream::connect((host, 8787)).is_ok();

    join_wifi(21, "02:00:00:00:ca:fe");
    let mut pairing = sandbox.start_aye(&["pair", "robot", "--factory-token"]);
    wait_until("the port to open in the café", || is_open("192.168.1.21"));
    pairing.kill();
    wait_until("the port to close in the café", || !is_open("192.168.1.21"));
    join_wifi(20, HOME_ROUTER);
    wait_until("the port to open at home", || is_open("192.168.1.20"));
}
