use aye_testkit::{Session, bash};
use serde_json::json;

use super::on_usb;
use crate::fixture;

#[test]
fn a_turn_is_shown_as_it_goes_and_celebrated_at_its_end() {
    let (sandbox, stick, _usb) = on_usb();
    let session = Session::new(&sandbox);
    // Enough quotes to take a heartbeat past the line limit, and past the serial buffer.
    for number in 0..9 {
        session
            .send("UserPromptSubmit", &json!({"prompt": format!("{number} {}", "\"".repeat(200))}));
    }
    stick.wait_until("the last request", |it| {
        it.entries.last().is_some_and(|it| it.contains("> 8 "))
    });
    let counts = stick.firmware().counts.clone();
    assert_eq!((counts["total"], counts["running"]), (1, 1));
    session.send("Stop", &json!({"last_assistant_message": "The café’s tests pass."}));
    stick.wait_until("the reply", |it| {
        it.celebrations == 1 && it.entries.last().unwrap().ends_with(" @ The cafe's tests pass.")
    });
}

#[test]
fn questions_and_plans_say_where_to_answer() {
    let (sandbox, stick, _usb) = on_usb();
    let session = Session::new(&sandbox);
    for (tool, kind) in [("AskUserQuestion", "Question"), ("ExitPlanMode", "Plan")] {
        let mut hook = session.ask(&fixture(&format!("hooks/PermissionRequest.{tool}")));
        let notice = format!("{kind} in project: answer in the terminal");
        stick.wait_until(&notice, |it| {
            it.entries.last() == Some(&notice) && it.counts["waiting"] == 1
        });
        hook.kill();
    }
    assert!(stick.firmware().drawn.is_empty());
}

#[test]
fn a_second_prompt_waits_its_turn() {
    let (sandbox, stick, _usb) = on_usb();
    let sessions = [Session::new(&sandbox), Session::new(&sandbox)];
    let mut first = sessions[0].ask(&bash("make one"));
    let shown = stick.ready_prompt(|_| true);
    let mut second = sessions[1].ask(&bash("make two"));
    stick.wait_until("two waiting sessions", |it| it.counts["waiting"] == 2);
    assert_eq!(stick.ready_prompt(|it| it.tool == "Bash @project").id, shown.id);
    stick.press(true);
    assert_eq!(first.decision()["behavior"], "allow");
    stick.ready_prompt(|prompt| prompt.hint == "make two");
    stick.press(false);
    assert_eq!(second.decision()["behavior"], "deny");
}

#[test]
fn pressing_a_again_and_again_approves_only_after_the_risky_pages() {
    let (sandbox, stick, _usb) = on_usb();
    let session = Session::new(&sandbox);
    let mut call = bash("make all of the documentation && make the-sting");
    call["tool_input"]["dangerouslyDisableSandbox"] = true.into();
    let mut hook = session.ask(&call);
    while hook.is_running() {
        stick.press(true);
        // Like a person's, and longer than a page must be up.
        std::thread::sleep(std::time::Duration::from_millis(900));
    }
    assert_eq!(hook.decision()["behavior"], "allow");
    let mut pages: Vec<String> = stick.firmware().drawn.iter().map(|it| it.hint.clone()).collect();
    pages.dedup();
    let expected = [
        "runs outside the sandbox...",
        "make all of the documentation && make t...",
        "...he-sting",
    ];
    assert_eq!(pages[..3], expected);
}

#[test]
fn the_part_that_the_rules_call_risky_comes_first() {
    let (sandbox, stick, _usb) = on_usb();
    let session = Session::new(&sandbox);
    let mut hook =
        session.ask(&bash("echo a long and harmless start to the line && git push --force"));
    stick.ready_prompt(|_| true);
    let first = stick.firmware().drawn[0].clone();
    assert!(
        first.tool == "!Bash 1/3 wait" && first.hint.starts_with("git push --force"),
        "{first:?}"
    );
    stick.press(true);
    assert_eq!(hook.decision()["behavior"], "allow");
}
