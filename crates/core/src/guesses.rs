//! Bounds the chance that anyone guesses a six-digit session code.
//!
//! A guess that is compared with `n` codes succeeds with a chance of `n` in a million, so a wrong
//! one is charged `n`. Once a day's budget is spent, codes are not compared at all. Addresses that
//! already paired with a code have a budget of their own, which strangers cannot drain. The two
//! budgets come to 900 in a million; the device codes' pace adds at most 80.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::Time;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guesser {
    Stranger,
    /// An address that has paired with the code it is compared against.
    Returning,
}

impl Guesser {
    fn daily_budget(self) -> usize {
        match self {
            Guesser::Stranger => 800,
            Guesser::Returning => 100,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guess {
    time: Time,
    guesser: Guesser,
    codes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GuessBudget {
    wrong: VecDeque<Guess>,
}

impl GuessBudget {
    /// Whether a guess may be compared with this many codes.
    pub fn allows(&self, guesser: Guesser, codes: usize, now: Time) -> bool {
        let recent = |guess: &&Guess| guess.guesser == guesser && now.since(guess.time) <= DAY;
        let spent: usize = self.wrong.iter().filter(recent).map(|guess| guess.codes).sum();
        spent + codes <= guesser.daily_budget()
    }

    pub fn charge(&mut self, guesser: Guesser, codes: usize, now: Time) {
        self.wrong.retain(|guess| now.since(guess.time) <= DAY);
        if codes > 0 {
            self.wrong.push_back(Guess { time: now, guesser, codes });
        }
    }

    /// The pause after a wrong device code, shared by all connections. Device codes have 40 bits,
    /// so slowing guesses down is enough, and the right code is never refused.
    pub fn device_code_pause(codes: usize) -> Duration {
        Duration::from_millis(codes.max(2) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The chance, in millionths, that a day of guessing every ten seconds gives a guesser.
    fn chance_in_a_day(budget: &mut GuessBudget, guesser: Guesser, codes: usize) -> usize {
        let mut chance = 0;
        for now in (0..=DAY.as_secs()).step_by(10).map(|second| Time(second as i64 * 1000)) {
            if budget.allows(guesser, codes, now) {
                budget.charge(guesser, codes, now);
                chance += codes;
            }
        }
        chance
    }

    #[test]
    fn a_day_of_guessing_has_under_one_chance_in_a_thousand() {
        for codes in [1, 3, 50, 200, 1000] {
            let mut budget = GuessBudget::default();
            let session_codes = chance_in_a_day(&mut budget, Guesser::Stranger, codes)
                + chance_in_a_day(&mut budget, Guesser::Returning, codes);
            let guesses = DAY.div_duration_f64(GuessBudget::device_code_pause(codes));
            let chance = session_codes as f64 / 1e6 + guesses * codes as f64 / 32_f64.powi(8);
            assert!(chance < 0.001, "{codes} codes: {chance}");
        }
    }

    #[test]
    fn strangers_do_not_lock_out_a_returning_device_and_the_budget_refills() {
        let mut budget = GuessBudget::default();
        assert_eq!(chance_in_a_day(&mut budget, Guesser::Stranger, 4), 800);
        let evening = Time(0) + DAY;
        assert!(!budget.allows(Guesser::Stranger, 4, evening));
        assert!(budget.allows(Guesser::Returning, 1, evening));
        assert!(budget.allows(Guesser::Stranger, 4, evening + Duration::from_secs(1)));
    }
}
