//! The part of each day in which what can wait does.

use std::str::FromStr;

use jiff::civil;
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::Time;

/// Written as `23:00-08:00`, in local time.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct QuietHours {
    from: civil::Time,
    until: civil::Time,
}

impl QuietHours {
    pub fn contains(&self, time: Time, zone: &TimeZone) -> bool {
        let clock = zone.to_datetime(time.timestamp()).time();
        if self.from <= self.until {
            (self.from..self.until).contains(&clock)
        } else {
            !(self.until..self.from).contains(&clock)
        }
    }
}

impl FromStr for QuietHours {
    type Err = String;

    fn from_str(text: &str) -> Result<QuietHours, String> {
        let clock = |part: &str| civil::Time::strptime("%H:%M", part.trim()).ok();
        let ends = text.split_once(['-', '–']);
        ends.and_then(|(from, until)| Some(QuietHours { from: clock(from)?, until: clock(until)? }))
            .ok_or_else(|| format!("quiet hours are written like \"23:00-08:00\", not {text:?}"))
    }
}

impl TryFrom<String> for QuietHours {
    type Error = String;

    fn try_from(text: String) -> Result<QuietHours, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_follow_the_local_clock_across_midnight() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let quiet_at = |hours: &str| -> Vec<i64> {
            let hours: QuietHours = hours.parse().unwrap();
            (0..24).filter(|hour| hours.contains(Time((hour - 2) * 3_600_000), &zone)).collect()
        };
        assert_eq!(quiet_at("23:00-03:00"), [0, 1, 2, 23]);
        assert_eq!(quiet_at("9:00 – 10:30"), [9, 10]);
        assert!("11pm-8am".parse::<QuietHours>().unwrap_err().contains("23:00-08:00"));
    }
}
