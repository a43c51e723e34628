//! Under any order of events, every prompt ends once, and nothing is allowed without its own
//! answer.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SESSIONS: [&str; 2] = ["s", "t"];
const DEVICES: [&str; 4] = ["phone", "button", "only-s", "stranger"];

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant)]
enum Step {
    Send(Event),
    Ask(&'static str, Call, Wait),
    /// Prompts and hooks are picked by how far back they were raised.
    Answer(&'static str, usize, Answer),
    /// The store finishes its oldest write.
    Stored(bool),
    Delivered(usize),
    HookGone(usize),
    Pass(u64),
}

fn calls() -> impl Strategy<Value = Call> {
    (0..3_u64, prop::option::of(Just("helper"))).prop_map(|(number, agent)| call(number, agent))
}

fn signals() -> impl Strategy<Value = Signal> {
    let fixed = vec![
        Signal::Started,
        Signal::Ended { by_user: true },
        Signal::Idle,
        Signal::TurnStarted { text: "go".into(), typed: true },
        Signal::TurnEnded { text: "done".into(), background: true },
        Signal::TurnFailed {
            error: "rate_limit".into(),
            text: "".into(),
            failure: Failure::Passing,
        },
        Signal::Interrupted { agent: None, refused: true },
        Signal::Interrupted { agent: None, refused: false },
        Signal::SubagentStopped { agent: "helper".into() },
        Signal::DialogOpen { message: "needs you".into() },
    ];
    prop_oneof![
        prop::sample::select(fixed),
        calls().prop_map(|call| Signal::CallProposed { call, summary: "make".into() }),
        calls().prop_map(|call| Signal::CallFinished { call, failed: false, answers: vec![] }),
        calls().prop_map(|call| Signal::BatchFinished { calls: vec![call] }),
    ]
}

fn steps() -> impl Strategy<Value = Step> {
    use prop::sample::select;
    let sessions = || select(&SESSIONS[..]);
    let devices = || select(&DEVICES[..]);
    let waits = select(vec![Wait::BesideDialog, Wait::HidingDialog, Wait::Limited, Wait::Never]);
    let answers = select(vec![
        Answer::Allow,
        Answer::Deny { reason: None },
        Answer::Always { rules: vec![] },
        Answer::Terminal,
    ]);
    let observations = select(vec![
        Observation::Died,
        Observation::Dialog(Dialog::Prompt),
        Observation::Dialog(Dialog::Closed { since: Time(i64::MAX) }),
        Observation::CallStarted("call1".into()),
        Observation::Input(Time(0)),
    ]);
    let link = |name| Event::LinkUp { link: LinkId(0), device: DeviceId::new(name) };
    let others = select(vec![
        Event::SetAway(true),
        Event::SetAway(false),
        link("phone"),
        Event::LinkDown { link: LinkId(0) },
        Event::Revoked(DeviceId::new("button")),
    ]);
    prop_oneof![
        5 => (sessions(), calls(), waits).prop_map(|(session, call, wait)| Step::Ask(session, call, wait)),
        7 => (devices(), 0..3_usize, answers).prop_map(|(by, back, answer)| Step::Answer(by, back, answer)),
        4 => prop::bool::weighted(0.9).prop_map(Step::Stored),
        3 => (0..3_usize).prop_map(Step::Delivered),
        1 => (0..3_usize).prop_map(Step::HookGone),
        4 => (sessions(), signals())
            .prop_map(|(id, signal)| Step::Send(Event::Report { origin: origin(id), signal })),
        2 => (sessions(), observations).prop_map(|(id, observation)| {
            Step::Send(Event::Observed { session: SessionId::new(id), observation })
        }),
        1 => others.prop_map(Step::Send),
        2 => select(vec![10, 1000, 200_000]).prop_map(Step::Pass),
    ]
}

/// What an outsider can tell from the events and effects alone.
#[derive(Default)]
struct Witness {
    /// Each hook's session, and its prompt once it has been told.
    hooks: Vec<(&'static str, Option<PromptId>)>,
    /// Answers from devices that were entitled to give them.
    given: Vec<(PromptId, Answer, &'static str)>,
    writing: std::collections::VecDeque<Entry>,
    written: Vec<Entry>,
    finished_hooks: BTreeSet<HookId>,
    open: BTreeSet<PromptId>,
    closed: BTreeSet<PromptId>,
    unsettled: BTreeSet<u64>,
    revoked: bool,
    allowed: usize,
}

impl Witness {
    fn event_for(&mut self, step: Step, ticket: u64) -> Option<Event> {
        let hook_at = |back: usize| self.hooks.len().checked_sub(back + 1);
        Some(match step {
            Step::Pass(_) => Event::Tick,
            Step::Send(event) => {
                self.revoked |= matches!(event, Event::Revoked(_));
                event
            }
            Step::Ask(session, call, wait) => {
                self.hooks.push((session, None));
                let hook = HookId(self.hooks.len() as u64 - 1);
                Event::Ask { hook, origin: origin(session), ask: ask(call, wait) }
            }
            Step::Answer(device, back, answer) => {
                let (session, prompt) = self.hooks[hook_at(back)?].clone();
                let prompt = prompt?;
                let entitled = match device {
                    "phone" => true,
                    "button" => !self.revoked,
                    "only-s" => session == "s",
                    _ => false,
                };
                // No card here offers a rule.
                if entitled && !matches!(answer, Answer::Always { .. }) {
                    self.given.push((prompt.clone(), answer.clone(), device));
                }
                self.unsettled.insert(ticket);
                Event::Answer { ticket, device: DeviceId::new(device), prompt, answer }
            }
            Step::Stored(ok) => {
                let entry = self.writing.pop_front()?;
                let prompt = entry.prompt.clone()?;
                self.written.extend(ok.then_some(entry));
                Event::Stored { prompt, ok }
            }
            Step::Delivered(back) => Event::Delivered { hook: HookId(hook_at(back)? as u64) },
            Step::HookGone(back) => Event::HookGone { hook: HookId(hook_at(back)? as u64) },
        })
    }

    fn check(&mut self, effects: Vec<Effect>, snapshot: &Snapshot) {
        for effect in effects {
            match effect {
                Effect::Store(entry) => self.writing.push_back(entry),
                Effect::Settled { ticket, .. } => assert!(self.unsettled.remove(&ticket)),
                Effect::Reply { hook, reply: HookReply::Waiting(prompt) } => {
                    self.hooks[hook.0 as usize].1 = Some(prompt);
                }
                Effect::Reply { hook, reply } => {
                    assert!(self.finished_hooks.insert(hook), "{hook:?} got two replies");
                    if let HookReply::Answer(answer) = reply {
                        self.check_answer(hook, &answer);
                    }
                }
                _ => {}
            }
        }
        let open: BTreeSet<PromptId> = snapshot.prompts.iter().map(|it| it.id.clone()).collect();
        assert!(open.is_disjoint(&self.closed), "a prompt came back");
        for prompt in self.open.difference(&open) {
            let endings =
                snapshot.ended.iter().filter(|it| it.entry.prompt.as_ref() == Some(prompt));
            assert_eq!(endings.count(), 1, "{prompt} did not end once");
            self.closed.insert(prompt.clone());
        }
        self.open = open;
    }

    fn check_answer(&mut self, hook: HookId, answer: &Answer) {
        let prompt = self.hooks[hook.0 as usize].1.clone().expect("an answer with no prompt");
        assert!(self.open.contains(&prompt), "an answer after the end");
        let stored = self.written.iter().find(|entry| entry.prompt.as_ref() == Some(&prompt));
        let stored = &stored.expect("an answer that the log lacks").outcome;
        assert_eq!(stored.verdict, answer.verdict());
        let own = |(id, given, by): &(_, _, &str)| {
            *id == prompt && given == answer && *by == stored.by.name()
        };
        assert!(self.given.iter().any(own), "an answer that nobody gave to {prompt}");
        self.allowed += usize::from(answer.verdict() == Verdict::Allow);
    }
}

/// Plays the steps, ends every session, and returns how many prompts were allowed.
fn play(steps: Vec<Step>) -> usize {
    let mut world = World::new();
    world.send(Event::Paired(device("only-s", Some("s"))));
    let mut witness = Witness::default();
    let endings = SESSIONS
        .map(|id| Event::Report { origin: origin(id), signal: Signal::Ended { by_user: true } });
    for (ticket, step) in steps.into_iter().chain(endings.map(Step::Send)).enumerate() {
        if let Step::Pass(millis) = step {
            world.now = world.now + Duration::from_millis(millis);
        }
        if let Some(event) = witness.event_for(step, ticket as u64) {
            let effects = world.send(event);
            witness.check(effects, &world.broker.snapshot());
        }
    }
    assert!(witness.open.is_empty() && witness.unsettled.is_empty());
    assert_eq!(witness.finished_hooks.len(), witness.hooks.len(), "a hook was left waiting");
    for prompt in &witness.closed {
        let rows = world.log.values().filter(|entry| entry.prompt.as_ref() == Some(prompt));
        assert_eq!(rows.count(), 1, "{prompt} is not in the log once");
    }
    witness.allowed
}

#[test]
fn every_prompt_ends_once_and_only_its_own_answer_allows_it() {
    let rng_seed = RngSeed::Fixed(2027);
    let config =
        ProptestConfig { cases: 800, rng_seed, failure_persistence: None, ..Default::default() };
    let allowed = std::cell::Cell::new(0);
    proptest!(config, |(steps in prop::collection::vec(steps(), 0..100))| {
        allowed.set(allowed.get() + play(steps));
    });
    assert!(allowed.get() > 100, "only {} prompts were allowed, which tests little", allowed.get());
}
