//! What a message used, and what decides its price.

use std::ops::AddAssign;

use bytemuck::{Pod, Zeroable};

/// Counts of everything that is billed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Tokens {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write_5m: i64,
    pub cache_write_1h: i64,
    pub web_searches: i64,
}

impl Tokens {
    pub fn cache_write(&self) -> i64 {
        self.cache_write_5m + self.cache_write_1h
    }

    /// Everything the model read, cached or not.
    pub fn prompt(&self) -> i64 {
        self.input + self.cache_read + self.cache_write()
    }

    pub fn total(&self) -> i64 {
        self.prompt() + self.output
    }

    pub(crate) fn to_array(self) -> [i64; 6] {
        bytemuck::cast(self)
    }
}

impl From<[i64; 6]> for Tokens {
    fn from(counts: [i64; 6]) -> Self {
        bytemuck::cast(counts)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        let (ours, theirs) = (self.to_array(), other.to_array());
        *self = std::array::from_fn(|index| ours[index] + theirs[index]).into();
    }
}

/// Who used tokens, and whatever sets their price.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Account {
    pub session: String,
    pub project: String,
    pub model: String,
    pub tariff: Tariff,
}

/// What, besides the model, sets the price of a token. Totals are kept apart by it and hold no money, so that a
/// change of prices applies to all history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tariff {
    pub fast: bool,
    pub us_only: bool,
    /// How many whole multiples of [`Self::PROMPT_STEP`] the prompt is longer than.
    pub prompt_steps: u8,
}

impl Tariff {
    pub const PROMPT_STEP: i64 = 100_000;

    pub fn new(fast: bool, us_only: bool, prompt: i64) -> Self {
        Self {
            fast,
            us_only,
            prompt_steps: ((prompt - 1) / Self::PROMPT_STEP).try_into().unwrap_or(u8::MAX),
        }
    }
}
