//! Completions and man pages, in the real shells and a real formatter.

use std::fs;

use aye_testkit::{Process, Sandbox, Terminal};

use crate::sandbox;

/// A line, and what Tab makes of it: a command, a subcommand, a flag and a value.
const COMPLETED: [(&str, &str); 4] = [
    ("aye unins", "aye uninstall"),
    ("aye pair tele", "aye pair telegram"),
    ("aye pair tcp --sess", "aye pair tcp --session"),
    ("aye completions fi", "aye completions fish"),
];

/// `shell` reads `start_up_file`, in the home folder, which holds `start_up`.
fn completes(shell: &str, start_up_file: &str, start_up: &str) {
    let sandbox = sandbox();
    fs::write(sandbox.home.join("_aye"), sandbox.aye(&["completions", shell])).unwrap();
    fs::write(sandbox.home.join(start_up_file), format!("{start_up}\nPS1='ready> '\n")).unwrap();
    let terminal = Terminal::start(&sandbox, &[shell, "-i"]);
    terminal.wait_for("ready>");
    for (typed, completed) in COMPLETED {
        terminal.press(&["C-u", typed, "Tab"]);
        terminal.wait_for(completed);
    }
}

#[test]
#[ignore = "needs bash and tmux"]
fn bash_completes() {
    completes("bash", ".bashrc", "source ~/_aye");
}

#[test]
#[ignore = "needs zsh and tmux"]
fn zsh_completes() {
    completes("zsh", ".zshrc", "fpath=(~ $fpath); autoload compinit; compinit -u -D");
}

/// The page as a reader sees it. It must have no errors.
fn formatted(sandbox: &Sandbox, page: &str) -> String {
    let mandoc = ["-W", "error", "-T", "utf8", page];
    let mut mandoc = Process::with_input(sandbox.command("mandoc").args(mandoc), b"");
    assert_eq!((mandoc.wait(), mandoc.stderr().as_str()), (Some(0), ""), "{page}");
    // Bold and underlined letters are struck over with a backspace.
    let printed = mandoc.stdout();
    printed.split_inclusive('\u{8}').map(without_struck_letter).collect()
}

fn without_struck_letter(text: &str) -> &str {
    text.strip_suffix('\u{8}').and_then(|text| text.strip_suffix(|_| true)).unwrap_or(text)
}

#[test]
#[ignore = "needs mandoc"]
fn every_command_has_a_man_page_that_formats() {
    let sandbox = sandbox();
    sandbox.aye(&["man", "man/man1"]);
    let overview = formatted(&sandbox, "man/man1/aye.1");
    let named: Vec<&str> =
        overview.split_whitespace().filter_map(|word| word.strip_suffix("(1)")).collect();
    assert!(named.contains(&"aye-setup"), "{overview}");
    for name in named {
        let page = formatted(&sandbox, &format!("man/man1/{name}.1"));
        let example = format!("  {}", name.replacen('-', " ", 1));
        assert!(page.split_once("Example").is_some_and(|it| it.1.contains(&example)), "{page}");
    }
    assert!(formatted(&sandbox, "man/man1/aye-pair-tcp.1").contains("--session"));
    assert!(sandbox.aye_fails(&["man", "man/man1/aye.1"]).contains("name another folder"));
}
