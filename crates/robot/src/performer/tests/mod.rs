//! The performer in simulated time, against firmware that acks at once.

mod stories;

use std::sync::Arc;

use aye_core::{Card, Prompt, PromptState, Risk, RiskLevel, SessionId, Visible};
use aye_robot_protocol::event::{Gesture, Response, Surface};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const NO: i16 = 40;
const YES: i16 = 280;
const DENY: Answer = Answer::Deny { reason: None };

struct Desk {
    performer: Performer,
    has_dialog: bool,
    snapshot: Snapshot,
    preferences: Preferences,
    start: Instant,
    millis: u64,
    seq: u64,
    /// Every command, with when it was sent.
    sent: Vec<(u64, Command)>,
    answers: Vec<(PromptId, Answer)>,
}

fn prompt(id: &str, command: &str, risk: Option<&str>) -> Arc<Prompt> {
    let risk = risk.map(|it| Risk {
        level: RiskLevel::Destructive,
        reason: it.into(),
        part: Visible::default(),
    });
    let (summary, risks) = (Visible::line(command, aye_core::MAX_SUMMARY), Vec::from_iter(risk));
    Arc::new(Prompt {
        id: PromptId::new(id),
        session: SessionId::new("0"),
        project: "site".into(),
        branch: None,
        host: None,
        subagent: false,
        asked: Time(0),
        card: Arc::new(Card { tool: "Bash".into(), summary, risks, ..Card::default() }),
        state: PromptState::Open,
        has_terminal: true,
        deadline: None,
        parked: false,
    })
}

impl Desk {
    fn new(has_dialog: bool) -> Desk {
        let start = Instant::now();
        let performer = Performer::new(Outbox::new(start), |_| true);
        let (snapshot, preferences) = Default::default();
        let (sent, answers) = Default::default();
        Desk {
            performer,
            has_dialog,
            snapshot,
            preferences,
            start,
            millis: 0,
            seq: 0,
            sent,
            answers,
        }
    }

    fn asked(has_dialog: bool, command: &str) -> Desk {
        let mut desk = Desk::new(has_dialog);
        desk.ask("first", command);
        desk
    }

    fn ask(&mut self, id: &str, command: &str) {
        self.snapshot.prompts = vec![prompt(id, command, None)];
        self.settle();
    }

    fn now(&self) -> Instant {
        self.start + Duration::from_millis(self.millis)
    }

    fn moment(&mut self) -> Moment {
        self.seq += 1;
        Moment { seq: Some(self.seq), clock: Some(self.millis as i64), arrived: self.now() }
    }

    fn settle(&mut self) {
        loop {
            let (snapshot, preferences) = (&self.snapshot, &self.preferences);
            let scene = Scene { snapshot, preferences, quiet: false, time: Time(0), preview: None };
            self.performer.advance(&scene, self.now());
            let queued = std::mem::take(&mut self.performer.out.queued);
            if queued.is_empty() {
                return;
            }
            for (id, command) in queued {
                let unknown = matches!(command, Command::ShowConfirm(_)) && !self.has_dialog;
                let moment = self.moment();
                self.performer.reply(
                    id,
                    if unknown { Status::Rejected } else { Status::Accepted },
                    moment,
                );
                self.sent.push((self.millis, command));
            }
        }
    }

    /// Wakes the performer only when it has asked to be woken.
    fn wait(&mut self, millis: u64) {
        let end = self.millis + millis;
        loop {
            let due = (self.performer.out.clock.next - self.start).as_millis() as u64;
            self.millis = due.min(end);
            if due > end {
                return;
            }
            self.settle();
        }
    }

    fn touch(&mut self, touch: Touch, moment: Moment) {
        self.answers.extend(self.performer.touch(&touch, moment));
        self.settle();
    }

    fn screen(&mut self, x: Option<i16>, points: u8) {
        let moment = self.moment();
        self.touch(on_screen(x, points), moment);
    }

    fn tap(&mut self, x: i16) {
        self.screen(Some(x), 1);
        self.wait(100);
        self.screen(None, 0);
        self.wait(100);
    }

    fn double_tap(&mut self) {
        self.tap(YES);
        self.tap(YES);
    }

    fn respond(&mut self, request_id: &str, response: Response) {
        let (response, moment) =
            (UserResponse { request_id: request_id.to_owned(), response }, self.moment());
        self.answers.extend(self.performer.response(&response, moment));
        self.settle();
    }

    fn said(&self) -> Vec<(u64, &str)> {
        self.sent
            .iter()
            .filter_map(|(at, it)| match it {
                Command::Say(say) => Some((*at, say.text.as_str())),
                _ => None,
            })
            .collect()
    }

    fn dialogs(&self) -> Vec<(u64, String)> {
        self.sent
            .iter()
            .filter_map(|(at, it)| match it {
                Command::ShowConfirm(dialog) => Some((*at, dialog.request_id.clone())),
                _ => None,
            })
            .collect()
    }

    fn answered(&self) -> Vec<Answer> {
        self.answers.iter().map(|(_, answer)| answer.clone()).collect()
    }

    fn see(&mut self, centers: &[f32]) -> Option<f32> {
        let face =
            |x: &f32| Face { x: x - 0.125, y: 0.375, width: 0.25, height: 0.25, confidence: 1.0 };
        let (before, now) = (self.sent.len(), self.now());
        self.performer.frame_used(
            &Vec::from_iter(centers.iter().map(face)),
            &self.preferences,
            now,
        );
        self.settle();
        self.sent[before..].iter().find_map(|(_, it)| match it {
            Command::TrackFace { aim, .. } => aim.map(|aim| aim.center_x),
            _ => None,
        })
    }
}

fn on_screen(x: Option<i16>, points: u8) -> Touch {
    let gesture = if x.is_some() { Gesture::Press } else { Gesture::Release };
    Touch { surface: Surface::Screen, gesture, points: Some(points), x, y: x.map(|_| 120) }
}

/// What the person does, or what happens to the queue.
#[derive(Clone, Debug)]
enum Step {
    Wait(u64),
    Press(i16),
    Release,
    Tap(i16),
    Ask(usize),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => (0..4000_u64).prop_map(Step::Wait),
        1 => (0..320_i16).prop_map(Step::Press),
        1 => Just(Step::Release),
        6 => (150..320_i16).prop_map(Step::Tap),
        1 => (0..90_usize).prop_map(Step::Ask),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::with_cases(500) })]

    #[test]
    fn a_yes_always_follows_every_page_of_its_own_prompt(steps in prop::collection::vec(step(), 1..60)) {
        let (mut desk, mut command) = (Desk::new(false), String::new());
        for (number, step) in steps.into_iter().enumerate() {
            match step {
                Step::Wait(millis) => desk.wait(millis),
                Step::Press(x) => desk.screen(Some(x), 1),
                Step::Release => desk.screen(None, 0),
                Step::Tap(x) => desk.tap(x),
                Step::Ask(length) => {
                    command = format!("n{number}-{}-end", "x".repeat(length));
                    desk.ask(&command, &command);
                }
            }
            if let Some((id, Answer::Allow)) = desk.answers.pop() {
                prop_assert_eq!(id.as_str(), &command);
                let said = desk.said();
                // Any `say` clears the bubble six seconds later, whatever is in it by then.
                let stayed = |at: u64| said.iter().all(|(other, _)| !(at..at + 1500).contains(&(other + 6000)));
                let read = said.iter().filter(|(at, _)| at + 700 <= desk.millis && stayed(*at));
                let read = read.map(|(_, page)| *page).collect::<String>().replace("......", "");
                prop_assert!(read.contains(&command), "{said:?}");
            }
        }
    }
}
