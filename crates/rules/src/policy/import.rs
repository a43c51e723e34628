//! Reads cc-buddy-bridge's `matchers.toml`.

use aye_os::line_at;

use super::settings::parse_toml;

/// What a `matchers.toml` comes to.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Import {
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    /// Whatever matches nothing is asked about.
    pub strict: bool,
    /// What was left out, and why.
    pub skipped: Vec<String>,
}

/// The error is fit to show.
pub fn import_matchers(text: &str) -> Result<Import, String> {
    let table = parse_toml(text).map_err(|(line, what)| format!("line {line}: {what}"))?;
    let mut import = Import::default();
    for (key, value) in table.iter() {
        let at = |span: std::ops::Range<usize>, what: &str| {
            format!("line {}: {what}", line_at(text, span.start))
        };
        let rules = match key.get_ref().as_ref() {
            "auto_allow" => &mut import.allow,
            "always_ask" => &mut import.ask,
            "strict" => {
                import.strict = value
                    .get_ref()
                    .as_bool()
                    .ok_or_else(|| at(value.span(), "strict must be true or false"))?;
                continue;
            }
            "replace_defaults" if value.get_ref().as_bool() == Some(false) => continue,
            name => {
                import.skipped.push(at(key.span(), &format!("aye has no setting like {name}")));
                continue;
            }
        };
        for item in value
            .get_ref()
            .as_array()
            .ok_or_else(|| at(value.span(), "expected a list in square brackets"))?
            .iter()
        {
            let pattern = item
                .get_ref()
                .as_str()
                .ok_or_else(|| at(item.span(), "expected a pattern in quotes"))?;
            // Python's `\Z` is everyone else's `\z`.
            let pattern =
                pattern.strip_suffix(r"\Z").map_or(pattern.to_owned(), |start| format!("{start}$"));
            match regex_lite::Regex::new(&pattern) {
                Ok(_) if !pattern.is_empty() => rules.push(format!("Regex({pattern})")),
                Ok(_) => import.skipped.push(at(item.span(), "an empty pattern")),
                Err(error) => import.skipped.push(at(item.span(), &format!("{pattern}: {error}"))),
            }
        }
    }
    Ok(import)
}
