//! One connection to a buddy: greeting it, deciding whether to trust it, then heartbeats, presses
//! and commands. One line is on its way at a time, so a slow device has no backlog.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use aye_core::PromptState;
use aye_hub::Link;
use tokio::time::sleep_until;

use super::codec::{self, Ack, Button, Command, Decoder, Incoming, Status};
use super::display::Display;
use super::keeper::{Keeper, Order};
use super::link::{Delivery, Report};
use super::process::LinkProcess;
use super::showing::Pressed;

const WRITE_WITHIN: Duration = Duration::from_secs(30);
const STATUS_EVERY: Duration = Duration::from_secs(60);
const MAX_MISSED_STATUSES: u32 = 3;
pub const UNENCRYPTED: &str = "it does not report an encrypted link, so anyone nearby could read \
    your prompts and answer them; to accept that, run `aye pair ble --allow-unencrypted`";

pub struct Connection<'a> {
    keeper: &'a mut Keeper,
    process: &'a mut LinkProcess,
    /// `None` until the device is trusted. Until then it is shown nothing, and can answer nothing.
    link: Option<Link>,
    display: Display,
    decoder: Decoder,
    queue: VecDeque<Outgoing>,
    writing: Option<(Writing, Instant)>,
    /// The command whose ack is due, and by when.
    awaited: Option<(Order, Instant)>,
    last_written: Writing,
    caught_up: bool,
    status_due: Instant,
    status: Option<Status>,
    missed_statuses: u32,
}

enum Outgoing {
    Line(String),
    Order(Order),
}

#[derive(Clone, Copy, PartialEq)]
enum Writing {
    Line,
    Heartbeat,
    Command,
}

/// Serves a link that is up, and says why it ended.
pub async fn serve(keeper: &mut Keeper, process: &mut LinkProcess) -> Result<Infallible, String> {
    let mut connection = Connection {
        keeper,
        process,
        link: None,
        display: Display::default(),
        decoder: Decoder::default(),
        queue: VecDeque::new(),
        writing: None,
        awaited: None,
        last_written: Writing::Line,
        caught_up: false,
        status_due: Instant::now(),
        status: None,
        missed_statuses: 0,
    };
    connection.greet();
    loop {
        connection.step().await?;
    }
}

impl Connection<'_> {
    async fn step(&mut self) -> Result<(), String> {
        let now = Instant::now();
        self.expire(now)?;
        if self.writing.is_none() {
            self.write_next(now).await?;
        }
        let idle = self.writing.is_none() && self.awaited.is_none();
        let deadline = match (&self.writing, &self.awaited) {
            (Some((_, due)), _) => *due,
            (None, awaited) => {
                let due = awaited.as_ref().map_or(self.status_due, |(_, due)| *due);
                self.display.deadline(now).map_or(due, |heartbeat| heartbeat.min(due))
            }
        };
        let trusted = self.link.is_some();
        tokio::select! {
            report = self.process.report() => self.reported(report?).await?,
            Some(snapshot) = async { Some(self.link.as_mut()?.next().await) } => {
                self.display.follow(snapshot.ok_or("it was revoked")?, Instant::now());
            }
            Some(order) = self.keeper.orders.recv(), if idle && trusted => {
                self.queue.push_back(Outgoing::Order(order));
            }
            () = sleep_until(deadline.into()) => {}
        }
        Ok(())
    }

    /// Starts from a blank screen, so any prompt is issued again under a new id.
    fn greet(&mut self) {
        self.display = Display::default();
        if let Some(link) = &self.link {
            self.display.follow(link.current(), Instant::now());
        }
        self.queue.push_back(Outgoing::Line(codec::CLEAR.to_owned()));
        self.status_due = Instant::now();
    }

    fn trust(&mut self) {
        if self.link.is_none() {
            self.link = Some(self.keeper.connected());
            self.queue.extend(self.keeper.owner().map(|it| Outgoing::Order(Order::unwatched(it))));
        }
    }

    async fn write_next(&mut self, now: Instant) -> Result<(), String> {
        if now >= self.status_due && self.awaited.is_none() {
            self.status_due = now + STATUS_EVERY;
            // The time goes along each time, which follows sleep, travel and summer time.
            self.queue.push_back(Outgoing::Line(codec::clock(aye_hub::now())));
            self.queue.push_back(Outgoing::Order(Order::unwatched(Command::Status)));
        }
        let free = self.awaited.is_none();
        // While it writes to its flash, the device neither reads nor draws. So heartbeats go
        // between the steps of an upload.
        let uploading = self.awaited.as_ref().is_some_and(|(order, _)| order.command.is_upload());
        let (writing, text) =
            match self.queue.pop_front_if(|next| free || matches!(next, Outgoing::Line(_))) {
                Some(Outgoing::Line(line)) => (Writing::Line, line),
                Some(Outgoing::Order(order)) => {
                    let line = order.command.encode();
                    self.awaited = Some((order, now + WRITE_WITHIN));
                    (Writing::Command, line)
                }
                None if self.link.is_none() || uploading => return Ok(()),
                None => match self.display.poll(now) {
                    Some(line) => (Writing::Heartbeat, line),
                    None => return Ok(()),
                },
            };
        (self.writing, self.last_written) = (Some((writing, now + WRITE_WITHIN)), writing);
        let caught_up = std::mem::take(&mut self.caught_up);
        self.process.deliver(&Delivery { text: text + "\n", caught_up }).await
    }

    fn expire(&mut self, now: Instant) -> Result<(), String> {
        if let Some((_, due)) = self.writing {
            return if now < due { Ok(()) } else { Err("it stopped taking data".to_owned()) };
        }
        let Some((order, _)) = self.awaited.take_if(|(_, due)| now >= *due) else { return Ok(()) };
        if order.command == Command::Status {
            self.status_missed()?;
        }
        let word = order.command.word();
        order.settle(Err(format!("the buddy did not answer `{word}`")));
        Ok(())
    }

    fn status_missed(&mut self) -> Result<(), String> {
        let must_answer = self.status.is_some() || self.keeper.pin.needs_encryption();
        self.missed_statuses += 1;
        if must_answer && self.missed_statuses >= MAX_MISSED_STATUSES {
            return Err("it does not answer".to_owned());
        }
        // It may have been starting, and then it missed the rest as well.
        if must_answer || self.link.is_none() {
            self.greet();
        }
        if !must_answer {
            self.trust();
        }
        Ok(())
    }

    async fn reported(&mut self, report: Report) -> Result<(), String> {
        let now = Instant::now();
        match report {
            Report::Up | Report::Waiting(_) => {}
            Report::Down(reason) => return Err(reason),
            Report::Sent => match (self.writing.take(), &mut self.awaited) {
                (Some((Writing::Heartbeat, _)), _) => self.display.delivered(now),
                (Some((Writing::Command, _)), Some((order, due))) => {
                    *due = now + order.command.patience();
                }
                _ => {}
            },
            Report::Received(bytes) => {
                for message in self.decoder.feed(&bytes) {
                    match message {
                        Incoming::Press { id, button } => self.pressed(&id, button, now).await,
                        Incoming::Ack(ack) => self.acknowledged(*ack)?,
                        Incoming::TornPress => {
                            self.keeper.count_skipped();
                            self.display.showing.iter_mut().for_each(|it| it.wake_buttons());
                        }
                        Incoming::Noise => self.keeper.count_skipped(),
                    }
                }
            }
        }
        Ok(())
    }

    async fn pressed(&mut self, id: &str, button: Button, now: Instant) {
        let (Some(link), Some(showing)) = (&self.link, &mut self.display.showing) else {
            return self.keeper.count_skipped();
        };
        match showing.press(id, button, now) {
            Pressed::StaleId => self.keeper.count_skipped(),
            Pressed::TooSoon => {}
            Pressed::Answer(answer) => {
                let prompt = &showing.prompt.id;
                let refused = link.answer(prompt.clone(), answer).await.is_err();
                let snapshot = link.current();
                if refused
                    && snapshot.prompt(prompt).is_some_and(|it| it.state == PromptState::Open)
                {
                    showing.reissue();
                }
                self.display.follow(snapshot, Instant::now());
            }
        }
    }

    fn acknowledged(&mut self, ack: Ack) -> Result<(), String> {
        let is_awaited = |(order, _): &mut (Order, Instant)| order.command.word() == ack.command;
        let Some((order, _)) = self.awaited.take_if(is_awaited) else {
            self.keeper.count_skipped();
            return Ok(());
        };
        self.caught_up = self.last_written == Writing::Command;
        if order.command == Command::Status {
            if self.keeper.pin.needs_encryption() && ack.status.encrypted != Some(true) {
                return Err(UNENCRYPTED.to_owned());
            }
            let earlier = self.status.replace(ack.status.clone());
            // A board can restart behind a USB port that stays open.
            if earlier.is_some_and(|earlier| ack.status.uptime_seconds < earlier.uptime_seconds) {
                self.greet();
            }
            self.missed_statuses = 0;
            self.keeper.note_status(&ack.status);
            self.trust();
            if let (Some(link), Some(percent)) = (&self.link, ack.status.battery_percent) {
                link.report_battery(percent as u8);
            }
        }
        order.settle(Ok(ack));
        Ok(())
    }
}
