//! Every file that people edit, as they really save it. Each form gives the clean file's result, or
//! a message that names the cause; and none loosens a rule.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use aye_testkit::telegram::Telegram;
use aye_testkit::{Sandbox, Session, bash};
use serde_json::{Value, json};

type Form = (&'static str, fn(&Path, &str));

/// These read like the clean file.
const SOUND: [Form; 8] = [
    ("clean", |path, text| write(path, text)),
    ("a byte order mark", |path, text| write(path, format!("\u{feff}{text}"))),
    ("CRLF", |path, text| write(path, text.replace('\n', "\r\n"))),
    ("no last newline", |path, text| write(path, text.trim_end())),
    ("UTF-16 from PowerShell", |path, text| {
        write(path, utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes))
    }),
    ("big-endian UTF-16", |path, text| write(path, utf16(text, u16::to_be_bytes))),
    ("a link", |path, text| {
        write(&path.with_file_name("我的 copy"), text);
        symlink("我的 copy", path).unwrap();
    }),
    ("read-only", |path, text| {
        write(path, text);
        fs::set_permissions(path, PermissionsExt::from_mode(0o444)).unwrap();
    }),
];

/// These cannot be read, each for the cause that it is named after.
const UNREADABLE: [Form; 5] = [
    // GBK, as Notepad once saved Chinese.
    ("not saved as UTF-8", |path, text| {
        write(path, [text.as_bytes(), b"# \xb2\xe2\xca\xd4\n"].concat())
    }),
    ("not saved as UTF-8", |path, text| write(path, &utf16(text, u16::to_le_bytes)[2..])),
    // What a power cut can leave.
    ("not saved as UTF-8", |path, text| write(path, vec![0; text.len()])),
    ("a link to something that is missing", |path, _| symlink("unmounted/file", path).unwrap()),
    ("not a regular file", |path, _| fs::create_dir(path).unwrap()),
];

const RULES: &str = "[rules]\nguard = \"risky\"\ndeny = [\n    \"cat 秘密*\",\n]\n";

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::write(path, content).unwrap();
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

fn save(path: &Path, text: &str, (_, form): Form) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    form(path, text);
}

/// Its home and its project have spaces and Chinese in their names.
fn sandbox() -> Sandbox {
    let mut sandbox = crate::sandbox();
    sandbox.home = sandbox.home.with_file_name("李 明");
    sandbox.project = sandbox.home.join("我的 项目");
    fs::create_dir_all(&sandbox.project).unwrap();
    sandbox.env.insert("HOME", sandbox.home.clone().into());
    sandbox
}

fn config(sandbox: &Sandbox) -> PathBuf {
    sandbox.home.join(".config/aye/config.toml")
}

fn verdict(session: &Session, command: &str) -> Value {
    session.send("PreToolUse", &bash(command))["hookSpecificOutput"]["permissionDecision"].take()
}

#[test]
fn rules_hold_in_every_form_and_outlast_every_accident() {
    let accidents: [Form; 5] = [
        ("it is empty, but had rules", |path, _| write(path, "")),
        ("line 4", |path, text| write(path, &text[..text.len() - 5])),
        ("line 2", |path, text| write(path, text.replace('"', "“"))),
        ("belongs under [rules], not [ruels]", |path, text| {
            write(path, text.replace("rules", "ruels"))
        }),
        ("belongs under [rules], not [usage]", |path, text| {
            write(path, text.replace("deny", "[usage]\ndeny"))
        }),
    ];
    for is_projects in [false, true] {
        let sandbox = sandbox();
        let file = if is_projects { sandbox.project.join(".aye.toml") } else { config(&sandbox) };
        let session = Session::new(&sandbox);
        let verdicts = || json!(["cat 秘密.txt", "git push", "ls"].map(|it| verdict(&session, it)));
        for form in SOUND {
            save(&file, RULES, form);
            assert_eq!(verdicts(), json!(["deny", "ask", "allow"]), "{}", form.0);
        }
        for form in UNREADABLE.into_iter().chain(accidents) {
            save(&file, RULES, form);
            assert_eq!(verdicts(), json!(["deny", "ask", null]), "{}", form.0);
            let told = session.send("SessionStart", &json!({})).to_string();
            assert!(told.contains(form.0) && told.contains(".toml"), "{}: {told}", form.0);
            assert!(is_projects || sandbox.aye_fails(&["rules", "allow", "make"]).contains(form.0));
        }
        fs::remove_file(file).unwrap();
        assert_eq!(verdicts(), json!(["allow", null, "allow"]));
    }
}

#[test]
fn a_linked_folder_of_settings_that_goes_missing_loosens_nothing() {
    let sandbox = sandbox();
    let (dotfiles, session) = (sandbox.home.join("dotfiles"), Session::new(&sandbox));
    save(&dotfiles.join("config.toml"), RULES, SOUND[0]);
    save(
        &sandbox.home.join(".config/aye"),
        "",
        ("", |path, _| symlink("../dotfiles", path).unwrap()),
    );
    assert_eq!(verdict(&session, "cat 秘密.txt"), "deny");
    fs::remove_dir_all(dotfiles).unwrap();
    assert_eq!(verdict(&session, "cat 秘密.txt"), "deny");
}

#[test]
fn a_rule_is_added_to_every_form_and_the_form_is_kept() {
    let sandbox = sandbox();
    let (file, add) = (config(&sandbox), ["rules", "deny", "--global", "make"]);
    for form in SOUND {
        save(&file, RULES, form);
        let read = || aye_os::read_text(&file).unwrap().unwrap();
        let before = read();
        if form.0 == "read-only" {
            assert!(sandbox.aye_fails(&add).contains("read-only") && read() == before);
            continue;
        }
        sandbox.aye(&add);
        let newline = if before.contains('\r') { "\r\n" } else { "\n" };
        let expected = before.replace("*\",", &format!("*\",{newline}    \"make\","));
        assert_eq!(
            (read().trim_end(), file.is_symlink()),
            (expected.trim_end(), form.0 == "a link")
        );
    }
}

#[test]
fn claude_codes_rules_are_obeyed_and_its_settings_edited_in_every_form() {
    const SETTINGS: &str = "{\n  \"permissions\": {\"deny\": [\"Bash(cat 秘密*)\"]}\n}\n";
    let sandbox = sandbox();
    let (file, session) = (sandbox.settings(), Session::new(&sandbox));
    let verdicts = || json!(["cat 秘密.txt", "ls"].map(|it| verdict(&session, it)));
    for form in SOUND {
        save(&file, SETTINGS, form);
        assert_eq!(verdicts(), json!([null, "allow"]), "{}", form.0);
        if form.0 == "read-only" {
            assert!(sandbox.aye_fails(&["install"]).contains("read-only"));
            continue;
        }
        let before = aye_os::read_text(&file).unwrap().unwrap();
        sandbox.aye(&["install"]);
        assert!(fs::read_to_string(&file).unwrap().contains("aye-hook"), "{}", form.0);
        sandbox.aye(&["uninstall"]);
        assert_eq!(fs::read_to_string(&file).unwrap(), before);
    }
    for form in UNREADABLE {
        save(&file, SETTINGS, form);
        assert_eq!(verdicts(), json!([null, null]), "{}", form.0);
        if file.is_symlink() {
            sandbox.aye(&["install"]);
            assert!(file.is_symlink() && fs::read_to_string(&file).unwrap().contains("aye-hook"));
            fs::remove_dir_all(file.with_file_name("unmounted")).unwrap();
        } else {
            assert!(sandbox.aye_fails(&["install"]).contains(form.0));
        }
    }
    save(&file, "", SOUND[1]);
    assert_eq!(verdicts(), json!(["allow", "allow"]));
    sandbox.aye(&["install"]);
}

#[test]
fn the_daemons_settings_are_read_in_every_form() {
    let sandbox = sandbox();
    let session = Session::new(&sandbox);
    session.write_reply("m1", &json!({"type": "text", "text": "Done."}));
    let prices = "[usage.prices.claude-opus-5-6]\ninput = 1e4\noutput = 0\ncache_read = 0\ncache_write_5m = 0\ncache_write_1h = 0\n";
    for form in SOUND {
        save(&config(&sandbox), &format!("autostart = false\n{prices}"), form);
        session.send("SessionStart", &json!({}));
        assert_eq!(sandbox.aye_json(&["usage"])["total"]["cost_usd"], 1.0, "{}", form.0);
        assert_eq!(sandbox.status(), None, "{}", form.0);
    }
    for form in UNREADABLE {
        save(&config(&sandbox), prices, form);
        assert!(sandbox.aye_fails(&["usage"]).contains(form.0));
    }
}

#[test]
fn a_mistake_in_the_settings_sends_no_prompt_where_a_route_forbade_it() {
    let (sandbox, telegram) = (sandbox(), Telegram::start());
    let routes = "[push]\ndelay = 0\n[[push.route]]\nto = 'telegram'\nrisk = 'destructive'\n";
    sandbox.write_config(routes);
    telegram.pair(&sandbox);
    sandbox.aye(&["stop"]);
    sandbox.write_config(&format!("{routes}delya = 5\n"));
    sandbox.aye(&["away"]);
    assert!(sandbox.aye(&["status"]).contains("line 6: unknown field `delya`"));
    let session = Session::new(&sandbox);
    let _plain = session.ask(&bash("make private"));
    sandbox.wait_for_status("prompts", 1);
    let _risky = session.ask(&bash("git push --force"));
    telegram.wait_for("git push --force");
    assert!(!format!("{:?}", telegram.chat().messages).contains("private"));
}

#[test]
fn the_supervisors_files_are_read_in_every_form() {
    const YAML: &str = "notify:\n  command: 通知\u{a0}--now\n";
    const STATE: &str =
        "{\"sessions\": {\n  \"解析\": {\"status\": \"running\", \"maxNudges\": \"三\"}\n}}\n";
    let sandbox = sandbox();
    let (yaml, state) =
        (sandbox.project.join(".claude-code-supervisor.yml"), sandbox.home.join("state.json"));
    let watchdog = || {
        let mut pass = sandbox.start_aye(&["watchdog", state.to_str().unwrap()]);
        pass.wait();
        pass.stdout() + &pass.stderr()
    };
    sandbox.write_config("[supervisor]\nnotify.command = 'true'");
    for form in SOUND {
        save(&yaml, YAML, form);
        assert!(sandbox.aye(&["trust"]).contains("notify: 通知 --now\n"), "{}", form.0);
        save(&state, STATE, form);
        let told = watchdog();
        let is_stamped = aye_os::read_text(&state).unwrap().unwrap().contains("lastWatchdogAt");
        let expected = if form.0 == "read-only" {
            "it is read-only"
        } else {
            "in 解析: maxNudges is \"三\""
        };
        assert!(
            told.contains(expected) && is_stamped != (form.0 == "read-only"),
            "{}: {told}",
            form.0
        );
    }
    for form in UNREADABLE {
        save(&yaml, YAML, form);
        assert!(sandbox.aye_fails(&["trust"]).contains(form.0));
        save(&state, STATE, form);
        assert!(watchdog().contains(form.0));
    }
    save(&state, "", SOUND[1]);
    assert!(watchdog().contains("it is empty"));
}

#[test]
fn matchers_are_imported_from_every_form() {
    const MATCHERS: &str = "always_ask = [\n  '^部署',\n]\n";
    let sandbox = sandbox();
    let (file, import) =
        (sandbox.project.join("旧 matchers.toml"), ["rules", "import", "旧 matchers.toml"]);
    for form in SOUND {
        save(&file, MATCHERS, form);
        sandbox.aye(&import);
        assert!(fs::read_to_string(config(&sandbox)).unwrap().contains("\"Regex(^部署)\""));
        fs::remove_file(config(&sandbox)).unwrap();
    }
    for form in UNREADABLE {
        save(&file, MATCHERS, form);
        assert!(sandbox.aye_fails(&import).contains(form.0));
    }
}

#[test]
fn a_packs_manifest_is_read_in_every_form() {
    use aye_devices::buddy::pack::Pack;
    const MANIFEST: &str = "{\"name\": \"toad\", \"mode\": \"text\",\n \"states\": {\"idle\": {\"frames\": [\"o_o\"]}}}\n";
    let sandbox = sandbox();
    let folder = sandbox.project.join("角色 包");
    let read = |form| {
        let _ = fs::remove_dir_all(&folder);
        save(&folder.join("manifest.json"), MANIFEST, form);
        // Every file in the folder would be sent, and the firmware takes only ASCII names.
        if fs::rename(folder.join("我的 copy"), sandbox.project.join("copy")).is_ok() {
            save(
                &folder.join("manifest.json"),
                "",
                ("", |path, _| symlink("../copy", path).unwrap()),
            );
        }
        Pack::read(&folder).map(|pack| pack.name)
    };
    SOUND.into_iter().for_each(|form| assert_eq!(read(form).as_deref(), Ok("toad"), "{}", form.0));
    UNREADABLE
        .into_iter()
        .for_each(|form| assert!(read(form).unwrap_err().contains("manifest.json")));
}

#[test]
fn a_robots_env_file_is_read_in_every_form() {
    const VARIABLES: &str = "STACKCHAN_PAIRING_TOKEN=\"open sesame\"\n# 注释\nSTACKCHAN_LOG_LEVEL=info\nSTACKCHAN_PREVIEW_PORT=八十\n";
    let sandbox = sandbox();
    let complaint = |form| {
        save(&sandbox.project.join(".env"), VARIABLES, form);
        sandbox.aye_fails(&["pair", "robot", "--env-file", ".env"])
    };
    for form in SOUND {
        assert!(
            complaint(form).contains("STACKCHAN_PREVIEW_PORT: 八十 is not a port"),
            "{}",
            form.0
        );
    }
    UNREADABLE.into_iter().for_each(|form| assert!(complaint(form).contains(form.0)));
}
