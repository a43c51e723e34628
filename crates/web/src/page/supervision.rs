//! Alerts, and a session's goal, timeline and controls.

use aye_core::{
    Alert, AlertKind, Delivery, MAX_MESSAGE, Moment, MomentKind, Seat, Session, SessionState,
    Stage, Supervision,
};
use maud::{Markup, html};

use super::language::Language;
use super::text;

const ANNOUNCED: usize = 200;

pub(super) fn alert(alert: &Alert, language: Language) -> Markup {
    let (title, need) = in_chinese(alert.kind);
    let due = alert.delivery == Delivery::Due;
    html! {
        li.alert data-kind=(alert.kind.name()) data-announce=[due.then(|| alert.headline(ANNOUNCED))] {
            span.line {
                b.clipped { (alert.name) }
                @if alert.delivery == Delivery::Held { span.tag { (language.pick("quiet hours", "免打扰时段")) } }
                span.state { (language.pick(alert.kind.name(), title)) }
            }
            p.what { (alert.text) }
            @if let Some(progress) = &alert.progress {
                p.faint { (progress.goal) " · " (nudges(progress.nudges, progress.max_nudges, language)) }
            }
            @if !alert.last_output.is_empty() && !alert.text.contains(alert.last_output.as_str()) {
                p.said tabindex="0" { (alert.last_output) }
            }
            @if let Some(problem) = &alert.undelivered {
                p.problem { (language.pick("The notify command failed: ", "通知命令执行失败：")) (problem) }
            }
            form.line data-send={ "DELETE api/alerts/" (alert.id) } {
                span.faint { (language.pick("Needed: ", "需要：")) (language.pick(alert.kind.need(), need)) }
                (text::elapsed(alert.raised))
                button.quiet { (language.pick("Dismiss", "忽略")) }
            }
        }
    }
}

/// The part of a session's row that its supervision changes.
pub(super) fn summary(supervision: Option<&Supervision>, language: Language) -> Markup {
    html! {
        span.line.faint data-part="goal" hidden[supervision.is_none()] {
            @if let Some(it) = supervision {
                span.tag { (match it.stage {
                    Stage::Active => language.pick("supervised", "监督中"),
                    Stage::Overdue => language.pick("overdue", "已超时"),
                    Stage::Done => language.pick("done", "已完成"),
                    Stage::Released => language.pick("released", "已停止监督"),
                    Stage::Lost => language.pick("unfinished", "未完成"),
                }) }
                span.clipped { (it.brief.goal) }
                span.hint.count { (nudges(it.nudges, it.brief.max_nudges, language)) }
            }
        }
    }
}

pub(super) fn timeline(moments: &[Moment], language: Language) -> Markup {
    html! {
        ol.activity data-part="timeline" aria-label=(language.pick("Timeline", "时间线")) {
            @for moment in moments {
                @let trouble = matches!(moment.kind, MomentKind::Error | MomentKind::Alert);
                li.request[moment.kind == MomentKind::Request].trouble[trouble] {
                    (text::clock(moment.time))
                    span {
                        @if let Some(label) = label(moment.kind, language) { span.tag { (label) } " " }
                        (moment.text)
                    }
                }
            }
        }
    }
}

pub(super) fn controls(session: &Session, supervised: bool, language: Language) -> Markup {
    let address = format!("api/sessions/{}", text::in_path(session.origin.session.as_str()));
    let wakeable = session.origin.seat == Seat::Terminal && session.state != SessionState::Gone;
    let message = language.pick("Message to this session", "给此会话发消息");
    html! {
        form.message data-part="message" data-send={ "POST " (address) "/messages" } data-reset hidden[!wakeable] {
            @if wakeable {
                span.line {
                    input type="text" name="text" placeholder=(message) aria-label=(message) maxlength=(MAX_MESSAGE) autocomplete="off" required;
                    button { (language.pick("Send", "发送")) }
                }
                p.problem role="alert" {}
            }
        }
        form data-part="release" data-send={ "DELETE " (address) "/supervision" } {
            @if supervised { button.quiet.danger { (language.pick("Stop supervising", "停止监督")) } }
        }
    }
}

fn nudges(used: u32, allowed: u32, language: Language) -> String {
    format!("{used}/{allowed} {}", language.pick("nudges", "次催促"))
}

fn label(kind: MomentKind, language: Language) -> Option<&'static str> {
    let (english, chinese) = match kind {
        MomentKind::Triage => ("triage", "研判"),
        MomentKind::Check => ("check", "检查"),
        MomentKind::Nudge => ("nudge", "催促"),
        MomentKind::Message => ("message", "消息"),
        MomentKind::Alert => ("alert", "提醒"),
        _ => return None,
    };
    Some(language.pick(english, chinese))
}

/// Its name, and what is needed.
fn in_chinese(kind: AlertKind) -> (&'static str, &'static str) {
    match kind {
        AlertKind::Finished => ("已完成", "查看结果"),
        AlertKind::Unanswered => ("无人处理", "处理该请求"),
        AlertKind::NeedsTerminal => ("需要终端", "在终端中处理"),
        AlertKind::Question => ("有提问", "回答问题"),
        AlertKind::Failed => ("出错", "排除原因后给它发消息"),
        AlertKind::Stalled => ("无响应", "查看它的终端"),
        AlertKind::Dead => ("已中止", "用 claude --resume 恢复"),
        AlertKind::Stuck => ("卡住了", "给它指出办法"),
        AlertKind::NeedsNudge => ("需要催促", "让它继续"),
        AlertKind::OutOfNudges => ("催促已用完", "给出指示，或重新运行 aye supervise"),
        AlertKind::Overdue => ("已超时", "给出指示，或重新运行 aye supervise"),
        AlertKind::Escalated => ("需要你", "决定如何继续"),
        AlertKind::Unclear => ("已停下", "确认是否完成"),
        AlertKind::Damaged => ("数据已损坏", "查看 aye status"),
        AlertKind::Unbound => ("未找到会话", "启动会话，或使用 aye supervise"),
        AlertKind::Message => ("消息", "阅读"),
        AlertKind::Digest => ("摘要", "逐条查看"),
    }
}
