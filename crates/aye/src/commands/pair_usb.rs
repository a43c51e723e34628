//! `aye pair robot --usb`: gives aye's own firmware its Wi-Fi settings and its key.

use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use aye_buddy_link::serial;
use aye_core::{Device, DeviceId, cut_line};
use aye_daemon::{Client, Request};
use aye_os::Home;
use aye_robot::{KeyGrant, KeyRequest, Variables};
use aye_robot_protocol::usb::{self, Identity, Language, Settings};
use serde_json::json;

use crate::output::{self, BOLD, Format, say};

/// Opening the port can restart the board.
const REPLY_WITHIN: Duration = Duration::from_secs(8);
const ASK_EVERY: Duration = Duration::from_millis(500);
const CONNECT_WITHIN: Duration = Duration::from_secs(45);
const PASSWORD: &str = "AYE_WIFI_PASSWORD";

#[derive(clap::Args)]
#[group(id = "own-firmware")]
pub struct Options {
    /// Pair a robot that runs aye's own firmware, through this serial port
    #[arg(long, value_name = "PORT", conflicts_with = "factory_token")]
    pub usb: Option<String>,
    /// The 2.4 GHz network for it to join. The password is asked for, or taken from AYE_WIFI_PASSWORD
    #[arg(long, value_name = "NAME", requires = "usb")]
    wifi: Option<String>,
    /// The language of its buttons [default: your locale's]
    #[arg(long, requires = "usb", ignore_case = true, value_parser = ["en", "zh-Hans", "zh-Hant"])]
    language: Option<String>,
}

pub fn run(
    home: &Home,
    options: Options,
    variables: &Variables,
    name: Option<String>,
    format: Format,
) -> anyhow::Result<()> {
    let path = options.usb.unwrap_or_default();
    let mut port = BufReader::new(
        serial::open_now(&path, ASK_EVERY)
            .with_context(|| format!("cannot reach a robot at {path}"))?,
    );
    let identity: Identity<String> = exchange(&mut port, usb::IDENTIFY, usb::IDENTITY, ASK_EVERY)
        .and_then(|reply| Ok(serde_json::from_str(&reply)?))
        .with_context(|| {
            format!(
                "{path} does not answer as aye's firmware; docs/firmware.md says how to flash it"
            )
        })?;
    let simulated = identity.board == usb::SIMULATOR;
    let (ssid, password) = match options.wifi {
        None if simulated => (usb::SIMULATOR.to_owned(), String::new()),
        given => wifi(given)?,
    };
    let locale = || {
        ["LC_ALL", "LC_MESSAGES", "LANG"]
            .iter()
            .find_map(|it| std::env::var(it).ok().filter(|it| !it.is_empty()))
    };
    let language = language(&options.language.or_else(locale).unwrap_or_default());

    let client = Client::started(home)?;
    let robot = cut_line(&identity.mac, 64);
    let request =
        KeyRequest { robot: robot.clone(), name, simulated, endpoint: variables.endpoint };
    let KeyGrant { id, key, daemon, replaces } = client.call(&Request::KeyRobot(request))?;
    let (host, daemon_port) = (*daemon.ip(), daemon.port());
    let settings = Settings {
        ssid: &*ssid,
        password: &password,
        id: id.as_str(),
        key,
        host,
        port: daemon_port,
        language,
    };
    let line = format!("{} {}", usb::PROVISION, serde_json::to_string(&settings)?);
    let written = exchange(&mut port, &line, usb::SAVED, REPLY_WITHIN);
    for useless in if written.is_ok() { replaces } else { vec![id.clone()] } {
        client.call::<bool>(&Request::Revoke(useless))?;
    }
    written.context("the robot did not take its settings, so nothing was paired; try again")?;

    eprintln!("Waiting for the robot to connect to {daemon}...");
    let give_up = Instant::now() + CONNECT_WITHIN;
    while !client.call::<(Vec<Device>, Vec<DeviceId>)>(&Request::Devices)?.1.contains(&id) {
        ensure!(
            Instant::now() < give_up,
            "{id} is paired, but has not connected. If it is still joining Wi-Fi, check the password and \
             that the network has 2.4 GHz, and run this again. If it is looking for aye, let {daemon} \
             through the firewall"
        );
        std::thread::sleep(Duration::from_millis(100));
    }
    if format.json {
        return Ok(output::json(&json!({"id": id, "device_id": robot}))?);
    }
    Ok(say!("Paired {BOLD}{id}{BOLD:#}, with an encrypted link. `aye revoke {id}` ends this.")?)
}

/// Sends `request` until a line starts with `prefix`, and returns the rest of that line.
fn exchange(
    port: &mut BufReader<impl Read + Write>,
    request: &str,
    prefix: &str,
    again_after: Duration,
) -> anyhow::Result<String> {
    let (start, mut line) = (Instant::now(), Vec::new());
    let mut due = start;
    while start.elapsed() < REPLY_WITHIN {
        if Instant::now() >= due {
            due += again_after;
            // The first newline ends whatever was typed before.
            port.get_mut().write_all(format!("\n{request}\n").as_bytes())?;
        }
        match port.take(usb::MAX_LINE as u64).read_until(b'\n', &mut line) {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => continue,
            read => ensure!(read? > 0, "it was unplugged"),
        }
        let text = String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned();
        if let Some((_, rest)) = text.split_once(prefix) {
            return Ok(rest.trim().to_owned());
        }
        // Before the robot has identified itself, a refusal is of what was typed before.
        if let Some((_, reason)) = text.split_once(usb::REFUSED).filter(|_| prefix != usb::IDENTITY)
        {
            bail!(cut_line(reason, 200));
        }
    }
    bail!("no reply came")
}

fn wifi(name: Option<String>) -> anyhow::Result<(String, String)> {
    let can_ask = io::stdin().is_terminal();
    let name = match name {
        Some(name) => name,
        None if can_ask => {
            eprint!("Wi-Fi network (2.4 GHz): ");
            io::stdin().lines().next().transpose()?.unwrap_or_default()
        }
        None => bail!("name the robot's Wi-Fi network with --wifi"),
    };
    ensure!((1..=usb::MAX_SSID).contains(&name.len()), "a Wi-Fi network's name has 1 to 32 bytes");
    let password = match std::env::var(PASSWORD) {
        Ok(password) => password,
        Err(_) if can_ask => rpassword::prompt_password("Its password (Enter for none): ")?,
        Err(_) => bail!("set {PASSWORD}, to nothing if the network is open"),
    };
    let fits = password.is_empty() || usb::PASSWORD_BYTES.contains(&password.len());
    ensure!(fits, "a Wi-Fi password has 8 to 64 bytes");
    Ok((name, password))
}

/// From a tag such as `zh-Hant`, or a locale such as `zh_TW.UTF-8`.
fn language(locale: &str) -> Language {
    let locale = locale.to_lowercase();
    match locale.split(['-', '_', '.']).collect::<Vec<_>>()[..] {
        ["zh", "hant" | "tw" | "hk" | "mo", ..] => Language::TraditionalChinese,
        ["zh", ..] => Language::SimplifiedChinese,
        _ => Language::English,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_language_follows_the_locale() {
        use Language::{English, SimplifiedChinese as Hans, TraditionalChinese as Hant};
        let locales = ["", "C.UTF-8", "zh", "zh_CN.UTF-8", "zh-Hans", "zh_TW.UTF-8", "zh-Hant"];
        assert_eq!(locales.map(language), [English, English, Hans, Hans, Hans, Hant, Hant]);
    }
}
