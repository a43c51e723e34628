//! A scratch home folder with a small project in it.

use std::fs;
use std::path::Path;

use aye_rules::{Class, Effect, Places, Policy, Request, Verdict};
use serde_json::{Value, json};

pub struct World {
    pub places: Places,
    _scratch: tempfile::TempDir,
}

/// A judgement that borrows nothing.
#[derive(Debug)]
pub struct Judged {
    pub class: Class,
    pub verdict: Verdict,
    pub reason: String,
    pub worst: Option<Effect>,
    pub always: Vec<String>,
    /// Each risk's reason, and its part of the command.
    pub risks: Vec<(String, String)>,
}

impl World {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap().join("home");
        let project = home.join("project");
        let (config, data) = (home.join(".config/aye/config.toml"), home.join(".local/share/aye"));
        let places = Places {
            claude: home.join(".claude"),
            home,
            cwd: project.clone(),
            project,
            config,
            data,
        };
        let world = Self { places, _scratch: scratch };
        for file in [
            "a.txt",
            "b.txt",
            "src/lib.rs",
            "src/deep/mod.rs",
            "docs/guide.md",
            "build/out.bin",
            "../notes.txt",
        ] {
            world.write(file, "one 1\ntwo 2\n");
        }
        world
    }

    /// Writes a file, named from the top of the project.
    pub fn write(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let file = self.places.project.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn configure(&self, config: &str) {
        self.write(&self.places.config, config);
    }

    pub fn bash(&self, command: &str) -> Judged {
        self.judge("Bash", json!({"command": command}), "default")
    }

    pub fn judge(&self, tool: &str, input: Value, mode: &str) -> Judged {
        let policy = Policy::load(&self.places);
        policy.unsaved.iter().for_each(|(file, text)| self.write(file, text));
        let judgement = policy.judge(Request { tool, input: &input, mode });
        Judged {
            worst: judgement.parts.iter().map(|it| it.part.effect).max(),
            risks: judgement
                .risks()
                .iter()
                .map(|part| (part.reason.clone(), part.source.to_owned()))
                .collect(),
            class: judgement.class,
            verdict: judgement.verdict,
            reason: judgement.reason,
            always: judgement.always,
        }
    }

    /// Checks the verdict on each command.
    #[track_caller]
    pub fn expect(&self, verdict: Verdict, commands: &[&str]) {
        for command in commands {
            let judged = self.bash(command);
            assert_eq!(judged.verdict, verdict, "{command:.200}: {}", judged.reason);
        }
    }
}

/// The cases of `commands.txt`: what is expected, and the command.
pub fn cases() -> Vec<(&'static str, String)> {
    let mut expected = "";
    let mut cases = Vec::new();
    for line in include_str!("commands.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("# "))
    {
        match line.strip_prefix("== ") {
            Some(heading) => expected = heading,
            None => cases.push((expected, line.replace('⏎', "\n"))),
        }
    }
    cases
}
