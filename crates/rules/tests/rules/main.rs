//! The rules, tried through their public interface on real folders.

mod bad_input;
mod commands;
#[cfg(unix)]
mod differential;
mod policy;
mod world;
