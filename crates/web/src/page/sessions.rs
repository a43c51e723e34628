//! A session at a glance. Opening it shows what it has been doing.

use aye_core::{ActivityKind, Moment, MomentKind, Session, SessionState, Supervision};
use maud::{Markup, html};

use super::language::Language;
use super::{supervision, text};

pub(super) fn row(
    session: &Session,
    supervised: Option<&Supervision>,
    moments: &[Moment],
    language: Language,
) -> Markup {
    let origin = &session.origin;
    let state = match session.state {
        SessionState::Working => language.pick("Working", "工作中"),
        SessionState::Waiting => language.pick("Waiting", "等待中"),
        SessionState::Idle => language.pick("Idle", "空闲"),
        SessionState::Failed => language.pick("Failed", "出错"),
        SessionState::Gone => language.pick("Gone", "已结束"),
    };
    html! {
        li.session data-state=(session.state.name()) {
            details {
                summary {
                    span.line data-part="head" {
                        (text::place(&origin.project, origin.branch.as_deref(), origin.host.as_deref()))
                        span.state { (state) }
                    }
                    span.line.faint data-part="latest" {
                        span.clipped { (session.activity.last().map_or(origin.folder.as_str(), |it| &it.text)) }
                        (text::elapsed(session.since))
                    }
                    (supervision::summary(supervised, language))
                }
                (supervision::timeline(&merged(session, moments), language))
                (supervision::controls(session, supervised.is_some_and(Supervision::is_running), language))
                p.faint { code { (origin.session.short()) } " " (origin.folder) }
            }
        }
    }
}

/// The timeline's turning points, with the latest calls and replies in between.
fn merged(session: &Session, moments: &[Moment]) -> Vec<Moment> {
    let recent = session.activity.iter().filter_map(|activity| {
        let kind = match activity.kind {
            ActivityKind::Tool | ActivityKind::Reply => MomentKind::Work,
            ActivityKind::Refusal => MomentKind::Error,
            ActivityKind::Request | ActivityKind::Finish | ActivityKind::Error => return None,
        };
        Some(Moment { time: activity.time, kind, text: activity.text.clone() })
    });
    let mut all: Vec<Moment> = moments.iter().cloned().chain(recent).collect();
    all.sort_by_key(|moment| moment.time);
    all
}
