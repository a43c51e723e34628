//! Masks obvious secrets in text that is stored or leaves the machine. It is a net for the common
//! shapes, and cannot recognise every secret.

use std::ops::Range;

const MASK: &str = "***";

/// Vendors' token prefixes. A token counts when at least `MIN_TOKEN_BODY` characters follow.
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "dop_v1_",
    "tk_",
    "aye_",
    "eyJ",
];
const MIN_TOKEN_BODY: usize = 16;

/// How the name of a variable, flag, header or field ends when its value is a secret.
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "_pass",
    "_pwd",
    "secret",
    "token",
    "apikey",
    "_key",
    "-key",
    "credential",
    "credentials",
    "authorization",
    "cookie",
];
const AUTH_SCHEMES: &[&str] = &["bearer", "basic", "token"];

/// What a shell could run or redirect with. Outside quotes, no mask reaches past one of these.
const SHELL_SYNTAX: &str = "\"'$`;&|<>()";

pub fn mask_secrets(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut shown_to = 0;
    for secret in secrets(text) {
        masked.push_str(&text[shown_to..secret.start]);
        masked.push_str(MASK);
        shown_to = secret.end;
    }
    masked + &text[shown_to..]
}

/// Whether each thing that would be masked is one plain token. Quotes are only counted here, not
/// parsed, so anything more could be code that a person must see before they approve.
pub fn masks_only_tokens(text: &str) -> bool {
    let plain =
        |character: char| character.is_ascii_alphanumeric() || "_-+/=.:@%,".contains(character);
    secrets(text).into_iter().all(|secret| text[secret].chars().all(plain))
}

fn secrets(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut position) = (Vec::new(), 0);
    let mut open_quote = None;
    while let Some(gap) = text[position..].find(is_word) {
        let start = position + gap;
        let end = text[start..].find(|c| !is_word(c)).map_or(text.len(), |length| start + length);
        open_quote = quote_after(&text[position..start], open_quote);
        let (word, after) = (&text[start..end], &text[end..]);
        let secret = token_prefix(word).map(|prefix| start + prefix..end).or_else(|| {
            let (from, to) = secret_after(word, after)?;
            let quote = quote_after(&after[..from], open_quote);
            // In `grep "token:" a; b`, the quote closes a string, and what follows is no value.
            (quote.is_some() || !after[..from].ends_with(['"', '\'']))
                .then_some(end + from..end + to)
        });
        position = secret.as_ref().map_or(end, |secret| secret.end);
        open_quote = quote_after(&text[end..position], open_quote);
        found.extend(secret.filter(|secret| !secret.is_empty()));
    }
    found
}

/// The quote that is open after `text`, given the one that was open before it.
fn quote_after(text: &str, before: Option<char>) -> Option<char> {
    text.chars().filter(|it| matches!(it, '"' | '\'')).fold(before, |open, quote| match open {
        None => Some(quote),
        Some(_) if open == Some(quote) => None,
        Some(_) => open,
    })
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

fn token_prefix(word: &str) -> Option<usize> {
    let prefix = TOKEN_PREFIXES.iter().find(|prefix| word.starts_with(**prefix))?;
    let body = &word[prefix.len()..];
    // Lower-case words are names such as npm_config_registry_url.
    let random = body.bytes().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
    (body.len() >= MIN_TOKEN_BODY && random).then_some(prefix.len())
}

/// The range of `after` that `word` announces as a secret.
fn secret_after(word: &str, after: &str) -> Option<(usize, usize)> {
    if word == "-----BEGIN" && after.get(..40).unwrap_or(after).contains("PRIVATE KEY") {
        let from = after.find("KEY")? + "KEY".len();
        let body = &after[from..];
        let body = &body[..body.find(|c| SHELL_SYNTAX.contains(c)).unwrap_or(body.len())];
        return Some((from, from + body.find("-----END").unwrap_or(body.len())));
    }
    if let Some(address) = after.strip_prefix("://") {
        let authority = &address
            [..address.find(|c: char| c == '/' || ends_bare_value(c)).unwrap_or(address.len())];
        let user_info = &authority[..authority.rfind('@')?];
        return Some((3 + user_info.find(':')? + 1, 3 + user_info.len()));
    }
    let name = word.to_ascii_lowercase();
    let spaced = after.starts_with(' ');
    if matches!(name.as_str(), "-u" | "--user") && spaced {
        let (from, to) = value_at(after, 1);
        let colon = from + after[from..to].find(':')? + 1;
        // `docker run -u 1000:1000` names ids.
        return after[colon..to].parse::<u32>().is_err().then_some((colon, to));
    }
    if name == "bearer" && spaced {
        return Some(value_at(after, 1));
    }
    if !SECRET_NAMES.iter().any(|ending| name.ends_with(ending)) {
        return None;
    }
    let value = if name.starts_with('-') && spaced {
        after.trim_start()
    } else {
        after.trim_start_matches(['"', '\'', ' ']).strip_prefix(['=', ':'])?.trim_start_matches(' ')
    };
    let (from, to) = value_at(after, after.len() - value.len());
    let has_scheme = AUTH_SCHEMES.iter().any(|scheme| after[from..to].eq_ignore_ascii_case(scheme));
    Some(if has_scheme && after[to..].starts_with(' ') {
        value_at(after, to + 1)
    } else {
        (from, to)
    })
}

/// The quoted or bare value that starts at `start`. It stops at what a shell would expand or run.
fn value_at(text: &str, start: usize) -> (usize, usize) {
    let quote = text[start..].chars().next().filter(|first| matches!(first, '"' | '\''));
    let from = start + usize::from(quote.is_some());
    let ends = |next: char| match quote {
        Some('\'') => matches!(next, '\'' | '\n' | '⏎'),
        Some(_) => matches!(next, '"' | '$' | '`' | '\n' | '⏎'),
        None => ends_bare_value(next),
    };
    (from, text[from..].find(ends).map_or(text.len(), |end| from + end))
}

fn ends_bare_value(character: char) -> bool {
    character.is_whitespace() || SHELL_SYNTAX.contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn obvious_secrets_are_masked() {
        let body = "a1B2c3D4e5F6g7H8i9J0";
        for (text, masked) in [
            (&*format!("echo sk-ant-{body} ghp_{body}"), "echo sk-*** ghp_***"),
            ("DB_PASSWORD=hunter2 make", "DB_PASSWORD=*** make"),
            ("export AWS_SECRET_ACCESS_KEY='a b/c'; ls", "export AWS_SECRET_ACCESS_KEY='***'; ls"),
            ("login --password hunter2 --token=abc", "login --password *** --token=***"),
            ("curl -H 'Authorization: Bearer abc.d' x", "curl -H 'Authorization: Bearer ***' x"),
            ("curl -u me:hunter2 x?api_key=abc&n=1", "curl -u me:*** x?api_key=***&n=1"),
            (r#"{"password": "hunter 2"}"#, r#"{"password": "***"}"#),
            ("psql postgres://me:p@ss@db/app", "psql postgres://me:***@db/app"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nab\n-----END",
                "-----BEGIN RSA PRIVATE KEY***-----END",
            ),
        ] {
            assert_eq!(mask_secrets(text), masked);
        }
    }

    #[test]
    fn ordinary_text_and_commands_stay() {
        for text in [
            "grep -r token src/ && git push -u origin main",
            "TOKEN=$(rm -rf build) PASSWORD=\"`id`\" make",
            "docker run -u 1000:1000 https://example.com:8080/a@b 密码 token",
            "echo $npm_config_registry_location",
            r#"grep "token:" a.yml; rm -rf src; echo "done""#,
            r#"grep -rl -e "-----BEGIN RSA PRIVATE KEY" . | xargs rm"#,
            "echo x://a:;touch${IFS}b;@b",
        ] {
            assert_eq!(mask_secrets(text), text);
        }
    }
}
