//! A prompt as a whole card, for aye's own firmware. The robot itself makes sure that the person
//! has seen all of it, and that a touch began after it appeared.

use aye_core::{
    Answer, Detail, Prompt, PromptState, RiskLevel, Snapshot, Time, cut_line, cut_middle,
};
use aye_robot_protocol::cards::{Dismiss, Offer, ShowCard, UpdateCard};
use aye_robot_protocol::event::Response;

use super::outbox::Outbox;
use crate::command::Command;

/// More than the envelope around a command takes.
const ENVELOPE: usize = 160;
const MAX_PROJECT: usize = 100;

pub struct Card {
    pub request_id: String,
    whole: bool,
    waiting: u32,
}

impl Card {
    pub fn show(
        prompt: &Prompt,
        snapshot: &Snapshot,
        time: Time,
        offer: Offer,
        out: &mut Outbox,
    ) -> Card {
        let card =
            fitted(whole(prompt, snapshot, time), offer.max_message_bytes.saturating_sub(ENVELOPE));
        let shown = Card {
            request_id: card.request_id.clone(),
            whole: card.can_confirm,
            waiting: card.waiting,
        };
        out.send(Command::ShowCard(card));
        shown
    }

    pub fn advance(&mut self, snapshot: &Snapshot, out: &mut Outbox) {
        let waiting = others(snapshot);
        if std::mem::replace(&mut self.waiting, waiting) != waiting {
            out.send(Command::UpdateCard(UpdateCard {
                request_id: self.request_id.clone(),
                waiting,
            }));
        }
    }

    pub fn dismiss(self, out: &mut Outbox) {
        out.send(Command::Dismiss(Dismiss { request_id: self.request_id }));
    }

    pub fn answer(&self, response: Response) -> Option<Answer> {
        match response {
            Response::Confirmed => self.whole.then_some(Answer::Allow),
            Response::Cancelled => Some(Answer::Deny { reason: None }),
            Response::Timeout => None,
        }
    }
}

fn others(snapshot: &Snapshot) -> u32 {
    snapshot.prompts.iter().filter(|it| it.state == PromptState::Open).skip(1).count() as u32
}

fn whole(prompt: &Prompt, snapshot: &Snapshot, time: Time) -> ShowCard<String> {
    let card = &prompt.card;
    let risks = card.risks.iter().map(|risk| match &*risk.part {
        part if part.is_empty() || part == &*card.summary => format!("! {}", risk.reason),
        part => format!("! {}: {part}", risk.reason),
    });
    let host = prompt.host.iter().map(|host| format!("on {host}"));
    let cwd = card.cwd_outside(snapshot.folder_of(prompt)).map(|cwd| format!("in {cwd}"));
    // The agent's description is left out: in the same type, a command's last line could pose as one.
    let text = match &card.detail {
        Detail::Command(text) | Detail::Text(text) | Detail::Plan(text) => text.to_string(),
        Detail::Diff(diff) => format!("{}\n{diff}", card.summary),
        Detail::None | Detail::Questions(_) => card.summary.to_string(),
    };
    ShowCard {
        request_id: aye_hub::random_hex(8),
        project: cut_line(&prompt.project, MAX_PROJECT),
        tool: card.tool.to_string(),
        risks: risks.chain(host).chain(cwd).collect::<Vec<_>>().join("\n"),
        destructive: card.risks.iter().any(|risk| risk.level == RiskLevel::Destructive),
        text,
        diff: matches!(card.detail, Detail::Diff(_)),
        waiting: others(snapshot),
        can_confirm: !card.cut,
        // A deadline that is weeks away is not worth a countdown.
        timeout_ms: prompt.deadline.and_then(|it| it.since(time).as_millis().try_into().ok()),
    }
}

/// Cuts the card until its JSON fits in `room` bytes. What was cut cannot be confirmed.
fn fitted(card: ShowCard<String>, room: usize) -> ShowCard<String> {
    let fits = |card: &ShowCard<String>| serde_json::to_vec(card).is_ok_and(|it| it.len() <= room);
    let cut_to = |limit| ShowCard {
        risks: cut_middle(&card.risks, limit),
        text: cut_middle(&card.text, limit),
        can_confirm: false,
        ..card.clone()
    };
    if fits(&card) {
        return card;
    }
    (1..8).map(|halvings| cut_to(room >> halvings)).find(fits).unwrap_or_else(|| cut_to(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_is_whole_or_fits_and_cannot_be_confirmed() {
        for (unit, count) in
            [("x", 1800), ("x", 2000), ("\"", 1000), ("中", 30_000), ("\n", 60_000)]
        {
            for risks in [String::new(), "\\".repeat(5000)] {
                let card = ShowCard {
                    request_id: "1".into(),
                    project: "shop".into(),
                    tool: "Bash".into(),
                    risks,
                    destructive: false,
                    text: format!("{}; rm x", unit.repeat(count)),
                    diff: false,
                    waiting: 0,
                    can_confirm: true,
                    timeout_ms: None,
                };
                let sent = fitted(card.clone(), 2000);
                assert!(
                    serde_json::to_vec(&sent).unwrap().len() <= 2000
                        && sent.text.ends_with("; rm x")
                );
                assert_eq!(sent.can_confirm, count == 1800 && card.risks.is_empty());
                assert!(
                    sent == card || format!("{}{}", sent.risks, sent.text).contains("bytes cut")
                );
            }
        }
    }
}
