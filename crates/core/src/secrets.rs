//! Masks obvious secrets in text that is stored or leaves the machine. It is a net for the common
//! shapes, and cannot recognise every secret.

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

pub fn mask_secrets(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(is_word) {
        let word_end = rest[start..].find(|c| !is_word(c)).map_or(rest.len(), |end| start + end);
        let (word, after) = (&rest[start..word_end], &rest[word_end..]);
        let (keep, hide) = if let Some(prefix) = token_prefix(word) {
            (start + prefix, word_end)
        } else if let Some((from, to)) = secret_after(word, after) {
            (word_end + from, word_end + to)
        } else {
            (word_end, word_end)
        };
        masked.push_str(&rest[..keep]);
        if hide > keep {
            masked.push_str(MASK);
        }
        rest = &rest[hide..];
    }
    masked + rest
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
        return Some((after.find("KEY")? + 3, after.find("-----END").unwrap_or(after.len())));
    }
    if let Some(address) = after.strip_prefix("://") {
        let authority = &address[..address.find(['/', ' ', '\n']).unwrap_or(address.len())];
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

/// The quoted or bare value that starts at `start`. It stops at anything a shell would expand or
/// run, so masking never hides a command.
fn value_at(text: &str, start: usize) -> (usize, usize) {
    let quote = text[start..].chars().next().filter(|first| matches!(first, '"' | '\''));
    let from = start + usize::from(quote.is_some());
    let ends = |next: char| match quote {
        Some('\'') => matches!(next, '\'' | '\n' | '⏎'),
        Some(_) => matches!(next, '"' | '$' | '`' | '\n' | '⏎'),
        None => next.is_whitespace() || "\"'$`;&|<>()".contains(next),
    };
    (from, text[from..].find(ends).map_or(text.len(), |end| from + end))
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
        ] {
            assert_eq!(mask_secrets(text), text);
        }
    }
}
