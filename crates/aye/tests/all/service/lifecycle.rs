//! The service beside autostart, `aye stop`, upgrades and `aye uninstall`.

use std::fs;

use aye_testkit::{Sandbox, Session, TcpClient, bash, wait_for};
use serde_json::{Value, json};

use super::{MANAGERS, calls, install, managed, stand_ins, tree};
use crate::doctor::doctor;

/// Waits for a daemon other than `earlier`, and returns its pid and whether the manager started it.
fn next_daemon(sandbox: &Sandbox, earlier: &Value) -> (Value, bool) {
    let status = wait_for("a new daemon", || sandbox.status().filter(|it| it["pid"] != *earlier));
    let managed = fs::read_to_string(stand_ins(sandbox).join("pid")).unwrap_or_default();
    (status["pid"].clone(), managed.trim().parse().ok() == status["pid"].as_u64())
}

#[test]
fn uninstalling_leaves_only_the_users_data_and_says_where() {
    for (manager, has_settings) in MANAGERS.into_iter().zip([true, false, true]) {
        let sandbox = managed();
        fs::remove_dir(sandbox.home.join(".claude")).unwrap();
        if has_settings {
            fs::create_dir(sandbox.home.join(".claude")).unwrap();
            fs::write(sandbox.settings(), "{\"model\": \"opus\"}\r\n").unwrap();
        }
        fs::create_dir_all(sandbox.home.join(".local/share")).unwrap();
        let before = tree(&sandbox.home);

        install(&sandbox, manager);
        install(&sandbox, manager);
        sandbox.aye(&["install", "--project", "."]);
        sandbox.aye(&["statusline", "--install"]);
        let (mut device, session) = (TcpClient::paired(&sandbox), Session::new(&sandbox));
        let mut hook = session.ask(&bash("make"));
        device.allow_next();
        assert_eq!(hook.decision()["behavior"], "allow");

        sandbox.aye(&["uninstall", "--project", "."]);
        doctor(&sandbox).has("ok service", "starts the daemon at login", "");
        let said = sandbox.aye(&["uninstall"]);
        assert!(said.contains(&format!("stay in {}.", sandbox.data().display())), "{said}");
        let backup = said.lines().find_map(|line| line.strip_prefix("A backup is in ")).unwrap();
        assert!(fs::exists(backup.trim_end_matches('.')).unwrap());
        assert_eq!(sandbox.status(), None);

        let mut after = tree(&sandbox.home);
        let data: Vec<_> =
            after.extract_if(.., |path, _| path.starts_with(sandbox.data())).collect();
        assert_eq!(after, before, "{manager}");
        for (path, _) in data {
            let name = path.file_name().unwrap().to_string_lossy();
            assert!(
                [".app", ".sock", ".reg", "service"].iter().all(|it| !name.contains(it)),
                "{name}"
            );
        }
        assert!(["registry", "loaded"].iter().all(|it| !stand_ins(&sandbox).join(it).exists()));
        assert_eq!(sandbox.log()[0]["verdict"], "allow");
    }
}

#[test]
fn sessions_stops_and_upgrades_all_go_through_the_manager() {
    for (manager, stop) in
        [("systemd", "systemctl --user stop aye.service\n"), ("launchd", "/local.aye.daemon\n")]
    {
        let mut sandbox = managed();
        sandbox.install_programs("bin");
        let start_session =
            |sandbox: &Sandbox| Session::new(sandbox).send("SessionStart", &json!({}));
        start_session(&sandbox);
        let (own, is_managed) = next_daemon(&sandbox, &Value::Null);
        assert!(!is_managed);
        install(&sandbox, manager);
        let (first, is_managed) = next_daemon(&sandbox, &own);
        assert!(is_managed);

        assert_eq!(sandbox.aye(&["stop"]), "Stopped.\n");
        assert!(calls(&sandbox).ends_with(stop) && sandbox.status().is_none());
        start_session(&sandbox);
        let (second, is_managed) = next_daemon(&sandbox, &first);
        assert!(is_managed);

        sandbox.install_programs("bin");
        start_session(&sandbox);
        let (upgraded, is_managed) = next_daemon(&sandbox, &second);
        assert!(is_managed && sandbox.status().unwrap()["outdated"] == false);

        // With the manager out of reach, prompts still need a daemon.
        sandbox.aye(&["stop"]);
        fs::write(stand_ins(&sandbox).join("down"), "").unwrap();
        start_session(&sandbox);
        let (alone, is_managed) = next_daemon(&sandbox, &upgraded);
        assert!(!is_managed);
        // At the next login, the service takes its place.
        let service = sandbox.start_aye(&["daemon", "--service"]);
        assert_eq!(next_daemon(&sandbox, &alone).0, service.id());
        sandbox.aye(&["uninstall"]);
        assert!(!sandbox.home.join(".config").exists() && !sandbox.home.join("Library").exists());
    }
}

#[test]
fn a_moved_or_disabled_service_is_found_and_mended() {
    let mut sandbox = managed();
    install(&sandbox, "systemd");
    let unit = sandbox.home.join(".config/systemd/user/aye.service");
    fs::remove_file(unit.with_file_name("default.target.wants/aye.service")).unwrap();
    doctor(&sandbox).has("fault service", "disabled", "aye install --service");
    sandbox.install_programs("moved");
    doctor(&sandbox).has("fault service", "not this aye", "aye install --service");
    sandbox.aye(&["install"]);
    assert!(fs::read_to_string(&unit).unwrap().contains("/moved/aye\""));
    doctor(&sandbox).has("ok service", "", "");

    sandbox.aye(&["uninstall", "--service"]);
    assert!(!unit.exists());
    doctor(&sandbox).has("ok hooks", "", "").has("ok daemon", "is running", "");
}

#[test]
fn a_service_that_cannot_be_installed_leaves_the_hooks_and_nothing_else() {
    let sandbox = managed();
    let arguments = ["install", "--service", "--service-manager", "systemd"];
    fs::write(stand_ins(&sandbox).join("down"), "").unwrap();
    let _daemon = sandbox.start_daemon();
    let said = sandbox.aye_fails(&arguments);
    assert!(sandbox.status().is_some(), "running sessions were left without a daemon");
    assert!(said.contains("the hooks work") && said.contains("Failed to connect to bus"), "{said}");
    assert!(sandbox.settings().exists() && !sandbox.home.join(".config").exists());
    assert!(sandbox.aye(&["uninstall", "--service"]).contains("No service"));

    let unit = sandbox.home.join(".config/systemd/user/aye.service");
    fs::create_dir_all(unit.parent().unwrap()).unwrap();
    fs::write(&unit, "# mine").unwrap();
    assert!(sandbox.aye_fails(&arguments).contains("is not aye's own"));
    sandbox.aye(&["uninstall"]);
    assert_eq!(fs::read_to_string(unit).unwrap(), "# mine");
}

#[test]
fn a_unit_that_the_user_wrote_over_ours_is_left_alone_in_any_encoding() {
    const GBK: &[u8] = b"# \xce\xd2\xb5\xc4";
    let sandbox = managed();
    install(&sandbox, "systemd");
    let unit = sandbox.home.join(".config/systemd/user/aye.service");
    fs::write(&unit, GBK).unwrap();
    sandbox.aye(&["uninstall"]);
    assert!(sandbox.aye_fails(&["install", "--service"]).contains("is not aye's own"));
    assert_eq!(fs::read(unit).unwrap(), GBK);
}

#[test]
fn the_sockets_folder_of_a_long_home_goes_too() {
    let mut sandbox = managed();
    let home = sandbox.root().join("long ".repeat(20));
    sandbox.env.insert("AYE_HOME", home.clone().into());
    install(&sandbox, "systemd");
    let sockets = aye_os::Home::at(&home).hook_socket().with_file_name("");
    assert!(sockets.exists() && !sockets.starts_with(&home));
    sandbox.aye(&["uninstall"]);
    assert!(!sockets.exists());
}
