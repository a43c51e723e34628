//! Sends clips, one at a time and a chunk for each ack, so that none delays a prompt's commands.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use aye_robot_protocol::Ranged;
use aye_robot_protocol::event::Status;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::outbox::{CommandId, Outbox};
use crate::command::Command;
use crate::speech::Clip;

const CHUNK: usize = 4096;
const ACK_WITHIN: Duration = Duration::from_millis(2500);
const MAX_WAITING: usize = 2;
/// Opus counts its samples at this rate, whatever was recorded.
const OPUS_RATE: u64 = 48_000;
const LONGEST_CLIP: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Player {
    waiting: VecDeque<(Clip, Ranged<0, 100>)>,
    /// The rest of the clip that is on its way, and how long it plays.
    steps: VecDeque<Command>,
    length: Duration,
    unacked: Option<CommandId>,
    /// When the ack is overdue, or the clip is over.
    until: Option<Instant>,
}

impl Player {
    pub fn play(&mut self, clip: Clip, volume: Ranged<0, 100>) {
        if self.waiting.len() < MAX_WAITING && volume.get() > 0 {
            self.waiting.push_back((clip, volume));
        }
    }

    pub fn reply(&mut self, command: CommandId, status: Status, now: Instant) {
        if self.unacked.take_if(|unacked| *unacked == command).is_none() {
            return;
        }
        if status != Status::Accepted {
            self.steps.clear();
        }
        self.until = self.steps.is_empty().then(|| now + self.length);
    }

    pub fn advance(&mut self, out: &mut Outbox) {
        if self.until.is_some_and(|until| !out.clock.reached(until)) {
            return;
        }
        if self.unacked.take().is_some() {
            self.steps.clear();
        }
        if let Some((clip, volume)) = self.waiting.pop_front_if(|_| self.steps.is_empty()) {
            (self.steps, self.length) = (transfer(&clip, volume), length(&clip));
        }
        self.unacked = self.steps.pop_front().map(|step| out.send(step));
        self.until = self.unacked.map(|_| out.clock.now + ACK_WITHIN);
    }
}

fn transfer(clip: &[u8], volume: Ranged<0, 100>) -> VecDeque<Command> {
    let request_id = aye_hub::random_hex(8);
    let start = Command::PlayAudioStart {
        request_id: request_id.clone(),
        format: "ogg_opus",
        mime_type: "audio/ogg",
        sample_rate: 16_000,
        total_bytes: Ranged::new(clip.len() as i32),
        total_chunks: Ranged::new(clip.len().div_ceil(CHUNK) as i32),
        volume,
    };
    let chunks = clip.chunks(CHUNK).enumerate().map(|(chunk_index, chunk)| {
        let (request_id, data_base64) = (request_id.clone(), BASE64_STANDARD.encode(chunk));
        Command::PlayAudioChunk { request_id, chunk_index, data_base64 }
    });
    let end = Command::PlayAudioEnd { request_id: request_id.clone() };
    [start].into_iter().chain(chunks).chain([end]).collect()
}

/// The last Ogg page says how many samples there have been.
fn length(clip: &[u8]) -> Duration {
    let page =
        memchr::memmem::rfind(clip, b"OggS\0").and_then(|at| clip.get(at + 6..)?.first_chunk());
    let samples = page.map_or(0, |position| u64::from_le_bytes(*position));
    Duration::from_millis(samples / (OPUS_RATE / 1000)).min(LONGEST_CLIP)
}
