//! Keeps one paired buddy connected, through any number of link processes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use aye_core::{Device, Visible};
use aye_hub::{Hub, Link};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};

use super::codec::{Ack, Command, Status};
use super::connection;
use super::link::{Pin, Report};
use super::process::LinkProcess;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A link process that is still trying says so more often than this.
const REPORT_WITHIN: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Health {
    pub connected: bool,
    pub problem: Option<Visible>,
    /// Since it was last connected.
    pub failures: u32,
    /// Lines from the device that were of no use: debug text, damage and stale ids.
    pub skipped: u64,
    pub status: Option<Status>,
}

/// A command, and whoever waits for its ack.
pub struct Order {
    pub command: Command,
    pub waiter: Option<oneshot::Sender<Result<Ack, String>>>,
}

pub struct Keeper {
    pub hub: Hub,
    pub device: Arc<Device>,
    pub pin: Pin,
    pub orders: mpsc::UnboundedReceiver<Order>,
    /// Nobody reads it any more once the buddy is revoked.
    pub health: watch::Sender<Health>,
}

impl Order {
    pub fn unwatched(command: Command) -> Order {
        Order { command, waiter: None }
    }

    pub fn settle(self, result: Result<Ack, String>) {
        if let Some(waiter) = self.waiter {
            let _ = waiter.send(result);
        }
    }
}

impl Keeper {
    pub async fn run(mut self) {
        let health = self.health.clone();
        let mut pause = FIRST_PAUSE;
        while !health.is_closed() {
            match LinkProcess::start(&self.pin) {
                Ok(mut process) => {
                    tokio::select! {
                        Err(reason) = self.serve(&mut process) => {
                            if health.borrow().connected {
                                pause = FIRST_PAUSE;
                            }
                            self.failed(&reason);
                        }
                        () = health.closed() => {}
                    }
                    process.close().await;
                }
                Err(error) => self.failed(&format!("its link process did not start: {error}")),
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn serve(&mut self, process: &mut LinkProcess) -> Result<Infallible, String> {
        loop {
            match tokio::time::timeout(REPORT_WITHIN, process.report()).await {
                Ok(Ok(Report::Waiting(reason))) => self.failed(&reason),
                Ok(Ok(Report::Down(reason))) | Ok(Err(reason)) => return Err(reason),
                Ok(Ok(_)) => return connection::serve(self, process).await,
                Err(_) => return Err("its link process hangs".to_owned()),
            }
        }
    }

    pub fn connected(&self) -> Link {
        tracing::info!("buddy {}: connected", self.device.name);
        self.health.send_modify(|health| {
            (health.connected, health.problem, health.failures) = (true, None, 0);
        });
        self.hub.link(self.device.clone())
    }

    pub fn owner(&self) -> Option<Command> {
        Some(Command::Owner { name: super::saved(&self.hub).remove(&self.device.id)?.owner? })
    }

    pub fn note_status(&self, status: &Status) {
        self.health.send_modify(|health| health.status = Some(status.clone()));
    }

    pub fn count_skipped(&self) {
        self.health.send_modify(|health| health.skipped += 1);
    }

    fn failed(&mut self, reason: &str) {
        let problem = Visible::line(reason, 400);
        if self.health.borrow().problem.as_ref() != Some(&problem) {
            tracing::info!("buddy {}: {problem}", self.device.name);
        }
        self.health.send_modify(|health| {
            (health.connected, health.problem) = (false, Some(problem));
            health.failures = health.failures.saturating_add(1);
        });
        // A command is for now. It must not run when the device comes back.
        while self.orders.try_recv().is_ok() {}
    }
}
