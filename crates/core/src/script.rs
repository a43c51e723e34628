//! A prompt that a script raises, with `aye ask` or through the API.

use serde::Deserialize;

use crate::{
    Ask, Call, Card, Detail, MAX_DETAIL, MAX_SUMMARY, Origin, Question, QuestionOption, Seat,
    SessionId, Visible, Wait,
};

/// Every option must have a key in `aye watch`.
const MAX_OPTIONS: usize = 9;
const MAX_NAME: usize = 60;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct ScriptPrompt {
    pub question: String,
    pub detail: Option<String>,
    /// Who asks. It stands where a project's name would.
    pub from: Option<String>,
    /// With none, the answer is yes or no.
    #[serde(default)]
    pub options: Vec<String>,
}

impl ScriptPrompt {
    /// `nonce` must be unique, since each such prompt is a session of its own.
    pub fn to_ask(&self, nonce: &str) -> Result<(Origin, Ask), String> {
        if self.question.trim().is_empty() {
            return Err("the question is empty".to_owned());
        }
        if self.options.len() > MAX_OPTIONS {
            return Err(format!("a question takes at most {MAX_OPTIONS} options"));
        }
        let summary = Visible::line(&self.question, MAX_SUMMARY);
        let text = self
            .detail
            .iter()
            .fold(self.question.clone(), |text, detail| format!("{text}\n\n{detail}"));
        let shown = Visible::block(&text, MAX_DETAIL);
        let option = |label: &String| QuestionOption {
            label: Visible::line(label, MAX_SUMMARY),
            description: Visible::default(),
        };
        let detail = if self.options.is_empty() {
            Detail::Text(shown)
        } else {
            let options = self.options.iter().map(option).collect();
            Detail::Questions(vec![Question {
                header: Visible::default(),
                text: shown,
                options,
                multiple: false,
                closed: true,
            }])
        };
        let card = Card {
            tool: "Ask".into(),
            summary,
            detail,
            cut: text.len() > MAX_DETAIL,
            ..Card::default()
        };
        let origin = Origin {
            session: SessionId::new(&format!("ask-{nonce}")),
            project: Visible::line(self.from.as_deref().unwrap_or("script"), MAX_NAME),
            folder: Visible::default(),
            branch: None,
            host: None,
            seat: Seat::Script,
            local: None,
        };
        Ok((
            origin,
            Ask {
                call: Call::default(),
                card,
                wait: Wait::Limited,
                waited_ms: 0,
                limit_ms: None,
                earlier: None,
            },
        ))
    }
}
