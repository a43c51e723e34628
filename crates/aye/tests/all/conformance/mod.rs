//! What every family of devices must do. A family implements [`Family`] and names itself in
//! `suite!`.

mod api;
#[cfg(target_os = "linux")]
mod buddy;
#[cfg(target_os = "linux")]
mod firmware;
mod page;
mod push;
mod robot;
mod tcp;
mod watch;

use aye_testkit::{Sandbox, Session, bash};
use serde_json::{Value, json};

use crate::sandbox;

/// A paired device, which can connect any number of times.
pub trait Family {
    type Link: Link;

    /// Before the daemon starts.
    fn prepare(_sandbox: &mut Sandbox) {}

    /// The daemon is running.
    fn pair(sandbox: &Sandbox) -> Self;

    fn connect(&self, sandbox: &Sandbox) -> Self::Link;
}

/// A connected device. Calls that wait panic if they wait in vain.
pub trait Link {
    /// Its id in `aye devices`.
    fn device(&self) -> String;

    /// Waits until it shows a prompt that it has not shown before.
    fn shown(&mut self) -> Shown;

    /// Answers the prompt with this id, in the family's own terms, or sends no id at all.
    fn answer(&mut self, id: Option<&str>, allow: bool);

    /// Waits until it no longer shows the prompt.
    fn cleared(&mut self, id: &str);

    /// Waits until it has been cut off.
    fn cut_off(&mut self);
}

pub struct Shown {
    pub id: String,
    /// All the text that a person could see.
    pub text: String,
}

macro_rules! suite {
    ($name:ident, $family:ty) => {
        $crate::conformance::suite!($name, $family,);
    };
    ($name:ident, $family:ty, $(#[$attribute:meta])*) => {
        mod $name {
            use super::*;
            $crate::conformance::suite!(@tests $family, [$(#[$attribute])*]
                allows_and_denies late_join two_devices_race stale_and_missing_ids reconnect
                daemon_restart revoke answer_in_the_terminal cut_and_hostile_text a_device_that_stalls);
        }
    };
    (@tests $family:ty, [$(#[$attribute:meta])*] $test:ident $($rest:ident)*) => {
        #[test]
        $(#[$attribute])*
        fn $test() {
            $crate::conformance::$test::<$family>();
        }
        $crate::conformance::suite!(@tests $family, [$(#[$attribute])*] $($rest)*);
    };
    (@tests $family:ty, [$(#[$attribute:meta])*]) => {};
}
pub(crate) use suite;

fn prepared<F: Family>() -> Sandbox {
    let mut sandbox = sandbox();
    F::prepare(&mut sandbox);
    sandbox
}

/// Runs `test` with a daemon, a session and a connected device.
fn with_device<F: Family>(test: impl FnOnce(&Sandbox, &Session, &F, F::Link)) {
    let sandbox = prepared::<F>();
    let _daemon = sandbox.start_daemon();
    let device = F::pair(&sandbox);
    let link = device.connect(&sandbox);
    test(&sandbox, &Session::new(&sandbox), &device, link);
}

pub fn allows_and_denies<F: Family>() {
    with_device::<F>(|sandbox, session, _, mut link| {
        for (command, behavior) in [("make one", "allow"), ("make two", "deny")] {
            let mut hook = session.ask(&bash(command));
            let shown = link.shown();
            assert!(shown.text.contains(command), "{}", shown.text);
            link.answer(Some(&shown.id), behavior == "allow");
            assert_eq!(hook.decision()["behavior"], behavior);
            link.cleared(&shown.id);
        }
        sandbox.wait_for_log(&["allow by device", "deny by device"]);
        assert_eq!(sandbox.log()[0]["device"], link.device());
    });
}

pub fn late_join<F: Family>() {
    let sandbox = prepared::<F>();
    let _daemon = sandbox.start_daemon();
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    sandbox.wait_for_status("prompts", 1);
    let mut link = F::pair(&sandbox).connect(&sandbox);
    let shown = link.shown();
    link.answer(Some(&shown.id), true);
    assert_eq!(hook.decision()["behavior"], "allow");
}

pub fn two_devices_race<F: Family>() {
    with_device::<F>(|sandbox, session, _, mut yes| {
        let mut no = F::pair(sandbox).connect(sandbox);
        let mut hook = session.ask(&bash("make"));
        let (seen_by_yes, seen_by_no) = (yes.shown(), no.shown());
        yes.answer(Some(&seen_by_yes.id), true);
        no.answer(Some(&seen_by_no.id), false);
        let behavior = hook.decision()["behavior"].take();
        yes.cleared(&seen_by_yes.id);
        no.cleared(&seen_by_no.id);
        let winner = if behavior == "allow" { yes.device() } else { no.device() };
        let rows: Vec<Value> =
            sandbox.log().iter().map(|row| json!([row["verdict"], row["device"]])).collect();
        assert_eq!(rows, [json!([behavior, winner])]);
    });
}

pub fn stale_and_missing_ids<F: Family>() {
    with_device::<F>(|sandbox, session, _, mut link| {
        let mut first = session.ask(&bash("ls"));
        let stale = link.shown();
        first.kill();
        link.cleared(&stale.id);
        let mut second = session.ask(&bash("make install"));
        let shown = link.shown();
        for id in [Some(stale.id.as_str()), Some(&shown.id[..shown.id.len() - 1]), Some(""), None] {
            link.answer(id, true);
        }
        link.answer(Some(&shown.id), false);
        assert_eq!(second.decision()["behavior"], "deny");
        sandbox.wait_for_log(&["none by nobody", "deny by device"]);
    });
}

pub fn reconnect<F: Family>() {
    with_device::<F>(|sandbox, session, device, mut link| {
        let mut hook = session.ask(&bash("make"));
        link.shown();
        drop(link);
        let mut link = device.connect(sandbox);
        let shown = link.shown();
        link.answer(Some(&shown.id), true);
        assert_eq!(hook.decision()["behavior"], "allow");
    });
}

pub fn daemon_restart<F: Family>() {
    let sandbox = prepared::<F>();
    let mut daemon = sandbox.start_daemon();
    let device = F::pair(&sandbox);
    daemon.kill();
    let _daemon = sandbox.start_daemon();
    let mut link = device.connect(&sandbox);
    let session = Session::new(&sandbox);
    let mut hook = session.ask(&bash("make"));
    let shown = link.shown();
    link.answer(Some(&shown.id), true);
    assert_eq!(hook.decision()["behavior"], "allow");
}

pub fn revoke<F: Family>() {
    with_device::<F>(|sandbox, session, _, mut link| {
        let mut hook = session.ask(&bash("make"));
        let shown = link.shown();
        sandbox.aye(&["revoke", &link.device()]);
        link.answer(Some(&shown.id), true);
        link.cut_off();
        session.send("SessionEnd", &json!({}));
        assert_eq!(hook.reply(), Value::Null);
        assert_eq!(sandbox.aye_json(&["devices"]), json!([]));
    });
}

pub fn answer_in_the_terminal<F: Family>() {
    with_device::<F>(|sandbox, session, _, mut link| {
        session.set_status("waiting");
        let mut hook = session.ask(&bash("make"));
        let shown = link.shown();
        // No person is quicker than this, and the daemon relies on that.
        std::thread::sleep(std::time::Duration::from_millis(1200));
        session.set_status("busy");
        link.cleared(&shown.id);
        assert_eq!(hook.reply(), Value::Null);
        link.answer(Some(&shown.id), false);
        session.send("PostToolUse", &bash("make"));
        sandbox.wait_for_log(&["allow by terminal"]);
    });
}

pub fn cut_and_hostile_text<F: Family>() {
    with_device::<F>(|_, session, _, mut link| {
        let mut hook = session.ask(&bash("ls\u{1b}[2K\r\u{202e}\u{200b}\0 \"}\n"));
        let shown = link.shown();
        assert!(
            !shown.text.contains(['\u{1b}', '\r', '\u{202e}', '\u{200b}', '\0']),
            "{:?}",
            shown.text
        );
        assert!(shown.text.contains("<ESC>") && shown.text.contains("<U+202E>"), "{}", shown.text);
        hook.kill();
        link.cleared(&shown.id);

        let _hook = session.ask(&bash(&format!("echo {}", "long ".repeat(100_000))));
        let shown = link.shown();
        assert!(shown.text.len() < 200_000 && shown.text.contains("..."), "the cut is not marked");
    });
}

pub fn a_device_that_stalls<F: Family>() {
    with_device::<F>(|sandbox, session, _, _stalled| {
        let mut other = aye_testkit::TcpClient::paired(sandbox);
        // Far more than the stalled device's buffers hold.
        for number in 0..60 {
            let mut hook = session.ask(&bash(&format!("echo {number} {}", "é".repeat(30_000))));
            other.allow_next();
            assert_eq!(hook.decision()["behavior"], "allow");
        }
    });
}
