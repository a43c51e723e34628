//! Follows the transcripts, and tells the hub what has been used.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use aye_core::{Event, Origin, SessionId};
use aye_hub::Hub;
use aye_os::Home;
use aye_usage::{Follower, Host, Prices, Tally};
use jiff::ZonedDateTime;

use crate::observer::Observer;

/// Each `CLAUDE_CONFIG_DIR` has one, and each costs watches.
const MAX_FOLDERS: usize = 32;
const MAX_COMPLAINTS: usize = 100;

pub(crate) struct Usage {
    home: Home,
    follower: Follower,
    folders: Mutex<HashSet<PathBuf>>,
}

impl Usage {
    pub fn start(home: &Home, hub: &Hub, observer: &Observer) -> Usage {
        let host = DaemonHost {
            home: home.clone(),
            hub: hub.clone(),
            observer: observer.clone(),
            complaints: Mutex::default(),
        };
        let folders = Vec::from_iter(aye_claude::transcripts_dir());
        let follower = Follower::start(home.usage_database(), folders, host);
        Usage { home: home.clone(), follower, folders: Mutex::default() }
    }

    /// A session may have a `CLAUDE_CONFIG_DIR` that the daemon does not.
    pub fn expect(&self, origin: &Origin) {
        let transcript = origin.local.as_ref().and_then(|local| local.transcript.as_deref());
        let folder = transcript.and_then(|transcript| transcript.ancestors().nth(2));
        let mut folders = aye_core::lock(&self.folders);
        if let Some(folder) = folder
            && !folders.contains(folder)
            && folders.len() < MAX_FOLDERS
            && folder.ends_with("projects")
            && folder.parent().is_some_and(|config| config.is_absolute() && config.is_dir())
        {
            folders.insert(folder.to_owned());
            self.follower.add_folder(folder.to_owned());
        }
    }

    pub fn problem(&self) -> Option<String> {
        let error = Prices::load(&self.home.config_file()).err()?;
        Some(format!("{error}; using the built-in prices"))
    }
}

struct DaemonHost {
    home: Home,
    hub: Hub,
    observer: Observer,
    complaints: Mutex<HashSet<String>>,
}

impl Host for DaemonHost {
    fn now(&self) -> ZonedDateTime {
        ZonedDateTime::now()
    }

    fn prices(&self) -> Prices {
        Prices::load(&self.home.config_file()).unwrap_or_default()
    }

    fn transcript_changed(&self, path: &Path) {
        self.observer
            .hurry(&SessionId::new(&path.file_stem().unwrap_or_default().to_string_lossy()));
    }

    fn changed(&self, Tally { today, output_tokens_ever }: &Tally) {
        self.hub.handle(Event::Usage(aye_core::Usage {
            tokens: output_tokens_ever.cast_unsigned(),
            tokens_today: today.sum.tokens.output.cast_unsigned(),
            cost_today_usd: today.sum.cost_usd(),
            unpriced_today: today.sum.unpriced_tokens > 0,
        }));
    }

    /// A process of its own can yield the processor to prompts, and gives all its memory back.
    fn read_backlog(&self) {
        let Ok(aye) = aye_os::sibling_program("aye") else { return };
        let mut command = Command::new(aye);
        command.args(["usage", "--json"]).env("AYE_HOME", &self.home.data);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let _ = aye_os::with_low_priority(&mut command).status();
    }

    fn set_aside(&self, aside: &Path) {
        self.hub.report_damage(&aye_usage::Store::damage_notice(aside));
    }

    fn complain(&self, problem: String) {
        let mut complaints = aye_core::lock(&self.complaints);
        if complaints.len() < MAX_COMPLAINTS && complaints.insert(problem.clone()) {
            tracing::warn!("{}", aye_core::Visible::from(problem));
        }
    }
}
