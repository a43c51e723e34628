//! Everything that aye knows about Claude Code. Its JSON is converted here, once, to and from the
//! types of `aye-core`; another agent would get a sibling of this crate.
#![forbid(unsafe_code)]

mod card;
mod context;
mod diff;
mod ending;
mod environment;
mod payload;
mod program;
mod rehearsal;
mod reply;
pub mod settings;
mod signal;
mod suggestions;
mod watcher;

pub use ending::last_ending;
pub use environment::{Environment, config_dir, has_mcp_server, transcripts_dir};
pub use payload::{MAX_PAYLOAD, Payload, TOOLS};
pub use program::{input_box_is_empty, is_session_variable, triage_command};
pub use rehearsal::Rehearsal;
pub use reply::{message_for_user, verdict_reply};
pub use watcher::Watcher;
