//! Which prompts and alerts go to one channel, and how soon.

use std::time::Duration;

use aye_config::{Push, Route, RouteRisk};
use aye_core::{Alert, Prompt, RiskLevel};

pub struct Routing {
    /// The routes that name this channel. With none, it gets everything.
    routes: Vec<Route>,
    takes_prompts: bool,
    delay: u32,
    reminders: Vec<u32>,
}

impl Routing {
    /// `names` is whatever a route may call this channel.
    pub fn new(config: &Push, names: &[&str], takes_prompts: bool) -> Routing {
        let own = |route: &&Route| names.iter().any(|name| name.eq_ignore_ascii_case(&route.to));
        let mut reminders = config.reminders.clone();
        reminders.sort_unstable();
        Routing {
            routes: config.route.iter().filter(own).cloned().collect(),
            takes_prompts,
            delay: config.delay,
            reminders,
        }
    }

    /// How long the prompt waits for a user who is present; `None` if it does not come this way.
    pub fn delay(&self, prompt: &Prompt) -> Option<Duration> {
        let worst = prompt.card.risks.iter().map(|risk| risk.level).max();
        let fits = |route: &&Route| {
            let least = match route.risk {
                RouteRisk::Any => None,
                RouteRisk::Risky => Some(RiskLevel::Routine),
                RouteRisk::Destructive => Some(RiskLevel::Destructive),
            };
            route.prompts && worst >= least && covers(route, &prompt.project)
        };
        let routed =
            self.routes.iter().filter(fits).map(|route| route.delay.unwrap_or(self.delay)).min();
        let delay = if self.routes.is_empty() { Some(self.delay) } else { routed };
        delay.filter(|_| self.takes_prompts).map(seconds)
    }

    pub fn takes(&self, alert: &Alert) -> bool {
        let project = aye_core::last_name(&alert.folder);
        let fits =
            |route: &Route| route.alerts && (alert.session.is_none() || covers(route, project));
        self.routes.is_empty() || self.routes.iter().any(fits)
    }

    /// Each counts from the first message.
    pub fn reminders(&self) -> impl Iterator<Item = Duration> {
        self.reminders.iter().copied().map(seconds)
    }
}

fn covers(route: &Route, project: &str) -> bool {
    route.projects.is_empty() || route.projects.iter().any(|name| name == project)
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
