//! `config.toml`. The file is optional, and so is every key in it.
#![forbid(unsafe_code)]

mod push;

use std::io;
use std::path::{Path, PathBuf};

use aye_os::Home;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use toml::de::DeTable;

pub use self::push::{Push, Route, RouteRisk};

/// Each reader of the file takes some of these, and passes over the others.
const TOP_KEYS: [&str; 8] =
    ["autostart", "log", "push", "robot", "rules", "supervisor", "usage", "web"];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Config {
    /// Whether a starting session starts the daemon.
    pub autostart: bool,
    pub log: Log,
    pub push: Push,
    pub robot: Robot,
    pub web: Web,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            autostart: true,
            log: Log::default(),
            push: Push::default(),
            robot: Robot::default(),
            web: Web::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    /// Zero keeps every decision for ever.
    pub keep_days: u32,
}

impl Default for Log {
    fn default() -> Log {
        Log { keep_days: 90 }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    /// On loopback. Zero is any free port.
    pub port: u16,
    /// For HTTPS on the LAN.
    pub lan_port: u16,
    /// The address to offer to phones, where aye would choose the wrong one.
    pub lan_address: Option<std::net::Ipv4Addr>,
    /// Where the user's own proxy serves the page.
    #[serde(deserialize_with = "web_address")]
    pub public_url: Option<String>,
}

fn web_address<'de, D: Deserializer<'de>>(setting: D) -> Result<Option<String>, D::Error> {
    let url = String::deserialize(setting)?;
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return Err(D::Error::custom("public_url must start with https://"));
    }
    Ok(Some(url.trim_end_matches('/').to_owned()))
}

impl Default for Web {
    fn default() -> Web {
        Web { port: 8788, lan_port: 8789, lan_address: None, public_url: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Robot {
    /// A shell command that reads words and prints mono Ogg Opus.
    pub speech: Option<String>,
    /// Whether the agent's tools may use the camera.
    pub mcp_camera: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{path}, line {line}: {problem}")]
    Invalid { path: PathBuf, line: usize, problem: String },
    #[error("{0} is empty, but had settings (delete the file if you meant to drop them)")]
    Emptied(PathBuf),
}

/// Reads the part of a TOML file that `T` describes. A missing file is an empty one.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    parse(path, &read(path)?)
}

/// Like [`load`], but a file with a mistake gives what it last said, and what to tell the user. The
/// defaults could send a prompt or a nudge where the user had forbidden it. `part` names the copy.
pub fn load_or_last_good<T: DeserializeOwned + Default + PartialEq>(
    home: &Home,
    part: &str,
) -> (T, Option<String>) {
    let (path, copy) = (home.config_file(), home.last_good().join(format!("{part}.toml")));
    let last_good = read(&copy).unwrap_or_default();
    let kept = || parse::<T>(&copy, &last_good).ok().filter(|kept| *kept != T::default());
    let loaded = read(&path).and_then(|text| {
        if aye_os::without_mark(&text).trim().is_empty() && path.exists() && kept().is_some() {
            return Err(Error::Emptied(path.clone()));
        }
        Ok((parse(&path, &text)?, text))
    });
    match loaded {
        Ok((settings, text)) => {
            if text != last_good {
                // The settings hold without the copy, and the next call tries again.
                let _ = aye_os::create_private_dir(&home.data)
                    .and_then(|()| aye_os::write_atomically(&copy, text.as_bytes()));
            }
            (settings, None)
        }
        Err(error) => match kept() {
            Some(settings) => (settings, Some(format!("{error}; using its last good copy"))),
            None => (T::default(), Some(format!("{error}; using the defaults"))),
        },
    }
}

fn read(path: &Path) -> Result<String, Error> {
    let text = aye_os::read_text(path).map(Option::unwrap_or_default);
    text.map_err(|cause| Error::Unreadable { path: path.to_owned(), cause })
}

fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    let invalid = |offset, problem: &str| {
        let line = aye_os::line_at(text, offset);
        let problem = aye_os::explain_mistake(text, line, problem);
        Error::Invalid { path: path.to_owned(), line, problem }
    };
    let refused = |error: toml::de::Error| {
        let problem =
            ["u16", "u32", "u64"].iter().fold(error.message().to_owned(), |text, kind| {
                text.replace(
                    &format!("expected {kind}"),
                    "expected a whole number in range, without quotes",
                )
            });
        invalid(error.span().map_or(0, |span| span.start), &problem)
    };
    let mut unread = Vec::new();
    let document = toml::Deserializer::parse(text).map_err(refused)?;
    let settings = serde_ignored::deserialize(document, |key| unread.push(key.to_string()))
        .map_err(refused)?;
    // A misspelt heading would drop a route or quiet hours unseen.
    match unread.iter().find(|key| !TOP_KEYS.contains(&key.as_str())) {
        Some(key) => {
            let offset = offset_of(DeTable::parse(text).map_err(refused)?.get_ref(), key);
            Err(invalid(offset.unwrap_or(0), &format!("unknown setting `{key}`")))
        }
        None => Ok(settings),
    }
}

/// Where a dotted key stands in the file.
fn offset_of(table: &DeTable, key: &str) -> Option<usize> {
    let (first, rest) = key.split_once('.').unwrap_or((key, ""));
    let (name, value) = table.get_key_value(first)?;
    let inner = value.get_ref().as_table().and_then(|table| offset_of(table, rest));
    inner.or(Some(name.span().start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loaded(text: &str) -> Result<Config, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        load(file.path())
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let config = loaded("\u{feff}autostart = false\r\n[log]\r\nkeep_days = 7\r\n").unwrap();
        assert_eq!((config.autostart, config.log.keep_days), (false, 7));
    }

    #[test]
    fn a_missing_or_empty_file_gives_the_defaults() {
        assert_eq!(loaded("").unwrap(), Config::default());
        assert_eq!(load::<Config>(Path::new("no/such/config.toml")).unwrap(), Config::default());
    }

    #[test]
    fn the_last_good_copy_stands_in_until_the_file_is_mended_or_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let load = || {
            let (config, problem) = load_or_last_good::<Config>(&home, "test");
            (config.autostart, problem.is_some())
        };
        for (text, expected) in [
            ("autostart = maybe", (true, true)),
            ("autostart = false", (false, false)),
            ("autostart = maybe", (false, true)),
            ("\u{feff}\r\n", (false, true)),
        ] {
            std::fs::write(home.config_file(), text).unwrap();
            assert_eq!(load(), expected, "{text}");
        }
        std::fs::remove_file(home.config_file()).unwrap();
        assert_eq!(load(), (true, false));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let message = loaded("[log]\n\nkeep_dys = 7\n").unwrap_err().to_string();
        assert!(message.contains("line 3: unknown field `keep_dys`"), "{message}");
        let message = loaded("[rules]\n[[psuh.route]]\n").unwrap_err().to_string();
        assert!(message.contains("line 2: unknown setting `psuh`"), "{message}");
        let message = loaded("[log]\nkeep_days ＝ 7\n").unwrap_err().to_string();
        assert!(message.contains("line 2") && message.contains("this line has '＝'"), "{message}");
    }
}
