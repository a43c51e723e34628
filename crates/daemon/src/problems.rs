//! What `aye status` warns of, and the doctor finds a fix for.

use std::collections::HashSet;

use aye_config::Config;

use crate::Daemon;
use crate::control::Part;

pub(crate) fn problems(daemon: &Daemon) -> Vec<(Part, String)> {
    let mut config = Vec::from_iter(daemon.config_problem.clone());
    config.extend(daemon.supervisor.problems());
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
        (Part::Usage, Vec::from_iter(daemon.usage.problem())),
        (Part::Disk, Vec::from_iter(unwritten)),
        (Part::Damage, Vec::from_iter(crate::damage::problems(&daemon.home))),
    ];
    let all = parts.into_iter().flat_map(|(part, all)| all.into_iter().map(move |it| (part, it)));
    // A syntax error stops each reader of the file, and each says what it does instead.
    let mut causes = HashSet::new();
    all.filter(|(_, it)| causes.insert(it.split("; using ").next().map(str::to_owned))).collect()
}
