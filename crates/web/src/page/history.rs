//! Past decisions.

use axum::extract::{Query, State};
use aye_core::{By, DeviceId, Entry, Outcome, Verdict};
use maud::{Markup, html};

use super::icons::{self, icon};
use super::language::Language;
use super::text;
use crate::access::Paired;
use crate::api::history::{PAGE, Search};
use crate::{Error, Web};

pub(super) fn view(language: Language) -> Markup {
    let filter = |name: &str, english, chinese, options: &[(&str, &str, &str)]| {
        html! {
            select name=(name) aria-label=(language.pick(english, chinese)) {
                option value="" { (language.pick(english, chinese)) }
                @for (value, english, chinese) in options { option value=(value) { (language.pick(english, chinese)) } }
            }
        }
    };
    let search = language.pick("Search commands, files and projects", "搜索命令、文件和项目");
    let tools = ["Bash", "Edit", "Write", "Read", "WebFetch"].map(|tool| (tool, tool, tool));
    html! {
        form.filters role="search" data-source="page/history" data-target="history-rows" {
            input type="search" name="q" aria-label=(search) placeholder=(search) autocomplete="off";
            (filter("verdict", "Any result", "所有结果", &[("allow", "Allowed", "已允许"), ("deny", "Denied", "已拒绝"), ("ask", "Asked", "已询问"), ("none", "Withdrawn", "已撤回")]))
            (filter("by", "Anyone", "所有来源", &[("device", "A device", "设备"), ("terminal", "The terminal", "终端"), ("rule", "A rule", "规则"), ("auto mode", "Auto mode", "自动模式")]))
            (filter("tool", "Any tool", "所有工具", &tools))
        }
        ul #history-rows .rows {}
        p.nothing { (language.pick("No decision matches.", "没有符合条件的记录。")) }
    }
}

pub(super) async fn rows(
    State(web): State<Web>,
    Paired(device): Paired,
    language: Language,
    Query(search): Query<Search>,
) -> Result<Markup, Error> {
    let entries = search.run(&web).await?;
    Ok(html! {
        @for entry in &entries { (row(entry, &device.id, language)) }
        @if let Some(last) = entries.get(PAGE - 1) {
            li.older { button.quiet type="button" data-before=(last.number) { (language.pick("Show older", "显示更早的记录")) } }
        }
    })
}

/// `own` is the device that is looking.
pub(super) fn row(entry: &Entry, own: &DeviceId, language: Language) -> Markup {
    let outcome = &entry.outcome;
    let mark = match outcome.verdict {
        Verdict::Allow => icons::ALLOW,
        Verdict::Deny => icons::DENY,
        Verdict::Ask | Verdict::None => icons::NEUTRAL,
    };
    html! {
        li.decision data-prompt=[entry.prompt.as_ref()] {
            div.line {
                span.outcome data-verdict=(outcome.verdict.name()) data-own[outcome.by.device() == Some(own)] {
                    (icon(mark)) (phrase(outcome, own, language))
                }
                (text::clock(entry.time))
            }
            code.summary { (entry.summary) }
            p.faint { (entry.project) " · " (entry.tool) @if let Some(note) = &outcome.note { " · " (note) } }
        }
    }
}

fn phrase(outcome: &Outcome, own: &DeviceId, language: Language) -> String {
    let (english, chinese) = match outcome.verdict {
        Verdict::Allow => ("Approved", "已批准"),
        Verdict::Deny => ("Denied", "已拒绝"),
        Verdict::Ask => ("Sent to you", "已转交给你"),
        Verdict::None => ("Answered", "已处理"),
    };
    let (by, actor) = match &outcome.by {
        By::Nobody => return language.pick("Withdrawn", "已撤回").to_owned(),
        By::Device { id, .. } if id == own => return language.pick(english, chinese).to_owned(),
        By::Device { name, .. } => (format!("by {name}"), format!("{name} ")),
        By::Terminal => ("in the terminal".to_owned(), "终端".to_owned()),
        By::Rule => ("by a rule".to_owned(), "规则".to_owned()),
        By::AutoMode => ("by auto mode".to_owned(), "自动模式".to_owned()),
        By::Agent => ("by Claude Code".to_owned(), "Claude Code ".to_owned()),
    };
    language.pick(format!("{english} {by}"), format!("{actor}{chinese}"))
}
