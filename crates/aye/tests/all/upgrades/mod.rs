//! What each release stored must open whole. `tests/releases` has a home folder from each.

mod recording;

use std::fs;
use std::path::{Path, PathBuf};

use aye_core::supervisor::Ledger;
use aye_simulator::{Model, SimulatedBoard, Simulator};
use aye_store::Store;
use aye_testkit::robot::{Build, Robot};
use aye_testkit::{
    Http, Sandbox, Session, TcpClient, bash, isolate_network, join_wifi, on_another_host,
    wait_until,
};
use serde_json::{Value, json};

/// Stands for the home folder in the files that are text.
const HOME: &str = "{HOME}";
/// Each listing is kept as the release printed it.
const LISTINGS: [&str; 4] = ["log -n 0", "devices", "usage", "rules"];
/// Where a release's folders belong in a home.
const FOLDERS: [(&str, &str); 3] =
    [("config", ".config/aye"), ("data", ".local/share/aye"), ("claude", ".claude")];

fn releases_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

fn releases() -> Vec<PathBuf> {
    let all: Vec<_> = releases_folder().read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!all.is_empty());
    all
}

fn copy_folder(from: &Path, to: &Path, (old, new): (&str, &str)) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if source.extension().is_some_and(|end| end == "lock" || end == "pid") {
            continue;
        } else if source.is_dir() {
            copy_folder(&source, &target, (old, new));
        } else if let Ok(text) = fs::read_to_string(&source) {
            fs::write(target, text.replace(old, new)).unwrap();
        } else if source.is_file() {
            fs::copy(source, target).unwrap();
        }
    }
}

/// A home with a release's files, and what that release said of them.
fn restore(release: &Path) -> (Sandbox, Value) {
    let mut sandbox = crate::sandbox();
    sandbox.env.insert("TZ", "UTC".into());
    let home = sandbox.home.to_str().unwrap();
    for (kept, place) in FOLDERS {
        copy_folder(&release.join(kept), &sandbox.home.join(place), (HOME, home));
    }
    let told = fs::read_to_string(release.join("told.json")).unwrap().replace(HOME, home);
    (sandbox, serde_json::from_str(&told).unwrap())
}

fn listing(sandbox: &Sandbox, command: &str) -> Value {
    let printed = sandbox.aye(&command.split(' ').chain(["--json"]).collect::<Vec<_>>());
    let mut values: Vec<Value> =
        serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect();
    if command == "usage" {
        // The rest depends on the day, and on the built-in prices.
        return values[0]["total"].take();
    }
    values.into()
}

/// Later releases may add fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => fields
            .iter()
            .for_each(|(name, then)| assert_holds(&now[name], then, &format!("{place}.{name}"))),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

fn check_stored(release: &Path) {
    let (sandbox, told) = restore(release);
    let home = aye_os::Home { config: sandbox.home.join(".config/aye"), data: sandbox.data() };
    // The store passes over JSON that it cannot read, so each row is compared with what it gave.
    let raw = rusqlite::Connection::open(home.database()).unwrap();
    let rows = |select: &str| -> Value {
        let mut select = raw.prepare(select).unwrap();
        let texts = select.query_map([], |row| row.get::<_, String>(0)).unwrap();
        texts.map(|json| serde_json::from_str::<Value>(&json.unwrap()).unwrap()).collect()
    };
    let sessions = rows("SELECT origin FROM sessions");
    let records = rows("SELECT record FROM supervisor WHERE session != ''");
    let ledger = rows("SELECT record FROM supervisor WHERE session = ''");
    let store = Store::open(&home.database()).unwrap();
    let origins: Vec<_> = store.sessions().unwrap().into_iter().map(|(origin, _)| origin).collect();
    let supervisor = store.supervisor().unwrap();
    assert!(!origins.is_empty() && supervisor.0 != Ledger::default() && !supervisor.1.is_empty());
    assert_holds(
        &json!([origins, [supervisor.0], supervisor.1]),
        &json!([sessions, ledger, records]),
        "rows",
    );

    for command in LISTINGS {
        assert_holds(&listing(&sandbox, command), &told[command], command);
    }
    assert!(!aye_config::load::<aye_config::Config>(&home.config_file()).unwrap().autostart);
    sandbox.aye(&["uninstall"]);
    assert_eq!(fs::read_to_string(sandbox.settings()).unwrap(), recording::SETTINGS);
}

fn check_daemon(release: &Path) {
    let (mut sandbox, told) = restore(release);
    sandbox.env.retain(|name, _| !name.contains("_PORT") && !name.contains("_HOST"));
    let certificate = || fs::read(sandbox.data().join("certificate.pem")).unwrap();
    let trusted = certificate();
    join_wifi(20, recording::ROUTER);
    let _daemon = sandbox.start_daemon();
    let status = sandbox.status().unwrap();
    assert_eq!(
        (&status["presence"], &status["devices"]),
        (&json!("away"), &json!(told["devices"][0].as_array().unwrap().len()))
    );
    assert!(
        !status["problems"].to_string().contains("config.toml")
            && !status["problems"].to_string().contains("damaged"),
        "{status:#}"
    );
    // Each of these is started from a saved setting.
    for kind in ["ntfy", "telegram", "192.168.1.20:9876", "192.168.1.20:18789"] {
        let accounts = || sandbox.status().unwrap()["transports"].to_string();
        wait_until(kind, || accounts().contains(kind));
    }
    assert_eq!(sandbox.aye_json(&["buddy", "status"]).as_array().map(Vec::len), Some(2));
    assert!(sandbox.overview().to_string().contains(recording::GOAL));
    wait_until("the spooled verdict", || {
        json!(sandbox.log()).to_string().contains(recording::SPOOLED)
    });

    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    TcpClient::paired_with(&told["tcp"]).allow_next();
    assert_eq!(hook.decision()["behavior"], "allow");
    let device = |kind: &str| {
        Http::with_token(
            told["api"]["url"].as_str().unwrap(),
            told[kind]["token"].as_str().unwrap(),
        )
    };
    for kind in ["api", "web", "phone"] {
        device(kind).get("/api/prompts");
    }
    let granted = device("api")
        .post(&format!("/api/sessions/{}/messages", session.id), json!({"text": "hi"}));
    assert_eq!((granted.0, certificate()), (202, trusted));
    on_another_host(recording::ROBOT, || {
        let mut robot = Robot::new(Build::Stock);
        robot.device_id = told["robot"]["device_id"].as_str().unwrap().to_owned();
        let _connection = robot.connect(told["robot"]["address"].as_str().unwrap());
        wait_until("the stock robot", || device_is_connected(&sandbox, &told["robot"]["id"]));
    });
    assert_eq!(device("api").get("/api/completion-tts")["volume"], 33);
    let memory = fs::read(release.join("robot.bin")).unwrap();
    let _own = Simulator::start(SimulatedBoard::with_memory(Model::Stackchan, &memory).unwrap());
    wait_until("aye's firmware", || device_is_connected(&sandbox, &told["firmware"]));
}

fn device_is_connected(sandbox: &Sandbox, id: &Value) -> bool {
    let devices = sandbox.aye_json(&["devices"]);
    devices.as_array().unwrap().iter().any(|it| it["id"] == *id && it["connected"] == true)
}

#[test]
fn what_each_release_stored_reads_as_it_did() {
    releases().iter().for_each(|release| check_stored(release));
}

#[test]
#[ignore = "needs a network namespace"]
fn each_releases_devices_and_supervision_go_on_with_todays_daemon() {
    for release in releases() {
        isolate_network();
        check_daemon(&release);
    }
}

/// With `AYE_RELEASE=NAME`, the recording is kept under that name.
#[test]
#[ignore = "needs a network namespace and dbus-daemon"]
fn todays_files_can_be_recorded() {
    let scratch = tempfile::tempdir().unwrap();
    let kept = std::env::var_os("AYE_RELEASE").map(|name| releases_folder().join(name));
    assert!(!kept.as_deref().is_some_and(Path::exists), "a release's files never change");
    let release = kept.as_deref().unwrap_or(scratch.path());
    recording::record(release);
    check_stored(release);
}
