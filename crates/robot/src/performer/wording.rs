//! A card in ASCII, for firmware with little room. What does not fit whole cannot be approved.

use aye_core::{Prompt, cut_line};
use aye_devices::ascii::exact;

pub struct Wording {
    pub text: String,
    pub whole: bool,
}

impl Wording {
    /// `lead` goes before the summary. With little room the project goes first, then the reasons
    /// for a risk, but never a part of the call or the name of another machine.
    pub fn of(prompt: &Prompt, lead: &str, room: usize) -> Wording {
        let card = &prompt.card;
        let host = prompt.host.as_ref().map(|host| format!("On {host}: ")).unwrap_or_default();
        let call = exact(&format!("{host}{lead}{}", card.summary));
        let reasons: String =
            card.risks.iter().map(|it| format!("[{}] ", exact(&it.reason))).collect();
        let alarm = if card.risks.is_empty() { "" } else { "[RISKY] " };
        let placed = format!("{reasons}({}) {call}", exact(&prompt.project));
        let shortest = format!("{alarm}{call}");
        let forms = [placed, format!("{reasons}{call}"), shortest.clone()];
        match forms.into_iter().find(|form| form.len() <= room) {
            Some(text) => Wording { text, whole: true },
            None => Wording { text: cut_line(&shortest, room), whole: false },
        }
    }
}
