//! The robot's console: its controls here, and its live readings in `readings`.

use aye_core::Device;
use maud::{Markup, html};

use super::language::Language;

const EMOTIONS: [(&str, &str); 11] = [
    ("neutral", "平静"),
    ("happy", "开心"),
    ("laughing", "大笑"),
    ("love", "喜爱"),
    ("sad", "难过"),
    ("crying", "哭泣"),
    ("angry", "生气"),
    ("thinking", "思考"),
    ("surprised", "惊讶"),
    ("sleepy", "困倦"),
    ("doubtful", "疑惑"),
];

pub(super) fn choice(robot: &Device) -> Markup {
    html! { option value=(robot.id) { (robot.name) } }
}

pub(super) fn view(language: Language) -> Markup {
    let pick = |english, chinese| language.pick(english, chinese);
    html! {
        div.line.chooser {
            select #which-robot data-list="robots" aria-label=(pick("Robot", "机器人")) {}
            span #robot-state {}
        }
        p #robot-problem .problem role="alert" {}
        div.console {
            section.panel.camera {
                h2 { (pick("Camera", "摄像头")) }
                div.picture {
                    canvas width="320" height="240" role="img" aria-label=(pick("What the robot sees", "机器人看到的画面")) hidden {}
                    p.faint { (pick("The camera is off. Pictures are never stored.", "摄像头已关闭。画面不会被保存。")) }
                }
                div.line {
                    form data-robot="api/raw-preview" { (switch("enabled", pick("Preview", "预览"))) }
                    form data-robot="api/tracking" { (switch("enabled", pick("Follow my face", "人脸跟踪"))) }
                }
            }
            div.controls {
                form.panel data-robot="api/hardware/move-head" {
                    h2 { (pick("Head", "头部")) }
                    (slider("yaw", pick("Turn", "左右"), -1280..=1280, 0, 10.0))
                    (slider("pitch", pick("Tilt", "俯仰"), 30..=870, 260, 10.0))
                }
                form.panel data-robot="api/rgb" {
                    h2 { (pick("Lights", "灯光")) }
                    div.line {
                        (switch("enabled", pick("On", "开启")))
                        input type="color" name="color" value="#13a371" aria-label=(pick("Colour", "颜色"));
                    }
                    (slider("brightness", pick("Brightness", "亮度"), 0..=1, 1, 0.05))
                }
            }
        }
        form.panel data-robot="api/expression" {
            h2 { (pick("Expression", "表情")) }
            div.emotions {
                @for (name, chinese) in EMOTIONS { button name="emotion" value=(name) { (pick(name, chinese)) } }
            }
        }
        div #robot-readings {}
        section.panel {
            h2 { (pick("Log", "日志")) }
            form #robot-log-filter .line {
                input type="search" name="search" placeholder=(pick("Search", "搜索")) aria-label=(pick("Search the log", "搜索日志"));
                select name="level" aria-label=(pick("Level", "级别")) {
                    option value="debug" { (pick("Everything", "全部")) }
                    option value="warn" { (pick("Problems", "问题")) }
                }
            }
            ul #robot-log .activity {}
        }
    }
}

fn switch(name: &str, label: &str) -> Markup {
    html! { label.switch { input type="checkbox" name=(name); (label) } }
}

fn slider(
    name: &str,
    label: &str,
    range: std::ops::RangeInclusive<i32>,
    value: i32,
    step: f32,
) -> Markup {
    html! {
        label.slider {
            span { (label) }
            input type="range" name=(name) min=(range.start()) max=(range.end()) step=(step) value=(value);
        }
    }
}
