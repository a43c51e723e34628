use jiff::civil::date;

use crate::*;

/// One output token at the first time, two at the second, four at the third and so on.
fn history(times: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for (index, time) in times.iter().enumerate() {
        scratch.append("a.jsonl", reply_at(time, time, 1 << index));
    }
    scratch
}

fn today(scratch: &Scratch, now: &str) -> i64 {
    let whole = scratch.report_at(now, &Prices::default(), Period::default()).today;
    let since = Period { since: Some(whole.date), until: None };
    assert_eq!(scratch.report_at(now, &Prices::default(), since).today, whole);
    whole.sum.tokens.output
}

#[test]
fn today_runs_from_midnight_to_midnight_however_long_that_is() {
    // The last moment of the day before, the first and last of this day, and the first of the next.
    for (now, times) in [
        // 23 hours, and 25.
        (
            "2027-03-14T12:00[America/New_York]",
            [
                "2027-03-14T04:59:59.999Z",
                "2027-03-14T05:00Z",
                "2027-03-15T03:59:59Z",
                "2027-03-15T04:00Z",
            ],
        ),
        (
            "2026-11-01T12:00[America/New_York]",
            [
                "2026-11-01T03:59:59.999Z",
                "2026-11-01T04:00Z",
                "2026-11-02T04:59:59Z",
                "2026-11-02T05:00Z",
            ],
        ),
        // A day with no midnight.
        (
            "2026-09-06T12:00[America/Santiago]",
            [
                "2026-09-06T03:59:59.999Z",
                "2026-09-06T04:00Z",
                "2026-09-07T02:59:59Z",
                "2026-09-07T03:00Z",
            ],
        ),
        (
            "2027-01-02T12:00[Asia/Kathmandu]",
            [
                "2027-01-01T18:14:59.999Z",
                "2027-01-01T18:15Z",
                "2027-01-02T18:14:59Z",
                "2027-01-02T18:15Z",
            ],
        ),
    ] {
        assert_eq!(today(&history(&times), now), 2 + 4, "{now}");
    }
}

#[test]
fn days_follow_the_user_to_another_time_zone() {
    let scratch = history(&["2027-01-01T20:00Z", "2027-01-02T10:00Z"]);
    assert_eq!(today(&scratch, "2027-01-02T12:00[Europe/London]"), 2);
    fs::remove_dir_all(&scratch.projects).unwrap();
    assert_eq!(today(&scratch, "2027-01-02T21:00[Asia/Tokyo]"), 3);
}

#[test]
fn a_period_includes_both_its_ends() {
    let scratch = history(&[
        "2026-12-30T12:00Z",
        "2026-12-31T00:00Z",
        "2027-01-01T23:59Z",
        "2027-01-02T00:00Z",
    ]);
    let period = Period { since: Some(date(2026, 12, 31)), until: Some(date(2027, 1, 1)) };
    let report = scratch.report_at("2027-01-02T12:00[UTC]", &Prices::default(), period);
    let months: Vec<_> =
        report.months.iter().map(|month| (&*month.month, month.sum.tokens.output)).collect();
    assert_eq!(months, [("2026-12", 2), ("2027-01", 4)]);
}
