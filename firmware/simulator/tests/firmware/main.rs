//! The firmware's services in simulated time, against a scripted daemon.

mod bad_input;
mod desk;
mod dialog;
mod link;
mod pictures;
mod serial;
