//! Tokens with their cost, which says so when part of it is unknown.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::tokens::Tokens;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sum {
    pub tokens: Tokens,
    /// How many of the tokens belong to models with no price, and so are missing from the cost.
    pub unpriced_tokens: i64,
    pub(crate) priced_usd: f64,
}

impl Sum {
    pub(crate) fn new(tokens: Tokens, cost: Option<f64>) -> Self {
        Self {
            tokens,
            unpriced_tokens: if cost.is_some() { 0 } else { tokens.total() },
            priced_usd: cost.unwrap_or(0.0),
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.tokens += other.tokens;
        self.unpriced_tokens += other.unpriced_tokens;
        self.priced_usd += other.priced_usd;
    }

    /// The cost of the tokens that have a price; nothing if there are tokens and none has.
    pub fn cost_usd(&self) -> Option<f64> {
        // Rounding hides the order in which the parts were added.
        (self.unpriced_tokens == 0 || self.unpriced_tokens < self.tokens.total())
            .then(|| (self.priced_usd * 1e9).round() / 1e9)
    }
}

impl Serialize for Sum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let tokens = &self.tokens;
        let mut map = serializer.serialize_map(None)?;
        for (name, count) in [
            ("input_tokens", tokens.input),
            ("output_tokens", tokens.output),
            ("cache_read_tokens", tokens.cache_read),
            ("cache_write_tokens", tokens.cache_write()),
            ("cache_write_5m_tokens", tokens.cache_write_5m),
            ("cache_write_1h_tokens", tokens.cache_write_1h),
            ("total_tokens", tokens.total()),
            ("unpriced_tokens", self.unpriced_tokens),
            ("web_searches", tokens.web_searches),
        ] {
            map.serialize_entry(name, &count)?;
        }
        map.serialize_entry("cost_usd", &self.cost_usd())?;
        map.end()
    }
}
