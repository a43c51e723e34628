//! How a turn ended: what an API error calls for, and what the transcript says of a missed stop.

use aye_core::{Failure, MAX_SUMMARY, Origin, Signal, Time, Visible};
use jiff::{ZonedDateTime, civil};
use serde_json::Value;

use crate::Watcher;
use crate::payload::{list, text};
use crate::signal::message;

pub(crate) fn failed(error: &str, words: &str) -> Signal {
    let failure = failure(error, words, ZonedDateTime::now);
    Signal::TurnFailed { error: Visible::line(error, MAX_SUMMARY), text: message(words), failure }
}

fn failure(error: &str, words: &str, now: impl FnOnce() -> ZonedDateTime) -> Failure {
    let words = words.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match error {
        "rate_limit" if says(&["spend limit", "monthly usage limit"]) => Failure::NeedsPerson,
        "rate_limit" if says(&["hit your", "usage limit", "limit reached"]) => {
            Failure::UsageLimit { resets: reset_time(&words, &now()) }
        }
        "rate_limit" | "server_error" | "overloaded" | "max_output_tokens" => Failure::Passing,
        "authentication_failed"
        | "billing_error"
        | "model_not_found"
        | "oauth_org_not_allowed"
        | "account_on_hold"
        | "verification_required"
        | "cloud_credential_error" => Failure::NeedsPerson,
        _ => Failure::Other,
    }
}

/// The next time at which the local clock reads as in "resets 3:30pm".
fn reset_time(words: &str, now: &ZonedDateTime) -> Option<Time> {
    let clock = words.split_once("resets ")?.1.split_whitespace().next()?;
    let read = |format| civil::Time::strptime(format, clock).ok();
    let today = now.with().time(read("%I:%M%P").or_else(|| read("%I%P"))?).build().ok()?;
    let next = if today > *now { today } else { today.tomorrow().ok()? };
    Some(Time(next.timestamp().as_millisecond()))
}

/// `None` if there is no transcript, or it ends in the middle of a turn.
pub fn last_ending(origin: &Origin) -> Option<Signal> {
    let tail = Watcher::new(origin.session.clone(), origin.local.as_ref()?).tail()?;
    let mut records = tail.rsplit(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Value>);
    let last = records.find(|it| matches!(text(&it["type"]), "user" | "assistant"))?;
    let content = &last["message"]["content"];
    let words = text(list(content).last().map_or(content, |block| &block["text"]));
    if last["type"] == "user" {
        let interrupted = words.starts_with("[Request interrupted");
        interrupted.then_some(Signal::Interrupted { agent: None, refused: false })
    } else if last["isApiErrorMessage"] == true {
        Some(failed(text(&last["error"]), words))
    } else {
        let over = last["message"]["stop_reason"] == "end_turn";
        over.then(|| Signal::TurnEnded { text: message(words), background: false })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Payload;

    #[test]
    fn each_captured_error_is_classed() {
        for (names, expected) in [
            (&["429", "500", "529", "connection", "max-tokens"][..], Failure::Passing),
            (&["401", "404", "billing"], Failure::NeedsPerson),
            (&["400", "refusal", "too-long"], Failure::Other),
        ] {
            for name in names {
                let path = format!("fixtures/hooks/StopFailure.{name}.json");
                let signal = Payload::parse(&std::fs::read(path).unwrap()).unwrap().signal();
                let Some(Signal::TurnFailed { failure, .. }) = signal else { panic!("{signal:?}") };
                assert_eq!(failure, expected, "{name}");
            }
        }
    }

    #[test]
    fn a_usage_limit_resets_at_the_next_such_time() {
        const HOUR: i64 = 3_600_000;
        let now = || Time(14 * HOUR).timestamp().to_zoned_datetime(jiff::tz::TimeZone::UTC);
        for (words, resets) in [
            ("You've hit your limit · resets 3pm (UTC)", Some(15 * HOUR)),
            ("You've hit your session limit · resets 1:30am", Some(25 * HOUR + HOUR / 2)),
            ("You've hit your weekly limit · resets Jan 5, 3pm", None),
        ] {
            let expected = Failure::UsageLimit { resets: resets.map(Time) };
            assert_eq!(failure("rate_limit", words, now), expected, "{words}");
        }
    }
}
