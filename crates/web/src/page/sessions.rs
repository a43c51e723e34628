//! A session at a glance. Opening it shows what it has been doing.

use aye_core::{ActivityKind, Session, SessionState};
use maud::{Markup, html};

use super::language::Language;
use super::text;

pub(super) fn row(session: &Session, language: Language) -> Markup {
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
                }
                ol.activity data-part="activity" {
                    @for activity in &session.activity {
                        @let trouble = matches!(activity.kind, ActivityKind::Refusal | ActivityKind::Error);
                        li.request[activity.kind == ActivityKind::Request].trouble[trouble] {
                            (text::clock(activity.time)) span { (activity.text) }
                        }
                    }
                }
                p.faint { code { (origin.session.short()) } " " (origin.folder) }
            }
        }
    }
}
