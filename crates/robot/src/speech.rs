//! Sounds for a robot, which plays only whole clips of mono Ogg Opus.

use std::borrow::Cow;
use std::process::Stdio;
use std::time::Duration;

use aye_os::ProcessGroup;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

pub(crate) const MAX_CLIP: usize = 256 * 1024;
const SPEAK_WITHIN: Duration = Duration::from_secs(20);

pub(crate) type Clip = Cow<'static, [u8]>;

/// Made by `sounds/make`.
pub(crate) const CHIME: Clip = Cow::Borrowed(include_bytes!("../sounds/chime.opus"));

/// The words go to the user's command on its input, so they are never part of a command line.
pub(crate) async fn speak(command: &str, words: &str) -> Result<Clip, String> {
    let run = async {
        let shell = aye_os::shell_command(command);
        let mut command = tokio::process::Command::new(&shell[0]);
        command.args(&shell[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut child, _group) = ProcessGroup::spawn(command.stderr(Stdio::null()))?;
        if let Some(mut input) = child.stdin.take() {
            // A command that plays a fixed sound need not read them.
            let _ = input.write_all(format!("{words}\n").as_bytes()).await;
        }
        let mut clip = Vec::new();
        if let Some(output) = child.stdout.take() {
            output.take(MAX_CLIP as u64 + 1).read_to_end(&mut clip).await?;
        }
        std::io::Result::Ok((child.wait().await?, clip))
    };
    let problem = match tokio::time::timeout(SPEAK_WITHIN, run).await {
        Err(_) => format!("gave no sound in {} s", SPEAK_WITHIN.as_secs()),
        Ok(Err(error)) => format!("cannot run: {error}"),
        Ok(Ok((_, clip))) if clip.len() > MAX_CLIP => "printed over 256 KiB".to_owned(),
        Ok(Ok((status, _))) if !status.success() => format!("failed ({status})"),
        Ok(Ok((_, clip))) if is_mono_opus(&clip) => return Ok(clip.into()),
        Ok(Ok(_)) => "must print mono Ogg Opus".to_owned(),
    };
    Err(format!("robot.speech {problem}"))
}

/// RFC 7845: the first page holds only the `OpusHead` packet, whose tenth byte counts the channels.
fn is_mono_opus(clip: &[u8]) -> bool {
    let head = clip.get(28..38);
    clip.starts_with(b"OggS") && head.is_some_and(|it| it.starts_with(b"OpusHead") && it[9] == 1)
}
