//! The daemon's end of a link process.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::link::{Delivery, Pin, Report};
use crate::lines::Lines;

const MAX_REPORT: usize = 64 * 1024;
const EXIT_WITHIN: Duration = Duration::from_secs(5);

/// When its input closes, the process clears the device's screen and exits. So the screen is
/// cleared even if the daemon is killed.
pub struct LinkProcess {
    child: Child,
    input: ChildStdin,
    reports: Lines<ChildStdout>,
}

impl LinkProcess {
    pub fn start(pin: &Pin) -> io::Result<LinkProcess> {
        let mut command = Command::new(aye_os::sibling_program("aye")?);
        command.args(["buddy", "link", &serde_json::to_string(pin)?]);
        aye_os::hide_console(command.as_std_mut());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(LinkProcess { child, input, reports: Lines::new(output) })
    }

    /// Safe to cancel.
    pub async fn report(&mut self) -> Result<Report, String> {
        let line = self.reports.next(MAX_REPORT).await.ok();
        line.and_then(|line| serde_json::from_slice(&line).ok()).ok_or_else(died)
    }

    /// Never waits: one delivery at a time fits in any pipe.
    pub async fn deliver(&mut self, delivery: &Delivery) -> Result<(), String> {
        let line = format!("{}\n", serde_json::json!(delivery));
        self.input.write_all(line.as_bytes()).await.map_err(|_| died())?;
        self.input.flush().await.map_err(|_| died())
    }

    pub async fn close(self) {
        let LinkProcess { mut child, input, reports } = self;
        drop((input, reports));
        if timeout(EXIT_WITHIN, child.wait()).await.is_err() {
            let _ = child.kill().await;
        }
    }
}

fn died() -> String {
    "its link process ended unexpectedly".to_owned()
}
