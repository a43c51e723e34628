//! Alerts as the desktop's own notifications.

use std::process::Stdio;
use std::time::Duration;

use crate::http::{Failure, PATIENCE};
use crate::message::{Handle, Message, Rate, Service};

pub struct Desktop;

impl Service for Desktop {
    const RATE: Rate = Rate { burst: 5, refill: Duration::from_secs(5) };

    async fn show(&self, message: &Message, _earlier: Option<&Handle>) -> Result<Handle, Failure> {
        let command =
            aye_os::notification_command(&message.title, &aye_core::cut_middle(&message.body, 400));
        let program = command.get_program().to_string_lossy().into_owned();
        let mut command = tokio::process::Command::from(command);
        let status = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .status();
        match tokio::time::timeout(PATIENCE, status).await {
            Ok(Ok(status)) if status.success() => Ok(message.subject.name()),
            Ok(Ok(status)) => Err(Failure::passing(format!("{program} ended with {status}"))),
            Ok(Err(error)) => Err(Failure::passing(format!("cannot run {program}: {error}"))),
            Err(_) => Err(Failure::passing(format!("{program} did not end"))),
        }
    }

    /// The desktop takes its notifications away by itself.
    async fn retire(&self, _handle: &Handle, _last_words: &str) -> Result<(), Failure> {
        Ok(())
    }
}
