//! Who sets a damaged `aye.db` aside: the daemon if it runs, and else whoever met the damage.

use std::path::PathBuf;

use aye_core::{Origin, Time};
use aye_hub::Hub;
use aye_os::Home;
use aye_store::{Store, damaged_copies};

use crate::instance::Instance;
use crate::{Client, ClientError, Request};

/// Those that had not ended, and when each was first heard from.
type Sessions = Vec<(Origin, Time)>;

/// Also returns the new name of a file that it had to set aside.
pub(crate) fn open_hub(home: &Home) -> aye_store::Result<(Hub, Sessions, Option<PathBuf>)> {
    let open = |aside| {
        let store = Store::open(&home.database())?;
        let sessions = store.sessions()?;
        Ok((Hub::open(store)?, sessions, aside))
    };
    let opened: aye_store::Result<_> = open(None);
    match opened {
        Err(error) if error.is_corruption() => open(Store::set_aside_if_damaged(&home.database())?),
        opened => opened,
    }
}

/// For a command that has met damage. Returns what to tell the user.
pub fn set_aside_if_damaged(home: &Home) -> anyhow::Result<Option<String>> {
    match Client::new(home).call::<()>(&Request::SetAsideIfDamaged) {
        Err(ClientError::NotRunning) => {
            let _no_daemon = Instance::claim(home)?;
            Store::set_aside_if_damaged(&home.database())?;
        }
        result => result?,
    }
    Ok(damaged_copies(&home.database()).last().map(|aside| Store::damage_notice(aside)))
}

/// For `aye status`.
pub(crate) fn problems(home: &Home) -> impl Iterator<Item = String> {
    let (own, usage) = (damaged_copies(&home.database()), damaged_copies(&home.usage_database()));
    let own = own.into_iter().map(|aside| Store::damage_notice(&aside));
    let usage = usage.into_iter().map(|aside| aye_usage::Store::damage_notice(&aside));
    own.chain(usage).map(|notice| format!("{notice}. Moving that file away ends this warning"))
}
