//! `[push]`. Times are in seconds.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Push {
    /// How long a user who is present gets to answer at the desk.
    pub delay: u32,
    pub reminders: Vec<u32>,
    /// The dead man's switch. Zero turns it off.
    pub dark_after: u32,
    /// Zero never parks.
    pub park_after: u32,
    pub grant_for: u32,
    pub desktop: bool,
    pub webhook: Option<String>,
    pub route: Vec<Route>,
}

impl Default for Push {
    fn default() -> Push {
        Push {
            delay: 30,
            reminders: vec![5 * 60, 30 * 60, 2 * 60 * 60],
            dark_after: 30 * 60,
            park_after: 0,
            grant_for: 60 * 60,
            desktop: false,
            webhook: None,
            route: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    /// A kind of device, a device's name or id, "webhook" or "desktop".
    pub to: String,
    /// With none, every project.
    #[serde(default)]
    pub projects: Vec<String>,
    #[serde(default)]
    pub risk: RouteRisk,
    #[serde(default = "yes")]
    pub prompts: bool,
    #[serde(default = "yes")]
    pub alerts: bool,
    pub delay: Option<u32>,
}

/// The least risk that a prompt must have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RouteRisk {
    #[default]
    Any,
    Risky,
    Destructive,
}

fn yes() -> bool {
    true
}
