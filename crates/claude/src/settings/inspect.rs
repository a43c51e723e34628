//! What a settings file means for aye's hooks, for `aye doctor`.

use super::{Document, SyntaxError, Version, events, handlers, is_ours};
use crate::payload::text;

/// The event that carries prompts.
pub const PROMPT_EVENT: &str = "PermissionRequest";

#[derive(Debug, Default)]
pub struct Inspection {
    pub hooks: Vec<InstalledHook>,
    pub other_bridges: Vec<&'static str>,
    /// Whether a hook that is not aye's hears of prompts, and so could answer them.
    pub shares_prompts: bool,
    pub disables_hooks: Option<bool>,
    /// It counts only in an organisation's settings.
    pub only_managed_hooks: bool,
    pub permission_mode: Option<String>,
}

#[derive(Debug)]
pub struct InstalledHook {
    pub event: String,
    pub program: String,
    /// The tools that it is limited to, as Claude Code's pattern.
    pub tools: Option<String>,
}

impl Document {
    pub fn inspect(&self) -> Result<Inspection, SyntaxError> {
        let settings = self.value()?;
        let hooks = handlers(&settings).filter(is_ours).map(|found| {
            let matcher = text(&settings["hooks"][found.event][found.group]["matcher"]);
            InstalledHook {
                event: found.event.to_owned(),
                program: text(&found.handler["command"]).to_owned(),
                tools: (!["", "*"].contains(&matcher)).then(|| matcher.to_owned()),
            }
        });
        Ok(Inspection {
            hooks: hooks.collect(),
            other_bridges: self.other_bridges()?,
            shares_prompts: handlers(&settings).any(|it| it.event == PROMPT_EVENT && !is_ours(&it)),
            disables_hooks: settings["disableAllHooks"].as_bool(),
            only_managed_hooks: settings["allowManagedHooksOnly"] == true,
            permission_mode: settings["permissions"]["defaultMode"].as_str().map(str::to_owned),
        })
    }
}

/// The events that `aye install` hooks for this version.
pub fn events_for(claude: Version) -> Vec<&'static str> {
    events::known_to(claude).map(|event| event.name).collect()
}
