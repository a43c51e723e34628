//! The two links to a desk buddy. The daemon runs none of this: each buddy has a process of its
//! own, which moves bytes between the device and its standard streams.
#![forbid(unsafe_code)]

pub mod ble;
#[cfg_attr(target_os = "linux", path = "bond/bluez.rs")]
#[cfg_attr(not(target_os = "linux"), path = "bond/system.rs")]
mod bond;
pub mod serial;

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Context;
use aye_devices::buddy::CLEAR;
use aye_devices::buddy::link::{Delivery, Pin, Report};
use aye_os::Home;
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

const GOODBYE_WITHIN: Duration = Duration::from_secs(2);
const RETRY_EVERY: Duration = Duration::from_millis(50);

trait Sender {
    async fn send(&mut self, delivery: &Delivery) -> anyhow::Result<()>;

    async fn hang_up(&mut self) {}
}

trait Receiver {
    /// Fails when the link is lost.
    async fn receive(&mut self) -> anyhow::Result<Vec<u8>>;
}

/// Serves one connection, until it is lost or the daemon goes.
pub fn run(home: &Home, pin: &Pin) -> anyhow::Result<()> {
    serve(home, pin).inspect_err(|error| drop(report(&Report::Down(format!("{error:#}")))))
}

fn serve(home: &Home, pin: &Pin) -> anyhow::Result<()> {
    if matches!(pin, Pin::Ble { .. }) {
        aye_os::claim_bluetooth_permission(home).context("cannot set up the app for Bluetooth")?;
    }
    let (deliveries, closed) = read_input();
    let stop = async {
        tokio::select! {
            _ = closed => {}
            _ = aye_os::stop_requested() => {}
        }
    };
    runtime()?.block_on(async {
        let mut stop = std::pin::pin!(stop);
        let Some(turn) = until(&mut stop, take_turn(home, pin)).await else { return Ok(()) };
        let _turn = turn?;
        match pin {
            Pin::Ble { address, allow_unencrypted } => {
                relay(ble::connect(address, *allow_unencrypted), deliveries, stop).await
            }
            Pin::Serial { path, usb } => {
                relay(serial::open(path, usb.as_ref()), deliveries, stop).await
            }
        }
    })
}

async fn relay(
    connecting: impl Future<Output = anyhow::Result<(impl Sender, impl Receiver)>>,
    mut deliveries: mpsc::UnboundedReceiver<Delivery>,
    mut stop: impl Future + Unpin,
) -> anyhow::Result<()> {
    let Some(link) = until(&mut stop, connecting).await else { return Ok(()) };
    let (mut sender, mut receiver) = link?;
    let sending = async {
        report(&Report::Up)?;
        while let Some(delivery) = deliveries.recv().await {
            sender.send(&delivery).await.context("the link was lost")?;
            report(&Report::Sent)?;
        }
        Ok(())
    };
    let receiving = async {
        loop {
            report(&Report::Received(receiver.receive().await.context("the link was lost")?))?;
        }
    };
    let result = tokio::select! {
        result = sending => result,
        result = receiving => result,
        _ = stop => Ok(()),
    };
    // A prompt would stay on the screen for ever.
    let goodbye = Delivery { text: format!("{CLEAR}\n"), caught_up: false };
    let _ = timeout(GOODBYE_WITHIN, sender.send(&goodbye)).await;
    let _ = timeout(GOODBYE_WITHIN, sender.hang_up()).await;
    result
}

async fn until<T>(stop: impl Future, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        _ = stop => None,
        done = work => Some(done),
    }
}

/// The process of the daemon before may still be saying goodbye to this device.
async fn take_turn(home: &Home, pin: &Pin) -> io::Result<std::fs::File> {
    let folder = home.data.join("buddies");
    aye_os::create_private_dir(&folder)?;
    let name = pin.identity().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let name = &name[name.len().saturating_sub(200)..];
    let file = aye_os::private_file().open(folder.join(format!("{name}.lock")))?;
    while matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
        tokio::time::sleep(RETRY_EVERY).await;
    }
    Ok(file)
}

/// The daemon's deliveries, and the sign that it has gone.
fn read_input() -> (mpsc::UnboundedReceiver<Delivery>, oneshot::Receiver<()>) {
    let (sender, deliveries) = mpsc::unbounded_channel();
    let (open, closed) = oneshot::channel();
    std::thread::spawn(move || {
        let lines = io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        lines.for_each(|delivery| drop(sender.send(delivery)));
        drop(open);
    });
    (deliveries, closed)
}

fn report(report: &Report) -> io::Result<()> {
    io::stdout().write_all(format!("{}\n", serde_json::to_string(report)?).as_bytes())
}

fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
