//! `aye pair ntfy` and `telegram`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{bail, ensure};
use aye_core::{Device, DeviceId};
use aye_daemon::{Client, Request};
use aye_os::Home;
use aye_push::{NtfyPairing, PUBLIC_NTFY, PUBLIC_TELEGRAM, TelegramPairing};

use crate::output::{self, BOLD, Format, WARNING, say};

#[derive(Default, clap::Args)]
pub struct Ntfy {
    /// Your own ntfy server [default: the public one]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// An access token, if the server wants one
    #[arg(long, env = "NTFY_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// What to call the device in lists and in the log
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Telegram {
    /// Your bot's token, from @BotFather [default: ask for it]
    #[arg(long, env = "TELEGRAM_BOT_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Your own Bot API server
    #[arg(long, value_name = "URL", default_value = PUBLIC_TELEGRAM)]
    server: String,
    /// What to call the device in lists and in the log
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn ntfy(home: &Home, Ntfy { server, token, name, format }: Ntfy) -> anyhow::Result<()> {
    let server = server.unwrap_or_else(|| PUBLIC_NTFY.to_owned());
    let pairing: NtfyPairing =
        Client::started(home)?.call(&Request::PairNtfy { server: server.clone(), token, name })?;
    let mut readers = format!(
        "Whoever runs {server}, and anyone who learns the topic, can read these messages and press their buttons. \
         Commands are sent with their secrets masked; files' contents are never sent."
    );
    if pairing.token_in_messages {
        readers.push_str(" The server takes no anonymous replies, so each message's buttons hold your access token.");
    }
    if format.json {
        let mut json = serde_json::json!(pairing);
        json["warning"] = readers.into();
        return Ok(output::json(&json)?);
    }
    output::qr_code(&pairing.url)?;
    say!("Install the ntfy app, and subscribe to {BOLD}{}{BOLD:#}", pairing.url)?;
    say!("A test message is waiting there. `aye revoke {}` ends this.\n", pairing.id)?;
    Ok(say!("{WARNING}{readers}{WARNING:#}")?)
}

pub fn telegram(
    home: &Home,
    Telegram { token, server, name, format }: Telegram,
) -> anyhow::Result<()> {
    let token = token.map_or_else(ask_for_token, Ok)?;
    let client = Client::started(home)?;
    let pairing: TelegramPairing = client.call(&Request::PairTelegram { server, token, name })?;
    if format.json {
        return Ok(output::json(&pairing)?);
    }
    output::qr_code(&pairing.url)?;
    say!("Scan this, or open {BOLD}{}{BOLD:#} and press Start.", pairing.url)?;
    say!("It works once, within ten minutes, and the bot then obeys you alone.\n")?;
    say!(
        "{WARNING}Chats with bots are not end-to-end encrypted: Telegram can read these messages. \
         Commands are sent with their secrets masked; files' contents are never sent.{WARNING:#}\n\nWaiting..."
    )?;
    loop {
        std::thread::sleep(Duration::from_millis(300));
        let (devices, connected): (Vec<Device>, Vec<DeviceId>) = client.call(&Request::Devices)?;
        if connected.contains(&pairing.id) {
            return Ok(say!("Paired. `aye revoke {}` ends this.", pairing.id)?);
        }
        ensure!(
            devices.iter().any(|device| device.id == pairing.id),
            "the code was not used in time; run this again"
        );
        if let Some(problem) =
            client.status()?.transports.remove(pairing.id.as_str()).and_then(|it| it.problem)
        {
            client.call::<bool>(&Request::Revoke(pairing.id))?;
            bail!(problem);
        }
    }
}

fn ask_for_token() -> anyhow::Result<String> {
    ensure!(
        io::stdin().is_terminal(),
        "give the bot's token in TELEGRAM_BOT_TOKEN; @BotFather makes one with /newbot"
    );
    eprint!("In Telegram, send /newbot to @BotFather, and paste the token here: ");
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default())
}
