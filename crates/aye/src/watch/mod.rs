//! `aye watch`, the terminal device.

mod card;
mod draw;
mod sessions;
mod state;

use std::io::{self, IsTerminal};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use aye_core::{DeviceId, Snapshot};
use aye_daemon::{Client, ClientError, Request, Subscription};
use aye_os::Home;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::execute;

use self::state::{Action, State};

pub const HELP: &str = "\
Keys:
  y  allow, or approve the plan     n  deny
  a  always allow the rule shown    r  deny with a reason, or send the plan back
  t  leave it to the terminal       q  quit
  1-9 pick an option, e type an answer, Tab next question, Enter send the answers
  Up and Down pick a prompt; PageUp, PageDown, Space, Home and End scroll it
  s  pick a session, then m to send it a message or x to stop supervising it

Example:
  aye watch";

/// The waiting times on screen count in seconds.
const REDRAW: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

enum Message {
    Terminal(Event),
    Snapshot(DeviceId, Box<Snapshot>),
    Offline,
    Notice(String),
    Failed(anyhow::Error),
}

/// `banner` is text to keep on screen.
pub fn run(home: &Home, banner: Option<String>) -> anyhow::Result<()> {
    ensure!(io::stdout().is_terminal(), "this needs a terminal; `aye log -f` works in a pipe");
    let client = Client::started(home)?;
    let subscription = client.subscribe()?;
    let mut terminal = ratatui::try_init()?;
    // Without this, a stray paste would be read as keys, and a "y" in it would approve.
    let _ = execute!(io::stdout(), EnableBracketedPaste);
    let result = show(&mut terminal, &client, subscription, banner);
    let _ = execute!(io::stdout(), DisableBracketedPaste);
    ratatui::restore();
    result
}

fn show(
    terminal: &mut DefaultTerminal,
    client: &Client,
    subscription: Subscription,
    banner: Option<String>,
) -> anyhow::Result<()> {
    let (sender, messages) = mpsc::channel();
    let (keys, snapshots, follower) = (sender.clone(), sender.clone(), client.clone());
    std::thread::spawn(move || {
        let next =
            || event::read().map_or_else(|error| Message::Failed(error.into()), Message::Terminal);
        while keys.send(next()).is_ok() {}
    });
    std::thread::spawn(move || follow(&follower, subscription, &snapshots));

    let mut state = State { banner, ..State::default() };
    let mut device = None;
    loop {
        terminal.draw(|frame| draw::draw(frame, &mut state))?;
        for message in messages.recv_timeout(REDRAW).into_iter().chain(messages.try_iter()) {
            let action = match message {
                Message::Terminal(event) => state.handle(event, Instant::now()),
                Message::Snapshot(id, snapshot) => {
                    device = Some(id);
                    state.update(Some(*snapshot), Instant::now())
                }
                Message::Offline => state.update(None, Instant::now()),
                Message::Notice(notice) => {
                    state.notice = Some(notice);
                    Action::None
                }
                Message::Failed(error) => return Err(error),
            };
            let request = match (action, device.clone()) {
                (Action::Quit, _) => return Ok(()),
                (Action::Ring, _) => {
                    execute!(io::stdout(), ratatui::crossterm::style::Print('\u{7}'))?;
                    continue;
                }
                (Action::Answer(prompt, answer), Some(device)) => {
                    Request::Answer { device, prompt, answer }
                }
                (Action::Message(session, text), Some(device)) => {
                    Request::Supervisor(aye_supervisor::Request::Message { device, session, text })
                }
                (Action::Release(session), _) => {
                    Request::Supervisor(aye_supervisor::Request::Release(session))
                }
                _ => continue,
            };
            let (client, sender) = (client.clone(), sender.clone());
            std::thread::spawn(move || {
                let result = client.call::<()>(&request);
                result.err().map(|error| sender.send(Message::Notice(error.to_string())))
            });
        }
    }
}

/// Passes snapshots on, and finds the daemon again after a restart.
fn follow(client: &Client, first: Subscription, sender: &mpsc::Sender<Message>) {
    let mut subscription = Ok(first);
    loop {
        let next = subscription.and_then(|mut it| Ok((it.next_snapshot()?.clone(), it)));
        let message;
        (message, subscription) = match next {
            Ok((snapshot, it)) => {
                (Message::Snapshot(it.device.clone(), Box::new(snapshot)), Ok(it))
            }
            Err(error @ ClientError::Refused(_)) => {
                return drop(sender.send(Message::Failed(error.into())));
            }
            Err(_) => {
                std::thread::sleep(RECONNECT_PAUSE);
                (Message::Offline, client.subscribe())
            }
        };
        if sender.send(message).is_err() {
            return;
        }
    }
}
