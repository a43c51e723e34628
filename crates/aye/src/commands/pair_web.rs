//! `aye pair web`, `phone` and `api`.

use aye_daemon::{Client, Request};
use aye_os::Home;
use aye_web::{ApiPairing, Invitation};

use crate::output::{self, BOLD, DIM, Format, say};

#[derive(Default, clap::Args)]
pub struct Browser {
    /// What to call the device [default: its browser and system]
    #[arg(long)]
    pub name: Option<String>,
    /// Print the link, and open no browser
    #[arg(long)]
    pub no_open: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(clap::Args)]
pub struct Api {
    /// What to call the device in lists and in the log
    #[arg(long)]
    name: Option<String>,
    /// Also serve the API on the LAN, over HTTPS, for a tool on another machine
    #[arg(long)]
    lan: bool,
    #[command(flatten)]
    format: Format,
}

pub fn web(home: &Home, options: Browser) -> anyhow::Result<()> {
    let request = Request::PairBrowser { phone: false, name: options.name };
    let invitation: Invitation = Client::started(home)?.call(&request)?;
    if options.format.json {
        return Ok(output::json(&invitation)?);
    }
    let opened = !options.no_open && open_browser(&invitation.url);
    say!(
        "{} {BOLD}{}{BOLD:#}",
        if opened { "Opened the page:" } else { "Open the page:" },
        invitation.url
    )?;
    Ok(say_expiry(&invitation)?)
}

pub fn phone(home: &Home, options: Browser) -> anyhow::Result<()> {
    let request = Request::PairBrowser { phone: true, name: options.name };
    let invitation: Invitation = Client::started(home)?.call(&request)?;
    if options.format.json {
        return Ok(output::json(&invitation)?);
    }
    if let Some(fingerprint) = &invitation.fingerprint {
        say!(
            "The phone must be on this network. Its browser will warn once that the\n\
             connection is not private, because the certificate was made on this machine.\n\
             Choose Advanced or Show Details, then continue. Its SHA-256 fingerprint is:\n{fingerprint}\n"
        )?;
    }
    say!("Scan this with your phone, or open\n{BOLD}{}{BOLD:#}", invitation.url)?;
    say_expiry(&invitation)?;
    // Last, so that a small terminal shows all of it.
    Ok(output::qr_code(&invitation.url)?)
}

pub fn api(home: &Home, Api { name, lan, format }: Api) -> anyhow::Result<()> {
    let pairing: ApiPairing = Client::started(home)?.call(&Request::PairApi { lan, name })?;
    if format.json {
        return Ok(output::json(&pairing)?);
    }
    let ApiPairing { id, token, url, certificate } = pairing;
    let trust =
        certificate.map(|path| format!(" --cacert '{}'", path.display())).unwrap_or_default();
    say!(
        "Token: {BOLD}{token}{BOLD:#}\nIt is shown only now, and is good until `aye revoke {id}`. Try:\n"
    )?;
    Ok(say!("  curl{trust} -H 'Authorization: Bearer {token}' {url}/api/prompts")?)
}

pub fn open_browser(url: &str) -> bool {
    match std::env::var("BROWSER") {
        Ok(browser) if !browser.is_empty() => open::with_detached(url, browser).is_ok(),
        _ => aye_os::has_desktop() && open::that_detached(url).is_ok(),
    }
}

fn say_expiry(invitation: &Invitation) -> std::io::Result<()> {
    say!("{DIM}The link works once, within {} minutes.{DIM:#}", invitation.expires_in / 60)
}
