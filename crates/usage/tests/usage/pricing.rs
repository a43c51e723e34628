use crate::*;

fn priced(model: &str, usage: &Value, prices: &str) -> Report {
    let scratch = Scratch::new();
    scratch.append("a.jsonl", record("m1", NOON, model, usage));
    scratch.report_at("2027-01-02T12:00[UTC]", &toml::from_str(prices).unwrap(), Period::default())
}

#[test]
fn costs_are_what_claude_code_reports_for_the_same_usage() {
    let both = json!({"ephemeral_5m_input_tokens": 10_000, "ephemeral_1h_input_tokens": 20_000});
    let advisor = json!([
        {"type": "message", "input_tokens": 10_000},
        {"type": "advisor_message", "model": "claude-opus-4-7", "input_tokens": 10_000},
    ]);
    for (model, usage, cost) in [
        ("claude-opus-5-6", json!({"input_tokens": 10_000, "output_tokens": 10_000}), 0.24),
        ("claude-opus-5-6", json!({"cache_read_input_tokens": 10_000}), 0.002),
        ("claude-opus-5-6", json!({"cache_creation_input_tokens": 10_000}), 0.05),
        (
            "claude-opus-5-6",
            json!({"cache_creation_input_tokens": 30_000, "cache_creation": both}),
            0.21,
        ),
        ("claude-opus-5-6", json!({"input_tokens": 10_000, "speed": "fast"}), 0.08),
        ("claude-sonnet-5-6", json!({"input_tokens": 10_000, "speed": "fast"}), 0.02),
        ("claude-opus-5-6", json!({"input_tokens": 10_000, "inference_geo": "us"}), 0.044),
        ("claude-opus-5-6", json!({"server_tool_use": {"web_search_requests": 1}}), 0.01),
        ("claude-sonnet-4-6", json!({"input_tokens": 10_000, "iterations": advisor}), 0.08),
        ("claude-haiku-5-5", json!({"input_tokens": 100_000}), 0.01),
        ("claude-haiku-5-5", json!({"input_tokens": 100_001}), 0.0500005),
    ] {
        assert_eq!(priced(model, &usage, "").total.cost_usd(), Some(cost), "{model} {usage}");
    }
}

#[test]
fn every_built_in_price_is_the_recorded_one() {
    let hour = json!({"ephemeral_1h_input_tokens": 10_000});
    let usages = [
        json!({"input_tokens": 10_000}),
        json!({"output_tokens": 10_000}),
        json!({"cache_read_input_tokens": 10_000}),
        json!({"cache_creation_input_tokens": 10_000}),
        json!({"cache_creation_input_tokens": 10_000, "cache_creation": hour}),
        json!({"input_tokens": 10_000, "speed": "fast"}),
        json!({"input_tokens": 500_000}),
    ];
    let recorded = fs::read_to_string(fixture("../prices.txt")).unwrap();
    let rows: Vec<Vec<_>> = recorded.lines().skip(2).map(|row| row.split(' ').collect()).collect();
    for (column, usage) in (1..).zip(usages) {
        let scratch = Scratch::new();
        rows.iter().for_each(|row| scratch.append("a.jsonl", record(row[0], NOON, row[0], &usage)));
        let models = scratch.report().models;
        for row in &rows {
            let sum = models.iter().find(|it| it.model == row[0]).unwrap().sum;
            let rate = sum.cost_usd().unwrap() * 1e6 / sum.tokens.total() as f64;
            assert!((rate - row[column].parse::<f64>().unwrap()).abs() < 1e-6, "{row:?} {usage}");
        }
    }
}

#[test]
fn a_model_is_known_by_its_whole_name() {
    for (model, cost) in [
        ("claude-opus-4-20250514", Some(15.0)),
        ("claude-opus-4-5-20251101", Some(5.0)),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Some(3.0)),
        ("claude-haiku-4-5@20251001", Some(1.0)),
        ("claude-opus-4-6[1m]", Some(5.0)),
        ("claude-opus-5-7", None),
        ("", None),
    ] {
        assert_eq!(
            priced(model, &json!({"input_tokens": 1_000_000}), "").total.cost_usd(),
            cost,
            "{model}"
        );
    }
}

#[test]
fn an_unknown_model_is_unpriced_and_never_free() {
    let scratch = Scratch::new();
    scratch.append(
        "a.jsonl",
        reply("m1", 20) + &record("m2", NOON, "local-model", &json!({"output_tokens": 7})),
    );
    let report = serde_json::to_value(scratch.report()).unwrap();
    assert_eq!(
        [&report["total"]["cost_usd"], &report["total"]["unpriced_tokens"]],
        [&json!(0.0008), &json!(7)]
    );
    assert_eq!(
        [&report["models"][1]["model"], &report["models"][1]["cost_usd"]],
        [&json!("local-model"), &Value::Null]
    );
}

const RATES: &str =
    "input = 1\noutput = 2.5\ncache_read = 0\ncache_write_5m = 0\ncache_write_1h = 0\n";

#[test]
fn the_users_prices_come_first() {
    let usage = json!({"input_tokens": 1_000_000, "output_tokens": 1_000_000});
    for (model, name) in
        [("local-model", "local-model"), ("claude-opus-4-5-20251101", "claude-opus-4-5")]
    {
        assert_eq!(
            priced(model, &usage, &format!("[{name}]\n{RATES}")).total.cost_usd(),
            Some(3.5),
            "{model}"
        );
    }
}

#[test]
fn a_mistaken_price_is_refused() {
    for (table, complaint) in [
        (RATES.replace("2.5", "-2.5"), "expected 0 or more"),
        (RATES.replace("2.5", "nan"), "expected 0 or more"),
        (RATES.replace("output", "ouptut"), "unknown field `ouptut`"),
        (RATES.replace("cache_read = 0\n", ""), "missing field `cache_read`"),
        (format!("{RATES}long_prompt = {{ above = 128000, factor = 2 }}"), "a multiple of 100000"),
    ] {
        let error = toml::from_str::<Prices>(&format!("[model]\n{table}")).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}
