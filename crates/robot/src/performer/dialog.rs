//! A prompt in the `showConfirm` dialog.

use std::time::{Duration, Instant};

use aye_core::{Prompt, cut_line};
use aye_devices::ascii::exact;
use aye_robot_protocol::command::ShowConfirm;

use super::outbox::{CommandId, Outbox};
use super::wording::Wording;
use crate::command::Command;

/// Nothing can dismiss a dialog, and the next must wait for it. So it is short, and shown again for
/// as long as its prompt is open.
pub const LIFE: Duration = Duration::from_secs(15);
/// For its `timeout` to arrive.
const GRACE: Duration = Duration::from_secs(1);
const ROOM: usize = 160;
const MAX_TITLE: usize = 24;

pub struct Dialog {
    pub request_id: String,
    pub command: CommandId,
    pub whole: bool,
    pub closed_by: Instant,
}

impl Dialog {
    pub fn show(prompt: &Prompt, folder: Option<&str>, out: &mut Outbox) -> Dialog {
        let tool = exact(&prompt.card.tool);
        let lead = if tool.len() > MAX_TITLE { format!("{tool}: ") } else { String::new() };
        let Wording { text, whole } = Wording::of(prompt, folder, &lead, ROOM);
        let title = cut_line(if whole { &tool } else { "Too long: Cancel only" }, MAX_TITLE);
        let request_id = aye_hub::random_hex(8);
        let command = out.send(Command::ShowConfirm(ShowConfirm {
            request_id: request_id.clone(),
            title,
            message: text,
            timeout_ms: LIFE.as_millis() as u32,
        }));
        Dialog { request_id, command, whole, closed_by: out.clock.now + LIFE + GRACE }
    }
}
