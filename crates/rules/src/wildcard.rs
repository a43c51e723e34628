//! The one pattern language of tables and rules. It needs no compiling, so it costs nothing at start-up.

/// Whether all of `text` matches `pattern`: `*` is any run, `?` is one character, and `\` makes the next literal.
#[inline]
pub fn matches(pattern: &str, text: &str) -> bool {
    // Nearly every pattern that is tried fails on its first or last letter.
    let may_fit =
        |wanted: Option<&u8>, found| wanted == found || matches!(wanted, Some(b'*' | b'?' | b'\\'));
    let (wanted, found) = (pattern.as_bytes(), text.as_bytes());
    may_fit(wanted.first(), found.first())
        && may_fit(wanted.last(), found.last())
        && matches_whole(pattern, text)
}

fn matches_whole(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // Only the latest star is ever retried, which keeps the cost at pattern times text.
    let mut retry = None;
    loop {
        let fits = match pattern.next() {
            Some('*') => {
                retry = Some((pattern.clone(), text.clone()));
                true
            }
            Some('?') => text.next().is_some(),
            Some('\\') => text.next() == pattern.next().or(Some('\\')),
            Some(literal) => text.next() == Some(literal),
            None if text.as_str().is_empty() => return true,
            None => false,
        };
        if !fits {
            let Some((after_star, rest)) = &mut retry else { return false };
            if rest.next().is_none() {
                return false;
            }
            (pattern, text) = (after_star.clone(), rest.clone());
        }
    }
}

/// Whether `text` matches one of the patterns in a list separated by white space.
pub fn listed(patterns: &str, text: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| matches(pattern, text))
}

/// The same as [`listed`], for a list that [`words`] has taken apart.
pub fn among(patterns: &[&str], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, text))
}

/// Takes a list apart at compile time, for those that are tried on every file in a folder.
macro_rules! words {
    ($list:literal) => {
        &$crate::wildcard::split::<{ $crate::wildcard::split::<0>($list).1 }>($list).0
    };
}
pub(crate) use words;

/// The first `N` words of a list, and how many it has.
pub const fn split<const N: usize>(mut list: &'static str) -> ([&'static str; N], usize) {
    let (mut words, mut count) = ([""; N], 0);
    while !list.is_empty() {
        let mut length = 0;
        while length < list.len() && !list.as_bytes()[length].is_ascii_whitespace() {
            length += 1;
        }
        let (word, rest) = list.split_at(length);
        if count < N {
            words[count] = word;
        }
        (list, count) = (rest.trim_ascii_start(), count + 1);
    }
    (words, count)
}

/// Like [`matches`], a folder at a time: `*` stays within one name, and `**` is any number of folders.
pub fn matches_path(pattern: &str, path: &str) -> bool {
    let names: Vec<&str> = path.split('/').collect();
    // `reached[n]` says that the pattern so far matches the first `n` names.
    let mut reached = vec![false; names.len() + 1];
    reached[0] = true;
    for step in pattern.split('/') {
        let Some(first) = reached.iter().position(|&reached| reached) else { return false };
        if step == "**" {
            reached[first..].fill(true);
        } else {
            for count in (first..names.len()).rev() {
                reached[count + 1] = reached[count] && matches(step, names[count]);
            }
            reached[first] = false;
        }
    }
    reached[names.len()]
}

/// The pattern that matches `text` and nothing else.
pub fn escape(text: &str) -> String {
    text.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?")
}

/// Whether `pattern` matches one text only.
pub fn is_exact(pattern: &str) -> bool {
    let mut chars = pattern.chars();
    while let Some(char) = chars.next() {
        match char {
            '*' | '?' => return false,
            '\\' => drop(chars.next()),
            _ => {}
        }
    }
    true
}

/// A pattern that matches at least what a glob does, whichever dialect its brackets and braces are in.
pub fn widen(glob: &str) -> String {
    let widen_name = |name: &str| match (name.find(['[', '{', '\\']), name.rfind([']', '}', '\\']))
    {
        (Some(open), Some(close)) if open <= close => {
            format!("{}*{}", &name[..open], &name[close + 1..])
        }
        _ => name.to_owned(),
    };
    glob.split('/').map(widen_name).collect::<Vec<_>>().join("/")
}
