//! A prompt's card. The script replaces only the `data-part`s of a card that changes, so that what
//! the user has typed or ticked stays.

use aye_core::{Card, Detail, MAX_ANSWER_TEXT, Prompt, PromptState, Question, RiskLevel};
use maud::{Markup, html};

use super::icons::{self, icon};
use super::language::Language;
use super::{markdown, text};

/// `said` is the agent's latest words, and `folder` the project's.
pub(super) fn card(
    prompt: &Prompt,
    said: Option<&str>,
    folder: Option<&str>,
    language: Language,
) -> Markup {
    let card = &prompt.card;
    let destructive = card.risks.iter().any(|risk| risk.level == RiskLevel::Destructive);
    let state = match prompt.state {
        PromptState::Open => "open",
        PromptState::Sending => "sending",
        PromptState::Terminal => "terminal",
    };
    let title = format!("title-{}", prompt.id);
    html! {
        article.card.destructive[destructive] tabindex="-1" aria-labelledby=(title) data-state=(state)
            data-announce={ (prompt.project) ": " (card.tool) " " (card.headline(120)) } {
            header {
                (text::place(&prompt.project, prompt.branch.as_deref(), prompt.host.as_deref()))
                span.faint { (prompt.session.short()) }
                @if prompt.subagent { span.tag { (language.pick("subagent", "子代理")) } }
                span data-part="parked" { @if prompt.parked { span.tag { (language.pick("parked", "已搁置")) } } }
                (text::elapsed(prompt.asked))
            }
            h2 id=(title) { (heading(card, language)) }
            div data-part="said" { @if let Some(said) = said { blockquote.said tabindex="0" { (said) } } }
            (risks(card, language))
            form data-answer=(prompt.id) {
                (detail(card, folder, language))
                @if let Some(cwd) = card.cwd_outside(folder) { p.description { (language.pick("In ", "工作目录：")) code { (cwd) } } }
                @if let Some(description) = &card.description { p.description { (description) } }
                footer {
                    (actions(prompt, language))
                    p.outcome.in-terminal { (icon(icons::TERMINAL)) (language.pick("Answer in the terminal", "请在终端中处理")) }
                    p.problem role="alert" {}
                }
            }
        }
    }
}

fn heading(card: &Card, language: Language) -> &str {
    match card.tool.as_str() {
        "Bash" | "PowerShell" => language.pick("Run a command", "运行命令"),
        "Edit" | "MultiEdit" | "NotebookEdit" => language.pick("Edit a file", "编辑文件"),
        "Write" => language.pick("Write a file", "写入文件"),
        "Read" => language.pick("Read a file", "读取文件"),
        "WebFetch" => language.pick("Fetch a web page", "访问网页"),
        "ExitPlanMode" => language.pick("Approve this plan?", "批准此计划？"),
        "AskUserQuestion" => language.pick("Claude has a question", "Claude 有问题要问"),
        "Ask" => language.pick("A script asks", "脚本询问"),
        other => other,
    }
}

fn risks(card: &Card, language: Language) -> Markup {
    html! {
        @if !card.risks.is_empty() || card.cut {
            ul.risks {
                @for risk in &card.risks {
                    li.destructive[risk.level == RiskLevel::Destructive] { (icon(icons::WARNING)) span { (risk.reason) } }
                }
                @if card.cut {
                    li { (icon(icons::WARNING)) span { (language.pick(
                        "This preview is cut. The whole of it is in the terminal.",
                        "预览已被截断，完整内容请在终端中查看。",
                    )) } }
                }
            }
        }
    }
}

fn detail(card: &Card, folder: Option<&str>, language: Language) -> Markup {
    html! {
        @match &card.detail {
            Detail::None => pre.code tabindex="0" { (card.summary) },
            Detail::Command(command) => pre.code.command tabindex="0" { (text::marked(command, &card.risks)) },
            Detail::Text(text) => pre.code tabindex="0" { (text) },
            Detail::Diff(diff) => {
                p.file { (text::path(&card.summary, folder)) (text::diff_counts(diff, card.cut)) }
                pre.code.diff tabindex="0" { (text::diff(diff)) }
            }
            Detail::Plan(plan) => {
                div.plan tabindex="0" { (markdown::rendered(plan)) }
                // Markdown can hold text that is not rendered, such as unused link definitions.
                details.source { summary { (language.pick("Show the source", "查看源文本")) } pre.code { (plan) } }
            }
            Detail::Questions(questions) => @for (index, asked) in questions.iter().enumerate() { (question(index, asked, language)) },
        }
        p.overflow hidden { (language.pick("There is more: scroll inside the box to read it all.", "内容未显示完，请在框内滚动查看全部。")) }
    }
}

fn question(index: usize, question: &Question, language: Language) -> Markup {
    let other = language.pick("Something else", "其他回答");
    html! {
        fieldset {
            legend { (question.text) }
            @for (value, option) in question.options.iter().enumerate() {
                label.option {
                    input type=(if question.multiple { "checkbox" } else { "radio" }) name=(index) value=(value);
                    span { b { (option.label) } small { (option.description) } }
                }
            }
            @if !question.closed {
                input type="text" aria-label=(other) placeholder=(other) maxlength=(MAX_ANSWER_TEXT / 4) autocomplete="off";
            }
        }
    }
}

fn actions(prompt: &Prompt, language: Language) -> Markup {
    let card = &prompt.card;
    let (no, yes, reason) = match card.detail {
        Detail::Plan(_) => {
            (("Send back", "退回"), ("Approve", "批准"), ("Say what to change", "说明需要修改什么"))
        }
        Detail::Questions(_) => {
            (("Decline", "不回答"), ("Send", "发送"), ("Decline with a reason", "不回答并说明理由"))
        }
        _ => (("Deny", "拒绝"), ("Allow", "允许"), ("Deny with a reason", "拒绝并说明理由")),
    };
    let [no, yes, reason] =
        [no, yes, reason].map(|(english, chinese)| language.pick(english, chinese));
    let unanswered = language.pick("Please answer every question.", "请回答每个问题。");
    html! {
        div.actions {
            textarea name="reason" rows="2" aria-label=(reason) placeholder=(reason) maxlength=(MAX_ANSWER_TEXT / 4) hidden {}
            button type="button" data-decision="deny" aria-keyshortcuts="N" { (no) }
            @if card.questions().is_some() {
                button.primary type="button" data-decision="answer" aria-keyshortcuts="Y" data-unanswered=(unanswered) { (yes) }
            } @else {
                button.primary type="button" data-decision="allow" aria-keyshortcuts="Y" { (yes) }
            }
            @if !card.always.is_empty() {
                button.always type="button" data-decision="always" aria-keyshortcuts="A" {
                    (language.pick("Always allow", "始终允许")) @for rule in &card.always { " " code { (rule) } }
                }
            }
            div.minor {
                button.quiet type="button" data-reason aria-keyshortcuts="R" { (reason) }
                span data-part="terminal" {
                    @if prompt.has_terminal {
                        button.quiet type="button" data-decision="terminal" aria-keyshortcuts="T" {
                            (language.pick("Leave to the terminal", "交给终端"))
                        }
                    }
                }
            }
        }
    }
}
