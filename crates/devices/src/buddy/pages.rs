//! A card, cut into screens of 42 characters: each risky part, then the whole call.

use aye_core::{Card, MAX_RISKS, Risk};

use crate::ascii::{CUT, exact, pages};

/// Two rows of 21.
pub const PAGE: usize = 42;
/// A round of these takes most of a minute, and nobody reads more on such a screen.
pub const MAX_PAGES: usize = 16;
/// A longer tool's name may be cut in the title, so it is in the text as well.
const TITLED_TOOL: usize = 9;
const TOO_LONG: &str = "Too long to approve: use the terminal";

#[derive(Debug, PartialEq)]
pub struct Pages {
    /// At least one.
    pub texts: Vec<String>,
    /// How many of them must have been shown before an approval counts. `None` if the risky parts
    /// do not all fit.
    pub required: Option<usize>,
}

impl Pages {
    /// `folder` is the project's.
    pub fn of(card: &Card, folder: Option<&str>) -> Pages {
        let tool = exact(&card.tool);
        let summary = exact(&card.placed_summary(folder));
        let call =
            if tool.len() > TITLED_TOOL { format!("{tool} {summary}") } else { summary.clone() };

        let mut parts: Vec<(String, &Risk)> = Vec::new();
        for risk in &card.risks {
            let part = if risk.part.is_empty() { &risk.reason } else { &risk.part };
            let part = exact(part);
            if parts.iter().all(|(earlier, _)| *earlier != part) {
                parts.push((part, risk));
            }
        }
        // The risky part can be all there is.
        let call = Some(call).filter(|call| !matches!(&parts[..], [(only, _)] if only == call));
        let mut texts = Vec::new();
        for (index, (part, risk)) in parts.iter().enumerate() {
            let more = call.is_some() || index + 1 < parts.len();
            let explained = format!("{part} [{}]", exact(&risk.reason));
            let fits = explained.len() + usize::from(more) * CUT.len() <= PAGE;
            let text = if fits && !risk.part.is_empty() { &explained } else { part };
            texts.extend(pages(text, PAGE, more).take(MAX_PAGES + 1));
        }
        let mut required = texts.len().max(1);
        if let Some(call) = call {
            texts.extend(pages(&call, PAGE, false).take(MAX_PAGES + 1));
        }
        // The parts stand for the call only if each is there, and whole.
        let is_cut = |part: &str| part.ends_with(CUT) && !card.summary.contains(part);
        if card.risks.len() >= MAX_RISKS
            || card.risks.iter().any(|risk| risk.part.is_empty() || is_cut(&risk.part))
        {
            required = texts.len();
        }
        texts.truncate(MAX_PAGES);
        if required > MAX_PAGES {
            texts[MAX_PAGES - 1] = TOO_LONG.to_owned();
        }
        Pages { texts, required: Some(required).filter(|required| *required <= MAX_PAGES) }
    }
}
