use std::process::ExitCode;
use std::time::Duration;

use aye_core::{Answer, ScriptPrompt, Verdict, Visible};
use aye_daemon::Client;
use aye_hook::Daemon;
use serde_json::json;

use crate::output::{self, Format, say};

const NO_ANSWER: u8 = 3;

#[derive(clap::Args)]
pub struct Options {
    question: String,
    /// More to show under the question
    #[arg(long, value_name = "TEXT")]
    detail: Option<String>,
    /// Offer this answer in place of yes and no; the chosen one is printed
    #[arg(long = "option", value_name = "LABEL")]
    options: Vec<String>,
    /// Give up after this long [default: never]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Who asks [default: this folder's name]
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Asks as a hook does, so it works wherever the hook socket is forwarded to.
pub fn run(
    Options { question, detail, options, timeout, from, format }: Options,
) -> anyhow::Result<ExitCode> {
    let daemon = Daemon::from_env()?;
    let folder = || Some(std::env::current_dir().ok()?.file_name()?.to_string_lossy().into_owned());
    let prompt = ScriptPrompt { question, detail, from: from.or_else(folder), options };
    let (origin, ask) = prompt.to_ask(&aye_hub::random_hex(6)).map_err(anyhow::Error::msg)?;
    if !daemon.is_forwarded() && Client::started(&daemon.home)?.status()?.devices == 0 {
        output::warn("no device is paired; to answer, run `aye watch` or `aye pair web`")?;
    }
    let card = ask.card.clone();
    let answer =
        daemon.ask(origin, ask, timeout.map(Duration::from_secs)).map(|(answer, delivery)| {
            delivery.confirm();
            answer
        });
    let verdict = answer.as_ref().map_or(Verdict::None, Answer::verdict);
    let note = answer.and_then(|answer| answer.note(&card)).map(Visible::from);
    match (verdict, &note) {
        _ if format.json => output::json(&json!({"verdict": verdict, "note": note}))?,
        (Verdict::Allow, Some(chosen)) => say!("{chosen}")?,
        (Verdict::Allow, None) => {}
        (Verdict::Deny, Some(reason)) => eprintln!("Denied: {reason}"),
        (Verdict::Deny, None) => eprintln!("Denied."),
        _ => eprintln!("No answer came. See `aye status` for whether a device is connected."),
    }
    Ok(match verdict {
        Verdict::Allow => ExitCode::SUCCESS,
        Verdict::Deny => ExitCode::FAILURE,
        _ => NO_ANSWER.into(),
    })
}
