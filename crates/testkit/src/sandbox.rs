//! A scratch home with a project in it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Process, poll, wait_until};

pub struct Sandbox {
    root: TempDir,
    /// The folder with `aye` and `aye-hook`.
    pub programs: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    /// The whole environment of every program that runs here.
    pub env: BTreeMap<&'static str, OsString>,
}

impl Sandbox {
    /// `aye` is the path of the program under test.
    pub fn new(aye: impl AsRef<Path>) -> Sandbox {
        let root = tempfile::Builder::new().prefix("aye-").tempdir().unwrap();
        // macOS's temporary folder is behind a symlink; Windows's canonical paths are unusual.
        let base =
            if cfg!(unix) { root.path().canonicalize().unwrap() } else { root.path().to_owned() };
        let (home, temporary) = (base.join("home"), base.join("tmp"));
        let project = home.join("project");
        for folder in [&project, &temporary, &home.join(".claude")] {
            fs::create_dir_all(folder).unwrap();
        }
        let mut env = BTreeMap::from([
            ("HOME", home.clone().into()),
            ("TMPDIR", temporary.clone().into()),
            ("TMUX_TMPDIR", temporary.into()),
            ("PATH", "/usr/bin:/bin".into()),
            ("SHELL", "/bin/bash".into()),
            ("LANG", "C.UTF-8".into()),
            // Never the real Bluetooth. Nothing is there unless a test starts a bus.
            ("DBUS_SYSTEM_BUS_ADDRESS", format!("unix:path={}/bus", base.display()).into()),
            // Tests that want the defaults isolate their network, and remove these.
            ("CCBB_TCP_HOST", "127.0.0.1".into()),
            ("CCBB_TCP_PORT", "0".into()),
            ("STACKCHAN_LOCAL_HOST", "127.0.0.1".into()),
            ("STACKCHAN_LOCAL_PORT", "0".into()),
            ("AYE_WEB_PORT", "0".into()),
        ]);
        if cfg!(windows) {
            env.insert("USERPROFILE", home.clone().into());
            env.insert("APPDATA", home.join(".config").into());
            env.insert("LOCALAPPDATA", home.join(".local/share").into());
            env.extend(env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        }
        Sandbox { root, programs: aye.as_ref().parent().unwrap().to_owned(), home, project, env }
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn data(&self) -> PathBuf {
        self.home.join(".local/share/aye")
    }

    pub fn settings(&self) -> PathBuf {
        self.home.join(".claude/settings.json")
    }

    pub fn projects(&self) -> PathBuf {
        self.home.join(".claude/projects")
    }

    /// Picks a time zone in which it is about noon, so that a test never straddles midnight.
    pub fn at_noon(mut self) -> Sandbox {
        let hour = jiff::Timestamp::now().as_second() / 3600 % 24;
        self.env.insert("TZ", format!("NOON{}", hour - 12).into());
        self
    }

    pub fn write_config(&self, toml: &str) {
        fs::create_dir_all(self.home.join(".config/aye")).unwrap();
        fs::write(self.home.join(".config/aye/config.toml"), toml).unwrap();
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.programs.join(format!("{name}{}", env::consts::EXE_SUFFIX))
    }

    /// Copies `aye` and `aye-hook` into a folder of the sandbox, as an upgrade would, and runs them
    /// from there from now on.
    pub fn install_programs(&mut self, folder: &str) {
        let folder = self.home.with_file_name(folder);
        // Copied by another process: a file that this one had open could not be run by its other threads.
        let script = r#"mkdir -p "$2" && for name in aye aye-hook; do
            cp "$1/$name" "$2/new" && mv "$2/new" "$2/$name" || exit; done"#;
        let mut copy = self.command("sh");
        copy.args(["-c", script, "sh"]).args([&self.programs, &folder]);
        assert!(copy.status().unwrap().success());
        self.programs = folder;
    }

    /// Puts a shell script on the sandbox's `PATH`, in place of a program.
    pub fn stand_in(&mut self, name: &str, script: &str) {
        let folder = self.home.with_file_name("stand-ins");
        self.write_script(&folder.join(name), script);
        self.env.insert("PATH", format!("{}:/usr/bin:/bin", folder.display()).into());
    }

    /// Writes a shell script that can be run.
    pub fn write_script(&self, path: &Path, script: &str) {
        let write = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""#;
        let mut shell = self.command("sh");
        assert!(shell.args(["-c", write, "sh"]).arg(path).arg(script).status().unwrap().success());
    }

    /// A command that runs in the project, with nothing of the caller's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.project);
        command
    }

    pub fn start_aye(&self, arguments: &[&str]) -> Process {
        self.type_into_aye(arguments, "")
    }

    pub fn type_into_aye(&self, arguments: &[&str], input: &str) -> Process {
        Process::with_input(self.command(self.program("aye")).args(arguments), input.as_bytes())
    }

    /// Runs `aye`, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn aye(&self, arguments: &[&str]) -> String {
        let mut aye = self.start_aye(arguments);
        assert_eq!(aye.wait(), Some(0), "aye {arguments:?}: {}", aye.stderr());
        aye.stdout()
    }

    /// Runs `aye`, which must fail, and returns its complaint.
    #[track_caller]
    pub fn aye_fails(&self, arguments: &[&str]) -> String {
        let mut aye = self.start_aye(arguments);
        assert_ne!(aye.wait(), Some(0), "aye {arguments:?}: {}", aye.stdout());
        aye.stderr()
    }

    /// Runs `aye` with `--json`.
    #[track_caller]
    pub fn aye_json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.aye(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// `None` unless a daemon answers.
    pub fn status(&self) -> Option<Value> {
        let mut aye = self.start_aye(&["status", "--json"]);
        (aye.wait() == Some(0)).then(|| serde_json::from_str(&aye.stdout()).unwrap())
    }

    #[track_caller]
    pub fn wait_for_status(&self, field: &str, value: impl Into<Value>) {
        let value = value.into();
        wait_until(&format!("{field} to be {value}"), || {
            self.status().is_some_and(|it| it[field] == value)
        });
    }

    /// Starts the daemon in the foreground, and waits until it answers.
    #[track_caller]
    pub fn start_daemon(&self) -> Process {
        self.await_daemon(self.start_aye(&["daemon"]))
    }

    #[track_caller]
    pub fn await_daemon(&self, daemon: Process) -> Process {
        let up = poll(|| self.status().filter(|status| status["pid"] == daemon.id()));
        assert!(up.is_some(), "the daemon did not start: {}", daemon.stderr());
        daemon
    }

    /// Starts the log with this many rules' verdicts, the last of them `age` ago. No daemon may run.
    pub fn fill_log(&self, rows: u32, age: std::time::Duration) {
        const ROWS: &str = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
            INSERT INTO log (number, revision, time, session, project, folder, tool, verdict, decider, waited_ms, summary, note)
            SELECT i, i, ?2 - ?1 + i, printf('%036d', i / 500), 'webshop', ?3, 'Bash', 'allow', 'rule', 0,
                printf('cd packages/module%d && %s 2>&1 | tail -n %d', i % 97, CASE i % 3
                    WHEN 0 THEN 'npm test -- --coverage'
                    WHEN 1 THEN 'git diff --stat HEAD~3 -- src/components'
                    ELSE 'cargo clippy --workspace --all-targets' END, i),
                'only reads, inside the project' FROM n";
        self.aye(&["log"]);
        let last = jiff::Timestamp::now().as_millisecond() - age.as_millis() as i64;
        let database = rusqlite::Connection::open(self.data().join("aye.db")).unwrap();
        database.execute(ROWS, (rows, last, self.project.to_str())).unwrap();
    }

    pub fn log(&self) -> Vec<Value> {
        self.aye(&["log", "-n", "0", "--json"])
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Waits until the log's rows read so, each as "verdict by decider". A device is "device".
    #[track_caller]
    pub fn wait_for_log(&self, expected: &[&str]) {
        let read = || -> Vec<String> {
            let line = |row: &Value| {
                let by =
                    if row["device"].is_string() { "device" } else { row["by"].as_str().unwrap() };
                format!("{} by {by}", row["verdict"].as_str().unwrap())
            };
            self.log().iter().map(line).collect()
        };
        assert_eq!(
            poll(|| Some(read()).filter(|rows| rows == expected)).unwrap_or_else(read),
            expected
        );
    }
}

impl Drop for Sandbox {
    /// Stops a daemon that started by itself.
    fn drop(&mut self) {
        let _ = self.command(self.program("aye")).arg("stop").output();
    }
}
