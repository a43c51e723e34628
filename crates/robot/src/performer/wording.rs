//! A card in ASCII, for firmware with little room. What does not fit whole cannot be approved.

use aye_core::{Detail, MAX_SUMMARY, Prompt, Visible, changed_lines, cut_line};
use aye_devices::ascii::exact;

pub struct Wording {
    pub text: String,
    pub whole: bool,
}

impl Wording {
    /// `lead` goes before the call, and `folder` is the project's. With little room the project goes
    /// first, then the reasons for a risk, but never a part of a command or where it would run.
    pub fn of(prompt: &Prompt, folder: Option<&str>, lead: &str, room: usize) -> Wording {
        let card = &prompt.card;
        let host = prompt.host.as_ref().map(|host| format!("On {host}: ")).unwrap_or_default();
        let reasons: String =
            card.risks.iter().map(|it| format!("[{}] ", exact(&it.reason))).collect();
        let alarm = if card.risks.is_empty() { "" } else { "[RISKY] " };
        let openings = [&format!("{reasons}({}) ", exact(&prompt.project)), &reasons, alarm];
        let mut text = String::new();
        for call in calls(prompt, folder) {
            for opening in openings {
                text = format!("{opening}{}", exact(&format!("{host}{lead}{call}")));
                if text.len() <= room {
                    return Wording { text, whole: true };
                }
            }
        }
        Wording { text: cut_line(&text, room), whole: false }
    }
}

/// The ways to put a call, fullest first. Each says so if the card has more.
fn calls(prompt: &Prompt, folder: Option<&str>) -> Vec<String> {
    let card = &prompt.card;
    let summary = card.placed_summary(folder);
    match &card.detail {
        Detail::Diff(_) if card.cut => vec![format!("{summary} [+more]")],
        Detail::Diff(diff) => {
            let [added, removed] = changed_lines(diff);
            vec![format!("{summary} [+{added} -{removed}]")]
        }
        Detail::Text(text) if **text != summary => {
            vec![Visible::line(text, MAX_SUMMARY).to_string(), format!("{summary} [+more]")]
        }
        _ => vec![summary],
    }
}
