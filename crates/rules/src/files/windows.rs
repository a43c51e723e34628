//! Windows has many spellings of one path, and Git Bash adds more. The rules know one: `C:/Users/me`.

use crate::value::UNKNOWN;

const ON_WINDOWS: bool = std::path::MAIN_SEPARATOR == '\\';

/// The path in the rules' spelling. On other systems it has that already.
pub(crate) fn respelled(path: &str) -> String {
    if !ON_WINDOWS {
        return path.to_owned();
    }
    let path = path.split(['/', '\\']).map(plain_name).collect::<Vec<_>>().join("/");
    let local = ["//?/", "//./"].iter().find_map(|prefix| path.strip_prefix(prefix));
    let path = local.filter(|rest| drive_of(rest).is_some()).unwrap_or(&path);
    match drive_of(path).or_else(|| bash_drive_of(path)) {
        Some((drive, rest)) if rest.starts_with('/') => format!("{drive}:{rest}"),
        // `D:notes` starts at whichever folder is current on that drive.
        Some((drive, rest)) => format!("{drive}:/{UNKNOWN}/{rest}"),
        // Even looking at a share would sign in to its server, so it is left unknown.
        None if path.starts_with("//") || path.starts_with("/??/") => format!("{UNKNOWN}{path}"),
        None => path.to_owned(),
    }
}

/// Whether a path, or the start of a glob, does not begin at the current folder.
pub(crate) fn is_rooted(path: &str) -> bool {
    path.starts_with(std::path::is_separator) || drive_of(path).is_some()
}

/// Git Bash starts `/tmp/x` at a root of its own, and other programs at the current drive's.
pub(super) fn lacks_drive(path: &str) -> bool {
    ON_WINDOWS && path.starts_with('/')
}

/// `C:` alone, which to the disk means the current folder and not the top of the drive.
pub(super) fn is_drive(path: &str) -> bool {
    drive_of(path).is_some_and(|(_, rest)| rest.is_empty())
}

/// The path as Git Bash and Claude Code's rules spell it, if that differs: `/C/Users/me`.
pub(crate) fn as_in_bash(path: &str) -> Option<String> {
    drive_of(path).map(|(drive, rest)| format!("/{drive}{rest}"))
}

fn drive_of(path: &str) -> Option<(char, &str)> {
    let (drive, rest) = letter_of(path).filter(|_| ON_WINDOWS)?;
    Some((drive, rest.strip_prefix(':')?))
}

fn bash_drive_of(path: &str) -> Option<(char, &str)> {
    let mounts = ["/proc/cygdrive/", "/cygdrive/", "/"];
    match letter_of(mounts.iter().find_map(|mount| path.strip_prefix(mount))?)? {
        (drive, "") => Some((drive, "/")),
        (drive, rest) => rest.starts_with('/').then_some((drive, rest)),
    }
}

fn letter_of(text: &str) -> Option<(char, &str)> {
    let letter = text.chars().next().filter(char::is_ascii_alphabetic)?;
    Some((letter.to_ascii_uppercase(), &text[1..]))
}

/// Windows opens `.env` for `.env::$DATA`, `.env.` and `.env `.
fn plain_name(name: &str) -> &str {
    let stream = name.match_indices(':').find(|(at, _)| !is_drive(&name[..=*at]));
    let name = stream.filter(|_| name.contains(":$")).map_or(name, |(at, _)| &name[..at]);
    match name.trim_end_matches([' ', '.']) {
        "" => name.trim_end_matches(' '),
        plain if is_drive(plain) => name,
        plain => plain,
    }
}
