//! A paired robot's connection: feeds the performer, and carries out what it decides.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use aye_core::{Answer, Device, PromptId, Snapshot, lock};
use aye_hub::Link;
use aye_robot_protocol::command::Mode;
use aye_robot_protocol::event::Reply;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::sleep_until;

use crate::command::Command;
use crate::eye::Eye;
use crate::journal::{Level, Subject};
use crate::message::Cue;
use crate::orders::{Order, Progress};
use crate::performer::{CommandId, Outbox, Performer, Scene};
use crate::preferences::Preferences;
use crate::session::{Heard, Session};
use crate::speech::{CHIME, Clip, speak};
use crate::wire::{Parting, Wire};

struct Member<'a> {
    session: &'a Session,
    device: Arc<Device>,
    /// `None` while the robot is silent, so that it does not count as reachable.
    link: Option<Link>,
    battery: Option<u8>,
    performer: Performer,
    preferences: Arc<Preferences>,
    eye: Eye<'a>,
    speech: JoinSet<Result<Clip, String>>,
    /// Those who wait to hear how their command went.
    callers: Vec<(CommandId, mpsc::Sender<Progress>)>,
}

pub(crate) async fn serve(
    session: &Session,
    wire: &mut Wire,
    out: Outbox,
    device: Arc<Device>,
    mut orders: mpsc::Receiver<Order>,
) -> Result<Infallible, Parting> {
    lock(&session.robot.telemetry).id = Some(device.id.clone());
    let mut preferences = session.robots.0.preferences.subscribe();
    let mut snapshots = session.robots.0.hub.snapshots();
    let mut member = Member {
        session,
        device,
        link: None,
        battery: None,
        performer: Performer::new(out, |capability| session.handshake.can(capability))
            .with_cards(session.handshake.aye_cards),
        preferences: session.robots.preferences(),
        eye: Eye::new(session),
        speech: JoinSet::new(),
        callers: Vec::new(),
    };
    loop {
        let stays = member.advance();
        let takes_orders = member.performer.takes_orders();
        session.flush(wire, &mut member.performer.out).await?;
        stays?;
        let mut due = std::pin::pin!(sleep_until(member.performer.out.clock.next.into()));
        // Telemetry, which is nearly all that arrives, decides nothing and goes round in here.
        loop {
            tokio::select! {
                message = wire.next() => match session.hear(message?) {
                    Heard::Cue(cue, moment) => member.cue(cue, moment),
                    Heard::Frame(frame) => {
                        member.eye.frame(frame, &mut member.performer, &member.preferences);
                    }
                    Heard::Telemetry if member.link.is_some() => continue,
                    Heard::Telemetry => {}
                },
                _ = snapshots.changed() => {}
                _ = preferences.changed() => member.preferences = session.robots.preferences(),
                Some(order) = orders.recv(), if takes_orders => member.obey(order),
                Some(sight) = member.eye.next() => {
                    member.eye.saw(sight, &mut member.performer, &member.preferences);
                }
                Some(Ok(spoken)) = member.speech.join_next() => member.spoken(spoken),
                () = &mut due => {}
            }
            break;
        }
    }
}

impl Member<'_> {
    fn advance(&mut self) -> Result<(), Parting> {
        let (session, now) = (self.session, Instant::now());
        let hub = &session.robots.0.hub;
        let is_paired = hub.snapshot().device(&self.device.id).is_some();
        let is_there = is_paired && now < session.silent_at();
        if is_there != self.link.is_some() {
            (self.link, self.battery) = (is_there.then(|| hub.link(self.device.clone())), None);
        }
        let snapshot = self.link.as_ref().map_or_else(Arc::<Snapshot>::default, Link::current);
        let time = aye_hub::now();
        let preview = self.eye.wanted();
        let (snapshot, preferences, quiet) = (&*snapshot, &*self.preferences, hub.is_quiet(time));
        self.performer.advance(&Scene { snapshot, preferences, quiet, time, preview }, now);
        self.eye.follow(&self.performer);
        if let Some(words) = self.performer.words.take() {
            self.announce(words);
        }
        let battery = lock(&session.robot.telemetry).battery();
        if let (Some(link), Some(percent)) =
            (&self.link, battery.filter(|_| battery != self.battery))
        {
            link.report_battery(percent);
            self.battery = battery;
        }
        let out = &mut self.performer.out;
        out.clock.reached(session.silent_at());
        if !is_paired {
            if session.handshake.can("camera") {
                out.send(Command::track(None));
                out.send(Command::stream(None));
            }
            out.send(Command::mode(Mode::Idle));
            out.send(Command::lights(None));
            Err(Parting::Reconnect)
        } else if out.clock.reached(session.offline_at()) {
            Err(Parting::Lost)
        } else if self.performer.camera_is_stuck() {
            Err(Parting::Reconnect)
        } else {
            Ok(())
        }
    }

    fn cue(&mut self, cue: Cue, moment: crate::performer::Moment) {
        let answer = match cue {
            Cue::Touch(touch) => self.performer.touch(&touch, moment),
            Cue::Response(response) => self.performer.response(&response, moment),
            Cue::Reply(Reply { command_id, status, message }) => {
                let Some(command) = self.session.command_id(&command_id) else { return };
                self.performer.reply(command, status, moment);
                if let Some((_, caller)) = self.callers.iter().find(|(id, _)| *id == command) {
                    let _ = caller.try_send(Progress::Reply(status, message));
                }
                None
            }
        };
        if let Some((prompt, answer)) = answer {
            self.answer(prompt, answer);
        }
    }

    fn answer(&self, prompt: PromptId, answer: Answer) {
        let Some(link) = &self.link else { return };
        let verdict = answer.verdict().name();
        // The answer is given by the call. How it went shows in the next snapshot.
        drop(link.answer(prompt, answer));
        self.session.note(Level::Info, Subject::Device, &format!("answered {verdict}"));
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Command(_, caller) if caller.is_closed() => {}
            Order::Command(command, caller) => {
                self.callers.retain(|(_, caller)| !caller.is_closed());
                let sent = self.performer.obey(command, Instant::now());
                let _ = caller.try_send(sent.map_or(Progress::Asking, |_| Progress::Sent));
                self.callers.extend(sent.map(|id| (id, caller)));
            }
            Order::Preview(camera, done) => {
                self.eye.preview = camera;
                let _ = done.send(());
            }
            Order::Picture(_) | Order::Announce(..) if self.performer.is_asking() => {}
            Order::Picture(caller) => self.eye.callers.push(caller),
            Order::Announce(words, done) => {
                let _ = done.send(());
                self.performer.play(CHIME, &self.preferences);
                self.announce(words);
            }
        }
    }

    fn announce(&mut self, words: String) {
        let command = self.session.robots.0.config.speech.clone();
        if let Some(command) = command.filter(|_| self.speech.is_empty()) {
            self.speech.spawn(async move { speak(&command, &words).await });
        }
    }

    fn spoken(&mut self, spoken: Result<Clip, String>) {
        *lock(&self.session.robots.0.speech_problem) = spoken.as_ref().err().cloned();
        match spoken {
            Ok(clip) => self.performer.play(clip, &self.preferences),
            Err(problem) => self.session.note(Level::Error, Subject::System, &problem),
        }
    }
}
