//! Claude Code runs this on every change, so it asks the daemon once and opens no file.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use aye_claude::settings::{Document, settings_file};
use aye_core::{Usage, cut_line};
use aye_daemon::{Client, ClientError, Glance};
use aye_os::Home;
use aye_usage::{dollars, short_number};

use super::install::report;
use crate::installs::SettingsFile;
use crate::output::{DIM, WARNING, count};

const NAME_LENGTH: usize = 24;

#[derive(clap::Args)]
pub struct Options {
    /// Use only ASCII characters
    #[arg(long)]
    ascii: bool,
    /// End with a divider, not a newline, so that another status line can follow
    #[arg(long, conflicts_with_all = ["install", "uninstall"])]
    before: bool,
    /// Add it to Claude Code's settings, beside your own status line if you have one
    #[arg(long, conflicts_with = "uninstall")]
    install: bool,
    /// Take it out of Claude Code's settings again
    #[arg(long)]
    uninstall: bool,
}

pub fn run(home: &Home, options: &Options) -> anyhow::Result<()> {
    if options.install || options.uninstall {
        return edit_settings(home, options);
    }
    let parts = match Client::new(home).glance() {
        Ok(glance) => parts(&glance, options.ascii),
        Err(ClientError::NotRunning) => vec![(DIM, "aye off".to_owned())],
        Err(_) => vec![(WARNING, "aye not answering".to_owned())],
    };
    // The output is a pipe, and Claude Code draws its colours all the same.
    let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let painted = parts
        .into_iter()
        .map(|(style, text)| if colour { format!("{style}{text}{style:#}") } else { text });
    let ending = if options.before { " │ " } else { "\n" };
    let line = painted.collect::<Vec<_>>().join(" · ") + ending;
    let line = if options.ascii { line.chars().map(to_ascii).collect() } else { line };
    Ok(io::stdout().write_all(line.as_bytes())?)
}

fn parts(glance: &Glance, ascii: bool) -> Vec<(Style, String)> {
    let mut parts = vec![(DIM, "aye".to_owned())];
    if let Some((tool, project)) = &glance.oldest {
        let [tool, project] = [tool, project].map(|name| cut_line(name, NAME_LENGTH));
        parts.push((WARNING.bold(), format!("{} waiting ({tool} in {project})", glance.prompts)));
    }
    if glance.devices > 0 {
        parts.push((
            Style::new(),
            format!("{}/{}", glance.connected, count(glance.devices, "device")),
        ));
    }
    parts.extend(glance.battery.map(|percent| battery(percent, ascii)));
    parts.push((Style::new(), today(&glance.usage)));
    parts
}

fn battery(percent: u8, ascii: bool) -> (Style, String) {
    let style = match percent {
        ..=15 => AnsiColor::Red.on_default(),
        16..=40 => WARNING,
        _ => Style::new(),
    };
    let cells = (0..5).map(|cell| if percent > cell * 20 { '▰' } else { '▱' });
    (style, format!("{} {percent}%", if ascii { "battery".to_owned() } else { cells.collect() }))
}

fn today(usage: &Usage) -> String {
    match usage.tokens_today {
        0 => "0 tokens today".to_owned(),
        tokens => {
            let cost = dollars(usage.cost_today_usd, usage.unpriced_today, "unpriced");
            format!("{} tokens, {cost} today", short_number(tokens))
        }
    }
}

fn to_ascii(character: char) -> char {
    match character {
        '·' | '│' => '|',
        _ if character.is_ascii() => character,
        _ => '?',
    }
}

fn edit_settings(home: &Home, options: &Options) -> anyhow::Result<()> {
    let mut file = SettingsFile::open(home, settings_file(None)?)?;
    if options.uninstall {
        let saved = file.save(Document::remove_status_line)?;
        return Ok(report(
            &file,
            saved,
            "Removed the status line from",
            "aye's status line is not in",
        )?);
    }
    let program = aye_os::sibling_program("aye")?;
    let program = program.to_str().context("aye's own path is not valid Unicode")?;
    let saved = file.save(|settings| settings.install_status_line(program, options.ascii))?;
    Ok(report(&file, saved, "Installed the status line in", "The status line is already in")?)
}
