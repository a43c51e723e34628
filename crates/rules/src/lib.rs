//! Judges a tool call: a class, a verdict and a reason come out. Nothing here runs anything, writes anything or
//! knows of the daemon.
//!
//! A call is taken apart into [`Part`]s, by `shell` and `programs` for Bash and by `tools` for the rest. `files` says
//! what each path means, and `policy` weighs the parts against the user's rules. What is not understood is never
//! read-only, and no error or default yields an allow.
#![forbid(unsafe_code)]

mod files;
pub mod limits;
mod part;
mod policy;
mod programs;
mod shell;
mod tools;
mod value;
mod wildcard;

use std::path::PathBuf;

pub use part::{Effect, Part};
pub use policy::{
    Approval, Class, Explained, Guard, Import, Judgement, List, PROJECT_FILE, Policy, Problem,
    Request, Suggestion, Verdict, add_rules, claude_settings_files, import_matchers, remove_rule,
    set_guard,
};
pub use programs::table;

/// Where things are for one session. Nothing is allowed unless `project` and `cwd` are absolute.
#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    /// The folder that the session started in.
    pub project: PathBuf,
    pub cwd: PathBuf,
    /// aye's `config.toml`.
    pub config: PathBuf,
    /// aye's data folder.
    pub data: PathBuf,
    /// Claude Code's own folder.
    pub claude: PathBuf,
}
