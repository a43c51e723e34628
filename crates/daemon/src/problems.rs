//! What `aye status` warns of, and the doctor finds a fix for.

use aye_config::Config;

use crate::Daemon;
use crate::control::Part;

pub(crate) fn problems(daemon: &Daemon) -> Vec<(Part, String)> {
    let mut config = Vec::from_iter(daemon.config_problem.clone());
    config.extend(daemon.supervisor.problems());
    // A syntax error stops every reader of the file.
    config.dedup_by(|later, earlier| later.split(';').next() == earlier.split(';').next());
    config.extend(daemon.push.idle_routes());
    let is_stale = aye_config::load::<Config>(&daemon.home.config_file())
        .is_ok_and(|now| now != daemon.config && daemon.config_problem.is_none());
    let stale =
        is_stale.then(|| "config.toml has changes that count only after `aye stop`".to_owned());
    let unwritten =
        daemon.hub.store_problem().map(|it| format!("{it}; no device can answer until it can"));
    let parts = [
        (Part::Config, config),
        (Part::Restart, Vec::from_iter(stale)),
        (Part::Buddy, Vec::from_iter(daemon.buddies.problems())),
        (Part::Robot, Vec::from_iter(daemon.robots.problems())),
        (Part::Disk, daemon.usage.problem().into_iter().chain(unwritten).collect()),
        (Part::Damage, Vec::from_iter(crate::damage::problems(&daemon.home))),
    ];
    parts.into_iter().flat_map(|(part, all)| all.into_iter().map(move |it| (part, it))).collect()
}
