//! Runs a program with a deadline and a bound on what is kept of its output.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use aye_hub::Hub;
use aye_os::ProcessGroup;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

pub type Variables = BTreeMap<String, String>;

/// Bytes kept from the end of each stream.
const KEPT_OUTPUT: usize = 32 * 1024;
const COMPLAINT: usize = 160;
/// What a program left running may hold its pipes open, so they are read only this much longer.
const DRAIN: Duration = Duration::from_millis(200);

pub struct Run<'a> {
    pub words: &'a [String],
    pub variables: &'a Variables,
    pub folder: Option<&'a Path>,
    pub input: &'a str,
    pub limit: Duration,
    /// Set for code that the agent may have written.
    pub distrusted_by: Option<&'a Hub>,
}

#[derive(Debug)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    /// Such as "exit status: 1"; `None` is success.
    pub failure: Option<String>,
}

impl<'a> Run<'a> {
    pub fn new(words: &'a [String], variables: &'a Variables, limit: Duration) -> Run<'a> {
        Run { words, variables, folder: None, input: "", limit, distrusted_by: None }
    }

    /// Dropping the future ends the program and all that it started.
    pub async fn output(self) -> Output {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ran = tokio::time::timeout(self.limit, self.wait(&mut stdout, &mut stderr)).await;
        let failure = match ran {
            Ok(Ok(status)) => (!status.success()).then(|| status.to_string()),
            Ok(Err(error)) => Some(format!(
                "cannot run {}: {error}",
                self.words.first().map_or("", String::as_str)
            )),
            Err(_) => Some(format!("no result in {} s", self.limit.as_secs())),
        };
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Output { stdout: text(&stdout), stderr: text(&stderr), failure }
    }

    async fn wait(
        &self,
        stdout: &mut Vec<u8>,
        stderr: &mut Vec<u8>,
    ) -> std::io::Result<std::process::ExitStatus> {
        let (program, arguments) = self.words.split_first().ok_or(std::io::ErrorKind::NotFound)?;
        let mut command = aye_os::command_of(program, arguments);
        command.envs(self.variables);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(folder) = self.folder {
            command.current_dir(folder);
        }
        let (mut child, _group) = ProcessGroup::spawn(&mut command)?;
        let _distrust = self.distrusted_by.zip(child.id()).map(|(hub, pid)| hub.distrust(pid));
        let (input, out, errors) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async move { input?.write_all(self.input.as_bytes()).await.ok() };
        let mut streams = std::pin::pin!(async {
            tokio::join!(feed, keep_end(out, stdout), keep_end(errors, stderr))
        });
        tokio::select! {
            _ = &mut streams => child.wait().await,
            status = child.wait() => {
                let _ = tokio::time::timeout(DRAIN, streams).await;
                status
            }
        }
    }
}

impl Output {
    /// What it printed, or why it failed, with the last line of its complaint.
    pub fn text(self) -> Result<String, String> {
        let Some(failure) = self.failure else { return Ok(self.stdout) };
        let mut lines = self.stderr.lines().rev().chain(self.stdout.lines().rev());
        Err(match lines.find(|line| !line.trim().is_empty()) {
            Some(line) => {
                format!(
                    "{failure}: {}",
                    aye_core::cut_line(&aye_core::mask_secrets(line), COMPLAINT)
                )
            }
            None => failure,
        })
    }
}

async fn keep_end(stream: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) {
    let Some(mut stream) = stream else { return };
    kept.reserve(KEPT_OUTPUT / 4);
    while stream.read_buf(kept).await.is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT));
    }
}
