//! The supervisor's settings: `[supervisor]` in config.toml, and Claude Code Supervisor's YAML files,
//! whose keys work in both.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aye_core::supervisor::Policy;
use aye_core::{AlertKind, Brief, QuietHours};
use aye_hub::Setting;
use aye_os::Home;
use serde::{Deserialize, Serialize};

pub const PROJECT_FILE: &str = ".claude-code-supervisor.yml";
const USER_FILE: &str = ".config/claude-code-supervisor/config.yml";
const STATE_FILE: &str = ".openclaw/workspace/supervisor-state.json";

/// The original's defaults, which users copied into their files. The first would run with tools and
/// hooks, and the second names no model, so both stand for aye's own defaults.
const ORIGINAL_TRIAGE: [&str; 3] = ["claude", "-p", "--no-session-persistence"];
const ORIGINAL_MODEL: &str = "claude-haiku-4-20250414";
const ORIGINAL_NOTIFY: [&str; 5] = ["openclaw", "gateway", "call", "wake", "--params"];

/// The commands that the user has seen and trusted, by project.
pub type Trusted = BTreeMap<PathBuf, Commands>;
pub const TRUSTED: Setting<Trusted> = Setting::new("trusted_projects");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commands {
    pub triage: Option<Vec<String>>,
    pub notify: Option<Vec<String>>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    quiet_hours: Option<QuietHours>,
    wake_for: Vec<AlertKind>,
    watch_for: Option<Vec<AlertKind>>,
    hang_seconds: Option<u32>,
    long_job_seconds: Option<u32>,
    check_timeout_seconds: Option<u32>,
    notify_only: bool,
    state_file: Option<PathBuf>,
    triage: Triage,
    notify: Notify,
    idle: Idle,
    pub environment_hints: Vec<String>,
}

/// A YAML file. Its sections may be empty, and it may hold keys of other tools.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Original {
    triage: Option<Triage>,
    notify: Option<Notify>,
    idle: Option<Idle>,
    environment_hints: Option<Vec<String>>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Triage {
    command: Option<Words>,
    model: Option<String>,
    max_tokens: Option<u32>,
    timeout_seconds: Option<u32>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Notify {
    command: Option<Words>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Idle {
    timeout_seconds: Option<u32>,
    nudge_message: Option<String>,
}

/// A command, split as a shell would split it, though none runs it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Words(Vec<String>);

impl TryFrom<String> for Words {
    type Error = &'static str;

    fn try_from(line: String) -> Result<Words, &'static str> {
        // A command that was copied from a web page may have no-break spaces.
        let words = shlex::split(&line.replace('\u{a0}', " "))
            .ok_or("the command has a quote that is not closed")?;
        Ok(Words(
            words.iter().map(|word| in_home(word.as_ref()).to_string_lossy().into()).collect(),
        ))
    }
}

impl Original {
    /// A missing file is an empty one.
    pub fn read(path: &Path) -> Result<Original, String> {
        let text = aye_os::read_text(path)
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let options = serde_saphyr::options! { coerce_quoted_scalars: true };
        let read: Result<Option<Original>, _> =
            serde_saphyr::from_reader_with_options(text.unwrap_or_default().as_bytes(), options);
        read.map(Option::unwrap_or_default)
            .map_err(|error| format!("{}: {}", path.display(), error.without_snippet()))
    }

    pub fn commands(&self) -> Commands {
        let words = |command: Option<&Words>| command.map(|words| words.0.clone());
        Commands {
            triage: words(self.triage.as_ref().and_then(|it| it.command.as_ref())),
            notify: words(self.notify.as_ref().and_then(|it| it.command.as_ref())),
        }
    }
}

impl Settings {
    /// Each key comes from the project's file, else config.toml, else the user's YAML file. A YAML
    /// file with a mistake is passed over; each that was read is returned with its problem, if any.
    pub fn load(
        home: &Home,
        project: Option<&Path>,
        trusted: &Trusted,
    ) -> (Settings, Vec<(PathBuf, Option<String>)>) {
        #[derive(Default, PartialEq, Deserialize)]
        #[serde(default)]
        struct ConfigFile {
            supervisor: Settings,
        }
        fn noted<T: Default>(read: Result<T, String>) -> (T, Option<String>) {
            read.map_or_else(
                |it| (T::default(), Some(format!("{it}; ignoring it"))),
                |it| (it, None),
            )
        }
        let (ConfigFile { supervisor: mut settings }, problem) =
            aye_config::load_or_last_good(home, "supervisor");
        let mut problems = vec![(home.config_file(), problem)];
        let user_file = in_home(&Path::new("~").join(USER_FILE));
        let (user, problem) = noted(Original::read(&user_file));
        problems.push((user_file, problem));
        settings.fill_from(user);

        let Some(project) = project else { return (settings, problems) };
        let path = project.join(PROJECT_FILE);
        let (mut file, mut problem) = noted(Original::read(&path));
        let granted = project.canonicalize().ok().and_then(|folder| trusted.get(&folder));
        if file.commands() != Commands::default() && granted != Some(&file.commands()) {
            let (file_name, folder) = (path.display(), project.display());
            problem = Some(format!("{file_name} names commands, which need `aye trust {folder}`"));
            file.triage.iter_mut().for_each(|triage| triage.command = None);
            file.notify = None;
        }
        problems.push((path, problem));
        let users = settings.take_original();
        settings.fill_from(file);
        settings.fill_from(users);
        (settings, problems)
    }

    fn take_original(&mut self) -> Original {
        use std::mem::take;
        Original {
            triage: Some(take(&mut self.triage)),
            notify: Some(take(&mut self.notify)),
            idle: Some(take(&mut self.idle)),
            environment_hints: Some(take(&mut self.environment_hints)),
        }
    }

    fn fill_from(&mut self, other: Original) {
        fn fill<T>(own: &mut Option<T>, other: Option<T>) {
            *own = own.take().or(other);
        }
        let (triage, idle) = (other.triage.unwrap_or_default(), other.idle.unwrap_or_default());
        fill(&mut self.triage.command, triage.command);
        fill(&mut self.triage.model, triage.model);
        fill(&mut self.triage.max_tokens, triage.max_tokens);
        fill(&mut self.triage.timeout_seconds, triage.timeout_seconds);
        fill(&mut self.notify.command, other.notify.unwrap_or_default().command);
        fill(&mut self.idle.timeout_seconds, idle.timeout_seconds);
        fill(&mut self.idle.nudge_message, idle.nudge_message);
        self.environment_hints.extend(other.environment_hints.into_iter().flatten());
    }

    pub fn policy(&self) -> Policy {
        let default = Policy::default();
        Policy {
            // Finding the zone reads the system's database, which most daemons never need.
            zone: self.quiet_hours.map_or(default.zone, |_| jiff::tz::TimeZone::system()),
            quiet_hours: self.quiet_hours,
            wake_for: self.wake_for.clone(),
            watch_for: self.watch_for.clone().unwrap_or(default.watch_for),
            hang: seconds(self.hang_seconds, default.hang),
            long_job: seconds(self.long_job_seconds, default.long_job),
        }
    }

    pub fn brief(&self, goal: &str) -> Brief {
        let default = Brief::new(goal);
        let message = self.idle.nudge_message.as_deref().filter(|it| !it.trim().is_empty());
        Brief {
            notify_only: self.notify_only,
            patience: seconds(self.idle.timeout_seconds, default.patience),
            nudge_message: message.map_or(default.nudge_message, |message| {
                aye_core::Visible::block(message, aye_core::MAX_MESSAGE)
            }),
            ..default
        }
    }

    pub fn state_file(&self) -> PathBuf {
        let moved = std::env::var_os("CCS_STATE_FILE").filter(|it| !it.is_empty()).map(Into::into);
        in_home(&moved.or(self.state_file.clone()).unwrap_or(Path::new("~").join(STATE_FILE)))
    }

    /// The user's own command gets no flags, but may ask for `{model}` and `{max_tokens}`.
    pub fn triage_command(&self) -> Vec<String> {
        let model = self.triage.model.as_deref().filter(|model| *model != ORIGINAL_MODEL);
        let model = model.unwrap_or("haiku");
        let max_tokens = self.triage.max_tokens.unwrap_or(150).to_string();
        let filled =
            |it: &String| it.replace("{model}", model).replace("{max_tokens}", &max_tokens);
        match &self.triage.command {
            Some(Words(words)) if *words == ["ollama", "run"] => {
                [&words[..], &["--".to_owned(), model.to_owned()]].concat()
            }
            Some(Words(words)) if *words != ORIGINAL_TRIAGE => words.iter().map(filled).collect(),
            _ => aye_claude::triage_command(model),
        }
    }

    /// An entry of the state file comes from a harness that expects the original's default.
    pub fn notify_command(&self, listed: bool) -> Option<Vec<String>> {
        let own = self.notify.command.clone().map(|words| words.0);
        let command = own.or_else(|| listed.then(|| ORIGINAL_NOTIFY.map(str::to_owned).into()));
        command.filter(|words| !words.is_empty())
    }

    pub fn triage_limit(&self) -> Duration {
        seconds(self.triage.timeout_seconds, Duration::from_mins(1))
    }

    pub fn check_limit(&self) -> Duration {
        seconds(self.check_timeout_seconds, Duration::from_mins(30))
    }
}

fn seconds(given: Option<u32>, default: Duration) -> Duration {
    given.map_or(default, |seconds| Duration::from_secs(seconds.into()))
}

/// Expands a leading `~`.
pub fn in_home(path: &Path) -> PathBuf {
    let expanded = path.strip_prefix("~").ok().zip(aye_os::user_home().ok());
    expanded.map_or_else(|| path.to_owned(), |(rest, home)| home.join(rest))
}
