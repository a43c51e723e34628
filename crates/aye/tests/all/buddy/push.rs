use std::collections::BTreeMap;
use std::fs;

use aye_testkit::stick::{Advert, Bus, Stick};
use aye_testkit::{Sandbox, Session, Terminal, bash};
use serde_json::json;

use super::on_usb;
use crate::sandbox;

type Files = BTreeMap<String, Vec<u8>>;

const MANIFEST: &str = r##"{"name": "toad", "colors": {"body": "#6B8E23"},
    "states": {"idle": ["idle.gif", "idle.gif"], "busy": "busy.gif"}}"##;

fn gif(size: usize) -> Vec<u8> {
    b"GIF89a\x60\0\x64\0".iter().copied().chain((0..=255).cycle()).take(size).collect()
}

fn pack(size: usize) -> Files {
    let files =
        [("manifest.json", MANIFEST.into()), ("idle.gif", gif(size)), ("busy.gif", gif(300))];
    files.into_iter().map(|(name, content)| (name.to_owned(), content)).collect()
}

/// Makes them the project's folder "pack".
fn write(sandbox: &Sandbox, files: &Files) {
    let folder = sandbox.project.join("pack");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("sources")).unwrap();
    fs::write(folder.join(".DS_Store"), "left out").unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.join(name), content).unwrap());
}

#[test]
fn a_pack_arrives_whole_and_a_prompt_in_the_middle_is_answered() {
    let (sandbox, stick, _usb) = on_usb();
    write(&sandbox, &pack(25_000));
    let mut push = sandbox.start_aye(&["buddy", "push", "pack"]);
    stick.wait_until("the upload", |it| !it.pack.is_empty());
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    stick.ready_prompt(|_| true);
    stick.press(true);
    assert_eq!(hook.decision()["behavior"], "allow");
    assert_eq!(push.wait(), Some(0), "{}", push.stderr());
    assert!(stick.firmware().pack == pack(25_000));
}

#[test]
#[ignore = "needs dbus-daemon and tmux"]
fn over_bluetooth_with_a_progress_bar_and_one_push_at_a_time() {
    let (sandbox, stick) = (sandbox(), Stick::default());
    let bus = Bus::start(&sandbox);
    let bluez = bus.start_bluez();
    bluez.pair(&sandbox, &stick, Advert { mtu: 23, ..Advert::STOCK });
    write(&sandbox, &pack(5_000));
    sandbox.aye(&["buddy", "push", "pack"]);
    assert!(stick.firmware().pack == pack(5_000));

    write(&sandbox, &pack(1_700_000));
    let aye = sandbox.program("aye");
    let terminal = Terminal::start(&sandbox, &[aye.to_str().unwrap(), "buddy", "push", "pack"]);
    terminal.wait_for("/1.62 MiB");
    assert!(sandbox.aye_fails(&["buddy", "push", "pack"]).contains("another pack is being pushed"));
}

#[test]
fn a_bad_pack_is_refused_before_the_old_one_is_erased() {
    let (sandbox, stick, _usb) = on_usb();
    stick.firmware().pack = pack(400);
    let edited = |from: &str, to: &str| ("manifest.json", MANIFEST.replace(from, to).into_bytes());
    let manifest = |json: serde_json::Value| ("manifest.json", json.to_string().into_bytes());
    for ((name, content), complaint) in [
        (edited("}}", "},}"), "trailing comma at line 2"),
        (("manifest.json", b"{\"name\": \"caf\xe9\"}".into()), "not saved as UTF-8"),
        (edited("toad", "../toad"), "no slash"),
        (edited("toad", "a-name-of-twenty-four-ch"), "1 to 23"),
        (edited("#6B8E23", "olive"), "not \"#RRGGBB\""),
        (edited("busy.gif", "Busy.gif"), "not in the folder"),
        (edited("busy.gif", "../busy.gif"), "not in the folder"),
        (
            manifest(json!({"mode": "Text", "states": {"idle": {"frames": ["o"]}}})),
            "\"mode\" must be",
        ),
        (edited("states", "sates"), "\"states\" must have"),
        (manifest(json!({"states": {"idle": vec!["idle.gif"; 33]}})), "the limit is 32"),
        (
            manifest(json!({"mode": "text", "states": {"idle": {"frames": ["x".repeat(20)]}}})),
            "19 bytes",
        ),
        (("busy.gif", b"\x89PNG and so on".into()), "not a GIF"),
        (("a-file-name-of-thirty-two-ch.gif", gif(20)), "1 to 31"),
        (("idle.gif", gif(1_800_000)), "limited to 1800000 bytes"),
    ] {
        write(&sandbox, &pack(400).into_iter().chain([(name.to_owned(), content)]).collect());
        let said = sandbox.aye_fails(&["buddy", "push", "pack"]);
        assert!(said.contains(complaint), "{said}");
    }
    assert!(sandbox.aye_fails(&["buddy", "push", "."]).contains("no manifest.json"));
    write(&sandbox, &pack(9_000));
    for (storage, complaint) in [(0, "factory reset"), (12_000, "has room for 12000")] {
        stick.firmware().storage = storage;
        let said = sandbox.aye_fails(&["buddy", "push", "pack"]);
        assert!(said.contains(complaint) && said.contains("the old pack is untouched"), "{said}");
    }
    assert!(!stick.firmware().heard.iter().any(|line| line["cmd"] == "char_begin"));
}

#[test]
fn a_manifest_saved_on_windows_is_sent_as_the_firmware_can_read_it() {
    let (sandbox, stick, _usb) = on_usb();
    let text = "{\"mode\": \"text\",\r\n\"states\": {\"idle\": {\"frames\": [\"(o_o)\"]}}}\r\n";
    write(&sandbox, &[("manifest.json".to_owned(), format!("\u{feff}{text}").into())].into());
    assert!(sandbox.aye(&["buddy", "push", "pack/"]).contains("Pushed pack"));
    assert_eq!(stick.firmware().pack["manifest.json"], text.as_bytes());
}

#[test]
fn an_upload_that_breaks_off_says_so() {
    let (sandbox, stick, usb) = on_usb();
    write(&sandbox, &pack(1_000_000));
    let mut push = sandbox.start_aye(&["buddy", "push", "pack"]);
    stick.wait_until("the upload", |it| !it.pack.is_empty());
    drop(usb);
    assert_eq!(push.wait(), Some(1));
    assert!(push.stderr().contains("no whole pack now, so push again"), "{}", push.stderr());
}
