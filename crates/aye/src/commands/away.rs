use aye_daemon::{Client, Request};
use aye_os::Home;

use crate::output::say;

pub fn run(home: &Home, away: bool) -> anyhow::Result<()> {
    Client::started(home)?.call::<()>(&Request::Away(away))?;
    if away {
        say!("You are away until `aye back`, or the next prompt that you type.")?;
    } else {
        say!("Welcome back.")?;
    }
    Ok(())
}
