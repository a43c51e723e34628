//! The page's frame. It holds nothing private, so anyone may load it.

use maud::{DOCTYPE, Markup, html};

use super::icons::{self, icon};
use super::language::Language;
use super::{ASSETS, SCRIPT, STYLE, devices, history, robot, usage};

/// A tab. A new part of the product adds one to [`views`].
struct View {
    id: &'static str,
    icon: &'static str,
    title: &'static str,
    content: Markup,
}

fn views(language: Language) -> Vec<View> {
    let view = |id, icon, english, chinese, content| View {
        id,
        icon,
        title: language.pick(english, chinese),
        content,
    };
    vec![
        view("queue", icons::QUEUE, "Queue", "待处理", queue(language)),
        view("sessions", icons::TERMINAL, "Sessions", "会话", sessions(language)),
        view("history", icons::HISTORY, "History", "历史", history::view(language)),
        view("usage", icons::CHART, "Usage", "用量", usage::view(language)),
        view("robot", icons::ROBOT, "Robot", "机器人", robot::view(language)),
        view("devices", icons::DEVICES, "Devices", "设备", devices::view(language)),
    ]
}

pub(super) async fn shell(language: Language) -> Markup {
    let views = views(language);
    html! {
        (DOCTYPE)
        html lang=(language.tag()) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover";
                meta name="color-scheme" content="light dark";
                meta name="theme-color" content="#f5f3ee" media="(prefers-color-scheme: light)";
                meta name="theme-color" content="#131514" media="(prefers-color-scheme: dark)";
                title { "aye" }
                link rel="icon" href="icon.svg";
                @for (path, kind, _) in ASSETS {
                    @if *kind == STYLE { link rel="stylesheet" href=(path[1..]); }
                    // Few have a robot, so its script waits until its tab is opened.
                    @if *kind == SCRIPT && *path != "/robot.js" { link rel="modulepreload" href=(path[1..]); }
                }
                script type="module" src="app.js" {}
            }
            body data-link="connecting" data-view="queue" {
                (header(&views, language))
                p #offline role="alert" {
                    strong { (language.pick("Offline.", "连接已断开。")) } " "
                    (language.pick("What you see may be out of date. Reconnecting…", "显示的内容可能已过时，正在重新连接…"))
                }
                main {
                    (signed_out(language))
                    @for view in &views {
                        section.view id=(view.id) aria-labelledby={ (view.id) "-title" } hidden[view.id != "queue"] {
                            h1 id={ (view.id) "-title" } { (view.title) }
                            (view.content)
                        }
                    }
                }
                p #announcer .unseen role="status" {}
            }
        }
    }
}

fn header(views: &[View], language: Language) -> Markup {
    let other = language.pick(Language::Chinese, Language::English);
    html! {
        header #top {
            span.brand { img src="icon.svg" alt="" width="26" height="26"; "aye" }
            nav aria-label=(language.pick("Views", "视图")) {
                @for view in views {
                    a href={ "#" (view.id) } {
                        (icon(view.icon)) span { (view.title) }
                        @if view.id == "queue" { b #waiting hidden {} }
                    }
                }
            }
            a #language .quiet href={ "?lang=" (other.tag()) } lang=(other.tag()) { (other.pick("English", "中文")) }
            button #alerts .quiet type="button" aria-pressed="false"
                aria-label=(language.pick("Sound and notifications", "声音和通知"))
                title=(language.pick("Sound and notifications", "声音和通知")) { (icon(icons::BELL)) }
        }
    }
}

fn signed_out(language: Language) -> Markup {
    html! {
        section #signed-out .empty {
            h1 { (language.pick("This browser is not signed in", "此浏览器尚未登录")) }
            p { (language.pick(
                "A link works once, for ten minutes. For a new one, run this on the computer:",
                "每个链接只能使用一次，十分钟内有效。请在电脑上运行以下命令获取新链接：",
            )) }
            p { code { "aye pair web" } " " (language.pick("or", "或")) " " code { "aye pair phone" } }
        }
    }
}

fn queue(language: Language) -> Markup {
    let keys = [
        ("Y", "allow", "允许"),
        ("N", "deny", "拒绝"),
        ("R", "reason", "理由"),
        ("A", "always", "始终允许"),
        ("T", "terminal", "终端"),
        ("J K", "next, previous", "下一个、上一个"),
    ];
    html! {
        div data-list="queue" {}
        // Below the cards, so that a new alert never moves another button under a finger.
        ul.rows.alerts data-list="alerts" aria-label=(language.pick("Alerts", "提醒")) {}
        div.empty {
            span.seal { (icon(icons::ALLOW)) }
            h2 { (language.pick("All clear", "一切就绪")) }
            p { (language.pick("When Claude Code needs you, it shows up here.", "Claude Code 需要你确认时，会显示在这里。")) }
        }
        button #more type="button" hidden { (language.pick("Show more", "显示更多")) }
        p.keys { @for (key, english, chinese) in keys { span { kbd { (key) } (language.pick(english, chinese)) } } }
        section.recent {
            h2 { (language.pick("Just answered", "刚刚处理")) }
            ul.rows data-list="recent" {}
        }
    }
}

fn sessions(language: Language) -> Markup {
    html! {
        ul.rows data-list="sessions" {}
        p.nothing { (language.pick("No session yet. Start Claude Code as you always do.", "还没有会话。照常启动 Claude Code 即可。")) }
    }
}
