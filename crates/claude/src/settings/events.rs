//! The hook events that aye uses, and which versions of Claude Code have them.

use std::fmt;

/// The first version with PermissionRequest.
pub const OLDEST_SUPPORTED: Version = Version([2, 0, 45]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub [u32; 3]);

impl Version {
    /// Assumed when Claude Code cannot be found: the first version that runs hooks without a shell.
    pub const ASSUMED: Version = Version([2, 1, 139]);

    /// Finds the version in the output of `claude --version`.
    pub fn find_in(output: &str) -> Option<Version> {
        output.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let numbers: Vec<u32> =
                word.split('.').map(str::parse).collect::<Result<_, _>>().ok()?;
            numbers.try_into().ok().map(Version)
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(formatter, "{major}.{minor}.{patch}")
    }
}

pub(super) struct HookEvent {
    pub name: &'static str,
    /// The oldest release that was checked and has the event.
    since: Version,
    pub has_tool: bool,
    pub may_wait: bool,
}

const fn event(name: &'static str, since: [u32; 3]) -> HookEvent {
    HookEvent { name, since: Version(since), has_tool: false, may_wait: false }
}

const fn tool_event(name: &'static str, since: [u32; 3]) -> HookEvent {
    HookEvent { has_tool: true, ..event(name, since) }
}

const EVENTS: &[HookEvent] = &[
    event("SessionStart", [2, 0, 45]),
    event("SessionEnd", [2, 0, 45]),
    event("UserPromptSubmit", [2, 0, 45]),
    HookEvent { may_wait: true, ..tool_event("PreToolUse", [2, 0, 45]) },
    HookEvent { may_wait: true, ..tool_event("PermissionRequest", [2, 0, 45]) },
    tool_event("PermissionDenied", [2, 1, 89]),
    tool_event("PostToolUse", [2, 0, 45]),
    tool_event("PostToolUseFailure", [2, 1, 0]),
    event("PostToolBatch", [2, 1, 119]),
    event("Notification", [2, 0, 45]),
    event("Stop", [2, 0, 45]),
    event("StopFailure", [2, 1, 78]),
    event("SubagentStop", [2, 0, 45]),
    event("Interrupt", [2, 1, 358]),
];

/// The argument that makes the hook park. Two handlers with the same arguments would run once.
pub const PARK: &str = "park";
/// A wake uses the parked hook up, and each of these parks another.
pub const PARKING_EVENTS: [&str; 4] = ["SessionStart", "UserPromptSubmit", "Stop", "StopFailure"];
/// A release that does not know `asyncRewake` would wait for the parked hook.
pub(super) const PARKING_SINCE: Version = Version([2, 1, 358]);

pub(super) fn known_to(claude: Version) -> impl Iterator<Item = &'static HookEvent> {
    EVENTS.iter().filter(move |event| event.since <= claude)
}
