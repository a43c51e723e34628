//! What tokens cost.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::civil::{Date, date};
use serde::{Deserialize, Deserializer, de};

use crate::tokens::{Tariff, Tokens};

/// When the built-in prices were last compared with what Claude Code (2.1.358) itself reports.
pub const PRICES_DATE: Date = date(2027, 1, 2);

const WEB_SEARCH_USD: f64 = 0.01;
const US_ONLY_FACTOR: f64 = 1.1;

/// Models, then input, output, cache read, five-minute cache write and one-hour cache write.
const BUILT_IN: &[(&[&str], Price)] = &[
    (&["claude-fable-5-2", "claude-mythos-5-2"], Price::new(8.0, 40.0, 0.2, 10.0, 16.0).fast(2.0)),
    (&["claude-fable-5-1", "claude-mythos-5-1"], Price::new(10.0, 50.0, 0.25, 12.5, 20.0)),
    (&["claude-fable-5", "claude-mythos-5"], Price::new(10.0, 50.0, 1.0, 12.5, 20.0)),
    (&["claude-opus-5-6", "claude-opus-5-5"], Price::new(4.0, 20.0, 0.2, 5.0, 8.0).fast(2.0)),
    (&["claude-opus-5", "claude-opus-4-8"], Price::new(5.0, 25.0, 0.5, 6.25, 10.0).fast(2.0)),
    (&["claude-opus-4-7", "claude-opus-4-6"], Price::new(5.0, 25.0, 0.5, 6.25, 10.0).fast(6.0)),
    (&["claude-opus-4-5"], Price::new(5.0, 25.0, 0.5, 6.25, 10.0)),
    (&["claude-opus-4-1", "claude-opus-4"], Price::new(15.0, 75.0, 1.5, 18.75, 30.0)),
    (&["claude-sonnet-5-6", "claude-sonnet-5-5"], Price::new(2.0, 10.0, 0.1, 2.5, 4.0)),
    (&["claude-sonnet-5"], Price::new(2.0, 10.0, 0.2, 2.5, 4.0)),
    (
        &["claude-sonnet-4-6", "claude-sonnet-4-5", "claude-sonnet-4"],
        Price::new(3.0, 15.0, 0.3, 3.75, 6.0),
    ),
    (&["claude-3-7-sonnet", "claude-3-5-sonnet"], Price::new(3.0, 15.0, 0.3, 3.75, 6.0)),
    (&["claude-haiku-5-5"], Price::new(0.1, 0.5, 0.01, 0.125, 0.2).long_prompt(100_000, 5.0)),
    (&["claude-haiku-4-5"], Price::new(1.0, 5.0, 0.1, 1.25, 2.0)),
    (&["claude-3-5-haiku"], Price::new(0.8, 4.0, 0.08, 1.0, 1.6)),
];

/// The user's prices by model, which come before the built-in ones.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    /// Reads `[usage.prices]` alone, so that a mistake in it disturbs no other setting.
    pub fn load(config_file: &Path) -> Result<Self, aye_config::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Config {
            usage: Usage,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct Usage {
            prices: Prices,
        }
        Ok(aye_config::load::<Config>(config_file)?.usage.prices)
    }

    pub(crate) fn of(&self, model: &str) -> Option<&Price> {
        let name = plain_name(model);
        let built_in =
            || BUILT_IN.iter().find(|(models, _)| models.contains(&name)).map(|(_, price)| price);
        self.0.get(model).or_else(|| self.0.get(name)).or_else(built_in)
    }
}

/// A model's id without the release date and the cloud provider's additions. Never a mere prefix: a new
/// `claude-opus-5-7` must not take the price of `claude-opus-5`.
fn plain_name(model: &str) -> &str {
    let name = model.rsplit_once("anthropic.").map_or(model, |(_, name)| name);
    let name = name.split(['@', '[', ':']).next().unwrap_or(name);
    let name = name.strip_suffix("-v1").or_else(|| name.strip_suffix("-v2")).unwrap_or(name);
    match name.rsplit_once('-') {
        Some((name, date)) if date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()) => {
            name
        }
        _ => name,
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Price {
    input: Amount,
    output: Amount,
    cache_read: Amount,
    cache_write_5m: Amount,
    cache_write_1h: Amount,
    fast_factor: Option<Amount>,
    long_prompt: Option<LongPrompt>,
}

/// Every token of a message costs `factor` times as much if its prompt has more than `above` tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    #[serde(deserialize_with = "whole_steps")]
    above: i64,
    factor: Amount,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct Amount(#[serde(deserialize_with = "not_negative")] f64);

impl Price {
    const fn new(
        input: f64,
        output: f64,
        cache_read: f64,
        cache_write_5m: f64,
        cache_write_1h: f64,
    ) -> Self {
        Self {
            input: Amount(input),
            output: Amount(output),
            cache_read: Amount(cache_read),
            cache_write_5m: Amount(cache_write_5m),
            cache_write_1h: Amount(cache_write_1h),
            fast_factor: None,
            long_prompt: None,
        }
    }

    const fn fast(self, factor: f64) -> Self {
        Self { fast_factor: Some(Amount(factor)), ..self }
    }

    const fn long_prompt(self, above: i64, factor: f64) -> Self {
        Self { long_prompt: Some(LongPrompt { above, factor: Amount(factor) }), ..self }
    }

    /// In US dollars.
    pub(crate) fn cost(&self, tariff: Tariff, tokens: &Tokens) -> f64 {
        let rates =
            [self.input, self.output, self.cache_read, self.cache_write_5m, self.cache_write_1h];
        let listed: f64 =
            rates.iter().zip(tokens.to_array()).map(|(rate, count)| rate.0 * count as f64).sum();
        let prompt_exceeds = i64::from(tariff.prompt_steps) * Tariff::PROMPT_STEP;
        let factors = [
            self.fast_factor.filter(|_| tariff.fast),
            self.long_prompt.filter(|long| prompt_exceeds >= long.above).map(|long| long.factor),
            tariff.us_only.then_some(Amount(US_ONLY_FACTOR)),
        ];
        let factor: f64 = factors.iter().flatten().map(|factor| factor.0).product();
        listed * factor / 1e6 + tokens.web_searches as f64 * WEB_SEARCH_USD
    }
}

fn not_negative<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    let number = f64::deserialize(input)?;
    (number.is_finite() && number >= 0.0)
        .then_some(number)
        .ok_or_else(|| de::Error::custom("expected 0 or more"))
}

fn whole_steps<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    let tokens = i64::deserialize(input)?;
    let valid = tokens > 0 && tokens % Tariff::PROMPT_STEP == 0;
    valid
        .then_some(tokens)
        .ok_or_else(|| de::Error::custom(format!("expected a multiple of {}", Tariff::PROMPT_STEP)))
}
