//! The robot's own words.

use aye_robot_protocol::usb::Language;

pub struct Words {
    pub confirm: &'static str,
    pub cancel: &'static str,
    pub more: &'static str,
    /// In place of Confirm, where the card cannot be allowed from here.
    pub elsewhere: &'static str,
    pub joining: &'static str,
    pub searching: &'static str,
}

/// Shown before a language is known.
pub const UNPAIRED: &str = "Plug me in and run / 连接电脑后运行\naye pair robot --usb PORT";

pub fn of(language: Language) -> &'static Words {
    match language {
        Language::English => &Words {
            confirm: "Confirm",
            cancel: "Cancel",
            more: "More ▼",
            elsewhere: "Allow elsewhere",
            joining: "Joining Wi-Fi",
            searching: "Looking for aye",
        },
        Language::SimplifiedChinese => &Words {
            confirm: "确认",
            cancel: "取消",
            more: "下一页 ▼",
            elsewhere: "请在别处允许",
            joining: "正在连接 Wi-Fi",
            searching: "正在寻找 aye",
        },
        Language::TraditionalChinese => &Words {
            confirm: "確認",
            cancel: "取消",
            more: "下一頁 ▼",
            elsewhere: "請在別處允許",
            joining: "正在連線 Wi-Fi",
            searching: "正在尋找 aye",
        },
    }
}
