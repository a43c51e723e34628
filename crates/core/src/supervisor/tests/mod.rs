//! The supervisor, with a real broker, in simulated time.

mod any_order;
mod binding;
mod night;
mod stories;

use std::collections::BTreeMap;
use std::time::Duration;

use super::*;
use crate::*;

const HOUR: i64 = 3_600_000;
const TICK: u64 = 1;

/// A daemon, and a record of what it did. Its notify command works unless `notify_fails`.
struct World {
    broker: Broker,
    supervisor: Supervisor,
    now: Time,
    saved: (Ledger, BTreeMap<SessionId, Record>),
    /// The jobs that a test answers itself.
    pending: Vec<Job>,
    wakes: Vec<(Time, Route, Visible)>,
    notified: Vec<(Time, Arc<Alert>)>,
    triage_calls: usize,
    notify_fails: bool,
}

impl World {
    /// At 20:00 UTC.
    fn new() -> World {
        let now = Time(20 * HOUR);
        let (broker, supervisor) = daemon(Default::default(), now);
        let (saved, pending, wakes, notified) = Default::default();
        World {
            broker,
            supervisor,
            now,
            saved,
            pending,
            wakes,
            notified,
            triage_calls: 0,
            notify_fails: false,
        }
    }

    /// With the session "a" supervised and at work.
    fn supervised(brief: Brief) -> World {
        let mut world = World::new();
        world.adopt("a", brief);
        world
    }

    fn adopt(&mut self, session: &str, brief: Brief) {
        self.hear(session, typed());
        self.tell(session, News::Supervise(Box::new(brief)));
    }

    /// Nothing survives but what was saved, and the sessions that are still `alive`.
    fn restart(&mut self, alive: &[&str]) {
        let policy = self.supervisor.policy.clone();
        let saved = (self.saved.0.clone(), self.saved.1.values().cloned().collect());
        (self.broker, self.supervisor) = daemon(saved, self.now);
        self.supervisor.policy = policy;
        self.pending.clear();
        for session in alive {
            self.hear(session, Signal::Started);
            self.tell(session, News::Parked(true));
        }
    }

    fn send(&mut self, event: Event) {
        let Some(event) = self.supervisor.without_own_paste(event) else { return };
        let input = Input::from_event(&event);
        let _ = self.broker.handle(event, self.now);
        input.into_iter().for_each(|input| self.input(input));
    }

    fn input(&mut self, input: Input) {
        let mut results = Vec::new();
        for job in self.supervisor.handle(input, &self.broker, self.now) {
            match job {
                Job::Save(record) => {
                    drop(self.saved.1.insert(record.origin.session.clone(), *record))
                }
                Job::SaveLedger(ledger) => self.saved.0 = ledger,
                Job::Forget(session) => drop(self.saved.1.remove(&session)),
                Job::Wake { route, text, .. } => self.wakes.push((self.now, route, text)),
                Job::Recall(origin) => {
                    results.push(Input::Session(origin.session, News::Recalled(None)))
                }
                Job::Notify(alert) => {
                    let result = if self.notify_fails { Err("exit 1".to_owned()) } else { Ok(()) };
                    self.notified.push((self.now, alert.clone()));
                    results.push(Input::Notified { alert: alert.id.clone(), result });
                }
                Job::Cancel(_) | Job::Unpark(_) => {}
                Job::Triage { .. } | Job::Check { .. } => {
                    self.triage_calls += usize::from(matches!(job, Job::Triage { .. }));
                    self.pending.push(job);
                }
            }
        }
        results.into_iter().for_each(|result| self.input(result));
    }

    fn hear(&mut self, session: &str, signal: Signal) {
        let parks = matches!(signal, Signal::TurnEnded { .. } | Signal::TurnFailed { .. });
        self.send(Event::Report { origin: origin(session), signal });
        // Only the session in a pane is too old to park a hook.
        if parks && session != "paned" {
            self.tell(session, News::Parked(true));
        }
    }

    fn see(&mut self, session: &str, observation: Observation) {
        self.send(Event::Observed { session: SessionId::new(session), observation });
    }

    fn tell(&mut self, session: &str, news: News) {
        self.input(Input::Session(SessionId::new(session), news));
    }

    /// Answers the latest triage or check. `None` is the command's failure.
    fn judge(&mut self, judgement: Option<Judgement>) {
        let (origin, news) = match self.pending.pop().expect("nothing is being judged") {
            Job::Triage { ticket, origin, .. } => {
                let triage = judgement.map(|judgement| Triage {
                    judgement,
                    reason: "why".into(),
                    urgent: false,
                });
                (origin, News::Triaged { ticket, result: triage.ok_or("no result".to_owned()) })
            }
            Job::Check { ticket, origin, .. } => (
                origin,
                News::Checked {
                    ticket,
                    result: judgement.map(drop).ok_or("2 tests failed".to_owned()),
                },
            ),
            other => unreachable!("{other:?}"),
        };
        self.input(Input::Session(origin.session, news));
    }

    fn call(&mut self, session: &str, command: &str, failed: bool) {
        self.hear(session, Signal::CallProposed { call: call(command), summary: command.into() });
        self.hear(
            session,
            Signal::CallFinished { call: call(command), failed, answers: Vec::new() },
        );
    }

    fn ask(&mut self, session: &str, risks: Vec<Risk>) {
        let card = Card { tool: "Bash".into(), summary: "make".into(), risks, ..Card::default() };
        let ask = Ask {
            call: call("make"),
            card,
            wait: Wait::BesideDialog,
            waited_ms: 0,
            limit_ms: None,
            earlier: None,
        };
        self.send(Event::Ask { hook: HookId(1), origin: origin(session), ask: Box::new(ask) });
    }

    fn pass(&mut self, seconds: u64) {
        for _ in 0..seconds / TICK {
            self.now = self.now + Duration::from_secs(TICK);
            self.send(Event::Tick);
        }
    }

    /// How many seconds it takes for the next wake, which then starts a turn.
    fn await_wake(&mut self, session: &str) -> u64 {
        let mut seconds = 0;
        while self.wakes.last().is_none_or(|(time, ..)| *time < self.now) {
            assert!(seconds < 24 * 3600, "no wake came");
            self.pass(TICK);
            seconds += TICK;
        }
        self.hear(session, woken());
        self.now = self.now + Duration::from_millis(1);
        seconds
    }

    fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.broker.snapshot();
        self.supervisor.describe(&mut snapshot);
        snapshot
    }

    fn alerts(&self) -> Vec<AlertKind> {
        self.snapshot().alerts.iter().map(|alert| alert.kind).collect()
    }

    fn reported(&self) -> Vec<AlertKind> {
        self.notified.iter().map(|(_, alert)| alert.kind).collect()
    }

    fn stage(&self, session: &str) -> Option<Stage> {
        self.snapshot().supervision(&SessionId::new(session)).map(|it| it.stage)
    }
}

fn daemon(saved: (Ledger, Vec<Record>), now: Time) -> (Broker, Supervisor) {
    let mut ids = (0..).map(move |number| format!("{}-{number}", now.0));
    let mut prompts = ids.clone();
    let broker = Broker::new(0, move || prompts.next().unwrap().into());
    (broker, Supervisor::new(saved, move || ids.next().unwrap().into(), now))
}

/// "paned" runs in tmux, and "script" has no terminal.
fn origin(session: &str) -> Origin {
    let pane = (session == "paned").then(pane);
    Origin {
        session: SessionId::new(session),
        project: session.into(),
        folder: "/demo".into(),
        branch: None,
        host: None,
        seat: if session == "script" { Seat::Headless } else { Seat::Terminal },
        local: Some(Local { pid: Some(7), status_file: None, transcript: None, pane }),
    }
}

fn pane() -> Pane {
    Pane { socket: "/tmux".into(), id: "%1".into() }
}

fn call(command: &str) -> Call {
    let digest =
        command.bytes().fold(0, |sum: u64, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    Call { id: None, agent: None, tool: "Bash".into(), digest: Some(digest) }
}

fn brief() -> Brief {
    Brief::new("ship it")
}

fn typed() -> Signal {
    Signal::TurnStarted { text: "go".into(), typed: true }
}

fn woken() -> Signal {
    Signal::TurnStarted { text: "[aye]".into(), typed: false }
}

fn stop(text: &str) -> Signal {
    Signal::TurnEnded { text: text.into(), background: false }
}

fn failure(failure: Failure) -> Signal {
    Signal::TurnFailed { error: "error".into(), text: "API Error".into(), failure }
}
