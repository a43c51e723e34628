//! Starting the daemon at login. Once that is installed, whatever would start a daemon of its own
//! has the system's manager start it, so that there is one, and a crash is followed by a restart.

mod definition;
mod manager;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use aye_daemon::Client;
use aye_hook::retry_until;
use aye_os::{Home, write_atomically};
use serde::{Deserialize, Serialize};

use self::definition::{MARK, definition};
pub use self::manager::Manager;
use crate::leftovers::{missing_folders, remove_empty_folders};

/// A manager takes no order to start a service that it has not yet seen end, so it is told again.
const START_TRIES: u32 = 5;
const START_PATIENCE: Duration = Duration::from_secs(1);
const INSTALL_PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(10);

/// What was installed. This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Service {
    pub manager: Manager,
    /// The manager's program, since the daemon has no `PATH` to find it in.
    tool: PathBuf,
    pub file: PathBuf,
    /// The `aye` that it starts.
    pub program: PathBuf,
    /// The folders that were made for `file`, innermost first.
    folders: Vec<PathBuf>,
}

impl Service {
    pub fn installed(home: &Home) -> Option<Service> {
        serde_json::from_slice(&fs::read(receipt(home)).ok()?).ok()
    }

    /// Returns once the service's daemon answers. If it fails, nothing of the service is left.
    pub fn install(home: &Home, manager: Manager) -> anyhow::Result<Service> {
        let (tool, file) = (manager.find_tool()?, manager.file(home)?);
        let program = aye_os::sibling_program("aye")?;
        let text = |text: &std::ffi::OsStr| {
            text.to_str()
                .map(str::to_owned)
                .with_context(|| format!("{text:?} is not valid Unicode"))
        };
        let variables = home.lasting_variables().map(|(name, value)| Ok((name, text(&value)?)));
        let variables: Vec<_> = variables.collect::<anyhow::Result<_>>()?;
        let content = definition(manager, &text(program.as_os_str())?, &variables)?;

        aye_os::create_private_dir(&home.data)?;
        let earlier = Service::installed(home).filter(|earlier| earlier.file == file);
        ensure!(
            !is_foreign(&file),
            "{} is not aye's own; move it away, and try again",
            file.display()
        );
        let folders = earlier.map_or_else(|| missing_folders(&file), |earlier| earlier.folders);
        let service = Service { manager, tool, file, program, folders };
        // Waiting prompts ride this out.
        let was_running = Client::new(home).stop()?;
        match Service::installed(home) {
            Some(moved) if moved.file != service.file => moved.uninstall(home)?,
            earlier => earlier.iter().for_each(Service::stop),
        }
        if let Err(error) = service.set_up(home, &content) {
            let _ = service.uninstall(home);
            if was_running {
                Client::started(home)?;
            }
            return Err(error);
        }
        Ok(service)
    }

    fn set_up(&self, home: &Home, content: &[u8]) -> anyhow::Result<()> {
        write_atomically(&receipt(home), &serde_json::to_vec(self)?)?;
        write_atomically(&self.file, content)
            .with_context(|| format!("cannot write {}", self.file.display()))?;
        if self.manager == Manager::Launchd {
            let codesign = which::which("codesign").context("codesign was not found")?;
            aye_os::make_bluetooth_app(home, &codesign)
                .context("cannot make the app for Bluetooth")?;
        }
        self.enable(home)?;
        ensure!(
            comes_up(home, INSTALL_PATIENCE),
            "its daemon did not start; see {}",
            home.daemon_log().display()
        );
        Ok(())
    }

    pub fn uninstall(&self, home: &Home) -> anyhow::Result<()> {
        if is_foreign(&self.file) {
            return Ok(fs::remove_file(receipt(home))?);
        }
        self.stop();
        self.disable()?;
        for file in [&self.file, &receipt(home)] {
            if file.exists() {
                fs::remove_file(file)
                    .with_context(|| format!("cannot remove {}", file.display()))?;
            }
        }
        remove_empty_folders(&self.folders);
        self.forget();
        Ok(())
    }

    /// Has the manager run an up-to-date daemon. If this says no, the caller is to be the daemon.
    pub fn take_over(&self, home: &Home) -> anyhow::Result<bool> {
        if self.program != aye_os::sibling_program("aye")? {
            bail!("the service starts {}; run `aye install --service`", self.program.display());
        }
        let client = Client::new(home);
        match client.status() {
            Ok(status) if status.outdated => drop(client.stop()?),
            Ok(_) => return Ok(true),
            Err(_) => {}
        }
        for _ in 0..START_TRIES {
            if !self.start()? {
                return Ok(false);
            } else if comes_up(home, START_PATIENCE) {
                return Ok(true);
            }
        }
        bail!("the service did not start")
    }
}

/// Whether the user has put a file of their own there.
fn is_foreign(file: &Path) -> bool {
    !aye_os::read_text(file).is_ok_and(|text| text.is_none_or(|text| text.contains(MARK)))
}

fn comes_up(home: &Home, patience: Duration) -> bool {
    let client = Client::new(home);
    let ready = || client.status().ok().filter(|status| !status.outdated);
    retry_until(Instant::now() + patience, POLL, ready).is_some()
}

fn receipt(home: &Home) -> PathBuf {
    home.data.join("service.json")
}
