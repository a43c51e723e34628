//! The daemon: wires the hub to the two private sockets, the sessions' files and the devices.
#![forbid(unsafe_code)]

mod client;
mod control;
mod control_socket;
mod damage;
mod elsewhere;
mod hook_socket;
mod housekeeping;
mod instance;
mod observer;
mod parked_hook;
mod problems;
mod tools;
mod usage;

use std::sync::Arc;

use anyhow::Context;
use aye_config::Config;
use aye_devices::buddy::Buddies;
use aye_devices::listeners::ACCEPT_PAUSE;
use aye_devices::tcp::{Endpoint, Tcp};
use aye_hub::Hub;
use aye_os::{Accepted, Home, Listener};
use aye_push::Push;
use aye_robot::{Robots, Variables};
use aye_store::Store;
use aye_supervisor::Service;
use aye_web::Web;
use tokio::sync::Notify;

pub use self::client::{Client, ClientError, Pending, Subscription};
pub use self::control::{Glance, Part, Request, Status};
pub use self::damage::set_aside_if_damaged;
use self::instance::Instance;
use self::observer::Observer;
use self::usage::Usage;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub tcp: Endpoint,
    pub robot: Variables,
    /// Beats `web.port`.
    pub web_port: Option<u16>,
}

struct Daemon {
    home: Home,
    config: Config,
    config_problem: Option<String>,
    instance: Instance,
    hub: Hub,
    observer: Observer,
    supervisor: Service,
    usage: Usage,
    tcp: Tcp,
    web: Web,
    buddies: Buddies,
    robots: Robots,
    push: Push,
    stop: Notify,
}

/// Runs until it is told to stop. One thread serves every socket: the work between two wake-ups is
/// microseconds, and more threads would only add memory and hand-offs.
pub fn run(home: Home, options: Options) -> anyhow::Result<()> {
    let instance = Instance::claim(&home)?;
    aye_os::raise_file_limit();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(4)
        .build()?;
    let daemon = runtime.block_on(serve(home, options, instance))?;
    // The ports close before the lock is released, so that the next daemon finds them free.
    runtime.shutdown_background();
    drop(daemon);
    Ok(())
}

async fn serve(home: Home, options: Options, instance: Instance) -> anyhow::Result<Arc<Daemon>> {
    // Bound first, so that a hook can queue up while the rest starts.
    let bind = |path: std::path::PathBuf| {
        Listener::bind(&path).with_context(|| format!("cannot listen on {}", path.display()))
    };
    let (hooks, control) = (bind(home.hook_socket())?, bind(home.control_socket())?);

    // A mistake in the settings must not leave prompts unanswered.
    let (config, config_problem) = aye_config::load_or_last_good::<Config>(&home, "daemon");
    if let Some(problem) = &config_problem {
        tracing::warn!("{problem}");
    }
    let (hub, sessions, aside) = damage::open_hub(&home)
        .with_context(|| format!("cannot open {}", home.database().display()))?;
    let supervisor = Service::start(&hub, &home);
    aside.inspect(|aside| hub.report_damage(&Store::damage_notice(aside)));
    let observer = Observer::start(&hub, sessions)?;
    let usage = Usage::start(&home, &hub, &observer);
    let tcp = Tcp::start(&hub, options.tcp);
    let push = Push::start(&hub, config.push.clone());
    let robots = Robots::start(&hub, config.robot.clone(), &options.robot);
    let port = options.web_port.unwrap_or(config.web.port);
    let web = Web::start(&hub, &home, aye_config::Web { port, ..config.web.clone() }, &robots);
    let buddies = Buddies::start(&hub);
    let daemon = Arc::new(Daemon {
        home,
        config,
        config_problem,
        instance,
        hub,
        observer,
        supervisor,
        usage,
        tcp,
        web,
        buddies,
        robots,
        push,
        stop: Notify::new(),
    });
    housekeeping::start(&daemon);
    tracing::info!("aye {} is running, as process {}", aye_hook::wire::VERSION, std::process::id());

    tokio::select! {
        () = accept(&daemon, hooks, hook_socket::serve) => {}
        () = accept(&daemon, control, control_socket::serve) => {}
        () = daemon.stop.notified() => {}
        result = aye_os::stop_requested() => result?,
    }
    tracing::info!("stopping");
    daemon.push.stop().await;
    daemon.hub.stop().await;
    Ok(daemon)
}

async fn accept<Serving>(
    daemon: &Arc<Daemon>,
    listener: Listener,
    serve: fn(Arc<Daemon>, Accepted, Option<u32>) -> Serving,
) where
    Serving: Future<Output = ()> + Send + 'static,
{
    loop {
        match listener.accept().await {
            Ok((stream, pid)) => drop(tokio::spawn(serve(daemon.clone(), stream, pid))),
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}
