use std::sync::Mutex;

use aye_daemon::Client;
use aye_os::Home;
use aye_store::Store;
use tracing::Level;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use super::pair::TcpEndpoint;
use crate::output::{WARNING, say};
use crate::service::Service;

/// Bytes. A larger log starts afresh with the next daemon.
const MAX_LOG: u64 = 1024 * 1024;

#[derive(clap::Args)]
pub struct Options {
    /// Also report each decision and each dropped connection
    #[arg(short, long)]
    verbose: bool,
    /// Report to daemon.log in the data folder
    #[arg(long, hide = true)]
    background: bool,
    /// The same, for systemd and launchd; it replaces any daemon that runs
    #[arg(long, hide = true)]
    service: bool,
    /// Start one in the background and exit, since Windows opens a window for what it starts
    #[arg(long, hide = true)]
    logon: bool,
    /// The page's port, or 0 for any free one [default: web.port, 8788]
    #[arg(long, env = "AYE_WEB_PORT", value_name = "PORT")]
    web_port: Option<u16>,
    #[command(flatten)]
    tcp: TcpEndpoint,
}

pub fn run(home: &Home, options: &Options) -> anyhow::Result<()> {
    if options.logon {
        return Ok(home.start_daemon()?);
    } else if options.service {
        aye_os::create_private_dir(&home.data)?;
        std::env::set_current_dir(&home.data)?;
        Client::new(home).stop()?;
    }
    let is_unseen = options.background || options.service;
    let writer = if is_unseen {
        let path = home.daemon_log();
        if path.metadata().is_ok_and(|log| log.len() > MAX_LOG) {
            std::fs::rename(&path, path.with_extension("log.old"))?;
        }
        BoxMakeWriter::new(Mutex::new(aye_os::private_file().open(path)?))
    } else {
        BoxMakeWriter::new(std::io::stderr)
    };
    let level = if options.verbose { Level::DEBUG } else { Level::INFO };
    tracing_subscriber::fmt()
        .with_writer(writer)
        .with_max_level(level)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    if is_unseen {
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    }
    if let Some(service) = Service::installed(home).filter(|_| options.background) {
        match service.take_over(home) {
            Ok(true) => return Ok(()),
            Ok(false) => {}
            Err(error) => tracing::warn!("{error:#}; running without it"),
        }
    }
    let robot = aye_robot::Variables::read("").map_err(anyhow::Error::msg)?;
    let (tcp, web_port) = (options.tcp.endpoint()?, options.web_port);
    let result = aye_daemon::run(home.clone(), aye_daemon::Options { tcp, robot, web_port });
    if let (Err(error), true) = (&result, is_unseen) {
        tracing::error!("{error:#}");
    }
    result
}

pub fn stop(home: &Home) -> anyhow::Result<()> {
    let was_running = stop_everything(home)?;
    Ok(say!("{}", if was_running { "Stopped." } else { "The daemon was not running." })?)
}

/// Says whether a daemon was running. One that crashed has left its dead man's switch set, so
/// another is started just to cancel that.
pub fn stop_everything(home: &Home) -> anyhow::Result<bool> {
    let switch_is_set = || {
        home.database().exists()
            && Store::open(&home.database()).is_ok_and(|it| aye_push::is_switch_set(&it))
    };
    let was_running = Client::new(home).stop()?;
    if switch_is_set() {
        Client::started(home)?.stop()?;
    }
    Service::installed(home).iter().for_each(Service::stop);
    if switch_is_set() {
        say!(
            "{WARNING}warning:{WARNING:#} ntfy could not be reached, so its \"gone dark\" message will still arrive."
        )?;
    }
    Ok(was_running)
}
