//! Everything that aye knows about Claude Code. Its JSON is converted here, once, to and from the
//! types of `aye-core`; another agent would get a sibling of this crate.
#![forbid(unsafe_code)]

mod card;
mod context;
mod diff;
mod environment;
mod payload;
mod reply;
pub mod settings;
mod signal;
mod suggestions;
mod watcher;

pub use environment::{Environment, config_dir};
pub use payload::{MAX_PAYLOAD, Payload};
pub use reply::message_for_user;
pub use watcher::Watcher;
