//! With the real Claude Code, against a scripted API.

use std::fs;

use aye_testkit::api::{Turn, call, run, say};
use aye_testkit::{Claude, Http, TcpClient, Terminal, tool, wait_until};
use serde_json::{Value, json};

use super::scripted;

fn claude(script: impl IntoIterator<Item = Turn>, replies: &[&str], settings: &str) -> Claude {
    let mut sandbox = scripted(replies, settings);
    sandbox.env.insert("CLAUDE_CODE_MAX_RETRIES", "0".into());
    Claude::new(sandbox, script)
}

/// The test's terminal is always tmux, but without its variables neither the CLI nor aye can tell.
fn supervised<'a>(claude: &'a Claude, in_tmux: bool, terms: &[&str]) -> Terminal<'a> {
    let hide = if in_tmux { &[][..] } else { &["env", "-u", "TMUX", "-u", "TMUX_PANE"] };
    let terminal =
        Terminal::start(&claude.sandbox, &[hide, &claude.command_line("default")].concat());
    terminal.wait_for("❯");
    claude.sandbox.supervise(terms);
    terminal.submit("please go ahead");
    terminal
}

/// Leaves only tmux to nudge with, as an older Claude Code does.
fn remove_parked_hooks(claude: &Claude) {
    let mut settings: Value =
        serde_json::from_str(&claude.sandbox.read(".claude/settings.json")).unwrap();
    for groups in settings["hooks"].as_object_mut().unwrap().values_mut() {
        groups[0]["hooks"].as_array_mut().unwrap().truncate(1);
    }
    fs::write(claude.sandbox.settings(), settings.to_string()).unwrap();
}

/// Runs `story` without tmux and with it, side by side, since most of it is waiting.
fn both_ways(story: impl Fn(bool) + Sync) {
    std::thread::scope(|scope| {
        scope.spawn(|| story(false));
        story(true);
    });
}

/// Starts a subagent that follows the script "SUBTASK".
fn subagent() -> Turn {
    let task = json!({"description": "Work", "prompt": "SUBTASK", "subagent_type": "general-purpose", "run_in_background": true});
    call("Agent", task)
}

fn nudges(claude: &Claude) -> Value {
    claude.sandbox.overview()["sessions"][0]["supervision"]["nudges"].take()
}

#[test]
#[ignore = "needs Claude Code"]
fn recovers_from_500_529_and_429_and_then_an_early_stop() {
    both_ways(|in_tmux| {
        let script = [
            Turn::Error(500),
            run("ls"),
            Turn::Error(529),
            run("ls -a"),
            Turn::Error(429),
            say("Half of it is there."),
            say("All done."),
        ];
        let claude = claude(script, &["echo NEEDS_NUDGE half", "echo DONE all"], "");
        let terminal = supervised(&claude, in_tmux, &[]);
        for nudge in 1..=4 {
            claude.sandbox.wait_for_overview(&format!("{nudge} of 5 arrived through the hook"));
        }
        terminal.wait_for("All done.");
        assert!(claude.sandbox.wait_for_notified(1).starts_with("cc-supervisor: DONE | "));
        assert!(claude.api.model_saw("Goal: ship the parser"));
        assert_eq!(claude.sandbox.triage_calls(), 2);
    });
}

#[test]
#[ignore = "needs Claude Code"]
fn the_budget_runs_out_into_one_alert_and_a_kill_is_reported() {
    both_ways(|in_tmux| {
        let claude = claude([], &["echo NEEDS_NUDGE early"; 9], "");
        let terminal = supervised(&claude, in_tmux, &["--max-nudges", "2"]);
        let alert = claude.sandbox.wait_for_notified(1);
        assert!(alert.contains("nudges are used up") && alert.contains("nudges=2/2"), "{alert}");
        terminal.signal("KILL");
        assert!(claude.sandbox.wait_for_notified(2).contains("reason=its process died"));
        assert_eq!(claude.sandbox.triage_calls(), 3);
    });
}

#[test]
#[ignore = "needs Claude Code"]
fn a_triage_command_that_hangs_fails_or_rambles_leaves_it_to_the_rules() {
    both_ways(|in_tmux| {
        let replies = [
            "echo $$ > hung; exec sleep 600",
            "echo no key >&2; exit 3",
            "yes It may be DONE | head -c 9000000",
        ];
        let script = [say("Next, I will test it."), say("Hm."), say("Hm, hm.")];
        let claude = claude(script, &replies, "triage.timeout_seconds = 4");
        let terminal = supervised(&claude, in_tmux, &[]);
        assert!(
            claude
                .sandbox
                .wait_for_notified(1)
                .contains("the rules decided: exit status: 3: no key")
        );
        claude.sandbox.wait_for_overview("failed: no result in 4 s");
        let hung = claude.sandbox.read("hung").trim().parse().unwrap();
        wait_until("the hung command to be ended", || !aye_os::process_exists(hung));
        terminal.submit("go on then");
        let alert = claude.sandbox.wait_for_notified(2);
        assert!(
            alert.starts_with("cc-supervisor: UNKNOWN | ") && alert.contains("no verdict"),
            "{alert}"
        );
        assert_eq!(nudges(&claude), 1);
    });
}

/// Triage answers only once the test has made the file "go".
const NUDGE_ON_CUE: &str = "until [ -e go ]; do sleep 0.1; done; echo NEEDS_NUDGE";

fn make_a_nudge_due(claude: &Claude) {
    fs::write(claude.sandbox.home.join("go"), "").unwrap();
    claude.sandbox.wait_for_overview("NEEDS_NUDGE");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_nudge_touches_neither_a_draft_nor_a_dialog() {
    both_ways(|in_tmux| {
        let script = [say("Half."), say("Nudged."), run("touch made")];
        let replies =
            [NUDGE_ON_CUE, "until [ -e again ]; do sleep 0.1; done; echo NEEDS_NUDGE again"];
        let claude = claude(script, &replies, "idle.timeout_seconds = 3600");
        let terminal = supervised(&claude, in_tmux, &[]);
        terminal.wait_for("Half.");
        terminal.press(&["-l", "my own draft"]);
        terminal.wait_for("my own draft");
        make_a_nudge_due(&claude);
        assert!(terminal.wait_for("Nudged.").contains("my own draft"));

        terminal.press(&["C-u"]);
        terminal.wait_until_gone("my own draft");
        terminal.submit("/model");
        terminal.wait_for("Select model");
        fs::write(claude.sandbox.home.join("again"), "").unwrap();
        claude.sandbox.wait_for_overview("NEEDS_NUDGE: again");
        assert!(terminal.screen().contains("Select model"));
        terminal.press(&["Escape"]);
        terminal.wait_for("Do you want to");
        assert!(!claude.made("made") && !claude.api.model_saw("my own draft"));
    });
}

#[test]
#[ignore = "needs Claude Code"]
fn without_a_parked_hook_a_nudge_is_pasted_but_never_onto_a_draft() {
    let claude = claude([say("Half."), say("Nudged.")], &[NUDGE_ON_CUE], "");
    remove_parked_hooks(&claude);
    let terminal = supervised(&claude, true, &[]);
    terminal.wait_for("Half.");
    terminal.press(&["-l", "my own draft"]);
    terminal.wait_for("my own draft");
    make_a_nudge_due(&claude);
    claude.sandbox.wait_for_overview("held back: text is half typed");
    assert!(!terminal.screen().contains("[aye]"));
    terminal.press(&["C-u"]);
    terminal.wait_for("Nudged.");
    claude.sandbox.wait_for_overview("1 of 5 arrived by pasting");
    assert!(!claude.api.model_saw("my own draft"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_subagent_at_work_raises_no_alert_and_a_message_does_not_answer_its_dialog() {
    both_ways(|in_tmux| {
        let claude =
            claude([subagent(), say("It is under way."), say("All done.")], &["echo DONE"], "");
        claude.api.extend("SUBTASK", [run("touch made"), say("Made it.")]);
        let terminal = supervised(&claude, in_tmux, &[]);
        claude.sandbox.wait_for_overview("It is under way.");
        terminal.wait_for("Do you want to");
        let watch = Terminal::start(
            &claude.sandbox,
            &[claude.sandbox.program("aye").to_str().unwrap(), "watch"],
        );
        watch.answer("Answer in the terminal", &["s", "m"]);
        watch.submit("1 yes");
        claude.sandbox.wait_for_overview("held back: a dialog is open");
        assert!(!claude.made("made") && terminal.screen().contains("Do you want to"));
        assert_eq!((claude.sandbox.triage_calls(), claude.sandbox.notified().len()), (0, 0));
        terminal.answer("Do you want to", &["1"]);
        wait_until("the message", || claude.api.model_saw("1 yes"));
        assert!(claude.sandbox.wait_for_notified(1).starts_with("cc-supervisor: DONE"));
        assert_eq!(nudges(&claude), 0);
    });
}

#[test]
#[ignore = "needs Claude Code"]
fn when_claude_code_ignores_the_ninth_wake_it_is_pasted_or_reported() {
    both_ways(|in_tmux| {
        let claude = claude([], &["echo NEEDS_NUDGE early"; 12], "");
        let _terminal = supervised(&claude, in_tmux, &["--max-nudges", "10"]);
        claude.sandbox.wait_for_overview("8 of 10 arrived through the hook");
        let alert = claude.sandbox.wait_for_notified(1);
        let expected = if in_tmux { "nudges are used up" } else { "could not be delivered" };
        assert!(alert.contains(expected), "{alert}\n{:#}", claude.sandbox.overview());
        assert_eq!(claude.sandbox.overview().to_string().contains("arrived by pasting"), in_tmux);
    });
}

#[test]
#[ignore = "needs Claude Code"]
fn a_message_reaches_a_session_after_clear_and_in_the_middle_of_a_turn() {
    let claude = claude([run("until [ -e go ]; do sleep 0.1; done"), say("All done.")], &[], "");
    let terminal = claude.open("bypassPermissions");
    let api = Http::paired(&claude.sandbox);
    let device = claude.sandbox.aye_json(&["devices"])[0]["id"].take();
    claude.sandbox.aye(&["supervise", "--grant", device.as_str().unwrap()]);
    claude.sandbox.wait_for_status("sessions", 1);
    terminal.submit("/clear");
    claude.sandbox.wait_for_overview("gone");
    claude.sandbox.wait_for_status("sessions", 1);
    let sessions = api.get("/api/sessions");
    let live = sessions.as_array().unwrap().iter().find(|it| it["state"] != "gone").unwrap();
    let address = format!("/api/sessions/{}/messages", live["id"].as_str().unwrap());
    api.post(&address, json!({"text": "start now"}));
    wait_until("the call", || api.get("/api/sessions").to_string().contains("sleep 0.1"));
    api.post(&address, json!({"text": "and then rest"}));
    wait_until("both to arrive", || {
        claude.sandbox.overview().to_string().matches("arrived").count() == 2
    });
    fs::write(claude.sandbox.project.join("go"), "").unwrap();
    wait_until("the model to see both", || {
        ["start now", "and then rest"].iter().all(|it| claude.api.model_saw(it))
    });
}

#[test]
#[ignore = "needs Claude Code"]
fn a_nudge_that_is_due_under_a_permission_dialog_does_not_answer_it() {
    both_ways(|only_tmux| {
        let claude = claude([subagent(), Turn::Error(500)], &[], "");
        claude.api.extend("SUBTASK", [run("touch made")]);
        if only_tmux {
            remove_parked_hooks(&claude);
        }
        let terminal = supervised(&claude, only_tmux, &[]);
        claude.sandbox.wait_for_overview("held back: a dialog is open");
        terminal.wait_for("Do you want to");
        assert_eq!((claude.made("made"), nudges(&claude)), (false, json!(0)));
    });
}

fn aye_run<'a>(claude: &'a Claude, arguments: &[&str]) -> Terminal<'a> {
    let start =
        ["run", "--json", "--goal", "ship the parser;", "--", "--permission-mode", "default"];
    let started: Value =
        serde_json::from_str(&claude.sandbox.aye(&[&start, arguments].concat())).unwrap();
    Terminal::at(&claude.sandbox, started["socket"].as_str().unwrap().into())
}

fn with_claude_on_path(mut claude: Claude) -> Claude {
    let path = format!("{}:/usr/bin:/bin", tool("claude").parent().unwrap().display());
    claude.sandbox.env.insert("PATH", path.into());
    claude
}

#[test]
#[ignore = "needs Claude Code"]
fn aye_run_starts_a_session_whose_default_triage_has_no_tools_and_no_hooks() {
    let claude = with_claude_on_path(claude([say("All done.")], &[], ""));
    claude.sandbox.write_config("[supervisor]\nnotify.command = 'sh ~/notify.sh'");
    claude.api.reply_without_tools("You watch a coding agent", "DONE it is shipped");
    let terminal = aye_run(&claude, &[]);
    terminal.wait_for("All done.");
    assert!(claude.sandbox.wait_for_notified(1).contains("DONE it is shipped; session=aye-"));
    let requests = claude.api.requests();
    assert!(requests.iter().any(|it| it.contains("ship the parser;\"")));
    let triage = requests.iter().find(|it| it.contains("You watch a coding agent")).unwrap();
    assert!(serde_json::from_str::<Value>(triage).unwrap()["model"].to_string().contains("haiku"));
    assert_eq!(claude.sandbox.overview()["sessions"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_supervised_print_run_waits_for_a_device_and_is_judged() {
    let claude =
        with_claude_on_path(claude([run("touch made"), say("All done.")], &["echo DONE"], ""));
    let mut device = TcpClient::paired(&claude.sandbox);
    let _terminal = aye_run(&claude, &["-p", "my own prompt"]);
    device.allow_next();
    assert!(claude.sandbox.wait_for_notified(1).starts_with("cc-supervisor: DONE"));
    assert!(claude.made("made") && claude.api.model_saw("my own prompt"));
    assert!(!claude.api.model_saw("ship the parser"));
}

#[test]
#[ignore = "needs Claude Code"]
fn an_entry_binds_to_its_pane_though_two_sessions_share_the_folder() {
    let mut claude = claude([], &[], "");
    let path = super::existing_setups::list(&mut claude.sandbox, json!({}));
    fs::remove_file(&path).unwrap();
    let terminals = [claude.open("default"), claude.open("default")];
    claude.sandbox.wait_for_status("sessions", 2);
    let entry = |socket: Value| {
        let job = json!({"status": "running", "projectDir": claude.sandbox.project, "socket": socket, "tmuxSession": "0"});
        aye_os::write_atomically(&path, json!({"sessions": {"job": job}}).to_string().as_bytes())
            .unwrap();
    };
    entry("/nowhere".into());
    assert!(claude.sandbox.wait_for_notified(1).contains("2 sessions fit"));
    entry(json!(terminals[1].socket()));
    claude.sandbox.wait_for_status("supervised", 1);
    terminals[1].signal("KILL");
    assert!(claude.sandbox.wait_for_notified(2).contains("session=job | reason=its process died"));
}

#[test]
#[ignore = "needs Claude Code"]
fn aye_run_passes_the_longest_goal_and_criteria_on_as_text() {
    let claude = with_claude_on_path(claude([say("All done.")], &["echo DONE"], ""));
    let (goal, criteria) = ("目".repeat(3980) + " $(touch made) `id`", "标".repeat(4000));
    let run = ["run", "--json", "--goal", &goal, "--criteria", &criteria];
    let started = claude.sandbox.aye(&[&run[..], &["--", "--permission-mode", "default"]].concat());
    let started: Value = serde_json::from_str(&started).unwrap();
    let terminal = Terminal::at(&claude.sandbox, started["socket"].as_str().unwrap().into());
    terminal.wait_for("All done.");
    assert!(claude.api.model_saw(&goal) && claude.api.model_saw(&criteria) && !claude.made("made"));
}
