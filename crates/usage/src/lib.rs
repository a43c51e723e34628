//! Tokens and cost, read from Claude Code's transcripts.
//!
//! A [`Scan`] reads what is new into the [`Store`], and a [`Report`] prices and groups what the store holds.
//! A [`Follower`] does both whenever a transcript changes.
#![forbid(unsafe_code)]

mod figures;
mod files;
mod folders;
mod follow;
mod ledger;
mod lines;
mod piece;
mod prices;
mod record;
mod report;
mod scan;
mod store;
mod sum;
mod tokens;

pub use figures::{dollars, short_number};
pub use files::Unreadable;
pub use follow::{Follower, Host, Tally};
pub use prices::Prices;
pub use report::{Day, Model, Month, Period, Project, Report, Session};
pub use scan::Scan;
pub use store::Store;
pub use sum::Sum;
pub use tokens::Tokens;
