//! Figures as people read them.

/// "950", "12.3k", "4.5M", "1.2B".
pub fn short_number(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        999_950..999_950_000 => format!("{:.1}M", number as f64 / 1e6),
        _ => format!("{:.1}B", number as f64 / 1e9),
    }
}

/// Nothing that was used reads as free: not a fraction of a cent, and not a model with no price.
/// `unpriced` is the word for that.
pub fn dollars(cost: Option<f64>, partly_unpriced: bool, unpriced: &str) -> String {
    let amount = match cost {
        None => return unpriced.to_owned(),
        Some(cost) if cost > 0.0 && cost < 0.005 => "<$0.01".to_owned(),
        Some(cost) => format!("${cost:.2}"),
    };
    if partly_unpriced { format!("{amount} + {unpriced}") } else { amount }
}
