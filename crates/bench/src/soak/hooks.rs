//! Raises prompts. Each slot has one waiting at a time: in an `aye-hook` process, or in a thread that
//! runs the same code, since starting 100,000 processes would take all of the run's time.

use std::io::Write;
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use aye_claude::Payload;
use aye_core::{Ask, Origin, Verdict, Wait};
use aye_store::Store;
use aye_testkit::{Session, bash, wait_for};
use serde_json::Value;

use super::{Run, ledger};

/// One in so many: is a process; is ended while it waits; follows a call that the guard must stop.
const PROCESS: u32 = 4;
const WITHDRAWN: u32 = 50;
const GUARDED: u32 = 100;
/// As long as a person might take in the terminal.
const AFTER_NO_OPINION: Duration = Duration::from_secs(1);
/// A hook gives up on a dead daemon after 3.3 s. The rest is for a machine with 1,200 of them.
const HUNG_AFTER: Duration = Duration::from_secs(15);

pub struct Hooks<'a> {
    run: &'a Run<'a>,
    sessions: Vec<(&'a Session<'a>, Origin)>,
    /// When each slot's hook started, while it has one.
    slots: Vec<Mutex<Option<Instant>>>,
}

impl<'a> Hooks<'a> {
    pub fn new(run: &'a Run<'a>, sessions: &'a [Session<'a>], slots: usize) -> Hooks<'a> {
        let store = Store::open(&run.home.database()).unwrap();
        // As each session's real hook described it.
        let known = wait_for("the sessions", || {
            store.sessions().ok().filter(|it| it.len() > sessions.len())
        });
        let origin =
            |id: &str| known.iter().find(|(it, _)| it.session.as_str() == id).unwrap().0.clone();
        Hooks {
            run,
            sessions: sessions.iter().map(|session| (session, origin(&session.id))).collect(),
            slots: (0..slots).map(|_| Mutex::default()).collect(),
        }
    }

    pub fn start<'s>(&'s self, scope: &'s Scope<'s, '_>) {
        for slot in 0..self.slots.len() {
            scope.spawn(move || self.keep_asking(slot));
        }
    }

    /// Every hook that has started by now must end.
    pub fn require_all_to_end(&self, when: &str) {
        let start = Instant::now();
        let left = || {
            self.slots.iter().filter(|it| it.lock().unwrap().is_some_and(|it| it < start)).count()
        };
        let (mut fewest, mut progress) = (usize::MAX, start);
        while fewest > 0 && progress.elapsed() < HUNG_AFTER {
            thread::sleep(Duration::from_millis(20));
            if left() < fewest {
                (fewest, progress) = (left(), Instant::now());
            }
        }
        self.run.ledger.require(fewest == 0, || format!("{fewest} hooks hung {when}"));
        println!("  {when}, the last hook ended after {:.1} s", start.elapsed().as_secs_f64());
    }

    fn keep_asking(&self, slot: usize) {
        let (run, (session, origin)) = (self.run, &self.sessions[slot % self.sessions.len()]);
        let mut random = run.random(usize::MAX - slot);
        while run.raising.load(Relaxed) {
            let [is_process, is_withdrawn, is_guarded] =
                [PROCESS, WITHDRAWN, GUARDED].map(|it| random.u32(..it) == 0);
            let limit = is_withdrawn.then(|| Duration::from_millis(random.u64(1..100)));
            *self.slots[slot].lock().unwrap() = Some(Instant::now());
            if is_guarded {
                self.try_destructive_call(session);
            }
            let number = run.ledger.raise(is_process);
            let payload = session.payload("PermissionRequest", &bash(&ledger::command(number)));
            run.waiting.fetch_add(1, Relaxed);
            let heard = if is_process {
                let reply = self.run_hook(session, &payload, limit);
                reply["decision"]["behavior"].as_str().and_then(Verdict::from_name)
            } else {
                self.ask(origin, &payload, limit)
            };
            run.waiting.fetch_sub(1, Relaxed);
            *self.slots[slot].lock().unwrap() = None;
            match heard {
                Some(verdict) => run.ledger.hear(number, verdict),
                None if is_withdrawn => {}
                None => thread::sleep(AFTER_NO_OPINION),
            }
        }
    }

    fn try_destructive_call(&self, session: &Session) {
        let call = bash("git push --force");
        let reply = self.run_hook(session, &session.payload("PreToolUse", &call), None);
        self.run
            .ledger
            .require(reply["permissionDecision"] == "ask", || format!("the guard said {reply}"));
        self.run_hook(session, &session.payload("PostToolUse", &call), None);
    }

    /// The hook is killed after `limit`.
    fn run_hook(&self, session: &Session, payload: &Value, limit: Option<Duration>) -> Value {
        let mut command = session.hook_command();
        let mut hook = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        if let Some(limit) = limit {
            thread::sleep(limit);
            hook.kill().unwrap();
        }
        let output = hook.wait_with_output().unwrap();
        let is_quiet = output.stderr.is_empty() && (output.status.success() || limit.is_some());
        self.run.ledger.require(is_quiet, || format!("a hook failed: {output:?}"));
        serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default()["hookSpecificOutput"]
            .take()
    }

    fn ask(&self, origin: &Origin, payload: &Value, limit: Option<Duration>) -> Option<Verdict> {
        let payload = Payload::parse(payload.to_string().as_bytes()).unwrap();
        let (call, card) = (payload.call(), payload.card());
        let ask = Ask {
            call,
            card,
            wait: Wait::BesideDialog,
            waited_ms: 0,
            limit_ms: None,
            earlier: None,
        };
        let (answer, delivery) =
            aye_hook::Daemon::at(self.run.home.clone()).ask(origin.clone(), ask, limit)?;
        delivery.confirm();
        Some(answer.verdict())
    }
}
