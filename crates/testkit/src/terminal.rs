//! A terminal, on a tmux server of its own, that is typed into as a person would.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{Sandbox, poll};

pub struct Terminal<'a> {
    sandbox: &'a Sandbox,
    socket: PathBuf,
}

impl<'a> Terminal<'a> {
    /// Runs `command`, which is a program and its arguments, in the project.
    pub fn start(sandbox: &'a Sandbox, command: &[&str]) -> Terminal<'a> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let socket = sandbox.root().join(format!("tmux{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let terminal = Terminal { sandbox, socket };
        // The shell stays as the parent, as a user's would, and keeps the pane when the program ends.
        let shell = ["sh", "-c", r#""$@"; echo "[exit $?]"; read -r _"#, "sh"];
        terminal
            .tmux(&[&["new-session", "-d", "-x", "100", "-y", "40"], &shell[..], command].concat());
        terminal
    }

    /// The terminal on a tmux server that runs already, which is ended with it.
    pub fn at(sandbox: &'a Sandbox, socket: PathBuf) -> Terminal<'a> {
        Terminal { sandbox, socket }
    }

    pub fn socket(&self) -> &std::path::Path {
        &self.socket
    }

    #[track_caller]
    pub fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.sandbox.command("tmux");
        let output = command
            .args(["-u", "-f", "/dev/null", "-S"])
            .arg(&self.socket)
            .args(arguments)
            .output();
        let output = output.expect("cannot run tmux");
        assert!(
            output.status.success(),
            "tmux {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// Returns the screen once it shows `text`.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        let screen = poll(|| Some(self.screen()).filter(|screen| screen.contains(text)));
        screen.unwrap_or_else(|| panic!("no {text:?} on the screen:\n{}", self.screen()))
    }

    #[track_caller]
    pub fn wait_until_gone(&self, text: &str) {
        let gone = poll(|| (!self.screen().contains(text)).then_some(()));
        assert!(gone.is_some(), "{text:?} is still on the screen:\n{}", self.screen());
    }

    /// Presses keys by their tmux names, such as "1", "Enter" or "Escape".
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    /// Waits for `cue`, then for the moment in which a new dialog ignores keys, and presses `keys`.
    #[track_caller]
    pub fn answer(&self, cue: &str, keys: &[&str]) {
        self.wait_for(cue);
        std::thread::sleep(std::time::Duration::from_millis(900));
        self.press(keys);
    }

    /// Pastes `text`, and presses Enter once it shows.
    #[track_caller]
    pub fn submit(&self, text: &str) {
        let before = self.screen().matches(text).count();
        self.tmux(&["set-buffer", "--", text, ";", "paste-buffer", "-p", "-d"]);
        let shown = poll(|| (self.screen().matches(text).count() > before).then_some(()));
        assert!(shown.is_some(), "{text:?} was not taken:\n{}", self.screen());
        self.press(&["Enter"]);
    }

    /// The pid of the program that was started.
    pub fn pid(&self) -> u32 {
        let shell = self.tmux(&["display-message", "-p", "#{pane_pid}"]);
        let mut pgrep = self.sandbox.command("pgrep");
        let children = pgrep.args(["-P", shell.trim()]).output().unwrap().stdout;
        String::from_utf8_lossy(&children).trim().parse().expect("the program has ended")
    }

    pub fn signal(&self, name: &str) {
        crate::process::signal(self.pid(), name);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ =
            self.sandbox.command("tmux").arg("-S").arg(&self.socket).arg("kill-server").output();
    }
}
