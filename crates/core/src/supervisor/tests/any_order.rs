//! Whatever happens, and in whatever order, the limits hold and silence is reported.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const BUDGET: u32 = 3;

fn play(world: &mut World, choice: u8) {
    match choice {
        0 => world.hear("a", typed()),
        1 => world.hear("a", woken()),
        2 | 3 => world.hear("a", stop("Next, I will go on.")),
        4 | 5 => world.hear("a", failure(Failure::Passing)),
        6 => world.hear("a", stop("Well?")),
        7 => world.hear("a", Signal::TurnEnded { text: "".into(), background: true }),
        8 => world.call("a", "make", true),
        9 => world.ask("a", Vec::new()),
        10 => world.restart(&["a"]),
        11 => world.see("a", Observation::Died),
        12 => world.pass(6),
        13 => world.pass(200),
        14..=17 if world.pending.is_empty() => {}
        14 | 15 => world.judge(Some(Judgement::NeedsNudge)),
        16 => world.judge(Some(Judgement::Fine)),
        _ => world.judge(None),
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(300) })]

    #[test]
    fn the_limits_hold(choices in prop::collection::vec(0..18_u8, 0..50)) {
        let mut world = World::supervised(Brief { max_nudges: BUDGET, deadline: Duration::from_mins(10), ..brief() });
        world.supervisor.policy.long_job = Duration::from_mins(15);
        let deadline = world.snapshot().supervised[0].deadline();
        for choice in choices {
            let (waiting, wakes) = (!world.snapshot().prompts.is_empty(), world.wakes.len());
            play(&mut world, choice);
            let still_waiting = waiting && !world.snapshot().prompts.is_empty();
            prop_assert!(!still_waiting || world.wakes.len() == wakes, "nudged under a dialog");
            let mut kinds: Vec<&str> = world.alerts().iter().map(|kind| kind.name()).collect();
            kinds.sort_unstable();
            prop_assert!(kinds.windows(2).all(|pair| pair[0] != pair[1]), "{kinds:?}");
        }
        while !world.pending.is_empty() {
            world.judge(None);
        }
        world.pass(1000);
        prop_assert!(world.wakes.len() <= BUDGET as usize, "{:?}", world.wakes);
        prop_assert!(world.wakes.iter().all(|(time, ..)| *time < deadline));
        prop_assert!(!world.alerts().is_empty(), "it went silent, and nobody was told");
    }
}
