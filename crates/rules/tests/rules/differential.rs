//! Runs what the rules class as read-only in real bash, and checks that nothing changes.
//!
//! The lines come from the tables: every installed program, with every flag that its entry lists.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{fs, iter, thread};

use aye_rules::table::{Entry, FIND_FLAGS};
use aye_rules::{Class, Verdict};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::world::{World, cases};

const NOBODY: u32 = 65534;
/// Each has a sandbox, so a line that waits for its time limit holds up no other.
const WORKERS: usize = 4;
/// Lines that are run between two looks at the files.
const BATCH: usize = 256;
const PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// Each flag is run with the first of these that leaves it read-only, and with more where that earns an allow. A program
/// that writes its last operand shows itself on `b.txt` or `new`.
const OPERANDS: [&str; 8] = ["a.txt b.txt", "p a.txt new", "a.txt", "", "ls", "1 ls", "+%s", "."];

#[test]
#[ignore = "needs Linux, bash, git, util-linux and permission to make namespaces"]
fn lines_classed_read_only_change_nothing() {
    let world = World::new();
    let installed = Entry::programs().flat_map(|program| {
        let names = program.names.split_whitespace().filter(|name| is_installed(name));
        names.map(move |name| (program, name))
    });
    let generated = shared_out(installed.collect(), |_, (program, name)| {
        let mut lines = BTreeSet::new();
        generate(&world, program, name, false, &[], &mut lines);
        lines
    });
    let programs = generated.iter().filter(|lines| !lines.is_empty()).count();
    let mut lines: BTreeSet<String> = generated.into_iter().flatten().collect();
    let find = FIND_FLAGS.iter().flat_map(|flags| flags.split_whitespace());
    let find = find
        .flat_map(|flag| ["", "1", "a.txt", "f"].map(|value| format!("find . '{flag}' {value}")));
    let written = cases().into_iter().map(|(_, command)| command);
    let others = shared_out(find.chain(written).chain(scrambled()).collect(), |_, line| {
        (world.bash(&line).class == Class::ReadOnly).then_some(line)
    });
    lines.extend(others.into_iter().flatten());

    let worlds = [(); WORKERS].map(|()| World::new());
    let sandboxes = worlds.each_ref().map(Sandbox::new);
    let lines: Vec<String> = lines.into_iter().collect();
    println!("running {} lines of {programs} programs", lines.len());
    let batches = lines.chunks(BATCH).collect();
    let guilty = shared_out(batches, |worker, batch| sandboxes[worker].guilty(batch)).concat();
    assert!(lines.len() > 2000 && guilty.is_empty(), "these changed something: {guilty:#?}");

    // The check itself must be able to fail.
    let controls =
        ["ls", "sort -o new a.txt", "git config a.b c", "chmod 600 a.txt", "echo x > ~/y"]
            .map(String::from);
    assert_eq!(sandboxes[0].guilty(&controls), controls[1..]);
}

/// Gives each item, with a worker's number, to the first worker that is free. The results are in no order.
fn shared_out<T: Send, R: Send>(items: Vec<T>, work: impl Fn(usize, T) -> R + Sync) -> Vec<R> {
    let items = Mutex::new(items.into_iter());
    let next = || items.lock().unwrap().next();
    let run = |worker| iter::from_fn(next).map(|item| work(worker, item)).collect::<Vec<R>>();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..WORKERS).map(|worker| scope.spawn(move || run(worker))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

fn is_installed(name: &str) -> bool {
    let is_builtin = [
        "read", "set", "type", "command", "mapfile", "unset", "alias", "shopt", "history",
        "compgen",
    ]
    .contains(&name);
    is_builtin || PATH.split(':').any(|folder| Path::new(folder).join(name).is_file())
}

/// Adds the read-only lines of an entry and its subcommands.
fn generate(
    world: &World,
    entry: Entry,
    start: &str,
    is_alias: bool,
    inherited: &[String],
    lines: &mut BTreeSet<String>,
) {
    let spell = |keyword| {
        entry.flags(keyword).into_iter().flat_map(|flag| {
            let names: Vec<String> = match flag.spelling.strip_prefix("-[") {
                Some(letters) => letters
                    .trim_end_matches(']')
                    .chars()
                    .map(|letter| format!("-{letter}"))
                    .collect(),
                None => vec![flag.spelling.replace('#', "1")],
            };
            // `new` shows a value that is really a file to write, and `1` is valid for most others.
            let values: &[&str] = if flag.values() == 0 { &[""] } else { &[" 1", " new"] };
            let with_values = move |name: String| {
                values.iter().map(move |value| name.clone() + &value.repeat(flag.values()))
            };
            names.into_iter().flat_map(with_values)
        })
    };
    let shared: Vec<String> = inherited.iter().cloned().chain(spell("shared")).collect();
    let reads = |line: &String| world.bash(line).class == Class::ReadOnly;
    // Some entries take operands and stay read-only only with a flag, as `tar -t` does.
    let conditions = entry.clauses().flat_map(|clause| clause.conditions.split([' ', '|']));
    let enabling =
        conditions.filter(|test| test.starts_with('-')).map(|test| format!("{start} {test}"));
    let takes_operands =
        |start: &str| ["a.txt", "ls"].iter().any(|operand| reads(&format!("{start} {operand}")));
    let enabled = enabling.filter(|_| !takes_operands(start)).find(|start| takes_operands(start));

    for flag in [String::new()].into_iter().chain(spell("flags")).chain(shared.clone()) {
        for start in [start].into_iter().chain(enabled.as_deref()) {
            let before = OPERANDS.iter().map(|operands| format!("{start} {flag} {operands}"));
            let mut found = [format!("{start} a.txt {flag}")]
                .into_iter()
                .chain(before)
                .filter(reads)
                .peekable();
            let is_allowed =
                found.peek().is_some_and(|line| world.bash(line).verdict == Verdict::Allow);
            // Clients such as npm are slow to start, and are never allowed. Each of their flags is run once.
            let is_repeat = (is_alias && !flag.is_empty()) || flag.ends_with(" 1");
            lines.extend(found.take(if is_allowed { 3 } else { usize::from(!is_repeat) }));
        }
    }
    for child in entry.children() {
        for (index, name) in
            child.names.split_whitespace().filter(|name| !name.contains('*')).enumerate()
        {
            generate(
                world,
                child,
                &format!("{start} {name}"),
                is_alias || index > 0,
                &shared,
                lines,
            );
        }
    }
}

/// Scraps of syntax around a command that writes, to find where the rules read a line otherwise than bash, sed or awk.
fn scrambled() -> Vec<String> {
    const SHELL: &[&str] = &[
        "echo ",
        " ",
        "'",
        "\"",
        "`",
        "$(",
        ")",
        "(",
        "${a:-",
        "}",
        "{ ",
        "\\",
        "\n",
        "#",
        " #",
        ";",
        "$",
        "$'",
        "<<E\n",
        "<<'E'\n",
        "\nE\n",
        "E",
        "$((",
        "))",
        "[[ ",
        " ]]",
        "case a in a) ",
        " esac",
        "|",
        "&",
        "<",
        "{a,",
        "<(:)",
        "time ",
        "touch new",
        ">new",
        ";touch new;",
    ];
    const SED: &[&str] = &[
        "s", "/", "/", "[", "]", "\\", ";", "w new", "\n", "a", "y", "{", "}", "#", ":", "[:", " ",
        "i", "s/a/b/",
    ];
    const AWK: &[&str] =
        &["print ", "1", "/", "/", "\"", "\"", ">\"new\"", "(", ")", ";", "#", "\n", "[", "\\"];
    let mut runner = TestRunner::deterministic();
    let mut lines = Vec::new();
    for (before, scraps, after, tries) in [
        ("echo ", SHELL, "", 60_000),
        ("sed '", SED, "' a.txt", 20_000),
        ("awk '{", AWK, "}' a.txt", 20_000),
    ] {
        let middles = prop::collection::vec(prop::sample::select(scraps), 3..10);
        let middles = (0..tries).map(|_| middles.new_tree(&mut runner).unwrap().current().concat());
        lines.extend(
            middles
                .filter(|middle| middle.contains("new"))
                .map(|middle| format!("{before}{middle}{after}")),
        );
    }
    lines
}

/// A home folder that an unprivileged user may change, in namespaces without a network or other processes.
struct Sandbox {
    home: PathBuf,
    pristine: PathBuf,
    is_root: bool,
}

impl Sandbox {
    fn new(world: &World) -> Self {
        let home = world.places.home.clone();
        // Only the machine's own root can give the files away. Anyone else is unprivileged already.
        let mut chown = Command::new("chown");
        chown.args(["-R", &format!("{NOBODY}:{NOBODY}")]).arg(home.parent().unwrap());
        let is_root = chown.output().unwrap().status.success();
        let sandbox = Self { pristine: home.with_file_name("pristine"), home, is_root };
        let commit = "git -c user.name=a -c user.email=a@example.com commit -qam";
        let steps = [
            "git init -q -b main",
            "git add .",
            &format!("{commit} one"),
            "echo 3 >> a.txt",
            &format!("{commit} two"),
        ];
        sandbox.run(
            &[format!(
                "{} && git tag v1 && echo 4 >> b.txt && touch untracked",
                steps.join(" && ")
            )],
            "60",
        );
        assert!(
            world.places.project.join("untracked").exists(),
            "the sandbox does not run commands"
        );
        succeed(Command::new("cp").arg("-a").args([&sandbox.home, &sandbox.pristine]));
        sandbox
    }

    /// The lines that change something, found by halving.
    fn guilty(&self, lines: &[String]) -> Vec<String> {
        self.run(lines, "3");
        if snapshot(&self.home) == snapshot(&self.pristine) {
            return Vec::new();
        }
        fs::remove_dir_all(&self.home).unwrap();
        succeed(Command::new("cp").arg("-a").args([&self.pristine, &self.home]));
        match lines {
            [line] => {
                println!("changed something: {line}");
                vec![line.clone()]
            }
            _ => lines.chunks(lines.len() / 2).flat_map(|part| self.guilty(part)).collect(),
        }
    }

    /// Each line has a time limit, since some never end, as `tail -f` does not.
    fn run(&self, lines: &[String], seconds: &str) {
        let mut command = Command::new("unshare");
        command.args((!self.is_root).then_some("--map-root-user"));
        command.args(["--net", "--pid", "--ipc", "--uts", "--fork", "--mount-proc"]);
        let unprivileged = match self.is_root {
            true => format!("setpriv --clear-groups --reuid={NOBODY} --regid={NOBODY}"),
            false => format!("unshare --map-user={NOBODY} --map-group={NOBODY}"),
        };
        // An empty /run keeps clients such as docker and tmux from this machine's sockets.
        command.args([
            "sh",
            "-c",
            &format!(r#"mount -t tmpfs none /run && exec {unprivileged} "$@""#),
            "sh",
        ]);
        let one =
            format!(r#"timeout -s KILL {seconds} bash -c "$line" 2>&1 </dev/null | head -c 99999"#);
        let each = format!("for line; do {one}; done; true");
        command
            .args(["setsid", "--wait", "sh", "-c", &each, "sh"])
            .args(lines)
            .current_dir(self.home.join("project"));
        command.env_clear().env("PATH", PATH).env("HOME", &self.home).env("LANG", "C.UTF-8");
        // Package managers keep logs and caches whatever they are asked, and top makes a folder for its settings.
        let scratch = [
            "TMPDIR",
            "TMUX_TMPDIR",
            "XDG_CACHE_HOME",
            "XDG_CONFIG_HOME",
            "XDG_STATE_HOME",
            "npm_config_cache",
            "COREPACK_HOME",
        ];
        command.envs(scratch.map(|name| (name, "/run")));
        succeed(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
    }
}

fn succeed(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{:?} failed", command.get_program());
}

/// Every file's mode, time of last change and content.
fn snapshot(top: &Path) -> BTreeMap<PathBuf, (u32, i64, Vec<u8>)> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = fs::symlink_metadata(&path).unwrap();
            let (changed, content) = if metadata.is_dir() {
                folders.push(path.clone());
                (0, Vec::new())
            } else if path.ends_with(".git/index") {
                // `git status` refreshes the file times that the index caches, so compare what is staged.
                let mut staged = Command::new("git");
                staged
                    .args(["-c", "safe.directory=*", "ls-files", "--stage", "-v"])
                    .current_dir(top.join("project"));
                (0, staged.env_clear().env("PATH", PATH).output().unwrap().stdout)
            } else {
                (metadata.mtime() * 1_000_000_000 + metadata.mtime_nsec(), fs::read(&path).unwrap())
            };
            files.insert(
                path.strip_prefix(top).unwrap().to_owned(),
                (metadata.mode(), changed, content),
            );
        }
    }
    files
}
