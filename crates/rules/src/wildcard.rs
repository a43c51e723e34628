//! The one pattern language of tables and rules. It needs no compiling, so it costs nothing at start-up.

/// Whether all of `text` matches `pattern`: `*` is any run, `?` is one character, and `\` makes the next literal.
pub fn matches(pattern: &str, text: &str) -> bool {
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
