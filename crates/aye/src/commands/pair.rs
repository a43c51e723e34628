use anyhow::anyhow;
use aye_daemon::{Client, Request};
use aye_devices::tcp::{Endpoint, Pairing};
use aye_os::Home;
use serde_json::json;

use super::{buddy, pair_push, pair_robot, pair_web};
use crate::output::{self, BOLD, Format, WARNING, say};

#[derive(clap::Subcommand)]
pub enum Kind {
    /// A phone on this network: scan a QR code
    #[command(after_help = "Example:\n  aye pair phone")]
    Phone(pair_web::Browser),
    /// Notifications with Allow and Deny buttons, wherever you are
    #[command(
        after_help = "Examples:\n  aye pair ntfy\n  aye pair ntfy --server https://ntfy.example.com --json"
    )]
    Ntfy(pair_push::Ntfy),
    /// Every kind of answer in a chat with your own Telegram bot
    #[command(after_help = "Example:\n  aye pair telegram")]
    Telegram(pair_push::Telegram),
    /// A browser on this machine
    #[command(after_help = "Examples:\n  aye pair web\n  aye pair web --json")]
    Web(pair_web::Browser),
    /// A script, or a tool such as Stream Deck, through the HTTP API
    #[command(after_help = "Example:\n  aye pair api --name stream-deck --json")]
    Api(pair_web::Api),
    /// A device of your own making, or one made for ccbb, over plain TCP
    #[command(
        after_help = "Examples:\n  aye pair tcp --name desk-button\n  aye pair tcp --session 3fa85f64 --json"
    )]
    Tcp(Tcp),
    /// A desk buddy, over Bluetooth LE
    #[command(after_help = "Examples:\n  aye pair ble\n  aye pair ble Claude-1A2B --owner Ada")]
    Ble(buddy::pair::Ble),
    /// A desk buddy, over USB
    #[command(after_help = "Examples:\n  aye pair serial\n  aye pair serial /dev/ttyUSB0")]
    Serial(buddy::pair::Serial),
    /// A StackChan on this network, by a tap; or a robot with aye's firmware, over USB
    #[command(after_help = pair_robot::HELP)]
    Robot(pair_robot::Options),
}

#[derive(clap::Args)]
pub struct Tcp {
    /// What to call the device in lists and in the log
    #[arg(long)]
    name: Option<String>,
    /// Let it see only the session whose id starts so
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    #[command(flatten)]
    endpoint: TcpEndpoint,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct TcpEndpoint {
    /// The one address that TCP devices connect to [default: loopback and this network]
    #[arg(long, env = "CCBB_TCP_HOST", value_name = "ADDRESS")]
    host: Option<String>,
    /// The port for TCP devices, or 0 for any free one [default: 9876]
    #[arg(long, env = "CCBB_TCP_PORT")]
    port: Option<u16>,
}

impl TcpEndpoint {
    pub fn endpoint(&self) -> anyhow::Result<Endpoint> {
        let resolve = |host| Endpoint::resolve(host).map_err(|why| anyhow!("CCBB_TCP_HOST: {why}"));
        let host = self.host.as_deref().filter(|host| !host.is_empty());
        Ok(Endpoint { host: host.map(resolve).transpose()?, port: self.port })
    }
}

pub fn run(home: &Home, kind: Kind) -> anyhow::Result<()> {
    match kind {
        Kind::Phone(options) => pair_web::phone(home, options),
        Kind::Ntfy(options) => pair_push::ntfy(home, options),
        Kind::Telegram(options) => pair_push::telegram(home, options),
        Kind::Web(options) => pair_web::web(home, options),
        Kind::Api(options) => pair_web::api(home, options),
        Kind::Robot(options) => pair_robot::run(home, options),
        Kind::Tcp(options) => tcp(home, options),
        Kind::Ble(options) => buddy::pair::ble(home, options),
        Kind::Serial(options) => buddy::pair::serial(home, options),
    }
}

fn tcp(home: &Home, Tcp { name, session, endpoint, format }: Tcp) -> anyhow::Result<()> {
    const CLEAR_TEXT: &str = "This protocol is not encrypted. Anyone who can listen in on this network can read \
        your prompts and the code, and with the code approve commands. Use it only on a network that you trust.";
    let request = Request::PairTcp { name, session, endpoint: endpoint.endpoint()? };
    let Pairing { id, code, port, addresses } = Client::started(home)?.call(&request)?;
    if format.json {
        let pairing = json!({"id": id, "code": code, "port": port, "addresses": addresses, "warning": CLEAR_TEXT});
        return Ok(output::json(&pairing)?);
    }
    say!("Pairing code: {BOLD}{code}{BOLD:#}")?;
    say!("Connect to:   {}", addresses.join(" or "))?;
    say!("The code is shown only now, and is good until `aye revoke {id}`.\n")?;
    Ok(say!("{WARNING}{CLEAR_TEXT}{WARNING:#}")?)
}
