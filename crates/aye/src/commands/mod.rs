//! One file for each verb.

pub mod ask;
pub mod away;
pub mod buddy;
pub mod check;
pub mod completions;
pub mod daemon;
pub mod demo;
pub mod devices;
pub mod doctor;
pub mod install;
pub mod log;
pub mod man;
pub mod pair;
pub mod pair_push;
mod pair_robot;
pub mod pair_usb;
mod pair_web;
pub mod remote;
pub mod rules;
pub mod run;
pub mod setup;
pub mod status;
pub mod statusline;
pub mod supervise;
pub mod trust;
pub mod usage;
pub mod watchdog;

use std::path::Path;

use anyhow::Context;

/// A file that the user has asked for, so that its absence is an error.
fn read_named_file(path: &Path) -> anyhow::Result<String> {
    aye_os::read_text(path)
        .with_context(|| format!("cannot read {}", path.display()))?
        .with_context(|| format!("there is no file {}", path.display()))
}
